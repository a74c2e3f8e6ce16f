"""A source of photons, followed by the detectors' noise and by post-selection."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gbs_runner.optics.rejection import first_accepted
from gbs_runner.optics.shots import Shots
lazy from gbs_runner.optics.detection import detect


class Source(Protocol):
    """Draws photon counts."""

    modes: int

    def draw(self, stream: int, indices: np.ndarray) -> Shots:
        """The shots with these uint64 indices, in the endless sequence that `stream` names."""


@dataclass(frozen=True, eq=False)
class Sampler:
    """An exact sampler of one state.

    Attributes:
        loss: What is left to lose in each mode, after `source`.
        seconds_per_attempt: A rough estimate for one core, before post-selection.
        photons: About the mean of a shot, to size buffers by.
        total: The photons that a shot must have, where rejection sees to it.
        acceptance: The share of attempts that have them.
    """

    source: Source
    loss: np.ndarray
    dark_counts: np.ndarray
    max_count: int | None
    seconds_per_attempt: float
    photons: float
    total: int | None
    acceptance: float

    @property
    def modes(self) -> int:
        return self.source.modes

    @property
    def seconds_per_shot(self) -> float:
        """A rough estimate, for one core."""
        return self.seconds_per_attempt / self.acceptance

    @property
    def batch_size(self) -> int:
        """Shots that are worth a call, and whose buffers stay small."""
        return _batch_size(self.seconds_per_shot)

    def draw(self, stream: int, first_shot: int, shots: int) -> Shots:
        """The shots `first_shot` to `first_shot + shots - 1` of the endless sequence that `stream` names."""
        indices = np.arange(first_shot, first_shot + shots, dtype=np.uint64)
        if self.total is None:
            return self._detected(stream, indices)

        def propose(attempts: np.ndarray) -> tuple[Shots, np.ndarray]:
            drawn = self._detected(stream, attempts)
            return drawn, drawn.totals() == self.total

        return first_accepted(propose, indices, self.acceptance, _batch_size(self.seconds_per_attempt))

    def _detected(self, stream: int, indices: np.ndarray) -> Shots:
        return detect(self.source.draw(stream, indices), self.loss, self.dark_counts, self.max_count, stream, indices)


def _batch_size(seconds: float) -> int:
    """About 10 ms of shots, and at least 256 unless those take over a second."""
    return int(min(max(0.01 / seconds, min(256, 1 / seconds), 1), 2**16))

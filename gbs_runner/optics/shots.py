"""Click samples, kept sparse: most modes of most shots are dark."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

lazy from gbs_runner.optics.copying import copy_runs, scatter


@dataclass(frozen=True, eq=False)
class Shots:
    """Shot s saw `counts[k]` photons in mode `clicked[k]`, for k in `starts[s]:starts[s + 1]`.

    `starts` is int64 and begins at 0; `clicked` and `counts` are int32. The modes of a shot come in no set order.
    """

    modes: int
    starts: np.ndarray
    clicked: np.ndarray
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def from_dense(cls, counts: np.ndarray) -> Shots:
        """From photon counts of shape (shots, modes)."""
        shot, mode = np.nonzero(counts)
        starts = np.searchsorted(shot, np.arange(len(counts) + 1))
        return cls(counts.shape[1], starts, mode.astype(np.int32), counts[shot, mode].astype(np.int32))

    @classmethod
    def join(cls, parts: Sequence[Shots]) -> Shots:
        """The shots of all the parts, in order."""
        offsets = np.cumsum([0] + [len(part.clicked) for part in parts[:-1]])
        starts = [part.starts[1:] + offset for part, offset in zip(parts, offsets, strict=True)]
        return cls(
            parts[0].modes,
            np.concatenate([np.zeros(1, np.int64), *starts]),
            np.concatenate([part.clicked for part in parts]),
            np.concatenate([part.counts for part in parts]),
        )

    def between(self, first: int, stop: int) -> Shots:
        """The shots first..stop-1."""
        starts = self.starts[first : stop + 1]
        span = slice(starts[0], starts[-1])
        return Shots(self.modes, starts - starts[0], self.clicked[span], self.counts[span])

    def take(self, indices: np.ndarray) -> Shots:
        """The shots at these places, in this order."""
        first = self.starts[indices]
        sizes = self.starts[1:][indices] - first
        starts = np.concatenate([np.zeros(1, np.int64), np.cumsum(sizes)])
        entries = np.empty((2, starts[-1]), np.int32)
        copy_runs(first, self.clicked, self.counts, starts, entries)
        return Shots(self.modes, starts, *entries)

    def with_total(self, photons: int) -> Shots:
        """The shots that have exactly so many photons."""
        return self.take(np.flatnonzero(self.totals() == photons))

    def in_order(self, modes: Sequence[int] | np.ndarray) -> Shots:
        """The same shots with the modes permuted: new mode i is old mode `modes[i]`."""
        return Shots(self.modes, self.starts, np.argsort(modes).astype(np.int32)[self.clicked], self.counts)

    def saturated(self, max_count: int) -> Shots:
        """What detectors that count no further would have seen."""
        return Shots(self.modes, self.starts, self.clicked, np.minimum(self.counts, min(max_count, 2**31 - 1)))

    def thresholded(self) -> Shots:
        """What detectors that cannot count photons would have seen."""
        return self.saturated(1)

    def totals(self) -> np.ndarray:
        """The photons in each shot."""
        return np.diff(np.concatenate([[0], np.cumsum(self.counts)])[self.starts])

    def to_dense(self, out: np.ndarray | None = None) -> np.ndarray:
        """Photon counts of shape (shots, modes). A given `out` must hold zeros."""
        if out is None:
            out = np.zeros((len(self), self.modes), np.int32)
        scatter(self.starts, self.clicked, self.counts, out)
        return out

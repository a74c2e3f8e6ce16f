"""Exact samplers of a state, with its noise and post-selection."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from gbs_runner.optics.cost import check_acceptance, check_noise, has_positive_walks, known_acceptance
from gbs_runner.optics.limits import check_modes
from gbs_runner.optics.noise import NOISELESS, Noise, PerMode
from gbs_runner.optics.rejection import first_accepted
from gbs_runner.optics.shots import Shots
from gbs_runner.optics.state import GaussianState, graph_state
lazy from gbs_runner.optics.chain_sampler import ChainSampler
lazy from gbs_runner.optics.detection import detect
lazy from gbs_runner.optics.walk_sampler import WalkSampler

_PILOT_HITS = 30
_PILOT_SECONDS = 1.0


class Source(Protocol):
    """Draws photon counts. `photons` is about the mean of a shot, and `seconds_per_shot` is for one core."""

    modes: int
    photons: float
    seconds_per_shot: float

    def draw(self, stream: int, indices: np.ndarray) -> Shots:
        """The shots with these uint64 indices, in the endless sequence that `stream` names."""


@dataclass(frozen=True, eq=False)
class Sampler:
    """An exact sampler of one state: `source` draws the photons, and the detectors' noise follows.

    Attributes:
        total: The photons that a shot must have, where rejection sees to it.
        acceptance: The share of shots that have them.
    """

    source: Source
    loss: np.ndarray
    dark_counts: np.ndarray
    max_count: int | None
    total: int | None = None
    acceptance: float = 1.0

    @property
    def modes(self) -> int:
        return self.source.modes

    @property
    def photons(self) -> float:
        """About the mean of a shot, to size buffers by."""
        return self.source.photons + float(self.dark_counts.sum()) if self.total is None else self.total

    @property
    def seconds_per_shot(self) -> float:
        """A rough estimate, for one core."""
        return (self.source.seconds_per_shot + 2e-8 * float(self.dark_counts.sum())) / self.acceptance

    @property
    def batch_size(self) -> int:
        """Shots that are worth a call, and whose buffers stay small."""
        seconds = self.seconds_per_shot
        return int(np.clip(0.01 / seconds, np.clip(1 / seconds, 1, 256), 2**16))

    def draw(self, stream: int, first_shot: int, shots: int) -> Shots:
        """The shots `first_shot` to `first_shot + shots - 1` of the endless sequence that `stream` names."""
        indices = np.arange(first_shot, first_shot + shots, dtype=np.uint64)
        if self.total is None:
            return self._detected(stream, indices)

        def propose(attempts: np.ndarray) -> tuple[Shots, np.ndarray]:
            drawn = self._detected(stream, attempts)
            return drawn, drawn.totals() == self.total

        return first_accepted(propose, indices, self.acceptance, replace(self, acceptance=1.0).batch_size)

    def _detected(self, stream: int, indices: np.ndarray) -> Shots:
        return detect(self.source.draw(stream, indices), self.loss, self.dark_counts, self.max_count, stream, indices)


def graph_sampler(
    modes: int,
    edges: np.ndarray,
    weights: np.ndarray,
    displacement: PerMode,
    noise: Noise,
    photons: int | None,
    shots: int,
) -> Sampler:
    """As `make_sampler`, for the state whose matrix B has these entries."""
    return make_sampler(graph_state(modes, edges, weights, displacement), shots, noise, photons)


def make_sampler(state: GaussianState, shots: int, noise: Noise = NOISELESS, photons: int | None = None) -> Sampler:
    """The fastest sampler for the state.

    Args:
        shots: How many will be drawn. It decides only whether the state is refused.
        photons: The total that every shot is to have, after all noise.

    Raises:
        LimitError: The state is too bright, dense or large, or hardly ever gives `photons`.
    """
    check_modes(state.modes)
    loss, dark_counts = check_noise(noise, state.modes, photons)
    acceptance = 1.0 if photons is None else known_acceptance(state, noise, photons)
    source: Source
    if has_positive_walks(state):
        source = WalkSampler(state)
    else:
        source, loss = _chain(state, loss)
    sampler = Sampler(source, loss, dark_counts, noise.max_count)
    if acceptance is None:
        acceptance = _pilot_acceptance(sampler, photons)
    if not isinstance(source, WalkSampler):
        source.cost.check(shots / acceptance)
    return replace(sampler, total=photons, acceptance=acceptance)


def _chain(state: GaussianState, loss: np.ndarray) -> tuple[ChainSampler, np.ndarray]:
    """The general sampler, and the loss that is left to apply."""
    chain = ChainSampler(state)
    if loss.any():
        # Taking the loss into the state leaves fewer photons to draw, but a denser matrix.
        mixed = ChainSampler(GaussianState.from_covariance(*state.moments(tuple(loss))))
        if mixed.seconds_per_shot < chain.seconds_per_shot:
            return mixed, np.zeros_like(loss)
    return chain, loss


def _pilot_acceptance(sampler: Sampler, photons: int) -> float:
    """The share of a fixed run of shots that have this total."""
    hits, drawn, size = 0, 0, min(sampler.batch_size, 1024)
    while hits < _PILOT_HITS and (drawn < 1024 or drawn * sampler.seconds_per_shot < _PILOT_SECONDS):
        hits += int((sampler.draw(0, drawn, size).totals() == photons).sum())
        drawn, size = drawn + size, min(2 * size, sampler.batch_size)
    return check_acceptance(hits / drawn, photons, 1 / drawn)

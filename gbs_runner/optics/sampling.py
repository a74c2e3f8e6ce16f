"""Exact samplers of a graph or a state, with noise and post-selection."""

import numpy as np

from gbs_runner.optics.choice import choose, choose_for_graph
from gbs_runner.optics.noise import NOISELESS, Noise, PerMode
from gbs_runner.optics.sampler import Sampler
from gbs_runner.optics.state import GaussianState

__all__ = ["Sampler", "graph_sampler", "make_sampler"]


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
    return choose_for_graph(modes, edges, weights, displacement, noise, photons, shots).sampler()


def make_sampler(state: GaussianState, shots: int, noise: Noise = NOISELESS, photons: int | None = None) -> Sampler:
    """The fastest sampler for the state.

    Args:
        shots: How many will be drawn. It decides only whether the state is refused.
        photons: The total that every shot is to have, after all noise.

    Raises:
        LimitError: The state is too bright, dense or large, or hardly ever gives `photons`.
    """
    return choose(state, shots, noise, photons).sampler()

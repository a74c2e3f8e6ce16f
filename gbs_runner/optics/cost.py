"""What sampling a graph will cost, and what is refused, known before any shot is drawn."""

from dataclasses import dataclass

import numpy as np

from gbs_runner.optics.choice import choose_for_graph
from gbs_runner.optics.noise import Noise, PerMode


@dataclass(frozen=True)
class Cost:
    """The rough time of a kept shot on one core, and the share of shots that post-selection keeps."""

    seconds_per_shot: float
    acceptance: float = 1.0


def graph_cost(
    modes: int,
    edges: np.ndarray,
    weights: np.ndarray,
    displacement: PerMode,
    noise: Noise,
    photons: int | None,
    shots: int,
) -> Cost:
    """The cost of `graph_sampler` with these arguments, or the LimitError that it would raise."""
    choice = choose_for_graph(modes, edges, weights, displacement, noise, photons, shots)
    return Cost(choice.seconds_per_attempt / choice.acceptance, choice.acceptance)

"""The fewest photons at which two graphs' states differ, and the shots that it takes to see it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gbs_runner.optics import exact
from gbs_runner.optics.exact.states import ScaledGraph
from gbs_runner.optics.orbits import orbits

ERROR = 0.05
# A difference counts if it passes both: a share of the largest value of its photon number, and a multiple of what
# renumbering the nodes does, which is rounding alone.
_RESOLUTION, _MARGIN = 1e-11, 100
_PROBABILITY_RESOLUTION = 1e-13


class Difference(NamedTuple):
    """The orbits, all of the same and least total, whose chances relative to the vacuum's differ."""

    photons: int
    orbits: list[tuple[int, ...]]


def first_difference(graphs: Sequence[ScaledGraph], max_photons: int, displacement: float) -> Difference | None:
    """Cumulants are compared, since they first differ just where the probabilities do, and by as much.

    Unlike those they add over a graph's parts, so a small difference does not drown in a large graph.
    """
    renumbered = [_renumbered(graph) for graph in graphs]
    # The work grows quickly with the photons, so a difference at few of them is found without it.
    for most in [*range(2, max_photons, 2), max_photons]:
        values = exact.cumulants([*graphs, *renumbered], most, displacement, vacuum=False)
        totals = np.array([sum(orbit) for orbit in orbits(most)])
        for photons in range(1, most + 1):
            own = values[:, totals == photons]
            tolerance = max(_RESOLUTION * np.abs(own).max(), _MARGIN * np.abs(own[:2] - own[2:]).max())
            if (differing := np.flatnonzero(totals == photons)[np.abs(own[0] - own[1]) > tolerance]).size:
                return Difference(photons, [orbits(most)[index] for index in differing])
    return None


def _renumbered(graph: ScaledGraph) -> ScaledGraph:
    nodes, edges, weights = graph
    return nodes, np.sort(np.random.default_rng(0).permutation(nodes).astype(np.int32)[edges], axis=1), weights


def shots_to_tell(first: np.ndarray, second: np.ndarray) -> int | None:
    """Shots after which the likelier of two laws is the wrong one with a chance of at most `ERROR`.

    That chance is at most half of (Σ √(pq))^shots, the Bhattacharyya bound, however rare the outcomes are.

    Args:
        first, second: The chances of some outcomes. All others count as one more.

    Returns:
        None if the laws agree to rounding.
    """
    gaps = np.where(np.abs(first - second) > _PROBABILITY_RESOLUTION * (first + second), first - second, 0)
    gaps = np.append(gaps, -gaps.sum())
    roots = sum(np.sqrt(np.append(law, max(1 - law.sum(), 0))) for law in (first, second))
    # √p - √q, written so that nothing cancels.
    distance = (np.divide(gaps, roots, out=np.zeros_like(gaps), where=roots > 0) ** 2).sum() / 2
    if distance < 1e-300:
        return None
    return math.ceil(math.log(2 * ERROR) / math.log1p(-min(distance, 1 - 1e-12)))

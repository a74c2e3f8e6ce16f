"""Shots of exactly N photons, for B ≥ 0 and γ ≥ 0, with no rejection.

The walks of `walk_sampler` are drawn given the sum of their lengths: first the length of one walk, then its steps,
each weighed by the ways to end on time. Under uniform loss the total before loss is drawn first, and N of it kept.
"""

import numpy as np
from numba import njit

from gbs_runner.optics.shots import Shots
from gbs_runner.optics.state import GaussianState, compressed_rows
from gbs_runner.optics.streams import alias_tables, new_generator, pick, start_shot, substream, uniform
from gbs_runner.optics.totals import WalkLengths
from gbs_runner.optics.walk_sampler import record_visits


class FixedTotalSampler:
    """Draws the `photons` that survive loss, at one random-walk step for each photon before loss."""

    def __init__(self, state: GaussianState, photons: int, law: WalkLengths) -> None:
        self.modes, self._photons = state.modes, photons
        modes, most = state.modes, len(law.totals) - 1
        matrix, loops = state.matrix / law.unit, state.loop_weights / np.sqrt(law.unit)
        # reach[k, end, y] weighs the walks of k steps from y to `end`. Open walks have the extra end `modes`.
        reach = np.empty((most + 1, modes + 1, modes))
        reach[0] = np.vstack([np.eye(modes), loops])
        for steps in range(most):
            np.matmul(reach[steps], matrix, out=reach[steps + 1])

        # A walk begins as a closed one at a node, or as an open one at that node + modes.
        beginnings = np.zeros((most + 1, 2 * modes))
        length_chances = np.zeros((most + 1, most + 1))
        for length in range(1, most + 1):
            closed = reach[length].diagonal() * (length % 2 == 0)
            beginnings[length] = np.concatenate([closed, length * loops * reach[length - 1, modes]])
            if law.log_series[length] > -np.inf:
                logs = law.log_series[length - 1 :: -1]
                length_chances[length, :length] = _cumulative(law.terms[1 : length + 1] * np.exp(logs - logs.max()))

        choices = np.tile(np.arange(2 * modes, dtype=np.uint32), most + 1)
        self._tables = (
            *compressed_rows(matrix),
            reach,
            alias_tables(beginnings.ravel(), choices, 2 * modes * np.arange(most + 2)),
            length_chances,
            _cumulative(law.totals[photons:]),
        )

    def draw(self, stream: int, indices: np.ndarray) -> Shots:
        starts = np.zeros(len(indices) + 1, np.int64)
        clicked, counts = np.empty((2, len(indices) * min(self._photons, self.modes) + 1), np.int32)
        _draw(*self._tables, self._photons, substream(stream, 0), indices, starts, clicked, counts)
        return Shots(self.modes, starts, clicked[: starts[-1]], counts[: starts[-1]])


def _cumulative(weights: np.ndarray) -> np.ndarray:
    """Running chances that end at exactly 1, so that a scan stops, and never at an entry of no weight."""
    sums = np.cumsum(weights)
    return sums / sums[-1]


@njit(cache=True, nogil=True, error_model="numpy")
def _draw(
    first: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    reach: np.ndarray,
    beginnings: np.ndarray,
    length_chances: np.ndarray,
    lost_chances: np.ndarray,
    photons: int,
    stream: np.uint64,
    indices: np.ndarray,
    starts: np.ndarray,
    clicked: np.ndarray,
    counts: np.ndarray,
) -> None:
    modes, one = np.uint64(reach.shape[2]), np.uint64(1)
    generator, path, entry_of = new_generator(), np.empty(len(reach), np.uint32), np.full(reach.shape[2], -1)
    for shot in range(len(indices)):
        start_shot(generator, stream, indices[shot])
        total = photons + _scan(lost_chances, uniform(generator))
        filled = 0
        while filled < total:
            length = 1 + _scan(length_chances[total - filled], uniform(generator))
            choice = np.uint64(pick(generator, beginnings, np.uint64(length) * (modes + modes), modes + modes))
            is_open = choice >= modes
            end, node = min(choice, modes), choice - modes if is_open else choice
            steps = np.uint64(length - is_open)
            path[filled] = node
            for visit in range(filled + 1, filled + length):
                left = uniform(generator) * reach[steps, end, node]
                steps -= one
                # The last neighbour with a share takes whatever rounding leaves over.
                for entry in range(first[node], first[node + one]):
                    share = weights[entry] * reach[steps, end, neighbours[entry]]
                    node = np.uint64(neighbours[entry]) if (share > 0) & (left >= 0) else node
                    left -= share
                path[np.uint64(visit)] = node
            filled += length

        if total > photons:
            kept = 0
            for visit in range(total):
                path[kept] = path[visit]
                kept += uniform(generator) * (total - visit) < photons - kept
        starts[shot + 1] = record_visits(path, np.uint64(photons), entry_of, starts[shot], clicked, counts)


@njit(cache=True, nogil=True, inline="always")
def _scan(cumulative: np.ndarray, chance: float) -> int:
    place = 0
    while cumulative[place] <= chance:
        place += 1
    return place

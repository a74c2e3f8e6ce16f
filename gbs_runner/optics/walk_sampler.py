"""Exact sampling in polynomial time, for B ≥ 0 and γ ≥ 0.

The logarithm of the generating function is a sum over closed walks of even length and over open walks. With no
negative weight, that makes the photon counts the visit counts of a Poisson process of walks. A loop is rooted at its
highest node, and is a log-series number of excursions from it. An open walk is one excursion from an extra node,
which γ joins to the others.
"""

import math

import numpy as np
from numba import njit
from scipy.linalg import lapack

from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.shots import Shots
from gbs_runner.optics.state import GaussianState
from gbs_runner.optics.streams import fill_alias, pick, start_shot, substream, uniform

_MAX_ALIAS_SLOTS = 2**18  # past this the tables leave the cache, and scanning the neighbours is as fast


class WalkSampler:
    """Draws a state's photon counts before loss, at about one random-walk step a photon."""

    def __init__(self, state: GaussianState) -> None:
        self.modes = modes = state.modes
        factor, failed = lapack.dpotrf((np.eye(modes) - state.matrix).T, lower=False, overwrite_a=True)
        if failed:
            raise LimitError("its matrix has an eigenvalue of 1 or more. Use a smaller scale.")
        inverse = lapack.dtrtri(factor, lower=False, overwrite_c=True)[0].T  # L⁻¹, where I - B = LLᵀ
        displaced = float(state.amplitudes @ state.amplitudes)
        self._photons = float(np.vdot(inverse, inverse)) - modes + displaced  # a bound: it counts the odd loops too
        self._tables = _prepare(state.matrix, inverse, np.abs(state.loop_weights()), np.abs(state.amplitudes))

    def draw(self, stream: int, indices: np.ndarray) -> Shots:
        shots = len(indices)
        starts = np.zeros(shots + 1, np.int64)
        room = int(shots * min(self._photons, self.modes) * 1.1) + self.modes + 1
        clicked, counts = np.empty(room, np.int32), np.empty(room, np.int32)
        path = np.empty(4096, np.uint32)
        done, key = 0, substream(stream, 0)
        while (done := _draw(*self._tables, key, indices, done, path, starts, clicked, counts)) < shots:
            if starts[done] + self.modes >= len(clicked):
                clicked, counts = np.resize(clicked, 2 * len(clicked)), np.resize(counts, 2 * len(counts))
            else:
                path = np.empty(4 * len(path), np.uint32)
        return Shots(self.modes, starts, clicked[: starts[-1]], counts[: starts[-1]])


@njit(cache=True, nogil=True)
def _prepare(matrix: np.ndarray, inverse: np.ndarray, loops: np.ndarray, amplitudes: np.ndarray) -> tuple:
    """The tables of `_draw`. `reach[v, y]` weighs the walks from y that stop on first reaching v, within 0..v."""
    modes = len(matrix)
    first = np.zeros(modes + 2, np.uint32)
    entries = np.count_nonzero(matrix) + 2 * np.count_nonzero(loops)
    neighbours, weights = np.empty(entries, np.uint32), np.empty(entries)
    slot = 0
    for x in range(modes + 1):
        for y in range(modes + 1 if x < modes else modes):
            weight = matrix[x, y] if max(x, y) < modes else loops[min(x, y)]
            if weight > 0:
                neighbours[slot], weights[slot] = y, weight
                slot += 1
        first[x + 1] = slot

    reach = np.zeros((modes + 1, modes + 1))
    returns, rates = np.zeros(modes + 1), np.zeros(modes + 1)
    for root in range(modes + 1):
        for y in range(root):
            reach[root, y] = inverse[root, y] / inverse[root, root] if root < modes else amplitudes[y]
        reach[root, root] = 1
        for slot in range(first[root], first[root + 1]):
            returns[root] += weights[slot] * reach[root, neighbours[slot]]
        rates[root] = -math.log1p(-returns[root]) if root < modes else returns[root]
    root_table = np.zeros(2 * (modes + 1), np.uint64)
    fill_alias(rates, np.arange(modes + 1).astype(np.uint32), root_table)

    roots = modes + 1 if (modes + 1) * entries <= _MAX_ALIAS_SLOTS else 0
    step_tables, chances = np.zeros(2 * roots * entries, np.uint64), np.empty(entries)
    for root in range(roots):
        for slot in range(entries):
            chances[slot] = weights[slot] * reach[root, neighbours[slot]]
        for x in range(root + 1):
            low, high = first[x], first[x + 1]
            fill_alias(chances[low:high], neighbours[low:high], step_tables[2 * (root * entries + low) :])
    return first, neighbours, weights, reach, returns, rates, root_table, step_tables


@njit(cache=True, nogil=True, error_model="numpy")
def _draw(
    first: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    reach: np.ndarray,
    returns: np.ndarray,
    rates: np.ndarray,
    root_table: np.ndarray,
    step_tables: np.ndarray,
    stream: np.uint64,
    indices: np.ndarray,
    done: int,
    path: np.ndarray,
    starts: np.ndarray,
    clicked: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Draw the shots from `done` on. Returns how many are whole, which is fewer than all when a buffer is full."""
    modes = len(reach) - 1
    generator = np.empty(1, np.uint64)
    entry_of = np.full(modes, -1, np.int64)  # where each node last clicked
    # A Poisson count is how many uniform factors keep a product above exp(-rate). Rounds keep that from underflowing.
    rate = rates.sum()
    rounds = int(rate / 500) + 1
    floor = math.exp(-rate / rounds)
    aliased = len(step_tables) > 0
    one = np.uint64(1)  # unsigned indices spare numba's check for negative ones

    for shot in range(done, len(starts) - 1):
        if starts[shot] + modes >= len(clicked):
            return shot
        start_shot(generator, stream, indices[shot])
        length = np.uint64(0)
        for _ in range(rounds):
            product = uniform(generator)
            while product > floor:
                product *= uniform(generator)
                root = pick(generator, root_table, np.uint64(0), np.uint64(modes + 1))
                # The log series, term by term: k excursions weigh returns^k / k. The margin absorbs rounding.
                excursions, power = 1, returns[root]
                left = uniform(generator) * rates[root] * (1 - 1e-11) - power
                while left > 0:
                    excursions += 1
                    power *= returns[root]
                    left -= power / excursions

                before, node, own_tables = length, root, root * np.uint64(len(neighbours))
                while excursions:
                    if length == len(path):
                        return shot
                    low, high = first[node], first[node + one]
                    if aliased:
                        node = pick(generator, step_tables, own_tables + low, np.uint64(high - low))
                    else:
                        left = uniform(generator) * (returns[root] if node == root else reach[root, node])
                        for entry in range(low, high):
                            share = weights[entry] * reach[root, neighbours[entry]]
                            if share > 0:
                                node = neighbours[entry]
                                left -= share
                                if left < 0:
                                    break
                    path[length] = node
                    length += one
                    excursions -= node == root
                if root == modes:
                    length -= one  # the extra node holds no photon
                elif (length - before) & one:
                    length = before

        starts[shot + 1] = record_visits(path, length, entry_of, starts[shot], clicked, counts)
    return len(starts) - 1


@njit(cache=True, nogil=True, _nrt=False, forceinline=True)
def record_visits(
    path: np.ndarray, length: np.uint64, entry_of: np.ndarray, start: int, clicked: np.ndarray, counts: np.ndarray
) -> int:
    """Write the visits to each node as a shot that begins at entry `start`. Returns where it ends.

    `entry_of` holds where each node last clicked, and the buffers need one entry to spare.
    """
    end = start
    for step in range(length):
        node = path[step]
        is_new = entry_of[node] < start
        place = entry_of[node] = max(entry_of[node], end * is_new)
        clicked[np.uint64(end)], counts[np.uint64(end)] = node, 0
        counts[np.uint64(place)] += 1
        end += is_new
    return end

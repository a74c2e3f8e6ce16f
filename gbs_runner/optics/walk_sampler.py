"""Exact sampling in polynomial time, for B ≥ 0 and γ ≥ 0.

The logarithm of the generating function is a sum over closed walks of even length and over open walks. With no
negative weight, that makes the photon counts the visit counts of a Poisson process of walks. A loop is rooted at its
highest node, and is a log-series number of excursions from it. An open walk is one excursion from an extra node,
which γ joins to the others.
"""

import math

import numpy as np
from numba import njit
from numba.extending import register_jitable
from scipy.linalg import lapack

from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.shots import Shots
from gbs_runner.optics.state import GaussianState, compressed_rows
from gbs_runner.optics.streams import alias_tables, new_generator, pick, start_shot, substream, uniform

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
        self._tables = _prepare(state.matrix, inverse, np.abs(state.loop_weights), np.abs(state.amplitudes))

    def draw(self, stream: int, indices: np.ndarray) -> Shots:
        return self._draw(stream, indices, None, None)

    def draw_with_signs(self, stream: int, indices: np.ndarray, is_negative: np.ndarray) -> tuple[Shots, np.ndarray]:
        """Also whether each shot's walks take an odd number of the steps that `is_negative` marks.

        Its last row and column are the ends of open walks.
        """
        is_odd = np.empty(len(indices), bool)
        return self._draw(stream, indices, is_negative, is_odd), is_odd

    def _draw(
        self, stream: int, indices: np.ndarray, is_negative: np.ndarray | None, is_odd: np.ndarray | None
    ) -> Shots:
        shots = len(indices)
        starts = np.zeros(shots + 1, np.int64)
        room = int(shots * min(self._photons, self.modes) * 1.1) + self.modes + 1
        clicked, counts = np.empty(room, np.int32), np.empty(room, np.int32)
        path = np.empty(4096, np.uint32)
        done, key = 0, substream(stream, 0)
        while True:
            scratch = np.full(self.modes, -1), path
            done = _draw(*self._tables, key, indices, done, *scratch, starts, clicked, counts, is_negative, is_odd)
            if done == shots:
                break
            if starts[done] + self.modes >= len(clicked):
                clicked, counts = np.resize(clicked, 2 * len(clicked)), np.resize(counts, 2 * len(counts))
            else:
                path = np.empty(4 * len(path), np.uint32)
        return Shots(self.modes, starts, clicked[: starts[-1]], counts[: starts[-1]])


def _prepare(matrix: np.ndarray, inverse: np.ndarray, loops: np.ndarray, amplitudes: np.ndarray) -> tuple:
    """The tables of `_draw`. `reach[v, y]` weighs the walks from y that stop on first reaching v, within 0..v."""
    modes = len(matrix)
    reach = np.zeros((modes + 1, modes + 1))  # first the matrix with its extra node, to spare a large graph a copy
    reach[:modes, :modes], reach[modes, :modes], reach[:modes, modes] = matrix, loops, loops
    first, neighbours, weights = compressed_rows(reach)
    np.divide(inverse, inverse.diagonal()[:, None], out=reach[:modes, :modes])
    reach[modes, :modes], reach[:modes, modes], reach[modes, modes] = amplitudes, 0, 1

    roots = np.arange(modes + 1, dtype=np.uint32)
    rows = np.repeat(roots, np.diff(first))
    returns = np.bincount(rows, weights * reach[rows, neighbours], modes + 1).astype(float)
    rates = np.append(-np.log1p(-returns[:modes]), returns[modes])
    root_table = alias_tables(rates, roots, np.array([0, modes + 1]))

    step_tables = None
    if (modes + 1) * len(weights) <= _MAX_ALIAS_SLOTS:
        chances, bounds = weights * reach[:, neighbours], np.append(0, roots[:, None] * len(weights) + first[1:])
        step_tables = alias_tables(chances.ravel(), np.tile(neighbours, modes + 1), bounds)
    # A Poisson count is how many uniform factors keep a product above exp(-rate). Rounds keep that from underflowing.
    rounds = int(rates.sum() / 500) + 1
    floor = math.exp(-rates.sum() / rounds)
    return first, neighbours, weights, reach, returns, rates, rounds, floor, root_table, step_tables


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def _draw(
    first: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    reach: np.ndarray,
    returns: np.ndarray,
    rates: np.ndarray,
    rounds: int,
    floor: float,
    root_table: np.ndarray,
    step_tables: np.ndarray | None,
    stream: np.uint64,
    indices: np.ndarray,
    done: int,
    entry_of: np.ndarray,
    path: np.ndarray,
    starts: np.ndarray,
    clicked: np.ndarray,
    counts: np.ndarray,
    is_negative: np.ndarray | None,
    is_odd: np.ndarray | None,
) -> int:
    """Draw the shots from `done` on. Returns how many are whole, which is fewer than all when a buffer is full."""
    modes, generator = len(reach) - 1, new_generator()
    one = np.uint64(1)  # unsigned indices spare numba's check for negative ones

    for shot in range(done, len(starts) - 1):
        if starts[shot] + modes >= len(clicked):
            return shot
        start_shot(generator, stream, indices[shot])
        length, odd = np.uint64(0), False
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

                before, was_odd, node, own_tables = length, odd, root, root * np.uint64(len(neighbours))
                while excursions:
                    if length == np.uint64(len(path)):
                        return shot
                    last, low, high = node, first[node], first[node + one]
                    if step_tables is not None:  # numba compiles only the branch that applies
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
                    if is_negative is not None:
                        odd ^= is_negative[last, node]
                    path[length] = node
                    length += one
                    excursions -= node == root
                # The extra node holds no photon, and a loop of odd length is dropped. Neither is worth a branch.
                is_open = np.uint64(root == modes)
                is_dropped = (length - before) & (is_open ^ one)
                length -= is_open + is_dropped * (length - before)
                odd = was_odd if is_dropped else odd

        if is_odd is not None:
            is_odd[shot] = odd
        starts[shot + 1] = record_visits(path, length, entry_of, starts[shot], clicked, counts)
    return len(starts) - 1


@register_jitable(_nrt=False, forceinline=True)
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

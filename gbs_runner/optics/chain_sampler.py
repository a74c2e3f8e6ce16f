"""Exact sampling of any Gaussian state, by the chain rule of Bulmer et al. (arXiv:2108.01622).

Each shot first draws heterodyne outcomes, and then replaces them by photon counts, one mode at a time. A mode's
distribution has a closed-form normaliser, so no count is ever cut off.
"""

import math

import numpy as np
from numba import njit

from gbs_runner.optics.cluster_polynomial import (
    Cluster,
    by_elimination,
    by_full_table,
    gather,
    largest,
    new_cluster,
    plan,
    times,
)
from gbs_runner.optics.limits import MAX_COUNT, MAX_ENTRIES, MAX_WORK, past_work_limit
from gbs_runner.optics.shots import Shots
from gbs_runner.optics.state import GaussianState, compressed_rows
from gbs_runner.optics.streams import fill_normal, new_generator, start_shot, substream, uniform

_ROOTS = np.sqrt(np.arange(MAX_COUNT + 3.0))
_SPARE = 3 * (MAX_COUNT + 3)  # the end of the table holds P and the scratch vectors of `_draw_count`
_TOO_MUCH_WORK = -1


class ChainSampler:
    """Draws a state's photon counts before loss. `brightness`, about each mode's mean, orders the modes."""

    def __init__(self, state: GaussianState, brightness: np.ndarray) -> None:
        self.modes, self._photons = state.modes, float(brightness.sum()) + 1
        self._order = _mode_order(np.ascontiguousarray(state.matrix != 0), brightness + 0.1)
        matrix = state.matrix[np.ix_(self._order, self._order)].astype(np.complex128)
        self._diagonal = matrix.diagonal().copy()
        self._links = compressed_rows(matrix - np.diag(self._diagonal))
        self._spread, self._centre = _heterodyne_map(state, self._order, matrix)

    def draw(self, stream: int, indices: np.ndarray) -> Shots:
        shots = len(indices)
        cluster = new_cluster(self.modes, len(self._links[1]), MAX_COUNT, complex)
        table = np.empty(4096 + _SPARE, np.complex128)
        scratch = *np.empty((2, self.modes), np.int64), np.empty(self.modes, np.complex128)
        normal_key, count_key = substream(stream, 0), substream(stream, 1)
        block = max(64, 2**13 // self.modes)  # small enough to stay in the cache
        starts = np.zeros(shots + 1, np.int64)
        clicked, counts = np.empty((2, int(shots * self._photons) + block * self.modes), np.int32)
        for offset in range(0, shots, block):
            normals = np.empty((min(block, shots - offset), len(self._spread)))
            fill_normal(normals, normal_key, indices[offset:])
            draws = (normals @ self._spread).view(np.complex128)
            if starts[offset] + block * self.modes > len(clicked):
                clicked, counts = np.resize(clicked, 2 * len(clicked)), np.resize(counts, 2 * len(counts))
            done = 0
            while done < len(draws):
                done, entries = _draw(
                    *(*self._links, self._diagonal, self._order, self._centre, draws),
                    *(count_key, indices[offset:], done, scratch, cluster, table, starts[offset:], clicked, counts),
                )
                if entries == _TOO_MUCH_WORK:
                    raise past_work_limit()
                if entries:
                    table = np.empty(min(2 * entries, MAX_ENTRIES) + _SPARE, np.complex128)
        return Shots(self.modes, starts, clicked[: starts[-1]], counts[: starts[-1]])


@njit(cache=True, nogil=True)
def _mode_order(joined: np.ndarray, brightness: np.ndarray) -> np.ndarray:
    """Visit next the mode that forms the dimmest connected piece, so that large clusters arise late and seldom."""
    modes = len(joined)
    touches = joined.copy()  # touches[piece, mode]; a piece goes by the last mode added to it
    weight, formed = np.zeros(modes), brightness.copy()
    order = np.empty(modes, np.int32)
    for step in range(modes):
        mode = order[step] = np.argmin(formed)
        weight[mode], formed[mode] = formed[mode], np.inf
        for piece in order[:step]:
            if touches[piece, mode]:
                for other in range(modes):
                    if touches[piece, other]:
                        formed[other] -= weight[piece]
                        touches[mode, other], touches[piece, other] = True, False
        for other in range(modes):
            if touches[mode, other]:
                formed[other] += weight[mode]
    return order


def _heterodyne_map(state: GaussianState, order: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The affine map from standard normal numbers to each mode's first loop weight g, and its outcome w."""
    modes = state.modes
    later = np.triu(matrix, 1)
    needed = np.flatnonzero(later.any(axis=0))  # only modes with an earlier neighbour are ever conditioned on
    quadratures = np.concatenate([order[needed], order[needed] + modes])
    covariance = state.pure_covariance()[np.ix_(quadratures, quadratures)]
    factor = np.linalg.cholesky((covariance + np.eye(len(quadratures))) / 4)
    noise = np.zeros((2 * modes, 0)) if state.noise is None else state.noise

    # One column for the mean, then one for each normal number.
    amplitudes = np.column_stack(
        [state.amplitudes, noise[:modes] + 1j * noise[modes:], np.zeros((modes, len(factor)))]
    )[order]
    outcomes = amplitudes.conj()
    outcomes[needed, 1 + noise.shape[1] :] = factor[: len(needed)] - 1j * factor[len(needed) :]
    loops = amplitudes - matrix @ amplitudes.conj() + later @ outcomes
    columns = np.ascontiguousarray(np.concatenate([loops, outcomes]).T)
    return columns[1:].view(np.float64), columns[0]


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def _draw(
    first: np.ndarray,
    neighbours: np.ndarray,
    couplings: np.ndarray,
    diagonal: np.ndarray,
    order: np.ndarray,
    centre: np.ndarray,
    draws: np.ndarray,
    stream: np.uint64,
    indices: np.ndarray,
    done: int,
    scratch: tuple[np.ndarray, ...],
    cluster: Cluster,
    table: np.ndarray,
    starts: np.ndarray,
    clicked: np.ndarray,
    counts: np.ndarray,
) -> tuple[int, int]:
    """Draw the shots from `done` on. Returns how many are whole, and the table that the next one needs, if any."""
    modes, generator = len(order), new_generator()
    pattern, nearby, loops = scratch
    for shot in range(done, len(draws)):
        start_shot(generator, stream, indices[shot])
        for mode in range(modes):
            pattern[mode] = nearby[mode] = 0
        end = starts[shot]
        for mode in range(modes):
            loop = loops[mode] = centre[mode] + draws[shot, mode]
            chance, degree = uniform(generator), nearby[mode]
            if degree == 0 and diagonal[mode] == 0:
                count = _poisson(loop.real**2 + loop.imag**2, chance)
            else:
                start, table[0] = 0, 1
                if degree > 0:
                    members = gather(mode, degree, pattern, first, neighbours, couplings, cluster)
                    eliminate, work, entries = plan(cluster, members)
                    if degree > MAX_COUNT or work > MAX_WORK or entries > MAX_ENTRIES:
                        return shot, _TOO_MUCH_WORK
                    if entries + _SPARE > len(table):
                        return shot, int(entries)
                    outcome = centre[modes + mode] + draws[shot, modes + mode]
                    for entry in range(first[mode], first[mode + 1]):
                        loops[neighbours[entry]] -= times(couplings[entry], outcome)
                    for member in range(1, members):
                        photons = cluster.photons[member]
                        cluster.loop[member] = times(loops[cluster.mode[member]], _ROOTS[photons])
                        cluster.diagonal[member] = times(diagonal[cluster.mode[member]], photons)
                    if eliminate:
                        start = by_elimination(cluster, members, table, int(entries / 3 + 0.5))
                    else:
                        start = by_full_table(cluster, members, table)
                count = _draw_count(table, start, degree, loop, diagonal[mode], chance)
            if count > MAX_COUNT:
                return shot, _TOO_MUCH_WORK
            if count:
                pattern[mode] = count
                clicked[end], counts[end] = order[mode], count
                end += 1
                for entry in range(first[mode], first[mode + 1]):
                    nearby[neighbours[entry]] += count
        starts[shot + 1] = end
    return len(draws), 0


@njit(cache=True, nogil=True, error_model="numpy")
def _poisson(mean: float, chance: float) -> int:
    if chance < 1 - mean:  # most modes stay dark, and need no exponential
        return 0
    count, term = 0, math.exp(-mean)
    left = chance * (1 - 1e-13) - term
    while left > 0 and count <= MAX_COUNT:
        count += 1
        term *= mean / count
        left -= term
    return count


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"}, _nrt=False)
def _draw_count(table: np.ndarray, start: int, degree: int, loop: complex, squeeze: complex, chance: float) -> int:
    """The photon count of the one-mode state P(a†) exp(g a† + ½ b a†²)|0⟩, with P at `table[start:]`."""
    vector, wave = len(table) - 2 * (MAX_COUNT + 3), len(table) - (MAX_COUNT + 3)
    peak = largest(table, start, degree + 1)
    if degree > 20 or not 1e-30 < peak < 1e30:  # the squares below must stay in range
        for j in range(degree + 1):
            table[start + j] = times(table[start + j], 1 / peak)
    unit = 1 / _ROOTS[max(degree, 1)]  # undoes the scaling of t
    width = 1 - (squeeze.real**2 + squeeze.imag**2)

    # The norm, by Horner's rule in the basis where the Gaussian part is the vacuum.
    shift = times(loop.conjugate() + times(squeeze.conjugate(), loop), unit / width)
    up = unit / math.sqrt(width)
    down = times(squeeze.conjugate(), up)
    table[vector], table[vector + 1] = table[start + degree], 0
    for length in range(1, degree + 1):
        table[vector + length + 1] = 0
        below = 0j
        for j in range(length + 1):
            here, above = table[np.uint64(vector + j)], table[np.uint64(vector + j + 1)]
            beside = times(below, up * _ROOTS[j]) + times(down, times(above, _ROOTS[j + 1]))
            table[np.uint64(vector + j)] = times(shift, here) + beside
            below = here
        table[vector] += table[start + degree - length]
    norm = 0.0
    for j in range(degree + 1):
        norm += table[vector + j].real ** 2 + table[vector + j].imag ** 2
    if not 0 < norm < np.inf:
        return MAX_COUNT + 1

    left = chance * norm * (1 - 1e-11)  # the margin absorbs rounding; a real deficit ends as an error
    exponent = loop.real**2 + loop.imag**2 + times(squeeze.conjugate(), times(loop, loop)).real
    table[wave] = math.sqrt(math.sqrt(width)) * math.exp(-exponent / (2 * width))
    for count in range(MAX_COUNT + 1):
        amplitude, factor = 0j, 1.0
        for j in range(min(count, degree) + 1):
            amplitude += times(table[np.uint64(start + j)], times(table[np.uint64(wave + count - j)], factor))
            factor *= _ROOTS[count - j] * unit
        left -= amplitude.real**2 + amplitude.imag**2
        if left < 0:
            return count
        following = times(loop, table[wave + count])
        if count > 0:
            following += times(times(squeeze, _ROOTS[count]), table[wave + count - 1])
        table[wave + count + 1] = times(following, 1 / _ROOTS[count + 1])
    return MAX_COUNT + 1

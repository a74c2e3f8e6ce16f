"""Support vector classification along a whole grid of C.

It solves libsvm's problem to libsvm's tolerance, by the same steps (Fan, Chen and Lin 2005). It is here for what
cross-validation needs and scikit-learn lacks: each C starts from the solution of the one before.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numba import njit

from gbs_runner.learning.machine import Fitted, KernelMachine, Training

TOLERANCE = 1e-3
MAX_STEPS = 10_000_000
_STEPS_A_ROUND = 200
_BARRED = 1e30


def solve(training: Training, grid: Sequence[float]) -> list[Fitted]:
    """One machine for each C of the ascending grid, with a vote between each pair of classes."""
    gram, labels, weights, _ = training
    pairs = np.array(list(combinations(range(labels.max() + 1), 2)))
    duals, offsets = np.zeros((len(grid), len(labels), len(pairs))), np.zeros((len(grid), len(pairs)))
    converged = np.ones(len(grid), bool)
    for pair, (first, second) in enumerate(pairs):
        members = np.flatnonzero((labels == first) | (labels == second))
        kernel = np.require(gram if len(pairs) == 1 else gram[members].take(members, axis=1), np.float32, "CW")
        signs = np.where(labels[members] == first, 1.0, -1.0)
        solved = _solve_path(kernel, signs, weights[members].astype(float), np.array(grid, float), MAX_STEPS)
        duals[:, members, pair], offsets[:, pair] = solved[:2]
        converged &= solved[2] > 0
    return [
        Fitted(KernelMachine(dual, offset, "pairs", pairs), done)
        for dual, offset, done in zip(duals, offsets, converged.tolist(), strict=True)
    ]


@njit(cache=True, nogil=True, error_model="numpy")
def _solve_path(
    kernel: np.ndarray, signs: np.ndarray, weights: np.ndarray, grid: np.ndarray, budget: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Maximise Σ yβ - ½ βᵀKβ, with Σ β = 0 and each yβ in [0, C · weight]. Returns β and the offset for each C."""
    size = len(signs)
    done = np.zeros(len(grid))
    duals, offsets = np.zeros((len(grid), size)), np.zeros(len(grid))
    dual, slope, low, high = np.zeros(size), signs.copy(), np.zeros(size), np.zeros(size)
    for index, price in enumerate(grid):
        gain = curvature = 0.0
        for k in range(size):
            gain += dual[k] * signs[k]
            curvature += dual[k] * (signs[k] - slope[k])
        stretch = 1.0  # the best multiple of the last solution that fits the new box
        if index:
            stretch = min(price / grid[index - 1], gain / curvature if curvature > 0 else np.inf)
        for k in range(size):
            at_bound = dual[k] != 0 and (dual[k] == low[k] or dual[k] == high[k])
            bound = signs[k] * price * weights[k]
            low[k], high[k] = min(bound, 0), max(bound, 0)
            dual[k] = bound if at_bound and stretch == price / grid[index - 1] else dual[k] * stretch
            slope[k] = signs[k] - stretch * (signs[k] - slope[k])
        done[index] = _solve(kernel, dual, slope, low, high, budget)

        free, total, top, bottom = 0, 0.0, -np.inf, np.inf
        for k in range(size):
            duals[index, k] = dual[k]
            if low[k] < dual[k] < high[k]:
                free += 1
                total += slope[k]
            elif dual[k] < high[k]:
                top = max(top, slope[k])
            else:
                bottom = min(bottom, slope[k])
        offsets[index] = total / free if free else (top + bottom) / 2
    return duals, offsets, done


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _solve(
    kernel: np.ndarray, dual: np.ndarray, slope: np.ndarray, low: np.ndarray, high: np.ndarray, budget: int
) -> bool:
    """Optimise ever fewer points, leaving out those that rest at a bound. Then check them all, and begin again."""
    size = len(dual)
    active = np.empty(size, np.int64)
    while budget > 0 and not _optimise(kernel, dual, slope, low, high, _STEPS_A_ROUND):
        budget -= _STEPS_A_ROUND
        part, state = kernel, np.empty((4, size))
        for k in range(size):
            active[k], state[0, k], state[1, k], state[2, k], state[3, k] = k, dual[k], slope[k], low[k], high[k]
        while budget > 0:
            kept = _restless(state[0], state[1], state[2], state[3])
            if len(kept) < 0.6 * len(part):
                _hand_back(kernel, dual, slope, active, state[0])
                part, state = _submatrix(part, kept, kept), _submatrix(state, np.arange(4), kept)
                for place, k in enumerate(kept):
                    active[place] = active[k]
            steps = max(_STEPS_A_ROUND, len(part) // 4)
            budget -= steps
            if _optimise(part, state[0], state[1], state[2], state[3], steps):
                break
        _hand_back(kernel, dual, slope, active, state[0])
    return budget > 0


@njit(cache=True, nogil=True)
def _restless(dual: np.ndarray, slope: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The points that could gain with some partner."""
    top, bottom = -np.inf, np.inf
    for k in range(len(dual)):
        top = max(top, slope[k]) if dual[k] < high[k] else top
        bottom = min(bottom, slope[k]) if dual[k] > low[k] else bottom
    kept, count = np.empty(len(dual), np.int64), 0
    for k in range(len(dual)):
        kept[count] = k
        count += (dual[k] < high[k] and slope[k] >= bottom) or (dual[k] > low[k] and slope[k] <= top)
    return kept[:count]


@njit(cache=True, nogil=True)
def _submatrix(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    part = np.empty((len(rows), len(columns)), matrix.dtype)
    for i in range(len(rows)):
        for j in range(len(columns)):
            part[i, j] = matrix[rows[i], np.uint64(columns[j])]
    return part


@njit(cache=True, nogil=True, fastmath=True)
def _hand_back(kernel: np.ndarray, dual: np.ndarray, slope: np.ndarray, active: np.ndarray, moved: np.ndarray) -> None:
    """Give the active points their new values, and every point its slope."""
    for place in range(len(moved)):
        point = active[place]
        change, dual[point] = moved[place] - dual[point], moved[place]
        for k in range(len(dual) if change else 0):
            slope[k] -= change * kernel[point, k]


@njit(cache=True, nogil=True)
def _ranked(value: float, index: int) -> np.int64:
    """An integer that sorts as the value does and carries the index: a maximum of integers runs in vector registers."""
    bits = np.int64(np.float32(value).view(np.int32))
    return ((bits ^ ((bits >> 31) & 0x7FFFFFFF)) << 32) | index


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _optimise(
    kernel: np.ndarray, dual: np.ndarray, slope: np.ndarray, low: np.ndarray, high: np.ndarray, steps: int
) -> bool:
    """Move weight between the best pair of points, so many times at most. Returns whether no pair gains any more."""
    size = len(dual)
    diagonal = np.empty(size, np.float32)
    no_rise, no_fall = np.empty(size, np.float32), np.empty(size, np.float32)
    for k in range(size):
        diagonal[k] = kernel[k, k]
        no_rise[k], no_fall[k] = _BARRED * (dual[k] >= high[k]), _BARRED * (dual[k] <= low[k])
    up, down, step = np.int64(0), np.int64(0), 0.0
    for taken in range(steps + 1):
        best = worst = np.int64(-(2**63) + 1)
        for k in range(size):
            slope[k] -= step * (np.float64(kernel[up, k]) - kernel[down, k])
            value = np.float32(slope[k])
            best = max(best, _ranked(value - no_rise[k], k))
            worst = max(worst, _ranked(-value - no_fall[k], k))
        up, down = best & 0xFFFFFFFF, worst & 0xFFFFFFFF
        if slope[up] - no_rise[up] - slope[down] - no_fall[down] < TOLERANCE:
            return True
        if taken == steps:
            break
        best = np.int64(0)
        top, own = slope[up], diagonal[up]
        for k in range(size):
            gap = max(np.float32(top - slope[k]) - no_fall[k], np.float32(0))
            bend = max(own + diagonal[k] - kernel[up, k] - kernel[up, k], np.float32(1e-12))
            best = max(best, _ranked(gap * gap / bend, k))
        down = best & 0xFFFFFFFF
        curvature = max(np.float64(own) + diagonal[down] - 2.0 * kernel[up, down], 1e-12)
        room_up, room_down = high[up] - dual[up], dual[down] - low[down]
        step = min((top - slope[down]) / curvature, room_up, room_down)
        dual[up] = high[up] if step == room_up else dual[up] + step
        dual[down] = low[down] if step == room_down else dual[down] - step
        for at in (up, down):
            no_rise[at], no_fall[at] = _BARRED * (dual[at] >= high[at]), _BARRED * (dual[at] <= low[at])
    return False

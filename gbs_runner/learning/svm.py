"""Support vector classification along a whole grid of C.

It solves libsvm's problem to libsvm's tolerance, by the same steps (Fan, Chen and Lin 2005). It is here for what
cross-validation needs and scikit-learn lacks: each C starts from the solution of the one before.
Only the innermost loops are compiled, since a first run waits for that.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numba import njit

from gbs_runner.learning.machine import Fitted, KernelMachine, Training, submatrix

TOLERANCE = 1e-3
MAX_STEPS = 10_000_000
_STEPS_A_ROUND = 200
_BARRED = 1e30
_ROUNDING = 1e-10
_SHRINK_AT = 0.6  # the share of restless points below which a smaller copy of the kernel pays
_CONVERGED = -1
_MERGED_ABOVE = 500
_PROBES = 4


def solve(training: Training, grid: Sequence[float]) -> list[Fitted]:
    """One machine for each C of the ascending grid, with a vote between each pair of classes."""
    gram, labels, weights, _ = training
    pairs = np.array(list(combinations(range(labels.max() + 1), 2)))
    duals, offsets = np.zeros((len(grid), len(labels), len(pairs))), np.zeros((len(grid), len(pairs)))
    converged = np.ones(len(grid), bool)
    for pair, (first, second) in enumerate(pairs):
        members = np.flatnonzero((labels == first) | (labels == second))
        points, places = _distinct(gram, labels, members)
        kernel = gram if len(points) == len(gram) else submatrix(gram, points, points)
        signs, totals = np.where(labels[points] == first, 1.0, -1.0), np.bincount(places, weights[members])
        shares = weights[members] / np.where(totals > 0, totals, 1)[places]
        path = _path(np.require(kernel, np.float32, ["C", "W"]), signs, totals, grid)
        found, offsets[:, pair], done = zip(*path, strict=True)
        duals[:, members, pair] = np.array(found)[:, places] * shares
        converged &= done
    return [
        Fitted(KernelMachine(dual, offset, "pairs", pairs), done)
        for dual, offset, done in zip(duals, offsets, converged.tolist(), strict=True)
    ]


def _distinct(gram: np.ndarray, labels: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points to solve for, and each member's place among them. Equal points of a class act as one heavy one."""
    if len(members) <= _MERGED_ABOVE:
        return members, np.arange(len(members))
    probes = gram[members[:, None], members[:: len(members) // _PROBES]].astype(np.float32)
    _, firsts, alike = np.unique(np.column_stack([labels[members], probes]), True, True, axis=0)
    twins = members[firsts[alike]]
    own, other, across = (
        gram[pair].astype(np.float32) for pair in ((members, members), (twins, twins), (members, twins))
    )
    return np.unique(np.where((own == across) & (other == across), twins, members), return_inverse=True)


def _path(
    kernel: np.ndarray, signs: np.ndarray, weights: np.ndarray, grid: Sequence[float]
) -> Iterator[tuple[np.ndarray, float, bool]]:
    """Maximise Σ yβ - ½ βᵀKβ, with Σ β = 0 and each yβ in [0, C · weight]. Yields β and the offset for each C."""
    state = np.zeros((4, len(signs)))
    state[1] = signs
    kept, scratch = np.empty(len(signs), np.int64), np.empty((3, len(signs)), np.float32)
    for index, price in enumerate(grid):
        _widen(state, signs, weights, float(price), price / grid[index - 1] if index else 1.0)
        converged = _solve(kernel, state, kept, scratch)
        yield state[0].copy(), _offset(state), converged


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def _widen(state: np.ndarray, signs: np.ndarray, weights: np.ndarray, price: float, growth: float) -> None:
    """Set the box of a C that is `growth` times the last, and move to the last solution's best multiple within it."""
    gain = curvature = 0.0
    for k in range(len(signs)):
        gain += state[0, k] * signs[k]
        curvature += state[0, k] * (signs[k] - state[1, k])
    stretch = gain / curvature if curvature > 0 and gain / curvature < growth else growth
    for k in range(len(signs)):
        dual, bound = state[0, k], signs[k] * price * weights[k]
        stays_at_bound = dual == state[2, k] + state[3, k] and dual != 0 and stretch == growth
        state[0, k] = bound if stays_at_bound else dual * stretch
        state[1, k] = signs[k] - stretch * (signs[k] - state[1, k])
        state[2, k] = bound if bound < 0 else 0.0
        state[3, k] = bound - state[2, k]


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def _offset(state: np.ndarray) -> float:
    """The mean slope of the points between their bounds, or else the middle of what the others allow."""
    total, free, top, bottom = 0.0, 0, -np.inf, np.inf
    for k in range(state.shape[1]):
        dual, slope = state[0, k], state[1, k]
        # Balanced weights cancel only up to rounding. The point that is left with it must not set the offset.
        slack = _ROUNDING * (state[3, k] - state[2, k])
        if dual >= state[3, k] - slack:
            bottom = slope if slope < bottom else bottom
        elif dual > state[2, k] + slack:
            total, free = total + slope, free + 1
        elif slope > top:
            top = slope
    return total / free if free else (top + bottom) / 2


def _solve(kernel: np.ndarray, state: np.ndarray, kept: np.ndarray, scratch: np.ndarray) -> bool:
    """Optimise ever fewer points, leaving out those that rest at a bound. Then check them all, and begin again.

    Args:
        state: The points' duals, slopes, lower bounds and upper bounds.
    """
    size, budget = len(kernel), MAX_STEPS
    while budget > 0:
        restless, _ = _optimise(kernel, state, _STEPS_A_ROUND, 1, kept, scratch)
        if restless == _CONVERGED:
            return True
        budget -= _STEPS_A_ROUND
        part, moved, active = kernel, state.copy(), np.arange(size)
        while budget > 0 and restless != _CONVERGED:
            if restless < _SHRINK_AT * len(part):
                _hand_back(kernel, state, active, moved)
                staying = kept[:restless]
                part, moved, active = submatrix(part, staying, staying), moved.take(staying, axis=1), active[staying]
            steps = max(_STEPS_A_ROUND, len(part) // 4)
            restless, rounds = _optimise(part, moved, steps, budget // steps + 1, kept, scratch)
            budget -= steps * rounds
        _hand_back(kernel, state, active, moved)
    return False


@njit(cache=True, nogil=True, fastmath=True, _nrt=False)
def _hand_back(kernel: np.ndarray, state: np.ndarray, active: np.ndarray, moved: np.ndarray) -> None:
    """Give the active points their new values, and every point its slope."""
    for place in range(len(active)):
        point = active[place]
        change, state[0, point] = moved[0, place] - state[0, point], moved[0, place]
        for k in range(len(kernel) if change else 0):
            state[1, k] -= change * kernel[point, k]


@njit(cache=True, nogil=True)
def _ranked(value: float, index: int) -> np.int64:
    """An integer that sorts as the value does and carries the index: a maximum of integers runs in vector registers."""
    bits = np.int64(np.float32(value).view(np.int32))
    return ((bits ^ ((bits >> 31) & 0x7FFFFFFF)) << 32) | index


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True, _nrt=False)
def _optimise(
    kernel: np.ndarray, state: np.ndarray, steps: int, rounds: int, kept: np.ndarray, scratch: np.ndarray
) -> tuple[int, int]:
    """Move weight between the best pair of points, in rounds of so many steps, until few points could still gain.

    Returns:
        How many could, which are listed in `kept`, or _CONVERGED if no pair gains any more; and the rounds taken.
    """
    size = len(kernel)
    dual, slope, low, high = state[0], state[1], state[2], state[3]
    diagonal, no_rise, no_fall = scratch[0], scratch[1], scratch[2]
    for k in range(size):
        diagonal[k] = kernel[k, k]
        no_rise[k], no_fall[k] = _BARRED * (dual[k] >= high[k]), _BARRED * (dual[k] <= low[k])
    up, down, step, taken, begun = np.int64(0), np.int64(0), 0.0, 0, 1
    while True:
        best = worst = np.int64(-(2**63) + 1)
        for k in range(size):
            slope[k] -= step * (np.float64(kernel[up, k]) - kernel[down, k])
            value = np.float32(slope[k])
            best = max(best, _ranked(value - no_rise[k], k))
            worst = max(worst, _ranked(-value - no_fall[k], k))
        up, down = best & 0xFFFFFFFF, worst & 0xFFFFFFFF
        if slope[up] - no_rise[up] - slope[down] - no_fall[down] < TOLERANCE:
            return _CONVERGED, begun
        if taken == steps:
            top, bottom, restless = -_BARRED, _BARRED, 0
            for k in range(size):
                top = slope[k] if dual[k] < high[k] and slope[k] > top else top
                bottom = slope[k] if dual[k] > low[k] and slope[k] < bottom else bottom
            for k in range(size):
                kept[restless] = k
                restless += (dual[k] < high[k] and slope[k] >= bottom) or (dual[k] > low[k] and slope[k] <= top)
            if restless < _SHRINK_AT * size or begun == rounds:
                return restless, begun
            taken, begun = 0, begun + 1
        taken += 1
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

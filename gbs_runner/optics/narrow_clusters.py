"""The ratio of a cluster's signed and unsigned loop hafnians, where the cluster has few cycles.

A loop hafnian is, up to factorials, the coefficient of zⁿ in Π exp(γz + ½bz²) over nodes, times Π exp(B z z') over
edges. On a tree, each node folds into its parent's polynomial. An edge outside the tree, a chord, is summed over the
photon pairs that it carries. Every choice of those, unsigned and signed, is one lane of the same pass over the tree.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from gbs_runner.optics.state import GaussianState, compressed_rows

_MOST_PHOTONS = 96  # in a cluster; past this, coefficients that are not rescaled could underflow
_MOST_LANES = 512
_INVERSES = 1 / np.arange(1, _MOST_PHOTONS + 2)
_ZERO, _ONE, _TWO = np.uint64(0), np.uint64(1), np.uint64(2)  # unsigned indices spare numba's check for negative ones

_inlined = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"}, _nrt=False, forceinline=True)


class Weights(NamedTuple):
    """A real state. `series[mode, side]` are the coefficients of exp(γz + ½bz²): unsigned, as it is, and with -γ."""

    first: np.ndarray
    neighbours: np.ndarray
    couplings: np.ndarray
    loops: np.ndarray
    diagonal: np.ndarray
    series: np.ndarray


class Tree(NamedTuple):
    """Scratch space for one cluster. Its members have the places 1, 2, ..., each after its parent.

    Attributes:
        photons: Of each mode.
        place: Of each mode, or 0 until it is reached.
        row: Where each mode's polynomial starts in `table`, whose rows hold one coefficient for each lane.
        mode: Of each place.
        parent: The mode that reached each place.
        link: The coupling to the parent, once both are flipped. It is never negative.
        sign: The flip of each place.
        chords: Rows of a mode, and the entry of its neighbour.
    """

    photons: np.ndarray
    place: np.ndarray
    row: np.ndarray
    mode: np.ndarray
    parent: np.ndarray
    link: np.ndarray
    sign: np.ndarray
    chords: np.ndarray
    table: np.ndarray


def new_weights(state: GaussianState) -> Weights:
    loops, diagonal = state.loop_weights(), state.matrix.diagonal().copy()
    series = np.empty((state.modes, 3, _MOST_PHOTONS + 1))
    for side, (loop, squeeze) in enumerate([(abs(loops), abs(diagonal)), (loops, diagonal), (-loops, diagonal)]):
        _fill_series(loop, squeeze, side, series)
    return Weights(*compressed_rows(state.matrix - np.diag(diagonal)), loops, diagonal, series)


def new_tree(weights: Weights) -> Tree:
    places = len(weights.loops) + 2
    photons, place, row, mode, parent = np.zeros((5, places), np.uint64)
    chords, table = np.empty((len(weights.neighbours) + 1, 2), np.uint64), np.empty(2 * _MOST_PHOTONS * _MOST_LANES)
    link, sign = np.empty((2, places))
    return Tree(photons, place, row, mode, parent, link, sign, chords, table)


@njit(cache=True, nogil=True, _nrt=False)
def _fill_series(loops: np.ndarray, diagonal: np.ndarray, side: int, series: np.ndarray) -> None:
    for mode in range(len(loops)):
        term, before = 1.0, 0.0
        for count in range(_MOST_PHOTONS + 1):
            series[mode, side, count] = term
            term, before = (loops[mode] * term + diagonal[mode] * before) * _INVERSES[count], term


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def judge_narrow(
    starts: np.ndarray,
    clicked: np.ndarray,
    counts: np.ndarray,
    weights: Weights,
    tree: Tree,
    chances: np.ndarray,
    wide: np.ndarray,
) -> int:
    """Divide each shot's chance by the squared ratio of each of its clusters, until it reaches 1.

    Returns how many shots have a cluster that is too wide. They are listed in `wide`, and keep their chance.
    """
    listed = 0
    for shot in range(len(chances)):
        chance = chances[shot]
        if chance >= 1:
            continue
        low, high = np.uint64(starts[shot]), np.uint64(starts[shot + 1])
        for entry in range(low, high):
            tree.photons[np.uint32(clicked[entry])] = counts[entry]
        for entry in range(low, high):
            root = np.uint64(clicked[entry])
            if tree.place[root]:
                continue
            end, chords, rows, lanes = _search(root, weights, tree)
            if lanes == 0:
                continue
            if lanes > _MOST_LANES or rows + _ONE > end + np.uint64(_MOST_PHOTONS):
                wide[listed], chance = shot, chances[shot]
                listed += 1
                break
            if chords:
                ratio = _ratio(end, chords, rows, np.uint64(lanes), weights, tree)
            else:  # with constants, the loops over lanes vanish
                ratio = _ratio(end, _ZERO, rows, _TWO, weights, tree)
            chance /= ratio * ratio
            if not chance < 1:
                break
        chances[shot] = chance
        for entry in range(low, high):
            tree.photons[np.uint32(clicked[entry])] = tree.place[np.uint32(clicked[entry])] = 0
    return listed


@_inlined
def _search(root: np.uint64, weights: Weights, tree: Tree) -> tuple[np.uint64, np.uint64, np.uint64, float]:
    """Span the cluster of `root`. Returns the place after its last, its chords, rows and lanes: 0 if it has no sign.

    No step branches on what it finds, as that could not be foreseen.
    """
    tree.mode[1], tree.place[root], tree.sign[1] = root, _ONE, 1.0
    at, end, chords, rows = _ONE, _TWO, _ZERO, _ZERO
    positive, negative, frustrated = False, False, False
    while at < end:
        here, sign = tree.mode[at], tree.sign[at]
        tree.row[here] = rows
        rows += tree.photons[here] + _ONE
        positive |= sign * weights.loops[here] > 0
        negative |= sign * weights.loops[here] < 0
        frustrated |= weights.diagonal[here] < 0
        for entry in range(weights.first[here], weights.first[here + _ONE]):
            there, coupling = weights.neighbours[entry], weights.couplings[entry]
            known = tree.place[there]
            is_new = np.uint64((tree.photons[there] > _ZERO) & (known == _ZERO))
            tree.mode[end], tree.parent[end], tree.link[end] = there, here, abs(coupling)
            tree.sign[end] = np.copysign(1.0, sign * coupling)
            tree.chords[chords, 0], tree.chords[chords, 1] = here, entry
            chords += np.uint64(known > at)
            tree.place[there] = known + is_new * end
            end += is_new
        at += _ONE

    lanes = 2.0
    for chord in range(chords):
        here, there, coupling = _chord(chord, weights, tree)
        frustrated |= coupling < 0
        lanes *= min(tree.photons[here], tree.photons[there]) + _ONE
    return end, chords, rows, lanes if frustrated | (positive & negative) else 0.0


@_inlined
def _chord(chord: np.uint64, weights: Weights, tree: Tree) -> tuple[np.uint64, np.uint64, float]:
    """Its two modes, and their coupling once both are flipped."""
    here, entry = tree.chords[chord, 0], tree.chords[chord, 1]
    there = np.uint64(weights.neighbours[entry])
    return here, there, tree.sign[tree.place[here]] * tree.sign[tree.place[there]] * weights.couplings[entry]


@_inlined
def _ratio(end: np.uint64, chords: np.uint64, rows: np.uint64, lanes: np.uint64, weights: Weights, tree: Tree) -> float:
    """The signed loop hafnian over the unsigned one, up to its sign. Even lanes are unsigned."""
    table = tree.table
    for at in range(_ONE, end):
        mode, side = tree.mode[at], _ONE + np.uint64(tree.sign[at] < 0)
        for count in range(tree.photons[mode] + _ONE):
            to = (tree.row[mode] + count) * lanes
            table[to], table[to + _ONE] = weights.series[mode, 0, count], weights.series[mode, side, count]
    filled = _TWO
    for chord in range(chords):
        here, there, coupling = _chord(chord, weights, tree)
        filled = _add_chord(here, there, coupling, filled, rows, lanes, tree)

    for step in range(_ONE, end - _ONE):
        at = end - step
        child, parent, link = tree.mode[at], tree.parent[at], tree.link[at]
        has, top = tree.photons[child], (tree.row[child] + tree.photons[child]) * lanes
        for below in range(tree.photons[parent] + _ONE):
            count = tree.photons[parent] - below
            to, factor = (tree.row[parent] + count) * lanes, 1.0
            for lane in range(lanes):
                table[to + lane] *= table[top + lane]
            for pairs in range(min(count, has)):
                factor *= link * _INVERSES[pairs]
                back = (pairs + _ONE) * lanes
                for lane in range(lanes):
                    table[to + lane] += factor * table[to - back + lane] * table[top - back + lane]

    unsigned, signed, top = 0.0, 0.0, tree.photons[tree.mode[1]] * lanes
    for pair in range(lanes >> _ONE):
        unsigned += table[top + _TWO * pair]
        signed += table[top + _TWO * pair + _ONE]
    return signed / unsigned


@_inlined
def _add_chord(
    here: np.uint64, there: np.uint64, coupling: float, filled: np.uint64, rows: np.uint64, lanes: np.uint64, tree: Tree
) -> np.uint64:
    """Copy the `filled` lanes once for each number of pairs on the chord. Returns how many are then filled."""
    table, most = tree.table, min(tree.photons[here], tree.photons[there])
    for pairs in range(most):
        source, to = pairs * filled, (pairs + _ONE) * filled
        for row in range(rows):
            for lane in range(filled):
                table[row * lanes + to + lane] = table[row * lanes + source + lane]
        # One more pair multiplies both polynomials by their variables. The weight's root goes to each, less its sign.
        factor = np.sqrt(abs(coupling) * _INVERSES[pairs])
        for mode in (here, there):
            start = tree.row[mode] * lanes
            signed = factor if mode == here else np.copysign(factor, coupling)
            for lane in range(filled):
                table[start + to + lane] = 0.0
            for count in range(tree.photons[mode]):
                low, high = start + count * lanes + source, start + (count + _ONE) * lanes + to
                for pair in range(filled >> _ONE):
                    table[high + _TWO * pair] = factor * table[low + _TWO * pair]
                    table[high + _TWO * pair + _ONE] = signed * table[low + _TWO * pair + _ONE]
    return (most + _ONE) * filled

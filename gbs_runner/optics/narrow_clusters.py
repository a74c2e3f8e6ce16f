"""The ratio of a cluster's signed and unsigned loop hafnians, where the cluster has few cycles.

A loop hafnian is, up to factorials, the coefficient of zⁿ in Π exp(γz + ½bz²) over nodes, times Π exp(B z z') over
edges. On a tree, each node folds into its parent's polynomial. An edge outside the tree, a chord, is summed over the
photon pairs that it carries. Every choice of those, unsigned and signed, is one lane of the same pass over the tree.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from gbs_runner.optics.state import GaussianState, compressed_rows

_MOST_ROWS = 128  # in a cluster, and so fewer photons; past this, coefficients that are not rescaled could underflow
_MOST_LANES = 512
_GROUP = 4  # neighbours
_MOST_CLICKS = 64  # in a shot, where each is one bit of a word
_INVERSES = 1 / np.arange(1, _MOST_ROWS + 1)
_ZERO, _ONE, _TWO = np.uint64(0), np.uint64(1), np.uint64(2)  # unsigned indices spare numba's check for negative ones
_FEW = np.uint64(3)  # most modes hold at most so many photons, and are folded with no loop that depends on the count

_inlined = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"}, _nrt=False, forceinline=True)


class Weights(NamedTuple):
    """A real state. The first three are `matrix` in compressed rows.

    Attributes:
        series: For each mode and side, the coefficients of exp(γz + ½bz²): unsigned, as it is, and with -γ.
        matrix: B without its diagonal.
        groups: Each mode's neighbours from its `first_group` on, padded with repeats, so that the length of a loop
            over them seldom varies.
    """

    first: np.ndarray
    neighbours: np.ndarray
    couplings: np.ndarray
    loops: np.ndarray
    diagonal: np.ndarray
    series: np.ndarray
    matrix: np.ndarray
    first_group: np.ndarray
    groups: np.ndarray


class Tree(NamedTuple):
    """Scratch space for one cluster. Its members have the places 0, 1, ..., each after its parent.

    Attributes:
        bit: Of each mode that clicked in this shot, and otherwise 0.
        near: For each click, the bits of its neighbours.
        photons: Of each mode.
        sign: The flip of each mode.
        row: Where each mode's polynomial starts in `table`, whose rows hold one coefficient for each lane.
        mode: Of each place.
        parent: The mode that reached each place.
        link: The coupling to the parent, once both are flipped. It is never negative.
        chords: Rows of two modes.
    """

    bit: np.ndarray
    near: np.ndarray
    photons: np.ndarray
    sign: np.ndarray
    row: np.ndarray
    mode: np.ndarray
    parent: np.ndarray
    link: np.ndarray
    chords: np.ndarray
    table: np.ndarray


def new_weights(state: GaussianState) -> Weights:
    loops, diagonal = state.loop_weights, state.matrix.diagonal().copy()
    matrix = np.ascontiguousarray(state.matrix - np.diag(diagonal))
    series = np.empty((state.modes, 3, _MOST_ROWS))
    for side, (loop, squeeze) in enumerate([(abs(loops), abs(diagonal)), (loops, diagonal), (-loops, diagonal)]):
        _fill_series(loop, squeeze, side, series)
    first, neighbours, couplings = compressed_rows(matrix)
    sizes = -(-np.diff(first).astype(int) // _GROUP)
    first_group, owners = np.append(0, np.cumsum(sizes)), np.repeat(np.arange(state.modes), sizes)
    starts = first[owners] + _GROUP * (np.arange(len(owners)) - first_group[owners])
    groups = neighbours[np.minimum(starts[:, None] + np.arange(_GROUP), first[owners + 1, None] - 1)]
    return Weights(first, neighbours, couplings, loops, diagonal, series, matrix, first_group.astype(np.uint32), groups)


def new_tree(weights: Weights) -> Tree:
    bit, photons, row, mode, parent = np.zeros((5, len(weights.loops)), np.uint64)
    chords, table = np.empty((_MOST_CLICKS**2 // 2, 2), np.uint64), np.empty(_MOST_ROWS * _MOST_LANES)
    sign, link = np.zeros((2, len(weights.loops)))
    return Tree(bit, np.empty(_MOST_CLICKS, np.uint64), photons, sign, row, mode, parent, link, chords, table)


@intrinsic
def _lowest_bit(typing, word):  # type: ignore[no-untyped-def]  # numba calls it with types, and not with values
    """The position of the lowest bit that is set."""
    return word(word), lambda context, builder, _, given: builder.cttz(*given, context.get_constant(types.boolean, 0))


@njit(cache=True, nogil=True, _nrt=False)
def _fill_series(loops: np.ndarray, diagonal: np.ndarray, side: int, series: np.ndarray) -> None:
    for mode in range(len(loops)):
        term, before = 1.0, 0.0
        for count in range(_MOST_ROWS):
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

    Returns how many shots have too many clicks, or too wide a cluster. `wide` lists them, and their chances stay.
    """
    listed = 0
    for shot in range(len(chances)):
        chance = chances[shot]
        if chance >= 1:
            continue
        low, high = np.uint64(starts[shot]), np.uint64(starts[shot + 1])
        if high - low > _MOST_CLICKS:
            wide[listed] = shot
            listed += 1
            continue
        left, heavy = _ZERO, _ZERO
        for entry in range(low, high):
            mode, bit = np.uint32(clicked[entry]), _ONE << (entry - low)
            tree.photons[mode], tree.bit[mode] = counts[entry], bit
            left |= bit
            heavy |= bit if counts[entry] > 1 else _ZERO
        for entry in range(low, high):
            mode, near = np.uint32(clicked[entry]), _ZERO
            for group in range(weights.first_group[mode], weights.first_group[mode + _ONE]):
                for slot in range(_GROUP):
                    near |= tree.bit[weights.groups[group, slot]]
            tree.near[entry - low] = near
        while left and chance < 1:
            left, end, chords, rows, lanes = _search(left, heavy, clicked, low, weights, tree)
            if lanes == 0:
                continue
            if lanes > _MOST_LANES or rows > _MOST_ROWS:
                wide[listed], chance = shot, chances[shot]
                listed += 1
                break
            if chords:
                ratio = _ratio(end, chords, rows, np.uint64(lanes), weights, tree)
            else:  # with constants, the loops over lanes vanish
                ratio = _ratio(end, _ZERO, rows, _TWO, weights, tree)
            chance /= ratio * ratio
        chances[shot] = chance
        for entry in range(low, high):
            tree.bit[np.uint32(clicked[entry])] = 0
    return listed


@_inlined
def _search(
    left: np.uint64, heavy: np.uint64, clicked: np.ndarray, low: np.uint64, weights: Weights, tree: Tree
) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64, float]:
    """Span a cluster of the clicks that are `left`, in the shot whose entries begin at `low`.

    Returns the clicks then left, and the cluster's members, chords, rows and lanes: 0 lanes if it has no sign.
    """
    waiting = _ONE << _first_of(left, heavy)
    end, chords, rows, lanes = _ZERO, _ZERO, _ZERO, 2.0
    positive, negative, frustrated = False, False, False
    while waiting:
        click = _first_of(waiting, heavy)
        here, near, bit = np.uint64(clicked[low + click]), tree.near[click], _ONE << click
        earlier = near & ~left
        left ^= bit
        waiting = (waiting | near) & left

        parent = np.uint64(clicked[low + _lowest_bit(earlier if earlier else bit)])  # the root is its own
        coupling = weights.matrix[here, parent]
        sign = tree.sign[here] = np.copysign(1.0, tree.sign[parent] * coupling)
        tree.mode[end], tree.parent[end], tree.link[end], tree.row[here] = here, parent, abs(coupling), rows
        end += _ONE
        rows += max(tree.photons[here], _FEW) + _ONE
        positive |= sign * weights.loops[here] > 0
        negative |= sign * weights.loops[here] < 0
        frustrated |= weights.diagonal[here] < 0

        earlier &= earlier - _ONE
        while earlier:
            there = np.uint64(clicked[low + _lowest_bit(earlier)])
            tree.chords[chords, 0], tree.chords[chords, 1] = here, there
            chords += _ONE
            frustrated |= _flipped_coupling(here, there, weights, tree) < 0
            lanes *= min(tree.photons[here], tree.photons[there]) + _ONE
            earlier &= earlier - _ONE
    return left, end, chords, rows, lanes if frustrated | (positive & negative) else 0.0


@_inlined
def _first_of(clicks: np.uint64, heavy: np.uint64) -> np.uint64:
    """Clicks of many photons come first, so that a cycle is closed by a chord that can carry only few."""
    return _lowest_bit(clicks & heavy if clicks & heavy else clicks)


@_inlined
def _flipped_coupling(here: np.uint64, there: np.uint64, weights: Weights, tree: Tree) -> float:
    return tree.sign[here] * tree.sign[there] * weights.matrix[here, there]


@_inlined
def _ratio(end: np.uint64, chords: np.uint64, rows: np.uint64, lanes: np.uint64, weights: Weights, tree: Tree) -> float:
    """The signed loop hafnian over the unsigned one, up to its sign. Even lanes are unsigned."""
    table = tree.table
    for at in range(end):
        mode = tree.mode[at]
        side = _ONE + np.uint64(tree.sign[mode] < 0)
        for power in range(_FEW + _ONE):
            _begin_row(mode, side, power, lanes, weights, tree)
        for power in range(_FEW + _ONE, tree.photons[mode] + _ONE):
            _begin_row(mode, side, power, lanes, weights, tree)
    filled = _TWO
    for chord in range(chords):
        here, there = tree.chords[chord, 0], tree.chords[chord, 1]
        filled = _add_chord(here, there, _flipped_coupling(here, there, weights, tree), filled, rows, lanes, tree)

    for step in range(_ONE, end):
        child, parent, link = tree.mode[end - step], tree.parent[end - step], tree.link[end - step]
        has, top = tree.photons[child], (tree.row[child] + tree.photons[child]) * lanes
        if tree.photons[parent] <= _FEW:
            _fold_few(tree.row[parent] * lanes, top, has, link, lanes, table)
            continue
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

    unsigned, signed, top = 0.0, 0.0, tree.photons[tree.mode[0]] * lanes
    for pair in range(lanes >> _ONE):
        unsigned += table[top + _TWO * pair]
        signed += table[top + _TWO * pair + _ONE]
    return signed / unsigned


@_inlined
def _begin_row(
    mode: np.uint64, side: np.uint64, count: np.uint64, lanes: np.uint64, weights: Weights, tree: Tree
) -> None:
    to = (tree.row[mode] + count) * lanes
    tree.table[to], tree.table[to + _ONE] = weights.series[mode, 0, count], weights.series[mode, side, count]


@_inlined
def _fold_few(to: np.uint64, top: np.uint64, has: np.uint64, link: float, lanes: np.uint64, table: np.ndarray) -> None:
    """Fold a child that `has` photons, and whose last row is at `top`, into the four rows at `to`."""
    by_two, by_three = link * link / 2 * (has >= _TWO), link * link * link / 6 * (has >= _FEW)
    less_one, less_two, less_three = top - lanes, top - min(has, _TWO) * lanes, top - min(has, _FEW) * lanes
    to_one, to_two, to_three = to + lanes, to + _TWO * lanes, to + _FEW * lanes
    for lane in range(lanes):
        c0, c1 = table[top + lane], link * table[less_one + lane]
        c2, c3 = by_two * table[less_two + lane], by_three * table[less_three + lane]
        p0, p1, p2, p3 = table[to + lane], table[to_one + lane], table[to_two + lane], table[to_three + lane]
        table[to + lane] = p0 * c0
        table[to_one + lane] = p1 * c0 + p0 * c1
        table[to_two + lane] = p2 * c0 + p1 * c1 + p0 * c2
        table[to_three + lane] = p3 * c0 + p2 * c1 + p1 * c2 + p0 * c3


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

"""The exact probability that a connected set S is a cluster of a shot.

The chance that all of a set U is dark is [det (M₊)_UU det (M₋)_UU]^(-1/2) exp(-aᵀ ((M₊)_UU)⁻¹ a), where
M± = √η (I ∓ B)⁻¹ √η + 1 - η and a = √η α. With ∂S the other neighbours of S, the probability is
Σ_{T ⊆ S} (-1)^|T| dark(T ∪ ∂S).

Making one more mode dark is one step of Gaussian elimination. The modes of ∂S are eliminated first. Each mode of S then
doubles the terms: one copy skips it, and the other eliminates it. Terms lie side by side in memory, with those of other
sets, so that every step is a loop in vector registers.
"""

import numpy as np
from numba import njit

from gbs_runner.optics.clusters.sets import Adjacency, Sets
from gbs_runner.optics.noise import Noise, PerMode, per_mode

_LANES = 64
_ENTRIES_IN_CACHE = 1 << 18
# The terms cancel. What is left below this share of their sizes is rounding, and would depend on the nodes' order.
_ROUNDING = 1e-14
_DARKEST = 150.0  # more dark counts than this leave no mode dark, and would overflow


def cluster_probabilities(
    matrix: np.ndarray, graph: Adjacency, sets: Sets, displacement: PerMode, noise: Noise
) -> np.ndarray:
    """One probability for each set. The sets ascend in size, and `matrix` is B. Saturation changes no click."""
    nodes = len(matrix)
    # Two more rows: one of zeros, which pads short boundaries, and the border that holds a.
    pair = np.zeros((2, nodes + 2, nodes + 2))
    inner = pair[:, :nodes, :nodes]
    inner[:] = np.linalg.inv(np.eye(nodes) + np.array((-matrix, matrix)))
    loss = per_mode(noise.loss, nodes, "loss")
    kept = np.sqrt(1 - loss)
    if loss.any():
        inner *= np.outer(kept, kept)
        inner += np.diag(loss)
    if noise.dark_counts:  # each dark mode gains a factor exp(-dark counts), here by way of the determinant
        growth = np.exp(per_mode(noise.dark_counts, nodes, "dark_counts").clip(max=_DARKEST))
        inner[1] *= np.outer(growth, growth)
    pair[0, -1, :nodes] = kept * per_mode(displacement, nodes, "displacement")
    return _probabilities(pair, int(pair[0, -1].any()), graph.first, graph.neighbours, *sets)


@njit(cache=True, nogil=True, error_model="numpy")
def _probabilities(
    pair: np.ndarray, border: int, first: np.ndarray, neighbours: np.ndarray, members: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    nodes, start = len(first) - 1, 0
    found, marks = np.empty(len(sizes)), np.full(nodes, -1, np.int64)
    boundaries, lengths = np.empty((_LANES, nodes + 1), np.uint32), np.empty(_LANES, np.int64)
    while start < len(sizes):
        size, lanes, widest = sizes[start], 0, 0
        while start + lanes < len(sizes) and sizes[start + lanes] == size and lanes < _LANES:
            index, length = start + lanes, 0
            for place in range(size):
                marks[members[index, place]] = index
            for place in range(size):
                for slot in range(first[members[index, place]], first[members[index, place] + 1]):
                    boundaries[lanes, length] = neighbours[slot]
                    length += marks[neighbours[slot]] != index
                    marks[neighbours[slot]] = index
            lengths[lanes], widest = length, max(widest, length)
            lanes += 1
            if lanes >= 8 and lanes * widest * widest > _ENTRIES_IN_CACHE:
                break
        modes = np.full((widest + size + border, lanes), nodes + 1, np.uint32)
        for lane in range(lanes):
            for place in range(widest):
                modes[place, lane] = boundaries[lane, place] if place < lengths[lane] else nodes
            for place in range(size):
                modes[widest + place, lane] = members[start + lane, place]
        _sum_terms(pair, modes, widest, size, found[start : start + lanes])
        start += lanes
    return found


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _sum_terms(pair: np.ndarray, modes: np.ndarray, boundary: int, size: int, out: np.ndarray) -> None:
    """Each column of `modes` is a set's boundary, then its members, and last the border if there is one."""
    rows, lanes, padding = len(modes), np.uint64(len(out)), pair.shape[1] - 2
    # Entry (i, j ≤ i) of a matrix starts at starts[side, i, j], with room for its terms until j is eliminated.
    starts, total = np.empty((2, rows, rows), np.uint64), 0
    for side in range(2):
        for i in range(rows):
            for j in range(i + 1):
                starts[side, i, j] = total
                total += len(out) << max(j - boundary, 0)
    entries, weights, factors = np.empty(total), np.ones(len(out) << size), np.empty(len(out) << size)
    for side in range(2):
        for i in range(rows):
            for j in range(i + 1):
                at = starts[side, i, j]
                for lane in range(lanes):
                    entries[at + lane] = pair[side, modes[i, lane], modes[j, lane]]
            for lane in range(lanes):
                entries[starts[side, i, i] + lane] += modes[i, lane] == padding

    width = lanes
    for pivot in range(boundary + size):
        shift = np.uint64(0) if pivot < boundary else width  # where the terms go in which this mode is dark
        plus, minus = starts[0, pivot, pivot], starts[1, pivot, pivot]
        for term in range(width):
            factors[term] = weights[term] / np.sqrt(entries[plus + term] * entries[minus + term])
        for term in range(width):
            weights[shift + term] = -factors[term] if shift else factors[term]
        for side in range(2):
            diagonal = starts[side, pivot, pivot]
            for i in range(pivot + 1, rows):
                left = starts[side, i, pivot]
                for term in range(width):
                    factors[term] = entries[left + term] / entries[diagonal + term]
                for j in range(pivot + 1, i + 1):
                    at, right = starts[side, i, j], starts[side, j, pivot]
                    if shift:
                        for term in range(width):
                            entries[at + shift + term] = entries[at + term] - factors[term] * entries[right + term]
                    else:
                        for term in range(width):
                            entries[at + term] -= factors[term] * entries[right + term]
        width += shift

    if rows > boundary + size:  # the border's corner has become the exponent
        for term in range(width):
            weights[term] *= np.exp(entries[starts[0, rows - 1, rows - 1] + term])
    for lane in range(lanes):
        factors[lane] = weights[lane] * (1 << size) * _ROUNDING
    while width > lanes:
        width >>= np.uint64(1)
        for term in range(width):
            weights[term] += weights[width + term]
    for lane in range(lanes):
        out[lane] = weights[lane] if weights[lane] > factors[lane] else 0.0

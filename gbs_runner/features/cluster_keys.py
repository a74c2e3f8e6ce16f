"""The column that a set of nodes counts towards: a hash of their colours and the edges among them, and nothing else."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from gbs_runner.features.colourings import Colouring, paint
from gbs_runner.features.recipe import BANDS
from gbs_runner.graphs.graph import Graph
from gbs_runner.optics.clusters.sets import Adjacency, Sets
from gbs_runner.optics.streams import scramble

# A key's top byte is the number of its block, so one sort puts all of a graph's features in order.
_BLOCK_SHIFT = np.uint64(56)
_BAND_STARTS = np.array(list(BANDS.values()))


def first_keys(blocks: int) -> np.ndarray:
    """The least key of each block, and of the one after the last. Blocks go by colouring, and then by band."""
    return np.arange(blocks + 1, dtype=np.uint64) << _BLOCK_SHIFT


def cluster_keys(graph: Graph, adjacency: Adjacency, sets: Sets, colourings: Sequence[Colouring]) -> np.ndarray:
    """Of shape (colourings, sets)."""
    return _keys(*paint(graph, colourings), *adjacency, *sets, _BAND_STARTS)


@njit(cache=True, nogil=True)
def _keys(
    colours: np.ndarray,
    bonds: np.ndarray,
    first: np.ndarray,
    neighbours: np.ndarray,
    edges: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
    band_starts: np.ndarray,
) -> np.ndarray:
    """Colour refinement within each set, for enough rounds that a central node has heard from all."""
    largest, one = members.shape[1], np.uint64(1)
    keys, ranks = np.empty((len(colours), len(sizes)), np.uint64), np.full(colours.shape[1], largest, np.uint32)
    links = np.empty((largest * largest + 1, 3), np.uint32)
    own, around = np.empty(largest, np.uint64), np.empty(largest, np.uint64)
    for index in range(len(sizes)):
        size, count, band = sizes[index], 0, -1
        for start in band_starts:
            band += start <= size
        for place in range(size):
            node = members[index, place]
            ranks[node] = place
            for slot in range(first[node], first[node + 1]):
                links[count, 0], links[count, 1], links[count, 2] = place, ranks[neighbours[slot]], edges[slot]
                count += ranks[neighbours[slot]] < largest
        for colouring in range(len(colours)):
            for place in range(size):
                own[place] = around[place] = scramble(colours[colouring, members[index, place]])
            for _ in range(size // 2):
                for link in range(count):
                    i, j, bond = links[link, 0], links[link, 1], bonds[colouring, links[link, 2]] | one
                    around[i] += own[j] * bond
                    around[j] += own[i] * bond
                for place in range(size):
                    own[place] = around[place] = scramble(around[place])
            total = np.uint64(0)
            for place in range(size):
                total += own[place]
            block = np.uint64(colouring * len(band_starts) + band)
            keys[colouring, index] = block << _BLOCK_SHIFT | total >> np.uint64(8)
        for place in range(size):
            ranks[members[index, place]] = largest
    return keys

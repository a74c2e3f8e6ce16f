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
_LANES = 4  # so many colourings are hashed side by side, in vector registers
_BAND_STARTS = np.array(list(BANDS.values()))


def first_keys(blocks: int) -> np.ndarray:
    """The least key of each block, and of the one after the last. Blocks go by colouring, and then by band."""
    return np.arange(blocks + 1, dtype=np.uint64) << _BLOCK_SHIFT


def cluster_keys(graph: Graph, adjacency: Adjacency, sets: Sets, colourings: Sequence[Colouring]) -> np.ndarray:
    """Of shape (colourings, sets)."""
    keys = np.empty((len(colourings), len(sets.sizes)), np.uint64)
    bands = _BAND_STARTS.searchsorted(sets.sizes, "right") - 1
    _fill_keys(keys, *paint(graph, colourings), *adjacency, *sets, bands, len(BANDS))
    return keys


@njit(cache=True, nogil=True)
def _fill_keys(
    keys: np.ndarray,
    colours: np.ndarray,
    bonds: np.ndarray,
    first: np.ndarray,
    neighbours: np.ndarray,
    edges: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
    bands: np.ndarray,
    band_count: int,
) -> None:
    """Colour refinement within each set, for enough rounds that a central node has heard from all."""
    largest, nodes, lanes = members.shape[1], colours.shape[1], np.uint64(_LANES)
    ranks, links = np.empty(nodes, np.uint32), np.empty((largest * largest + 1, 3), np.uint64)
    own, around = np.empty(largest * _LANES, np.uint64), np.empty(largest * _LANES, np.uint64)
    seeds, factors = np.empty(nodes * _LANES, np.uint64), np.empty(bonds.shape[1] * _LANES, np.uint64)
    ranks[:] = largest
    for start in range(0, len(keys), _LANES):
        for lane in range(_LANES):
            colouring = min(start + lane, len(keys) - 1)
            for node in range(nodes):
                seeds[node * _LANES + lane] = scramble(colours[colouring, node])
            for edge in range(bonds.shape[1]):
                factors[edge * _LANES + lane] = bonds[colouring, edge] | np.uint64(1)
        for index in range(len(sizes)):
            size, count = np.uint64(sizes[index]), np.uint64(0)
            for place in range(size):
                node = members[index, place]
                ranks[node] = place
                for lane in range(lanes):
                    own[place * lanes + lane] = around[place * lanes + lane] = seeds[node * lanes + lane]
                for slot in range(first[node], first[node + 1]):
                    rank = ranks[neighbours[slot]]
                    links[count, 0], links[count, 1], links[count, 2] = place * lanes, rank * lanes, edges[slot] * lanes
                    count += np.uint64(rank < largest)
            for _ in range(sizes[index] // 2):
                for link in range(count):
                    i, j, edge = links[link, 0], links[link, 1], links[link, 2]
                    for lane in range(lanes):
                        around[i + lane] += own[j + lane] * factors[edge + lane]
                        around[j + lane] += own[i + lane] * factors[edge + lane]
                for at in range(size * lanes):
                    own[at] = around[at] = scramble(around[at])
            for lane in range(min(_LANES, len(keys) - start)):
                total = np.uint64(0)
                for place in range(size):
                    total += own[place * lanes + np.uint64(lane)]
                block = np.uint64((start + lane) * band_count + bands[index])
                keys[start + lane, index] = block << _BLOCK_SHIFT | total >> np.uint64(8)
            for place in range(size):
                ranks[members[index, place]] = largest

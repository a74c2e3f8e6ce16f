"""Compiled colour refinement, for code that hashes very many small graphs.

Saved models name their labelled features by these hashes, so a change here needs a new model format.
"""

import numba
import numpy as np

from gbs_runner.graphs.hashing import MAX_ROUNDS
from gbs_runner.optics.streams import scramble


@numba.njit(cache=True, nogil=True)
def refine(colours: np.ndarray, edges: np.ndarray, kinds: np.ndarray) -> np.uint64:
    """Recolour the nodes in place by their neighbours until no class splits, and return a hash of the colours."""
    nodes = len(colours)
    around = np.empty(nodes, np.uint64)
    slots = np.empty(2 * nodes + 1, np.uint64)  # an open hash table that counts the classes
    classes, total = 0, np.uint64(0)
    for _ in range(MAX_ROUNDS):
        around[:] = 0
        for edge in range(len(edges)):
            first, second = edges[edge, 0], edges[edge, 1]
            kind = scramble(kinds[edge] + np.uint64(first == second))
            around[first] += scramble(colours[second] ^ kind)
            around[second] += scramble(colours[first] ^ kind)
        slots[:] = 0
        found, total = 0, np.uint64(0)
        for node in range(nodes):
            colour = colours[node] = scramble(scramble(colours[node]) + around[node]) | np.uint64(1)
            total += colour
            slot = np.int64(colour >> np.uint64(1)) % len(slots)
            while slots[slot] and slots[slot] != colour:
                slot = (slot + 1) % len(slots)
            if not slots[slot]:
                slots[slot] = colour
                found += 1
        if found == classes:
            break
        classes = found
    return total

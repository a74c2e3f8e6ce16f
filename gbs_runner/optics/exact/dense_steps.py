"""A plan's steps for a graph in which every node is joined to every node, as after loss. They are matrix products.

Here `edges` has the shape (kinds, nodes, nodes).
"""

import numpy as np
from numba import njit

from gbs_runner.optics.exact.plan import CLOSE, PUSH, SEED

_ROOTS = 64  # roots that share a block, which bounds the memory of a large graph

_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})


@_kernel
def sweep(steps: np.ndarray, count: int, edges: np.ndarray, vectors: np.ndarray) -> None:
    """Run the block steps for each group of roots."""
    nodes = edges.shape[1]
    for first in range(0, nodes, _ROOTS):
        width = min(_ROOTS, nodes - first)
        flat = np.empty((count + 1, nodes * width))  # one long loop is faster than many short ones
        blocks, spare = flat.reshape(count + 1, nodes, width), count
        for at in range(len(steps)):
            step, out, a, b, c = steps[at, 0], steps[at, 1], steps[at, 2], steps[at, 3], steps[at, 4]
            if step == SEED:
                for node in range(nodes):
                    for root in range(width):
                        blocks[out, node, root] = edges[a, node, np.uint64(first + root)]
            elif step == PUSH:
                for node in range(nodes):
                    weight = vectors[b, node]
                    for root in range(width):
                        blocks[spare, node, root] = weight * blocks[c, node, root]
                np.dot(edges[a], blocks[spare], blocks[out])
            elif step == CLOSE:
                _multiply(flat[b], flat[c], flat[spare])
                np.dot(vectors[a], blocks[spare], vectors[out, first : first + width])
            else:
                _multiply(flat[a], flat[b], flat[out])


@_kernel
def _multiply(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    for entry in range(len(out)):
        out[entry] = first[entry] * second[entry]


@_kernel
def sum_cliques(corners: np.ndarray, kinds: np.ndarray, edges: np.ndarray, vectors: np.ndarray) -> float:
    """Sum a K4 diagram over the nodes (a, b, c, d). `kinds` are its edges ab, ac, ad, bc, bd and cd."""
    nodes, total = edges.shape[1], 0.0
    ab, ac, ad, bc, bd = edges[kinds[0]], edges[kinds[1]], edges[kinds[2]], edges[kinds[3]], edges[kinds[4]]
    by_c, by_d = np.empty((nodes, nodes)), np.empty((nodes, nodes))
    for a in range(nodes):
        for c in range(nodes):
            weight = vectors[corners[2], c] * ac[a, c]
            for b in range(nodes):
                by_c[c, b] = weight * bc[c, b]
        np.dot(edges[kinds[5]], by_c, by_d)
        for d in range(nodes):
            inner = 0.0
            for b in range(nodes):
                inner += by_d[d, b] * bd[d, b] * ab[a, b] * vectors[corners[1], b]
            total += vectors[corners[0], a] * vectors[corners[3], d] * ad[a, d] * inner
    return total

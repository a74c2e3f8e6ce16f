"""Run a plan on one connected graph, held as sorted compressed rows."""

import numpy as np
from numba import njit

from gbs_runner.optics.exact import dense_steps
from gbs_runner.optics.exact.plan import APPLY, CLIQUE, CLOSE, DOT, FACTOR, MULTIPLY, PUSH, SEED, Plan

ROOTS = 8  # roots that share a block: one cache line for each node
MOMENTS = 17  # a vertex with 8 photons needs E[x^0] to E[x^16]
kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})


@kernel
def run_plan(
    plan: Plan, starts: np.ndarray, neighbours: np.ndarray, links: np.ndarray, local: np.ndarray, dense: bool | None
) -> np.ndarray:
    """Return the plan's number registers.

    Args:
        plan: What to compute.
        starts: Where each node's neighbours start.
        neighbours: Each node's neighbours, ascending.
        links: Shape (2, neighbours): the entries of X and Y.
        local: Shape (3, nodes): the diagonals of X and Y, and the mean of x.
        dense: True if each row lists every node, and else None, for which numba compiles only the sparse steps.
    """
    nodes = len(starts) - 1
    edges = np.empty((len(plan.powers), len(neighbours)))
    for kind in range(len(plan.powers)):
        for entry in range(len(neighbours)):
            edges[kind, entry] = 1.0
        for side in range(2):
            for _ in range(plan.powers[kind, side]):
                for entry in range(len(neighbours)):
                    edges[kind, entry] *= links[side, entry]
    moments = np.zeros((2, MOMENTS, nodes))
    for node in range(nodes):
        moments[0, 0, node] = moments[1, 0, node] = 1.0
        moments[0, 1, node] = local[2, node]
    for order in range(2, MOMENTS):
        for side in range(2):
            for node in range(nodes):
                paired = (order - 1) * local[side, node] * moments[side, order - 2, node]
                moments[side, order, node] = paired + moments[side, 1, node] * moments[side, order - 1, node]

    vectors = np.empty((plan.registers[0], nodes))
    numbers = np.empty(plan.registers[2])
    steps, terms = plan.steps, plan.factor_terms
    for at in range(len(steps)):
        step, out, a, b = steps[at, 0], steps[at, 1], steps[at, 2], steps[at, 3]
        if step == MULTIPLY:
            for node in range(nodes):
                vectors[out, node] = vectors[a, node] * vectors[b, node]
        elif step == DOT:
            total = 0.0
            for node in range(nodes):
                total += vectors[a, node] * vectors[b, node]
            numbers[out] = total
        elif step == APPLY:
            if dense is None:
                for node in range(nodes):
                    total = 0.0
                    for entry in range(starts[node], starts[node + 1]):
                        total += edges[a, entry] * vectors[b, neighbours[entry]]
                    vectors[out, node] = total
            else:
                np.dot(edges[a].reshape(nodes, nodes), vectors[b], vectors[out])
        elif step == FACTOR:
            for node in range(nodes):
                vectors[out, node] = 0.0
            for term in range(a, b):
                x_order, y_order, coefficient = terms[term, 0], terms[term, 1], terms[term, 2]
                for node in range(nodes):
                    vectors[out, node] += coefficient * moments[0, x_order, node] * moments[1, y_order, node]
        elif step == CLIQUE:
            corners, kinds = steps[at, 2:6], steps[at, 6:]
            if dense is None:
                numbers[out] = _sum_cliques(corners, kinds, starts, neighbours, edges, vectors)
            else:
                numbers[out] = dense_steps.sum_cliques(corners, kinds, edges.reshape(len(edges), nodes, nodes), vectors)
        elif at == plan.sweep[0]:
            swept, blocks = steps[at : plan.sweep[1]], plan.registers[1]
            if dense is None:
                _sweep(swept, blocks, starts, neighbours, edges, vectors)
            else:
                dense_steps.sweep(swept, blocks, edges.reshape(len(edges), nodes, nodes), vectors)
    return numbers


@kernel
def _sweep(
    steps: np.ndarray, count: int, starts: np.ndarray, neighbours: np.ndarray, edges: np.ndarray, vectors: np.ndarray
) -> None:
    """Run the block steps for each group of roots. Only the nodes that a block has reached cost any work."""
    nodes = len(starts) - 1
    blocks = np.empty((count, nodes, ROOTS))
    reached = np.empty((count, nodes), np.uint32)
    sizes = np.zeros(count, np.int64)
    # A row of a block is live when its stamp is the block's, so nothing is ever cleared.
    stamps = np.zeros((count, nodes), np.int64)
    live = np.zeros(count, np.int64)
    sums = np.empty(ROOTS)
    clock = 0
    for first in range(0, nodes, ROOTS):
        width = min(ROOTS, nodes - first)
        for at in range(len(steps)):
            step, out, a, b, c = steps[at, 0], steps[at, 1], steps[at, 2], steps[at, 3], steps[at, 4]
            clock += 1
            size = 0
            if step == SEED:
                for root in range(width):
                    for entry in range(starts[first + root], starts[first + root + 1]):
                        node = neighbours[entry]
                        if stamps[out, node] != clock:
                            stamps[out, node], reached[out, size] = clock, node
                            size += 1
                            for lane in range(ROOTS):
                                blocks[out, node, lane] = 0.0
                        blocks[out, node, root] = edges[a, entry]
            elif step == PUSH:
                for index in range(sizes[c]):
                    source = reached[c, index]
                    for entry in range(starts[source], starts[source + 1]):
                        node, weight = neighbours[entry], edges[a, entry] * vectors[b, source]
                        if stamps[out, node] == clock:
                            for lane in range(ROOTS):
                                blocks[out, node, lane] += weight * blocks[c, source, lane]
                        else:
                            stamps[out, node], reached[out, size] = clock, node
                            size += 1
                            for lane in range(ROOTS):
                                blocks[out, node, lane] = weight * blocks[c, source, lane]
            elif step == CLOSE:
                small, large = (b, c) if sizes[b] < sizes[c] else (c, b)
                for lane in range(ROOTS):
                    sums[lane] = 0.0
                for index in range(sizes[small]):
                    node = reached[small, index]
                    if stamps[large, node] == live[large]:
                        weight = vectors[a, node]
                        for lane in range(ROOTS):
                            sums[lane] += weight * blocks[b, node, lane] * blocks[c, node, lane]
                for root in range(width):
                    vectors[out, first + root] = sums[root]
                continue
            else:
                small, large = (a, b) if sizes[a] < sizes[b] else (b, a)
                for index in range(sizes[small]):
                    node = reached[small, index]
                    if stamps[large, node] == live[large]:
                        stamps[out, node], reached[out, size] = clock, node
                        size += 1
                        for lane in range(ROOTS):
                            blocks[out, node, lane] = blocks[a, node, lane] * blocks[b, node, lane]
            sizes[out], live[out] = size, clock


@kernel
def _find(starts: np.ndarray, neighbours: np.ndarray, node: np.int64, other: int) -> np.int64:
    """Return the entry of the edge between two nodes, or -1."""
    low, high = np.int64(starts[node]), np.int64(starts[node + 1])
    while low < high:
        middle = (low + high) // 2
        if neighbours[middle] == other:
            return middle
        low, high = (middle + 1, high) if neighbours[middle] < other else (low, middle)
    return np.int64(-1)


@kernel
def _sum_cliques(
    corners: np.ndarray,
    kinds: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    edges: np.ndarray,
    vectors: np.ndarray,
) -> float:
    """Sum a K4 diagram over the nodes (a, b, c, d). `kinds` are its edges ab, ac, ad, bc, bd and cd."""
    nodes = len(starts) - 1
    common = np.empty(nodes, np.uint32)
    as_c, as_d = np.empty(nodes), np.zeros(nodes)
    last = edges[kinds[5]]
    total = 0.0
    for a in range(nodes):
        for ab in range(starts[a], starts[a + 1]):
            b = np.int64(neighbours[ab])
            # A hub's neighbours are searched, never scanned.
            small, large = np.int64(a), b
            if starts[a + 1] + starts[b] > starts[b + 1] + starts[a]:
                small, large = large, small
            size = 0
            for entry in range(starts[small], starts[small + 1]):
                c = neighbours[entry]
                found = _find(starts, neighbours, large, c)
                if found >= 0:
                    ac, bc = (np.int64(entry), found) if small == a else (found, np.int64(entry))
                    as_c[c] = vectors[corners[2], c] * edges[kinds[1], ac] * edges[kinds[3], bc]
                    as_d[c] = vectors[corners[3], c] * edges[kinds[2], ac] * edges[kinds[4], bc]
                    common[size] = c
                    size += 1
            pairs = 0.0
            for index in range(size):
                c, inner = common[index], 0.0
                if starts[c + 1] < starts[c] + 16 * size:
                    for entry in range(starts[c], starts[c + 1]):
                        inner += last[entry] * as_d[neighbours[entry]]
                else:
                    for other in range(size):
                        found = _find(starts, neighbours, np.int64(c), common[other])
                        if found >= 0:
                            inner += last[found] * as_d[common[other]]
                pairs += as_c[c] * inner
            for index in range(size):
                as_d[common[index]] = 0.0
            total += vectors[corners[0], a] * vectors[corners[1], b] * edges[kinds[0], ab] * pairs
    return total

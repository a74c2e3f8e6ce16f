"""Gaussian states of many graphs, packed into flat arrays, with uniform loss folded in."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numba import njit

# (nodes, int32 edges of shape (m, 2) with each edge once, entries of B of shape (m,))
type ScaledGraph = tuple[int, np.ndarray, np.ndarray]

_FAINT = 1e-30  # beside its row's largest entry; products of smaller ones would be subnormal, and slow


class States(NamedTuple):
    """The matrices X and Y and the loop weights γ of each graph. Without loss X = B and Y = -B.

    Attributes:
        node_starts: Where each graph's nodes start in `gamma`.
        edge_starts: Where each graph's edges start in `edges`, `x` and `y`.
        edges: The upper triangle, in each graph's own node numbers.
        x: The entries of X.
        y: The entries of Y.
        gamma: The loop weights.
    """

    node_starts: np.ndarray
    edge_starts: np.ndarray
    edges: np.ndarray
    x: np.ndarray
    y: np.ndarray
    gamma: np.ndarray


def pack(graphs: Sequence[ScaledGraph], displacement: float, loss: float) -> States:
    """Return the states of one or more graphs."""
    node_starts = np.array([0, *accumulate(graph[0] for graph in graphs)])
    _, edges, x = zip(*graphs, strict=True)
    edge_starts = np.array([0, *accumulate(map(len, x))])
    all_edges = np.ascontiguousarray(np.concatenate(edges), np.int32)
    all_x = np.concatenate(x, dtype=float)
    gamma = _loop_weights(node_starts, edge_starts, all_edges, all_x, displacement)
    pure = States(node_starts, edge_starts, all_edges, all_x, -all_x, gamma)
    if not loss:
        return pure
    pairs = sum(nodes * (nodes + 1) // 2 for nodes, _, _ in graphs)
    room = np.zeros_like(edge_starts), np.empty((pairs, 2), np.int32), *np.empty((2, pairs)), np.empty_like(gamma)
    lossy = States(node_starts, *room)
    _fold_in_loss(pure, loss, lossy)
    end = lossy.edge_starts[-1]
    return lossy._replace(edges=lossy.edges[:end], x=lossy.x[:end], y=lossy.y[:end])


@njit(cache=True, nogil=True, error_model="numpy")
def _fold_in_loss(pure: States, loss: float, lossy: States) -> None:
    """Write X = f(B), Y = f(-B) and γ, where f(B) = ηB(I - loss·B)⁻¹. Each pair of a component becomes an edge."""
    end = 0
    for graph in range(len(pure.node_starts) - 1):
        start, nodes = pure.node_starts[graph], pure.node_starts[graph + 1] - pure.node_starts[graph]
        low, high = pure.edge_starts[graph], pure.edge_starts[graph + 1]
        left, right = np.zeros((2, nodes, nodes)), np.zeros((2, nodes, nodes + 1))
        for side in range(2):
            for edge in range(low, high):
                first, second, weight = pure.edges[edge, 0], pure.edges[edge, 1], pure.x[edge] * (1 - 2 * side)
                left[side, first, second] = left[side, second, first] = -loss * weight
                right[side, first, second] = right[side, second, first] = (1 - loss) * weight
            for node in range(nodes):
                left[side, node, node] += 1
                right[side, node, nodes] = np.sqrt(1 - loss) * pure.gamma[start + node]
            _solve(left[side], right[side])

        component = least_joined(nodes, pure.edges[low:high])
        for first in range(nodes):
            lossy.gamma[start + first], faint = right[0, first, nodes], 0.0
            for second in range(nodes):
                faint = max(faint, _FAINT * abs(right[0, first, second]))
            for second in range(first, nodes):
                if component[first] == component[second]:
                    x, y = right[0, first, second], right[1, first, second]
                    lossy.edges[end, 0], lossy.edges[end, 1] = first, second
                    lossy.x[end], lossy.y[end] = x * (abs(x) > faint), y * (abs(y) > faint)
                    end += 1
        lossy.edge_starts[graph + 1] = end


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _solve(matrix: np.ndarray, right: np.ndarray) -> None:
    """Turn `right` into matrix⁻¹ right, for a positive definite matrix.

    Unlike LAPACK it skips zeros, which makes it several times faster on molecules.
    """
    nodes, columns = right.shape
    for pivot in range(nodes - 1, -1, -1):
        for row in range(pivot):
            if matrix[pivot, row]:
                share = matrix[pivot, row] / matrix[pivot, pivot]
                for column in range(row + 1):
                    matrix[row, column] -= share * matrix[pivot, column]
                for column in range(columns):
                    right[row, column] -= share * right[pivot, column]
    for pivot in range(nodes):
        for row in range(pivot):
            share = matrix[pivot, row]
            if share:
                for column in range(columns):
                    right[pivot, column] -= share * right[row, column]
        share = 1 / matrix[pivot, pivot]
        for column in range(columns):
            right[pivot, column] *= share


@njit(cache=True, nogil=True)
def least_joined(nodes: int, edges: np.ndarray) -> np.ndarray:
    """Return, for each node, the least node of its component."""
    parent = np.arange(nodes)
    for edge in range(len(edges)):
        first, second = np.int64(edges[edge, 0]), np.int64(edges[edge, 1])
        while parent[first] != parent[second]:  # Rem's union-find: a parent is never above its child
            if parent[first] < parent[second]:
                first, second = second, first
            above = parent[first]
            parent[first] = parent[second]
            first = above
    for node in range(nodes):
        parent[node] = parent[parent[node]]
    return parent


@njit(cache=True, nogil=True)
def _loop_weights(
    node_starts: np.ndarray, edge_starts: np.ndarray, edges: np.ndarray, weights: np.ndarray, displacement: float
) -> np.ndarray:
    """Return γ = (I - B)α. This pass also checks the edges, which later kernels trust."""
    gamma = np.full(node_starts[-1], displacement)
    for graph in range(len(node_starts) - 1):
        start = node_starts[graph]
        for edge in range(edge_starts[graph], edge_starts[graph + 1]):
            first, second = edges[edge, 0], edges[edge, 1]
            if min(first, second) < 0 or start + max(first, second) >= node_starts[graph + 1]:
                raise IndexError("an edge names a node that its graph does not have")
            gamma[start + first] -= displacement * weights[edge]
            if first != second:
                gamma[start + second] -= displacement * weights[edge]
    return gamma


@njit(cache=True, nogil=True)
def self_looped(states: States) -> np.ndarray:
    """Return, for each graph, whether its matrices have a diagonal."""
    looped = np.zeros(len(states.edge_starts) - 1, np.bool_)
    for graph in range(len(looped)):
        for edge in range(states.edge_starts[graph], states.edge_starts[graph + 1]):
            if states.edges[edge, 0] == states.edges[edge, 1]:
                looped[graph] = True
    return looped

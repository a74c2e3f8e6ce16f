"""The probability of no photon: ln p₀ = ½ ln det(I - X) + ½ ln det(I - Y) - √η d Σγ."""

import numpy as np
from numba import njit
lazy from scipy.linalg.lapack import dpotrf
lazy from scipy.sparse import csr_array, diags_array

from gbs_runner.optics.exact.refusal import blame
from gbs_runner.optics.exact.states import States
from gbs_runner.optics.limits import LimitError

SMALL_NODES = 300  # up to here, plain elimination in a dense array beats any set-up
DENSE_SHARE = 0.03  # once this share of the entries is filled, LAPACK beats sparse elimination
MAX_CORE_NODES = 16_000  # a dense matrix of 2 GB
MAX_FILL = 30_000_000


def log_vacuum(states: States, amplitude: float) -> np.ndarray:
    """Return ln p₀ for each graph, where `amplitude` is the displacement that is left after loss."""
    logs, unfinished = _small_log_vacuum(states, amplitude)
    for graph in np.flatnonzero(~np.isfinite(logs)).tolist() if unfinished else ():
        with blame(graph):
            gamma = states.gamma[states.node_starts[graph] : states.node_starts[graph + 1]]
            own = slice(*states.edge_starts[graph : graph + 2])
            halves = [_log_determinant(len(gamma), states.edges[own], side[own]) for side in (states.x, states.y)]
            logs[graph] = sum(halves) / 2 - amplitude * gamma.sum()
    return logs


@njit(cache=True, nogil=True, error_model="numpy")
def _small_log_vacuum(states: States, amplitude: float) -> tuple[np.ndarray, bool]:
    """Return ln p₀ of the small graphs, and whether any graph is left without a finite value."""
    logs, unfinished = np.full(len(states.node_starts) - 1, np.nan), False
    for graph in range(len(logs)):
        nodes = states.node_starts[graph + 1] - states.node_starts[graph]
        if nodes <= SMALL_NODES:
            total = 0.0
            for node in range(nodes):
                total -= amplitude * states.gamma[states.node_starts[graph] + node]
            for weights in (states.x, states.y):
                # The identity is left out of the matrix, so that a dim state keeps its digits.
                lower = np.zeros((nodes, nodes))
                for edge in range(states.edge_starts[graph], states.edge_starts[graph + 1]):
                    first, second = states.edges[edge, 0], states.edges[edge, 1]
                    lower[max(first, second), min(first, second)] = weights[edge]
                for pivot in range(nodes - 1, -1, -1):
                    total += np.log1p(-lower[pivot, pivot]) / 2
                    for row in range(pivot):
                        if lower[pivot, row]:
                            share = lower[pivot, row] / (1 - lower[pivot, pivot])
                            for column in range(row + 1):
                                lower[row, column] += share * lower[pivot, column]
            logs[graph] = total
        unfinished |= not np.isfinite(logs[graph])
    return logs, unfinished


def _log_determinant(nodes: int, edges: np.ndarray, weights: np.ndarray) -> float:
    """Return ln det(I - M): eliminate nodes of low degree in rounds, then factorise the dense core that is left."""
    upper = csr_array((weights, (edges[:, 0], edges[:, 1])), shape=(nodes, nodes))
    matrix = upper + upper.T - diags_array(upper.diagonal())
    total = 0.0
    while nodes > SMALL_NODES and matrix.nnz < min(DENSE_SHARE * nodes**2, MAX_FILL):
        chosen = _pivots(matrix)
        pivots = matrix.diagonal()[chosen]
        if pivots.max() >= 1:
            raise _unphysical()
        total += np.log1p(-pivots).sum()
        kept = matrix[~chosen]
        coupling = kept[:, chosen] @ diags_array((1 - pivots) ** -0.5)
        matrix = kept[:, ~chosen] + coupling @ coupling.T
        nodes -= len(pivots)
    if nodes > MAX_CORE_NODES:
        raise LimitError(
            f"the vacuum probability needs a dense factorisation of {nodes:,} nodes, and the limit is "
            f"{MAX_CORE_NODES:,}; use cumulants without the vacuum term"
        )
    if nodes == 0:
        return total
    core = (-matrix).toarray()
    core[np.diag_indices(nodes)] += 1
    factor, failed = dpotrf(core.T, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise _unphysical()
    return total + 2 * np.log(factor.diagonal()).sum()


def _pivots(matrix: csr_array) -> np.ndarray:
    """Choose nodes of low degree, no two of them neighbours, so that all can be eliminated at once."""
    degrees = np.diff(matrix.indptr)
    candidates = np.flatnonzero(degrees <= np.quantile(degrees, 0.3))
    order = candidates[np.argsort(degrees[candidates], kind="stable")]
    return _independent(order, matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False))


@njit(cache=True, nogil=True)
def _independent(order: np.ndarray, starts: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    chosen, blocked = np.zeros(len(starts) - 1, np.bool_), np.zeros(len(starts) - 1, np.bool_)
    for node in order:
        if not blocked[node]:
            chosen[node] = True
            for entry in range(starts[node], starts[node + 1]):
                blocked[neighbours[entry]] = True
    return chosen


def _unphysical() -> LimitError:
    return LimitError("the scaled graph has an eigenvalue at or beyond ±1, to within rounding; use a smaller scale")

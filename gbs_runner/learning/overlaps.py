"""Kernels on sparse rows, added in place. Under min-max and cosine, two empty rows are alike and give 1."""

from typing import Any

import numpy as np
from numba import njit
from scipy import sparse

MINMAX, COSINE, DOT = range(3)
_COMMON = 1 / 16  # a column that more graphs than this have is faster to pass over whole, in vector registers
_AT_ONCE = 4  # common columns in one pass, which share its loads and stores


class Overlaps:
    """Rows to compare with a support, which is indexed by column. The rows may have unseen columns after its own.

    Args:
        rule: MINMAX is Σ min(x, y) / Σ max(x, y), COSINE is x · y / (|x| |y|), and DOT is x · y.
    """

    def __init__(self, rows: Any, support: Any, rule: int) -> None:
        rows, columns = sparse.csr_array(rows, dtype=np.float32), sparse.csc_array(support, dtype=np.float32)
        columns.sort_indices()
        graphs = columns.shape[0]
        common = np.flatnonzero(np.diff(columns.indptr) > _COMMON * graphs)
        dense_row = np.full(columns.shape[1], -1, np.int32)
        dense_row[common] = np.arange(len(common))
        dense = np.zeros((len(common) + 1, graphs), np.float32)  # the last row pads a pass
        columns[:, common].T.toarray(out=dense[:-1])
        totals = np.bincount(columns.indices, columns.data.astype(float) ** (1 + (rule != MINMAX)), graphs).astype(
            float
        )
        self._row_starts = rows.indptr.astype(np.int64)
        by_column = columns.indptr.astype(np.uint64), _unsigned(columns.indices), columns.data
        self._arrays = (_unsigned(rows.indices), rows.data, *by_column, dense_row, dense, totals, rule)

    def add(self, start: int, weight: float, out: np.ndarray) -> None:
        """Add the weighted kernel of the rows from `start` on, with as many support graphs as `out` has columns."""
        _add(self._row_starts[start : start + len(out) + 1], *self._arrays, float(weight), out)


def _unsigned(indices: np.ndarray) -> np.ndarray:
    """Compiled code need not check these for being negative."""
    return indices.astype(np.int32, copy=False).view(np.uint32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _add(
    row_starts: np.ndarray,
    row_columns: np.ndarray,
    row_values: np.ndarray,
    column_starts: np.ndarray,
    column_rows: np.ndarray,
    column_values: np.ndarray,
    dense_row: np.ndarray,
    dense: np.ndarray,
    totals: np.ndarray,
    rule: int,
    weight: float,
    out: np.ndarray,
) -> None:
    width, least = out.shape[1], rule == MINMAX
    shared = np.empty(width)
    places, values = np.empty(len(dense) + _AT_ONCE, np.uint32), np.empty(len(dense) + _AT_ONCE, np.float32)
    for row in range(len(out)):
        total, commons = 0.0, 0
        for other in range(width):
            shared[other] = 0.0
        for entry in range(row_starts[row], row_starts[row + 1]):
            column, value = row_columns[entry], row_values[entry]
            total += value if least else np.float64(value) * value
            if column >= len(dense_row):
                continue
            if dense_row[column] >= 0:
                places[commons], values[commons] = dense_row[column], value
                commons += 1
                continue
            for slot in range(column_starts[column], column_starts[column + 1]):
                graph, theirs = column_rows[slot], column_values[slot]
                if graph >= width:
                    break
                shared[graph] += (value if value < theirs else theirs) if least else np.float64(value) * theirs
        for spare in range(commons, commons + _AT_ONCE):
            places[spare], values[spare] = len(dense) - 1, 0
        for at in range(0, commons, _AT_ONCE):
            i, j, k, m = places[at], places[at + 1], places[at + 2], places[at + 3]
            a, b, c, d = values[at], values[at + 1], values[at + 2], values[at + 3]
            if least:
                for other in range(width):
                    first = np.float64(min(a, dense[i, other])) + min(b, dense[j, other])
                    shared[other] += first + min(c, dense[k, other]) + min(d, dense[m, other])
            else:
                for other in range(width):
                    first = np.float64(a) * dense[i, other] + np.float64(b) * dense[j, other]
                    shared[other] += first + np.float64(c) * dense[k, other] + np.float64(d) * dense[m, other]
        if rule == DOT:
            for other in range(width):
                out[row, other] += weight * shared[other]
        elif total == 0:
            for other in range(width):
                out[row, other] += weight * (totals[other] == 0)
        elif least:
            for other in range(width):
                out[row, other] += weight * shared[other] / (total + totals[other] - shared[other])
        else:
            for other in range(width):
                out[row, other] += weight * shared[other] / np.sqrt(total * totals[other] + 1e-300)

"""Graphs from dense and sparse adjacency matrices."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
lazy from scipy import sparse

from gbs_runner.errors import InputError
from gbs_runner.graphs.build import build_graphs, check_node_count
from gbs_runner.graphs.graph import Graph

_ROUNDING = 1e-6  # of the largest entry: covers single precision, and numbers printed with seven digits


def from_dense(matrix: Any, name: str) -> Graph:
    """The graph of an array or of nested lists."""
    try:
        array = np.asarray(matrix)
    except ValueError:
        raise InputError(f"{name}: the rows differ in length. An adjacency matrix is square.") from None
    _check_square(array.shape, name)
    return from_stack(array[np.newaxis], [name])[0]


def from_stack(stack: np.ndarray, names: Sequence[str]) -> list[Graph]:
    """The graphs of an array of shape (graphs, nodes, nodes)."""
    if not len(stack):
        return []
    _check_square(stack.shape[1:], names[0])
    stack = _real(stack, names[0])
    owner, rows, columns = np.nonzero(stack)
    values = stack[owner, rows, columns].astype(np.float64)
    mirrored = stack[owner, columns, rows].astype(np.float64)
    return _from_entries(names, stack.shape[1], owner, rows, columns, values, mirrored)


def from_sparse(matrix: Any, name: str) -> Graph:
    """The graph of a SciPy sparse matrix or array, which is never made dense."""
    _check_square(matrix.shape, name)
    compressed = sparse.csr_array(matrix, copy=True)
    compressed.sum_duplicates()
    compressed.eliminate_zeros()
    compressed.data = _real(compressed.data, name).astype(np.float64)
    entries = compressed.tocoo()
    rows, columns = entries.row, entries.col
    mirrored = compressed[columns, rows] if len(rows) else entries.data
    return _from_entries([name], matrix.shape[0], np.zeros_like(rows), rows, columns, entries.data, mirrored)[0]


def _check_square(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"{name} has shape {shape}. An adjacency matrix is square, with one row for each node.")
    check_node_count(shape[0], name)


def _real(array: np.ndarray, name: str) -> np.ndarray:
    if array.dtype.kind == "O":
        try:
            array = array.astype(np.complex128)
        except TypeError, ValueError, OverflowError:
            _refuse_type(array, name)
    if array.dtype.kind == "c":
        if array.imag.any():
            value = array[array.imag != 0][0]
            raise InputError(f"{name} has the complex entry {value}. Edge weights must be real.")
        return array.real
    if array.dtype.kind not in "biuf":
        _refuse_type(array, name)
    return array


def _refuse_type(array: np.ndarray, name: str) -> NoReturn:
    raise InputError(f"{name} holds values of type {array.dtype}. An adjacency matrix holds numbers only.") from None


def _from_entries(
    names: Sequence[str],
    nodes: int,
    owner: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    mirrored: np.ndarray,
) -> list[Graph]:
    """Graphs from their non-zero entries, each with the entry across the diagonal."""
    finite = np.isfinite(values)
    if not finite.all():
        at = np.argmin(finite)
        value = "NaN" if np.isnan(values[at]) else "infinite"
        raise InputError(
            f"{names[owner[at]]}: entry [{rows[at]}, {columns[at]}] is {value}. "
            "Weights must be finite: write 0 where there is no edge."
        )
    keep = rows <= columns
    if (values != mirrored).any():
        largest = np.zeros(len(names))
        np.maximum.at(largest, owner, np.abs(values))
        asymmetric = np.abs(values - mirrored) > _ROUNDING * largest[owner]
        if asymmetric.any():
            at = np.argmax(asymmetric)
            raise InputError(
                f"{names[owner[at]]} is not symmetric: entry [{rows[at]}, {columns[at]}] is {values[at]:.9g} but "
                f"[{columns[at]}, {rows[at]}] is {mirrored[at]:.9g}. Graphs are undirected: use (A + A.T) / 2."
            )
        keep &= mirrored != 0  # rounding noise across from a zero is no edge
        values = values + (mirrored - values) / 2
    pairs = np.column_stack((rows[keep], columns[keep])) + (owner[keep] * nodes)[:, np.newaxis]
    return build_graphs(names, [nodes] * len(names), pairs, values[keep])

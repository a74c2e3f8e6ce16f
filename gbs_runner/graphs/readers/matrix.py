"""Adjacency matrices: npy, npz (SciPy's sparse files too) and delimited text."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.adjacency import from_dense, from_sparse, from_stack
from gbs_runner.graphs.build import MAX_GRAPHS, check_node_count
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers import arrays
from gbs_runner.graphs.readers.files import stem_of, suffix_of
from gbs_runner.graphs.readers.numeric import read_numbers
from gbs_runner.graphs.readers.reading import Reading, refuse_options
from gbs_runner.graphs.readers.table import Table, mostly_numbers
from gbs_runner.graphs.values import as_text, is_number, listed, simplified

_LABEL_ARRAYS = ("labels", "label", "y")
_NOT_FOR_MATRICES = ("smiles", "weight", "node_label", "edge_label")


def read(path: Path, options: DatasetOptions) -> Reading:
    """One matrix, a stack, or one array for each graph. Arrays with one value for each graph become columns."""
    if suffix_of(path) not in arrays.SUFFIXES:
        return read_table(Table(path), options)
    refuse_options(options, path, "matrices", *_NOT_FOR_MATRICES)
    found = arrays.read_arrays(path)
    if {"format", "shape", "data"} <= found.keys():
        return Reading(path, [_named(from_sparse(_sparse(path, found), str(path)), path)], [path.name])
    for name, array in found.items():
        if simplified(name) in _LABEL_ARRAYS and array.shape[1:] in ((), (1,)):
            found[name] = array.reshape(-1)
    matrices = {name: array for name, array in found.items() if array.ndim >= 2}
    if not matrices:
        shapes = ", ".join(str(array.shape) for array in list(found.values())[:5]) or "nothing"
        raise InputError(f"{path} holds {shapes}, and no matrix. Save an array of shape (nodes, nodes), or a stack.")
    reading = Reading(path, numbered=True)
    for name, array in matrices.items():
        _add_graphs(reading, name, array, alone=len(matrices) == 1)
    for name, array in found.items():
        if array.shape == (len(reading.graphs),):
            reading.columns[name] = [_cell(value) for value in array.tolist()]
            reading.labels = [name] if simplified(name) in _LABEL_ARRAYS else reading.labels
        elif simplified(name) in _LABEL_ARRAYS:
            raise InputError(
                f"{path}: {name!r} has shape {array.shape}, for {len(reading.graphs):,} graphs. Give each one label."
            )
        elif name not in matrices:
            reading.notes.append(f"The array {name!r} is not used.")
    return reading


def _add_graphs(reading: Reading, name: str, array: np.ndarray, *, alone: bool) -> None:
    stem = stem_of(reading.path) if alone else name
    try:
        if array.ndim != 3:
            reading.graphs.append(from_dense(array, stem))
            reading.places.append(reading.path.name if alone else f"array {name}")
            return
        if len(array) > MAX_GRAPHS:
            raise InputError(f"{stem} has {len(array):,} graphs, and the limit is {MAX_GRAPHS:,}. Split it.")
        reading.graphs += from_stack(array, [f"{stem}-{number}" for number in range(1, len(array) + 1)])
        reading.places += [f"{name}[{index}]" for index in range(len(array))]
    except InputError as error:
        raise InputError(f"{reading.path}: {error}") from None


def _cell(value: object) -> str:
    return value.decode(errors="replace").strip() if isinstance(value, bytes) else str(value).strip()


def _named(graph: Graph, path: Path) -> Graph:
    return replace(graph, name=stem_of(path))


def _sparse(path: Path, found: dict[str, np.ndarray]) -> object:
    """The matrix that scipy.sparse.save_npz wrote, whose arrays are known by now to be what they declare."""
    from scipy import sparse

    try:
        check_node_count(int(found["shape"].max()), str(path))
        matrix = sparse.load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)  # SciPy's C code trusts the indices
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, NotImplementedError, AttributeError) as error:
        raise InputError(
            f"{path} is not a valid sparse matrix ({error}). Save it with scipy.sparse.save_npz."
        ) from None
    return matrix


def read_table(table: Table, options: DatasetOptions) -> Reading:
    """One matrix, with or without the nodes' names above and beside it."""
    path = Path(table.path)
    refuse_options(options, path, "a matrix", *_NOT_FOR_MATRICES)
    table.find_header(
        is_data=lambda cells: mostly_numbers(cells) or (len(cells) > 1 and all(map(is_number, cells[1:]))),
        is_header=lambda cells: not cells[0] and all(cells[1 : table.width - 1]),
    )
    sample, header = table.sample(), table.header
    if not sample:
        raise InputError(f"{path} has no rows of numbers. An adjacency matrix has one for each node.")
    is_indexed = not any(is_number(cells[0]) for cells in sample) or bool(header and not header[0])
    if header and not is_indexed and len(header) > 1:  # a titled corner above numbered rows
        is_indexed = [cells[0] for cells in sample] == header[1 : len(sample) + 1]
    if header and is_indexed and len(header) == len(sample[0]) - 1:  # R leaves the corner out
        header = table.header = ["", *header]
    values = read_numbers(table, first_column=int(is_indexed))
    names = [as_text(title) for title in header[is_indexed : is_indexed + values.shape[1]]] if header else None
    if header is None and len(values) == values.shape[1] + 1 and (np.diff(values[0]) == 1).all():
        values = values[1:]  # the columns' numbers, as pandas writes them
    if values.shape[0] != values.shape[1]:
        raise InputError(
            f"{path} has {values.shape[0]:,} rows and {values.shape[1]:,} columns of numbers, but an adjacency matrix "
            "is square. If it lists edges, set `format: edgelist`."
        )
    if is_indexed:
        row_names = [as_text(cells[0]) for _, cells in table.rows()]
        if len(set(row_names)) < len(row_names) or any(is_number(name) and "." in name for name in row_names):
            raise InputError(
                f"{path}: the first column, {listed(row_names, 4)}, is neither distinct names nor all weights. "
                "If the first entry of the matrix is missing, write 0."
            )
        if names and names != row_names and sorted(names) == sorted(row_names):
            position = {name: column for column, name in enumerate(names)}
            values = values[:, [position[name] for name in row_names]]
        names = row_names
    graph = replace(_named(from_dense(values, str(path)), path), node_names=tuple(names) if names else None)
    return Reading(path, [graph], [path.name], notes=table.notes())

"""Adjacency matrices: npy, npz (SciPy's sparse files too) and delimited text."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.adjacency import from_dense, from_sparse, from_stack
from gbs_runner.graphs.build import check_graph_count
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers import arrays
from gbs_runner.graphs.readers.delimited import open_table
from gbs_runner.graphs.readers.files import stem_of, suffix_of
from gbs_runner.graphs.readers.numeric import read_numbers
from gbs_runner.graphs.readers.reading import Reading, accept_options
from gbs_runner.graphs.readers.table import Table, mostly_numbers
from gbs_runner.graphs.values import is_number, listed, simplified

_LABEL_ARRAYS = ("labels", "label", "y")


def read(path: Path, options: DatasetOptions) -> Reading:
    """One matrix, a stack, or one array for each graph. Arrays with one value for each graph become columns."""
    if suffix_of(path) not in arrays.SUFFIXES:
        return read_table(open_table(path, options), options)
    accept_options(options, path, "matrices")
    found = arrays.read_arrays(path)
    if hasattr(found.get("array"), "tocoo"):
        return of_matrix(path, found["array"])
    for name, array in found.items():
        if simplified(name) in _LABEL_ARRAYS and array.shape[1:] in ((), (1,)):
            found[name] = array.reshape(-1)
    matrices = {name: array for name, array in found.items() if array.ndim >= 2}
    if not matrices:
        shapes = ", ".join(str(array.shape) for array in list(found.values())[:5]) or "nothing"
        raise InputError(f"{path} holds {shapes}, and no matrix. Save an array of shape (nodes, nodes), or a stack.")
    reading = Reading(path, numbered=True)
    for name, array in matrices.items():
        stem = stem_of(path) if len(matrices) == 1 else name
        try:
            if array.ndim != 3:
                reading.add(from_dense(array, stem), path.name if len(matrices) == 1 else f"array {name}")
                continue
            check_graph_count(len(array), stem)
            reading.graphs += from_stack(array, [f"{stem}-{number}" for number in range(1, len(array) + 1)])
            reading.places += [f"{name}[{index}]" for index in range(len(array))]
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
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


def _cell(value: object) -> str:
    return value.decode(errors="replace").strip() if isinstance(value, bytes) else str(value).strip()


def of_matrix(path: Path | str, matrix: Any, names: list[str] | None = None) -> Reading:
    """The reading of a file that holds one dense or sparse matrix."""
    graph = (from_sparse if hasattr(matrix, "tocoo") else from_dense)(matrix, str(path))
    graph = replace(graph, name=stem_of(Path(path)), node_names=tuple(names) if names else None)
    return Reading(path, [graph], [Path(path).name])


def read_table(table: Table, options: DatasetOptions) -> Reading:
    """One matrix, with or without the nodes' names above and beside it."""
    path = table.path
    accept_options(options, path, "a matrix")
    table.find_header(
        is_data=lambda cells: mostly_numbers(cells) or (len(cells) > 1 and all(map(is_number, cells[1:]))),
        is_header=lambda cells: not cells[0] and all(cells[1 : table.width - 1]),
    )
    sample, header = table.sample(), table.header
    if not sample:
        raise InputError(f"{path} has no rows of numbers. An adjacency matrix has one for each node.")
    is_indexed = not any(is_number(cells[0]) for cells in sample) or table.is_indexed
    if header and not is_indexed and len(header) > 1:  # a titled corner above numbered rows
        is_indexed = [cells[0] for cells in sample] == header[1 : len(sample) + 1]
    values = read_numbers(table, [0] * is_indexed)
    names = header[is_indexed : is_indexed + values.shape[1]] if header else None
    if header is None and len(values) == values.shape[1] + 1 and (np.diff(values[0]) == 1).all():
        values = values[1:]  # the columns' numbers, as pandas writes them
        table.note(table.head[0][0], "read as the header")
    if values.shape[0] != values.shape[1]:
        raise InputError(
            f"{path} has {values.shape[0]:,} rows and {values.shape[1]:,} columns of numbers, but an adjacency matrix "
            "is square. If it lists edges, set `format: edgelist`."
        )
    if is_indexed:
        row_names = [cells[0] for _, cells in table.rows()]
        if len(set(row_names)) < len(row_names) or any(is_number(name) and "." in name for name in row_names):
            raise InputError(
                f"{path}: the first column, {listed(row_names, 4)}, is neither distinct names nor all weights. "
                "If the first entry of the matrix is missing, write 0."
            )
        if names and names != row_names and sorted(names) == sorted(row_names):
            position = {name: column for column, name in enumerate(names)}
            values = values[:, [position[name] for name in row_names]]
        names = row_names
    return replace(of_matrix(path, values, names), notes=table.notes)

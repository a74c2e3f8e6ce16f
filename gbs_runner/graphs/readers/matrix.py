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
from gbs_runner.graphs.readers.reading import Reading, accept_options
from gbs_runner.graphs.readers.table import Table, mostly_numbers
from gbs_runner.graphs.values import cells_of, is_number, listed, simplified

_LABELS = ("labels", "label", "y")


def read(path: Path, options: DatasetOptions) -> Reading:
    """One matrix, a stack, or one array for each graph. Arrays with one value for each graph become columns."""
    if suffix_of(path) not in arrays.SUFFIXES:
        return read_table(open_table(path, options), options)
    accept_options(options, path, "matrices")
    found = arrays.read_arrays(path)
    if hasattr(found.get("array"), "tocoo"):
        return of_matrix(path, found["array"])
    labels = [name for name, array in found.items() if simplified(name) in _LABELS and array.shape[1:] in ((), (1,))]
    matrices = {name: array for name, array in found.items() if array.ndim >= 2 and name not in labels}
    if not matrices:
        raise InputError(f"{path} holds no matrix. Save an array of shape (nodes, nodes), or a stack of them.")
    reading = Reading(path, labels=labels[-1:], numbered=True)
    for name, array in matrices.items():
        stem, stack = stem_of(path) if len(matrices) == 1 else name, array if array.ndim == 3 else array[np.newaxis]
        check_graph_count(len(stack), path)
        places = [f"{name}[{index}]" for index in range(len(stack))] if array.ndim == 3 else [name]
        graphs = from_stack(stack, [f"{path}, {place}" for place in places])
        for number, (graph, place) in enumerate(zip(graphs, places, strict=True), 1):
            reading.add(replace(graph, name=f"{stem}-{number}" if array.ndim == 3 else stem), place)
    count = len(reading.graphs)
    for name, array in found.items():
        if array.shape == (count,) or (name in labels and array.size == count):
            values = array.ravel().tolist()
            reading.columns[name] = cells_of(
                own.decode(errors="replace") if isinstance(own, bytes) else own for own in values
            )
        elif name in labels:
            raise InputError(f"{path}: {name!r} has {array.size:,} labels for {count:,} graphs. Give each one.")
        elif name not in matrices:
            reading.notes.append(f"The array {name!r} is not used.")
    return reading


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
    sample, header = table.sample, table.header
    if not sample:
        raise InputError(f"{path} has no rows of numbers. An adjacency matrix has one for each node.")
    is_indexed = not any(is_number(cells[0]) for cells in sample) or table.is_indexed
    if header and not is_indexed and len(header) > 1:  # a titled corner above numbered rows
        is_indexed = [cells[0] for cells in sample] == header[1 : len(sample) + 1]
    values = table.numbers([0] * is_indexed)
    names = header[is_indexed : is_indexed + values.shape[1]] if header else None
    if header is None and len(values) == values.shape[1] + 1 and (np.diff(values[0]) == 1).all():
        values = values[1:]  # the columns' numbers, as pandas writes them
        table.note(table.head[0][0], "read as the header")
    if values.shape[0] != values.shape[1]:
        shape = "{:,} rows and {:,} columns of numbers".format(*values.shape)
        raise InputError(f"{path} has {shape}, but a matrix is square. If it lists edges, set `format: edgelist`.")
    if is_indexed:
        row_names = [cells[0] for _, cells in table.rows()]
        if len(set(row_names)) < len(row_names) or any(is_number(name) and "." in name for name in row_names):
            raise InputError(
                f"{path}: the first column, {listed(row_names, 4)}, is neither distinct names nor all weights. "
                "If the first entry of the matrix is missing, write 0."
            )
        if names and sorted(names) == sorted(row_names):
            values = values[:, np.argsort(names)[np.argsort(np.argsort(row_names))]]  # in the order of the rows
        names = row_names
    return replace(of_matrix(path, values, names), notes=table.notes)

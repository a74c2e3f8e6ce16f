"""A table may hold molecules, edges or a matrix. Its header and first rows tell which."""

from pathlib import Path

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers import edge_layout, edgelist, matrix, mtx, smiles
from gbs_runner.graphs.readers.reading import Reading
from gbs_runner.graphs.readers.table import Table, filled, mostly_numbers
from gbs_runner.graphs.values import as_number, is_number

_READERS = {"smiles": smiles, "matrix": matrix, "edgelist": edgelist, "konect": edgelist}


def read(path: Path, options: DatasetOptions) -> Reading:
    """A table in any kind of file."""
    table, options = edgelist.open_edges(path, options)
    is_market = "%matrixmarket" in getattr(table, "text", "")[:20].lower()
    return mtx.read(path, options) if is_market else read_table(table, options)


def read_table(table: Table, options: DatasetOptions) -> Reading:
    """Pass the table to the reader of what it holds."""
    return (_READERS.get(options.format or "") or _READERS[_content(table, options)]).read_table(table, options)


def _content(table: Table, options: DatasetOptions) -> str:
    if not (rows := table.top):
        raise InputError(f"{table.path} has no rows. Check that it is the right one.")
    if options.smiles is not None or any(smiles.is_smiles_title(cell) for row in rows[:5] for cell in row):
        return "smiles"
    if options.ends or options.graph or options.bipartite or any(map(edge_layout.is_header, rows[:10])):
        return "edgelist"
    if found := smiles.smiles_columns(rows):
        # The broadcasters CNN and NBC are molecules too, but a node also stands in the other column.
        first, second = ({cells[at] for cells in rows if len(set(cells[:2])) == 2} for at in (0, 1))
        if found in ([0], [1]) and any(first & second):
            raise InputError(f"{table.path} could hold SMILES or named nodes. Set `format` to smiles or edgelist.")
        return "smiles"
    if options.weight is None and options.edge_label is None and _is_matrix(table):
        return "matrix"
    if table.width == 1:
        raise InputError(f"{table.path} has one column, and {rows[0][0][:40]!r} is no SMILES. Set its `format`.")
    return "edgelist"


def _is_matrix(table: Table) -> bool:
    body = list(map(filled, table.top))
    for at, cells in enumerate(body[:5]):
        names, below = cells[1:], [row[0] for row in body[at + 1 :]]
        is_corner = not cells[0] or not mostly_numbers(cells)
        if is_corner and len(names) > 1 and sorted(names[: len(below)]) == sorted(below) and len(below) > 1:
            return True  # the nodes' names, above and beside the matrix
    if not (rows := [list(filter(None, cells)) for cells in body if mostly_numbers(cells)]):
        return False
    if (width := len(rows[-1])) > 3:  # an edge list with further columns has far more rows than columns
        return not (len(rows) > 2 * width and width < 8) and all(map(is_number, rows[-1][1:2]))
    if any(len(row) != width or not all(map(is_number, row)) for row in rows):
        return False
    values = [list(map(as_number, row)) for row in rows]
    if len(values) in (width, width + 1) and not all(value.is_integer() for row in values for value in row[:2]):
        return True  # these are no nodes
    if len(values) > 1 and all(value in (0, 1) for row in values for value in row):
        return True
    square = np.array(values[1:] if len(values) == 4 and values[0] == [0, 1, 2] else values)  # pandas's header
    if len(square) == width and (width == 1 or ((square == square.T).all() and not square.diagonal().any())):
        return True
    if len(values) == width and not any(is_number(cell) for row in body[:-width] for cell in row):
        raise InputError(f"{table.path} could be {width} edges or a square matrix. Set `format` to edgelist or matrix.")
    return False

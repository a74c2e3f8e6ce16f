"""A table may hold molecules, edges or a matrix. Its header and first rows tell which."""

from pathlib import Path

from gbs_runner.errors import InputError
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers import edge_layout, edgelist, matrix, mtx, smiles
from gbs_runner.graphs.readers.reading import Reading
from gbs_runner.graphs.readers.table import Table, filled_width, mostly_numbers
from gbs_runner.graphs.values import as_number, is_number

_READERS = {"smiles": smiles, "matrix": matrix, "edgelist": edgelist, "konect": edgelist}


def read(path: Path, options: DatasetOptions) -> Reading:
    """A file whose extension says only that it is a table."""
    with path.open("rb") as file:
        if b"%matrixmarket" in file.read(20).lower():
            return mtx.read(path, options)
    return read_table(*edgelist.open_edges(path, options))


def read_table(table: Table, options: DatasetOptions) -> Reading:
    """Pass the table to the reader of what it holds."""
    return _READERS[options.format if options.format in _READERS else _content(table, options)].read_table(
        table, options
    )


def _content(table: Table, options: DatasetOptions) -> str:
    rows = [cells for _, cells in table.head]
    if not rows:
        raise InputError(f"{table.path} has no rows. Check that it is the right one.")
    if options.smiles is not None or smiles.has_smiles_title(rows):
        return "smiles"
    if options.ends or options.graph or options.bipartite or any(map(edge_layout.is_header, rows[:10])):
        return "edgelist"
    if found := smiles.smiles_columns(rows):
        molecules = {cells[found[0]] for cells in rows if len(cells) > found[0]}
        # The broadcasters CNN and NBC are molecules too, but a node also stands in the other column.
        if found in ([0], [1]) and any(
            len(cells) > 1 and cells[1 - found[0]] in molecules - {"", cells[found[0]]} for cells in rows
        ):
            raise InputError(f"{table.path} could hold SMILES or named nodes. Set `format` to smiles or edgelist.")
        return "smiles"
    if options.weight is None and options.edge_label is None and _is_matrix(table):
        return "matrix"
    if table.width == 1:
        raise InputError(
            f"{table.path} has one column, which starts with {rows[0][0][:40]!r} and holds no SMILES. "
            "An edge list has two columns, and a matrix one for each node. For graph6, set `format: graph6`."
        )
    return "edgelist"


def _is_matrix(table: Table) -> bool:
    body = [cells[: filled_width(cells)] for _, cells in table.head]
    for at, cells in enumerate(body[:5]):
        names, below = cells[1:], [row[0] for row in body[at + 1 :]]
        is_corner = not cells[0] or not mostly_numbers(cells)
        if is_corner and len(names) > 1 and sorted(names[: len(below)]) == sorted(below) and len(below) > 1:
            return True  # the nodes' names, above and beside the matrix
    rows = [list(filter(None, cells)) for cells in body if mostly_numbers(cells)]
    if not rows:
        return False
    width = len(rows[-1])
    if width > 3:  # an edge list with further columns has far more rows than columns
        return not (len(rows) > 2 * width and width < 8) and all(map(is_number, rows[-1][1:2]))
    if any(len(row) != width or not all(map(is_number, row)) for row in rows):
        return False
    values = [list(map(as_number, row)) for row in rows]
    if width == 3 and len(values) == 4 and values[0] == [0, 1, 2] and _is_plain_matrix(values[1:]):
        return True  # under pandas's default header
    if len(values) in (width, width + 1) and not all(value.is_integer() for row in values for value in row[:2]):
        return True  # these are no nodes
    if len(values) > 1 and all(value in (0, 1) for row in values for value in row):
        return True
    if len(values) != width:
        return False
    if width == 1 or _is_plain_matrix(values):
        return True
    raise InputError(
        f"{table.path} could be a {width} by {width} matrix or a list of {width} edges. "
        "Set `format` to matrix or edgelist."
    )


def _is_plain_matrix(values: list[list[float]]) -> bool:
    """Whether a square table is symmetric, with zeros on its diagonal."""
    return all(values[i][j] == values[j][i] and not values[i][i] for i in range(len(values)) for j in range(i + 1))

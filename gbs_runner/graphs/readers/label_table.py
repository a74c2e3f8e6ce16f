"""A table of labels, matched to graphs by their names."""

from collections import Counter
from pathlib import Path

from gbs_runner.errors import InputError
from gbs_runner.graphs.dataset import Excluded
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers import FORMAT_OF_SUFFIX
from gbs_runner.graphs.readers.delimited import open_table
from gbs_runner.graphs.readers.files import stem_of, suffix_of
from gbs_runner.graphs.readers.reading import Reading, name_rank
from gbs_runner.graphs.readers.table import Row, Table
from gbs_runner.graphs.values import as_text, is_number, listed, normalised, simplified

_LABEL_TITLES = ("label", "labels", "class", "target", "y")


def join_label_table(reading: Reading, path: Path, options: DatasetOptions) -> None:
    """Add the table's columns to the reading. A graph without a row gets empty cells."""
    names = [graph.name for graph in reading.graphs]
    keys = {_key(name) for name in names}
    table = open_table(path, DatasetOptions(comments=options.comments))
    named = [simplified(title) for title in (*options.label_columns, options.group, options.split, options.id) if title]
    repeated = Counter(cell for _, cells in table.head for cell in cells if table.width == 1)
    table.find_header(
        is_data=lambda cells: (
            is_number(cells[0]) or repeated[cells[0]] > 1 or any(_key(cell) in keys for cell in cells if cell)
        ),
        is_header=lambda cells: (
            not any(_key(cell) in keys for cell in cells)
            and any(simplified(cell) in (*named, *_LABEL_TITLES, "name", "file", "id", "graph") for cell in cells)
        ),
    )
    titles, rows = table.titles(), list(table.rows())
    if not rows:
        raise InputError(
            f"{path} has no rows of labels. Give each graph a row, such as '{names[0] if names else 'a'},1'."
        )
    key_column, row_of_graph = _match(reading, table, rows, keys)

    used = set(row_of_graph)
    for index, (line, cells) in enumerate(rows):
        if index not in used and key_column is not None and _key(cells[key_column]) not in keys:
            reading.strays.append(
                Excluded(cells[key_column], f"{path.name}, {table.unit} {line}", "a label without a graph")
            )

    def place(graph: int) -> str:
        row = row_of_graph[graph]
        return str(path) if row is None else table.place(rows[row][0])

    if options.label is None:  # the table is there to give the label, so the graphs' own values do not compete
        reading.used.update(reading.columns)
    reading.labels = []
    for column, title in enumerate(titles):
        is_row_index = column == 0 and table.is_indexed
        if not is_row_index and (column != key_column or simplified(title) in named):
            reading.columns[title] = ["" if row is None else rows[row][1][column] for row in row_of_graph]
            reading.used.discard(title)
            reading.column_places[title] = place
    how = "in the order of its rows" if key_column is None else f"by {titles[key_column]!r}"
    reading.notes += [*table.notes, f"{path.name} is matched to the graphs {how}."]


def _name(cell: str) -> str:
    """A graph's name, from a cell that may give its file or path."""
    if "." in cell and not is_number(cell):
        file = Path(cell.replace("\\", "/"))
        if suffix_of(file) in FORMAT_OF_SUFFIX:
            return stem_of(file)
    return as_text(cell)


def _key(cell: str) -> str:
    """A name without what spreadsheets and file systems change: letter case and leading zeros."""
    name = normalised(_name(cell)).casefold()
    return name.lstrip("0") or "0" if name.isdigit() else name


def _match(reading: Reading, table: Table, rows: list[Row], keys: set[str]) -> tuple[int | None, list[int | None]]:
    """The column that names the graphs, and each graph's row."""
    titles, count = table.titles(), len(reading.graphs)
    distinct = [{_key(cells[column]) for _, cells in rows} for column in range(len(titles))]
    has_title = [name_rank(title) is not None for title in titles]
    best = max(range(len(titles)), key=lambda column: (len(distinct[column] & keys), has_title[column], -column))
    # Classes 0 and 1 also name the files 0.gml and 1.gml, but a column of names seldom repeats itself.
    if len(titles) > 1 and distinct[best] & keys and (has_title[best] or 2 * len(distinct[best]) > len(rows)):
        return best, _by_name(reading, table, rows, best)
    if reading.numbered:
        numbering = [
            column
            for column, values in enumerate(distinct)
            if len(titles) > 1 and (has_title[column] or (column == 0 and len(values) == len(rows)))
            if all(value.isascii() and value.isdigit() and len(value) < 10 for value in values)
        ]
        if numbering:
            column = max(numbering, key=has_title.__getitem__)
            return column, _by_number(count, table, rows, column)
        if len(rows) == count:
            return None, list(range(count))
        raise InputError(
            f"{table.path} has {len(rows):,} rows of labels for {count:,} graphs. "
            "Give one row for each graph, or add a column `graph` with their numbers."
        )
    raise InputError(
        f"No column of {table.path} names the graphs of {reading.path}, which are called "
        f"{listed((graph.name for graph in reading.graphs), 3)}. Add a column `name` beside the labels."
    )


def _index_rows(table: Table, rows: list[Row], column: int, names: list[str]) -> dict[str, int]:
    index: dict[str, int] = {}
    for row, name in enumerate(names):
        (line, cells), (first_line, first_cells) = rows[row], rows[index.setdefault(name, row)]
        differs = any(
            a != b for position, (a, b) in enumerate(zip(cells, first_cells, strict=True)) if position != column
        )
        if name and differs:
            raise InputError(
                f"{table.place(line)}: {cells[column]!r} has other values on line {first_line}. Keep one row."
            )
    return index


def _by_name(reading: Reading, table: Table, rows: list[Row], column: int) -> list[int | None]:
    names = [graph.name for graph in reading.graphs]
    spelling = _key if len(set(map(_key, names))) == len(names) else _name  # a.gml may stand beside A.gml
    name, most = Counter(map(spelling, names)).most_common(1)[0]
    if most > 1:
        raise InputError(
            f"{reading.path} has {most} graphs called {name!r}, so {table.path} cannot tell them apart. Rename them."
        )
    index = _index_rows(table, rows, column, [spelling(cells[column]) for _, cells in rows])
    return [index.get(spelling(name)) for name in names]


def _by_number(count: int, table: Table, rows: list[Row], column: int) -> list[int | None]:
    index = _index_rows(table, rows, column, [_key(cells[column]) for _, cells in rows])
    if ("0" in index) == (str(count) in index):
        raise InputError(
            f"{table.path}: it is unclear whether {table.titles()[column]!r} counts the {count:,} graphs from 0 or "
            "from 1. Give every graph one row, with an empty label where it has none."
        )
    first = 0 if "0" in index else 1
    return [index.get(str(number)) for number in range(first, first + count)]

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
from gbs_runner.graphs.readers.table import Table
from gbs_runner.graphs.values import as_text, is_number, listed, normalised, simplified

_TITLES = ("label", "labels", "class", "target", "y", "name", "file", "id", "graph")


def join_label_table(reading: Reading, path: Path, options: DatasetOptions) -> None:
    """Add the table's columns to the reading. A graph without a row gets empty cells."""
    table, keys = open_table(path, DatasetOptions(comments=options.comments)), {_key(g.name) for g in reading.graphs}
    named = [simplified(title) for title in (*options.label_columns, options.group, options.split, options.id) if title]

    def is_data(cells: list[str]) -> bool:
        is_repeated = table.width == 1 and table.top.count(cells) > 1
        return is_number(cells[0]) or is_repeated or not keys.isdisjoint(map(_key, filter(None, cells)))

    table.find_header(is_data, lambda row: not is_data(row) and any(simplified(c) in (*named, *_TITLES) for c in row))
    titles, rows = table.titles(), list(table.rows())
    key, names, row_names = _match(reading, table, keys)
    index: dict[str, int] = {}
    wanted = set(names)
    for row, ((line, cells), name) in enumerate(zip(rows, row_names, strict=True)):
        first_line, first = rows[index.setdefault(name, row)]
        if name and any(cell != first[at] for at, cell in enumerate(cells) if at != key):
            raise InputError(f"{table.place(line)}: {name!r} has other values on line {first_line}. Keep one row.")
        if name not in wanted:
            reading.strays.append(
                Excluded(cells[key or 0], f"{path.name}, {table.unit} {line}", "a label without a graph")
            )
    matched = [rows[index[name]] if name in index else (0, [""] * len(titles)) for name in names]

    if options.label is None:  # the table is there to give the label, so the graphs' own values do not compete
        reading.used.update(reading.columns)
    reading.labels = []
    for at, title in enumerate(titles):
        if at >= table.is_indexed and (at != key or simplified(title) in named):
            reading.columns[title] = [cells[at] for _, cells in matched]
            reading.used.discard(title)
            reading.column_places[title] = lambda graph: table.place(matched[graph][0])
    how = "in the order of its rows" if key is None else f"by {titles[key]!r}"
    reading.notes += [*table.notes, f"{path.name} is matched to the graphs {how}."]


def _name(cell: str) -> str:
    """A graph's name, from a cell that may give its file or path."""
    is_file = "." in cell and suffix_of(file := Path(cell.replace("\\", "/"))) in FORMAT_OF_SUFFIX
    return stem_of(file) if is_file else as_text(cell)


def _key(cell: str) -> str:
    """A name without what spreadsheets and file systems change: letter case and leading zeros."""
    name = normalised(_name(cell)).casefold()
    return name.lstrip("0") or "0" if name.isdigit() else name


def _match(reading: Reading, table: Table, keys: set[str]) -> tuple[int | None, list[str], list[str]]:
    """The column that names the graphs, and what each graph and each row is called when they are compared."""
    titles, columns, names = table.titles(), table.columns(), [graph.name for graph in reading.graphs]
    count, rows, distinct = len(names), len(columns[0]), [set(map(_key, cells)) for cells in columns]
    has_title = [name_rank(title) is not None for title in titles]
    best = max(range(len(titles)), key=lambda at: (len(distinct[at] & keys), has_title[at], -at))
    # Classes 0 and 1 also name the files 0.gml and 1.gml, but a column of names seldom repeats itself.
    if len(titles) > 1 and distinct[best] & keys and (has_title[best] or 2 * len(distinct[best]) > rows):
        spelling = _key if len(keys) == count else _name  # a.gml may stand beside A.gml
        name, most = Counter(names := list(map(spelling, names))).most_common(1)[0]
        if most > 1:
            raise InputError(f"{reading.path} has {most} graphs called {name!r}. Rename them, to give each its label.")
        return best, names, list(map(spelling, columns[best]))
    if not reading.numbered:
        raise InputError(f"No column of {table.path} names the graphs, such as {listed(names, 3)}. Add one.")
    numbers = list(map(str, range(count + 1)))
    for at in sorted(range(len(titles)), key=lambda at: not has_title[at]):
        is_key = len(titles) > 1 and (has_title[at] or (at == 0 and len(distinct[0]) == rows))
        if is_key and all(map(str.isdecimal, distinct[at])):
            if ("0" in distinct[at]) == (str(count) in distinct[at]):
                raise InputError(
                    f"{table.path}: it is unclear whether {titles[at]!r} counts the {count:,} graphs from 0 or from 1. "
                    "Give every graph one row, with an empty label where it has none."
                )
            return at, numbers[:-1] if "0" in distinct[at] else numbers[1:], list(map(_key, columns[at]))
    if rows != count:
        raise InputError(f"{table.path} has {rows:,} rows of labels for {count:,} graphs. Give one row for each.")
    return None, numbers[1:], numbers[1:]

"""Edge lists: two nodes on each row. Every other column is given a meaning, or is named as unused."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.build import build_graphs, text_array
from gbs_runner.graphs.networks import unused_attributes
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers import edge_layout
from gbs_runner.graphs.readers.delimited import TextTable, open_table
from gbs_runner.graphs.readers.files import BINARY_TABLES, lines_of, read_text, stem_of, suffix_of
from gbs_runner.graphs.readers.nodes import number_names
from gbs_runner.graphs.readers.reading import Reading, accept_options
from gbs_runner.graphs.readers.table import Row, Table
from gbs_runner.graphs.values import as_text, find_name, is_number, parse_numbers, simplified

_GRAPH_TITLE = re.compile(r"(graph|network|molecule|mol|compound)(id|name|index|number)?")
_DICT = re.compile(r"(?m)^(?>.+?[ \t](?=\{['\"}]))(.*\})[ \t]*$")
_FLAGS = {"yes": "1", "no": "0", "true": "1", "false": "0", "y": "1", "n": "0", "present": "1", "absent": "0"}


def open_edges(path: Path, options: DatasetOptions) -> tuple[Table, DatasetOptions]:
    """The file as a table, and the options with what the file itself declares."""
    if suffix_of(path) in BINARY_TABLES:
        return open_table(path, options), options
    text = read_text(path)
    if konect := re.search(r'(?im)^"?% *(sym|asym|bip)\b', text[:1024]):
        if word := re.search(r'(?m)^"?[^\W\d].*', text := text.replace("\t", " ")):
            raise InputError(f"{path}: KONECT's nodes are numbers, unlike {word[0][:40]!r}. Start that line with %.")
        update = {"format": "konect", "header": False, "comments": True}
        options = options.model_copy(update=update | {"bipartite": options.bipartite or konect[1].lower() == "bip"})
    return _spread_dicts(path, text) if _DICT.search(text[:4096]) else TextTable(path, text, options), options


def _spread_dicts(path: Path, text: str) -> Table:
    """networkx's `1 2 {'weight': 3}`, with a column for each key. Its own reader would cut a name at any #."""
    parsed = {literal: _plain_dict(literal) for literal in dict.fromkeys(_DICT.findall(text))}
    names = list(dict.fromkeys(name for values in parsed.values() for name in values or ()))
    if len(names) > 100:
        raise InputError(f"{path} has {len(names):,} edge attributes, and the limit is 100. Keep those that you need.")

    def rows() -> Iterator[Row]:
        for number, line in enumerate(map(str.strip, lines_of(text)), 1):
            if line and (line[0] != "#" or line[-1] == "}"):
                cells = line.split("\t" if "\t" in line else None, 2)
                if len(cells) < 2 or (values := parsed.get(cells.pop()) if cells[2:] else {}) is None:
                    raise InputError(f"{path}, line {number}: {line[:60]!r} is not two nodes and a dict. Correct it.")
                yield number, cells + [str(values.get(name, "")) for name in names]

    return Table(path, rows, True, "line", ["source", "target", *map(str, names)])


def _plain_dict(literal: str) -> dict | None:
    try:
        return json.loads(literal.replace("'", '"') if '"' not in literal and "\\" not in literal else "")
    except ValueError, RecursionError:  # JSON is ten times as fast, but knows neither True nor np.float64(0.5)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return {**ast.literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", literal[:10_000]))}
    return None


def read_table(table: Table, options: DatasetOptions) -> Reading:
    """The table's graph, or one for each value of a column that names graphs."""
    accept_options(options, table.path, "an edge list", "weight", "edge_label", "ends", "graph", "bipartite")
    reading = Reading(table.path, notes=table.notes)
    if not table.head or not (columns := edge_layout.read_columns(table, options))[0]:
        return reading
    ends, by_graph, others = _roles(table, columns, options)
    names, owners = [stem_of(Path(table.path))], np.zeros(len(columns[0]), np.int64)
    if by_graph is not None:
        names, owners = number_names(columns[by_graph], table.place_of_row)
        order = np.argsort(np.unique(owners, return_index=True)[1])  # as they appear, even if they are numbers
        names, owners = [names[at] for at in order], np.argsort(order)[owners]
    node_names, sizes, pairs = list[str](), [], np.empty((len(owners), 2), np.int64)
    for rows in np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1]):
        cells = [columns[at][row] for row in rows.tolist() for at in ends]
        own, found = number_names(cells, lambda at: table.place_of_row(rows[at // 2]))  # noqa: B023
        if options.bipartite:
            nodes, found = np.unique(found + np.tile((0, len(own)), len(rows)), return_inverse=True)
            own = [f"left {own[at]}" if at < len(own) else f"right {own[at - len(own)]}" for at in nodes.tolist()]
        pairs[rows] = found.reshape(-1, 2) + len(node_names)
        node_names += own
        sizes.append(len(own))

    weight = options.weight and find_name(options.weight, others, "weight", table.path)
    label = options.edge_label and find_name(options.edge_label, others, "edge_label", table.path)
    unused = {name: cells for name, cells in others.items() if name not in (weight, label)}
    _take_graph_columns(reading, unused, owners.tolist(), options)
    label = label or next((name for name in unused if simplified(name) in ("label", "edgelabel")), None)
    weights = parse_numbers(_as_numbers(others[weight]), table.place_of_row) if weight else None
    labels = text_array(list(map(as_text, others[label])), str(table.path)) if label and any(others[label]) else None
    reading.graphs = build_graphs(names, sizes, pairs, weights, None, labels, node_names, reading.notes)
    reading.places = [Path(table.path).name] if by_graph is None else [f"{table.titles()[by_graph]} {n}" for n in names]

    is_complete = len(pairs) > 2 and all(2 * len(own.edges) >= own.nodes * (own.nodes - 1) for own in reading.graphs)
    for name, cells in unused.items():
        if by_graph is None and not edge_layout.MEASURES.search(name):
            _check_one_graph(table, name, cells, pairs, ends)
        if not weight and not (name == label and (options.drop_edge_labels or simplified(name) != "label")):
            _check_all_are_edges(table, name, cells, is_complete, name == label)
    if weights is None and sum(len(graph.edges) for graph in reading.graphs) < len(pairs):
        reading.notes.append("Some pairs of nodes are listed twice, or in both directions. Each is one edge.")
    reading.notes += unused_attributes([name for name in unused if name != label], "edge")
    return reading


def _roles(table: Table, columns: list[list[str]], options: DatasetOptions) -> tuple[tuple, int | None, dict]:
    """The columns of the ends and of the graphs' names, and the others by title."""
    titles = table.titles()
    ends = options.ends and tuple(titles.index(find_name(name, titles, "ends", table.path)) for name in options.ends)
    ignored = set(map(simplified, options.ignore))
    free = [at for at in range(table.is_indexed, len(titles)) if any(columns[at]) or titles[at] != f"column {at + 1}"]
    by_graph = next((at for at in free if len(free) > 2 and _GRAPH_TITLE.fullmatch(simplified(titles[at]))), None)
    if table.header is None and len(titles) > 2 and 2 not in (ends or ()) and any(map(is_number, columns[2])):
        titles[2] = "weight"
    if options.graph is not None:
        by_graph = titles.index(find_name(options.graph, titles, "graph", table.path))
    free = [at for at in free if simplified(titles[at]) not in ignored]
    named = {simplified(name) for name in (options.weight, options.edge_label, *options.label_columns) if name}
    rest = [at for at in free if at != by_graph and simplified(titles[at]) not in named]
    if len(rest) < 2 or options.format == "konect":
        rest = [at for at in free if at != by_graph][:2]
    ends = ends or edge_layout.end_columns(titles) or edge_layout.guess_ends(table, columns, rest, options.bipartite)
    by_graph = by_graph if by_graph in free and by_graph not in ends else None
    return ends, by_graph, {titles[at]: columns[at] for at in free if at not in (*ends, by_graph)}


def _take_graph_columns(reading: Reading, unused: dict, owners: list[int], options: DatasetOptions) -> None:
    """A column with one value for each graph describes the graphs. On the edges, a class would give itself away."""
    named = {simplified(name) for name in (*options.label_columns, options.group, options.split, options.id) if name}
    for name in [name for name in unused if simplified(name) not in ("weight", "value", "edgelabel")]:
        values = {owner: cell for owner, cell in zip(owners, unused[name], strict=True) if cell}
        if all(not cell or cell.lower() == values[at].lower() for at, cell in zip(owners, unused[name], strict=True)):
            reading.columns[name] = [values.get(graph, "") for graph in range(max(owners) + 1)]
            if len(set(values.values())) < 2:
                reading.used.add(name)  # it is no candidate for the label
            if name not in reading.used or simplified(name) in named or (max(owners) and all(unused[name])):
                del unused[name]
                reading.notes.append(f"{name!r} has one value for each graph, so it describes graphs, not edges.")


def _as_numbers(cells: list[str]) -> list[str]:
    return [_FLAGS[cell.casefold()] for cell in cells] if all(cell.casefold() in _FLAGS for cell in cells) else cells


def _check_one_graph(table: Table, name: str, cells: list[str], pairs: np.ndarray, ends: tuple[int, int]) -> None:
    """Ask about a column that stands before the ends, or under whose values the same pairs come again."""
    is_measure = any(is_number(cell) and (table.header is None or "." in as_text(cell)) for cell in cells[:40])
    if is_measure or not 1 < len(set(cells)) < len(cells):
        return
    keys, is_before = (pairs[:, 0] << 32 | pairs[:, 1]).tolist(), name in table.titles()[: min(ends)]
    if is_before or len(set(keys)) < len(set(zip(cells, keys, strict=True))):
        raise InputError(
            f"{table.path} could be one graph, or one for each value of {name!r}, such as {cells[0]!r} in "
            f"{table.place_of_row(0)}. Set `ignore: [{name}]` for one graph, or `graph: {name}`."
        )


def _check_all_are_edges(table: Table, name: str, cells: list[str], is_complete: bool, is_label: bool) -> None:
    """Ask about a column whose zeros may mark pairs that are not joined."""
    values = np.ones(1)
    with suppress(InputError):
        values = parse_numbers(_as_numbers([cell or "0" for cell in cells] if is_complete else cells), str)
    is_strength = not is_label and (is_complete or re.search(r"(?i)weight|value|count|strength", name))
    if values.any() and not values.all() and (is_strength or np.isin(values, (0, 1)).all()):
        row, keep = int(np.argmax(values == 0)), f"edge_label: {name}" if is_label else f"ignore: [{name}]"
        raise InputError(
            f"{table.place_of_row(row)}: {name!r} is {cells[row]!r}, so this pair may be no edge. Set "
            f"`weight: {name}` to leave such pairs out, or `{keep}` to make every row an edge."
        )

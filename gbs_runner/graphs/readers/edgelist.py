"""Edge lists: two nodes on each row. Every other column is given a meaning, or is named as unused."""

import ast
import re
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
from gbs_runner.graphs.readers.nodes import number_nodes
from gbs_runner.graphs.readers.reading import Reading, accept_options
from gbs_runner.graphs.readers.table import Table
from gbs_runner.graphs.values import as_text, find_name, parse_numbers, simplified

_GRAPH_TITLE = re.compile(r"(graph|network|molecule|mol|compound)(id|name|index|number)?")
_WITH_DICT = re.compile(r"^\S.*[ \t]\{(?:['\"].*)?\}[ \t]*$", re.MULTILINE)
_KONECT = re.compile(r"% *(sym|asym|bip)\b", re.IGNORECASE)
_FLAGS = {"yes": "1", "true": "1", "y": "1", "no": "0", "false": "0", "n": "0"}


def open_edges(path: Path, options: DatasetOptions) -> tuple[Table, DatasetOptions]:
    """The file as a table, and the options with what the file itself declares."""
    if suffix_of(path) in BINARY_TABLES:
        return open_table(path, options), options
    text = read_text(path)
    if konect := _KONECT.match(text):
        update = {"format": "konect", "bipartite": options.bipartite or konect[1].lower() == "bip"}
        return TextTable(path, text, header=False, comments=True), options.model_copy(update=update)
    if "}" in text[:4096] and _WITH_DICT.search(text[:4096]):
        return _spread_dicts(path, text), options
    return TextTable(path, text, options.header, options.comments), options


def _spread_dicts(path: Path, text: str) -> Table:
    """networkx's `1 2 {'weight': 3}`, with a column for each key."""
    parsed: dict[str, dict] = {}
    rows = []
    for number, line in enumerate(lines_of(text), 1):
        if not line.strip() or (line.startswith("#") and not line.rstrip().endswith("}")):
            continue
        *nodes, literal = [*line.split("\t" if "\t" in line else None, 2), "{}"][:3]
        if literal not in parsed:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):  # NumPy prints np.float64(0.5)
                parsed[literal] = {**ast.literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", literal[:10_000]))}
        if literal not in parsed or len(nodes) != 2:
            raise InputError(f"{path}, line {number}: {line[:60]!r} is not two nodes and a plain dict. Correct it.")
        rows.append((number, nodes, parsed[literal]))
    names = list(dict.fromkeys(name for values in parsed.values() for name in values))
    if len(names) > 100:
        raise InputError(f"{path} has {len(names):,} edge attributes, and the limit is 100. Keep those that you need.")
    spread = [(line, [*nodes, *(str(values.get(name, "")) for name in names)]) for line, nodes, values in rows]
    table = Table(path, spread, True)
    table.header = ["source", "target", *map(str, names)]
    return table


def read(path: Path, options: DatasetOptions) -> Reading:
    """The file's graph, or one for each value of a column that names graphs."""
    return read_table(*open_edges(path, options))


def read_table(table: Table, options: DatasetOptions) -> Reading:
    """The same for a table that is open."""
    accept_options(options, table.path, "an edge list", "weight", "edge_label", "ends", "graph", "bipartite")
    edge_layout.find_header(table, options)
    reading = Reading(table.path, notes=table.notes)
    if not table.sample():
        return reading
    if table.width < 2:
        raise InputError(f"{table.place_of_row(0)} has one value, {table.sample()[0][0][:40]!r}. An edge has two.")
    columns = table.columns()
    ends, by_graph, others = _roles(table, columns, options)
    sources, targets = (columns[at] for at in ends)
    edge_layout.check_first_row(table, sources, targets, ends)
    if options.bipartite:
        sources, targets = [cell and f"left {cell}" for cell in sources], [cell and f"right {cell}" for cell in targets]
    groups = None if by_graph is None else columns[by_graph]
    names, sizes, node_names, pairs = number_nodes(sources, targets, groups, table.place_of_row)
    names = names or [stem_of(Path(table.path))]

    weight = options.weight and find_name(options.weight, others, "weight", table.path)
    label = options.edge_label and find_name(options.edge_label, others, "edge_label", table.path)
    unused = {name: cells for name, cells in others.items() if name not in (weight, label)}
    _take_graph_columns(reading, unused, np.searchsorted(np.cumsum(sizes), pairs[:, 0], side="right"), options)
    label = label or next((name for name in unused if simplified(name) in ("label", "edgelabel")), None)
    weights = parse_numbers(_as_numbers(others[weight]), table.place_of_row) if weight else None
    labels = text_array(list(map(as_text, others[label])), str(table.path)) if label and any(others[label]) else None
    reading.graphs = build_graphs(names, sizes, pairs, weights, None, labels, node_names, reading.notes)
    reading.places = [Path(table.path).name] if by_graph is None else [f"{table.titles()[by_graph]} {n}" for n in names]

    are_repeats = weights is None and sum(len(graph.edges) for graph in reading.graphs) < len(pairs)
    is_complete = len(pairs) > 2 and all(2 * len(own.edges) >= own.nodes * (own.nodes - 1) for own in reading.graphs)
    for name, cells in unused.items():
        if by_graph is None and not edge_layout.MEASURES.search(name):
            _check_one_graph(table, name, cells, pairs, ends)
        if not weight and (name != label or (is_complete and not options.drop_edge_labels)):
            _check_all_are_edges(table, name, cells, is_complete and name != label)
    if are_repeats:
        reading.notes.append("Some pairs of nodes are listed twice, or in both directions. Each is one edge.")
    reading.notes += unused_attributes([name for name in unused if name != label], "edge")
    return reading


def _roles(
    table: Table, columns: list[list[str]], options: DatasetOptions
) -> tuple[tuple[int, int], int | None, dict[str, list[str]]]:
    """The columns of the ends and of the graphs' names, and the others by title."""
    titles = table.titles()
    ends = options.ends and tuple(titles.index(find_name(name, titles, "ends", table.path)) for name in options.ends)
    if table.header is None and len(titles) > 2 and 2 not in (ends or ()):
        titles[2] = "weight"
    ignored = set(map(simplified, options.ignore))
    free = [at for at in range(table.is_indexed, len(titles)) if any(columns[at]) or titles[at] != f"column {at + 1}"]
    free = [at for at in free if simplified(titles[at]) not in ignored]
    by_graph = next((at for at in free if len(free) > 2 and _GRAPH_TITLE.fullmatch(simplified(titles[at]))), None)
    if options.graph is not None:
        by_graph = titles.index(find_name(options.graph, titles, "graph", table.path))
    named = {simplified(name) for name in (options.weight, options.edge_label, *options.label_columns) if name}
    known = edge_layout.end_columns(titles)
    rest = [at for at in free if at != by_graph and simplified(titles[at]) not in named]
    if len(rest) < 2 or options.format == "konect":
        rest = [at for at in free if at != by_graph][:2]
    first, second = ends or known or edge_layout.guess_ends(table, columns, rest)
    if by_graph in (first, second):
        by_graph = None
    return (first, second), by_graph, {titles[at]: columns[at] for at in free if at not in (first, second, by_graph)}


def _take_graph_columns(
    reading: Reading, unused: dict[str, list[str]], owner: np.ndarray, options: DatasetOptions
) -> None:
    """A column with one value for each graph describes the graphs. On the edges, a class would give itself away."""
    named = {simplified(name) for name in (*options.label_columns, options.group, options.split, options.id) if name}
    owners = owner.tolist() if unused else []
    for name, cells in list(unused.items()):
        values = dict(zip(owners, cells, strict=True))
        if simplified(name) not in ("weight", "value") and list(map(values.__getitem__, owners)) == cells:
            reading.columns[name] = [values[graph] for graph in range(len(values))]
            if len(set(values.values())) == 1:
                reading.used.add(name)  # it is no candidate for the label
            if len(values) > 1 or simplified(name) in named:
                del unused[name]
                reading.notes.append(
                    f"{name!r} has one value for each graph, so it describes the graphs, not the edges."
                )


def _as_numbers(cells: list[str]) -> list[str]:
    return [_FLAGS[cell.casefold()] for cell in cells] if all(cell.casefold() in _FLAGS for cell in cells) else cells


def _check_one_graph(table: Table, name: str, cells: list[str], pairs: np.ndarray, ends: tuple[int, int]) -> None:
    """Ask about a column that stands before the ends, or under whose values the same pairs come again."""
    if table.header is None or not 1 < len(set(cells)) < len(cells) or any("." in as_text(cell) for cell in cells[:40]):
        return
    listed_pairs = list(map(tuple, pairs.tolist()))
    if table.titles().index(name) < min(ends) or len(set(listed_pairs)) < len(
        set(zip(cells, listed_pairs, strict=True))
    ):
        raise InputError(
            f"{table.path} could be one graph, or one for each value of {name!r}, such as {cells[0]!r} in "
            f"{table.place_of_row(0)}. Set `ignore: [{name}]` for one graph, or `graph: {name}`."
        )


def _check_all_are_edges(table: Table, name: str, cells: list[str], is_complete: bool) -> None:
    """Ask about a column whose zeros may mark pairs that are not joined."""
    try:
        values = parse_numbers(_as_numbers(cells), str)
    except InputError:
        return
    is_flag = np.isin(values, (0, 1)).all()
    if values.any() and not values.all() and (is_flag or is_complete or simplified(name) in ("weight", "value")):
        row = int(np.argmax(values == 0))
        raise InputError(
            f"{table.place_of_row(row)}: {name!r} is {cells[row]!r}, so this pair may be no edge. Set "
            f"`weight: {name}` to leave such pairs out, or `ignore: [{name}]` to make every row an edge."
        )

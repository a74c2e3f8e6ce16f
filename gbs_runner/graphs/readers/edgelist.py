"""Edge lists: two nodes on each row, perhaps with further columns and a header."""

import ast
import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.build import build_graphs, text_array
from gbs_runner.graphs.networks import unused_weights
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import lines_of, read_text, stem_of
from gbs_runner.graphs.readers.nodes import number_nodes
from gbs_runner.graphs.readers.numeric import plain_numbers
from gbs_runner.graphs.readers.reading import Reading, refuse_options
from gbs_runner.graphs.readers.table import Table, mostly_numbers
from gbs_runner.graphs.values import as_text, find_name, is_number, parse_numbers, simplified

_END_TITLES = [
    *(("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("src", "tgt"), ("start", "end")),
    *(("source", "destination"), ("origin", "destination"), ("sender", "receiver"), ("head", "tail"), ("ego", "alter")),
]
_STEMS = ("node", "vertex", "id", "protein", "gene", "person", "user", "actor", "atom", "name")
_END_TITLES += [(stem + first, stem + second) for stem in _STEMS for first, second in ("12", "ab", "ij", "uv")]
_GRAPH_TITLES = ("graph", "graphid", "graphname", "network", "networkid")
_WITH_DICT = re.compile(r"^\S+ \S+ \{.*\}[ \t]*$", re.MULTILINE)


def _end_columns(cells: list[str]) -> tuple[int, int] | None:
    titles = [re.sub(r"(?<=.)(node)?(id)?$", "", simplified(cell[:30]), count=1) for cell in cells[:30]]
    return next(((titles.index(a), titles.index(b)) for a, b in _END_TITLES if a in titles and b in titles), None)


def is_header(cells: list[str]) -> bool:
    """Whether the row names the two ends of an edge."""
    return not is_number(cells[0]) and _end_columns(cells) is not None and not any(map(is_number, cells))


def open_table(path: Path) -> Table:
    """The file as a table, with networkx's `1 2 {'weight': 3}` spread into columns."""
    text = read_text(path)
    return _spread_dicts(path, text) if "{" in text[:4096] and _WITH_DICT.search(text[:4096]) else Table(path, text)


def _spread_dicts(path: Path, text: str) -> Table:
    parsed: dict[str, dict] = {"": {}}
    rows = []
    for number, line in enumerate(lines_of(text), 1):
        ends, brace, rest = ("" if line.startswith("#") else line).partition("{")
        literal = (brace + rest).strip()
        if literal not in parsed:
            try:  # NumPy's numbers print as np.float64(0.5)
                parsed[literal] = dict(ast.literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", literal[:10_000])))
            except ValueError, SyntaxError, TypeError, RecursionError:
                raise InputError(f"{path}, line {number}: {literal[:60]!r} is not a plain dict. Correct it.") from None
        nodes = ends.split()
        if len(nodes) not in (0, 2):
            raise InputError(f"{path}, line {number}: {ends[:60]!r} is not two nodes. Use names without spaces.")
        rows.append((nodes, parsed[literal]))
    names = list(dict.fromkeys(name for values in parsed.values() for name in values))
    if len(names) > 100:
        raise InputError(f"{path} has {len(names):,} edge attributes, and the limit is 100. Keep those that you need.")
    spread = io.StringIO()  # with one row for each line, so that messages name the right line
    csv.writer(spread, delimiter="\t", lineterminator="\n").writerows(
        nodes and [*nodes, *(values.get(name, "") for name in names)] for nodes, values in rows
    )
    table = Table(path, spread.getvalue(), "\t")
    table.header = ["source", "target", *map(str, names)]
    return table


def read(path: Path, options: DatasetOptions) -> Reading:
    """The file's graph, or one for each value of a column `graph`."""
    return read_table(open_table(path), options)


def read_table(table: Table, options: DatasetOptions) -> Reading:
    """Nodes that are numbers come in their order, and others in the order of their first edge."""
    path = Path(table.path)
    refuse_options(options, path, "an edge list", "smiles", "node_label")
    if table.header is None:
        _find_header(table)
    if table.width < 2 and table.sample():
        raise InputError(
            f"{table.place_of_row(0)} has one value, {table.sample()[0][0][:40]!r}. An edge has two nodes."
        )
    titles = (
        table.titles() if table.header else ["source", "target", "weight", *table.titles()[3:]][: max(table.width, 2)]
    )
    graph_columns = [column for column, title in enumerate(titles) if simplified(title) in _GRAPH_TITLES]
    by_graph = graph_columns[0] if graph_columns and len(titles) > 2 else None
    is_indexed = table.header is not None and not table.header[0]
    free = [column for column in range(is_indexed, len(titles)) if column != by_graph]
    ends = _end_columns(titles) or free[:2]
    if len(ends) < 2:
        raise InputError(f"{path} has no two columns of nodes. Start it with the header 'source,target'.")
    others = {titles[column]: column for column in free if column not in ends}
    reading = Reading(path, notes=table.notes())
    if not table.sample():
        return reading
    if table.header and not _end_columns(titles):
        reading.notes.append(f"Each edge joins {titles[ends[0]]!r} and {titles[ends[1]]!r}.")

    weight = label = None
    if options.weight is not None:
        weight = others[find_name(options.weight, others, "weight", path)]
    else:
        reading.notes += [unused_weights(name) for name in others if simplified(name) in ("weight", "value")]
    if options.edge_label is not None:
        label = others[find_name(options.edge_label, others, "edge_label", path)]
    else:
        label = next((column for name, column in others.items() if simplified(name) in ("label", "edgelabel")), None)

    weights = labels = None
    numbers = plain_numbers(table) if by_graph is None and label is None else None
    if numbers is not None and numbers.shape[1] == len(titles) and _are_whole(ids := numbers[:, list(ends)]):
        distinct, pairs = _rank(ids.astype(np.int64))
        names, sizes, node_names = [stem_of(path)], [len(distinct)], list(map(str, distinct.tolist()))
        weights = None if weight is None else numbers[:, weight]
    else:
        columns = table.columns()
        groups = None if by_graph is None else columns[by_graph]
        names, sizes, node_names, pairs = number_nodes(table, columns[ends[0]], columns[ends[1]], groups)
        if weight is not None:
            weights = parse_numbers(columns[weight], table.place_of_row)
        if label is not None and any(columns[label]):
            labels = text_array(list(map(as_text, columns[label])), str(path))
    reading.graphs = build_graphs(names, sizes, pairs, weights, None, labels, node_names, reading.notes)
    if weights is None and sum(len(graph.edges) for graph in reading.graphs) < pairs.size // 2:
        reading.notes.append("Some pairs of nodes are listed twice, or in both directions. Each is one edge.")
    reading.places = [path.name] if by_graph is None else [f"{titles[by_graph]} {name}" for name in names]
    return reading


def _are_whole(ids: np.ndarray) -> bool:
    return ids.dtype.kind == "i" or bool((ids == np.rint(ids)).all() and np.abs(ids).max() < 2**53)


def _rank(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct numbers, and each number's position among them."""
    if ids.min() < 0 or ids.max() > 10 * ids.size:
        return np.unique(ids, return_inverse=True)
    used = np.bincount(ids.ravel()) > 0  # no sort is needed for numbers that are small
    return np.flatnonzero(used), (np.cumsum(used) - 1)[ids]


def _find_header(table: Table) -> None:
    rows = [cells for _, cells in table.head]
    if not rows or all(map(is_number, rows[-1][:2])):
        table.find_header(mostly_numbers, is_header)
        return
    # The nodes have names, so a header differs from an edge only in that its words do not come again.
    uses = Counter(cell for cells in rows for cell in cells[:2] if cell)
    has_numbers = any(map(is_number, rows[-1][2:]))
    top = [cells for cells in rows if sum(map(bool, cells)) > 1][:1]

    def is_known(cells: list[str]) -> bool:
        # Nodes may well be called node1 and node2.
        return is_header(cells) and all(uses[cell] <= 1 or _only_as_header(cell, cells, rows) for cell in cells[:2])

    def is_data(cells: list[str]) -> bool:
        if sum(map(bool, cells)) < 2 or (table.separator == " " and len(cells) != table.width):
            return any(uses[cell] > 1 for cell in cells[:1])
        return any(map(is_number, cells)) if has_numbers else bool(cells[0])

    titled = next((cells for cells in rows[:5] if is_known(cells)), None)
    table.find_header(lambda cells: titled is None and is_data(cells), lambda cells: cells is titled)
    if table.header is None and not has_numbers and top and len(table.sample()) > 1:
        first = table.sample()[0][:2]
        later = (cells for _, cells in islice(table.rows(ragged=True), 1, None))
        if not any(cell in first for cells in later for cell in cells[:2]):
            raise InputError(
                f"{table.place_of_row(0)}: {' and '.join(map(repr, first))} occur nowhere else, so this may be an "
                "edge or a header. Start the file with the header 'source,target', in the file's own separator."
            )


def _only_as_header(cell: str, header: list[str], rows: list[list[str]]) -> bool:
    return all(row == header for row in rows if cell in row[:2])

"""TUDataset's text format, from a folder or a zip."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.build import MAX_GRAPHS, build_graphs, text_array
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.delimited import TextTable
from gbs_runner.graphs.readers.files import decode, read_text, unzip
from gbs_runner.graphs.readers.numeric import read_numbers, read_whole_numbers
from gbs_runner.graphs.readers.reading import Reading, accept_options
from gbs_runner.graphs.readers.table import Table, filled_width, mostly_numbers
from gbs_runner.graphs.values import as_text, find_name, listed

_PART = re.compile(
    r"([^.].*)_(a|graph_indicator|(?:graph|node|edge)_(?:labels|attributes))\.txt(?:\.gz)?", re.IGNORECASE
)


def is_tu(path: Path) -> bool:
    """Whether the path is the folder of a TU dataset, or one of its files."""
    if path.is_dir():
        names = [file.name.lower().removesuffix(".gz") for file in path.iterdir()]
        return any(name.endswith(("_graph_indicator.txt", f"{path.name.lower()}_a.txt")) for name in names)
    return _PART.fullmatch(path.name) is not None and is_tu(path.parent)


def read(path: Path, options: DatasetOptions) -> Reading:
    """The graphs in the order of their numbers, those without nodes included."""
    accept_options(options, path, "a TU dataset", "weight", "node_weight", "node_attributes")
    unread = ["edge_attributes"] * (not options.weight)
    unread += ["node_attributes"] * (options.node_attributes == [] and not options.node_weight)
    name, tables, parts = _open(path, unread)
    reading = Reading(path, numbered=True)
    graph_count = _read_graph_values(reading, tables)
    owner = _read_indicator(tables["graph_indicator"], graph_count)
    pairs = _read_edges(tables["a"], owner)
    node_labels = _read_labels(tables.get("node_labels"), len(owner), "nodes")
    edge_labels = _read_labels(tables.get("edge_labels"), len(pairs), "edges")
    of_edges = _read_attributes(tables, "edge", len(pairs))
    weights = of_edges[find_name(options.weight, of_edges, "weight", path)] if options.weight else None
    if "edge_attributes" in parts and not options.weight:
        reading.notes.append("The edge attributes are not used. `weight: edge_attributes` makes them weights.")
    of_nodes, arrays = _read_attributes(tables, "node", len(owner)), {}
    if options.node_weight:
        arrays["node_weights"] = of_nodes.pop(find_name(options.node_weight, of_nodes, "node_weight", path))
    wanted = of_nodes if options.node_attributes is None else options.node_attributes
    if measured := [of_nodes[find_name(title, of_nodes, "node_attributes", path)] for title in wanted]:
        arrays["node_attributes"] = np.column_stack(measured)
        reading.notes.append(f"The nodes' measurements come from {name}_node_attributes.txt ({len(measured)} each).")

    order = np.argsort(owner, kind="stable")
    sizes = np.bincount(owner, minlength=graph_count or 0)
    numbers = range(1, len(sizes) + 1)
    names, node_labels = [f"{name}-{n}" for n in numbers], None if node_labels is None else node_labels[order]
    graphs = build_graphs(
        names, sizes, np.argsort(order)[pairs], weights, node_labels, edge_labels, None, reading.notes
    )
    for field, values in arrays.items():
        split = np.split(values[order], np.cumsum(sizes))
        graphs = [replace(graph, **{field: own}) for graph, own in zip(graphs, split, strict=False)]
    reading.graphs, reading.places = graphs, [f"graph {number}" for number in numbers]
    reading.notes += [note for table in tables.values() for note in table.notes]
    return reading


def _open(path: Path, unread: list[str]) -> tuple[str, dict[str, Table], list[str]]:
    """The dataset's name, its files as tables, and the parts that exist."""
    if path.is_dir() or _PART.fullmatch(path.name):
        folder, chosen = (path, None) if path.is_dir() else (path.parent, _PART.fullmatch(path.name))
        name, files = _find_parts(path, [file.name for file in folder.iterdir()], chosen[1] if chosen else None)
        texts = {part: (folder / file, read_text(folder / file)) for part, file in files.items() if part not in unread}
    else:
        with zipfile.ZipFile(path) as archive:
            name, files = _find_parts(path, archive.namelist(), None)
            members = {part: archive.getinfo(file) for part, file in files.items() if part not in unread}
            texts = {}
            for part, content in zip(members, unzip(archive, list(members.values()), path), strict=True):
                where = path / Path(files[part]).name
                texts[part] = (where, decode(content, where))
    tables: dict[str, Table] = {part: TextTable(where, text, comments=True) for part, (where, text) in texts.items()}
    for table in tables.values():
        if any(mostly_numbers(cells) for _, cells in table.head):  # classes may also be words
            table.find_header(mostly_numbers)
    return name, tables, list(files)


def _find_parts(path: Path, files: list[str], name: str | None) -> tuple[str, dict[str, str]]:
    datasets: dict[str, dict[str, str]] = {}
    spellings: dict[str, str] = {}
    for file in sorted(files):
        if match := _PART.fullmatch(file.replace("\\", "/").rpartition("/")[2]):
            parts = datasets.setdefault(match[1].lower(), {})
            spellings.setdefault(match[1].lower(), match[1])
            if match[2].lower() in parts:
                raise InputError(f"{path} holds both {parts[match[2].lower()]} and {file}. Keep one.")
            parts[match[2].lower()] = file
    if not datasets:
        raise InputError(
            f"{path} is not a TU dataset: it has no NAME_A.txt and NAME_graph_indicator.txt. "
            "If it holds graphs in another format, unpack it and name the folder."
        )
    if name is None and len(datasets) > 1:
        raise InputError(f"{path} holds the datasets {listed(spellings.values())}. Name the NAME_A.txt file of one.")
    key = (name or next(iter(datasets))).lower()
    for part in ("A", "graph_indicator"):
        if part.lower() not in datasets[key]:
            raise InputError(f"{path} has no {spellings[key]}_{part}.txt, which every TU dataset needs. Add it.")
    return spellings[key], datasets[key]


def _titles(part: str, count: int) -> list[str]:
    return [part if number == 1 else f"{part}_{number}" for number in range(1, count + 1)]


def _read_attributes(tables: dict[str, Table], thing: str, count: int) -> dict[str, np.ndarray]:
    if (table := tables.get(f"{thing}_attributes")) is None:
        return {}
    try:
        values = read_numbers(table).astype(np.float64)
        _check_length(table, len(values), count, f"{thing}s")
    except InputError as error:
        raise InputError(f"{error}{' Or set `node_attributes: []` to do without them.' * (thing == 'node')}") from None
    return dict(zip(_titles(f"{thing}_attributes", values.shape[1]), values.T, strict=True))


def _read_graph_values(reading: Reading, tables: dict[str, Table]) -> int | None:
    """Fill in the columns, and return how many graphs they describe."""
    count = None
    for part in ("graph_labels", "graph_attributes"):
        if (table := tables.get(part)) is None:
            continue
        if part == "graph_labels":
            _check_widths(table)
        columns = [column for column in table.columns() if any(column)]
        found = len(columns[0]) if columns else 0
        _check_length(table, found, found if count is None else count, "graphs")
        count = found
        for title, column in zip(_titles(part, len(columns)), columns, strict=True):
            reading.columns[title] = column
            reading.column_places[title] = table.place_of_row
        if len(reading.columns) == len(columns) == 1:
            reading.labels = [part]
    return count


def _read_indicator(table: Table, graph_count: int | None) -> np.ndarray:
    """The graph of each node, from 0."""
    owner = _whole_numbers(table, "a graph's number", 1, "the number of one node's graph")[:, 0]
    last = min(MAX_GRAPHS, len(owner) + 100_000) if graph_count is None else graph_count
    wrong = (owner < 1) | (owner > last)
    if wrong.any():
        row = int(np.argmax(wrong))
        if owner[row] < 1 or graph_count is None:
            remedy = f"Number the graphs from 1 to at most {last:,}."
        else:
            remedy = f"There are labels for {graph_count:,} graphs: give one line of labels for each graph."
        raise InputError(f"{table.place_of_row(row)}: a node is in graph {owner[row]}. {remedy}")
    return owner - 1


def _read_edges(table: Table, owner: np.ndarray) -> np.ndarray:
    """The pairs of nodes, from 0."""
    pairs = _whole_numbers(table, "a node's number", 2, "two nodes, such as '1, 2'") - 1
    if len(pairs) and (pairs.min() < 0 or pairs.max() >= len(owner)):
        row, column = np.argwhere((pairs < 0) | (pairs >= len(owner)))[0]
        raise InputError(
            f"{table.place_of_row(row)}: there is no node {int(pairs[row, column]) + 1}. Nodes are numbered from 1 to "
            f"{len(owner):,}, by their line in the graph indicator file."
        )
    crossing = owner[pairs[:, 0]] != owner[pairs[:, 1]]
    if crossing.any():
        row = int(np.argmax(crossing))
        (first, second), (one, other) = pairs[row] + 1, owner[pairs[row]] + 1
        raise InputError(
            f"{table.place_of_row(row)}: the edge {first}, {second} joins graph {one} and graph {other}. "
            "Number the nodes from 1, counting on from one graph to the next."
        )
    return pairs


def _whole_numbers(table: Table, each: str, columns: int, meaning: str) -> np.ndarray:
    values = read_whole_numbers(table, each)
    if len(values) and values.shape[1] != columns:
        raise InputError(f"{table.place_of_row(0)} has {values.shape[1]} values. Each line holds {meaning}.")
    return values.reshape(-1, columns)


def _read_labels(table: Table | None, count: int, things: str) -> np.ndarray | None:
    if table is None:
        return None
    codes = table.plain_numbers() if table.width == 1 else None
    if codes is None:
        _check_widths(table)
        rows = [",".join(as_text(cell) for cell in cells if cell) for _, cells in table.rows()]
        labels = text_array(rows, str(table.path))
    else:
        distinct = np.unique(codes)
        labels = np.array([as_text(code) for code in distinct.tolist()])[np.searchsorted(distinct, codes[:, 0])]
    _check_length(table, len(labels), count, things)
    return labels


def _check_widths(table: Table) -> None:
    """The temporal sets list a time and a label for each change, and no single label stands for such a line."""
    first = None
    for line, cells in table.rows(ragged=True):
        width = sum(cell.count(", ") + 1 for cell in cells[: filled_width(cells)])
        if width != (first := first or width):
            raise InputError(
                f"{table.place(line)} has {width} values, and the first line {first}. Labels that change over time, "
                "as in the temporal sets, cannot be used. Give each line one label, or remove the file."
            )


def _check_length(table: Table, found: int, expected: int, things: str) -> None:
    if found != expected:
        raise InputError(
            f"{table.path} has {found:,} rows of values, but there are {expected:,} {things}. Give one line for each."
        )

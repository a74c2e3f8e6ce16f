"""TUDataset's text format, from a folder or a zip."""

import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.build import MAX_GRAPHS, build_graphs, text_array
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.delimited import TextTable
from gbs_runner.graphs.readers.files import decode, read_text, unzip
from gbs_runner.graphs.readers.reading import Reading, accept_options
from gbs_runner.graphs.readers.table import Table, mostly_numbers
from gbs_runner.graphs.values import as_text, find_name, listed

_PART = re.compile(r"(?i)([^.].*)_(a|graph_indicator|(?:graph|node|edge)_(?:labels|attributes))\.txt(?:\.gz)?")


def is_tu(path: Path) -> bool:
    """Whether the path is the folder of a TU dataset, or one of its files."""
    if path.is_dir():
        names = [file.name.lower().removesuffix(".gz") for file in path.iterdir()]
        return any(name.endswith(("_graph_indicator.txt", f"{path.name.lower()}_a.txt")) for name in names)
    return _PART.fullmatch(path.name) is not None and is_tu(path.parent)


def read(path: Path, options: DatasetOptions) -> Reading:
    """The graphs in the order of their numbers, those without nodes included."""
    accept_options(options, path, "a TU dataset", "weight", "node_weight", "node_attributes")
    name, tables = _open(path)
    reading, count = Reading(path, numbered=True), None
    for part in (part for part in ("graph_labels", "graph_attributes") if part in tables):
        columns = _label_columns(tables[part], count, "graphs")
        count = len(columns[0])
        for title, cells in _titled(part, columns).items():
            reading.columns[title], reading.column_places[title] = cells, tables[part].place_of_row
        reading.labels = [part] if len(reading.columns) == 1 else reading.labels
    owner, pairs = _read_structure(tables["graph_indicator"], tables["a"], count)
    order, sizes = np.argsort(owner, kind="stable"), np.bincount(owner, minlength=count or 0)

    values = {}
    if options.weight:
        of_edges = _read_attributes(tables, "edge", len(pairs))
        values["weights"] = of_edges[find_name(options.weight, of_edges, "weight", path)]
    elif "edge_attributes" in tables:
        reading.notes.append("The edge attributes are not used. `weight: edge_attributes` makes them weights.")
    wanted = options.node_attributes
    of_nodes = _read_attributes(tables, "node", len(owner)) if wanted != [] or options.node_weight else {}
    if options.node_weight:
        values["node_weights"] = of_nodes.pop(find_name(options.node_weight, of_nodes, "node_weight", path))[order]
    if titles := [
        find_name(own, of_nodes, "node_attributes", path) for own in (of_nodes if wanted is None else wanted)
    ]:
        values["node_attributes"] = np.column_stack([of_nodes[title] for title in titles])[order]
        reading.notes.append(f"The nodes' measurements come from {name}_node_attributes.txt ({len(titles)} each).")
    if "node_labels" in tables:
        values["node_labels"] = _read_labels(tables["node_labels"], len(owner), "nodes")[order]
    if "edge_labels" in tables:
        values["edge_labels"] = _read_labels(tables["edge_labels"], len(pairs), "edges")

    reading.places = [f"graph {number}" for number in range(1, len(sizes) + 1)]
    names = [f"{name}-{number}" for number in range(1, len(sizes) + 1)]
    reading.graphs = build_graphs(names, sizes, np.argsort(order)[pairs], notes=reading.notes, **values)  # type: ignore[arg-type]
    reading.notes += [note for table in tables.values() for note in table.notes]
    return reading


def _open(path: Path) -> tuple[str, dict[str, Table]]:
    """The dataset's name, and its files as tables."""
    if path.is_dir() or _PART.fullmatch(path.name):
        folder = path if path.is_dir() else path.parent
        name, files = _find_parts(path, [file.name for file in folder.iterdir()])
        texts = [read_text(folder / file) for file in files.values()]
    else:
        with zipfile.ZipFile(folder := path) as archive:
            name, files = _find_parts(path, archive.namelist())
            texts = [decode(content, path) for content in unzip(archive, list(files.values()), path)]
    tables: dict[str, Table] = {}
    for (part, file), text in zip(files.items(), texts, strict=True):
        table = tables[part] = TextTable(folder / Path(file).name, text, DatasetOptions(comments=True))
        if any(map(mostly_numbers, table.top)):  # classes may also be words
            table.find_header(mostly_numbers)
    return name, tables


def _find_parts(path: Path, files: list[str]) -> tuple[str, dict[str, str]]:
    found = {file: own for file in sorted(files) if (own := _PART.fullmatch(re.split(r"[\\/]", file)[-1]))}
    names = [own[1]] if (own := _PART.fullmatch(path.name)) else [own[1] for own in found.values()]
    if not names:
        raise InputError(f"{path} is not a TU dataset: it has no NAME_A.txt. Unpack other files, and name the folder.")
    if len(set(map(str.lower, names))) > 1:
        raise InputError(f"{path} holds the datasets {listed(dict.fromkeys(names))}. Name the NAME_A.txt file of one.")
    parts: dict[str, str] = {}
    for file, own in found.items():
        if own[1].lower() == names[0].lower() and parts.setdefault(own[2].lower(), file) != file:
            raise InputError(f"{path} holds both {parts[own[2].lower()]} and {file}. Keep one.")
    for part in (part for part in ("A", "graph_indicator") if part.lower() not in parts):
        raise InputError(f"{path} has no {names[0]}_{part}.txt, which every TU dataset needs. Add it.")
    return names[0], parts


def _read_structure(indicator: Table, edges: Table, count: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The graph of each node and the pairs of nodes, from 0."""
    owner, pairs = indicator.counts("a graph's number"), edges.counts("a node's number")
    for table, values, each in ((indicator, owner, ["one node's graph"]), (edges, pairs, ["a node", "another"])):
        if len(values) and values.shape[1] != len(each):
            raise InputError(f"{table.place_of_row(0)} has {values.shape[1]} values. Give {' and '.join(each)}.")
    owner, pairs = owner[:, 0], pairs.reshape(-1, 2)
    last = min(MAX_GRAPHS, len(owner) + 100_000) if count is None else count
    for row in np.flatnonzero((owner < 1) | (owner > last))[:1].tolist():
        known = "" if count is None else f" There are labels for {count:,} graphs."
        raise InputError(f"{indicator.place_of_row(row)}: a node is in graph {owner[row]}.{known} Use 1 to {last:,}.")
    remedy = f"Number the nodes from 1 to {len(owner):,}, by their line in the graph indicator file."
    for row, end in np.argwhere((pairs < 1) | (pairs > len(owner))):
        raise InputError(f"{edges.place_of_row(row)}: there is no node {pairs[row, end]}. {remedy}")
    graphs = owner[pairs - 1]
    for row in np.flatnonzero(graphs[:, 0] != graphs[:, 1])[:1].tolist():
        joins = "the edge {}, {} joins graph {} and graph {}".format(*pairs[row], *graphs[row])
        raise InputError(f"{edges.place_of_row(row)}: {joins}. {remedy}")
    return owner - 1, pairs - 1


def _titled[T](part: str, columns: Iterable[T]) -> dict[str, T]:
    return {part if number == 1 else f"{part}_{number}": column for number, column in enumerate(columns, 1)}


def _read_attributes(tables: dict[str, Table], thing: str, count: int) -> dict[str, np.ndarray]:
    if (table := tables.get(f"{thing}_attributes")) is None:
        return {}
    try:
        values = table.numbers().astype(np.float64)
        _check_length(table, len(values), count, f"{thing}s")
    except InputError as error:
        raise InputError(f"{error}{' Or set `node_attributes: []` to do without them.' * (thing == 'node')}") from None
    return _titled(f"{thing}_attributes", values.T)


def _read_labels(table: Table, count: int, things: str) -> np.ndarray:
    """One label for each line, made of all its values."""
    columns = _label_columns(table, count, things)
    lines = columns[0] if len(columns) == 1 else list(map(",".join, zip(*columns, strict=True)))
    codes = {line: code for code, line in enumerate(set(lines))}
    labels = text_array([",".join(map(as_text, line.split(","))) for line in codes], str(table.path))
    return labels[np.fromiter(map(codes.__getitem__, lines), np.intp, count)]


def _label_columns(table: Table, count: int | None, things: str) -> list[list[str]]:
    """The temporal sets list a time and a label for each change, and no single label stands for such a line."""
    if isinstance(table, TextTable) and "," in table.text:
        widths = [sum(cell.count(", ") + 1 for cell in cells if cell) for _, cells in table.ragged_rows()]
        for row in (row for row, width in enumerate(widths) if width != widths[0]):
            raise InputError(
                f"{table.place_of_row(row)} has {widths[row]} values, and the first line {widths[0]}. Labels that "
                "change over time, as in the temporal sets, cannot be used. Give each line one, or remove the file."
            )
    columns = [cells for cells in table.columns() if any(cells)] or [[]]
    _check_length(table, len(columns[0]), len(columns[0]) if count is None else count, things)
    return columns


def _check_length(table: Table, found: int, count: int, things: str) -> None:
    if found != count:
        raise InputError(f"{table.path} has {found:,} rows of values, but there are {count:,} {things}. Give each one.")

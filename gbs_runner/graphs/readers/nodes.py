"""Numbering the nodes that an edge list calls by name. Names are text, unless all are plain integers."""

import unicodedata
from contextlib import suppress
from itertools import count

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.values import Place, as_number, as_text, folded, is_missing, is_number


def number_nodes(
    sources: list[str], targets: list[str], graphs: list[str] | None, place: Place
) -> tuple[list[str], list[int], list[str], np.ndarray]:
    """The names of `graphs` and their sizes, the nodes' names, and each row's pair of nodes."""
    if graphs is None:
        names, pairs = _one_graph(sources, targets, place)
        return [], [len(names)], names, pairs
    if "" in graphs:
        raise InputError(f"{place(graphs.index(''))} does not name its graph. Fill in every row.")
    groups: dict[str, list[int]] = {}
    for row, graph in enumerate(graphs):
        groups.setdefault(graph, []).append(row)
    sizes: list[int] = []
    node_names: list[str] = []
    pairs = np.empty((len(sources), 2), np.int64)
    for rows in groups.values():
        ends = [sources[row] for row in rows], [targets[row] for row in rows]
        names, own = _one_graph(*ends, lambda index, rows=rows: place(rows[index]))  # type: ignore[misc]
        pairs[rows] = own + len(node_names)
        sizes.append(len(names))
        node_names += names
    return list(groups), sizes, node_names, pairs


def _one_graph(sources: list[str], targets: list[str], place: Place) -> tuple[list[str], np.ndarray]:
    """Nodes that are numbers come in their order, and others in the order of their first edge."""
    cells = sources + targets
    cells[::2], cells[1::2] = sources, targets
    with suppress(ValueError, OverflowError):
        distinct, nodes, uses = np.unique(np.fromiter(map(int, cells), np.int64), False, True, True)
        names = list(map(str, distinct.tolist()))
        # Every other spelling of an integer, such as 01 or +1, is longer than the plain one.
        if (text := "".join(cells)).isascii() and len(text) == uses @ np.fromiter(map(len, names), np.int64):
            return names, nodes.reshape(-1, 2)
    first_seen: dict[str, int] = {}
    firsts = np.fromiter(map(first_seen.setdefault, cells, count()), np.int64, len(cells))
    spellings = [
        cell if cell.isascii() else unicodedata.normalize("NFC", cell).replace("\xa0", " ") for cell in first_seen
    ]
    names = list(dict.fromkeys(spellings))
    numbers = sum(map(is_number, names))
    alike: dict[str, str] = {}
    for name in names:
        # "NA" is a name among names (Namibia, North America) but a gap among numbers.
        is_gap = not name or (2 * numbers > len(names) and is_missing(name))
        other = alike.setdefault(name if len(name) == 1 else folded(as_text(name)), name)
        if is_gap or other != name:
            where = place(list(first_seen.values())[spellings.index(name)] // 2)
            if is_gap:
                raise InputError(f"{where} lacks one of the edge's two nodes. Add it, or remove the row.")
            raise InputError(f"{where}: is {name!r} the node {other!r}? If so, spell them alike. If not, rename one.")
    if numbers == len(names):
        names.sort(key=as_number)
    position, nodes = dict(zip(names, count())), np.empty(len(cells), np.int64)
    nodes[list(first_seen.values())] = list(map(position.__getitem__, spellings))
    return names, nodes[firsts].reshape(-1, 2)

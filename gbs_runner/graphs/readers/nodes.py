"""Numbering the nodes that an edge list calls by name. Names are text, unless all are plain integers."""

import unicodedata
from contextlib import suppress
from itertools import count

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.values import Place, as_number, as_text, folded, is_missing, is_number


def number_nodes(sources: list[str], targets: list[str], place: Place) -> tuple[list[str], np.ndarray]:
    """The nodes' names and each row's pair. Numbers come in their order, and words in that of their first edge."""
    cells = sources + targets
    cells[::2], cells[1::2] = sources, targets
    with suppress(ValueError, OverflowError):
        distinct, nodes, uses = np.unique(np.fromiter(map(int, cells), np.int64), False, True, True)
        names = list(map(str, distinct.tolist()))
        # Every other spelling of an integer, such as 01 or +1, is longer than the plain one.
        if (text := "".join(cells)).isascii() and len(text) == uses @ np.fromiter(map(len, names), np.int64):
            return names, nodes.reshape(-1, 2)
    seen: dict[str, int] = {}
    firsts = np.fromiter(map(seen.setdefault, cells, count()), np.int64, len(cells))
    spellings = [cell if cell.isascii() else unicodedata.normalize("NFC", cell).replace("\xa0", " ") for cell in seen]
    names = list(dict.fromkeys(spellings))
    numbers = sum(map(is_number, names))
    alike: dict[str, str] = {}
    for name in names:
        # "NA" is a name among names (Namibia, North America) but a gap among numbers.
        is_gap = not name or (2 * numbers > len(names) and is_missing(name))
        other = alike.setdefault(name if len(name) == 1 else folded(as_text(name)), name)
        if is_gap or other != name or "\n" in name or "\t" in name:
            where = place(list(seen.values())[spellings.index(name)] // 2)
            if other != name:
                raise InputError(f"{where}: is {name!r} the node {other!r}? Spell them alike, or rename one.")
            raise InputError(f"{where} lacks one of the edge's two nodes, as {name[:40]!r} is no name. Correct it.")
    if numbers == len(names):
        names.sort(key=as_number)
    position, nodes = dict(zip(names, count())), np.empty(len(cells), np.int64)
    nodes[list(seen.values())] = list(map(position.__getitem__, spellings))
    return names, nodes[firsts].reshape(-1, 2)

"""Numbering the nodes and graphs that an edge list calls by name. Names are text, unless all are plain integers."""

import unicodedata
from contextlib import suppress
from itertools import count

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.values import Place, as_number, folded, is_missing, is_number, normalised


def number_names(cells: list[str], place: Place) -> tuple[list[str], np.ndarray]:
    """The distinct names, and each cell's index among them. Numbers come in their order, and words as they appear."""
    with suppress(ValueError, OverflowError):
        distinct, nodes, uses = np.unique(np.fromiter(map(int, cells), np.int64), False, True, True)
        names = list(map(str, distinct.tolist()))
        # Every other spelling of an integer, such as 01 or +1, is longer than the plain one.
        if (text := "".join(cells)).isascii() and len(text) == uses @ np.fromiter(map(len, names), np.int64):
            return names, nodes
    seen: dict[str, int] = {}
    firsts = np.fromiter(map(seen.setdefault, cells, count()), np.int64, len(cells))
    spellings = [cell if cell.isascii() else unicodedata.normalize("NFC", cell).replace("\xa0", " ") for cell in seen]
    names = list(dict.fromkeys(spellings))
    numbers = sum(map(is_number, names))
    alike: dict[str, str] = {}
    for name in names:
        # "NA" is a name among names (Namibia, North America) but a gap among numbers.
        is_gap = not name or (2 * numbers > len(names) and (is_missing(name) or name.casefold() == "total"))
        other = alike.setdefault(normalised(name) if len(name) == 1 else folded(normalised(name)), name)
        if is_gap or other != name or "\n" in name or "\t" in name:
            where = place(list(seen.values())[spellings.index(name)])
            if other != name:
                raise InputError(f"{where}: is {name!r} the same as {other!r}? Spell them alike, or rename one.")
            raise InputError(f"{where} has {name[:40]!r} where a name is needed. Correct it, or remove the row.")
    if numbers == len(names):
        names.sort(key=as_number)
    position, nodes = dict(zip(names, count())), np.empty(len(cells), np.int64)
    nodes[list(seen.values())] = list(map(position.__getitem__, spellings))
    return names, nodes[firsts]

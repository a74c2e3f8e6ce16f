"""Which row of an edge list is its header, and which columns hold an edge's ends."""

import re
from collections import Counter
from itertools import chain, pairwise, permutations, takewhile

from gbs_runner.errors import InputError
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.table import Table, filled_width, mostly_numbers
from gbs_runner.graphs.values import is_missing, is_number, listed, simplified

_WORDS = "source-target from-to src-dst src-dest src-tgt start-end source-destination origin-destination"
_STEMS = ("node", "vertex", "id", "protein", "gene", "person", "user", "actor", "atom", "name")
_END_TITLES = [pair.split("-") for pair in f"{_WORDS} sender-receiver head-tail ego-alter".split()]
_END_TITLES += [[stem + first, stem + second] for stem in _STEMS for first, second in ("12", "ab", "ij", "uv")]
_LETTERS = [list(pair) for pair in ("uv", "ij", "ab", "st")]  # titles only on other evidence, as nodes are called so
_ASK = "Set `header: true` if it is a header, or `header: false` if it is an edge."
MEASURES = re.compile(r"weight|value|count|score|rating|sign|time|date|year|label|type|kind|dist|length", re.IGNORECASE)


def end_columns(cells: list[str], pairs: list[list[str]] = _END_TITLES + _LETTERS) -> tuple[int, int] | None:
    """The columns whose titles name the two ends of an edge."""
    titles = [re.sub(r"(?<=.)(node)?(id)?$", "", simplified(cell[:30]), count=1) for cell in cells[:30]]
    return next(((titles.index(a), titles.index(b)) for a, b in pairs if a in titles and b in titles), None)


def is_header(cells: list[str]) -> bool:
    """Whether the row names the two ends of an edge."""
    return not any(map(is_number, cells)) and end_columns(cells, _END_TITLES) is not None


def find_header(table: Table, options: DatasetOptions) -> None:
    """Skip only rows that cannot be edges."""
    rows = [cells for _, cells in table.head]
    uses = Counter(cell for cells in rows for cell in set(cells[:2]) if cell)
    numeric = [at for at, cell in enumerate(rows[-1] if rows else ()) if at > 1 and is_number(cell)]
    apart = [cells for (line, cells), (below, _) in pairwise(table.head) if below > line + 1]
    numbered = list(takewhile(lambda cells: "".join(cells[:2]).isdecimal(), reversed(rows)))
    # Words are no nodes where all others are whole numbers, unless they come again or a number stands beside them.
    words = [cell for cells in rows[: len(rows) - len(numbered)] for cell in cells[:2]]
    is_numbered = bool(numbered) and not any(uses[cell] > 1 for cell in words)

    def has_words(cells: list[str]) -> bool:
        """Whether the row has words where edges have numbers, and no numbers for its ends."""
        is_word = [not is_number(cell) and not is_missing(cell) for at in numeric for cell in cells[at : at + 1]]
        return any(is_word) and len(cells) == table.width and not any(map(is_number, cells[:2]))

    def is_known(cells: list[str]) -> bool:
        stem = cells[0].rstrip("1")  # nodes may well be called node1 and node2
        are_nodes = stem != cells[0] and any(name.startswith(stem) and name not in cells for name in uses)
        is_named = options.ends is not None and set(map(simplified, options.ends)) <= set(map(simplified, cells))
        return is_named or (is_header(cells) and (has_words(cells) or not are_nodes))

    def is_data(cells: list[str]) -> bool:
        if is_known(cells) or has_words(cells):
            return False
        is_wider = filled_width(cells) > table.width
        if mostly_numbers(cells) or (not is_wider and any(uses[cell] > 1 for cell in cells[:2])):
            return True
        if sum(map(bool, cells)) < 2 or (bool(numeric) and len(cells) < table.width):
            return False
        if is_numbered and uses[cells[-1]] < 1 + (not is_wider) and not any(map(is_number, cells[:2])):
            return not (len(numbered) > 2 or is_wider or end_columns(cells))  # two rows are too little evidence
        is_above_header = any(map(is_known, rows[rows.index(cells) :][:6]))
        return is_wider + (cells in apart) + is_above_header < 2

    table.find_header(is_data, is_known)
    if table.header is not None and all(map(is_number, filter(None, table.header))):
        table.header = None  # it gave the numbers of nodes and edges


def check_first_row(table: Table, sources: list[str], targets: list[str], ends: tuple[int, int]) -> None:
    """Ask where the first row could be either an edge or a header."""
    if table.has_header is not None or len(sources) + (table.header is not None) < 2:
        return
    first, edges = table.sample()[0], len(sources) - 1
    if table.header is not None:
        has_numbers = any(is_number(cell) for at, cell in enumerate(first) if at not in ends)
        both = [title for at in ends if (title := table.header[at]) and (title in sources or title in targets)]
        if both and not has_numbers:
            raise InputError(f"{table.path}: {listed(both)} in the first row is also a node. {_ASK}")
    elif not any(map(is_number, first)):
        is_alone = set(first).isdisjoint(chain(sources[1:], targets[1:]))
        if is_alone or any(map(is_header, table.sample()[1:10])):
            raise InputError(f"{table.place_of_row(0)}: {listed(first)} may be an edge or a header. {_ASK}")
    elif all(cell.isdecimal() and len(cell) < 12 for cell in first[:2]):
        counts = [int(cell) for cell in first[:3] if cell.isdecimal() and len(cell) < 12]
        if counts[0] == counts[1] and len(counts) == 3:  # Matrix Market's rows, columns and entries
            counts.pop(0)
        for size in (own for own, count in permutations(counts[:2]) if edges in (count, 2 * count)):
            nodes = {*sources[1:], *targets[1:]}
            if len(nodes) == size or all(node.isdecimal() and len(node) < 12 and int(node) <= size for node in nodes):
                raise InputError(
                    f"{table.place_of_row(0)}: {' '.join(first).strip()!r} could be an edge, or count the {size:,} "
                    f"nodes and the edges below it. {_ASK}"
                )


def guess_ends(table: Table, columns: list[list[str]], free: list[int]) -> tuple[int, int]:
    """The first two of the free columns, unless the content suggests another pair as well."""
    titles, titled = table.titles(), table.header is not None
    if len(free) < 2:
        raise InputError(f"{table.path} has no two columns of nodes. Start it with the header 'source,target'.")
    first, second, *others = free[:5]
    values = {at: set(columns[at]) - {""} for at in (free[:5] if others else ())}

    def shared(pair: tuple[int, int]) -> float:
        one, other = values[pair[0]], values[pair[1]]
        return len(one & other) / max(len(one | other), 1)

    def has_words(at: int) -> bool:
        return not all(is_number(cell) or is_missing(cell) for cell in values[at])

    for third in others:
        usual, rival = shared((first, second)), max((first, third), (second, third), key=shared)
        if MEASURES.search(titles[third]):
            continue
        if has_words(third):  # as in SIF, or where names hold the separator
            is_plausible = shared(rival) > 0 or not (usual or titled)
        elif columns[first] in ([str(row) for row in range(start, start + len(columns[first]))] for start in (0, 1)):
            rival, is_plausible = (second, third), shared((second, third)) >= max(usual, 0.5)
        else:
            is_plausible = (titled or has_words(first) or has_words(second)) and shared(rival) > usual
        if is_plausible:
            options = " or ".join(f"`ends: [{titles[a]}, {titles[b]}]`" for a, b in ((first, second), rival))
            sif = " If it is a SIF file, set `format: sif`." if rival == (0, 2) and not titled else ""
            raise InputError(
                f"{table.place_of_row(0)}: the edge could join {columns[first][0]!r} and {columns[second][0]!r}, or "
                f"{columns[rival[0]][0]!r} and {columns[rival[1]][0]!r}. Set {options}.{sif}"
            )
    if titled or others:
        table.notes.append(f"Each edge joins {titles[first]!r} and {titles[second]!r}.")
    return first, second

"""Which row of an edge list is its header, and which columns hold an edge's ends."""

import re
from collections import Counter
from itertools import pairwise, permutations, takewhile
from operator import eq

from gbs_runner.errors import InputError
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.table import Table, filled, mostly_numbers
from gbs_runner.graphs.values import is_missing, is_number, listed, simplified

_WORDS = "source-target from-to src-dst src-dest src-tgt start-end source-destination origin-destination"
_STEMS = ("node", "vertex", "id", "protein", "gene", "person", "user", "actor", "atom", "name")
_END_TITLES = [pair.split("-") for pair in f"{_WORDS} sender-receiver head-tail ego-alter".split()]
_END_TITLES += [[stem + first, stem + second] for stem in _STEMS for first, second in ("12", "ab", "ij", "uv")]
_LETTERS = [list(pair) for pair in ("uv", "ij", "ab", "st")]  # titles only on other evidence, as nodes are called so
_THINGS = re.compile(r"item|movie|product|paper|book|song|group|event|disease", re.IGNORECASE)
_is_count = re.compile(r"\d{1,11}").fullmatch
_is_real = re.compile(r"-?\d*\.\d+").match
MEASURES = re.compile(r"weight|value|count|score|rating|sign|time|date|year|label|type|kind|dist|length", re.IGNORECASE)


def end_columns(cells: list[str], pairs: list[list[str]] = _END_TITLES + _LETTERS) -> tuple[int, int] | None:
    """The columns whose titles name the two ends of an edge."""
    titles = [re.sub(r"(?<=.)(node)?(id)?$", "", simplified(cell[:30]), count=1) for cell in cells[:30]]
    return next(((titles.index(a), titles.index(b)) for a, b in pairs if a in titles and b in titles), None)


def is_header(cells: list[str]) -> bool:
    """Whether the row names the two ends of an edge."""
    return not any(map(is_number, cells)) and end_columns(cells, _END_TITLES) is not None


def read_columns(table: Table, options: DatasetOptions) -> list[list[str]]:
    """Skip the rows at the top that cannot be edges, and ask about one that could be either."""
    rows, was_titled = table.top, table.header is not None
    uses = Counter(cell for cells in rows for cell in set(cells[:2]) if cell)
    numeric = [at for at, cell in enumerate(rows[-1]) if at > 1 and is_number(cell)]
    apart = [cells for (line, cells), (below, _) in pairwise(table.head) if below > line + 1]
    numbered = [cells for cells in rows if any(map(is_number, cells[:2]))]
    are_numbers = bool(numbered) and all("".join(cells[:2]).isdecimal() for cells in numbered if cells not in apart)

    def is_title(cells: list[str]) -> bool:
        """Whether the row is no edge, whatever the nodes are called."""
        is_wider, is_node = len(filled(cells)) > table.width, any(uses[cell] > 1 for cell in cells[:2])
        if (len(cells) == 1 and table.has_header is not False) or is_known(cells) or has_words(cells):
            return True
        if mostly_numbers(cells) or (is_node and not is_wider):
            return False
        is_narrow = sum(map(bool, cells)) < 2 or (bool(numeric) and len(cells) < table.width)
        is_above_header = any(map(is_known, rows[rows.index(cells) :][:6]))
        is_unlike = are_numbers and not is_node and cells not in numbered
        return is_narrow or is_wider + (cells in apart) + is_above_header + is_unlike > 1

    def has_words(cells: list[str]) -> bool:
        """Whether the row has words where edges have numbers, and no numbers for its ends."""
        is_word = [not is_number(cell) and not is_missing(cell) for at in numeric for cell in cells[at : at + 1]]
        return any(is_word) and len(cells) == table.width and not any(map(is_number, cells[:2]))

    def is_known(cells: list[str]) -> bool:
        stem = cells[0].rstrip("1")  # nodes may well be called node1 and node2
        are_nodes = stem != cells[0] and any(name.startswith(stem) and name not in cells for name in uses)
        is_named = options.ends is not None and set(map(simplified, options.ends)) <= set(map(simplified, cells))
        return is_named or (is_header(cells) and (has_words(cells) or not are_nodes))

    # Two words above nothing but numbered nodes are a header, if enough rows show it or they are usual titles.
    words = [cells for cells in rows if not is_title(cells) and not any(map(is_number, cells))]
    is_evident = len(words) == 1 and (len(numbered) > 2 or end_columns(words[0]))
    header = words if are_numbers and (is_evident or table.has_header) else []
    table.find_header(lambda cells: not is_title(cells) and cells not in header, is_known)
    if table.header is not None and not was_titled and all(map(is_number, filled(table.header))):
        table.header = None  # it gave the numbers of nodes and edges
    signs = ",;|" if ".csv" in str(table.path).lower() else ",;| "
    if table.header is None and not options.separator and table.separator in signs and table.unit == "line":
        for sign in (own for own in signs if {own in "".join(cells[:2]) for cells in table.sample} == {True}):
            if sign != table.separator:
                raise InputError(f"{table.path}: set `separator` to {table.separator!r} or {sign!r}. Both fit.")
    columns = table.columns()
    if table.has_header is None and table.sample and (doubt := _doubt(table, columns)):
        raise InputError(f"{doubt}. Set `header: true` if it is a header, or `header: false` if it is an edge.")
    return columns


def _doubt(table: Table, columns: list[list[str]]) -> str | None:
    """Why the first row could be either an edge or a header, in the light of the whole file."""
    first, edges = table.sample[0], len(columns[0]) - 1
    if table.header is not None:
        both = [title for title in table.header[:2] if title and any(title in cells for cells in columns[:2])]
        if both and not any(map(is_number, first[2:])):
            return f"{table.path}: {listed(both)} in the first row is also a node"
    elif edges and not any(map(is_number, first)):
        if not any(cell in cells[1:] for cell in first for cells in columns[:2]) or any(map(is_header, table.sample)):
            return f"{table.place_of_row(0)}: {listed(first)} may be an edge or a header"
    elif edges and len(counts := [int(cell) for cell in takewhile(_is_count, first[:3])]) > 1:
        counts = counts[1:] if counts[1:2] == counts[:1] and counts[2:] else counts[:2]  # rows, columns and entries
        for size, count in (pair for pair in permutations(counts, 2) if edges in (pair[1], 2 * pair[1])):
            pairs = set(map(frozenset, zip(columns[0][1:], columns[1][1:], strict=True)))
            nodes = set[str]().union(*pairs)
            is_odd = not nodes.issuperset(first[:2]) or frozenset(first[:2]) in pairs  # as an edge
            are_within = all(_is_count(node) and int(node) <= size for node in nodes)
            fits = len(nodes) <= size and (are_within or (len(nodes) == size and nodes.isdisjoint(first[:2])))
            if fits and count in (edges, len(pairs)) and (size == counts[0] or is_odd):
                return f"{table.place_of_row(0)}: {listed(first)} may be an edge, or count the nodes and edges below"
    return None


def guess_ends(table: Table, columns: list[list[str]], free: list[int], is_bipartite: bool) -> tuple[int, int]:
    """The first two of the free columns, unless the content suggests another reading as well."""
    titles, titled = table.titles(), table.header is not None
    if len(free) < 2:
        raise InputError(f"{table.path} has no two columns of nodes. Start it with the header 'source,target'.")
    first, second, *others = free[:5]
    rivals = [at for at in others if not MEASURES.search(titles[at]) and not all(map(_is_real, columns[at][:9]))]
    values = {at: set(columns[at]) - {""} for at in ((first, second, *rivals) if rivals or titled else ())}
    has_words = {at: not all(is_number(cell) or is_missing(cell) for cell in values[at]) for at in values}

    def shared(pair: tuple[int, int]) -> float:
        """The share of names that both columns hold, or -1 for words beside numbers."""
        one, other = values[pair[0]], values[pair[1]]
        return len(one & other) / max(len(one | other), 1) or -(has_words[pair[0]] != has_words[pair[1]])

    def has_loops(one: int, other: int) -> bool:
        return any(map(eq, columns[one], columns[other], strict=True))

    if table.separator == " " and not titled and others and "" in (cells := columns[others[0]]):
        raise InputError(
            f"{table.place_of_row(cells.index(''))} has fewer values than others. Put quotes around names with spaces, "
            "or set `ends: [column 1, column 2]` if each row starts with one edge, or `format: sif`."
        )
    for third in rivals:
        usual, rival = shared((first, second)), max((first, third), (second, third), key=shared)
        if has_words[third]:  # as in SIF, or where names hold the separator
            is_plausible = shared(rival) > 0 or shared(rival) + (not titled) > usual <= 0
        elif titled or has_words[first] or has_words[second]:
            is_plausible = shared(rival) > usual
        else:  # the first column may number the edges, or the graphs
            counts_rows = all(cell in (str(row), str(row + 1)) for row, cell in enumerate(columns[first]))
            is_id = (counts_rows and len(values[first]) == len(columns[first])) or has_loops(first, second)
            rival = second, third
            is_plausible = is_id and shared(rival) >= max(usual, 0.5) and not has_loops(*rival)
        if is_plausible:
            options = " or ".join(f"`ends: [{titles[a]}, {titles[b]}]`" for a, b in ((first, second), rival))
            sif = " If it is a SIF file, set `format: sif`." if rival == (0, 2) and not titled else ""
            raise InputError(
                f"{table.place_of_row(0)}: the edge could join {columns[first][0]!r} and {columns[second][0]!r}, or "
                f"{columns[rival[0]][0]!r} and {columns[rival[1]][0]!r}. Set {options}.{sif}"
            )
    one, other = titles[first], titles[second]
    are_unlike = bool(_THINGS.search(one)) != bool(_THINGS.search(other))
    if titled and not is_bipartite and shared((first, second)) > 0 and are_unlike:
        raise InputError(
            f"{table.path}: the same names stand under {one!r} and {other!r}. "
            f"Set `ends: [{one}, {other}]` if they are the same nodes, or `bipartite: true` if not."
        )
    table.notes += [f"Each edge joins {one!r} and {other!r}."] * bool(titled or others)
    return first, second

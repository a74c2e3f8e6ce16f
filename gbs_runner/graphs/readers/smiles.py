"""Tables with one molecule on each row, as SMILES."""

import re
from itertools import zip_longest

from gbs_runner.errors import InputError
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.delimited import EXTENSION, SPACES, TextTable
from gbs_runner.graphs.readers.reading import Reading, accept_options, name_rank
from gbs_runner.graphs.readers.table import Table
from gbs_runner.graphs.values import find_name, is_missing, is_number, listed, simplified
lazy from gbs_runner.graphs.molecules import from_smiles

# Only the alphabet of SMILES, to tell columns apart without RDKit. RDKit judges each molecule.
_ATOM = r"\[[^\]\s]+\]|Cl|Br|[BCNOPSFIbcnops*]"
_SHAPE = re.compile(rf"(?:{_ATOM})(?:{_ATOM}|[-=#$:/\\.()%\d<>~])*+(?: \|.*\|)?")
# "n1" and "boss" are written in that alphabet too, but a ring's digit comes twice, and aromatic atoms need a ring.
_WORD = re.compile(r"[A-Za-z]+[-.]?\d+|(?=.*[bcnops])[A-Za-z]++")


def _looks_like_smiles(cell: str) -> bool:
    return _SHAPE.fullmatch(cell) is not None and _WORD.fullmatch(cell) is None


def is_smiles_title(cell: str) -> bool:
    """Whether the cell titles a column as SMILES."""
    return len(cell) < 40 and ("smiles" in cell.casefold() or simplified(cell) in ("smi", "smile"))


def smiles_columns(rows: list[list[str]]) -> list[int]:
    """The columns in which most cells look like SMILES."""
    found = []
    for at, column in enumerate(zip_longest(*rows, fillvalue="")):
        likely = list(filter(_looks_like_smiles, cells := [cell for cell in column if not is_missing(cell)]))
        found += [at] * (2 * len(likely) >= len(cells) and any(len(cell) > 2 for cell in likely))
    return found


def read_table(table: Table, options: DatasetOptions) -> Reading:
    """One graph for each row. A row whose molecule RDKit rejects is excluded, with RDKit's reason."""
    accept_options(options, table.path, "molecules", "smiles")
    if isinstance(table, TextTable):
        text = re.sub(rf"\t(?={EXTENSION})", " ", table.text)
        words = [re.sub(f" {EXTENSION}", "", cells[0]).split() for cells in table.top[-2:] if table.separator == ","]
        has_name = any(len(own) > 1 and len(own[0]) > 2 and _looks_like_smiles(own[0]) for own in words)
        if has_name or text != table.text:  # "OCCO 1,2-ethanediol"
            table = TextTable(table.path, text, options.model_copy(update={"separator": SPACES * has_name}))
    _find_header(table, options)
    reading = Reading(table.path, notes=table.notes)
    if not table.sample:
        return reading
    # Daylight's layout: the SMILES, a space, and the rest of the line is its name.
    is_daylight = table.separator == SPACES and table.header is None and not _has_numeric_tail(table.sample)
    titles = ["smiles", "name"] if is_daylight else table.titles()
    column = 0 if is_daylight else _choose_column(table, titles, options, reading.notes)
    name_column = _name_column(table, titles, column)
    if table.header is None and name_column is not None:
        titles[name_column] = "name"

    named = ((line, [cells[0], " ".join(cells[1:])]) for line, cells in table.ragged_rows())
    rows = list(named if is_daylight else table.rows())
    for line, cells in rows:
        text, place = cells[column], f"{table.unit} {line}"
        name = (cells[name_column] if name_column is not None else "") or text or place
        if is_missing(text):
            reading.add(Graph.empty(name), place, "no SMILES")
        else:
            reading.add_molecule(from_smiles, text, name, place)
    columns = {title: [cells[at] for _, cells in rows] for at, title in enumerate(titles)}
    reading.columns = {title: cells for title, cells in columns.items() if any(cells) or title in (table.header or ())}
    reading.used = {titles[at] for at in (column, name_column, 0 if table.is_indexed else None) if at is not None}
    return reading


def _has_numeric_tail(rows: list[list[str]]) -> bool:
    """Whether each row is a SMILES and the same number of values, of which the last is a number but no identifier."""
    last = [row[-1] for row in rows]
    are_ids = len(set(last)) == len(last) > 2 and all(map(str.isdigit, last))
    return len(set(map(len, rows))) == 1 and not are_ids and all(is_number(own) or is_missing(own) for own in last)


def _find_header(table: Table, options: DatasetOptions) -> None:
    def is_header(cells: list[str]) -> bool:
        is_titled = any(map(is_smiles_title, cells)) and not any(_looks_like_smiles(c) and len(c) > 3 for c in cells)
        return is_titled or (options.smiles is not None and simplified(options.smiles) in map(simplified, cells))

    columns = smiles_columns(table.top) or [0]

    def is_data(cells: list[str]) -> bool:
        # A mistyped SMILES on the first row must not pass for a header: it has a number beside it, or SMILES's signs.
        own = [cells[column] for column in columns if column < len(cells)]
        has_number = table.separator != SPACES and any(map(is_number, cells))
        return has_number or any(_looks_like_smiles(cell) or re.match(r"[CcNnO]\S*[=(\d]\S*$", cell) for cell in own)

    table.find_header(is_data, is_header)


def _choose_column(table: Table, titles: list[str], options: DatasetOptions, notes: list[str]) -> int:
    if options.smiles is not None:
        return titles.index(find_name(options.smiles, titles, "smiles", table.path))
    titled = [column for column, title in enumerate(titles) if is_smiles_title(title)]
    by_content = [column for column in smiles_columns(table.sample) if column < len(titles)]
    found = [column for column in titled if column in by_content] or titled or by_content
    found = found or [0] * (table.header is None or len(titles) == 1)
    if len(found) != 1:
        problem = "several columns of SMILES" if found else "no evident column of SMILES"
        choices = [titles[column] for column in found] or titles
        raise InputError(f"{table.path} has {problem}. Set `smiles` to one of {listed(choices)}.")
    if len(titles) > 1:
        notes.append(f"The SMILES come from {titles[found[0]]!r}.")
    return found[0]


def _name_column(table: Table, titles: list[str], smiles_column: int) -> int | None:
    others = [column for column in range(len(titles)) if column != smiles_column]
    ranked = [(rank, column) for column in others if (rank := name_rank(titles[column])) is not None]
    if ranked or table.header is not None:
        return min(ranked, default=(0, None))[1]
    words = {at: {own for row in table.sample for own in row[at : at + 1] if not is_number(own)} for at in others}
    return next((at for at in others if sum(not is_missing(own) for own in words[at]) == len(table.sample)), None)

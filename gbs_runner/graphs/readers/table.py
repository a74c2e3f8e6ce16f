"""A table's layout: every row is data, or is named as the header or a title because it cannot be data."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.values import is_missing, is_number

type Row = tuple[int, list[str]]
"""A line's number, and its cells without the spaces around them."""
type RowTest = Callable[[list[str]], bool]

SAMPLE = 40  # rows that decide the layout


def mostly_numbers(cells: list[str]) -> bool:
    """Whether a row is numeric data, perhaps with a mistake in it, rather than a title or a header."""
    filled = [cell for cell in cells if cell]
    numeric = [is_number(cell) or cell.casefold() in ("nan", "inf", "-inf") for cell in filled]
    return bool(filled) and (numeric[0] or 2 * sum(numeric) > len(filled) or all(map(is_missing, filled)))


def filled_width(cells: list[str]) -> int:
    """How many cells a row has without the empty ones at its end."""
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1]), 0)


class Table:
    """Rows of text.

    Attributes:
        head: The first rows, with any title and header.
        width: How many cells most rows have.
        header: The columns' titles, once `find_header` has found any.
        has_header: What the user, or the format, says about that.
        notes: The rows that are not read as data.
    """

    separator = ","

    def __init__(
        self, path: Path | str, rows: Sequence[Row], has_header: bool | None = None, unit: str = "line"
    ) -> None:
        self.path, self.has_header, self.unit, self._rows = path, has_header, unit, rows
        self.head = list(rows[:SAMPLE])
        self.width = max((len(cells) for _, cells in self.head), default=1)
        self.header: list[str] | None = None
        self.notes: list[str] = []
        self._start = 0  # the number of the first row of data

    def place(self, line: int) -> str:
        """A row by its number, for messages."""
        return f"{self.path}, {self.unit} {line}"

    def place_of_row(self, row: int) -> str:
        """Where the row of data with this index stands."""
        return self.place(next(islice(self.rows(ragged=True), row, None))[0])

    def note(self, line: int, role: str) -> None:
        """Account for a row that is not data."""
        if len(self.notes) < 20:
            self.notes.append(f"{self.unit.title()} {line} of {Path(self.path).name} is {role}.")

    def find_header(self, is_data: RowTest, is_header: RowTest = lambda cells: False) -> None:
        """Find where the data starts, and the header if there is one.

        Args:
            is_data: Whether a row could be data. No such row is skipped unless the user says so.
            is_header: Whether a row holds titles that the reader knows.
        """
        if self.header is not None or not self.head:
            return
        rows = [cells for _, cells in self.head]
        usual = Counter(map(filled_width, rows)).most_common(1)[0][0]
        wide = [
            at
            for at, cells in enumerate(rows)
            if usual == 1 or sum(map(bool, cells)) > 1 or (len(cells) == 2 and not cells[0])
            if len(cells) >= usual
            and (filled_width(cells) <= self.width or (self.separator != " " and is_header(cells)))
        ]
        start = next((at for at, cells in enumerate(rows) if is_data(cells)), len(rows))
        known = [at for at in wide if is_header(rows[at]) and (at <= start or self.has_header)]
        # A title such as "SMILES, version 2" gives way to the header below it.
        known = [at for at in known if at + 1 not in known or rows[at + 1] == rows[at] or is_data(rows[at + 1])]
        above = [at for at in wide if at < start and any(map(str.isalnum, "".join(rows[at])))]
        if self.has_header is False:
            header, start = None, min([start, *wide[:1]])
        elif known or above:
            # No row of words is data among numbers. Among words, those below the header may be.
            header = known[0] if known else above[-1 if start < len(rows) and mostly_numbers(rows[start]) else 0]
            start = start if not known and start < len(rows) and mostly_numbers(rows[start]) else header + 1
        else:
            header = start if self.has_header and start < len(rows) else None
            start += header is not None
        for at, (line, cells) in enumerate(self.head[:start]):
            if at != header:
                self.note(line, "skipped as a title")
            elif not known and not self.has_header:
                self.note(line, "read as the header")
            self.header, self._start = cells if at == header else self.header, line + 1

    def titles(self) -> list[str]:
        """A distinct name for each column: its title, or "column 3"."""
        seen: Counter[str] = Counter()
        names = []
        for position, title in enumerate(self.header or [""] * self.width, 1):
            seen[title] += 1
            names.append(
                (title and (title if seen[title] == 1 else f"{title} ({seen[title]})")) or f"column {position}"
            )
        return names

    @property
    def is_indexed(self) -> bool:
        """Whether the first column is a data frame's index, which has no title."""
        return self.header is not None and not self.header[0]

    def sample(self) -> list[list[str]]:
        """The cells of the first rows of data."""
        return [cells for line, cells in self.head if line >= self._start]

    def rows(self, *, ragged: bool = False) -> Iterator[Row]:
        """The rows of data, each with one cell for every column unless `ragged`."""
        width = len(self.titles())
        for line, cells in self._data():
            if len(cells) != width and not ragged:
                if any(cells[width:]):
                    raise InputError(
                        f"{self.place(line)} has {filled_width(cells)} values, but the table has {width} "
                        f"column{'s' * (width > 1)}: {self.separator.join(cells)[:80]!r}. Remove the extra ones, put "
                        "quotes around a value that holds the separator, or start a comment with #."
                    )
                cells = cells[:width] + [""] * (width - len(cells))
            yield line, cells

    def columns(self) -> list[list[str]]:
        """The cells of `rows`, column by column."""
        rows = [cells for _, cells in self.rows()]
        return [[cells[column] for cells in rows] for column in range(len(self.titles()))]

    def plain_numbers(self) -> np.ndarray | None:
        """The data as an array, if that needs no look at single cells."""
        return None

    def _data(self) -> Iterator[Row]:
        return (row for row in self._rows if row[0] >= self._start)

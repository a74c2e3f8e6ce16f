"""A table's layout: every row is data, or is named as the header or a title because it cannot be data."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.values import is_missing, is_number, parse_numbers

type Row = tuple[int, list[str]]  # a line's number, and its cells without the spaces around them
type Rows = Callable[[], Iterable[Row]]
type RowTest = Callable[[list[str]], bool]

SAMPLE = 40  # rows that decide the layout


def mostly_numbers(cells: list[str]) -> bool:
    """Whether a row is numeric data, perhaps with a mistake in it, rather than a title or a header."""
    filled = [cell for cell in cells if cell]
    numeric = [is_number(cell) or cell.casefold() in ("nan", "inf", "-inf") for cell in filled]
    return bool(filled) and (numeric[0] or 2 * sum(numeric) > len(filled) or all(map(is_missing, filled)))


def filled(cells: list[str]) -> list[str]:
    """A row without the empty cells at its end."""
    return cells[: next((width for width in range(len(cells), 0, -1) if cells[width - 1]), 0)]


class Table:
    """Rows of text. `has_header` is what the user says, and `header` what the format or `find_header` gives."""

    separator = ","

    def __init__(self, path: Path | str, rows: Rows, has_header: bool | None, unit: str, titles: Sequence[str] = ()):
        self.path, self.has_header, self.unit, self._rows = path, has_header, unit, rows
        self.header = list(titles) or None
        self.head = [(-1, list(titles))] * bool(titles) + list(islice(rows(), SAMPLE))  # with any title and header
        self.width = max(map(len, self.top), default=1)
        self.notes: list[str] = []
        self._start = 0  # the number of the first row of data

    @property
    def top(self) -> list[list[str]]:
        """The cells of `head`."""
        return [cells for _, cells in self.head]

    @property
    def sample(self) -> list[list[str]]:
        """The cells of the first rows of data."""
        return [cells for line, cells in self.head if line >= self._start]

    @property
    def is_indexed(self) -> bool:
        """Whether the first column is a data frame's index, which has no title."""
        return self.header is not None and not self.header[0]

    def place(self, line: int) -> str:
        """A row by its number, for messages."""
        return f"{self.path}, {self.unit} {line}"

    def place_of_row(self, row: int) -> str:
        """Where the row of data with this index stands."""
        return self.place(next(islice(self.ragged_rows(), row, None))[0])

    def note(self, line: int, role: str) -> None:
        """Account for a row that is not data."""
        if len(self.notes) < 20:
            self.notes.append(f"{self.unit.title()} {line} of {Path(self.path).name} is {role}.")

    def find_header(self, is_data: RowTest, is_header: RowTest = lambda cells: False) -> None:
        """Start at the first row that could be data, or below the row whose titles the reader knows."""
        if self.header is not None or not (rows := self.top):
            return
        usual = Counter(len(filled(cells)) for cells in rows).most_common(1)[0][0]
        wide = [
            at
            for at, cells in enumerate(rows)
            if len(cells) >= usual and (usual == 1 or any(cells[1:]))
            if len(filled(cells)) <= self.width or (self.separator != " " and is_header(cells))
        ]
        start = next((at for at, cells in enumerate(rows) if is_data(cells)), len(rows))
        known = [at for at in wide if is_header(rows[at]) and (at <= start or self.has_header)]
        # A title such as "SMILES, version 2" gives way to the header below it.
        known = [at for at in known if at + 1 not in known or rows[at + 1] == rows[at] or is_data(rows[at + 1])]
        above = [at for at in wide if at < start and any(map(str.isalnum, "".join(rows[at])))]
        if self.has_header is False:
            header, start = None, min([start, *wide[:1]])
        elif above and not known and start < len(rows) and mostly_numbers(rows[start]):
            header = above[-1]  # no row of words is data among numbers
        elif found := known or above or [start] * bool(self.has_header):
            header, start = found[0], found[0] + 1
        else:
            header = None
        for at, (line, cells) in enumerate(self.head[:start]):
            self.header = cells if at == header else self.header
            if at != header or not known:
                self.note(line, "read as the header" if at == header else "skipped as a title")
        self._start = self.head[start][0] if start < len(rows) else self.head[-1][0] + 1

    def titles(self) -> list[str]:
        """A distinct name for each column: its title, or "column 3"."""
        names: dict[str, None] = {}
        for position, title in enumerate(self.header or [""] * self.width, 1):
            names[title if title and title not in names else f"{title or 'column'} {position}"] = None
        return list(names)

    def ragged_rows(self) -> Iterator[Row]:
        """The rows of data as they stand."""
        return (row for row in self._rows() if row[0] >= self._start)

    def rows(self) -> Iterator[Row]:
        """The rows of data, each with one cell for every column."""
        width = len(self.titles())
        for line, cells in self.ragged_rows():
            if len(cells) > width and any(cells[width:]):
                raise InputError(
                    f"{self.place(line)} has {len(filled(cells))} values, but the table has {width} "
                    f"column{'s' * (width > 1)}: {self.separator.join(cells)[:80]!r}. Remove the extra ones, put "
                    "quotes around a value that holds the separator, or start a comment with #."
                )
            yield line, cells if len(cells) == width else (cells + [""] * width)[:width]

    def columns(self) -> list[list[str]]:
        """The cells of `rows`, column by column."""
        cells, width = [cell for _, row in self.rows() for cell in row], len(self.titles())
        return [cells[at::width] for at in range(width)]

    def numbers(self, skipped: Sequence[int] = ()) -> np.ndarray:
        """All data but the skipped columns, as a 2-D array. An error names the line and the value."""
        columns = self.columns()
        width = max(len(filled(self.header or [])), len(filled(["x" * any(cells) for cells in columns])))
        columns = [cells for at, cells in enumerate(columns[:width]) if at not in skipped]
        cells, width = list(chain.from_iterable(zip(*columns, strict=True))), max(len(columns), 1)
        return parse_numbers(cells, lambda index: self.place_of_row(index // width)).reshape(-1, width)

    def counts(self, meaning: str, skipped: Sequence[int] = ()) -> np.ndarray:
        """The same as int32, none of them negative. `meaning` says what one number is, for messages."""
        values = self.numbers(skipped)
        if (wrong := ~are_counts(values)).any():
            place, value = self.place_of_row(np.argwhere(wrong)[0, 0]), values[wrong][0]
            raise InputError(f"{place}: {value:.12g} is not {meaning}. Write a whole number of at most 9 digits.")
        return values.astype(np.int32, copy=False)


def are_counts(values: np.ndarray) -> np.ndarray:
    """Which values are whole numbers from 0 that int32 can hold."""
    return (values >= 0) & (values < np.float64(1e9)) & (values.dtype.kind != "f" or values == np.rint(values))

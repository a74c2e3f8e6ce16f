"""The one reader of delimited text: it finds the separator and the header, and skips titles and empty rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.readers.files import lines_of, read_text
from gbs_runner.graphs.readers.separators import SPACES, find_separator, usual_width
from gbs_runner.graphs.values import is_missing, is_number

Row = tuple[int, list[str]]
"""A line number, and the cells without the spaces around them."""

MAX_LINES = 3_000_000  # tables of plain numbers have only the limit on a file's size
MAX_LINE = 1_000_000
_SAMPLE = 40  # rows that decide the layout
_TOP = 10_000  # lines in which they are looked for
_QUOTED = re.compile(r'"[^"]*"')
_WORD = re.compile(r'"([^"]*)"|(\S+)')


def mostly_numbers(cells: list[str]) -> bool:
    """Whether a row is numeric data, perhaps with a mistake in it, rather than a title or a header."""
    filled = [cell for cell in cells if cell]
    numeric = [is_number(cell) or cell.casefold() in ("nan", "inf", "-inf") for cell in filled]
    return bool(filled) and (numeric[0] or 2 * sum(numeric) > len(filled) or all(map(is_missing, filled)))


class Table:
    """Delimited text.

    Attributes:
        separator: One character; SPACES for any run of white space.
        width: How many cells most rows have.
        head: The first rows, with any title and header.
        header: The columns' titles, once `find_header` has found any.
    """

    def __init__(self, path: Path | str, text: str | None = None, separator: str | None = None) -> None:
        self.path = path
        self.text = read_text(Path(path)) if text is None else text
        self.header: list[str] | None = None
        self.skipped: list[int] = []
        self._start = 0  # how many lines stand before the data
        self._comments: list[tuple[int, str]] = []
        if declared := re.match(r'"?sep=(.)"?\n', self.text):  # Excel's hint
            separator, self._start = declared[1], 1
        filled = (line for line in islice(lines_of(self.text), self._start, _TOP) if line.strip(' \t,;|"'))
        top = list(islice(filled, 10 * _SAMPLE if self.text[:1] in "#%" else _SAMPLE))
        for line in top:
            _terminated(line, path)
        sample = [line.strip(" ") for line in top if line[0] not in "#%"][:_SAMPLE] or top
        sample = [_QUOTED.sub("x", line) if '"' in line else line for line in sample]
        self.separator = separator or find_separator(sample)
        self.width = usual_width(sample, self.separator)
        self.head = list(islice(self._all_rows(_TOP), _SAMPLE))

    def place(self, line: int) -> str:
        """A line, for messages."""
        return f"{self.path}, line {line}"

    def find_header(
        self, is_data: Callable[[list[str]], bool], is_header: Callable[[list[str]], bool] = lambda cells: False
    ) -> None:
        """Find where the data starts, and the header if there is one.

        Args:
            is_data: Whether a row is surely neither a title nor a header.
            is_header: Whether a row is surely the header.
        """
        if not self.head:
            return
        usual = Counter(filled_width(cells) for _, cells in self.head).most_common(1)[0][0]

        def is_wide(cells: list[str]) -> bool:
            return usual == 1 or sum(map(bool, cells)) > 1 or (len(cells) == 2 and not cells[0])

        def fits(cells: list[str]) -> bool:
            return is_wide(cells) and usual <= len(cells) and filled_width(cells) <= self.width

        def is_titles(cells: list[str]) -> bool:
            return is_wide(cells) and is_header(cells) and (self.separator != SPACES or len(cells) >= usual)

        above: list[Row] = []
        for index, (line, cells) in enumerate(self.head):
            # A title such as "SMILES, version 2" gives way to the header below it.
            below = [row for _, row in self.head[index + 1 : index + 2] if row != cells and not is_data(row)]
            if is_titles(cells) and not any(map(is_titles, below)):
                self._take_header(line, cells, above)
                return
            if is_data(cells):
                self._start = line - 1
                break
            above.append((line, cells))
        else:  # nothing is surely data, so the first full row is the header
            first = next((index for index, (_, cells) in enumerate(above) if fits(cells)), 0)
            self._take_header(*above[first], above[:first])
            return
        full = [index for index, (_, cells) in enumerate(above) if fits(cells)]
        if full:
            # Rows of numbers are never mistaken for text, so their header is the row just above them.
            first = full[-1] if mostly_numbers(self.head[len(above)][1]) else full[0]
            self._take_header(*above[first], above[:first])
            return
        self.skipped = [line for line, _ in above]
        for line, comment in self._comments:  # NumPy and SNAP write the header as a comment
            cells = [cell.strip() for cell in comment.lstrip("#% \t").split(self.separator.strip() or None)]
            if line <= self._start and len(cells) == self.width and is_header(cells):
                self.header = cells

    def _take_header(self, line: int, cells: list[str], titles: list[Row]) -> None:
        self.header, self._start = cells, line
        self.skipped = [line for line, _ in titles]

    def notes(self) -> list[str]:
        """What was taken for a title."""
        return [f"Line {line} of {Path(self.path).name} was skipped as a title." for line in self.skipped]

    def titles(self) -> list[str]:
        """A distinct name for each column: its title, or "column 3"."""
        seen: Counter[str] = Counter()
        names = []
        for position, title in enumerate(self.header or [""] * self.width, 1):
            seen[title] += 1
            names.append(
                f"column {position}" if not title else title if seen[title] == 1 else f"{title} ({seen[title]})"
            )
        return names

    def sample(self) -> list[list[str]]:
        """The cells of the first rows of data."""
        return [cells for line, cells in self.head if line > self._start]

    def rows(self, *, ragged: bool = False) -> Iterator[Row]:
        """The rows of data, each with one cell for every column unless `ragged`."""
        width = len(self.header) if self.header else self.width
        self._check_length()
        for line, cells in self._data_rows():
            if len(cells) != width and not ragged:
                if any(cells[width:]):
                    raise InputError(
                        f"{self.place(line)} has {filled_width(cells)} values, but the table has {width} "
                        f"column{'s' * (width > 1)}: {self.separator.join(cells)[:80]!r}. "
                        "Remove the extra ones, or put quotes around a value that holds the separator."
                    )
                cells = cells[:width] + [""] * (width - len(cells))
            yield line, cells

    def columns(self) -> list[list[str]]:
        """The cells of `rows`, column by column."""
        self._check_length()
        body, width = self.body(), len(self.titles())
        cells = None if any(sign in body for sign in '"#%') else self.parse_plain(object)
        if cells is not None and cells.shape[1] == width:
            columns = [list(map(str.strip, column)) for column in cells.T.tolist()]
            if "" not in columns[0] and not (self.header and self.header[0] in columns[0]):
                return columns
        rows = [cells for _, cells in self.rows()]
        return [[cells[column] for cells in rows] for column in range(width)]

    def place_of_row(self, row: int) -> str:
        """Where the row of data with this index stands."""
        return self.place(next(islice(self._data_rows(), row, None))[0])

    def body(self) -> str:
        """The text below the header."""
        return "".join(self.text.split("\n", self._start)[self._start :])

    def parse_plain(self, dtype: type) -> np.ndarray | None:
        """The data through NumPy's parser, or None if its rows differ in length or do not fit the type."""
        lines = islice(lines_of(self.text), self._start, None)
        separator = None if self.separator == SPACES else self.separator
        try:
            return np.loadtxt(lines, dtype, comments=None, delimiter=separator, ndmin=2) if self.sample() else None
        except ValueError, TypeError:
            return None

    def _check_length(self) -> None:
        if self.text.count("\n") > MAX_LINES:
            raise InputError(
                f"{self.path} has over {MAX_LINES:,} lines, the limit for a table of anything but plain numbers. "
                "Split it."
            )

    def _data_rows(self) -> Iterator[Row]:
        """The rows, without the headers of files that were joined end to end."""
        repeated = self.header if self.header and not mostly_numbers(self.header) else None
        return (row for row in self._all_rows() if row[1] != repeated)

    def _all_rows(self, stop: int | None = None) -> Iterator[Row]:
        """Every row from the start of the data that is neither empty nor a comment."""
        start = self._start
        lines = islice(lines_of(self.text), start, stop)
        if self.separator == SPACES:
            for number, line in enumerate(lines, start + 1):
                line = line.partition(" # ")[0]
                cells = [quoted or bare for quoted, bare in _WORD.findall(line)] if '"' in line else line.split()
                if any(cells) and not (cells[0][:1] in "#%" and self._is_comment(number, line, cells)):
                    yield number, cells
            return
        terminated = (_terminated(line, self.path) for line in lines)
        reader = csv.reader(terminated, delimiter=self.separator, skipinitialspace=True)
        number = start + 1
        try:
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                if reader.line_num + start > number:
                    self._check_quotes(number, raw)
                if any(cells) and not (
                    cells[0][:1] in "#%" and self._is_comment(number, self.separator.join(raw), cells)
                ):
                    yield number, cells
                number = start + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self.place(number)}: {error}. Is a closing quote missing?") from None

    def _check_quotes(self, line: int, cells: list[str]) -> None:
        """A stray quote swallows the rows after it, which must not pass for one long cell."""
        for cell in cells:
            later = cell.rstrip("\n").split("\n")[1:]
            if later and all(text.count(self.separator) >= self.width - 1 for text in later[:2] if text):
                raise InputError(f"{self.place(line)}: a quote opens here and does not close on the line. Close it.")

    def _is_comment(self, line: int, text: str, cells: list[str]) -> bool:
        # "#12,CCO,1" and "#,smiles,label" are rows of a table.
        marked = cells[0][:1] in ("#", "%") and cells[0].casefold() != "#n/a"
        is_row = self.separator != SPACES and len(cells) == self.width > 1 and cells[0][1:2] != " "
        if marked and not is_row and len(self._comments) < 10 * _SAMPLE:
            self._comments.append((line, text))
        return marked and not is_row


def _terminated(line: str, path: object) -> str:
    """The line with its line feed, so that a cell can go on inside quotes."""
    if len(line) > MAX_LINE:
        raise InputError(f"{path} has a line of over {MAX_LINE:,} characters. A table has one row on each line.")
    return line + "\n"


def filled_width(cells: list[str]) -> int:
    """How many cells a row has without the empty ones at its end."""
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return width

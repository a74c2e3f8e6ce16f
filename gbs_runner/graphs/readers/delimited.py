"""Delimited text: its separator and its comments.

`csv` splits the rows, and `numpy.loadtxt` those of a regular table. polars would take longer to import than a small
file takes to inspect, and it knows neither runs of spaces nor the line on which a row stands.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, tee
from pathlib import Path

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import BINARY_TABLES, lines_of, read_text, suffix_of
from gbs_runner.graphs.readers.table import SAMPLE, Row, RowTest, Table, filled, mostly_numbers
from gbs_runner.graphs.values import is_missing, is_number
lazy from gbs_runner.graphs.readers.frames import file_table

SPACES = " "  # stands for any run of white space
EXTENSION = r"\|[^|\s](?:[^|\n]*[^|\s])?\|"  # of a CXSMILES
MAX_LINES = 3_000_000  # tables of plain numbers have only the limit on a file's size
MAX_LINE = 1_000_000
_TOP = 10_000  # lines in which the first rows are looked for
_MARKS = ("#", "%")
_HAS_CONTENT = re.compile(r'[^\s,;|"]').search
_WORD = re.compile(rf'"([^"]*)"(?!\S)|(\S+(?: {EXTENSION})?)')


def open_table(path: Path, options: DatasetOptions) -> Table:
    """A table of any kind."""
    if suffix_of(path) in BINARY_TABLES:
        return file_table(path, options)
    return TextTable(path, read_text(path), options)


class TextTable(Table):
    """Rows that are split only when they are asked for."""

    def __init__(self, path: Path | str, text: str, options: DatasetOptions) -> None:
        super().__init__(path, list, options.header, "line")
        self.text, self.comments = text, options.comments
        self._remarks: dict[int, list[str]] = {}
        hint = re.match(r'"?sep=([^"\n])"?\n', text)  # Excel's
        self._start = 2 if hint else 1
        top = [line.strip(" ") for line in islice(filter(_HAS_CONTENT, self._lines(_TOP)), 10 * SAMPLE)]
        top = [line for line in top if self.comments is False or not line.startswith(_MARKS)] or top
        bare = re.sub(rf'(?<![^\s,;|])"(?:[^"]|"")*+"|(?<=\S) {EXTENSION}', "x", "".join(top))
        lines = bare.removesuffix("\n").split("\n")[:SAMPLE]
        self.separator = hint[1] if hint else options.separator or _find_separator(lines, suffix_of(Path(path)))
        self.width = _usual_width(lines, self.separator)
        plain = list(islice((row for row in self._split(_TOP) if row[1][0][:1] not in _MARKS), SAMPLE))
        self._first = plain[0][0] if plain else _TOP
        last = [cells for _, cells in plain[1:] or plain]  # the first row may be a header
        numeric = [all(map(is_number, cells)) for cells in zip(*last, strict=False)][: self.width]
        self._numeric = [at for at, own in enumerate(numeric) if own and at and (at > 1 or numeric[0] or last[3:])]
        self._has_marked_names = "#" in text and re.search(r"(?m)^[^#%\n].*[ \t]#\w", text) is not None
        self.head = list(islice(self.ragged_rows(_TOP), SAMPLE))

    def find_header(self, is_data: RowTest, is_header: RowTest = lambda cells: False) -> None:
        super().find_header(is_data, is_header)
        if self.header is None and self.has_header is None and self.head:
            for line, cells in self._remarks.items():  # NumPy and SNAP write the header as a comment
                titles = list(filter(None, (cells[0].lstrip("#% "), *cells[1:])))
                if line < self.head[0][0] and len(titles) == self.width and is_header(titles):
                    self.header = titles

    def ragged_rows(self, stop: int | None = None) -> Iterator[Row]:
        if stop is None and self.text.count("\n") > MAX_LINES:
            raise InputError(f"{self.path} has over {MAX_LINES:,} lines that are not all plain numbers. Split it.")
        repeated = self.header if self.header and not self.has_header and not mostly_numbers(self.header) else None
        for line, cells in self._split(stop):
            if cells == repeated:  # files that were joined end to end
                self.note(line, "skipped, as it repeats the header")
            elif cells[0][:1] not in _MARKS or not self._is_comment(line, cells):
                yield line, cells
            elif len(self._remarks) < 10 * SAMPLE:
                self._remarks[line] = cells
                if len(self._remarks) == 1:
                    self.note(line, "skipped as a comment, as are any others like it")

    def columns(self) -> list[list[str]]:
        is_short = self.text.count("\n") <= MAX_LINES or self._load(np.float64) is not None
        if is_short and (cells := self._load(object)) is not None and cells.shape[1] == len(self.titles()):
            is_special = any(sign in text for text in map("".join, cells.T.tolist()) for sign in '"#%|\n')
            columns = [list(map(str.strip, column)) for column in cells.T.tolist()]
            if not (is_special or "" in columns[0] or (self.header and self.header[0] in columns[0])):
                return columns
        return super().columns()

    def numbers(self, skipped: Sequence[int] = ()) -> np.ndarray:
        for dtype in (np.int32, np.float64):
            values = self._load(dtype)
            if values is not None and values.shape[1] == len(filled(self.titles())) and np.isfinite(values).all():
                return np.delete(values, list(skipped), axis=1) if skipped else values
        return super().numbers(skipped)

    def _load(self, dtype: type) -> np.ndarray | None:
        lines = islice(lines_of(self.text), self._start - 1, None)
        marks = {} if self.separator == SPACES else {"delimiter": self.separator, "quotechar": '"'}
        with suppress(ValueError, TypeError):
            return np.loadtxt(lines, dtype, comments=None, ndmin=2, **marks) if self.sample else None  # type: ignore[call-overload]
        return None

    def _lines(self, stop: int | None) -> Iterator[str]:
        for line in islice(lines_of(self.text), self._start - 1, stop):
            if len(line) > MAX_LINE:
                raise InputError(f"{self.path} has a line of over {MAX_LINE:,} characters. Put one row on each line.")
            yield line

    def _split(self, stop: int | None) -> Iterator[Row]:
        """Every row that is not empty, from the start of the data."""
        if self.separator == SPACES:
            yield from (row for row in enumerate(map(_words, self._lines(stop)), self._start) if any(row[1]))
            return
        number, (lines, again) = self._start, tee(self._lines(stop))
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        try:
            for raw in reader:
                record = list(islice(again, self._start + reader.line_num - number))
                # A stray quote swallows rows, which must not pass for a cell.
                if '"' in record[0] and number + len(record) - 1 != stop:
                    list(csv.reader(record if len(record) > 1 else (), reader.dialect, strict=True))
                    if any(cell.startswith(self.separator) and "\n" in cell for cell in raw):
                        raise csv.Error("a cell is only a quote")
                if any(cells := list(map(str.strip, raw))):
                    yield number, cells
                number += len(record)
        except csv.Error as error:
            raise InputError(f"{self.place(number)}: a quote opens and does not close ({error}). Close it.") from None

    def _is_comment(self, line: int, cells: list[str]) -> bool:
        """Whether a row that starts with # or % cannot be data. Where it could be either, the user says which."""
        if self.comments is not None or is_missing(cells[0]):
            return bool(self.comments) and not is_missing(cells[0])  # a spreadsheet's #N/A
        is_row, mark = len(cells) == self.width > 1, cells[0].split()[0]
        is_name = mark not in _MARKS and (self.separator != SPACES or self._has_marked_names)
        if is_row and (is_name or (self.separator != SPACES and mark == cells[0])):
            return False  # "#12,CCO,1" and "#,smiles,label" are rows of a table
        is_among_data = line > self._first and cells[0] not in _MARKS
        is_prose = mark != cells[0] and (len(cells[0].split()) > 2 or not any(cells[1:]))
        if is_row and not is_prose and (is_among_data or all(is_number(cells[at] or "0") for at in self._numeric)):
            raise InputError(
                f"{self.place(line)}: {self.separator.join(cells)[:60]!r} could be a comment or a row of data. "
                "Set `comments: true` to skip such lines, or `comments: false` to read them."
            )
        return True


def _words(line: str) -> list[str]:
    """The cells of a row that white space separates, without a remark behind them."""
    words = [a or b for a, b in _WORD.findall(line)] if '"' in line or "|" in line else line.split()
    return words[: words.index("#", 2)] if "#" in line and "#" in words[2:-1] else words


def _usual_width(lines: list[str], separator: str) -> int:
    widths = Counter(len(_words(line) if separator == SPACES else line.split(separator)) for line in lines)
    return max(widths, key=lambda width: (widths[width], width)) or 1


def _find_separator(lines: list[str], suffix: str) -> str:
    """The separator of lines from which quoted text has been removed."""
    best, most = SPACES, 0
    for separator in ("\t", ";", ",", "|"):  # on a tie the comma loses, as it may be a decimal comma
        count = sum(separator in line for line in lines)
        # A title may lack the separator, and a header lacks the decimal commas of the rows below it.
        if 2 * count >= len(lines) and count > most + (most > 0):
            best, most = separator, count
    if (
        (best, suffix) not in ((",", ".csv"), ("\t", ".tsv"))
        and " " in lines[-1].strip()
        and all(map(is_number, lines[-1].split()))
    ):
        return SPACES  # "1 2 0,5", or columns lined up with tabs and spaces
    return "\t" if best == SPACES and _usual_width(lines, SPACES) == 1 else best  # one column may hold spaces

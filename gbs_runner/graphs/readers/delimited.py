"""Delimited text: its separator and its comments.

`csv` splits the rows, and `numpy.loadtxt` those of a regular table. polars would take longer to import than a small
file takes to inspect, and it knows neither runs of spaces nor the line on which a row stands.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import BINARY_TABLES, lines_of, read_text, suffix_of
from gbs_runner.graphs.readers.table import SAMPLE, Row, RowTest, Table, filled_width, mostly_numbers
from gbs_runner.graphs.values import is_number
lazy from gbs_runner.graphs.readers.frames import file_table

SPACES = " "
"""Stands for any run of white space."""
MAX_LINES = 3_000_000  # tables of plain numbers have only the limit on a file's size
MAX_LINE = 1_000_000
_TOP = 10_000  # lines in which the first rows are looked for
_MARKS = ("#", "%")
_EXTENSION = r" \|[^|\s]+\|"  # of a CXSMILES
_WORD = re.compile(rf'"([^"]*)"(?!\S)|(\S+(?:{_EXTENSION})?)')
_REMARK = re.compile(r"^(\s*\S+\s+\S.*?) # .*")  # behind a row


def open_table(path: Path, options: DatasetOptions) -> Table:
    """A table of any kind."""
    if suffix_of(path) in BINARY_TABLES:
        return file_table(path, options)
    return TextTable(path, read_text(path), options.header, options.comments)


class TextTable(Table):
    """Rows that are split only when they are asked for."""

    def __init__(
        self, path: Path | str, text: str, header: bool | None = None, comments: bool | None = None, separator: str = ""
    ) -> None:
        super().__init__(path, (), header)
        self.text, self.comments, self._start = text, comments, 1
        self._remarks: dict[int, list[str]] = {}
        if declared := re.match(r'"?sep=([^"\n])"?\n', text):  # Excel's hint
            separator, self._start = declared[1], 2
        top = [line.strip(" ") for line in islice(self._lines(_TOP), 20 * SAMPLE) if line.strip(' \t,;|"\n')]
        top = [line for line in top if comments is False or not line.startswith(_MARKS)] or top
        bare = re.sub(rf'(?<![^\s,;|])"(?:[^"]|"")*"|(?<=\S){_EXTENSION}', "x", "".join(top[: 2 * SAMPLE]))
        lines = bare.split("\n")[:-1][:SAMPLE]
        self.separator = separator or _find_separator(lines)
        self.width = _usual_width(lines, self.separator)
        self._plain = [cells for _, cells in islice(self._split(_TOP), 20 * SAMPLE) if cells[0][:1] not in _MARKS]
        self.head = list(islice(self._data(_TOP), SAMPLE))

    def find_header(self, is_data: RowTest, is_header: RowTest = lambda cells: False) -> None:
        super().find_header(is_data, is_header)
        if self.header is None and self.has_header is None and self.head:
            for line, cells in self._remarks.items():  # NumPy and SNAP write the header as a comment
                titles = list(filter(None, (cells[0].lstrip("#% "), *cells[1:])))
                if line < self.head[0][0] and len(titles) == self.width and is_header(titles):
                    self.header = titles

    def columns(self) -> list[list[str]]:
        if self.text.count("\n") <= MAX_LINES or self.plain_numbers() is not None:
            body = self.text.split("\n", self._start - 1)[-1]
            is_special = any(sign in body for sign in '"#%') or (self.separator == SPACES and "|" in body)
            cells = None if is_special else self._load(object)
            if cells is not None and cells.shape[1] == len(self.titles()):
                columns = [list(map(str.strip, column)) for column in cells.T.tolist()]
                if "" not in columns[0] and not (self.header and self.header[0] in columns[0]):
                    return columns
        return super().columns()

    def plain_numbers(self) -> np.ndarray | None:
        values = self._load(np.int32)
        values = self._load(np.float64) if values is None else values
        if values is None or (self.header and values.shape[1] != filled_width(self.header)):
            return None
        return values if np.isfinite(values).all() else None

    def _load(self, dtype: type) -> np.ndarray | None:
        lines = islice(lines_of(self.text), self._start - 1, None)
        with suppress(ValueError, TypeError):
            if self.sample():
                return np.loadtxt(lines, dtype, comments=None, delimiter=self.separator.strip(" ") or None, ndmin=2)
        return None

    def _data(self, stop: int | None = None) -> Iterator[Row]:
        if stop is None and self.text.count("\n") > MAX_LINES:
            raise InputError(f"{self.path} has over {MAX_LINES:,} lines that are not all plain numbers. Split it.")
        repeated = self.header if self.header and not self.has_header and not mostly_numbers(self.header) else None
        for line, cells in self._split(stop):
            if cells == repeated:  # files that were joined end to end
                self.note(line, "skipped, as it repeats the header")
            elif cells[0][:1] not in _MARKS or not self._is_comment(line, cells):
                yield line, cells

    def _lines(self, stop: int | None) -> Iterator[str]:
        for line in islice(lines_of(self.text), self._start - 1, stop):
            if len(line) > MAX_LINE:
                raise InputError(f"{self.path} has a line of over {MAX_LINE:,} characters. Put one row on each line.")
            yield line + "\n"

    def _split(self, stop: int | None) -> Iterator[Row]:
        """Every row that is not empty, from the start of the data."""
        number = start = self._start
        if self.separator == SPACES:
            for number, line in enumerate(self._lines(stop), start):
                line = _REMARK.sub(r"\1", line) if " # " in line else line
                cells = [a or b for a, b in _WORD.findall(line)] if '"' in line or "|" in line else line.split()
                if any(cells):
                    yield number, cells
            return
        record: list[str] = []
        lines = (record.append(line) or line for line in self._lines(stop))  # type: ignore[func-returns-value]
        try:
            for raw in csv.reader(lines, delimiter=self.separator, skipinitialspace=True):
                if len(record) > 1 and stop is None:  # a stray quote swallows rows, which must not pass for a cell
                    list(csv.reader(record, delimiter=self.separator, skipinitialspace=True, strict=True))
                if any(cells := [cell.strip() for cell in raw]):
                    yield number, cells
                number += len(record)
                record.clear()
        except csv.Error as error:
            raise InputError(
                f"{self.place(number)}: a quote opens here and does not close ({error}). Close it."
            ) from None

    @cached_property
    def _marks_are_names(self) -> bool:
        return re.search(r"^[^#%\n].*[ \t][#%]\w", self.text, re.MULTILINE) is not None

    def _is_comment(self, line: int, cells: list[str]) -> bool:
        """Whether a row that starts with # or % cannot be data. Where it could be either, the user says which."""
        is_comment = self.comments
        if is_comment is None:
            last = self._plain[-3:][len(self._plain) in (2, 3) :]  # those that are surely no header
            numeric = [
                at for at in range(1, self.width) if last and all(is_number("".join(own[at : at + 1])) for own in last)
            ]
            fits = len(cells) == self.width > 1 and all(is_number(cells[at]) or not cells[at] for at in numeric)
            if self.separator != SPACES and len(cells) == self.width > 1 and cells[0][1:2] != " ":
                return False  # "#12,CCO,1" and "#,smiles,label" are rows of a table
            if cells[0].casefold() == "#n/a" or (fits and len(cells[0].split()[0]) > 1 and self._marks_are_names):
                return False
            is_prose = cells[0][1:2] == " " and (len(cells[0].split()) > 2 or not any(cells[1:]))
            if fits and not is_prose:
                raise InputError(
                    f"{self.place(line)}: {self.separator.join(cells)[:60]!r} could be a comment or a row of data. "
                    "Set `comments: true` to skip such lines, or `comments: false` to read them."
                )
        if is_comment is not False and len(self._remarks) < 10 * SAMPLE:
            if not self._remarks:
                self.note(line, "skipped as a comment, as are any others like it")
            self._remarks[line] = cells
        return is_comment is not False


def _usual_width(lines: list[str], separator: str) -> int:
    widths = Counter(
        len(_REMARK.sub(r"\1", line).split() if separator == SPACES else line.split(separator)) for line in lines
    )
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _find_separator(lines: list[str]) -> str:
    """The separator of lines from which quoted text has been removed."""
    best, most = SPACES, 0
    for separator in ("\t", ";", ",", "|"):  # on a tie the comma loses, as it may be a decimal comma
        count = sum(separator in line for line in lines)
        # A title may lack the separator, and a header lacks the decimal commas of the rows below it.
        if 2 * count >= len(lines) and count > most + (most > 0):
            best, most = separator, count
    words = lines[-1].split() if lines else []
    if best in (",", "\t") and len(words) > 1 and all(map(is_number, words)) and " " in lines[-1].strip():
        return SPACES  # "1 2 0,5", or columns lined up with tabs and spaces
    return "\t" if best == SPACES and _usual_width(lines, SPACES) == 1 else best  # one column may hold spaces

"""Tables whose cells are already apart: Excel, Parquet, pandas and polars."""

import io
import re
import zipfile
from pathlib import Path
from typing import Any

lazy import fastexcel
lazy import polars as pl

from gbs_runner.errors import InputError
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import parsing, read_bytes, suffix_of, unzip
from gbs_runner.graphs.readers.table import Table
from gbs_runner.graphs.values import cells_of, find_name, is_number, listed

MAX_CELLS = 50_000_000


def frame_table(frame: Any, path: Path | str = "The table") -> Table:
    """A pandas or polars table. pandas's index is a column unless it only numbers the rows."""
    titles, is_pandas = list(frame.columns), hasattr(frame, "iloc")
    columns = [cells_of((frame.iloc if is_pandas else frame)[:, at].to_list()) for at in range(len(titles))]
    if titles == list(range(len(titles))):  # a table that was made from an array
        return _of_columns(path, [], columns)
    if is_pandas and (any(frame.index.names) or frame.index.dtype.kind not in "iu" or list(frame.index) == titles):
        titles = [name or "" for name in frame.index.names] + titles
        columns = [cells_of(frame.index.get_level_values(at)) for at in range(frame.index.nlevels)] + columns
    return _of_columns(path, [re.sub("__index_level_0__|Unnamed: 0", "", own) for own in cells_of(titles)], columns)


def _of_columns(path: Path | str, titles: list[str], columns: list[list[str]]) -> Table:
    """Rows are numbered from 0, and an empty one is a row too."""
    return Table(path, lambda: enumerate(map(list, zip(*columns, strict=True))), bool(titles), "row", titles)


def file_table(path: Path, options: DatasetOptions) -> Table:
    """A Parquet file, or a sheet of a workbook."""
    content = read_bytes(path)
    with parsing(path, f"a valid {suffix_of(path)} file"):
        if suffix_of(path) != ".parquet":
            return _sheet(path, content, options)
        scan = pl.scan_parquet(content)
        _check_size(path, scan.select(pl.len()).collect().item() * len(scan.collect_schema()))
        frame = scan.collect()
        return frame_table(frame.select(pl.col("^__index_level_0__$"), pl.exclude("__index_level_0__")), path)


def _check_size(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{path} spans {cells:,} cells, and the limit is {MAX_CELLS:,}. Keep those that you need.")


def _sheet(path: Path, content: bytes, options: DatasetOptions) -> Table:
    if zipfile.is_zipfile(stream := io.BytesIO(content)):
        with zipfile.ZipFile(stream) as archive:
            for part in unzip(archive, archive.namelist(), path):  # the library allocates up to the farthest cell
                last = max(map(int, re.findall(rb'<(?:\w+:)?c r="[A-Z]+(\d{1,12})"', part)), default=0)
                letters = max(map(len, re.findall(rb'<(?:\w+:)?c r="([A-Z]+)', part)), default=0)
                _check_size(path, last * (1, 26, 702, 16_384)[min(letters, 3)])
    book = fastexcel.read_excel(content)
    names = book.sheet_names if options.sheet is None else [find_name(options.sheet, book.sheet_names, "sheet", path)]
    names = [name for name in names if book.load_sheet(name, header_row=None, dtypes="string").height] or names[:1]
    if len(names) != 1:
        raise InputError(f"{path} has the sheets {listed(names)}. Name one with `sheet`.")
    texts, numbers = (
        book.load_sheet(names[0], header_row=None, skip_rows=0, dtypes=kind).to_polars().iter_rows()
        for kind in ("string", "float")
    )
    rows = []
    for line, row in enumerate(zip(texts, numbers, strict=True), 1):
        # As text the library rounds numbers to nine decimals, which would make 1e-12 a zero.
        cells = [
            repr(number) if number and is_number(text) and "," not in text and float(text) != number else text or ""
            for text, number in zip(*row, strict=True)
        ]
        if any(cells := list(map(str.strip, cells))):
            rows.append((line, cells))
    return Table(path, lambda: rows, options.header, "row")

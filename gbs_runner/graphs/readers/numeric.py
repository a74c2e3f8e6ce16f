"""A table's data as numbers."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.readers.table import Table, filled_width
from gbs_runner.graphs.values import parse_numbers


def read_numbers(table: Table, skipped: Sequence[int] = ()) -> np.ndarray:
    """All data but the skipped columns, as a 2-D array. An error names the line and the value."""
    if (values := table.plain_numbers()) is not None:
        return np.delete(values, list(skipped), axis=1)
    columns = table.columns()
    width = max(filled_width(table.header or []), filled_width(["x" * any(cells) for cells in columns]))
    columns = [cells for at, cells in enumerate(columns[:width]) if at not in skipped]
    cells, width = list(chain.from_iterable(zip(*columns, strict=True))), max(len(columns), 1)
    return parse_numbers(cells, lambda index: table.place_of_row(index // width)).reshape(-1, width)


def read_whole_numbers(table: Table, meaning: str, skipped: Sequence[int] = ()) -> np.ndarray:
    """The same as int32. `meaning` says what one number is, for messages."""
    values = read_numbers(table, skipped)
    if values.dtype.kind == "f" and (wrong := (values != np.rint(values)) | (np.abs(values) >= 10**9)).any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(
            f"{table.place_of_row(row)}: {values[row, column]:.12g} is not {meaning}. "
            "Write a whole number of at most 9 digits."
        )
    return values.astype(np.int32, copy=False)

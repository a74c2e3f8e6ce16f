"""Photon counts that were recorded elsewhere: one row for each shot, one column for each mode."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers import arrays, mtx
from gbs_runner.graphs.readers.delimited import open_table
from gbs_runner.graphs.readers.files import explained, suffix_of
from gbs_runner.graphs.readers.numeric import read_whole_numbers
from gbs_runner.graphs.readers.table import filled_width, mostly_numbers
from gbs_runner.graphs.values import listed, simplified
lazy from gbs_runner.optics.shots import Shots

_INDEX_TITLE = re.compile(
    r"(shots?|sample|row|trial|event|pulse)(id|no|nr|num|number|index|idx)?|index|idx|id|unnamed0"
)
_ARRAY_NAMES = ("samples", "clicks", "shots", "counts", "output")
_REMEDY = "A photon count is a whole number, 0 or more."
_MAX_SPARSE = 100_000_000  # shots or modes: a sparse file can declare any number of empty ones


def read_clicks(path: str | os.PathLike) -> np.ndarray:
    """Counts of shape (shots, modes) as int32, from a table, npy, npz (also SciPy's sparse one) or Matrix Market.

    Raises:
        InputError: The file holds no shots, or a value is not a photon count.
    """
    with explained(Path(path)):
        counts = _read(Path(path))
        return np.require(counts if isinstance(counts, np.ndarray) else counts.toarray(), np.int32, ["C", "W"])


def read_shots(path: str | os.PathLike) -> Shots:
    """The same as Shots. A sparse file is never made dense."""
    with explained(Path(path)):
        counts = _read(Path(path))
        if isinstance(counts, np.ndarray):
            return Shots.from_dense(counts)
        return Shots(counts.shape[1], counts.indptr.astype(np.int64), counts.indices.astype(np.int32), counts.data)


def _read(path: Path) -> Any:
    """A dense array, or a CSR array of int32."""
    if suffix_of(path) == ".mtx":
        counts = _checked(mtx.read_matrix(path), path)
    else:
        counts = _checked(_from_arrays(path), path) if suffix_of(path) in arrays.SUFFIXES else _from_table(path)
    if 0 in counts.shape:
        raise InputError(f"{path} holds no shots. Give one row for each shot, and one column for each mode.")
    return counts


def _from_table(path: Path) -> np.ndarray:
    table = open_table(path, DatasetOptions(comments=True))
    top = next((cells for _, cells in table.head if mostly_numbers(cells)), None)

    def is_header(cells: list[str]) -> bool:
        is_commented = not any(cells is own for _, own in table.head) and not mostly_numbers(cells)
        is_titled = is_commented and any(
            _INDEX_TITLE.fullmatch(simplified(cell)) or cell[-1].isdigit() for cell in cells
        )
        return is_titled or (cells is top and _numbers_the_modes(cells[: filled_width(cells)]))

    table.find_header(mostly_numbers, is_header)
    titles = (table.header or [])[: filled_width(table.header or [])]
    skipped = [at for at, title in enumerate(titles) if len(titles) > 1 and _INDEX_TITLE.fullmatch(simplified(title))]
    if table.is_indexed and len({cells[0] for cells in table.sample()}) == len(table.sample()):
        skipped.append(0)
    titles = [title for at, title in enumerate(titles) if at not in skipped]
    modes = [mode for title in titles if (mode := re.fullmatch(r"(\D*)(\d{1,6})(\D*)", title))]
    if 1 < len(modes) < len(titles):
        others = listed(title for title in titles if not re.search(r"\d", title))
        raise InputError(f"{path}: beside modes such as {modes[0][0]!r} stand {others}. Number them, or remove them.")
    counts = read_whole_numbers(table, "a photon count", skipped)
    if counts.size and counts.min() < 0:
        row, column = np.argwhere(counts < 0)[0]
        raise InputError(f"{table.place_of_row(row)}: {counts[row, column]} is negative. {_REMEDY}")
    if len(counts) >= 5 and (rising := (np.diff(counts[:100], axis=0) > 0).all(axis=0)).any():
        raise InputError(f"{path}: column {rising.argmax() + 1} counts the rows. Title it 'shot', or remove it.")
    if len(modes) == counts.shape[1] and len({(mode[1], mode[3]) for mode in modes}) == 1:
        return counts[:, np.argsort([int(mode[2]) for mode in modes], kind="stable")]  # q10 may stand before q2
    return counts


def _numbers_the_modes(cells: list[str]) -> bool:
    """pandas titles its columns 0, 1, 2, ... From four modes on, that is no likely first shot."""
    numbers = [str(mode) for mode in range(len(cells) + 1)]
    return cells == ["", *numbers[:-2]] or (len(cells) >= 4 and cells in (numbers[:-1], numbers[1:]))


def _from_arrays(path: Path) -> Any:
    found = arrays.read_arrays(path)
    names = [name for name in found if simplified(name) in _ARRAY_NAMES and found[name].ndim > 1]
    names = names or [name for name, array in found.items() if array.ndim > 1] or list(found)
    if len(names) != 1:
        raise InputError(f"{path} holds the arrays {listed(found) or 'none'}. Call the one with the shots 'samples'.")
    counts = found[names[0]]
    # A time-domain device has one detector and many time bins.
    return counts[:, 0] if counts.ndim == 3 and counts.shape[1] == 1 else counts


def _checked(counts: Any, path: Path) -> Any:
    if counts.ndim != 2 or counts.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {counts.dtype} of shape {counts.shape}. Save integers of shape (shots, modes).")
    values = counts
    if is_sparse := not isinstance(counts, np.ndarray):
        if max(counts.shape) > _MAX_SPARSE:
            raise InputError(f"{path} has shape {counts.shape}, and the limit is {_MAX_SPARSE:,} shots. Split it.")
        counts = counts.tocsr()
        counts.sum_duplicates()
        counts.eliminate_zeros()
        values = counts.data
    wrong = (values < 0) | (values >= np.float64(2**31))
    if values.dtype.kind == "f":
        wrong |= values != np.rint(values)
    if wrong.any():
        at = np.argwhere(wrong)[0]
        shot, mode = (counts.tocoo().row[at[0]], counts.indices[at[0]]) if is_sparse else at
        raise InputError(f"{path}: entry [{shot}, {mode}] is {counts[shot, mode]}. {_REMEDY}")
    return counts.astype(np.int32) if is_sparse else counts

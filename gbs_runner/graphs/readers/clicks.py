"""Photon counts that were recorded elsewhere: one row for each shot, one column for each mode."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers import arrays, mtx
from gbs_runner.graphs.readers.delimited import open_table
from gbs_runner.graphs.readers.files import explained, suffix_of
from gbs_runner.graphs.readers.table import are_counts, filled, mostly_numbers
from gbs_runner.graphs.values import listed, simplified

_INDEX = re.compile(r"(shots?|sample|row|trial|event|pulse)(id|no|nr|num|number|index|idx)?|index|idx|id|unnamed0")
_NO_MODE = re.compile(r"time\D*|date|total\D*|sum|run|batch|seed|graph|mode|counts?|photons|freq\D*|prob\D*|weight")
_ARRAY_NAMES = ("samples", "clicks", "shots", "counts", "output")
_MAX_COUNTS = 500_000_000  # a sparse file can declare any number of empty shots


def read_clicks(path: str | os.PathLike, node_names: Sequence[str] | None = None) -> np.ndarray:
    """Counts of shape (shots, modes) as int32. Columns whose titles are `node_names` are put in their order."""
    with explained(path := Path(path)):
        is_array = suffix_of(path) in (".mtx", *arrays.SUFFIXES)
        counts = _from_array(path) if is_array else _from_table(path, node_names or ())
        if not counts.size:
            raise InputError(f"{path} holds no shots. Give one row for each shot, and one column for each mode.")
        return np.require(counts, np.int32, ["C", "W"])


def _from_table(path: Path, names: Sequence[str]) -> np.ndarray:
    table = open_table(path, DatasetOptions(comments=True))
    first = next(filter(mostly_numbers, table.top), None)

    def is_header(cells: list[str]) -> bool:
        if names and set(names) <= set(cells) and not re.fullmatch(r"\d{1,3}", "".join(cells)):  # 1,0,2 may be a shot
            return True
        if cells is first:  # pandas titles its columns 0, 1, 2, ... From four modes on, that is no likely first shot
            titles, numbers = filled(cells), list(map(str, range(len(filled(cells)) + 1)))
            return titles == ["", *numbers[:-2]] or (len(titles) >= 4 and titles in (numbers[:-1], numbers[1:]))
        is_commented = cells not in table.top and not mostly_numbers(cells)
        return is_commented and any(_INDEX.fullmatch(simplified(cell)) or cell[-1].isdigit() for cell in cells)

    table.find_header(mostly_numbers, is_header)
    titles = filled(table.header or [])
    skipped = [at for at, title in enumerate(titles) if title not in names and _INDEX.fullmatch(simplified(title))]
    skipped += [0] * (table.is_indexed and len({cells[0] for cells in table.sample}) == len(table.sample))
    titles = [title for at, title in enumerate(titles) if at not in skipped]
    if any(title in names and not title.isdecimal() for title in titles) or sorted(titles) == sorted(names) != []:
        if sorted(titles) != sorted(names):
            raise InputError(f"{path} has the columns {listed(titles)}. Give one to each of the nodes {listed(names)}.")
        return table.counts("a photon count", skipped)[:, np.argsort(titles)[np.argsort(np.argsort(names))]]
    modes = {title: mode for title in titles if (mode := re.fullmatch(r"(\D*)(\d{1,6})(\D*)", title))}
    others = [own for own in titles if own not in modes and (len(modes) > 1 or _NO_MODE.fullmatch(simplified(own)))]
    if others and len(titles) > 1:
        raise InputError(f"{path}: {listed(others)} may be no mode. Give each mode one numbered column, and no other.")
    counts = table.counts("a photon count", skipped)
    if len(modes) == counts.shape[1] and len({(mode[1], mode[3]) for mode in modes.values()}) == 1:
        counts = counts[:, np.argsort([int(mode[2]) for mode in modes.values()])]  # q10 may stand before q2
    top = counts[:100]
    if len(top) >= (5 if modes else 3) and (rises := (np.diff(top, axis=0) > 0).all(axis=0) & (top[-1] > 2)).any():
        raise InputError(f"{path}: column {rises.argmax() + 1} counts the rows. Title it 'shot', or remove it.")
    return counts


def _from_array(path: Path) -> np.ndarray:
    found: dict[str, Any] = {"array": mtx.read_matrix(path)} if suffix_of(path) == ".mtx" else arrays.read_arrays(path)
    names = [name for name, array in found.items() if array.ndim > 1]
    names = [name for name in names if simplified(name) in _ARRAY_NAMES] or names or list(found)
    if len(names) != 1:
        raise InputError(f"{path} holds the arrays {listed(found) or 'none'}. Call the one with the shots 'samples'.")
    counts = found[names[0]]
    counts = counts[:, 0] if counts.ndim == 3 and counts.shape[1] == 1 else counts  # one detector, many time bins
    if counts.ndim != 2 or counts.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {counts.dtype} of shape {counts.shape}. Save integers of shape (shots, modes).")
    if int(counts.shape[0]) * int(counts.shape[1]) > _MAX_COUNTS:
        raise InputError(f"{path} has shape {counts.shape}, and the limit is {_MAX_COUNTS:,} counts. Split it.")
    counts = counts if isinstance(counts, np.ndarray) else counts.toarray()
    for shot, mode in np.argwhere(~are_counts(counts)):
        raise InputError(f"{path}: entry [{shot}, {mode}] is {counts[shot, mode]}. A count is a whole number from 0.")
    return counts

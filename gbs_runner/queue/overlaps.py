"""Which rows of a file an earlier recording holds too.

Shots repeat by chance, and in dim light most are the vacuum. So two runs of rows count as one only if they agree for
longer than chance explains, going by how rare their rows are.
"""

import math
from typing import NamedTuple

import numpy as np

from gbs_runner.optics.shots import Shots

LOST = 0
"""In place of the hash of a row whose file is damaged."""
_MARGIN_BITS = 32  # chance then gives one false agreement in billions of imports
_SHIFTS_TRIED = 64
_KINDS_OF_ROW = 32  # with so many, two honest recordings never have equal histograms
_BASE = 0x9E3779B97F4A7C15


class Overlap(NamedTuple):
    """The file's rows `start:stop` are in the recording.

    Attributes:
        at_end: They are its last, so the rows after them continue it.
        whole: The two agree wherever both have rows. Otherwise one is an edited copy of the other.
    """

    start: int
    stop: int
    at_end: bool = False
    whole: bool = True


def row_hashes(shots: Shots) -> np.ndarray:
    """Odd numbers, which are equal for equal rows."""
    weights = np.random.default_rng(0).integers(2**64, size=shots.modes, dtype=np.uint64) << np.uint64(1)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(weights[shots.clicked] * shots.counts.astype(np.uint64))])
    return np.diff(sums[shots.starts]) | np.uint64(1)


def find_overlap(rows: np.ndarray, known: np.ndarray, *, same_file: bool) -> Overlap | None:
    """From the hashes of the file's rows, and of the recording's. `same_file`: it came from a file of this name."""

    def agreement(shift: int) -> Overlap | None:
        start, stop = max(shift, 0), min(len(rows), shift + len(known))
        theirs = known[start - shift : stop - shift]
        agreed = theirs.any() and np.all((rows[start:stop] == theirs) | (theirs == LOST))
        return Overlap(start, stop, stop - shift == len(known)) if agreed else None

    if (same_file or len(rows) == len(known)) and (found := agreement(0)):
        return found
    kinds, places, counts = np.unique(np.concatenate([rows, known]), return_inverse=True, return_counts=True)
    own, theirs = places[: len(rows)], places[len(rows) :]
    if len(kinds) >= _KINDS_OF_ROW and np.array_equal(2 * np.bincount(own, minlength=len(kinds)), counts):
        return Overlap(0, len(rows))  # the same rows in another order

    bits = np.where(kinds == LOST, 0, np.log2(len(places) / counts))
    enough = _MARGIN_BITS + math.log2(len(rows) * len(known))
    (runs, stops), (known_runs, _) = _runs(rows, bits[own], enough), _runs(known, bits[theirs], enough)
    _, starts, known_starts = np.intersect1d(runs, known_runs, return_indices=True)
    if not len(starts):
        return None
    for shift in sorted(np.unique(starts - known_starts).tolist(), key=abs)[:_SHIFTS_TRIED]:
        if found := agreement(shift):
            return found
    return Overlap(int(starts.min()), int(stops[starts.min()]), whole=False)


def _runs(rows: np.ndarray, bits: np.ndarray, enough: float) -> tuple[np.ndarray, np.ndarray]:
    """For each row, a hash of the shortest run from it that holds `enough` bits, and where that run stops."""
    # A row that repeats the last tells nothing, since a blocked beam or a stuck detector gives such runs.
    told = np.cumsum(np.where(np.diff(rows, prepend=rows[:1]) == 0, 0, 256 * bits).astype(np.int64))
    stops = np.searchsorted(told, told + int(256 * enough)) + 1
    stops = stops[stops <= len(rows)]
    # A polynomial hash modulo 2^64, so that a run's is a difference of two sums.
    powers = np.full(len(rows), _BASE, np.uint64).cumprod()
    inverses = np.full(len(stops), pow(_BASE, -1, 2**64), np.uint64).cumprod()
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(rows * powers)])
    return (sums[stops] - sums[: len(stops)]) * inverses, stops

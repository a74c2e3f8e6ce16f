"""Loss, dark counts and saturation, applied to shots."""

import math

import numpy as np
from numba import njit

from gbs_runner.optics.shots import Shots
from gbs_runner.optics.streams import new_generator, start_shot, substream, uniform


def detect(
    shots: Shots, loss: np.ndarray, dark_counts: np.ndarray, max_count: int | None, stream: int, indices: np.ndarray
) -> Shots:
    """What the detectors record of these shots, whose buffers are used up."""
    if loss.any():
        _thin(shots.starts, shots.clicked, shots.counts, loss, substream(stream, 2), indices)
        shots = shots.between(0, len(shots))
    if dark_counts.any():
        shots = _with_dark_counts(shots, np.cumsum(dark_counts), substream(stream, 3), indices)
    return shots if max_count is None else shots.saturated(max_count)


@njit(cache=True, nogil=True)
def _thin(
    starts: np.ndarray, clicked: np.ndarray, counts: np.ndarray, loss: np.ndarray, key: np.uint64, indices: np.ndarray
) -> None:
    """Lose photons in place."""
    generator = new_generator()
    read, write = 0, 0
    for shot in range(len(indices)):
        start_shot(generator, key, indices[shot])
        while read < starts[shot + 1]:
            kept, chance = 0, loss[np.uint32(clicked[read])]
            for _ in range(counts[read]):
                kept += uniform(generator) >= chance
            clicked[write], counts[write] = clicked[read], kept
            write += kept > 0
            read += 1
        starts[shot + 1] = write


def _with_dark_counts(shots: Shots, rates: np.ndarray, key: np.uint64, indices: np.ndarray) -> Shots:
    room = len(shots.clicked) + int(len(shots) * min(1.1 * rates[-1], shots.modes)) + 4 * shots.modes
    starts = np.zeros_like(shots.starts)
    while True:
        clicked, counts = np.empty((2, room), np.int32)
        if _add_dark(shots.starts, shots.clicked, shots.counts, rates, key, indices, starts, clicked, counts):
            return Shots(shots.modes, starts, clicked[: starts[-1]], counts[: starts[-1]])
        room *= 2


@njit(cache=True, nogil=True)
def _add_dark(
    old_starts: np.ndarray,
    old_clicked: np.ndarray,
    old_counts: np.ndarray,
    rates: np.ndarray,
    key: np.uint64,
    indices: np.ndarray,
    starts: np.ndarray,
    clicked: np.ndarray,
    counts: np.ndarray,
) -> bool:
    """Lay the modes' rates end to end, and throw a Poisson process over them. Returns whether the buffers sufficed."""
    generator, entry_of, end = new_generator(), np.full(len(rates), -1), 0
    for shot in range(len(indices)):
        if end + len(rates) > len(clicked):
            return False
        for old in range(old_starts[shot], old_starts[shot + 1]):
            clicked[end], counts[end], entry_of[old_clicked[old]] = old_clicked[old], old_counts[old], end
            end += 1
        start_shot(generator, key, indices[shot])
        place = -math.log(1 - uniform(generator))
        while place < rates[-1]:
            mode = np.searchsorted(rates, place, side="right")
            if entry_of[mode] < starts[shot]:
                clicked[end], counts[end], entry_of[mode] = mode, 0, end
                end += 1
            counts[entry_of[mode]] += 1
            place -= math.log(1 - uniform(generator))
        starts[shot + 1] = end
    return True

"""The compiled loops behind `Shots`, apart so that it can be imported without numba."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def scatter(starts: np.ndarray, clicked: np.ndarray, counts: np.ndarray, out: np.ndarray) -> None:
    for shot in range(len(starts) - 1):
        for k in range(starts[shot], starts[shot + 1]):
            out[shot, clicked[k]] = counts[k]


@njit(cache=True, nogil=True)
def copy_runs(firsts: np.ndarray, clicked: np.ndarray, counts: np.ndarray, starts: np.ndarray, new: np.ndarray) -> None:
    """Fill each shot's part of `new`, which holds modes above counts, from the entries that begin at its first."""
    for shot in range(len(firsts)):
        source = np.uint64(firsts[shot])
        for to in range(np.uint64(starts[shot]), np.uint64(starts[shot + 1])):
            new[0, to], new[1, to] = clicked[source], counts[source]
            source += np.uint64(1)

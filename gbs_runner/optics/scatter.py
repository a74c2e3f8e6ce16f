"""The compiled loop behind `Shots.to_dense`, apart so that `Shots` can be imported without numba."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def scatter(starts: np.ndarray, clicked: np.ndarray, counts: np.ndarray, out: np.ndarray) -> None:
    for shot in range(len(starts) - 1):
        for k in range(starts[shot], starts[shot + 1]):
            out[shot, clicked[k]] = counts[k]

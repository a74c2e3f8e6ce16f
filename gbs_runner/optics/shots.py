"""Click samples, kept sparse: most modes of most shots are dark."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit


@dataclass(frozen=True, eq=False)
class Shots:
    """Shot s saw `counts[k]` photons in mode `clicked[k]`, for k in `starts[s]:starts[s + 1]`.

    `starts` is int64 and begins at 0; `clicked` and `counts` are int32. The modes of a shot come in no set order.
    """

    modes: int
    starts: np.ndarray
    clicked: np.ndarray
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def from_dense(cls, counts: np.ndarray) -> Shots:
        """From photon counts of shape (shots, modes)."""
        shot, mode = np.nonzero(counts)
        starts = np.searchsorted(shot, np.arange(len(counts) + 1))
        return cls(counts.shape[1], starts, mode.astype(np.int32), counts[shot, mode].astype(np.int32))

    @classmethod
    def join(cls, parts: Sequence[Shots]) -> Shots:
        """The shots of all the parts, in order."""
        offsets = np.cumsum([0] + [len(part.clicked) for part in parts[:-1]])
        starts = [part.starts[1:] + offset for part, offset in zip(parts, offsets, strict=True)]
        return cls(
            parts[0].modes,
            np.concatenate([np.zeros(1, np.int64), *starts]),
            np.concatenate([part.clicked for part in parts]),
            np.concatenate([part.counts for part in parts]),
        )

    def between(self, first: int, stop: int) -> Shots:
        """The shots first..stop-1."""
        starts = self.starts[first : stop + 1]
        span = slice(starts[0], starts[-1])
        return Shots(self.modes, starts - starts[0], self.clicked[span], self.counts[span])

    def thresholded(self) -> Shots:
        """What detectors that cannot count photons would have seen."""
        return Shots(self.modes, self.starts, self.clicked, np.ones_like(self.counts))

    def totals(self) -> np.ndarray:
        """The photons in each shot."""
        return np.diff(np.concatenate([[0], np.cumsum(self.counts)])[self.starts])

    def to_dense(self, out: np.ndarray | None = None) -> np.ndarray:
        """Photon counts of shape (shots, modes). A given `out` must hold zeros."""
        if out is None:
            out = np.zeros((len(self), self.modes), np.int32)
        _scatter(self.starts, self.clicked, self.counts, out)
        return out


@njit(cache=True, nogil=True)
def _scatter(starts: np.ndarray, clicked: np.ndarray, counts: np.ndarray, out: np.ndarray) -> None:
    for shot in range(len(starts) - 1):
        for k in range(starts[shot], starts[shot + 1]):
            out[shot, clicked[k]] = counts[k]

"""What a device is asked to run: an embedding, before any compilation."""

import hashlib
from dataclasses import dataclass

import numpy as np

from gbs_runner.optics.embedding import dense_matrix
from gbs_runner.optics.noise import PerMode


@dataclass(frozen=True, eq=False, slots=True)
class Program:
    """The pure Gaussian state with B = scale · A, displaced alike on every mode, and its detectors.

    Attributes:
        edges: int32, shape (entries, 2): the places i <= j of A's non-zero entries, in ascending order.
        weights: The values of those entries.
        detector: "pnr" counts photons, and "threshold" only clicks.
        photons: For a simulator: draw only shots with exactly so many detected photons.
    """

    modes: int
    edges: np.ndarray
    weights: np.ndarray
    scale: float
    displacement: PerMode = 0.0
    detector: str = "pnr"
    photons: int | None = None

    def matrix(self) -> np.ndarray:
        """B, dense."""
        return dense_matrix(self.modes, self.edges, self.weights * self.scale)

    def describe(self) -> dict[str, object]:
        """All that decides the program's distribution, as JSON."""
        entries = self.edges.astype("<i4").tobytes() + self.weights.astype("<f8").tobytes()
        return {
            "modes": self.modes,
            "adjacency": hashlib.sha256(entries).hexdigest(),
            "scale": f"{self.scale:.12g}",
            "displacement": f"{self.displacement + 0.0:.12g}",
            "detector": self.detector,
        }

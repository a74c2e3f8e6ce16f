"""What a device is asked to run: an embedding, before any compilation."""

import hashlib
from dataclasses import dataclass

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.optics.embedding import dense_matrix
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.noise import Noise, PerMode, per_mode


class DoesNotFitError(InputError):
    """The device cannot run a program. The message gives the reason and the remedy, but not the graph's name."""


def describe_per_mode(value: PerMode) -> str | list[str]:
    """A value as it enters an identity: to 12 digits, and once if all modes agree."""
    texts = [f"{entry + 0.0:.12g}" for entry in np.atleast_1d(value).tolist()]
    return texts[0] if len(set(texts)) == 1 else texts


@dataclass(frozen=True, eq=False, slots=True)
class Program:
    """The pure Gaussian state with B = scale · A, displaced, and its detectors.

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
        described: dict[str, object] = {
            "modes": self.modes,
            "adjacency": hashlib.sha256(entries).hexdigest(),
            "scale": f"{self.scale:.12g}",
            "displacement": describe_per_mode(self.displacement),
            "detector": self.detector,
        }
        return described if self.photons is None else described | {"photons": self.photons}

    def require_no_post_selection(self, device: str) -> None:
        """Raise DoesNotFitError, for a device that can only record every shot."""
        if self.photons is not None:
            raise DoesNotFitError(
                f"sampling.photons is {self.photons}, and {device} does not post-select. Use `kind: gaussian`."
            )

    def require_modes(self, noise: Noise | None = None) -> None:
        """Raise DoesNotFitError unless each list of values has one for every mode."""
        lists = {"embedding.displacement": self.displacement}
        if noise:
            lists |= {"device.loss": noise.loss, "device.dark_counts": noise.dark_counts}
        try:
            for key, value in lists.items():
                per_mode(value, self.modes, key)
        except LimitError as error:
            raise DoesNotFitError(str(error)) from None

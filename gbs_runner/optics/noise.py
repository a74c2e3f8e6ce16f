"""What happens to the light between the ideal state and the recorded counts."""

from dataclasses import dataclass

import numpy as np

from gbs_runner.optics.limits import LimitError

type PerMode = float | tuple[float, ...]
"""One value for all modes, or one for each."""


@dataclass(frozen=True, slots=True)
class Noise:
    """The steps apply in the order of the attributes.

    Attributes:
        loss: The fraction of photons lost.
        dark_counts: The mean of the Poisson number of false counts, in each mode and shot.
        max_count: The count at which a detector saturates. A threshold detector's is 1.
    """

    loss: PerMode = 0.0
    dark_counts: PerMode = 0.0
    max_count: int | None = None


NOISELESS = Noise()


def per_mode(value: PerMode, modes: int, name: str) -> np.ndarray:
    """The value of each mode. `name` is the setting's, for the error."""
    values = np.asarray(value, float)
    if values.ndim == 0:
        return np.full(modes, values)
    if values.shape != (modes,):
        raise LimitError(
            f"it has {modes:,} modes, and {name} has {values.size:,} values. Give one number, or one for each mode."
        )
    return values

"""What happens to the light between the ideal state and the recorded counts."""

from dataclasses import dataclass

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

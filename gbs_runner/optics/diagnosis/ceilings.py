"""Counts that stop short of where the model goes on: saturated detectors, or samples that were cut."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gbs_runner.optics.diagnosis.light import GaussianLight
from gbs_runner.optics.diagnosis.moments import Detectors
from gbs_runner.optics.totals import total_law

_HIGHEST = 200
# A tail that merely thins out ends in a shot or two. A ceiling has many at the top, and many missing above it.
_LEAST_AT_TOP, _LEAST_MISSING = 8, 10
_SURE = 1e-4


@dataclass(frozen=True)
class Ceiling:
    """No count of a mode, or no total of a shot, passes `count`. Or it is a floor, which no total is below.

    Attributes:
        missing: How many the model expects beyond it.
        saturates: Whether those were recorded as `count`. Otherwise they were dropped or drawn again.
        p_value: For dropped shots: the chance that the model, saturating or not, would look so.
    """

    of: Literal["mode", "shot", "floor"]
    count: int
    missing: float
    saturates: bool = False
    p_value: float = 1.0

    def bends(self, shots: int) -> bool:
        """Below a mode's ceiling the fit reads clicks, and a few shots less move those by less than shot noise."""
        return not self.saturates and (self.of != "mode" or self.count == 1 or self.missing > np.sqrt(shots) / 4)


def mode_ceiling(counts: np.ndarray, light: GaussianLight, detectors: Detectors) -> Ceiling | None:
    """The largest count, if the model with these detectors would often pass it."""
    top = int(counts.max())
    at_top = np.count_nonzero(counts == top)
    if not 0 < top <= _HIGHEST or at_top < _LEAST_AT_TOP:
        return None
    arriving, laws = light.attenuated(detectors.transmission), np.zeros(top + 1)
    for mode, dark_counts in enumerate(detectors.dark_counts):
        alone = arriving.of_modes(np.array([mode]))
        laws += len(counts) * total_law(alone.covariance, alone.centre, top, dark_counts)
    missing = counts.size - laws.sum()
    if missing < _LEAST_MISSING:
        return None
    # Saturation piles the missing counts on the top one. Twin beams reach it together, which halves the evidence.
    piled = laws[top] + missing
    surprise = (at_top * np.log(at_top / piled) + piled - at_top) / 2 if at_top < piled else 0.0
    dropped = np.exp(-surprise) < _SURE and at_top < laws[top] + missing / 2
    return Ceiling("mode", top, missing, not dropped, float(np.exp(-surprise)) if dropped else 1.0)


def shot_ceiling(totals: np.ndarray, simulated: np.ndarray) -> Ceiling | None:
    """The largest total, if the `simulated` totals often pass it."""
    top = int(totals.max())
    return _edge("shot", top, totals, simulated > top)


def shot_floor(totals: np.ndarray, simulated: np.ndarray) -> Ceiling | None:
    """The least total, if the `simulated` totals are often below it, as when empty shots are not saved."""
    least = int(totals.min())
    return _edge("floor", least, totals, simulated < least)


def _edge(of: Literal["shot", "floor"], count: int, totals: np.ndarray, is_beyond: np.ndarray) -> Ceiling | None:
    beyond = np.count_nonzero(is_beyond)
    chance = (len(is_beyond) / (len(is_beyond) + len(totals))) ** beyond
    if not 0 < count <= _HIGHEST or np.count_nonzero(totals == count) < _LEAST_AT_TOP or chance >= _SURE:
        return None
    return Ceiling(of, count, beyond * len(totals) / len(is_beyond), False, chance)


def transmission_below(totals: np.ndarray, light: GaussianLight, top: int) -> float:
    """The likeliest uniform transmission, from only the shots that a cut at `top` cannot have touched."""
    seen = np.bincount(totals[totals <= top], minlength=top + 1)

    def likelihood(transmission: float) -> float:
        arriving = light.attenuated(np.full(light.modes, transmission))
        law = total_law(arriving.covariance, arriving.centre, top).clip(1e-300)
        return float(seen @ np.log(law / law.sum()))

    grid = np.linspace(0, 1, 11)
    for _ in range(3):
        best, step = max(grid, key=likelihood), grid[1] - grid[0]
        grid = np.linspace(max(best - step, 0), min(best + step, 1), 11)
    return float(max(grid, key=likelihood))

"""Each mode's transmission and dark counts, by weighted least squares on the moments."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gbs_runner.optics.diagnosis.light import Light
from gbs_runner.optics.diagnosis.moments import Detectors, Moments
from gbs_runner.optics.diagnosis.observed import Observed

type Darkness = Literal["none", "shared", "each"]

_MAX_STEPS = 25
_SETTLED = 0.02
# What dark counts must take off χ² to be believed: chance does that about once in 200 times.
_DARK_PENALTY = 7.0


class Fit(NamedTuple):
    """`misfit` is roughly a χ²: good for choosing between fits, and never turned into a p-value."""

    detectors: Detectors
    misfit: float


@dataclass(frozen=True, eq=False)
class Fitter:
    """Fits any light to the samples. The weights come from `model` alone, so that all misfits compare."""

    observed: Observed
    model: Light

    @property
    def moments(self) -> Moments:
        return self.observed.moments

    @cached_property
    def weights(self) -> np.ndarray:
        """One over each statistic's variance. A formula gives the shape, as a rare coincidence shows no spread."""
        moments, observed = self.moments, self.observed
        spreads = (observed.deviations**2).sum(axis=0)
        per_mode = np.maximum(spreads[moments.means] * observed.shots, 1 / observed.shots)
        joint = np.abs(moments.expected(self.model, self.matched(self.model)))
        variances = (per_mode[moments.ends].prod(axis=0) + joint) / observed.shots
        variances[moments.means] = per_mode / observed.shots
        for part in (moments.pairs, moments.bunching):
            if len(ratios := spreads[part] / variances[part]):
                variances[part] *= max(ratios.mean(), 0.1)
        return 1 / variances

    def matched(self, light: Light, share: float = 1.0, known: np.ndarray | float = 0.0) -> Detectors:
        """Detectors that give the observed means, with light for `share` of what the `known` dark counts leave.

        Where the light is too dim for that, all of it arrives, and dark counts make up the rest.
        """
        moments, nothing = self.moments, np.zeros(self.moments.modes)

        def rate(means: np.ndarray) -> np.ndarray:
            """What light and dark counts add up in: for clicks, -ln P(dark)."""
            return means if moments.max_count is None else -np.log((1 - means).clip(0.5 / self.observed.shots))

        def arriving(transmission: np.ndarray) -> np.ndarray:
            return rate(moments.mean_readings(light, Detectors(transmission, nothing)))

        seen = rate(self.observed.centre)
        wanted, transmission = share * (seen - known).clip(0), nothing + 1
        for _ in range(1 if moments.max_count is None else 12):  # the rate is concave, so this closes in from above
            transmission = (transmission * wanted / arriving(transmission).clip(1e-300)).clip(0, 1)
        return Detectors(transmission, (seen - arriving(transmission)).clip(0))

    def misfit(self, light: Light, detectors: Detectors) -> float:
        return float(self.weights @ (self.observed.values - self.moments.expected(light, detectors)) ** 2)

    def curvature(self, slopes: csr_array) -> tuple[csr_array, np.ndarray]:
        """JᵀW and JᵀWJ. The unit added to the latter holds still whatever the samples say nothing of."""
        weighted = csr_array((slopes.data * np.repeat(self.weights, 4), slopes.indices, slopes.indptr), slopes.shape).T
        return weighted, (weighted @ slopes).toarray() + np.eye(slopes.shape[1])

    def fit(self, light: Light, darkness: Darkness = "each", most: float = 1.0) -> Fit:
        """Gauss-Newton steps, with transmissions from 0 to `most` and no negative dark counts."""
        modes, start = self.moments.modes, self.matched(light)
        spread = {"none": np.zeros((modes, 0)), "shared": np.ones((modes, 1)), "each": np.eye(modes)}[darkness]
        values = np.concatenate([start.transmission, start.dark_counts @ spread / spread.sum(axis=0)])
        upper = np.where(np.arange(len(values)) < modes, most, np.inf)

        def fit_at(own: np.ndarray) -> Fit:
            detectors = Detectors(own[:modes], spread @ own[modes:])
            return Fit(detectors, self.misfit(light, detectors))

        def folded(rows: np.ndarray) -> np.ndarray:
            return rows if darkness == "each" else np.concatenate([rows[:modes], spread.T @ rows[modes:]])

        best = fit_at(values)
        for _ in range(_MAX_STEPS):
            weighted, curvature = self.curvature(self.moments.slopes(light, best.detectors))
            pull = weighted @ (self.observed.values - self.moments.expected(light, best.detectors))
            step = _bounded_step(folded(folded(curvature).T), folded(pull), -values, upper - values)
            for length in 0.25 ** np.arange(5):
                moved = (values + length * step).clip(0, upper)
                if (trial := fit_at(moved)).misfit < best.misfit:
                    break
            else:
                break
            values, gain, best = moved, best.misfit - trial.misfit, trial
            if gain < _SETTLED + 1e-4 * best.misfit:
                break
        return best

    def simplest(self, full: Fit, most: float = 1.0) -> Fit:
        """The model with no dark counts, or one rate for all, unless its `full` fit is clearly better.

        Free dark counts blur every transmission, so they are reported only where the samples ask for them.
        """
        modes, best = self.moments.modes, self.fit(self.model, "none", most)
        if self._gain(best, shared := self.fit(self.model, "shared", most)) > _DARK_PENALTY:
            best = shared
        return full if self._gain(best, full) > _DARK_PENALTY + modes + 2 * np.sqrt(2 * modes) else best

    def _gain(self, before: Fit, after: Fit) -> float:
        """The fall in misfit, as a χ². One bright shot lifts all covariances at once, which the weights do not know."""
        change = np.subtract(*(self.moments.expected(self.model, fit.detectors) for fit in (after, before)))
        inflation = self.observed.error_of(self.weights * change) ** 2 / max(self.weights @ change**2, 1e-12)
        return (before.misfit - after.misfit) / max(inflation, 1)


def _bounded_step(curvature: np.ndarray, pull: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """The least of ½ xᵀ(curvature)x - pullᵀx in a box, by guessing which sides hold it until the guess repeats."""
    low, high = (lower == 0) & (pull < 0), (upper == 0) & (pull > 0)
    for _ in range(10):
        step, free = np.where(low, lower, np.where(high, upper, 0.0)), ~(low | high)
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], (pull - curvature @ step)[free])
        left = pull - curvature @ step
        guess = (step < lower) | (low & (left < 0)), (step > upper) | (high & (left > 0))
        if np.array_equal(guess, (low, high)):
            break
        low, high = guess
    return step.clip(lower, upper)

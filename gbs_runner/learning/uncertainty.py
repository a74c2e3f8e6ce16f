"""How sure a cross-validated score is: its interval, and the paired test between two learners."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from gbs_runner.learning.metrics import ERRORS, bounds

_NORMAL_975 = 1.959963984540054


class Spread(NamedTuple):
    """A mean's standard error and its degrees of freedom. The error is NaN where there are none."""

    error: float
    freedom: int


def over_folds(values: np.ndarray, overlap: float) -> Spread:
    """Nadeau and Bengio's error, for folds with `overlap` test graphs to a training graph."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Spread(np.nan, 0)
    return Spread(float(values.std(ddof=1) * np.sqrt(1 / len(values) + overlap)), len(values) - 1)


def over_draws(values: np.ndarray, groups: int) -> Spread:
    """From a Bayesian bootstrap of so many groups, whose variance falls short by (groups - 1) / (groups + 1)."""
    if groups < 2 or np.isnan(values).any():
        return Spread(np.nan, 0)
    return Spread(float(values.std(ddof=1) * np.sqrt((groups + 1) / (groups - 1))), groups - 1)


def interval(metric: str, mean: float, spread: Spread, trials: float) -> list[float] | None:
    """A 95% interval. It is never narrower than Wilson's for so many `trials`, so equal folds claim no certainty."""
    half = stdtrit(spread.freedom, 0.975) * spread.error
    low, high = mean - half, mean + half
    if metric in ERRORS and mean > 0:  # a sample that lacks the rare large errors also looks surer than it is
        high = mean * np.exp(half / mean)
    if np.isfinite(trials):
        pull = _NORMAL_975**2 / trials
        reach = np.sqrt(pull * max(mean * (1 - mean), 0) + pull**2 / 4)
        centre, half = (mean + pull / 2) / (1 + pull), reach / (1 + pull)
        low, high = np.fmin(low, centre - half), np.fmax(high, centre + half)
    return None if np.isnan(low) else np.clip([low, high], *bounds(metric)).tolist()


def paired_p_value(difference: float, spread: Spread, least_error: float, groups: int) -> float | None:
    """The two-sided t-test of the mean difference between two learners on the same folds.

    Folds can agree by chance, so their spread alone may claim too much.

    Args:
        least_error: The standard error that resampling the test graphs gives. No smaller one is believed.
        groups: How many independent groups were tested. No test beats the chance that all favour one learner.
    """
    if spread.freedom < 1:
        return None
    if abs(difference) < 1e-12:
        return 1.0
    error = float(np.fmax(spread.error, least_error))
    tail = 2 * stdtr(spread.freedom, -abs(difference) / error) if error else 0.0
    return float(max(tail, 0.5 ** min(groups - 1, 1_000)))

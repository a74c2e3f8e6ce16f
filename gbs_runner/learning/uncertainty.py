"""How sure a cross-validated score is: its interval, and the paired test between two learners."""

import numpy as np
from scipy.special import stdtr, stdtrit

from gbs_runner.learning.metrics import bounds

_NORMAL_975 = 1.959963984540054


def standard_error(values: np.ndarray, overlap: float | None) -> float:
    """Nadeau and Bengio's, for folds with `overlap` test graphs to a training graph. None: bootstrap draws."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return np.nan
    return float(values.std(ddof=1) * (1 if overlap is None else np.sqrt(1 / len(values) + overlap)))


def interval(metric: str, mean: float, values: np.ndarray, overlap: float | None, trials: float) -> list[float] | None:
    """A 95% interval. It is never narrower than Wilson's for so many `trials`, so equal folds claim no certainty."""
    half = stdtrit(np.count_nonzero(~np.isnan(values)) - 1, 0.975) * standard_error(values, overlap)
    low, high = mean - half, mean + half
    if np.isfinite(trials):
        pull = _NORMAL_975**2 / trials
        spread = np.sqrt(pull * max(mean * (1 - mean), 0) + pull**2 / 4)
        centre, half = (mean + pull / 2) / (1 + pull), spread / (1 + pull)
        low, high = np.fmin(low, centre - half), np.fmax(high, centre + half)
    return None if np.isnan(low) else np.clip([low, high], *bounds(metric)).tolist()


def paired_p_value(
    difference: float, values: np.ndarray, overlap: float | None, least_error: float, groups: int
) -> float | None:
    """The two-sided corrected resampled t-test of the mean difference between two learners on the same folds.

    Folds can agree by chance, so their spread alone may claim too much.

    Args:
        values: The difference in each fold or, for a single split, in each bootstrap draw.
        least_error: The standard error that resampling the test graphs gives. No smaller one is believed.
        groups: How many independent groups were tested. No test beats the chance that all favour one learner.
    """
    error = float(np.fmax(standard_error(values, overlap), least_error))
    freedom = np.count_nonzero(~np.isnan(values)) - 1
    if freedom < 1:
        return None
    if abs(difference) < 1e-12:
        return 1.0
    tail = 2 * stdtr(freedom, -abs(difference) / error) if error else 0.0
    return float(max(tail, 0.5 ** min(groups - 1, 1_000)))

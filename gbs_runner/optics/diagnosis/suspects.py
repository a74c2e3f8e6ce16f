"""Who is to blame for a misfit: some modes, swapped cables, or light of another kind."""

from typing import NamedTuple

import numpy as np

from gbs_runner.optics.diagnosis.comparison import Comparison
from gbs_runner.optics.diagnosis.fit import Fit, Fitter
from gbs_runner.optics.diagnosis.light import GaussianLight, rivals_of
from gbs_runner.optics.diagnosis.moments import Detectors, Moments

MAX_SWAPS = 3
_SWAPS_TRIED = 5
_LEAST_GAIN, _LEAST_SHARE = 12.0, 0.2
_REFITTED_MODES = 64


class Contest(NamedTuple):
    """By how many standard errors the samples are nearer to the model than to a rival, and would be if it held.

    Attributes:
        misfit: The rival's own, which ranks the rivals.
    """

    score: float
    expected_score: float
    misfit: float


def contests(fitter: Fitter, light: GaussianLight, detectors: Detectors) -> dict[str, Contest]:
    """Each rival gets transmissions and dark counts of its own. The difference in misfit is linear in the moments."""
    observed, ours = fitter.observed, fitter.moments.expected(light, detectors)
    results = {}
    for name, rival in rivals_of(light).items():
        fit = fitter.fit(rival)
        theirs = fitter.moments.expected(rival, fit.detectors)
        direction = fitter.weights * (ours - theirs)
        distance = direction @ (ours - theirs)
        error = max(observed.error_of(direction), np.sqrt(distance), 1e-3)
        score = direction @ (observed.values - (ours + theirs) / 2) / error
        # Any light passes for independent once dark counts replace it, so the others pay for their transmissions.
        results[name] = Contest(score, distance / 2 / error, fit.misfit + 2 * light.modes * (name != "independent"))
    return results


def modes_at_fault(moments: Moments, comparison: Comparison) -> list[int]:
    """Few modes that between them take part in every score that chance does not explain."""
    limits = np.maximum(comparison.too_bright, comparison.too_dim)
    scores = np.concatenate([np.abs(comparison.scores), limits])
    ends = np.hstack([moments.ends, moments.ends[:, moments.means]])
    unexplained, blamed = scores > comparison.threshold, []
    while unexplained.any():
        weights = np.where(unexplained, scores**2, 0)
        blame = np.bincount(ends[0], weights) + np.bincount(ends[1], weights * (ends[0] != ends[1]))
        worst = np.flatnonzero(blame >= blame.max() * (1 - 1e-9))  # a lone pair names both its modes
        blamed += worst.tolist()
        unexplained &= ~np.isin(ends, worst).any(axis=0)
    return sorted(blamed)


def find_swaps(fitter: Fitter, light: GaussianLight, fit: Fit) -> tuple[list[tuple[int, int]], np.ndarray, float]:
    """Exchanges of two columns that each take much of the misfit away, the mode that each column shows, and the rest.

    Free transmissions hide a swap from the means, so every candidate is fitted anew and judged by what is left.
    """
    swaps: list[tuple[int, int]] = []
    order, misfit = np.arange(light.modes), fit.misfit
    while len(swaps) < MAX_SWAPS and light.modes > 1:
        trials = []
        for first, second in _promising(fitter, light.of_modes(order)):
            swapped = order.copy()
            swapped[[first, second]] = order[[second, first]]
            trials.append((fitter.fit(light.of_modes(swapped)).misfit, (first, second), swapped))
        least, swap, swapped = min(trials, key=lambda trial: trial[:2])
        if misfit - least < max(_LEAST_GAIN, _LEAST_SHARE * (misfit - fitter.moments.size)):
            break
        swaps.append(swap)
        order, misfit = swapped, least
    return swaps, order, misfit


def _promising(fitter: Fitter, light: GaussianLight) -> list[tuple[int, int]]:
    """The swaps after which the two columns' covariances with all others best follow the model's, at any scale."""
    moments, transmission = fitter.moments, fitter.matched(light).transmission
    seen, weights = np.zeros((2, light.modes, light.modes))
    for matrix, values in ((seen, fitter.observed.values), (weights, fitter.weights)):
        matrix[moments.first, moments.second] = matrix[moments.second, moments.first] = values[moments.pairs]
    shapes = (light.cumulants - np.diag(np.diag(light.cumulants))) * transmission
    # Entry (a, b): what mode b's row explains of column a's covariances.
    explained = ((weights * seen) @ shapes.T).clip(0) ** 2 / (weights @ (shapes**2).T).clip(1e-300)
    # A swap leaves the covariance of its own two modes as it is, and mode b's row has no entry for that.
    gains = explained + weights * seen**2 - np.diag(explained)[:, None]
    first, second = np.triu_indices(light.modes, 1)
    tried = _SWAPS_TRIED if light.modes <= _REFITTED_MODES else 1
    best = np.argsort(-(gains + gains.T)[first, second], kind="stable")[:tried]
    return list(zip(first[best].tolist(), second[best].tolist(), strict=True))

"""The tests: observed blocks against simulated ones, with the fit's own freedom taken out.

Every block's statistics lose whatever a small change of the transmissions and dark counts could explain. That is the
fit, repeated to first order (Neyman's C(α) test). If the model is right, observed and simulated blocks are then alike,
so dealing them anew gives replicates of every statistic, thin bins included.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gbs_runner.optics.diagnosis.calibration import joint_p_value
from gbs_runner.optics.diagnosis.fit import Fitter
from gbs_runner.optics.diagnosis.light import Light
from gbs_runner.optics.diagnosis.moments import Detectors
from gbs_runner.optics.diagnosis.reference import Reference

# Where the fit takes nearly all of a statistic's variance, what is left is mostly the error of linearising.
_VARIANCE_FLOOR = 0.03
# Dark counts alone would explain any noise. So light must give half the counts, or stand this many errors clear.
_LIGHT_SHARE, _LIGHT_ERRORS = 0.5, 7.0
# A parameter this many errors from its limit may well be at it, and the replicates take it to be.
_NEAR_LIMIT = 1.0
_LEAST_COINCIDENCES = 100
_ENTRIES_AT_ONCE = 4_000_000


class Bins(NamedTuple):
    """A histogram's shares, observed and simulated, and their gap in standard errors once the fit has had its say."""

    labels: list[str]
    observed: np.ndarray
    expected: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True, eq=False)
class Comparison:
    """Scores are in standard errors.

    Attributes:
        p_values: Of each test on its own.
        scores: Of each of the moments, observed less expected.
        too_bright: For each mode, how far its transmission is above 1.
        too_dim: For each mode, how far its dark counts are below 0.
        threshold: The size that the largest of the modes' and pairs' scores passes by chance, at the test's level.
    """

    p_value: float
    p_values: dict[str, float]
    scores: np.ndarray
    too_bright: np.ndarray
    too_dim: np.ndarray
    threshold: float
    bins: dict[str, Bins]


@dataclass(frozen=True, eq=False)
class _Blocks:
    """What each block adds to the gap between observed and expected. The observed blocks come first.

    With no simulated blocks the gaps are from the closed forms, and a replicate flips their signs at random.
    """

    gaps: np.ndarray
    observed: int

    @classmethod
    def of(cls, fitter: Fitter, detectors: Detectors, reference: Reference | None) -> _Blocks:
        observed = fitter.observed
        if reference is None:
            expected = fitter.moments.expected(fitter.model, detectors)
            return cls((observed.sums - np.outer(observed.sizes, expected)) / observed.shots, len(observed.sizes))
        bins = [[own.count(block) for block in observed.blocks] for own in reference.histograms.values()]
        sums = np.vstack([np.hstack([observed.sums, *bins]), reference.sums])
        sizes = np.concatenate([observed.sizes, reference.sizes])
        gaps = sums - np.outer(sizes, sums.sum(axis=0) / sizes.sum())
        return cls(gaps * (1 / observed.shots + 1 / reference.sizes.sum()), len(observed.sizes))

    @property
    def variance_share(self) -> float:
        """A replicate's variance, over the sum of the blocks' squares."""
        blocks = len(self.gaps)
        return self.observed * (blocks - self.observed) / (blocks * (blocks - 1)) or 1.0

    def errors(self, columns: np.ndarray) -> np.ndarray:
        return np.sqrt(self.variance_share * (columns**2).sum(axis=0))

    def deals(self, generator: np.random.Generator, replicates: int, at_once: int) -> Iterator[np.ndarray]:
        """Rows of weights for the blocks, a few at a time. The very first is how the samples came."""
        real = (np.arange(len(self.gaps)) < self.observed).astype(np.float32)
        for done in range(0, 1 + replicates, at_once):
            rows = np.tile(real, (min(at_once, 1 + replicates - done), 1))
            if real.all():
                rows[generator.random(rows.shape) < 0.5] = -1
            else:
                generator.permuted(rows, axis=1, out=rows)
            if done == 0:
                rows[0] = real
            yield rows

    def unshrunk(self, scores: np.ndarray) -> np.ndarray:
        """A real gap swells the spread of the blocks that its score is measured by. This takes that back."""
        blocks = len(self.gaps)
        return scores * np.sqrt((blocks - 2) / (blocks - 1 - scores**2).clip(1e-2))


def compare(
    fitter: Fitter,
    detectors: Detectors,
    reference: Reference | None,
    rivals: Iterable[Light],
    known_dark_counts: np.ndarray,
    generator: np.random.Generator,
    replicates: int,
    level: float,
) -> Comparison:
    """Test the samples against the model with these detectors. With no `reference` there are no histograms."""
    moments, blocks = fitter.moments, _Blocks.of(fitter, detectors, reference)
    histograms = reference.histograms if reference else {}
    edges = np.cumsum([moments.size, *(len(own.labels) for own in histograms.values())])
    places = {name: slice(*span) for name, span in zip(histograms, pairwise(edges), strict=True)}

    shifts, residuals = _refit(fitter, detectors, reference, blocks)
    floors = _VARIANCE_FLOOR * blocks.errors(blocks.gaps) ** 2 + (0.01 / fitter.observed.shots) ** 2
    scores = residuals / np.sqrt(blocks.errors(residuals) ** 2 + floors)
    if reference is None:  # flipped signs mimic only what is symmetric, as rare events are not
        scores[:, fitter.observed.shots * _event_rates(fitter, detectors) < _LEAST_COINCIDENCES] = 0
    limits, slack = _limits(fitter, detectors, known_dark_counts, blocks, shifts)
    columns = {"moments": scores[:, : moments.size], "limits": limits}
    columns["rivals"] = _towards_rivals(fitter, detectors, rivals, blocks, columns["moments"])
    for name, place in places.items():
        covariance = blocks.variance_share * residuals[:, place].T @ residuals[:, place] + np.diag(floors[place])
        columns[name] = np.linalg.solve(np.linalg.cholesky(covariance), residuals[:, place].T).T

    single = {name: own.astype(np.float32) for name, own in columns.items()}
    parts: list[dict[str, np.ndarray]] = []
    for deals in blocks.deals(generator, replicates, _ENTRIES_AT_ONCE // sum(blocks.gaps.shape)):
        dealt = {name: deals @ own for name, own in single.items()}
        if not parts:
            dealt["limits"][0] -= np.minimum(slack, _NEAR_LIMIT)
        dealt["limits"] = (dealt["limits"] - (slack - _NEAR_LIMIT).clip(0)).clip(0)
        parts.append(_statistics(fitter, dealt))
    statistics = {name: np.vstack([part[name] for part in parts]) for name in parts[0]}

    real = blocks.unshrunk(scores[: blocks.observed].sum(axis=0))
    bright, dim, _ = np.split(blocks.unshrunk(limits[: blocks.observed].sum(axis=0)) - slack, [1 + moments.modes, -1])
    largest = np.max([statistics[name][1:, 0] for name in ("means", "correlations")], axis=0)
    bins = {}
    for name, place in places.items():
        assert reference is not None
        expected = reference.sums[:, place].sum(axis=0) / reference.sizes.sum()
        observed = expected + blocks.gaps[: blocks.observed, place].sum(axis=0)
        bins[name] = Bins(histograms[name].labels, observed.round(12) + 0.0, expected, real[place])
    return Comparison(
        joint_p_value(np.hstack(list(statistics.values()))),
        {name: joint_p_value(own) for name, own in statistics.items()},
        real[: moments.size],
        bright[1:],
        dim[1:],
        float(blocks.unshrunk(np.quantile(largest, 1 - level))),
        bins,
    )


def _refit(
    fitter: Fitter, detectors: Detectors, reference: Reference | None, blocks: _Blocks
) -> tuple[np.ndarray, np.ndarray]:
    """How far each block moves the transmissions and dark counts, and what is then left of its gaps."""
    moments = fitter.moments
    slopes = moments.slopes(fitter.model, detectors)
    weighted, curvature = fitter.curvature(slopes)
    shifts = np.linalg.solve(curvature, weighted @ blocks.gaps[:, : moments.size].T)
    explained = [slopes @ shifts]
    if reference is not None:
        means = fitter.model.means
        counted = detectors.transmission * means + detectors.dark_counts
        # More light is more counts, as dark counts are, and a rest that bunches. The rest is measured on the light
        # that there is, so where that is less than its own error, the noise must not be blown up.
        transmission = np.maximum(detectors.transmission, blocks.errors(shifts[: moments.modes].T)).clip(1e-6)
        for histogram in reference.histograms.values():
            scaled, added = histogram.slopes(reference.pilot)
            brighter = added * means + (scaled - added * counted) * (means > 0) / transmission
            explained.append(np.hstack([brighter, added]) @ shifts)
    return shifts.T, blocks.gaps - np.vstack(explained).T


def _towards_rivals(
    fitter: Fitter, detectors: Detectors, rivals: Iterable[Light], blocks: _Blocks, scores: np.ndarray
) -> np.ndarray:
    """Each block's step from the model towards each rival, which adds up gaps that are too small to show singly."""
    expected = fitter.moments.expected
    gaps = np.column_stack([expected(rival, fitter.matched(rival)) for rival in rivals])
    gaps = (gaps - expected(fitter.model, detectors)[:, None]) * np.sqrt(fitter.weights)[:, None]
    steps = scores @ (gaps / np.linalg.norm(gaps, axis=0).clip(1e-6))
    return steps / np.sqrt(blocks.errors(steps) ** 2 + _VARIANCE_FLOOR)


def _event_rates(fitter: Fitter, detectors: Detectors) -> np.ndarray:
    """About the variance that a shot gives each of the moments: in dim light, the chance that it adds to it."""
    moments = fitter.moments
    means = fitter.observed.centre
    chance = (means * (1 - means * (moments.max_count is not None)))[moments.ends].prod(axis=0)
    return chance + np.abs(moments.expected(fitter.model, detectors))


def _limits(
    fitter: Fitter, detectors: Detectors, known_dark_counts: np.ndarray, blocks: _Blocks, shifts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How each block pushes towards each limit, and how far off the limit is, both in standard errors.

    The limits are: transmissions of 1, jointly and then mode by mode; dark counts of 0, likewise; the least light.
    """
    moments, model = fitter.moments, fitter.model
    pushes, slacks = [], []
    for push, slack in (
        (shifts[:, : moments.modes] * (model.means > 0), 1 - detectors.transmission),
        (-shifts[:, moments.modes :], detectors.dark_counts),
    ):
        errors = blocks.errors(push)
        shares = np.divide(1, errors, out=np.zeros_like(errors), where=errors > 1e-9)
        pushes += [push @ shares[:, None], push]
        slacks += [[slack @ shares], slack]
    dimmest = fitter.matched(model, _LIGHT_SHARE, known_dark_counts)
    least = moments.expected(model, dimmest)[moments.pairs]
    shape = fitter.weights[moments.pairs] * least
    pushes.append(-blocks.gaps[:, moments.pairs] @ shape[:, None])
    error = blocks.errors(pushes[-1])[0]
    # A few shots may hold no coincidence by chance. The fit then has no light, and its error is too small to judge by.
    error_if_lit = np.sqrt(shape**2 @ _event_rates(fitter, dimmest)[moments.pairs] / fitter.observed.shots)
    floor = min(shape @ least - 3 * max(error_if_lit - error, 0), _LIGHT_ERRORS * error)
    slacks.append([shape @ moments.expected(model, detectors)[moments.pairs] - floor])
    errors = blocks.errors(np.hstack(pushes))
    errors[errors < 1e-9] = np.inf
    return np.hstack(pushes) / errors, np.concatenate(slacks) / errors


def _statistics(fitter: Fitter, dealt: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each test, shape (deals, statistics). The largest score finds one fault, and the sum of squares many."""
    moments, scores = fitter.moments, dealt["moments"]
    bright, dim, light = np.split(dealt["limits"], [1 + moments.modes, -1], axis=1)

    def sizes(own: np.ndarray) -> np.ndarray:
        return np.column_stack([np.abs(own).max(axis=1, initial=0), np.einsum("ds,ds->d", own, own)])

    return {name: sizes(dealt[name])[:, 1:] for name in ("totals", "orbits") if name in dealt} | {
        "means": sizes(np.hstack([scores[:, moments.means], scores[:, moments.bunching], dim])),
        "correlations": sizes(scores[:, moments.pairs]),
        "transmission": sizes(bright)[:, :1],
        "light": light,
        # Where the fit can mimic every rival the steps are all tiny, and their ranks must not count.
        "rivals": dealt["rivals"].max(axis=1, keepdims=True, initial=1),
    }

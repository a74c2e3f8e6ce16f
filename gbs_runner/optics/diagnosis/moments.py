"""The statistics that have closed forms: each mode's mean, each pair's covariance and each mode's bunching."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gbs_runner.optics.diagnosis.light import Light

MAX_PAIRS = 24_000  # all the pairs of 219 modes
_STEP = 1e-6
_INNER_STEP = 1e-4


class Detectors(NamedTuple):
    """Each mode's transmission, and its mean dark counts in a shot."""

    transmission: np.ndarray
    dark_counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Moments:
    """A vector of statistics: the means, then the pairs, then the bunching.

    Saturation spoils the closed forms of counts, and leaves those of clicks alone. So detectors that saturate are read
    as clicks, and their bunching is that of a second photon.

    Attributes:
        first, second: The modes of each pair.
    """

    modes: int
    first: np.ndarray
    second: np.ndarray
    max_count: int | None

    @classmethod
    def of(cls, light: Light, max_count: int | None) -> Moments:
        """All pairs, or where they are too many, those that the light correlates most."""
        modes = len(light.means)
        first, second = np.triu_indices(modes, 1)
        if len(first) > MAX_PAIRS:
            strength = light.cumulants[first, second] ** 2 / (light.means[first] * light.means[second] + 1e-12)
            chosen = np.sort(np.argsort(-strength, kind="stable")[:MAX_PAIRS])
            first, second = first[chosen], second[chosen]
        return cls(modes, first, second, max_count)

    @property
    def means(self) -> slice:
        return slice(0, self.modes)

    @property
    def pairs(self) -> slice:
        return slice(self.modes, self.modes + len(self.first))

    @property
    def bunching(self) -> slice:
        return slice(self.pairs.stop, self.size)

    @property
    def size(self) -> int:
        return self.pairs.stop + self.modes * (self.max_count != 1)

    @cached_property
    def ends(self) -> np.ndarray:
        """Shape (2, size): the two modes of each statistic, which are the same unless it is a pair's."""
        own = np.arange(self.modes)
        return np.stack([np.concatenate([own, end, own])[: self.size] for end in (self.first, self.second)])

    def reading(self, counts: np.ndarray) -> np.ndarray:
        return counts if self.max_count is None else counts > 0

    def sums(self, counts: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """The sums over some shots. About the mean reading of all shots, they add up to covariances."""
        values, ones = self.reading(counts).astype(float), np.ones(len(counts))
        totals = ones @ values
        values -= centre
        products = values.T @ values
        parts = [totals, products[self.first, self.second]]
        if self.max_count != 1:
            parts.append(np.diag(products) - totals + (0 if self.max_count is None else 2 * ones @ (counts > 1)))
        return np.concatenate(parts)

    def correlations(self, values: np.ndarray) -> np.ndarray:
        """Each pair's correlation coefficient, from a vector of these statistics. A mode that never varies has 0."""
        means = values[self.means]
        variances = means + values[self.bunching] if self.max_count is None else means * (1 - means)
        scales = np.sqrt((variances[self.first] * variances[self.second]).clip(0))
        return np.divide(values[self.pairs], scales, out=np.zeros_like(scales), where=scales > 1e-15)

    def expected(self, light: Light, detectors: Detectors) -> np.ndarray:
        return self._expected(light, detectors, detectors)

    def slopes(self, light: Light, detectors: Detectors) -> csr_array:
        """The derivatives of `expected`, by each transmission and then by each dark count: shape (size, 2 modes)."""
        base = self.expected(light, detectors)
        brighter = detectors._replace(transmission=detectors.transmission + _STEP)
        noisier = detectors._replace(dark_counts=detectors.dark_counts + _STEP)
        moved = [(brighter, detectors), (detectors, brighter), (noisier, detectors), (detectors, noisier)]
        values = np.column_stack([(self._expected(light, *own) - base) / _STEP for own in moved])
        columns = np.vstack([self.ends, self.ends + self.modes]).T
        return csr_array((values.ravel(), columns.ravel(), 4 * np.arange(self.size + 1)), (self.size, 2 * self.modes))

    def mean_readings(self, light: Light, detectors: Detectors) -> np.ndarray:
        transmission, dark_counts = detectors
        if self.max_count is None:
            return transmission * light.means + dark_counts
        return -np.expm1(_log_dark(light, transmission) - dark_counts)

    def _expected(self, light: Light, own: Detectors, other: Detectors) -> np.ndarray:
        """`other` serves the second mode of each pair, so that one pass can move all first modes, or all second."""
        first, second, means = self.first, self.second, self.mean_readings(light, own)
        transmissions = np.column_stack([own.transmission[first], other.transmission[second]])
        if self.max_count is None:
            pairs = transmissions.prod(axis=1) * light.cumulants[first, second]
            return np.concatenate([means, pairs, own.transmission**2 * np.diag(light.cumulants)])
        both = light.log_dark(np.column_stack([first, second]), transmissions)
        both = np.exp(both - own.dark_counts[first] - other.dark_counts[second])
        parts = [means, both - (1 - means[first]) * (1 - self.mean_readings(light, other)[second])]
        if self.max_count != 1:
            below, above = (_log_dark(light, own.transmission * (1 + step)) for step in (-_INNER_STEP, _INNER_STEP))
            single = (1 - means) * (own.dark_counts + (below - above) / (2 * _INNER_STEP))
            parts.append(2 * (means - single) - means**2)
        return np.concatenate(parts)


def _log_dark(light: Light, transmission: np.ndarray) -> np.ndarray:
    return light.log_dark(np.arange(len(transmission))[:, None], transmission[:, None])

"""Learning by searching random hyperplanes for one that separates the data."""

from dataclasses import dataclass

import numpy as np

from gbs_runner.learning.feature_space import FeatureMap
from gbs_runner.learning.learners.base import Costs, HyperplaneClassifier
from gbs_runner.learning.learners.grover import find_minimum, search

BLOCK = 2**18  # tests of a point against a hyperplane that are held at once


@dataclass(kw_only=True, repr=False, eq=False)
class VersionSpaceSearch(HyperplaneClassifier):
    """Try Gaussian hyperplanes until one separates the data, and otherwise keep the one with the least error.

    Trying a hyperplane costs one query for each training point.

    Args:
        n_hypotheses: The budget of hyperplanes for each pair of classes.
    """

    n_hypotheses: int = 2000

    def _separate(
        self, gram: np.ndarray, weights: np.ndarray, noise: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, Costs]:
        features = FeatureMap(gram, noise)
        points, rank = features.vectors.shape
        normals = rng.standard_normal((self._positive("n_hypotheses", whole=True), rank))
        penalties = np.maximum(weights, 1e-12)  # so that only a separator has no error
        blocks = np.array_split(normals, len(normals) * points // BLOCK + 1)
        errors = np.concatenate([(block @ features.vectors.T <= 0) @ penalties for block in blocks])
        chosen, tried = self._choose(errors, rng)
        return features.coefficients(normals[chosen]), {"train_queries": tried * points}

    def _choose(self, errors: np.ndarray, rng: np.random.Generator) -> tuple[int, int]:
        """The hyperplane that the search ends with, and how many times it tried one."""
        best = int(errors.argmin())
        return best, best + 1 if errors[best] == 0 else len(errors)


class QuantumVersionSpaceSearch(VersionSpaceSearch):
    """A simulated Grover search over the hyperplanes for a separator and, failing that, for the least error."""

    def _choose(self, errors: np.ndarray, rng: np.random.Generator) -> tuple[int, int]:
        separators = np.flatnonzero(errors == 0)
        which, calls = search(len(separators), len(errors), rng)
        if which >= 0:
            return separators[which], calls
        rank, more_calls = find_minimum(len(errors), rng)
        return np.argsort(errors, kind="stable")[rank], calls + more_calls

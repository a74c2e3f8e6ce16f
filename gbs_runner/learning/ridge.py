"""Regularised least squares on a kernel, solved exactly. The penalty is in units of the points' variance."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from gbs_runner.errors import InputError
from gbs_runner.learning.feature_space import FeatureSpace
from gbs_runner.learning.machine import Fitted, Training, linear_machine


def wanted_outputs(targets: np.ndarray) -> np.ndarray:
    """A regression's values, or ±1 for each class against the rest. Two classes need only the second's column."""
    if targets.dtype.kind == "f":
        return targets[:, None]
    return np.where(targets[:, None] == ([1] if targets.max() <= 1 else np.arange(targets.max() + 1)), 1.0, -1.0)


def solve(training: Training, grid: Sequence[float]) -> list[Fitted]:
    system = System(training)
    return [system.fitted(system.solution(alpha)) for alpha in grid]


class System:
    """The equations (matrix + αI) x = right of a weighted fit whose intercept is not penalised."""

    def __init__(self, training: Training) -> None:
        gram, targets, weights, _ = training
        wanted = wanted_outputs(targets)
        self._classifies = targets.dtype.kind != "f"
        self._space = FeatureSpace(gram, weights)
        self._roots = np.sqrt(weights)[:, None]
        self._mean = weights @ wanted / weights.sum()
        self.matrix = self._space.gram
        if (weights != 1).any():
            self.matrix = self._roots * self.matrix * self._roots.T
        self.right = self._roots * (wanted - self._mean)

    def solution(self, alpha: float) -> np.ndarray:
        shifted = self.matrix.copy()
        shifted.flat[:: len(shifted) + 1] += max(alpha, self._space.noise)
        try:
            factor = linalg.cho_factor(shifted.T, lower=True, overwrite_a=True, check_finite=False)
        except linalg.LinAlgError:
            raise InputError(
                f"Least squares: the Gram matrix has an eigenvalue below -alpha = {-alpha:g} (in units of its "
                "variance). Give a positive semi-definite kernel, or a larger alpha."
            ) from None
        return linalg.cho_solve(factor, self.right, check_finite=False)

    def fitted(self, solution: np.ndarray) -> Fitted:
        """A solution as weights and offsets on the original kernel."""
        weights, offsets = self._space.expand(self._roots * solution)
        return Fitted(linear_machine(weights, offsets + self._mean, self._classifies))

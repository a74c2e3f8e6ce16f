"""Support vector machines and logistic regression, fitted on a kernel and kept as `KernelMachine`s."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVR

from gbs_runner.learning import svm
from gbs_runner.learning.feature_space import FeatureMap, FeatureSpace
from gbs_runner.learning.learners.base import KernelRegressor, PathClassifier
from gbs_runner.learning.machine import Fitted, KernelMachine, Training, linear_machine

LOGISTIC_ITERATIONS = 1000


@dataclass(kw_only=True, repr=False, eq=False)
class KernelSVC(PathClassifier):
    """The problem of scikit-learn's `SVC`, solved as in experiments. Margins break ties between votes.

    Args:
        C: The price of a margin violation, on the kernel as it is given.
    """

    parameter = "C"
    C: float = 1.0

    def _path(self, training: Training, grid: Sequence[float]) -> list[Fitted]:
        return svm.solve(training, grid)


@dataclass(kw_only=True, repr=False, eq=False)
class KernelSVR(KernelRegressor):
    """scikit-learn's `SVR` on standardised targets and a kernel of unit variance.

    Args:
        C: The price of an error beyond `epsilon`.
        epsilon: The error that is free, in standard deviations of the targets.
    """

    parameter = "C"
    C: float = 1.0
    epsilon: float = 0.05

    def _learn(self, gram: np.ndarray, y: np.ndarray) -> KernelMachine:
        space, mean, spread = FeatureSpace(gram), y.mean(), y.std() or 1.0
        price, epsilon = self._positive("C"), self._positive("epsilon", or_zero=True)
        svr = SVR(C=price, epsilon=epsilon, kernel="precomputed", max_iter=svm.MAX_STEPS)
        svr.fit(space.gram, (y - mean) / spread)
        duals = np.zeros((len(y), 1))
        duals[svr.support_] = svr.dual_coef_.T
        weights, offsets = space.expand(duals * spread)
        self.converged_ = not svr.fit_status_  # scikit-learn has warned
        return linear_machine(weights, offsets + svr.intercept_ * spread + mean, classifies=False)


@dataclass(kw_only=True, repr=False, eq=False)
class KernelLogistic(PathClassifier):
    """scikit-learn's `LogisticRegression` on an exact feature map of the kernel.

    Args:
        C: The inverse of the penalty, for points of unit variance in feature space.
    """

    parameter = "C"
    C: float = 1.0

    def _path(self, training: Training, grid: Sequence[float]) -> list[Fitted]:
        gram, labels, weights, _ = training
        space = FeatureSpace(gram)
        features = FeatureMap(space.gram, space.noise)
        rank = features.vectors.shape[1]
        vectors = features.vectors if rank else np.zeros((len(gram), 1))  # identical points leave only the intercept
        model = LogisticRegression(max_iter=LOGISTIC_ITERATIONS, warm_start=True)
        machines = []
        for value in grid:
            model.alpha = 1 / value
            model.fit(vectors, labels, sample_weight=None if self.class_weight is None else weights)
            normals, offsets = space.expand(features.coefficients(model.coef_.T[:rank]))
            converged = bool(model.n_iter_.max() < LOGISTIC_ITERATIONS)
            machines.append(Fitted(linear_machine(normals, offsets + model.intercept_), converged))
        return machines

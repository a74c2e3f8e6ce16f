"""What the learners share: input checks, the kernel, and predicting through a `KernelMachine`."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import Tags, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gbs_runner.errors import InputError
from gbs_runner.learning.feature_space import FeatureSpace
from gbs_runner.learning.machine import Fitted, KernelMachine, Training, constant_machine

KERNELS = ("linear", "rbf", "precomputed")
Costs = dict[str, float]


@dataclass(kw_only=True, repr=False, eq=False)
class KernelEstimator(BaseEstimator):
    """An estimator that sees its points only through a kernel.

    Args:
        kernel: "linear" or "rbf" on feature vectors, or "precomputed" for Gram matrices.
        gamma: The RBF kernel's inverse squared width. By default, scikit-learn's "scale".

    Attributes:
        machine_: The fitted hypothesis.
        costs_: What training, and the latest prediction, took.
        converged_: Whether the solver reached its tolerance. If not, `fit` warns.
    """

    parameter: ClassVar[str | None] = None  # what the inner folds tune
    kernel: str = "linear"
    gamma: float | None = None

    @classmethod
    def solve(cls, training: Training, grid: Sequence[Any]) -> list[Fitted]:
        """The estimator as a learner of experiments."""
        found = []
        for value in grid:
            estimator = cls._set_up(training, value).fit(training.gram, training.targets)
            found.append(Fitted(estimator.machine_, estimator.converged_, estimator.scores, estimator._finite_costs))
        return found

    @classmethod
    def _set_up(cls, training: Training, value: float | None) -> Self:
        estimator, weighted = cls(kernel="precomputed"), bool(np.ptp(training.weights))
        class_weight = (
            dict(zip(training.targets.tolist(), training.weights.tolist(), strict=True)) if weighted else None
        )
        settings = {"random_state": training.seed, "class_weight": class_weight, cls.parameter: value}
        return estimator.set_params(**{name: settings[name] for name in estimator.get_params() if name in settings})

    def _finite_costs(self) -> Costs:
        return {name: value for name, value in self.costs_.items() if np.isfinite(value)}

    def _adopt(self, fitted: Fitted) -> KernelMachine:
        self.converged_ = fitted.converged
        if not fitted.converged:
            message = f"{type(self).__name__} ran out of steps. Scale the features, or lower {self.parameter}."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return fitted.machine

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def scores(self, X: Any) -> np.ndarray:
        """A regression's values, or shape (points, classes) with the predicted class highest."""
        gram = self._test_gram(X)
        return self.machine_.scores(gram)

    def _start_fit(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """The training Gram matrix and the targets, both checked."""
        if self.kernel not in KERNELS:
            raise InputError(f"{type(self).__name__}: kernel is {self.kernel!r}. Use one of {', '.join(KERNELS)}.")
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=isinstance(self, RegressorMixin))
        self.costs_: Costs = {}
        self.converged_ = True
        self.machine_: KernelMachine
        if self.kernel == "precomputed":
            if X.shape[0] != X.shape[1]:
                raise InputError(
                    f"{type(self).__name__}: a precomputed kernel must be a square matrix, not {X.shape}. "
                    "For feature vectors, use kernel='linear' or 'rbf'."
                )
            return X, y
        self.X_fit_ = X.copy()
        self.gamma_ = 1 / (X.shape[1] * X.var() or 1) if self.gamma is None else self._positive("gamma")
        return self._kernel(X), y

    def _test_gram(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "machine_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return X if self.kernel == "precomputed" else self._kernel(X)

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        return X @ self.X_fit_.T if self.kernel == "linear" else rbf_kernel(X, self.X_fit_, gamma=self.gamma_)

    def _positive(self, name: str, *, whole: bool = False, or_zero: bool = False) -> Any:
        """The parameter of this name, checked."""
        value: Any = getattr(self, name)
        if not (isinstance(value, Integral if whole else Real) and np.isfinite(float(value))) or (
            value < 0 or (value == 0 and not or_zero)
        ):
            wanted = f"{'a whole number' if whole else 'a number'} {'of at least' if or_zero else 'above'} 0"
            raise InputError(f"{type(self).__name__}: {name} is {value!r}. Give {wanted}.")
        return value


class KernelRegressor(RegressorMixin, KernelEstimator):
    """A regressor whose settings depend on neither the targets' offset nor their scale."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from feature vectors, or from their Gram matrix."""
        gram, y = self._start_fit(X, y)
        self.machine_ = self._learn(gram, y.astype(float))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The value of each point."""
        return self.scores(X)

    def _learn(self, gram: np.ndarray, y: np.ndarray) -> KernelMachine:
        raise NotImplementedError


class KernelClassifier(ClassifierMixin, KernelEstimator):
    """A classifier of any number of classes.

    Attributes:
        separated_: Whether the fitted hypothesis gets every training point right.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from feature vectors, or from their Gram matrix."""
        gram, y = self._start_fit(X, y)
        check_classification_targets(y)
        labels, weights = self._encode(y)
        if len(self.classes_) == 1:
            self.machine_ = constant_machine(len(y))
        else:
            self.machine_ = self._learn(gram, labels, weights)
        self.separated_ = bool((self.machine_.scores(gram).argmax(axis=1) == labels).all())
        self.costs_["separated"] = float(self.separated_)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """A score for each class or, with two classes, one score that is positive for the second."""
        scores = self.scores(X)
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class of each point."""
        best = self.scores(X).argmax(axis=1)
        return self.classes_[best]

    def _encode(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's index into `classes_`, and its weight."""
        self.classes_, labels = np.unique(y, return_inverse=True)
        class_weight = getattr(self, "class_weight", None)
        if class_weight is None:
            return labels, np.ones(len(y))
        return labels, compute_class_weight(class_weight, classes=self.classes_, y=y)[labels]

    def _learn(self, gram: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> KernelMachine:
        raise NotImplementedError


@dataclass(kw_only=True, repr=False, eq=False)
class PathClassifier(KernelClassifier):
    """A classifier that shares work between the values of its regularisation parameter.

    Args:
        class_weight: None, "balanced", or a weight for each class.
    """

    parameter: ClassVar[str]
    class_weight: str | dict | None = None

    @classmethod
    def solve(cls, training: Training, grid: Sequence[Any]) -> list[Fitted]:
        estimator = cls._set_up(training, grid[-1])
        estimator.costs_ = {}
        return [own._replace(costs=estimator._finite_costs) for own in estimator._path(training, grid)]

    def _learn(self, gram: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> KernelMachine:
        return self._adopt(self._path(Training(gram, labels, weights), [self._positive(self.parameter)])[0])

    def _path(self, training: Training, grid: Sequence[float]) -> list[Fitted]:
        raise NotImplementedError


@dataclass(kw_only=True, repr=False, eq=False)
class HyperplaneClassifier(KernelClassifier):
    """A classifier that looks for a separating hyperplane between each pair of classes, which then vote.

    Where the best hyperplane found does no better than always naming one class of the pair, that class is named.

    Args:
        fit_intercept: Centre the points and give them a constant coordinate. False keeps hyperplanes through the
            origin, as the theory has them.
        class_weight: None, "balanced", or a weight for each class: what a training error costs.
        random_state: The seed.

    Attributes:
        pair_costs_: The costs of each pair of classes. `costs_` holds their sums.
    """

    fit_intercept: bool = True
    class_weight: str | dict | None = None
    random_state: int | np.random.RandomState | None = None

    def _learn(self, gram: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> KernelMachine:
        rng = generator(self.random_state)
        pairs = np.array(list(combinations(range(len(self.classes_)), 2)))
        normals, offsets = np.zeros((len(gram), len(pairs))), np.zeros(len(pairs))
        self.pair_costs_ = []
        for pair, (first, second) in enumerate(pairs):
            members = np.flatnonzero((labels == first) | (labels == second))
            space = FeatureSpace(gram if len(pairs) == 1 else gram[np.ix_(members, members)], centre=self.fit_intercept)
            signs = np.where(labels[members] == first, 1.0, -1.0)
            # Scale to unit length and flip the second class: a separator then has all the points on its positive side.
            signed = space.gram
            signed += self.fit_intercept
            lengths = np.sqrt(np.maximum(signed.diagonal(), 0))
            factors = signs / np.where(lengths > 0, lengths, 1)
            signed *= factors
            signed *= factors[:, None]
            found, costs = self._separate(np.ascontiguousarray(signed), weights[members], space.noise, rng)
            self.pair_costs_.append(costs)
            margins = signed @ found
            if self.fit_intercept and not _beats_a_constant(margins, signs, weights[members]):
                offsets[pair] = 1 if signs @ weights[members] >= 0 else -1
                continue
            coefficients = found * factors / (np.sqrt(max(found @ margins, 0)) or 1)
            normal, offset = space.expand(coefficients[:, None])
            normals[members, pair] = normal[:, 0]
            offsets[pair] = offset[0] + self.fit_intercept * coefficients.sum()
        self.costs_ = {name: float(sum(costs[name] for costs in self.pair_costs_)) for name in self.pair_costs_[0]}
        self.costs_["test_queries"] = float(len(pairs))
        return KernelMachine(normals, offsets, "pairs", pairs)

    def _separate(
        self, gram: np.ndarray, weights: np.ndarray, noise: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, Costs]:
        """Coefficients that make `gram @ coefficients` positive wherever they can, and what finding them took."""
        raise NotImplementedError


def _beats_a_constant(margins: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> bool:
    """Whether a hyperplane separates, or errs less than naming the heavier class does, by half an average point."""
    wrong = margins <= 0
    constant_error = min(weights[signs > 0].sum(), weights[signs < 0].sum())
    return not wrong.any() or weights[wrong].sum() + weights.mean() / 2 < constant_error


def generator(random_state: int | np.random.RandomState | None) -> np.random.Generator:
    """The generator for one of scikit-learn's `random_state` values."""
    if isinstance(random_state, int | np.integer):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))

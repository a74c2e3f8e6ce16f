"""Learners as cross-validation sees them: a grid, the scores along it, and one fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.learning.kernels import MAX_GRAM_GRAPHS, Grams
from gbs_runner.learning.machine import KernelMachine
from gbs_runner.learning.problem import Problem
from gbs_runner.learning.settings import ModelSettings
from gbs_runner.learning.svm import svm_machines

if TYPE_CHECKING:
    from gbs_runner.learning.learners.registry import Recipe

_NEVER = -1e9  # the score of a class that the training graphs lack


class Fitted(NamedTuple):
    machine: KernelMachine
    scores: Callable[[np.ndarray], np.ndarray]
    costs: Callable[[], dict[str, float]] = dict


@dataclass(frozen=True, kw_only=True)
class Trainer:
    """Attributes:
    grid: The values of `parameter`, from the most regularised to the least, so that a tie goes to the former.
    classes: How many the problem has, or 0 for a regression.
    """

    name: str
    parameter: str | None
    grid: tuple[float | None, ...]
    classes: int
    balanced: bool

    def path(self, grams: Grams, targets: np.ndarray) -> np.ndarray:
        """The test graphs' scores for each value of the grid."""
        present, labels = self._encode(targets)
        if len(present) == 1:
            return self._widen(np.zeros((len(self.grid), len(grams.test), 1)), present)
        return self._widen(self._path(grams, labels), present)

    def fit(self, grams: Grams, targets: np.ndarray, value: float | None) -> Fitted:
        present, labels = self._encode(targets)
        fitted = self._fit(grams, labels, value)
        return fitted._replace(scores=lambda gram: self._widen(fitted.scores(gram), present))

    def _path(self, grams: Grams, labels: np.ndarray) -> np.ndarray:
        return np.stack([machine.scores(grams.test) for machine in self._machines(grams, labels, self.grid)])

    def _fit(self, grams: Grams, labels: np.ndarray, value: float | None) -> Fitted:
        machine = self._machines(grams, labels, [value])[0]
        return Fitted(machine, machine.scores)

    def _machines(self, grams: Grams, labels: np.ndarray, grid: Sequence) -> list[KernelMachine]:
        raise NotImplementedError

    def _encode(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(targets, return_inverse=True) if self.classes else (np.zeros(0), targets)

    def _weights(self, labels: np.ndarray) -> np.ndarray:
        if not self.balanced:
            return np.ones(len(labels))
        sizes = np.bincount(labels)
        return len(labels) / (len(sizes) * sizes[labels])

    def _widen(self, scores: np.ndarray, present: np.ndarray) -> np.ndarray:
        if len(present) == self.classes:
            return scores
        wide = np.full((*scores.shape[:-1], self.classes), _NEVER)
        wide[..., present] = scores
        return wide


class SvmTrainer(Trainer):
    def _machines(self, grams: Grams, labels: np.ndarray, grid: Sequence) -> list[KernelMachine]:
        return svm_machines(grams.train, labels, self._weights(labels), grid)


class NystromTrainer(Trainer):
    """Regularised least squares in the span of the landmarks. Time and memory are linear in the graphs."""

    def _machines(self, grams: Grams, labels: np.ndarray, grid: Sequence) -> list[KernelMachine]:
        assert grams.basis is not None
        weights = self._weights(labels)
        wanted = 2 * np.eye(labels.max() + 1)[labels] - 1 if self.classes else labels[:, None]
        centre, mean = weights @ grams.train / weights.sum(), weights @ wanted / weights.sum()
        scatter, moments = np.zeros_like(grams.basis), np.zeros((len(centre), len(mean)))
        for start in range(0, len(labels), 4096):
            rows = slice(start, start + 4096)
            roots = np.sqrt(weights[rows, None])
            centred = (grams.train[rows] - centre) * roots
            scatter += centred.T @ centred
            moments += centred.T @ ((wanted[rows] - mean) * roots)
        sizes, axes = np.linalg.eigh(grams.basis)
        kept = sizes > 1e-8 * max(sizes[-1], 1e-300)
        whiten = axes[:, kept] / np.sqrt(sizes[kept])
        variances, rotation = np.linalg.eigh(whiten.T @ scatter @ whiten)
        frame, unit = whiten @ rotation, grams.basis.diagonal().mean()
        machines, owners = [], np.arange(len(mean) if self.classes else 0)
        for penalty in grid:
            solution = frame @ (frame.T @ moments / (variances[:, None].clip(0) + penalty * unit))
            offsets = mean - centre @ solution
            machines.append(KernelMachine(solution, offsets, "best" if self.classes else "value", owners))
        return machines


@dataclass(frozen=True, kw_only=True)
class EstimatorTrainer(Trainer):
    """One of the registered scikit-learn estimators."""

    seed: int

    def _path(self, grams: Grams, labels: np.ndarray) -> np.ndarray:
        if path := _recipe(self.name, self.classes).path:
            return path(grams.train, labels, grams.test, self.grid, self.seed, self.balanced)  # type: ignore[arg-type]
        return np.stack([self._fit(grams, labels, value).scores(grams.test) for value in self.grid])

    def _fit(self, grams: Grams, labels: np.ndarray, value: float | None) -> Fitted:
        from gbs_runner.learning.learners.registry import costs

        estimator = _recipe(self.name, self.classes).build(value, self.seed, self.balanced).fit(grams.train, labels)
        return Fitted(estimator.machine_, estimator.scores, lambda: costs(estimator))


def _recipe(kind: str, classes: int) -> Recipe:
    from gbs_runner.learning.learners.registry import LEARNERS, REGRESSORS  # scikit-learn takes a second to import

    if not classes and kind not in REGRESSORS:
        raise InputError(f"model.kind {kind} only classifies. For a regression use {' or '.join(REGRESSORS)}.")
    return (LEARNERS if classes else REGRESSORS)[kind]


def make_trainer(model: ModelSettings, problem: Problem) -> Trainer:
    classes = 0 if problem.classes is None else len(problem.classes)
    weighted = problem.metric != "accuracy" if model.class_weight == "auto" else model.class_weight == "balanced"
    balanced = bool(classes) and weighted
    trainer: Trainer
    if len(problem.targets) > MAX_GRAM_GRAPHS:
        if model.kind not in ("svm", "least_squares"):
            raise InputError(
                f"model.kind {model.kind} needs a whole Gram matrix, which is made for up to {MAX_GRAM_GRAPHS:,} "
                f"graphs, and there are {len(problem.targets):,}. Use least_squares."
            )
        penalties = tuple(10.0**power for power in range(3, -5, -1))
        trainer = NystromTrainer(
            name="nystrom_least_squares", parameter="alpha", grid=penalties, classes=classes, balanced=balanced
        )
        if model.grid and model.kind == "svm":
            return replace(trainer, grid=tuple(1 / price for price in sorted(model.grid)))
    elif model.kind == "svm" and classes:
        prices = tuple(10.0**power for power in range(-4, 4))
        trainer = SvmTrainer(name="svm", parameter="C", grid=prices, classes=classes, balanced=balanced)
    else:
        recipe = _recipe(model.kind, classes)
        trainer = EstimatorTrainer(
            name=model.kind,
            parameter=recipe.parameter,
            grid=recipe.grid or (None,),
            classes=classes,
            balanced=balanced,
            seed=problem.seed,
        )
    if model.grid is None or trainer.parameter is None:
        return trainer
    return replace(trainer, grid=tuple(sorted(model.grid, reverse=trainer.parameter != "C")))

"""A learner set up for one problem: the scores along its grid, and fits at chosen values."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.learning.learners.registry import LEARNERS, REGRESSORS
from gbs_runner.learning.limits import ITERATIVE_GRAPHS, MAX_SOLVER_GRAPHS, REFITTED_GRAPHS, USUAL_SVM_GRAPHS
from gbs_runner.learning.machine import Fitted, KernelMachine, Training, constant_machine, linear_machine
from gbs_runner.learning.problem import Fold, Problem
from gbs_runner.learning.settings import ModelKind, ModelSettings
lazy from gbs_runner.learning import krylov, ridge
lazy from gbs_runner.learning.kernels import Kernel

NEVER = -1e9  # the score of a class that the training graphs lack

# Smaller penalties than these take many steps, and seldom win on so many graphs.
_ITERATIVE_PENALTIES = (1e3, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3)
_LEAST_FOR_CLASSES = 0.1
_ENTRIES_A_BATCH = 500_000  # graphs times systems: enough for fast products, while the basis stays small


class Fit(NamedTuple):
    """One fold's fit at one value.

    Attributes:
        machine: On the fold's training graphs, and in terms of the classes that they have.
        scores: Those of the fold's test graphs.
    """

    machine: KernelMachine
    scores: np.ndarray
    costs: dict[str, float]
    converged: bool


@dataclass(frozen=True, kw_only=True)
class Learner:
    """A registered learner, which gets each fold's own Gram matrix.

    Attributes:
        grid: The values of `parameter`, from the most regularised to the least, so that a tie goes to the former.
        balanced: Whether each class counts the same in training, whatever its size.
        notes: What a reader of the score must know about the choice of learner.
    """

    name: str
    parameter: str | None
    grid: tuple[float | None, ...]
    balanced: bool
    notes: tuple[str, ...] = ()

    def folds_a_job(self, kernel: Kernel, problem: Problem) -> int:
        """How many outer folds are best worked on together."""
        return 1

    def paths(self, kernel: Kernel, problem: Problem, folds: Sequence[Fold]) -> Iterator[np.ndarray]:
        """For each fold, its test graphs' scores at each value of the grid."""
        for fold in folds:
            grams = kernel.grams(problem.graphs[fold.train], problem.graphs[fold.test])
            path, test = self._solve(grams.train, problem, fold, self.grid), grams.test.astype(float, copy=False)
            yield widened(np.stack([(own.scores or own.machine.scores)(test) for own in path]), problem, fold)

    def fits(self, kernel: Kernel, problem: Problem, folds: Sequence[Fold], values: Sequence[Any]) -> Iterator[Fit]:
        """Each fold's fit at its value."""
        for fold, value in zip(folds, values, strict=True):
            grams = kernel.grams(problem.graphs[fold.train], problem.graphs[fold.test])
            started = time.thread_time()
            (fitted,) = self._solve(grams.train, problem, fold, [value])
            trained = time.thread_time()
            scores = (fitted.scores if fitted.scores and len(fold.test) else fitted.machine.scores)(grams.test)
            tested = (time.thread_time() - trained) / max(len(fold.test), 1)
            costs = {"train_seconds": trained - started, "test_seconds": tested} | fitted.costs()
            if problem.classes is not None and len(fold.train) <= REFITTED_GRAPHS:
                recalled = fitted.machine.scores(grams.train).argmax(axis=1)
                costs["separated"] = float((recalled == self._training(problem, fold)[0]).all())
            yield Fit(fitted.machine, widened(scores, problem, fold), costs, fitted.converged)

    def stall_note(self, where: str) -> str:
        return (
            f"The solver of {self.name} ran out of steps {where}, so that fit is approximate. Standardise the "
            f"features, or leave the least regularised values of {self.parameter} out of model.grid."
        )

    def _training(self, problem: Problem, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
        """The fold's targets, in terms of the classes that it has, and their weights."""
        targets = problem.targets[fold.train]
        if problem.classes is None:
            return targets, np.ones(len(targets))
        counts = np.bincount(targets)
        labels, sizes = (np.cumsum(counts > 0) - 1)[targets], counts[counts > 0]
        return labels, len(labels) / (len(sizes) * sizes[labels]) if self.balanced else np.ones(len(labels))

    def _solve(self, gram: np.ndarray, problem: Problem, fold: Fold, grid: Sequence[Any]) -> list[Fitted]:
        targets, weights = self._training(problem, fold)
        if problem.classes is not None and not targets.any():
            return [Fitted(constant_machine(len(targets)))] * len(grid)
        method = (REGRESSORS if problem.classes is None else LEARNERS)[self.name]
        return method.load()(Training(gram, targets, weights, problem.seed), grid)


class IterativeLeastSquares(Learner):
    """Least squares that works on the dataset's Gram matrix in place, for many folds at once."""

    def folds_a_job(self, kernel: Kernel, problem: Problem) -> int:
        return max(self._folds_a_batch(kernel, problem) // problem.inner_folds, 1)

    def paths(self, kernel: Kernel, problem: Problem, folds: Sequence[Fold]) -> Iterator[np.ndarray]:
        # Choosing among values needs far less precision than the fit that is kept. A kernel that learns comes with
        # the inner folds of one outer fold, and is fitted once on their graphs, so that they share each product.
        kernel = kernel.fixed_on(problem.graphs[np.union1d(folds[0].train, folds[0].test)], np.float32)
        for path in self._fitted(kernel, problem, folds, [self.grid] * len(folds), tolerance=1e-2, steps=200):
            yield np.stack([fit.scores for fit in path])

    def fits(self, kernel: Kernel, problem: Problem, folds: Sequence[Fold], values: Sequence[Any]) -> Iterator[Fit]:
        grids = [[value] for value in values]
        return (path[0] for path in self._fitted(kernel, problem, folds, grids, tolerance=1e-4, steps=1_000))

    def _folds_a_batch(self, kernel: Kernel, problem: Problem) -> int:
        outputs = 1 if problem.classes is None or len(problem.classes) == 2 else len(problem.classes)
        return max(_ENTRIES_A_BATCH // (problem.dataset_size * outputs), 1) if kernel.is_fixed else 1

    def _fitted(
        self,
        kernel: Kernel,
        problem: Problem,
        folds: Sequence[Fold],
        grids: Sequence[Any],
        tolerance: float,
        steps: int,
    ) -> Iterator[list[Fit]]:
        size = self._folds_a_batch(kernel, problem)
        for start in range(0, len(folds), size):
            batch, started = folds[start : start + size], time.thread_time()
            trainings = [self._training(problem, fold) for fold in batch]
            columns = [ridge.wanted_outputs(targets).T for targets, _ in trainings]
            ends = np.cumsum([len(own) for own in columns])
            systems = [slice(end - len(own), end) for own, end in zip(columns, ends, strict=True)]
            wanted, counts = np.zeros((2, ends[-1], problem.dataset_size))
            for fold, rows, own, (_, weights) in zip(batch, systems, columns, trainings, strict=True):
                wanted[rows, problem.graphs[fold.train]], counts[rows, problem.graphs[fold.train]] = own, weights
            alphas = np.repeat(grids[start : start + size], [len(own) for own in columns], axis=0)
            fixed = kernel.fixed_on(problem.graphs[batch[0].train])
            found = krylov.solve(fixed, wanted, counts, alphas, tolerance, steps)
            costs = {"train_seconds": (time.thread_time() - started) / len(batch)}
            for fold, rows in zip(batch, systems, strict=True):
                values = range(alphas.shape[1])
                yield [_fit(krylov.Solutions(*(own[rows, at] for own in found)), problem, fold, costs) for at in values]


def _fit(found: krylov.Solutions, problem: Problem, fold: Fold, costs: dict[str, float]) -> Fit:
    machine = linear_machine(found.weights[:, problem.graphs[fold.train]].T, found.offsets, problem.classes is not None)
    scores = machine.decode(found.outputs[:, problem.graphs[fold.test]].T)
    return Fit(machine, widened(scores, problem, fold), costs, bool(found.converged.all()))


def widened(scores: np.ndarray, problem: Problem, fold: Fold) -> np.ndarray:
    """Scores for all the problem's classes, from those for the classes that the fold was trained on."""
    if problem.classes is None:
        return scores
    present = np.flatnonzero(np.bincount(problem.targets[fold.train]))
    wide = np.full((*scores.shape[:-1], len(problem.classes)), NEVER)
    wide[..., present] = scores[..., : len(present)]
    return wide


def make_learner(model: ModelSettings, problem: Problem, usual: str = "svm") -> Learner:
    """The learner of the settings, or else the features' `usual` one. A grid with no kind is the SVM's."""
    classifies = problem.classes is not None
    methods, kind = LEARNERS if classifies else REGRESSORS, model.kind or ("svm" if model.grid else usual)
    if kind not in methods:
        raise InputError(f"model.kind {kind} only classifies. For a regression use {' or '.join(REGRESSORS)}.")
    weighted = problem.metric != "accuracy" if model.class_weight == "auto" else model.class_weight == "balanced"
    method, balanced = methods[kind], classifies and weighted
    learner = Learner(name=kind, parameter=method.parameter, grid=method.grid or (None,), balanced=balanced)
    grid, most = model.grid, MAX_SOLVER_GRAPHS if model.kind or model.grid else USUAL_SVM_GRAPHS
    if problem.dataset_size > (ITERATIVE_GRAPHS if kind == "least_squares" else most):
        if kind not in ("svm", "least_squares"):
            raise InputError(
                f"model.kind {kind} is for up to {MAX_SOLVER_GRAPHS:,} graphs, and there are "
                f"{problem.dataset_size:,}. Use least_squares."
            )
        penalties = tuple(own for own in _ITERATIVE_PENALTIES if own >= _LEAST_FOR_CLASSES * classifies)
        notes = (f"Above {most:,} graphs the learner is least squares, in place of the SVM.",) * (kind == "svm")
        learner = IterativeLeastSquares(
            name="least_squares", parameter="alpha", grid=penalties, balanced=balanced, notes=notes
        )
        grid = [1 / price for price in grid] if grid and kind == "svm" else grid
    if grid is None or learner.parameter is None:
        return learner
    ascending = learner.grid[0] < learner.grid[-1]  # type: ignore[operator]
    return replace(learner, grid=tuple(sorted(grid, reverse=not ascending)))


def comparable(problem: Problem) -> list[ModelKind]:
    """The learners that can take the problem."""
    if problem.dataset_size > MAX_SOLVER_GRAPHS:
        return ["least_squares"]
    return list(REGRESSORS if problem.classes is None else LEARNERS)

"""Nested cross-validation: the inner folds choose, and the outer folds score."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gbs_runner.learning import metrics
from gbs_runner.learning.kernels import Kernel
from gbs_runner.learning.problem import Problem
from gbs_runner.learning.trainers import Trainer

ParallelMap = Callable[[Callable[[Any, Any], Any], Any, Iterable[Any]], Iterator[Any]]
_BOOTSTRAP_DRAWS = 1_000


@dataclass(frozen=True, eq=False)
class Outcome:
    """What happened in one outer fold.

    Attributes:
        scores: Those of the test graphs.
        merit: The inner folds' score for the chosen settings. Higher is better.
        value: The learner's parameter, as the inner folds chose it.
        costs: The seconds of the final fit and of one prediction, and whatever the learner counts.
    """

    scores: np.ndarray
    merit: float = 0.0
    value: float | None = None
    costs: dict[str, float] = field(default_factory=dict)


def choose(kernel: Kernel, trainer: Trainer, problem: Problem, train: np.ndarray, index: int) -> tuple[float, Any]:
    """The best merit on the inner folds' pooled predictions, and the value that gave it."""
    folds = problem.inner(train, index)
    paths = [trainer.path(kernel.grams(fold.train, fold.test), problem.targets[fold.train]) for fold in folds]
    truth = problem.targets[np.concatenate([fold.test for fold in folds])]
    if problem.metric == "roc_auc":  # the folds' scores are on different scales, so they cannot be ranked together
        values = [metrics.measure("roc_auc", problem.targets[f.test], p) for f, p in zip(folds, paths, strict=True)]
        measured = np.nan_to_num(values, nan=0.5).mean(axis=0)
    else:
        measured = metrics.measure(problem.metric, truth, np.concatenate(paths, axis=1))
    merits = metrics.merit(problem.metric, measured)
    best = int(np.argmax(merits >= merits.max() - 1e-12))
    return float(merits[best]), trainer.grid[best]


def _run_fold(shared: tuple[Kernel, Trainer, Problem, bool], index: int) -> Outcome:
    kernel, trainer, problem, need_merit = shared
    _, train, test = problem.folds[index]
    tuned = need_merit or len(trainer.grid) > 1
    merit, value = choose(kernel, trainer, problem, train, index) if tuned else (0.0, trainer.grid[0])
    grams = kernel.grams(train, test)
    started = time.thread_time()
    fitted = trainer.fit(grams, problem.targets[train], value)
    trained = time.thread_time()
    scores = fitted.scores(grams.test)
    seconds = {"train_seconds": trained - started, "test_seconds": (time.thread_time() - trained) / len(test)}
    return Outcome(scores, merit, value, seconds | fitted.costs())


def cross_validate(
    kernel: Kernel, trainer: Trainer, problem: Problem, parallel_map: ParallelMap, *, need_merit: bool = False
) -> Iterator[Outcome]:
    """One outcome for each outer fold. `need_merit` runs the inner folds even if the learner has nothing to tune."""
    return parallel_map(_run_fold, (kernel, trainer, problem, need_merit), range(len(problem.folds)))


def best_of(candidates: Sequence[Sequence[Outcome]]) -> tuple[list[Outcome], list[int]]:
    """In each outer fold, the candidate that the inner folds prefer, and its index. No test score has a say."""
    chosen = np.argmax([[outcome.merit for outcome in outcomes] for outcomes in candidates], axis=0).tolist()
    return [candidates[winner][fold] for fold, winner in enumerate(chosen)], chosen


def per_fold(metric: str, outcomes: Sequence[Outcome], problem: Problem) -> np.ndarray:
    pairs = zip(problem.folds, outcomes, strict=True)
    return np.array([metrics.measure(metric, problem.targets[fold.test], outcome.scores) for fold, outcome in pairs])


def _resampled(metric: str, outcomes: Sequence[Outcome], problem: Problem) -> np.ndarray:
    """Values whose spread tells the uncertainty: the folds' scores or, for one split, its bootstrap draws."""
    if problem.overlap is not None:
        return per_fold(metric, outcomes, problem)
    truth, rng = problem.targets[problem.folds[0].test], np.random.default_rng(problem.seed)
    draws = (rng.integers(len(truth), size=len(truth)) for _ in range(_BOOTSTRAP_DRAWS))
    return np.array([metrics.measure(metric, truth[draw], outcomes[0].scores[draw]) for draw in draws])


def summarise(
    outcomes: Sequence[Outcome], problem: Problem, against: Sequence[Outcome] | None = None
) -> dict[str, Any]:
    """The leading metric's mean, spread over repeats and 95% interval, with every metric under `metrics`."""
    repeats = np.array([fold.repeat for fold in problem.folds])
    tested = problem.targets[np.unique(np.concatenate([fold.test for fold in problem.folds]))]
    table: dict[str, Any] = {}
    for metric in problem.metrics:
        values = per_fold(metric, outcomes, problem)
        known = ~np.isnan(values)
        if known.any():
            mean, spread = float(values[known].mean()), _resampled(metric, outcomes, problem)
            means = [values[known & (repeats == repeat)].mean() for repeat in np.unique(repeats[known])]
            bounds = metrics.interval(metric, mean, spread, problem.overlap, tested)
            table[metric] = {"mean": mean, "std": float(np.std(means)), "interval": bounds}
        else:
            table[metric] = {"mean": None, "std": None, "interval": None}
    summary = {**table[problem.metric], "metrics": table}
    if against is not None:
        ours, theirs = (_resampled(problem.metric, own, problem) for own in (outcomes, against))
        summary["p_value"] = metrics.paired_p_value(ours.tolist(), theirs.tolist(), problem.overlap)
    return summary


def _curve_fold(shared: tuple[Kernel, Trainer, Problem, Sequence[float]], item: tuple[int, Any]) -> list[float]:
    (kernel, trainer, problem, shares), (index, value) = shared, item
    _, train, test = problem.folds[index]
    # Order the graphs so that every beginning is stratified.
    shuffled = np.random.default_rng([problem.seed, 3, index]).permutation(train)
    strata, rank = problem.strata[shuffled], np.zeros(len(train))
    for stratum in np.unique(strata):
        rank[strata == stratum] = np.linspace(0, 1, (strata == stratum).sum(), endpoint=False)
    ordered, curve = shuffled[np.argsort(rank, kind="stable")], []
    for share in shares:
        part = np.sort(ordered[: max(round(share * len(train)), len(np.unique(strata)), 2)])
        grams = kernel.grams(part, test)
        scores = trainer.fit(grams, problem.targets[part], value).scores(grams.test)
        curve.append(float(metrics.measure(problem.metric, problem.targets[test], scores)))
    return curve


def learning_curve(
    kernel: Kernel, trainer: Trainer, problem: Problem, outcomes: Sequence[Outcome], parallel_map: ParallelMap
) -> dict[str, list[float]]:
    """The held-out score against the number of training graphs, on the first three repeats' folds and settings."""
    shares = (0.1, 0.2, 0.4, 0.7, 1.0)
    items = [(index, outcomes[index].value) for index, fold in enumerate(problem.folds) if fold.repeat < 3]
    curves = list(parallel_map(_curve_fold, (kernel, trainer, problem, shares), items))
    graphs = np.mean([len(fold.train) for fold in problem.folds])
    return {"graphs": [round(share * graphs) for share in shares], "mean": np.nanmean(curves, axis=0).tolist()}

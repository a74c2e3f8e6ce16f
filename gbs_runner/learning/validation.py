"""Nested cross-validation: the inner folds choose and calibrate, and the outer folds score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched, chain, islice
from typing import Any, NamedTuple

import numpy as np

from gbs_runner.learning import metrics
from gbs_runner.learning.calibration import Calibration, fit_calibration
from gbs_runner.learning.kernels import Kernel
from gbs_runner.learning.learner import Learner
from gbs_runner.learning.problem import Fold, Problem
from gbs_runner.learning.records import Curve
from gbs_runner.parallel import THREADS, Executor
from gbs_runner.progress import SILENT, Progress

_CURVE_SHARES = (0.1, 0.2, 0.4, 0.7, 1.0)
_CURVE_REPEATS = 3


@dataclass(frozen=True, eq=False)
class Outcome:
    """What happened in one outer fold.

    Attributes:
        scores: Those of the test graphs.
        merit: The inner folds' score for the chosen settings. Higher is better.
        value: The learner's parameter, as the inner folds chose it.
        costs: The seconds of the final fit and of one prediction, and whatever the learner counts.
        calibration: What the inner folds say that scores mean, if that was asked for.
    """

    scores: np.ndarray
    merit: float = 0.0
    value: float | None = None
    costs: dict[str, float] = field(default_factory=dict)
    calibration: Calibration | None = None
    converged: bool = True


class Choice(NamedTuple):
    merit: float
    value: float | None
    calibration: Calibration | None = None


def choose(kernel: Kernel, learner: Learner, problem: Problem, indices: Sequence[int], calibrate: bool) -> list[Choice]:
    """For each of these outer folds, the value with the best merit on its inner folds."""
    inner = [problem.inner(index) for index in indices]
    paths = learner.paths(kernel, problem, list(chain(*inner)))
    return [_best(learner, problem, folds, list(islice(paths, len(folds))), calibrate) for folds in inner]


def _best(learner: Learner, problem: Problem, folds: list[Fold], paths: list[np.ndarray], calibrate: bool) -> Choice:
    tested, pooled = np.concatenate([fold.test for fold in folds]), np.concatenate(paths, axis=1)
    if problem.metric in metrics.RANKING:
        # The folds' scores are on different scales, so they cannot be ranked together.
        values = [problem.measure(problem.metric, fold.test, path) for fold, path in zip(folds, paths, strict=True)]
        merits = np.nan_to_num(values, nan=0.5).mean(axis=0)
        # A machine can rank well and still give all graphs one class, so its decisions count too.
        varies = np.array([np.ptp(path.argmax(axis=-1), axis=1) > 0 for path in paths])
        deciding = (varies & ~np.isnan(values)).sum(axis=0)
        best = _first_best(deciding, merits, problem.measure("balanced_accuracy", tested, pooled))
    else:
        merits = metrics.merit(problem.metric, problem.measure(problem.metric, tested, pooled))
        best = _first_best(merits)
    calibration = fit_calibration(pooled[best], problem.targets[tested]) if calibrate else None
    return Choice(float(merits[best]), learner.grid[best], calibration)


def _first_best(*criteria: np.ndarray) -> int:
    """The place of the highest value. Each later criterion breaks the ties of those before."""
    places = np.arange(len(criteria[0]))
    for values in criteria:
        places = places[values[places] >= values[places].max() - 1e-12]
    return int(places[0])


def _run_folds(shared: tuple[Kernel, Learner, Problem, bool, bool], indices: Sequence[int]) -> list[Outcome]:
    kernel, learner, problem, need_merit, calibrate = shared
    if need_merit or calibrate or len(learner.grid) > 1:
        choices = choose(kernel, learner, problem, indices, calibrate)
    else:
        choices = [Choice(0.0, learner.grid[0])] * len(indices)
    fits = learner.fits(kernel, problem, [problem.folds[index] for index in indices], [own.value for own in choices])
    return [
        Outcome(fit.scores, own.merit, own.value, fit.costs, own.calibration, fit.converged)
        for fit, own in zip(fits, choices, strict=True)
    ]


def each_outcome(
    kernel: Kernel, learner: Learner, problem: Problem, executor: Executor, need_merit: bool, calibrate: bool = False
) -> Iterator[Outcome]:
    """The outer folds' outcomes, as they come."""
    folds = len(problem.folds)
    # An even number of jobs, but one that does not depend on the workers, since batches change the last digits.
    jobs = 2 * -(-folds // (2 * learner.folds_a_job(kernel, problem)))
    batches = batched(range(folds), -(-folds // jobs), strict=False)
    for outcomes in executor.map(_run_folds, (kernel, learner, problem, need_merit, calibrate), batches):
        yield from outcomes


def cross_validate(
    kernel: Kernel,
    learner: Learner,
    problem: Problem,
    executor: Executor = THREADS,
    progress: Progress = SILENT,
    *,
    label: str = "gbs",
    need_merit: bool = False,
    calibrate: bool = False,
) -> list[Outcome]:
    """One outcome for each outer fold. `need_merit` runs the inner folds even if the learner has nothing to tune."""
    outcomes = []
    with progress.stage(f"Cross-validating {label}", len(problem.folds)) as advance:
        for outcome in each_outcome(kernel, learner, problem, executor, need_merit, calibrate):
            outcomes.append(outcome)
            advance(1)
    return outcomes


def best_of(candidates: Sequence[Sequence[Outcome]]) -> tuple[list[Outcome], list[int]]:
    """In each outer fold, the candidate that the inner folds prefer, and its index. No test score has a say."""
    chosen = np.argmax([[outcome.merit for outcome in outcomes] for outcomes in candidates], axis=0).tolist()
    return [candidates[winner][fold] for fold, winner in enumerate(chosen)], chosen


def mean_costs(outcomes: Sequence[Outcome]) -> dict[str, float]:
    names = dict.fromkeys(name for outcome in outcomes for name in outcome.costs)
    return {name: float(np.mean([own.costs[name] for own in outcomes if name in own.costs])) for name in names}


def learning_curve(
    kernel: Kernel, learner: Learner, problem: Problem, outcomes: Sequence[Outcome], executor: Executor = THREADS
) -> Curve:
    """The held-out score against the number of training graphs, on the first repeats' folds and settings."""
    items = [(index, outcomes[index].value) for index, fold in enumerate(problem.folds) if fold.repeat < _CURVE_REPEATS]
    curves = np.ma.masked_invalid(list(executor.map(_curve_fold, (kernel, learner, problem), items)))
    graphs = np.mean([len(fold.train) for fold in problem.folds])
    return Curve(graphs=[round(share * graphs) for share in _CURVE_SHARES], mean=curves.mean(axis=0).tolist())


def _curve_fold(shared: tuple[Kernel, Learner, Problem], item: tuple[int, Any]) -> list[float]:
    (kernel, learner, problem), (index, value) = shared, item
    fold = problem.folds[index]
    # Order the graphs so that every beginning is stratified.
    shuffled = np.random.default_rng([problem.seed, 3, index]).permutation(fold.train)
    strata, rank = problem.strata(shuffled), np.zeros(len(shuffled))
    for stratum in np.unique(strata):
        rank[strata == stratum] = np.linspace(0, 1, (strata == stratum).sum(), endpoint=False)
    ordered, least = shuffled[np.argsort(rank, kind="stable")], max(len(np.unique(strata)), 2)
    parts = [
        fold._replace(train=np.sort(ordered[: max(round(share * len(ordered)), least)])) for share in _CURVE_SHARES
    ]
    fits = learner.fits(kernel, problem, parts, [value] * len(parts))
    return [float(problem.measure(problem.metric, fold.test, fit.scores)) for fit in fits]

"""From what happened in the folds to a score with its uncertainty."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gbs_runner.learning import uncertainty
from gbs_runner.learning.kernels import Kernel
from gbs_runner.learning.learner import Learner
from gbs_runner.learning.problem import Problem
from gbs_runner.learning.records import Estimate, Evaluation, Score, Scores
from gbs_runner.learning.validation import Outcome

_DRAWS = 400

type Outcomes = Sequence[Outcome]


def summarise(outcomes: Outcomes, problem: Problem, against: Outcomes | None = None) -> Score:
    """Every metric's mean and 95% interval, and a paired test of the leading one `against` another learner."""
    return _mean_score([outcomes], [problem], None if against is None else [against])


def summarise_tasks(
    outcomes: Sequence[Outcomes], problems: Sequence[Problem], against: Sequence[Outcomes] | None = None
) -> Scores:
    """Each task's score, and their mean, whose uncertainty comes from the folds that they share."""
    rivals: Sequence[Outcomes | None] = against or [None] * len(problems)
    tasks = [summarise(*own) for own in zip(outcomes, problems, rivals, strict=True)]
    if len(tasks) == 1:
        return Scores(tasks=tasks, mean=tasks[0])
    if len({problem.metric for problem in problems}) > 1:
        return Scores(tasks=tasks, mean=Score(status="the tasks have different metrics"))
    return Scores(tasks=tasks, mean=_mean_score(outcomes, problems, against))


def describe(kernel: Kernel, learner: Learner, problem: Problem, outcomes: Outcomes) -> Evaluation:
    classes = [] if problem.classes is None else problem.classes.tolist()
    return Evaluation(
        folds=len(problem.folds) // problem.repeats,
        repeats=problem.repeats,
        inner_folds=problem.inner_folds,
        seed=problem.seed,
        split=problem.split,
        learner=learner.name if kernel.landmarks is None else f"nystrom_{learner.name}",
        kernel=" + ".join(dict.fromkeys(term.kind for term in kernel.terms)),
        balanced=learner.balanced,
        parameter=learner.parameter,
        chosen={str(value): count for value, count in Counter(own.value for own in outcomes).most_common()},
        fitted_on=problem.fitted_on,
        positive=str(classes[problem.positive]) if len(classes) == 2 else None,
    )


def learner_notes(kernel: Kernel, learner: Learner, outcomes: Outcomes) -> list[str]:
    """What a reader of the score must know about how it was fitted."""
    notes = [*kernel.notes, *learner.notes]
    if stalled := sum(not outcome.converged for outcome in outcomes):
        notes.append(learner.stall_note(f"in {stalled} of {len(outcomes)} folds"))
    return notes


def _mean_score(outcomes: Sequence[Outcomes], problems: Sequence[Problem], against: Sequence[Outcomes] | None) -> Score:
    first = problems[0]
    overlaps = [problem.overlap for problem in problems if problem.overlap is not None]
    overlap = float(np.mean(overlaps)) if overlaps else None
    groups = len(np.unique(np.concatenate([problem.groups[_tested(problem)] for problem in problems])))
    table = {metric: _estimate(metric, outcomes, problems, overlap, groups) for metric in first.metrics}
    p_value = pooled = None
    if against is not None and table[first.metric].mean is not None:
        # On one small test set, only the mean squared error is near enough to Student's distribution.
        power = 2 if first.metric == "rmse" and overlap is None else 1
        folds, draws = (
            by(first.metric, outcomes, problems) ** power - by(first.metric, against, problems) ** power
            for by in (_by_fold, _by_draw)
        )
        resampled = uncertainty.over_draws(draws, groups)
        spread = resampled if overlap is None else uncertainty.over_folds(folds, overlap)
        p_value = uncertainty.paired_p_value(float(np.nanmean(folds)), spread, resampled.error, groups)
    if first.classes is None:
        pooled = float(np.mean([_pooled_rmse(*own) for own in zip(outcomes, problems, strict=True)]))
    status = "no test fold has two different labels" if table[first.metric].mean is None else None
    return Score(**dict(table[first.metric]), metrics=table, p_value=p_value, status=status, pooled_rmse=pooled)


def _estimate(
    metric: str, outcomes: Sequence[Outcomes], problems: Sequence[Problem], overlap: float | None, groups: int
) -> Estimate:
    folds = _by_fold(metric, outcomes, problems)
    if np.isnan(folds).all():
        return Estimate()
    mean, repeats = float(np.nanmean(folds)), [np.nanmean(own) for own in folds if not np.isnan(own).all()]
    if overlap is None:
        spread = uncertainty.over_draws(_by_draw(metric, outcomes, problems), groups)
    else:
        spread = uncertainty.over_folds(folds, overlap)
    bounds = uncertainty.interval(metric, mean, spread, sum(_trials(metric, problem) for problem in problems))
    return Estimate(mean=mean, std=float(np.std(repeats)), interval=bounds)


def _by_fold(metric: str, outcomes: Sequence[Outcomes], problems: Sequence[Problem]) -> np.ndarray:
    """The tasks' mean, of shape (repeats, folds). A task that a fold cannot score counts there with its own mean."""
    numbers = max(fold.number for problem in problems for fold in problem.folds) + 1
    values = np.full((len(problems), problems[0].repeats, numbers), np.nan)
    for table, own, problem in zip(values, outcomes, problems, strict=True):
        for fold, outcome in zip(problem.folds, own, strict=True):
            table[fold.repeat, fold.number] = problem.measure(metric, fold.test, outcome.scores)
    unscored = np.isnan(values).all(axis=0)
    filled = [np.where(np.isnan(table), np.nanmean(table), table) for table in values if not np.isnan(table).all()]
    return np.where(unscored, np.nan, np.mean(filled, axis=0) if filled else np.nan)


def _by_draw(metric: str, outcomes: Sequence[Outcomes], problems: Sequence[Problem]) -> np.ndarray:
    """The first repeat's score in each draw of a Bayesian bootstrap over the groups of test graphs."""
    weights = _bootstrap(problems[0].seed, max(int(problem.groups.max()) + 1 for problem in problems))
    means = []
    for own, problem in zip(outcomes, problems, strict=True):
        folds = [
            problem.measure(metric, fold.test, outcome.scores, weights[problem.groups[fold.test]].T.astype(float))
            for fold, outcome in zip(problem.folds, own, strict=True)
            if fold.repeat == 0
        ]
        if scored := [values for values in folds if not np.isnan(values).any()]:
            means.append(np.mean(scored, axis=0))
    return np.mean(means, axis=0) if means else np.full(_DRAWS, np.nan)


@lru_cache(maxsize=1)
def _bootstrap(seed: int, groups: int) -> np.ndarray:
    return np.random.default_rng([seed, 5]).standard_exponential((groups, _DRAWS), np.float32) + np.float32(1e-6)


def _tested(problem: Problem) -> np.ndarray:
    return np.concatenate([fold.test for fold in problem.folds if fold.repeat == 0])


def _trials(metric: str, problem: Problem) -> float:
    """How many coin flips the metric is as sure as, if it is a share of anything."""
    if problem.classes is None:
        return np.inf
    truth = problem.targets[_tested(problem)]
    if metric == "accuracy":
        return len(truth)
    if metric == "pr_auc" and len(problem.classes) == 2:
        return int((truth == problem.positive).sum())
    sizes = np.unique(truth, return_counts=True)[1]
    balanced = len(sizes) ** 2 / (1 / sizes).sum()
    return 0.75 * balanced if metric == "roc_auc" else balanced  # at chance, that gives Mann and Whitney's variance


def _pooled_rmse(outcomes: Outcomes, problem: Problem) -> float:
    tested = np.concatenate([fold.test for fold in problem.folds])
    return float(problem.measure("rmse", tested, np.concatenate([outcome.scores for outcome in outcomes])))

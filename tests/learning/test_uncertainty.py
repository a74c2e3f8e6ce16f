"""Simulated studies, of learners whose true scores have closed forms."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr

from gbs_runner.learning import uncertainty
from gbs_runner.learning.scores import summarise, summarise_tasks
from gbs_runner.learning.validation import Outcome
from tests.learning.problems import problem_of, problems_of

STUDIES = 120
DESIGNS = {"folds": (90, {"folds": 3, "repeats": 2}), "one split": (340, {"given": ["train"] * 300 + ["test"] * 40})}


def nearest_mean(values, problem, gap):
    """The outcomes, and the true scores where the classes are unit Gaussians `gap` apart on the first axis."""
    outcomes, true = [], []
    for fold in problem.folds:
        first, second = (values[fold.train][problem.targets[fold.train] == label].mean(axis=0) for label in (0, 1))
        normal = (second - first) / np.linalg.norm(second - first)
        offset = -normal @ (first + second) / 2
        outcomes.append(Outcome(np.outer(values[fold.test] @ normal + offset, [-1, 1])))
        true.append([(ndtr(normal[0] * gap + offset) + ndtr(-offset)) / 2, ndtr(normal[0] * gap / np.sqrt(2))])
    return outcomes, dict(zip(["accuracy", "roc_auc"], np.mean(true, axis=0), strict=True))


def regression(values, problem):
    """The outcomes, and the true scores where the label is the first value plus unit noise."""
    outcomes, true = [], []
    for fold in problem.folds:
        weights = np.linalg.lstsq(values[fold.train], problem.targets[fold.train])[0]
        squared = 1 + (weights[0] - 1) ** 2 + weights[1:] @ weights[1:]
        outcomes.append(Outcome(values[fold.test] @ weights))
        true.append([np.sqrt(squared), np.sqrt(2 * squared / np.pi), 1 - squared / 2])
    return outcomes, dict(zip(["rmse", "mae", "r2"], np.mean(true, axis=0), strict=True))


def study(seed, design, gap, rival_is_blind=False):
    """One learner's score against a rival that is as good, and its true scores. No gap means a regression."""
    (size, settings), rng = DESIGNS[design], np.random.default_rng(seed)
    ours, theirs = rng.normal(size=(2, size, 4))
    if gap is None:
        labels = rng.normal(0, np.sqrt(2), size)
        for own in [ours] if rival_is_blind else [ours, theirs]:
            own[:, 0] = labels / 2 + own[:, 0] / np.sqrt(2)
        problem = problem_of(labels, seed=seed, **settings)
        (outcomes, true), (rival, _) = regression(ours, problem), regression(theirs, problem)
    else:
        labels = rng.integers(2, size=size)
        ours[:, 0] += gap * labels
        theirs[:, 0] += gap * labels * (not rival_is_blind)
        problem = problem_of(labels, seed=seed, metric="accuracy", **settings)
        (outcomes, true), (rival, _) = nearest_mean(ours, problem, gap), nearest_mean(theirs, problem, gap)
    return summarise(outcomes, problem, rival), true


@pytest.mark.parametrize("gap", [1.5, 4.0, None], ids=["overlapping classes", "nearly separate classes", "regression"])
@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_cover_and_p_values_hold_their_level(design, gap):
    studies = [study(seed, design, gap) for seed in range(STUDIES)]
    most_misses = stats.binom.ppf(0.995, STUDIES, 0.05)
    assert sum(score.p_value < 0.05 for score, _ in studies) <= most_misses
    for metric in studies[0][1]:
        low, high = np.transpose([score.metrics[metric].interval for score, _ in studies])
        true, means = np.transpose([(own[metric], score.metrics[metric].mean) for score, own in studies])
        assert ((true < low) | (true > high)).sum() <= most_misses, metric
        if gap != 4:  # they must not cover merely by being wide
            assert np.median(high - low) < 2 * 2 * 1.96 * np.std(means - true), metric


@pytest.mark.parametrize("gap", [3.0, None])
@pytest.mark.parametrize("design", DESIGNS)
def test_a_real_difference_is_found(design, gap):
    assert np.median([study(seed, design, gap, rival_is_blind=True)[0].p_value for seed in range(15)]) < 0.05


def test_the_same_difference_in_every_fold_is_no_certainty():
    problem = problem_of(np.arange(50) % 2, folds=5, repeats=1)
    right = [Outcome(np.eye(2)[problem.targets[fold.test]]) for fold in problem.folds]
    one_wrong = [Outcome(np.vstack([1 - own.scores[:1], own.scores[1:]])) for own in right]
    # Five graphs tell the learners apart, for which McNemar's exact test gives 1/16.
    assert summarise(right, problem, one_wrong).p_value == pytest.approx(1 / 16, rel=0.5)
    assert summarise(right, problem, right).p_value == 1


def test_the_same_difference_on_every_graph_is_as_sure_as_the_sign_test():
    problem = problem_of(np.arange(12) / 8, folds=3, repeats=1, metric="mae")
    near, far = ([Outcome(problem.targets[fold.test] + error) for fold in problem.folds] for error in (1, 2))
    assert summarise(near, problem, far).p_value == pytest.approx(stats.binomtest(12, 12).pvalue)


def test_the_paired_test_is_students_until_folds_overlap():
    differences = np.random.default_rng(0).normal(0.03, 0.07, 30)
    student = stats.ttest_1samp(differences, 0)
    apart, overlapping = (
        uncertainty.paired_p_value(differences.mean(), uncertainty.over_folds(differences, overlap), 0, 500)
        for overlap in (0, 1 / 9)
    )
    assert apart == pytest.approx(student.pvalue)
    assert overlapping == pytest.approx(2 * stats.t.sf(student.statistic / np.sqrt(1 + 30 / 9), 29))


def test_perfect_folds_get_wilsons_interval():
    problem = problem_of(np.arange(50) % 2, folds=5, repeats=1)
    score = summarise([Outcome(np.eye(2)[problem.targets[fold.test]]) for fold in problem.folds], problem)
    assert score.interval == pytest.approx(list(stats.binomtest(50, 50).proportion_ci(method="wilson")))
    assert all(own.mean == 1 and own.interval[0] < 0.95 for own in score.metrics.values())


def test_the_tasks_mean_is_that_of_their_scores():
    rng = np.random.default_rng(0)
    labels = {name: np.where(rng.random(90) < 0.3, np.nan, rng.integers(2, size=90)) for name in "abc"}
    problems = problems_of(labels, folds=3, repeats=1)
    outcomes = [[Outcome(rng.random((len(fold.test), 2))) for fold in own.folds] for own in problems]
    found = summarise_tasks(outcomes, problems)
    assert found.mean.mean == pytest.approx(np.mean([own.mean for own in found.tasks]))
    assert np.ptp(found.mean.interval) < max(np.ptp(own.interval) for own in found.tasks)

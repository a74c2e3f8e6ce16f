import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gbs_runner.features.table import Block
from gbs_runner.learning import learner as learning
from gbs_runner.learning import scores, validation
from gbs_runner.learning.importance import permutation_importance, telling_columns
from gbs_runner.learning.kernels import Kernel, Term, make_terms
from gbs_runner.learning.learner import make_learner
from gbs_runner.learning.predictor import fit_predictor
from gbs_runner.learning.predictor_arrays import to_arrays
from gbs_runner.learning.settings import ModelSettings
from gbs_runner.parallel import Executor
from tests.learning.problems import INLINE, outcomes_of, problem_of


def test_nested_validation_agrees_with_a_scikit_learn_pipeline():
    values, labels = make_classification(150, 8, flip_y=0.1, random_state=0)
    values *= np.logspace(-6, 2, 8)
    problem = problem_of(labels, folds=5, inner_folds=3, repeats=1)
    for index, (fold, outcome) in enumerate(zip(problem.folds, outcomes_of(values, problem), strict=True)):
        splits = [[np.searchsorted(fold.train, part) for part in own[2:]] for own in problem.inner(index)]
        search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": 10.0 ** np.arange(-4, 4)}, cv=splits)
        search.fit(values[fold.train], labels[fold.train])
        assert outcome.value == pytest.approx(search.best_params_["svc__C"])
        assert np.array_equal(outcome.scores.argmax(axis=1), search.predict(values[fold.test]))


def test_test_graphs_features_have_no_say_in_training():
    values, labels = make_classification(60, 5, random_state=0)
    problem = problem_of(labels, folds=3, repeats=1)
    before = outcomes_of(values, problem)[0]
    values[problem.folds[0].test[1:]] *= 1000
    after = outcomes_of(values, problem)[0]
    assert (before.merit, before.value) == (after.merit, after.value)
    assert np.allclose(before.scores[0], after.scores[0])


@pytest.fixture(params=["svm", "least_squares", "iterative"])
def kind(request, monkeypatch):
    if request.param != "iterative":
        return request.param
    monkeypatch.setattr(learning, "ITERATIVE_GRAPHS", 0)
    return "least_squares"


def noisy(task):
    values = np.random.default_rng(0).normal(size=(90, 3))
    signal = values[:, 0] + np.random.default_rng(1).normal(0, 0.5, 90)
    return values, signal if task == "regression" else (signal > 0).astype(int)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_folds_labels_change_every_model_but_its_own(kind, task):
    values, labels = noisy(task)
    names = np.arange(90) % 3

    def fitted(labels):
        outcomes = outcomes_of(values, problem_of(labels, given=names, inner_folds=3), kind=kind)
        return [[*own.scores.ravel(), own.value, own.merit, own.calibration.scale] for own in outcomes]

    before = fitted(labels)
    for name in range(3):
        after = fitted(np.where(names == name, 1 - labels, labels))
        same = [np.allclose(*pair, rtol=0, atol=1e-9) for pair in zip(before, after, strict=True)]
        assert same == [number == name for number in range(3)]


@pytest.mark.parametrize("landmarks", [None, 30])
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("roles", [("train", "train", "test"), ("train", "valid", "test")])
def test_test_labels_do_not_reach_the_saved_model(kind, task, roles, landmarks):
    values, labels = noisy(task)
    blocks, given = [Block("x", values, np.arange(3))], np.resize(roles, 90)

    def saved(labels):
        problem, kernel = problem_of(labels, given=given), Kernel(make_terms(blocks, None), landmarks=landmarks)
        arrays = to_arrays(fit_predictor(blocks, kernel, [make_learner(ModelSettings(kind=kind), problem)], [problem]))
        return {name: own.tobytes() for name, own in arrays.items()}

    assert saved(labels) == saved(np.where(given == "test", 7.5, labels))
    assert saved(labels) != saved(np.where(given == "test", labels, 1 - labels))


def test_valid_rows_choose_the_settings_and_are_not_trained_on():
    values, labels = noisy("regression")
    given = np.resize(["train", "valid", "test"], 90)
    contrary = np.where(given == "valid", -labels, labels)

    def outcome(labels, **model):
        return outcomes_of(values, problem_of(labels, given=given), kind="least_squares", **model)[0]

    assert outcome(labels).value < 10 and outcome(contrary).value == 100
    assert np.array_equal(outcome(labels, grid=[1]).scores, outcome(contrary, grid=[1]).scores)


def test_the_workers_change_no_score(kind):
    values, labels = noisy("classification")
    problem, kernel = problem_of(labels, folds=5, repeats=1), Kernel([Term("x", np.abs(values), "minmax")])
    learner = make_learner(ModelSettings(kind=kind), problem)
    one, three = (validation.cross_validate(kernel, learner, problem, Executor(workers)) for workers in (1, 3))
    assert all(np.array_equal(ours.scores, theirs.scores) for ours, theirs in zip(one, three, strict=True))


@pytest.mark.parametrize("class_weight", ["auto", "none"])
@pytest.mark.parametrize("metric", ["roc_auc", "pr_auc"])
def test_a_ranking_metric_chooses_a_machine_that_also_decides(metric, class_weight):
    labels = (np.arange(97) % 7 < 2).astype(int)
    values = np.random.default_rng(0).normal(8.0 * labels[:, None], 1, (97, 2))
    problem = problem_of(labels, metric=metric, folds=4, repeats=1)
    for fold, outcome in zip(problem.folds, outcomes_of(values, problem, class_weight=class_weight), strict=True):
        assert np.array_equal(outcome.scores.argmax(axis=1), labels[fold.test])
        assert (
            outcome.calibration.probabilities(outcome.scores)[np.arange(len(fold.test)), labels[fold.test]].min() > 0.7
        )


def test_the_inner_folds_choose_among_candidates():
    candidates = [[validation.Outcome(np.zeros(1), merit) for merit in own] for own in ([0.9, 0.1], [0.5, 0.5])]
    assert validation.best_of(candidates) == ([candidates[0][0], candidates[1][1]], [0, 1])


@pytest.mark.parametrize(
    ("graphs", "model", "name", "noted"),
    [
        (3_000, {}, "svm", False),
        (3_001, {}, "least_squares", True),
        (3_001, {"kind": "svm"}, "svm", False),
        (3_001, {"grid": [1]}, "svm", False),
        (6_001, {"kind": "svm"}, "least_squares", True),
        (6_001, {"kind": "least_squares"}, "least_squares", False),
    ],
)
def test_large_datasets_get_least_squares_and_are_told(graphs, model, name, noted):
    learner = make_learner(ModelSettings(**model), problem_of(np.arange(graphs) % 2, folds=2, repeats=1))
    assert (learner.name, bool(learner.notes)) == (name, noted)


@pytest.mark.parametrize(("model", "name"), [({}, "least_squares"), ({"kind": "svm"}, "svm"), ({"grid": [1]}, "svm")])
def test_the_features_choose_the_learner_unless_the_settings_do(model, name):
    assert make_learner(ModelSettings(**model), problem_of([0, 1] * 15), "least_squares").name == name


def test_landmarks_take_over_where_a_gram_matrix_is_too_large():
    values = np.random.default_rng(0).normal(size=(6_500, 2))
    problem = problem_of((np.hypot(*values.T) > 1.2).astype(int), folds=2, inner_folds=2)
    kernel, learner = Kernel([Term("x", values, "rbf")]), make_learner(ModelSettings(), problem)
    outcomes = validation.cross_validate(kernel, learner, problem, INLINE)
    assert scores.describe(kernel, learner, problem, outcomes).learner == "nystrom_least_squares"
    assert "landmarks stand in" in scores.learner_notes(kernel, learner, outcomes)[0]
    assert scores.summarise(outcomes, problem).mean > 0.97


def test_importance_and_correlation_find_the_feature_that_matters():
    values, labels = noisy("classification")
    block = Block("x", values, np.array(["signal", "b", "c"]), photons=np.array([2, 4, 4]))
    problem, kernel = problem_of(labels, folds=5, repeats=1), Kernel(make_terms([block], None))
    learner = make_learner(ModelSettings(), problem)
    outcomes = validation.cross_validate(kernel, learner, problem, INLINE)
    found = permutation_importance(block, kernel, learner, problem, outcomes, INLINE)
    for signal, *noise in (found.by_feature, found.by_photons):
        assert signal.mean > 0.2 and all(abs(own.mean) < 0.08 for own in noise)
    best = max(telling_columns(block, problem), key=lambda own: own.correlation)
    assert (best.column, best.towards) == (0, "1")
    assert best.correlation == pytest.approx(np.corrcoef(values[:, 0], labels)[0, 1])


def test_the_learning_curve_rises_to_the_score():
    values, labels = noisy("regression")
    problem, kernel = problem_of(labels, folds=3, repeats=1), Kernel([Term("x", values, "rbf")])
    learner = make_learner(ModelSettings(kind="least_squares"), problem)
    outcomes = validation.cross_validate(kernel, learner, problem, INLINE)
    curve = validation.learning_curve(kernel, learner, problem, outcomes, INLINE)
    assert curve.graphs[-1] == 60 and curve.mean[0] > curve.mean[-1]
    assert curve.mean[-1] == pytest.approx(scores.summarise(outcomes, problem).mean)

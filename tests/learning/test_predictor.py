"""A fitted model: its trust, its explanations, and its arrays."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax

from gbs_runner.features.table import Block
from gbs_runner.learning.calibration import fit_calibration
from gbs_runner.learning.held_out import confusion, trust
from gbs_runner.learning.kernels import Kernel, make_terms
from gbs_runner.learning.learner import make_learner
from gbs_runner.learning.predictor import fit_predictor
from gbs_runner.learning.predictor_arrays import from_arrays, to_arrays
from gbs_runner.learning.settings import ModelSettings
from gbs_runner.learning.validation import Outcome
from tests.learning.problems import INLINE, outcomes_of, problem_of, problems_of


def fragments(graphs, seed=0):
    return np.random.default_rng(seed).poisson(0.7, (graphs, 12)).astype(float)


def blocks_of(values, dense=False):
    return [Block("x", values if dense else sparse.csr_array(values), np.arange(values.shape[1], dtype=np.uint64))]


def fitted(blocks, labels, kernel="minmax", landmarks=None, **model):
    problems = problems_of(labels, folds=3, inner_folds=3, repeats=1)
    learners = [make_learner(ModelSettings(**model), problem) for problem in problems]
    return fit_predictor(blocks, Kernel(make_terms(blocks, kernel), landmarks=landmarks), learners, problems, INLINE)


@pytest.mark.parametrize("held_out", [9, 19, 24])
def test_conformal_intervals_cover_at_their_level_with_few_graphs(held_out):
    errors = np.random.default_rng(0).standard_cauchy((4_000, held_out + 1))
    covered = [abs(own[0]) <= fit_calibration(own[1:], np.zeros(held_out)).scale for own in errors]
    assert np.mean(covered) == pytest.approx(np.ceil(0.9 * (held_out + 1)) / (held_out + 1), abs=0.012)


@pytest.mark.parametrize("classes", [2, 4])
def test_calibration_recovers_the_true_probabilities(classes):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (8_000, classes))
    true = softmax(logits + np.arange(classes), axis=1)
    calibration = fit_calibration(1e3 * logits, rng.multinomial(1, true).argmax(axis=1))
    assert np.abs(calibration.probabilities(1e3 * logits) - true).mean() < 0.01


def test_scores_that_separate_or_mislead_give_no_certainty():
    truth = np.repeat([0, 1], [30, 10])
    right = np.eye(2)[truth]
    np.testing.assert_allclose(fit_calibration(right, truth).probabilities(np.eye(2))[:, 1], [1 / 32, 11 / 12], 1e-3)
    np.testing.assert_allclose(fit_calibration(-right, truth).probabilities(np.eye(2))[:, 1], 0.25, atol=0.01)


def test_new_graphs_fall_in_their_intervals_and_few_are_outside_the_domain():
    values = fragments(2_300)
    labels = values[:, :3].sum(axis=1) + np.random.default_rng(1).standard_t(3, 2_300)
    predictor = fitted(blocks_of(values[:300]), labels[:300], kind="least_squares")
    found = predictor.predict(blocks_of(values[300:]))
    low, high = found.tasks[0].intervals.T
    assert 0.86 < np.mean((low <= labels[300:]) & (labels[300:] <= high)) < 0.95
    assert 0.01 < found.outside.mean() < 0.1
    known_and_strange = np.block([[values[7], np.zeros(3)], [values[7], np.full(3, 9)]])
    found = predictor.predict(blocks_of(known_and_strange))
    assert found.nearest[0, 0] == 7 and found.outside.tolist() == [False, True]
    assert found.similarity == pytest.approx([1, values[7].sum() / (values[7].sum() + 27)])


def test_trust_tells_calibrated_folds_from_overconfident_ones():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(900, 2))
    problem = problem_of((values[:, 0] + rng.normal(size=900) > 0.6).astype(int), folds=3, inner_folds=2, repeats=1)
    outcomes = outcomes_of(values, problem, kind="least_squares")
    bold = [replace(own, calibration=replace(own.calibration, scale=5 * own.calibration.scale)) for own in outcomes]
    assert trust(outcomes, problem).ece < 0.05 and trust(bold, problem).ece > 0.12
    assert sum(own.graphs for own in trust(outcomes, problem).reliability) == 900


def test_confusion_has_a_row_for_each_true_class():
    problem = problem_of(["a"] * 8 + ["b"] * 6, folds=3, repeats=2)
    always_b = [Outcome(np.tile([0, 1], (len(fold.test), 1))) for fold in problem.folds]
    assert confusion(always_b, problem).counts == [[0, 8], [0, 6]]


@pytest.mark.parametrize("classes", [None, 2, 3])
@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("kernel", ["minmax", "linear", "rbf", "dot", ["minmax", "rbf"]])
def test_shares_add_up_and_find_the_planted_column(kernel, dense, classes):
    values = fragments(90)
    labels = values[:, 4] + 0.1 if classes is None else values[:, 4].clip(0, classes - 1).astype(int)
    predictor = fitted(blocks_of(values, dense), labels, kernel, kind="svm" if classes else "least_squares")
    new = np.ones((1, 12 if dense else 14))
    new[0, 4] = 3
    blocks = blocks_of(new, dense)
    explanation, answers = predictor.explain(blocks, 0), predictor.predict(blocks).tasks[0]
    columns, shares = explanation.shares["x"]
    assert explanation.base + shares.sum() == pytest.approx(explanation.value, abs=1e-9)
    assert columns[shares.argmax()] == 4
    assert (explanation.towards if classes else explanation.value) == pytest.approx(answers.prediction[0])


@pytest.mark.parametrize("landmarks", [None, 40])
@pytest.mark.parametrize("kind", ["svm", "least_squares"])
def test_each_task_of_a_saved_model_is_as_if_it_were_alone(kind, landmarks):
    values, new = fragments(80), blocks_of(fragments(20, seed=1))
    full, gappy = 1.0 * (values[:, 0] > 0), np.where(np.arange(80) % 3, values[:, 1] + 0.5, np.nan)
    both = fitted(blocks_of(values), {"full": full, "gappy": gappy}, landmarks=landmarks, kind=kind, grid=[1])
    alone = fitted(blocks_of(values), {"gappy": gappy}, landmarks=landmarks, kind=kind, grid=[1])
    loaded, original = from_arrays(to_arrays(both)).predict(new), both.predict(new)
    np.testing.assert_allclose(loaded.tasks[1].prediction, alone.predict(new).tasks[0].prediction, atol=1e-6)
    np.testing.assert_array_equal(loaded.tasks[0].probabilities, original.tasks[0].probabilities)
    np.testing.assert_array_equal(loaded.tasks[1].intervals, original.tasks[1].intervals)
    np.testing.assert_array_equal(loaded.outside, original.outside)


@pytest.mark.parametrize("name", ["x_support_indices", "x_columns", "task0_offsets", "task0_classes", "trained"])
def test_arrays_that_do_not_fit_together_are_refused(name):
    values = fragments(40)
    arrays = to_arrays(fitted(blocks_of(values), values[:, 0] > 0))
    own = arrays[f"predictor_{name}"]
    with pytest.raises(ValueError, match=r"fit|indices"):
        from_arrays(arrays | {f"predictor_{name}": own + 99 if "indices" in name else own[:-1]})

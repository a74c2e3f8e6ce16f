"""The SVM's solver and the iterative least squares."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_kernels
from sklearn.svm import SVC

from gbs_runner.features.table import Block
from gbs_runner.learning import krylov, svm
from gbs_runner.learning.kernels import Kernel, Term, make_terms
from gbs_runner.learning.learner import IterativeLeastSquares, Learner, make_learner
from gbs_runner.learning.learners import KernelSVC
from gbs_runner.learning.machine import Training
from gbs_runner.learning.predictor import fit_predictor
from gbs_runner.learning.scores import learner_notes
from gbs_runner.learning.settings import ModelSettings
from gbs_runner.learning.validation import cross_validate
from tests.learning.problems import INLINE, problem_of


def assert_optimal(gram, labels, weights, grid):
    """libsvm's outputs, and the conditions of Karush, Kuhn and Tucker."""
    for price, (machine, converged, *_) in zip(grid, svm.solve(Training(gram, labels, weights), grid), strict=True):
        svc = SVC(C=price, kernel="precomputed", decision_function_shape="ovo", tol=1e-5).fit(gram, labels, weights)
        theirs = svc.decision_function(gram).reshape(len(gram), -1) * (-1 if labels.max() == 1 else 1)
        # At libsvm's own tolerance a flat optimum leaves single values loose, so the optimality test is the strict one.
        outputs = gram @ machine.weights + machine.offsets
        assert converged and np.median(np.abs(outputs - theirs)) < 0.01
        for (first, second), dual, output in zip(machine.owners, machine.weights.T, outputs.T, strict=True):
            signs = (labels == first) * 1.0 - (labels == second)
            sizes, margins = dual * signs, output * signs
            assert abs(dual.sum()) < 1e-9 and (sizes >= 0).all() and (sizes <= price * weights + 1e-12).all()
            assert (margins[(signs != 0) & (sizes < price * weights - 1e-12)] > 1 - 2e-3).all()
            assert (margins[sizes > 0] < 1 + 2e-3).all()


@given(st.integers(0, 1000), st.integers(2, 4), st.booleans(), st.sampled_from(["rbf", "linear"]))
def test_the_svm_path_agrees_with_libsvm(seed, classes, weighted, kind):
    values, labels = make_classification(70, 6, n_informative=4, n_classes=classes, flip_y=0.1, random_state=seed)
    assert_optimal(pairwise_kernels(values, metric=kind), labels, 1 + weighted * (labels == 0) * 2.0, [0.01, 0.1, 1, 3])


def test_merging_equal_points_keeps_the_optimum():
    rng = np.random.default_rng(0)
    values = rng.integers(0, 7, (600, 2)).astype(float)
    labels = (values[:, 0] + rng.normal(0, 2, 600) > 3).astype(int)
    assert_optimal(pairwise_kernels(values, metric="rbf", gamma=0.2), labels, 1.0 + labels, [0.1, 10])


@pytest.mark.parametrize("rare", range(11, 20))
def test_a_stiff_balanced_svm_puts_its_boundary_between_the_classes(rare):
    labels = (np.arange(53) < rare).astype(int)
    values = np.random.default_rng(0).normal(8.0 * labels[:, None], 1, (53, 2))
    assert KernelSVC(C=1e-4, kernel="rbf", class_weight="balanced").fit(values, labels).score(values, labels) == 1


def test_an_svm_that_runs_out_of_steps_says_so(monkeypatch):
    values, labels = make_classification(200, 4, flip_y=0.5, random_state=0)
    blocks, problem = [Block("x", values, np.arange(4))], problem_of(labels, folds=2, inner_folds=2, repeats=1)
    kernel, learner = Kernel(make_terms(blocks, None)), make_learner(ModelSettings(grid=[100]), problem)

    def notes():
        outcomes = cross_validate(kernel, learner, problem, INLINE)
        return learner_notes(kernel, learner, outcomes) + fit_predictor(blocks, kernel, [learner], [problem]).notes

    assert notes() == []
    monkeypatch.setattr(svm, "MAX_STEPS", 200)
    folds, saved = notes()
    assert "ran out of steps in 2 of 2 folds" in folds and "ran out of steps for the saved model" in saved
    with pytest.warns(ConvergenceWarning, match="KernelSVC ran out of steps"):
        assert not KernelSVC(C=100).fit(values, labels).converged_


@pytest.mark.parametrize("kind", ["minmax", "rbf"])
@pytest.mark.parametrize("classes", [None, 2, 3])
def test_iterative_least_squares_equals_the_exact_solution(classes, kind):
    rng = np.random.default_rng(0)
    values = rng.exponential(size=(120, 5))
    signal = values[:, 0] + rng.normal(0, 0.3, 120)
    labels = 1e3 + signal if classes is None else signal.clip(0, classes - 1).round().astype(int)
    problem = problem_of(labels, folds=3, repeats=1)
    kernel, grid = Kernel([Term("x", values, kind)]), (10.0, 0.3, 0.01)
    exact, iterative = (
        own(name="least_squares", parameter="alpha", grid=grid, balanced=bool(classes))
        for own in (Learner, IterativeLeastSquares)
    )
    fits = (own.fits(kernel, problem, problem.folds, grid) for own in (exact, iterative))
    for fold, expected, found in zip(problem.folds, *fits, strict=True):
        assert found.converged
        np.testing.assert_allclose(found.scores, expected.scores, rtol=0, atol=2e-3)
        np.testing.assert_allclose(found.machine.scores(kernel.grams(*fold[2:]).test), found.scores, rtol=0, atol=1e-8)
    inner, outer = problem.inner(0), kernel.fixed_on(problem.folds[0].train)
    for paths in zip(exact.paths(outer, problem, inner), iterative.paths(kernel, problem, inner), strict=True):
        assert np.abs(paths[0] - paths[1]).mean() < 0.03


def test_iterative_least_squares_says_which_penalties_ran_out_of_steps():
    rng = np.random.default_rng(0)
    kernel = Kernel([Term("x", rng.exponential(size=(80, 5)), "minmax")])
    found = krylov.solve(kernel, rng.normal(size=(1, 80)), np.ones((1, 80)), np.array([[1e3, 1e-3]]), 1e-4, steps=5)
    assert found.converged.tolist() == [[True, False]]


def test_iterative_least_squares_fits_only_the_mean_to_equal_points():
    kernel, wanted = Kernel([Term("x", np.ones((20, 3)), "minmax")]), np.arange(20.0)[None]
    found = krylov.solve(kernel, wanted, np.ones((1, 20)), np.array([[1e-3]]), 1e-4, steps=50)
    np.testing.assert_allclose(found.outputs, 9.5)

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import r2_score
from sklearn.metrics.pairwise import rbf_kernel

from gbs_runner.learning.kernels import Kernel, Term
from gbs_runner.learning.learner import make_learner
from gbs_runner.learning.learners.registry import LEARNERS, REGRESSORS
from gbs_runner.learning.machine import Training
from gbs_runner.learning.problem import Fold
from gbs_runner.learning.settings import ModelSettings
from tests.learning.problems import outcomes_of, problem_of

SEARCH = {"separated", "train_queries", "test_queries"}
COSTS = dict.fromkeys(LEARNERS, frozenset()) | {
    "nearest_neighbour": SEARCH,
    "quantum_nearest_neighbour": SEARCH,
    "version_space": SEARCH,
    "quantum_version_space": SEARCH,
    "bayes_point": SEARCH | {"updates"},
    "perceptron": SEARCH | {"updates", "novikoff_bound"},
    "quantum_perceptron": SEARCH | {"updates", "novikoff_bound"},
    "quantum_least_squares": {"success_probability", "repetitions", "condition_number"},
}


def problem(classes):
    X, y = make_blobs(120, centers=[[0, 0], [4, 0], [0, 4]][:classes], random_state=1)
    gram = rbf_kernel(X, gamma=0.2)
    return gram[:80, :80], y[:80], gram[80:, :80], y[80:]


def solve(method, gram, y, grid=None, weights=None):
    """By default, at the middle of the learner's grid."""
    middle = method.grid[len(method.grid) // 2] if method.grid else None
    return method.load()(Training(gram, y, np.ones(len(y)) if weights is None else weights), grid or [middle])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", LEARNERS)
def test_each_learner_learns_and_its_saved_machine_agrees(kind, classes):
    train, y, test, truth = problem(classes)
    untouched = train.copy()
    (fitted,) = solve(LEARNERS[kind], train, y, weights=80 / classes / np.bincount(y)[y])
    scores = fitted.machine.scores(test)
    assert fitted.converged and scores.shape == (40, classes)
    assert np.mean(scores.argmax(axis=1) == truth) >= 0.85
    if fitted.scores:
        np.testing.assert_array_equal(fitted.scores(test).argmax(axis=1), scores.argmax(axis=1))
    np.testing.assert_array_equal(train, untouched)


@pytest.mark.parametrize("kind", LEARNERS)
def test_each_learner_reports_its_costs(kind):
    X, y = make_blobs(30, centers=[[0, 0], [9, 0]], random_state=0)
    outcome = outcomes_of(X, problem_of(y, folds=2, inner_folds=2, repeats=1), kind=kind)[0]
    assert set(outcome.costs) == COSTS[kind] | {"separated", "train_seconds", "test_seconds"}


@pytest.mark.parametrize("kind", sorted(set(LEARNERS) - {"svm"}))
@pytest.mark.parametrize("factor", [2.0**-10, 32.0])
def test_the_kernels_scale_does_not_matter(kind, factor):
    train, y, test, _ = problem(3)
    plain, scaled = (solve(LEARNERS[kind], train * f, y)[0].machine.scores(test * f) for f in (1, factor))
    np.testing.assert_array_equal(plain.argmax(axis=1), scaled.argmax(axis=1))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", ["least_squares", "quantum_least_squares", "logistic"])
def test_a_path_equals_separate_fits(kind, classes):
    train, y, test, _ = problem(classes)
    method = LEARNERS[kind]
    separate = [solve(method, train, y, [value])[0].machine.scores(test) for value in method.grid]
    path = [own.machine.scores(test) for own in solve(method, train, y, method.grid)]
    tolerance = 0.3 if kind == "logistic" else 1e-9  # a warm start stops elsewhere within the solver's tolerance
    np.testing.assert_allclose(path, separate, atol=tolerance)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0.0, 0.1, 1.0])
@pytest.mark.parametrize("kind", sorted(set(LEARNERS) - {"nearest_neighbour", "quantum_nearest_neighbour"}))
def test_identical_graphs_get_the_commonest_class(kind, value):
    gram, y = np.full((21, 21), value), np.repeat([0, 1, 2], [4, 12, 5])
    assert set(solve(LEARNERS[kind], gram, y)[0].machine.scores(gram).argmax(axis=1)) == {1}


@pytest.mark.parametrize("kind", LEARNERS)
def test_a_class_that_a_fold_lacks_is_never_predicted(kind):
    X, y = make_blobs(30, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    whole, kernel = problem_of(y, folds=2, repeats=1), Kernel([Term("x", X, "rbf")])
    folds = [Fold(0, 0, np.flatnonzero(np.isin(y, own)), np.arange(30)) for own in ([1], [0, 2])]
    one, two = (
        path[-1].argmax(axis=1) for path in make_learner(ModelSettings(kind=kind), whole).paths(kernel, whole, folds)
    )
    assert set(one) == {1} and set(two) == {0, 2}
    np.testing.assert_array_equal(two[y != 1], y[y != 1])


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (-4e6, 1e3), (1, 1e-7)])
@pytest.mark.parametrize("kind", REGRESSORS)
def test_regressors_take_any_offset_and_scale(kind, offset, scale):
    X = np.random.default_rng(0).uniform(-2, 2, (120, 2))
    gram, y = 1e-3 * rbf_kernel(X, gamma=0.5), offset + scale * (np.sin(X[:, 0]) + X[:, 1])
    first, *_, last = solve(REGRESSORS[kind], gram[:80, :80], y[:80], REGRESSORS[kind].grid)
    stiff, supple = (r2_score(y[80:], own.machine.scores(gram[80:, :80])) for own in (first, last))
    assert stiff < 0.9 and supple > 0.98


@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_constant_target_is_predicted(kind):
    train, _, test, _ = problem(2)
    np.testing.assert_allclose(solve(REGRESSORS[kind], train, np.full(80, 0.7))[0].machine.scores(test), 0.7)

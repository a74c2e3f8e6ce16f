import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_circles, make_classification
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import recall_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from gbs_runner.errors import InputError
from gbs_runner.learning.learners import (
    BayesPointMachine,
    KernelLeastSquares,
    KernelLeastSquaresRegressor,
    KernelLogistic,
    KernelNearestNeighbour,
    KernelSVC,
    KernelSVR,
    Perceptron,
    QuantumLeastSquares,
    QuantumNearestNeighbour,
    QuantumPerceptron,
    QuantumVersionSpaceSearch,
    VersionSpaceSearch,
    neighbours,
)

SEARCHES = [Perceptron, QuantumPerceptron, VersionSpaceSearch, QuantumVersionSpaceSearch]
WEIGHTED = [*SEARCHES, BayesPointMachine, KernelLeastSquares, QuantumLeastSquares, KernelLogistic, KernelSVC]
CLASSIFIERS = [*WEIGHTED, KernelNearestNeighbour, QuantumNearestNeighbour]


def seeded(learner, **settings):
    model = learner(**settings)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def noisy(classes):
    """Uneven, overlapping classes, far from the origin, with unit variance in all."""
    shares = [0.6] + [0.4 / (classes - 1)] * (classes - 1)
    X, y = make_classification(160, 6, n_informative=4, n_classes=classes, weights=shares, random_state=0)
    X = X / np.sqrt(X[:120].var(axis=0).sum()) + 3
    return X[:120], y[:120], X[120:]


def with_margin(points, dimensions, margin, seed):
    X = np.random.default_rng(seed).standard_normal((points * 4, dimensions))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    X = X[np.abs(X[:, 0]) > margin][:points]
    return X, np.sign(X[:, 0])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("learner", [*CLASSIFIERS, KernelSVR, KernelLeastSquaresRegressor])
def test_scikit_learns_estimator_checks(learner):
    check_estimator(learner())


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("ours", "theirs", "tolerance"),
    [
        (KernelLeastSquares(alpha=0.3), RidgeClassifier(alpha=0.3), 1e-9),
        (KernelLogistic(C=3.0), LogisticRegression(alpha=1 / 3, tol=1e-10, max_iter=10_000), 0.03),
        (KernelSVC(C=3.0), SVC(C=3.0, kernel="linear"), 0.01),
    ],
    ids=["least squares", "logistic", "svm"],
)
def test_the_kernel_forms_equal_scikit_learns(ours, theirs, tolerance, classes, class_weight):
    X, y, new = noisy(classes)
    ours, theirs = (clone(model).set_params(class_weight=class_weight) for model in (ours, theirs))
    if isinstance(theirs, RidgeClassifier):  # our penalty is in units of the variance about the weighted mean
        weights = 1 / np.bincount(y)[y] if class_weight else None
        theirs.alpha *= ((X - np.average(X, axis=0, weights=weights)) ** 2).sum(axis=1).mean()
    expected = theirs.fit(X, y).decision_function(new)
    np.testing.assert_allclose(ours.fit(X, y).decision_function(new), expected, atol=tolerance)


def test_the_regressor_equals_ridge():
    X, y, new = noisy(4)
    expected = Ridge(alpha=0.3).fit(X, y).predict(new)
    np.testing.assert_allclose(KernelLeastSquaresRegressor(alpha=0.3).fit(X, y).predict(new), expected, atol=1e-9)


@pytest.mark.parametrize("learner", [KernelNearestNeighbour, QuantumNearestNeighbour])
def test_nearest_neighbours_equal_scikit_learns(learner):
    X, y, new = noisy(4)
    np.testing.assert_array_equal(
        seeded(learner).fit(X, y).predict(new), KNeighborsClassifier(1).fit(X, y).predict(new)
    )


def test_a_search_that_gives_up_early_predicts_the_point_that_it_held(monkeypatch):
    monkeypatch.setattr(neighbours, "find_minimum", lambda size, rng: (2, 7))
    model = QuantumNearestNeighbour().fit([[0], [1], [3], [9]], list("abcd"))
    assert model.predict([[0.1], [8]]).tolist() == ["c", "b"]
    assert model.costs_["test_queries"] == 7


@pytest.mark.parametrize("learner", [Perceptron, QuantumPerceptron])
@pytest.mark.parametrize("seed", range(3))
def test_updates_stay_below_novikoffs_bound_for_the_true_margin(learner, seed):
    X, y = with_margin(100, 5, 0.1, seed)
    model = learner(fit_intercept=False, random_state=seed).fit(X * np.linspace(1, 9, 100)[:, None], y)
    # The widest margin is the distance from the origin to the convex hull of the signed points.
    mixture, _ = nnls(np.vstack([(X * y[:, None]).T, np.ones(100)]), np.eye(6)[5])
    margin = np.linalg.norm(mixture / mixture.sum() @ (X * y[:, None]))
    assert model.separated_
    assert 0.98 * margin <= model.margins_[0] <= margin + 1e-9
    assert 0 < model.costs_["updates"] <= margin**-2 <= model.costs_["novikoff_bound"]


def test_the_classical_perceptron_pays_for_each_test():
    model = Perceptron(fit_intercept=False).fit([[1.0]] * 5 + [[-2.0]] * 5, [0] * 5 + [1] * 5)
    assert (model.costs_["updates"], model.costs_["train_queries"]) == (1, 1 + 10)


@pytest.mark.parametrize("learner", [*SEARCHES, BayesPointMachine])
def test_separable_classes_are_separated(learner):
    X, y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], cluster_std=0.7, random_state=0)
    model = seeded(learner).fit(X, y)
    assert model.separated_
    assert model.costs_["test_queries"] == 6


@pytest.mark.parametrize("learner", SEARCHES)
def test_inseparable_data_ends_with_a_good_hypothesis(learner):
    X, y = make_blobs(100, centers=[[0, 0], [9, 0]], random_state=0)
    y[:5] = 1 - y[:5]
    model = seeded(learner).fit(X, y)
    assert not model.separated_
    assert model.score(X, y) >= 0.95


def test_budgets_are_kept():
    X, y, _ = noisy(2)
    for learner in (Perceptron, QuantumPerceptron):
        costs = seeded(learner, max_updates=37).fit(X, y).costs_
        assert (costs["updates"], costs["novikoff_bound"]) == (37, np.inf)
    assert seeded(VersionSpaceSearch, n_hypotheses=50).fit(X, y).costs_["train_queries"] == 50 * len(X)
    assert seeded(BayesPointMachine, softness=0, max_updates=9, n_hypotheses=3).fit(X, y).costs_["updates"] == 27


def test_version_space_searches_cost_what_the_separating_share_predicts():
    angle = 0.01  # the version space is an arc of twice this, so one hyperplane in π / angle separates
    X, y = np.array([[np.sin(angle), np.cos(angle)], [-np.sin(angle), np.cos(angle)]]), [0, 1]
    tries = {
        learner: np.mean(
            [
                learner(fit_intercept=False, n_hypotheses=4000, random_state=seed).fit(X, y).costs_["train_queries"] / 2
                for seed in range(200)
            ]
        )
        for learner in (VersionSpaceSearch, QuantumVersionSpaceSearch)
    }
    assert tries[VersionSpaceSearch] == pytest.approx(np.pi / angle, rel=0.2)
    assert 1 < tries[QuantumVersionSpaceSearch] / np.sqrt(np.pi / angle) < 3


def test_the_bayes_point_is_nearer_the_centre_of_the_version_space_than_a_perceptron():
    rng, gains = np.random.default_rng(0), []
    for seed in range(20):
        X, y = with_margin(12, 3, 0.1, seed)
        normals = rng.standard_normal((20_000, 3))
        normals = normals[(normals @ X.T * y > 0).all(axis=1)]
        centre = (normals / np.linalg.norm(normals, axis=1, keepdims=True)).mean(axis=0)
        angles = []
        for model in (Perceptron(), BayesPointMachine(softness=0, n_hypotheses=50)):
            normal = model.set_params(fit_intercept=False, random_state=seed).fit(X, y).decision_function(np.eye(3))
            angles.append(np.arccos(normal @ centre / np.linalg.norm(normal) / np.linalg.norm(centre)))
            assert model.separated_
        gains.append(angles)
    perceptron, bayes_point = np.mean(gains, axis=0)
    assert bayes_point < 0.8 * perceptron


def test_a_soft_boundary_lets_wrong_labels_go():
    X, truth = make_circles(400, noise=0.08, factor=0.4, random_state=0)
    y = np.where(np.arange(400) % 8 == 0, 1 - truth, truth)
    hard, soft = (seeded(BayesPointMachine, kernel="rbf", gamma=20.0, softness=s).fit(X[:200], y[:200]) for s in (0, 3))
    assert soft.score(X[:200], y[:200]) < hard.score(X[:200], y[:200])
    assert soft.score(X[200:], truth[200:]) > max(hard.score(X[200:], truth[200:]), 0.93)


@pytest.mark.parametrize("learner", WEIGHTED)
def test_balanced_weights_find_more_of_the_rare_class(learner):
    X, y = make_blobs([270, 30], centers=[[0, 0], [1.5, 0]], random_state=0)
    plain, balanced = (
        recall_score(y, seeded(learner, class_weight=w).fit(X, y).predict(X)) for w in (None, "balanced")
    )
    assert balanced > plain + 0.15


@pytest.mark.parametrize("classes", [2, 4])
def test_quantum_least_squares_nears_the_exact_solution_with_precision(classes):
    X, y, new = noisy(classes)
    exact = KernelLeastSquares(kernel="rbf").fit(X, y).decision_function(new)
    errors = [
        np.abs(QuantumLeastSquares(kernel="rbf", precision_bits=bits).fit(X, y).decision_function(new) - exact).max()
        for bits in (4, 10, 40)
    ]
    assert errors[0] > errors[1] > 1e-5
    assert errors[2] < 1e-8


@pytest.mark.parametrize("cutoff", [5.0, 1e6])
def test_quantum_least_squares_reports_its_post_selection(cutoff):
    X, y, new = noisy(2)
    centred, targets = X - X.mean(axis=0), 2.0 * (y - y.mean())
    matrix = centred @ centred.T + np.eye(len(X))
    condition = min(cutoff, np.linalg.cond(matrix))
    solution = np.linalg.pinv(matrix, rcond=1 / cutoff) @ targets
    success = (np.linalg.norm(matrix, 2) / condition * np.linalg.norm(solution) / np.linalg.norm(targets)) ** 2

    model = QuantumLeastSquares(precision_bits=40, condition_cutoff=cutoff).fit(X, y)
    expected = {"condition_number": condition, "success_probability": success, "repetitions": 1 / success}
    assert model.costs_ == pytest.approx(expected | {"separated": 0})
    np.testing.assert_allclose(
        model.decision_function(new), (new - X.mean(axis=0)) @ centred.T @ solution + 2 * y.mean() - 1, atol=1e-8
    )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Perceptron(kernel="poly"), "kernel is 'poly'. Use one of linear"),
        (Perceptron(kernel="precomputed"), "must be a square matrix"),
        (Perceptron(max_updates=0), "max_updates is 0"),
        (VersionSpaceSearch(n_hypotheses=2.5), "n_hypotheses is 2.5. Give a whole number"),
        (BayesPointMachine(softness=-1), "softness is -1"),
        (KernelLeastSquares(alpha=np.nan), "alpha is nan"),
        (KernelSVC(kernel="rbf", gamma="wide"), "gamma is 'wide'"),
        (QuantumLeastSquares(condition_cutoff=0.5), "at least 1"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*noisy(2)[:2])

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from gbs_runner.learning import metrics


@given(st.integers(0, 1000), st.integers(2, 4), st.booleans(), st.integers(0, 1))
def test_class_metrics_agree_with_scikit_learn(seed, classes, weighted, positive):
    rng = np.random.default_rng(seed)
    truth, scores = rng.permutation(np.arange(41) % 7 % classes), rng.normal(size=(41, classes)).round(1)
    counts = rng.exponential(size=41) if weighted else None
    each, looked_for = np.eye(classes)[truth], positive if classes == 2 else slice(None)
    expected = {
        "accuracy": reference.accuracy_score(truth, scores.argmax(axis=1), sample_weight=counts),
        "balanced_accuracy": reference.balanced_accuracy_score(truth, scores.argmax(axis=1), sample_weight=counts),
        "roc_auc": reference.roc_auc_score(each, scores, sample_weight=counts),
        "pr_auc": reference.average_precision_score(each[:, looked_for], scores[:, looked_for], sample_weight=counts),
    }
    found = {name: metrics.measure(name, truth, scores, counts, positive) for name in metrics.CLASSIFICATION}
    assert found == pytest.approx(expected)


@given(st.integers(0, 1000), st.booleans())
def test_regression_metrics_agree_with_scikit_learn(seed, weighted):
    rng = np.random.default_rng(seed)
    (truth, values), counts = rng.normal(1e4, 1, (2, 30)), rng.exponential(size=30) if weighted else None
    theirs = reference.root_mean_squared_error, reference.mean_absolute_error, reference.r2_score
    expected = [function(truth, values, sample_weight=counts) for function in theirs]
    assert [metrics.measure(name, truth, values, counts) for name in ("rmse", "mae", "r2")] == pytest.approx(expected)


def test_one_label_leaves_ranking_and_r2_undefined():
    scores = np.random.default_rng(0).normal(size=(5, 2))
    assert np.isnan([metrics.measure(name, np.ones(5, int), scores) for name in metrics.RANKING]).all()
    assert np.isnan(metrics.measure("r2", np.full(5, 0.1), scores[:, 0]))

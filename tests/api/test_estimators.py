import copy
import pickle

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gbs_runner as gbs
from tests.experiments import two_classes

ESTIMATORS = [
    gbs.GBSFeatures(),
    gbs.GBSFeatures(kind="cumulants", displacement=0.25),
    gbs.GBSFeatures(shots=500, loss=0.2),
    gbs.GBSFeatures(kind="clicks", detector="threshold", shots=500),
    gbs.GBSFeatures(kind="labelled", shots=500),
    gbs.GBSKernel(normalize=True, kernel="linear"),
    gbs.GBSKernel(gbs.GBSFeatures(kind="labelled", shots=500)),
]


def dense(values):
    return values.toarray() if sparse.issparse(values) else values


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_clones_pickles_and_leaves_its_input_alone(estimator):
    graphs, _ = two_classes()
    untouched, fitted = copy.deepcopy(graphs), clone(estimator)
    with pytest.raises(NotFittedError):
        fitted.transform(graphs)
    values = dense(fitted.fit_transform(graphs))
    assert values.shape == (12, len(set(fitted.get_feature_names_out())))
    assert np.allclose(dense(pickle.loads(pickle.dumps(fitted)).transform(graphs[3:5])), values[3:5])
    assert all(map(nx.utils.graphs_equal, graphs, untouched, strict=False))
    with pytest.warns(UserWarning, match="less than the fitted scale"):
        assert np.isfinite(dense(fitted.transform([nx.complete_graph(15)]))).all()


@pytest.mark.filterwarnings("ignore:The graphs")
def test_grid_search_over_features_and_over_the_kernel():
    graphs, labels = two_classes(24)
    features = make_pipeline(gbs.GBSFeatures(), StandardScaler(), SVC())
    kernel = make_pipeline(gbs.GBSKernel(), SVC(kernel="precomputed"))
    for pipeline, key in ((features, "gbsfeatures__max_photons"), (kernel, "gbskernel__features__max_photons")):
        assert GridSearchCV(pipeline, {key: [2, 4]}, cv=3).fit(graphs, labels).best_score_ > 0.9


def test_the_kernel_is_the_rbf_kernel_of_standardised_features():
    graphs, _ = two_classes()
    values = StandardScaler().fit_transform(gbs.GBSFeatures().fit_transform(graphs))
    assert np.allclose(gbs.GBSKernel().fit_transform(graphs), rbf_kernel(values, gamma=1 / (31 * values.var())))


def test_one_graph_is_not_a_sequence_of_graphs():
    with pytest.raises(gbs.InputError, match="sequence"):
        gbs.GBSFeatures().fit(nx.path_graph(3))


def test_edgeless_and_one_node_graphs_are_vacuum():
    graphs = [nx.empty_graph(4), nx.empty_graph(1), nx.path_graph(2)]
    for settings in ({}, {"shots": 50}, {"mean_photons": 1}, {"scale": "auto"}):
        assert gbs.GBSFeatures(**settings).fit_transform(graphs)[:2, 0].tolist() == [1, 1]


def test_one_outlier_does_not_darken_the_others():
    graphs = [*map(nx.cycle_graph, range(10, 20)), nx.complete_graph(60)]
    assert gbs.GBSFeatures().fit_transform(graphs)[0, 0] > 0.99
    rows = gbs.GBSFeatures(scale="auto").fit_transform(graphs)
    assert rows[:, [0, -1]].max() < 0.6

import copy
import pickle
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from joblib import cpu_count
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import get_tags

import gbs_runner as gbs
from tests.experiments import two_classes

ESTIMATORS = [
    gbs.GBSFeatures(),
    gbs.GBSFeatures(kind="cumulants", displacement=0.25),
    gbs.GBSFeatures(shots=500, loss=0.2),
    gbs.GBSFeatures(kind="clicks", detector="threshold", shots=500),
    gbs.GBSFeatures(kind="labelled", shots=500),
    gbs.GBSFeatures(kind="labelled"),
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
    again = dense(fitted.transform(graphs))
    assert np.allclose(dense(pickle.loads(pickle.dumps(fitted)).transform(graphs[3:5])), again[3:5])
    assert np.allclose(again, values, atol=1e-6) != get_tags(fitted).non_deterministic
    assert all(map(nx.utils.graphs_equal, graphs, untouched, strict=False))
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert np.isfinite(dense(fitted.transform([nx.complete_graph(15)]))).all()
    is_recipe = "labelled" in repr(estimator)  # whose scale is meant to be lowered
    assert any("less than the fitted scale" in str(own.message) for own in caught) != is_recipe


def test_a_sampled_row_depends_on_neither_its_batch_nor_the_training_shots():
    graph = nx.cycle_graph(6)
    features = gbs.GBSFeatures(shots=300)
    first, second = features.fit_transform([graph, graph])
    alone, *_, last = *features.transform([graph]), *features.transform([nx.path_graph(4), graph, graph])
    assert np.array_equal(alone, last)
    assert len({row.tobytes() for row in (first, second, alone)}) == 3


@pytest.mark.parametrize(("n_jobs", "threads"), [(None, 1), (3, 3), (-1, cpu_count()), (-2, max(cpu_count() - 1, 1))])
def test_n_jobs_counts_as_in_scikit_learn(n_jobs, threads):
    assert gbs.GBSFeatures(n_jobs=n_jobs).executor().workers == threads


def test_the_kernel_fits_in_a_pipeline_over_a_column_of_smiles():
    table = pd.DataFrame({"smiles": ["C" * size + end for size in range(1, 9) for end in ("O", "Cl")], "y": [0, 1] * 8})
    model = make_pipeline(gbs.GBSKernel(gbs.GBSFeatures(kind="labelled")), SVC(kernel="precomputed", C=10))
    assert cross_val_score(model, table["smiles"], table["y"], cv=2).tolist() == [1, 1]
    assert model.fit(table[["smiles"]], table["y"]).predict(["OCC(C)C", "ClCC(C)C"]).tolist() == [0, 1]
    with pytest.raises(gbs.InputError, match="node labels"):
        model.predict([nx.path_graph(3)])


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

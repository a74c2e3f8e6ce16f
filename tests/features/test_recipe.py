"""Labelled features as users meet them: the recipe, awkward molecules, dense graphs and saved models."""

import json

import networkx as nx
import numpy as np
import pytest

import gbs_runner as gbs
from benchmarks.molecules import scores
from gbs_runner.config.loading import load_config
from tests.emulation import emulated
from tests.experiments import QUICK_FOLDS, QUICK_QUEUE, query, write_experiment

CHAINS = ["C" * length + end for length in range(1, 6) for end in ("O", "N", "Cl", "C=O")]
VALUES = [len(smiles) / 2 - 2 * ("O" in smiles) - ("N" in smiles) for smiles in CHAINS]
LABELLED = {"features": {"kind": "labelled"}, "evaluation": QUICK_FOLDS}


def gram(graphs, **settings):
    return gbs.GBSKernel(gbs.GBSFeatures(kind="labelled", **settings)).fit_transform(graphs)


def predicted(run, graphs, **options):
    return np.array([row["prediction"] for row in gbs.predict(run, graphs, **options)["predictions"]])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    config = LABELLED | {"evaluation": QUICK_FOLDS | {"task": "regression"}}
    return gbs.run(config, tmp_path_factory.mktemp("jobs"), graphs=CHAINS, labels=VALUES, report=False)["run"]


@pytest.mark.parametrize("shots", [None, 100])
def test_atoms_with_no_bond_are_seen(shots):
    rows = gbs.GBSFeatures(kind="labelled", shots=shots).fit_transform(["C", "S", "O", "[K+].[I-]", "[Xe]"])
    assert len(np.unique(rows.toarray(), axis=0)) == 5


def test_two_spellings_of_a_molecule_are_one(model):
    caffeine = ["Cn1cnc2c1c(=O)n(C)c(=O)n2C", "O=C1N(C)C(=O)C2=C(N=CN2C)N1C"]
    assert gram(caffeine) == pytest.approx(np.ones((2, 2)), abs=1e-6)
    first, second = predicted(model, caffeine)
    assert first == pytest.approx(second, abs=1e-6)


def test_node_labels_that_are_measurements_are_attributes():
    """No value comes twice, so as categories they would tell nothing."""
    rng, graphs = np.random.default_rng(0), [nx.cycle_graph(6) for _ in range(24)]
    for index, graph in enumerate(graphs):
        nx.set_node_attributes(graph, dict(enumerate(rng.normal(3 * (index % 2), 1, 6).tolist())), "label")
    alike = gram(graphs) - 10 * np.eye(24)
    assert np.array_equal(alike.argmax(axis=1) % 2, np.arange(24) % 2)


def test_attributes_see_which_values_are_joined():
    def ring(values):
        graph = nx.cycle_graph(4)
        nx.set_node_attributes(graph, {node: [value] for node, value in enumerate(values)}, "attributes")
        return graph

    rows = gbs.GBSFeatures(kind="labelled").fit_transform(map(ring, [(0.5, 0.5, 2.5, 2.5), (0.5, 2.5, 0.5, 2.5)]))
    assert not np.allclose(*rows.toarray(), atol=0.1)


def test_the_kind_alone_is_the_recipe_that_init_writes(cli, tmp_path):
    (tmp_path / "own.csv").write_text("smiles,y\n" + "".join(f"{a},{b}\n" for a, b in zip(CHAINS, VALUES, strict=True)))
    cli("init", "own.csv")
    written = load_config(tmp_path / "own.yaml")
    bare = load_config({"dataset": "own.csv", "features": {"kind": "labelled"}})
    assert bare.features.exact and bare.features.model_dump() == written.features.model_dump()
    assert bare.embedding.model_dump() == written.embedding.model_dump()
    assert load_config({"dataset": "own.csv"}).features.kind == "orbits"


def test_exact_features_draw_nothing(model):
    assert query(f"{model}/../..", "SELECT count(*) FROM batches") == [(0,)]


def test_orbits_say_that_they_ignore_labels(tmp_path):
    config = {"features": {"exact": True}, "evaluation": QUICK_FOLDS}
    notes = gbs.run(config, tmp_path, graphs=CHAINS, labels=[0, 1] * 10, report=False)["notes"]
    assert any("node labels" in note and "features.kind: labelled" in note for note in notes)


def test_a_model_trained_on_exact_features_scores_the_emulators_shots(model, monkeypatch, tmp_path):
    new = ["CC(C)O", "NCCCCCl", "CCCCC", "OCCO"]
    with emulated(monkeypatch):
        device = json.dumps({"kind": "xanadu", "target": "gaussian"})
        overrides = [f"device={device}", "sampling.shots=20000", f"queue={json.dumps(QUICK_QUEUE)}"]
        measured = predicted(model, new, jobs_dir=tmp_path, overrides=overrides, pay=True)
    exact = predicted(model, new)
    assert query(tmp_path, "SELECT sum(shots) FROM batches") == [(80_000,)]
    assert 0 < np.abs(measured - exact).max() < 0.03 * np.ptp(exact)


@pytest.mark.parametrize(
    ("nodes", "says", "exact"), [(40, "Clusters have at most 3 nodes", True), (150, "so they are sampled", False)]
)
def test_the_plan_says_what_dense_graphs_get(cli, tmp_path, nodes, says, exact):
    graphs = [nx.gnp_random_graph(nodes, 0.9, seed=seed) for seed in range(6)]
    config = write_experiment(tmp_path, graphs, np.arange(6) % 2, sampling={}, **LABELLED)
    assert says in " ".join(cli("plan", config).split())
    assert (cli("plan", config, "--json")["shots"] == 0) == exact


def test_a_dense_graph_lowers_the_size_for_the_whole_dataset():
    found = gbs.GBSFeatures(kind="labelled").fit_features([nx.complete_graph(40), nx.path_graph(8)])
    (block,) = (own for own in found.blocks if own.name == "shape_small")
    assert found.kind.exact and not any(own.name.endswith("large") for own in found.blocks)
    assert np.diff(block.values.indptr).tolist() == [2, 2]  # an edge, and a triangle or a path


def test_a_new_graph_that_is_too_dense_is_refused_by_name():
    fitted = gbs.GBSFeatures(kind="labelled").fit([nx.path_graph(8)])
    with pytest.raises(gbs.InputError, match=r"Graph 1: 100 nodes and 4,950 edges are too many"):
        fitted.transform([nx.path_graph(3), nx.complete_graph(100)])


def test_new_graphs_need_the_labels_of_training():
    with pytest.raises(gbs.InputError, match="with node labels, and graph 0 has none"):
        gbs.GBSFeatures(kind="labelled").fit(CHAINS).transform([nx.path_graph(3)])


@pytest.mark.parametrize("kind", ["orbits", "events", "cumulants"])
@pytest.mark.parametrize(
    ("noise", "named"),
    [
        ({"loss": [0.1, 0.2, 0.3]}, "a loss for each mode"),
        ({"displacement": [0.1, 0.2, 0.3]}, "a displacement for each mode"),
        ({"dark_counts": 0.01}, "dark_counts"),
        ({"max_count": 2}, "max_count: 2"),
        ({"detector": "threshold"}, "threshold"),
    ],
)
def test_the_exact_series_refuses_by_name_the_noise_that_labelled_features_take(kind, noise, named):
    with pytest.raises(gbs.InputError, match=named):
        gbs.GBSFeatures(kind=kind, **noise).fit([nx.path_graph(3)])
    assert gram([nx.path_graph(3)], **noise) == pytest.approx(1)


def test_the_recipe_beats_morgan_counts_on_unseen_scaffolds(shared_data):
    found = scores(shared_data / "molecules" / "freesolv.csv", "rmse", ["morgan"])
    assert found["gbs"] < 1.43 < found["morgan"]


def test_letters_are_read_from_their_coordinates(shared_data, tmp_path):
    data = gbs.load_dataset(shared_data / "formats" / "Letter-low.zip")
    result = gbs.run(LABELLED, tmp_path, graphs=data.graphs[::4], labels=data.labels[::4], report=False)
    assert result["scores"]["gbs"]["mean"] > 0.97

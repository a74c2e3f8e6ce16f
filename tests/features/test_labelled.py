"""The values of labelled features, against networkx, against shots, and under renumbering."""

import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from scipy import sparse

import gbs_runner as gbs
from gbs_runner.embedding import EmbeddingSettings, embed
from gbs_runner.features import recipe
from gbs_runner.features.cluster_table import Clusters
from gbs_runner.features.colourings import Colouring
from gbs_runner.features.labelled import Labelled
from gbs_runner.graphs.convert import as_graphs
from gbs_runner.optics.noise import Noise
from gbs_runner.optics.shots import Shots
from gbs_runner.parallel import Executor

BY_LABEL = Clusters((Colouring("label", ("label",)),), 6)
MOLECULES = [
    "CC(=O)Oc1ccccc1C(=O)O",
    "C[N+](C)(C)CCS.[Br-]",
    "c1cc[se]c1",
    "O=[N+]([O-])c1ccc[nH]1",
    "N#CC1CC1",
    "*CCl",
]


@st.composite
def labelled_graphs(draw):
    rng, nodes = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(1, 10))
    graph = nx.gnm_random_graph(nodes, draw(st.integers(0, nodes + 3)), seed=int(rng.integers(10**6)))
    for node in graph:
        graph.nodes[node].update(label=str(rng.choice(["C", "C", "N"])), attributes=rng.normal(size=2).tolist())
    for edge in graph.edges:
        graph.edges[edge].update(label=str(rng.choice(["1", "1", "2"])), weight=rng.choice([1.0, 0.6, -0.8]))
    return graph


def features(graphs, **settings):
    return gbs.GBSFeatures(kind="labelled", n_jobs=1, **settings).fit_features(graphs)


def embedded(graphs):
    return embed(as_graphs(graphs), EmbeddingSettings(**recipe.EMBEDDING))


def dense(block):
    return sparse.csr_array(block.values).toarray()


def shape_of(graph, nodes):
    return nx.weisfeiler_lehman_graph_hash(graph.subgraph(nodes), "label", "label", 6)


@given(labelled_graphs())
def test_clusters_of_shots_are_grouped_as_networkx_groups_them(graph):
    counts = np.random.default_rng(0).poisson(1.0, (60, len(graph)))
    clicked = (graph.subgraph(np.flatnonzero(shot).tolist()) for shot in counts)
    clusters = (nodes for own in clicked for nodes in nx.connected_components(own))
    expected = Counter(shape_of(graph, nodes) for nodes in clusters if 2 <= len(nodes) <= 6)
    tally = BY_LABEL.count(as_graphs([graph])[0], Shots.from_dense(counts))
    assert sorted(tally.counts) == sorted(expected.values())


@given(labelled_graphs())
def test_the_control_counts_each_connected_set_once(graph):
    subsets = (own for size in range(1, 7) for own in itertools.combinations(graph, size))
    expected = Counter(shape_of(graph, own) for own in subsets if nx.is_connected(graph.subgraph(own)))
    blocks = Labelled().control(embedded([graph]), Noise(), Executor(1)).blocks
    counts = np.concatenate([block.values.data**2 for block in blocks if block.name.startswith("label_")])
    assert sorted(counts) == pytest.approx(sorted(expected.values()))


def test_the_control_has_the_colourings_sizes_and_kernels_of_the_features():
    ours = Labelled(exact=True, max_nodes=4).compute(embedded(MOLECULES), Noise(), Executor(1))
    control = ours.kind.control(embedded(MOLECULES), Noise(), Executor(1))
    for own, other in zip(ours.blocks, control.blocks, strict=True):
        assert (own.name, own.weight, own.kernels) == (other.name, other.weight, other.kernels)
        assert np.array_equal(own.columns, other.columns)
        assert np.allclose(dense(own), dense(other)) == own.name.endswith("_nodes")
        if own.kernels == ("dot",):
            assert (dense(other) ** 2).sum(axis=1).mean() == pytest.approx(1)


@given(labelled_graphs(), st.randoms(use_true_random=False), st.sampled_from([{}, {"loss": 0.6, "displacement": 0.3}]))
def test_node_order_changes_no_feature(graph, random, physics):
    order = random.sample(list(graph), len(graph))
    shuffled = nx.Graph()
    shuffled.add_nodes_from((place, graph.nodes[node]) for place, node in enumerate(order))
    shuffled.add_edges_from((order.index(i), order.index(j), data) for i, j, data in graph.edges(data=True))
    for block in features([graph, shuffled], **physics).blocks:
        assert np.allclose(*dense(block), rtol=1e-5, atol=1e-5 if block.name == "attributes" else 1e-7)


@pytest.mark.parametrize(
    "physics",
    [
        {},
        {"detector": "threshold", "loss": 0.3},
        {"loss": [0.1, 0.5, 0.2, 0.4, 0.0, 0.3], "dark_counts": 0.1, "max_count": 2},
        {"displacement": [0.4, 0.0, 0.2, 0.0, 0.1, 0.5]},
    ],
)
def test_sampled_features_converge_to_the_exact_ones_in_the_same_columns(physics):
    molecules = ["CC(=O)NCO", "Cc1ccco1"]
    exact = features(molecules, **physics).blocks

    def error(shots):
        gaps = []
        for own, sampled in zip(exact, features(molecules, shots=shots, **physics).blocks, strict=True):
            assert own.name == sampled.name and np.isin(sampled.columns, own.columns).all()
            if own.kernels == ("minmax",):
                gaps.append((dense(sampled.in_columns_of(own.columns)) - dense(own)).ravel())
        return np.abs(np.concatenate(gaps)).max()

    # The root of a frequency has a standard error of about 1 / (2 √shots), whatever the frequency.
    assert error(200_000) < 3 / np.sqrt(200_000) < error(200)


def test_node_weights_act_as_the_weights_of_their_edges():
    (plain,), weights = as_graphs([nx.path_graph(4)]), np.array([1.0, 0.5, 2.0, 1.5])
    weighted = gbs.Graph(4, plain.edges, plain.weights, node_weights=weights)
    matrices = [np.outer(weights, weights) * plain.to_numpy(), plain.to_numpy()]
    ours, same, other = gbs.GBSFeatures(kind="labelled", scale=0.2).fit_transform([weighted, *matrices]).toarray()
    assert np.allclose(ours, same) and not np.allclose(ours, other)


@pytest.mark.parametrize(("physics", "faint"), [({}, False), ({"scale": 0.003}, True), ({"loss": 0.995}, True)])
def test_light_too_faint_for_the_alternating_sum_is_noted(physics, faint):
    assert any("lost in rounding" in note for note in features(MOLECULES, **physics).notes) == faint


def test_every_fragment_is_smarts_that_finds_the_molecules_with_its_feature():
    fitted = gbs.GBSFeatures(kind="labelled", n_jobs=1)
    table, molecules = fitted.fit_transform(MOLECULES).toarray(), list(map(Chem.MolFromSmiles, MOLECULES))
    names = fitted.get_feature_names_out()
    for column in np.flatnonzero(table.any(axis=0))[::4]:
        smarts = fitted.fragment(names[column]).smarts
        matches = np.array([own.HasSubstructMatch(Chem.MolFromSmarts(smarts)) for own in molecules])
        assert "#6" not in smarts and matches[table[:, column] > 0].all()
        if "_nodes" in names[column]:  # a larger pattern also matches where a ring closes it
            assert np.array_equal(matches, table[:, column] > 0)


def test_unseen_labels_are_ordinary_input_and_features_name_their_fragments():
    def chain(*labels):
        graph = nx.path_graph(len(labels))
        nx.set_node_attributes(graph, dict(enumerate(labels)), "label")
        return graph

    fitted = gbs.GBSFeatures(kind="labelled").fit([chain("C", "O"), chain("C", "C", "C")])
    names, row = fitted.get_feature_names_out(), fitted.transform([chain("C", "O", "Xe")])
    known, unseen = (name for name in names[row.indices] if name.startswith("label_small"))
    assert unseen == "label_small:unseen" and str(fitted.fragment(known)) == "C#1 - O#2"


def test_shares_go_to_the_nodes_of_their_fragments_and_add_up():
    fitted = gbs.GBSFeatures(kind="labelled")
    found = fitted.fit_features(["CCCC#N"])
    (block,) = (own for own in found.blocks if own.name == "element_small")
    pieces = found.kind.fragments(embedded(["CCCC#N"]), found, [(block.name, key) for key in block.columns.tolist()])
    nitrile = block.columns[[sorted(piece.nodes) == ["C", "N"] for piece in pieces]]
    shares = {block.name: (nitrile, np.array([3.0])), "attributes": (np.array(["wave"]), np.array([5.0]))}
    assert found.kind.attribute(embedded(["CCCC#N"]), Noise(), shares).nodes == pytest.approx([1, 1, 1, 2.5, 2.5])

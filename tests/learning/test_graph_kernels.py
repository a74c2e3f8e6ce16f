from dataclasses import replace
from itertools import combinations, count
from math import comb
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gbs_runner.graphs.graph import Graph
from gbs_runner.learning.graph_kernels import classical, graphlets
from gbs_runner.learning.graph_kernels.classical import CLASSICAL_KERNELS, classical_features
from gbs_runner.learning.graph_kernels.union import DisjointUnion
from gbs_runner.learning.graph_kernels.weisfeiler_lehman import wl_counts


def convert(graph, **labels):
    edges = np.array(sorted(sorted(edge) for edge in graph.edges), np.int32).reshape(-1, 2)
    return Graph(len(graph), edges, np.ones(len(edges)), **{name: np.array(value) for name, value in labels.items()})


def gram(name, graphs, seed=0):
    features = classical_features(name, graphs, seed, np.inf)
    return features @ features.T


def cosine(matrix):
    return matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))


def wl_gram(graphs, depth):
    return sum((counts @ counts.T).toarray() for counts in wl_counts(graphs, depth))


ODD = [
    convert(graph)
    for graph in (
        nx.empty_graph(1),
        nx.empty_graph(4),
        nx.path_graph(2),
        nx.disjoint_union(nx.cycle_graph(3), nx.path_graph(3)),
    )
]
RANDOM = [convert(nx.gnp_random_graph(6 + seed % 3, 0.3 + seed / 10, seed)) for seed in range(6)]
SPARSE = [convert(graph) for graph in (nx.path_graph(7), nx.cycle_graph(6), nx.star_graph(4))]


@pytest.fixture
def grakel():
    return pytest.importorskip("grakel")


@pytest.mark.filterwarnings("ignore:lamda")
@pytest.mark.parametrize("graphs", [ODD + RANDOM, SPARSE], ids=["lowered decay", "default decay"])
def test_random_walk_equals_grakel(grakel, graphs):
    expected = grakel.RandomWalk(method_type="baseline", normalize=True).fit_transform([[g.to_numpy()] for g in graphs])
    np.testing.assert_allclose(gram("random_walk", graphs), expected, atol=1e-9)


def test_subgraph_matching_equals_grakel(grakel):
    graphs = ODD + RANDOM + SPARSE
    inputs = [
        [g.to_numpy(), dict.fromkeys(range(g.nodes), 0), dict.fromkeys(map(tuple, np.argwhere(g.to_numpy())), 0)]
        for g in graphs
    ]
    expected = grakel.SubgraphMatching(kv=None, ke=None, normalize=True).fit_transform(inputs)
    np.testing.assert_allclose(gram("subgraph_matching", graphs), expected, atol=1e-12)


def test_subgraph_matching_counts_isomorphisms_between_connected_subgraphs():
    def pieces(graph):
        whole = graph.to_networkx()
        subsets = (nodes for size in range(1, 6) for nodes in combinations(whole, size))
        return [piece for nodes in subsets if nx.is_connected(piece := nx.Graph(whole.subgraph(nodes)))]

    graphs = [pieces(graph) for graph in (RANDOM[0], convert(nx.house_graph()), ODD[3])]
    expected = [
        [sum(len(list(nx.vf2pp_all_isomorphisms(a, b))) for a in first for b in second) for second in graphs]
        for first in graphs
    ]
    found = gram("subgraph_matching", [RANDOM[0], convert(nx.house_graph()), ODD[3]])
    np.testing.assert_allclose(found, cosine(np.array(expected)), atol=1e-12)


def test_counting_resumes_where_a_slice_of_work_ended():
    slices = count()
    union = DisjointUnion.of([convert(nx.complete_graph(50)), ODD[0]])
    features = graphlets.subgraph_matching_features(union, 0, slices.__next__)
    assert next(slices) > 1
    cliques = [comb(50, size) * np.sqrt(orders) for size, orders in enumerate([1, 2, 6, 24, 120], 1)]
    np.testing.assert_allclose(features[0][features[0] > 0], cliques)
    assert features[1].sum() == 1


def test_graphlet_sampling_agrees_with_grakel(grakel):
    graphs = [ODD[0], ODD[1], ODD[3], RANDOM[1], RANDOM[5]]
    kernel = grakel.GraphletSampling(sampling={"n_samples": 1500}, random_state=0, normalize=True)
    np.testing.assert_allclose(
        gram("graphlet", graphs), kernel.fit_transform([[g.to_numpy()] for g in graphs]), atol=0.06
    )
    default = grakel.GraphletSampling(sampling={"a": -1})
    default.initialize()
    assert default.n_samples_ == graphlets.SAMPLES


def test_graphlet_sampling_converges_to_the_exact_frequencies():
    atlas = [shape for shape in nx.graph_atlas_g()[:53] if len(shape) >= 3]
    exact = np.zeros((4, len(atlas)))
    for row, graph in zip(exact, RANDOM, strict=False):
        whole = graph.to_networkx()
        for nodes in (nodes for size in (3, 4, 5) for nodes in combinations(whole, size)):
            piece = nx.Graph(whole.subgraph(nodes))
            shape = next(k for k, shape in enumerate(atlas) if nx.is_isomorphic(shape, piece))
            row[shape] += 1 / comb(graph.nodes, len(nodes))
    mean = np.mean([gram("graphlet", RANDOM[:4], seed) for seed in range(40)], axis=0)
    np.testing.assert_allclose(mean, cosine(exact @ exact.T), atol=0.006)


@pytest.mark.parametrize("name", CLASSICAL_KERNELS)
@pytest.mark.parametrize("graphs", [ODD + RANDOM, ODD[:1], ODD[:2]], ids=["mixed", "one node", "edgeless"])
def test_gram_matrices_are_normalised_kernels(name, graphs):
    matrix = gram(name, graphs)
    np.testing.assert_array_equal(matrix, matrix.T)
    np.testing.assert_allclose(matrix.diagonal(), 1)
    assert np.linalg.eigvalsh(matrix).min() > -1e-12
    np.testing.assert_array_equal(matrix, gram(name, graphs))


def test_the_seed_moves_the_graphlet_samples():
    assert not np.array_equal(gram("graphlet", RANDOM, 1), gram("graphlet", RANDOM, 2))


@pytest.mark.parametrize("name", CLASSICAL_KERNELS)
def test_weights_and_self_loops_are_ignored(name):
    looped = convert(nx.Graph([*nx.path_graph(7).edges, (2, 2)]))
    weighted = replace(looped, weights=-3 * looped.weights)
    np.testing.assert_array_equal(gram(name, [weighted, *RANDOM]), gram(name, [SPARSE[0], *RANDOM]))


@pytest.mark.parametrize("name", CLASSICAL_KERNELS)
def test_the_budget_stops_the_work(name, monkeypatch):
    clock = count()
    monkeypatch.setattr(classical, "time", SimpleNamespace(monotonic=clock.__next__))
    hub = convert(nx.star_graph(5000))  # it has 2.6e13 connected subgraphs of five nodes
    assert classical_features(name, [hub, *RANDOM], 0, 3) is None
    assert next(clock) == 4


@pytest.mark.parametrize("labelled", [True, False])
def test_wl_equals_grakel(grakel, labelled):
    rng = np.random.default_rng(0)
    graphs = ODD + RANDOM + SPARSE + [convert(nx.random_labeled_tree(12, seed=seed)) for seed in range(10)]
    if labelled:
        graphs = [replace(graph, node_labels=rng.choice(["C", "Cl"], graph.nodes)) for graph in graphs]
    inputs = [[g.to_numpy(), dict(enumerate(g.node_labels if labelled else g.to_numpy().sum(axis=1)))] for g in graphs]
    np.testing.assert_array_equal(wl_gram(graphs, 4), grakel.WeisfeilerLehman(n_iter=4).fit_transform(inputs))


def test_wl_sees_edge_labels_from_the_first_round():
    bonds = (["1", "2", "1"], ["2", "1", "1"], ["1", "1", "2"])
    start, refined = wl_counts([convert(nx.path_graph(4), node_labels=["C"] * 4, edge_labels=b) for b in bonds], 1)
    assert start.toarray().tolist() == [[4], [4], [4]]
    assert (refined @ refined.T).toarray().tolist() == [[8, 4, 4], [4, 4, 4], [4, 4, 4]]


def test_wl_keeps_a_label_apart_from_a_degree():
    ring = nx.cycle_graph(3)
    assert wl_gram([convert(ring), convert(ring, node_labels=["2"] * 3)], 0).tolist() == [[9, 0], [0, 9]]


@given(st.sets(st.tuples(st.integers(0, 7), st.integers(0, 7))), st.permutations(range(8)))
def test_renumbering_the_nodes_changes_nothing(edges, order):
    graph = nx.empty_graph(8)
    graph.add_edges_from(edges)
    graphs = [convert(graph), convert(nx.relabel_nodes(graph, dict(enumerate(order)))), RANDOM[2]]
    for matrix in (wl_gram(graphs, 3), gram("random_walk", graphs), gram("subgraph_matching", graphs)):
        np.testing.assert_allclose(matrix[0], matrix[1], rtol=1e-12)

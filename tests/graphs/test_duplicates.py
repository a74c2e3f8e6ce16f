import itertools
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gbs_runner.graphs.convert import as_graph, as_graphs
from gbs_runner.graphs.duplicates import duplicate_groups
from gbs_runner.graphs.hashing import label_hashes
from gbs_runner.graphs.load import load_dataset
from gbs_runner.optics import streams


def shuffled(graph, seed=0):
    nodes = list(graph.nodes(data=True))
    copy = nx.Graph()
    copy.add_nodes_from(nodes[index] for index in np.random.default_rng(seed).permutation(len(nodes)))
    copy.add_edges_from(graph.edges(data=True))
    return copy


def groups(graphs):
    return duplicate_groups(as_graphs(graphs)).tolist()


def assert_as_networkx(graphs):
    found = groups(graphs)
    for (one, a), (other, b) in itertools.combinations(zip(graphs, found, strict=True), 2):
        alike = (len(one), one.size()) == (len(other), other.size())
        assert (a == b) == (alike and nx.is_isomorphic(one, other, node_match=dict.__eq__, edge_match=dict.__eq__))


def test_all_graphs_of_up_to_seven_nodes_differ_and_match_their_copies():
    atlas = nx.graph_atlas_g()
    assert groups(atlas + [shuffled(graph) for graph in atlas]) == [*range(1253)] * 2


def test_regular_graphs():
    rook = nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4))
    steps = itertools.product(range(4), range(4), [(0, 1), (1, 0), (1, 1)])
    shrikhande = nx.Graph(((x, y), ((x + dx) % 4, (y + dy) % 4)) for x, y, (dx, dy) in steps)
    triangles = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    graphs = [nx.cycle_graph(6), triangles, rook, shrikhande, nx.complete_graph(40), nx.cycle_graph(500)]
    assert groups(graphs + [shuffled(graph) for graph in graphs]) == [*range(6)] * 2
    assert_as_networkx([nx.random_regular_graph(3, 10, seed) for seed in range(25)])


@given(st.integers(0, 10**6))
def test_labels_weights_and_loops_count(seed):
    rng = np.random.default_rng(seed)
    graphs = [nx.cycle_graph(3) for _ in range(8)]
    for graph in graphs:
        graph.add_edges_from([(0, 0)] * rng.integers(2))
        nx.set_node_attributes(graph, {node: rng.choice(["C", "Cl"], p=[0.8, 0.2]) for node in graph}, "label")
        for *_, values in graph.edges(data=True):
            values.update(weight=rng.choice([1, -1], p=[0.9, 0.1]), label=rng.choice(["1", "ar"], p=[0.9, 0.1]))
    assert_as_networkx([shuffled(graph, seed + index) for index, graph in enumerate(graphs)])


def test_mutag_agrees_with_networkx():
    graphs = [replace(graph, edge_labels=None) for graph in load_dataset("MUTAG", nodes=(1, 13)).graphs]
    assert_as_networkx([graph.to_networkx() for graph in graphs])


def test_one_molecule_in_two_poses_is_a_copy():
    (peroxide,) = as_graphs(["OO"])
    poses = [replace(peroxide, node_attributes=np.array([[0.0], [x]])) for x in (1, 2)]
    assert duplicate_groups(poses).tolist() == [0, 0]


def test_numpy_hashes_equal_the_compiled_ones_that_saved_models_hold():
    expected = np.uint64(0)
    for character in "Cl":
        expected = np.uint64(streams.scramble(expected + np.uint64(ord(character))))
    assert label_hashes([None, np.array(["Cl", "Fe+2"])], np.array([0, 1, 3])).tolist()[:2] == [0, expected]


def test_no_graphs_and_no_edges():
    assert duplicate_groups([]).tolist() == []
    assert duplicate_groups([as_graph([[0]])] * 2).tolist() == [0, 0]


@pytest.mark.parametrize("field", ["node_attributes", "node_weights"])
def test_measurements_count(field):
    path = as_graphs([nx.path_graph(3)])[0]
    values = ([1.0, 2, 0], [-0.0, 2, 1], [2.0, 1, 0])
    graphs = [replace(path, **{field: np.c_[own] if field == "node_attributes" else np.array(own)}) for own in values]
    assert duplicate_groups([*graphs, path]).tolist() == [0, 0, 1, 2]

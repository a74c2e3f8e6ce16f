import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from gbs_runner.errors import InputError
from gbs_runner.graphs.convert import as_graph, as_graphs

PATH = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
ENTRIES = st.sampled_from([0, 0, 1, -2.5, 1e-12])


@given(st.integers(1, 7).flatmap(lambda nodes: arrays(float, (nodes, nodes), elements=ENTRIES)))
def test_every_container_gives_back_the_matrix(half):
    matrix = half + half.T
    forms = [matrix, matrix.tolist(), sparse.coo_matrix(matrix), sparse.csr_array(matrix), nx.from_numpy_array(matrix)]
    for graph in [*as_graphs(forms), *as_graphs(np.stack([matrix, matrix]))]:
        assert np.array_equal(graph.to_numpy(), matrix)
        assert graph.edges.dtype == np.int32
        assert graph.edges.tolist() == np.argwhere(np.triu(matrix)).tolist()


def test_directed_and_repeated_edges_become_one_with_the_mean_weight():
    graph = nx.MultiDiGraph()
    graph.add_weighted_edges_from([("a", (1, 2), 1), ((1, 2), "a", 2), ("a", (1, 2), 6), (5, "a", 0.1), (5, "a", 0.1)])
    result = as_graph(graph)
    assert result.node_names == ("a", "(1, 2)", "5")
    assert result.weights.tolist() == [3, 0.1]
    assert as_graph(graph, weight=None).weights.tolist() == [1, 1]


def test_labels_survive_a_round_trip():
    graph = nx.Graph()
    graph.add_nodes_from([(9, {"label": "C"}), (3, {"label": 7.0})])
    graph.add_edge(3, 9, label=2)
    result = as_graph(as_graph(graph).to_networkx())
    assert (result.node_labels.tolist(), result.edge_labels.tolist()) == (["C", "7"], ["2"])


@pytest.mark.parametrize("wrap", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, np.nan], [np.nan, 0]], r"\[0, 1\] is NaN"),
        ([[np.inf, 0], [0, 0]], "infinite"),
        ([[0, 1j], [1j, 0]], "complex"),
        ([[0, 0], [1, 0]], r"not symmetric: entry \[1, 0\] is 1"),
        ([[0, 1e-20], [2e-20, 0]], "not symmetric"),
        ([[0, 1, 0], [1, 0, 0]], r"shape \(2, 3\)"),
    ],
)
def test_bad_matrices_are_named(matrix, message, wrap):
    with pytest.raises(InputError, match=f"graph 1.*{message}"):
        as_graphs([PATH, wrap(np.array(matrix))])


@pytest.mark.parametrize(
    "thing", [None, "C1CC", 3, [[0, 1], [1]], [["a"]], [nx.path_graph(2)], nx.Graph([(0, 1, {"weight": "heavy"})])]
)
def test_other_things_are_refused(thing):
    with pytest.raises(InputError, match="mine"):
        as_graph(thing, "mine")


def test_rounding_is_not_asymmetry():
    assert as_graph([[0, 0.1 + 0.2], [0.3, 0]]).weights == pytest.approx([0.3])


@pytest.mark.parametrize("one", [nx.path_graph(3), PATH, np.array(PATH), sparse.csr_array(PATH), as_graph(PATH)])
def test_one_graph_is_not_a_sequence(one):
    with pytest.raises(InputError, match="sequence of graphs is needed"):
        as_graphs(one)


def test_inputs_stay_unchanged():
    matrix = sparse.csr_array(([1.0, 0.0, 1.0], [1, 0, 0], [0, 2, 3]))
    dense = np.array(PATH, float)
    as_graphs([matrix, dense])
    assert matrix.data.tolist() == [1, 0, 1]
    assert dense.flags.writeable


def test_grakel_forms():
    grakel = pytest.importorskip("grakel")
    nodes, edges = {0: "a", 1: "b", 2: "c"}, {(0, 1): "x", (1, 0): "x", (1, 2): "y", (2, 1): "y"}
    structures = [PATH, np.array(PATH), set(edges), list(edges), {0: [1], 1: [0, 2], 2: [1]}, dict.fromkeys(edges, 1)]
    forms = [[structure, nodes, edges] for structure in structures]
    for graph in as_graphs(
        [*forms, grakel.Graph(np.array(PATH), nodes, edges), grakel.Graph(set(edges), nodes, edges)]
    ):
        assert graph.to_numpy().tolist() == PATH
        assert (graph.node_labels.tolist(), graph.edge_labels.tolist()) == (["a", "b", "c"], ["x", "y"])


def test_a_first_look_at_tu_files_and_text_tables_imports_no_heavy_library(write):
    code = (
        "import sys; from gbs_runner.graphs import convert, duplicates, load; convert.as_graph([[0]]);"
        "[duplicates.duplicate_groups(load.load_dataset(source).graphs) for source in ('MUTAG', sys.argv[1])];"
        "print({'networkx', 'polars', 'rdkit', 'scipy', 'requests', 'numba'} & set(sys.modules))"
    )
    path = write("a.csv", "source,target\na,b\n")
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == "set()"

"""Whatever a library writes comes back equal, or is refused by name. It never comes back different."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse

from gbs_runner.errors import InputError
from gbs_runner.graphs.load import load_dataset

NAMES = ["1", "2", "3", "10", "01", "001", "1.0", "1e3", "-1", "+1", "0", "#", "#a", "a#b", "%", "# b", "NA", "nan"]
NAMES += ["a", "A", "b", "u", "a b", "1 2", "it's", 'a"b', '"', "a,b", "a;b", "é", "source", "\\", "{", "*", "node1"]
WEIGHTS = [1.0, 2.0, -3.0, 0.5, 5e-05, -1e-12, 1e22, 1234.0, 0.1 + 0.2]


def frame(graph):
    return nx.to_pandas_edgelist(graph)


def json_file(graph, path):
    path.write_text(json.dumps(nx.node_link_data(graph)))


# Each with whether the weights are written, and whether the names are.
WRITERS = {
    "a.gml": (nx.write_gml, True, True),
    "a.graphml": (nx.write_graphml, True, True),
    "a.net": (nx.write_pajek, True, True),
    "a.json": (json_file, True, True),
    "dicts.edgelist": (nx.write_edgelist, True, True),
    "bare.edgelist": (lambda graph, path: nx.write_edgelist(graph, path, data=False), False, True),
    "weighted.txt": (nx.write_weighted_edgelist, True, True),
    "tabs.tsv": (lambda graph, path: nx.write_weighted_edgelist(graph, path, delimiter="\t"), True, True),
    "titled.csv": (lambda graph, path: frame(graph).to_csv(path, index=False), True, True),
    "indexed.csv": (lambda graph, path: frame(graph).to_csv(path, sep=";", decimal=","), True, True),
    "untitled.csv": (lambda graph, path: frame(graph).to_csv(path, index=False, header=False), True, True),
    "ends.csv": (lambda graph, path: frame(graph).iloc[:, :2].to_csv(path, index=False, header=False), False, True),
    "a.xlsx": (lambda graph, path: frame(graph).to_excel(path, index=False), True, True),
    "a.parquet": (lambda graph, path: pl.DataFrame(frame(graph).to_dict("list")).write_parquet(path), True, True),
    "matrix.csv": (lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path), None, True),
    "matrix.mtx": (lambda graph, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(graph)), None, False),
    "dense.mtx": (lambda graph, path: scipy.io.mmwrite(path, nx.to_numpy_array(graph)), None, False),
    "matrix.npz": (lambda graph, path: sparse.save_npz(path, nx.to_scipy_sparse_array(graph)), None, False),
    "matrix.txt": (lambda graph, path: np.savetxt(path, nx.to_numpy_array(graph)), None, False),
    "a.g6": (nx.write_graph6, False, False),
}


def network(edges):
    graph = nx.Graph()
    graph.add_weighted_edges_from((*ends, weight) for ends, weight in edges)
    return graph


ENDS = st.lists(st.sampled_from(NAMES), min_size=2, max_size=2, unique=True)
GRAPHS = st.lists(st.tuples(ENDS, st.sampled_from(WEIGHTS)), min_size=1, max_size=6).map(network)


def round_trip(graph, path):
    """Assert that the graph comes back equal."""
    writer, has_weights, has_names = WRITERS[path.name]
    writer(graph, path)
    (read,) = load_dataset(path, weight="weight" if has_weights else None).graphs
    order = list(read.node_names) if has_names else list(graph)
    assert sorted(order) == sorted(graph)
    expected = nx.to_numpy_array(graph, order, weight=None if has_weights is False else "weight")
    np.testing.assert_allclose(read.to_numpy(), expected, rtol=1e-15)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(graph=GRAPHS)
def test_awkward_graphs_come_back_equal_or_are_refused(name, graph, tmp_path):
    if name in ("bare.edgelist", "weighted.txt"):  # networkx writes no quotes, so "1 2" would be two cells
        graph = nx.relabel_nodes(graph, lambda node: node.replace(" ", "_"))
    try:
        round_trip(graph, tmp_path / name)
    except InputError as error:
        assert name in str(error)


@pytest.mark.parametrize("name", WRITERS)
def test_a_graph_that_leaves_no_doubt_is_not_refused(name, tmp_path):
    names = ["01", "1", "NA", "a#b", "it's", "é", "01"]
    round_trip(network(zip(nx.utils.pairwise(names), WEIGHTS[3:], strict=True)), tmp_path / name)


@settings(max_examples=20)
@given(graph=GRAPHS)
def test_tables_in_memory_come_back_equal_or_are_refused(graph):
    for table in (
        frame(graph),
        pl.DataFrame(frame(graph).to_dict("list")),
        pd.DataFrame(nx.to_pandas_adjacency(graph)),
    ):
        try:
            (read,) = load_dataset(table, weight="weight" if "weight" in table.columns else None).graphs
        except InputError as error:
            assert "The table" in str(error)
        else:
            assert np.array_equal(read, nx.to_numpy_array(graph, read.node_names))
            assert read.nodes == len(graph)

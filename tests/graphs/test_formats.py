"""What each format can say beyond its edges, and the files that readers are known to get wrong."""

import json
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
from rdkit import Chem
from scipy import sparse

from gbs_runner.errors import InputError
from gbs_runner.graphs.convert import as_graphs
from gbs_runner.graphs.load import load_dataset
from gbs_runner.graphs.readers.clicks import read_clicks

GML = "graph [ node [ id 0 {} ] node [ id 1 {} ] edge [ source 0 target 1 {} ] ]"


def only(source, **options):
    (graph,) = load_dataset(source, **options).graphs
    return graph


@pytest.mark.parametrize(
    ("name", "options", "graphs", "nodes", "edges"),
    [
        ("nan_attribute.gml", {}, 1, 3, 2),
        ("named_and_numbered.csv", {}, 1, 5, 4),
        ("leading_zeros.csv", {}, 1, 4, 3),
        ("hashtags.edgelist", {}, 1, 5, 5),
        ("count_line.txt", {"header": True}, 1, 5, 4),
        ("bipartite_konect.tsv", {}, 1, 6, 6),
        ("ring.mtx", {}, 1, 5, 5),
        ("interactions_sif.txt", {"format": "sif"}, 1, 4, 4),
        ("edge_ids.csv", {}, 1, 4, 4),
        ("all_pairs.csv", {"weight": "connected"}, 1, 3, 2),
        ("by_molecule.csv", {}, 2, 3, 2),
        ("class_in_edges.csv", {}, 4, 3, 2),
        ("yed_group.graphml", {}, 1, 3, 2),
        ("two_line_cell.csv", {}, 3, 3, 2),
        ("extended.smi", {}, 3, 4, 3),
        ("sodium_class.csv", {}, 4, 4, 3),
        ("latin1_comment.sdf", {"label": "active"}, 2, 3, 2),
        ("blank_before_end.sdf", {}, 3, 3, 2),
    ],
)
def test_files_that_were_misread(name, options, graphs, nodes, edges, shared_data):
    data = load_dataset(shared_data / "faults" / name, **options)
    assert (len(data), data.graphs[0].nodes, len(data.graphs[0].edges), data.excluded) == (graphs, nodes, edges, [])


@pytest.mark.parametrize("weight", ["3e-07", "-2E+3", "1.5e2", "4"])
def test_gml_keeps_exponents_beside_values_that_are_no_numbers(weight, write):
    path = write("a.gml", GML.format("x NaN", "x -inf", f"weight {weight} p NA"))
    assert only(path, weight="weight").weights.tolist() == [float(weight)]


def test_yeds_boxes_are_no_nodes(write):
    def node(name, inner=""):
        return f'<node id="{name}"><data key="d"><y:NodeLabel>{name.upper()}</y:NodeLabel></data>{inner}</node>'

    box = node("box", f"<graph>{node('a')}{node('b')}</graph>")
    text = f'<graphml xmlns:y="y"><key id="d"/><graph>{box}{node("c")}<edge source="a" target="c"/></graph></graphml>'
    assert only(write("a.graphml", text)).node_names == ("A", "B", "C")
    assert only(write("a.gml", GML.format("] node [ id 2 isGroup 1", "", ""))).nodes == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.sif", "a pp b c\nd\n"),
        ("a.net", '*Vertices 4\n1 "a" 0.1 0.2\n2 b\n3 c\n4 d\n*Arcs\n2 1 1.5\n*Edges\n1 3\n'),
        ("a.net", "*vertices 4\n1 a\n2 b\n3 c\n4 d\n*edgeslist\n1 2 3\n"),
        (
            "a.json",
            json.dumps({"nodes": [{"name": n} for n in "abcd"], "links": [{"source": "a", "target": n} for n in "bc"]}),
        ),
    ],
)
def test_formats_that_keep_a_node_without_edges(name, text, write):
    graph = only(write(name, text))
    assert (graph.node_names, graph.edges.tolist()) == (tuple("abcd"), [[0, 1], [0, 2]])


@pytest.mark.parametrize(("body", "message"), [("2 2 1\n2 1 2,5\n", "line 3"), ("2 2 2\n2 1 1\n1 2 1\n", "twice")])
def test_matrix_market_that_scipy_would_misread(body, message, write):
    with pytest.raises(InputError, match=message):
        load_dataset(write("a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n" + body))


@pytest.mark.parametrize("writer", [nx.write_gml, nx.write_graphml, None])
def test_node_attributes_are_measured_weighted_or_listed(writer, tmp_path):
    graph = nx.path_graph(2)
    nx.set_node_attributes(graph, {n: {"label": n + 0.25, "x": n - 0.5, "code": 7, "weight": n + 2} for n in graph})
    source = [graph] if writer is None else tmp_path / ("a.gml" if writer is nx.write_gml else "a.graphml")
    if writer:
        writer(graph, source)
    data = load_dataset(source)
    expected = [[-0.5], [0.5]] if writer is nx.write_gml else [[-0.5, 0.25], [0.5, 1.25]]  # GML's label is the name
    assert (data.graphs[0].node_attributes.tolist(), data.graphs[0].node_labels) == (expected, None)
    assert "`node_weight: weight`" in " ".join(data.notes)
    assert "not used: 'code'" in " ".join(data.notes)
    assert only(source, node_weight="weight").node_weights.tolist() == [2, 3]


def test_tu_attributes_follow_their_nodes_and_temporal_labels_are_refused(write):
    write("T/T_A.txt", "1, 3\n")
    write("T/T_node_attributes.txt", "0.5, 1\n1.5, 2\n2.5, 3\n")
    folder = write("T/T_graph_indicator.txt", "1\n2\n1\n").parent
    assert load_dataset(folder).graphs[0].node_attributes.tolist() == [[0.5, 1], [2.5, 3]]
    write("T/T_node_labels.txt", "0, 0\n0, 0, 14, 1\n0, 0\n")
    with pytest.raises(InputError, match=r"T_node_labels\.txt, line 2 .* temporal"):
        load_dataset(folder)


@pytest.mark.parametrize("kind", ["pandas", "polars", "xlsx", "parquet"])
def test_tables_of_molecules(kind, tmp_path):
    columns = {"name": ["007", "b", "c"], "smiles": ["CCO", "CC", "C"], "y": [1e-12, None, 2.5]}
    source = {"pandas": pd.DataFrame(columns), "polars": pl.DataFrame(columns)}.get(kind, tmp_path / f"a.{kind}")
    pd.DataFrame(columns).to_excel(tmp_path / "a.xlsx", index=False)
    pl.DataFrame(columns).write_parquet(tmp_path / "a.parquet")
    data = load_dataset(source)
    assert ([graph.name for graph in data.graphs], data.labels.tolist()) == (["007", "c"], [1e-12, 2.5])
    assert [(item.name, item.reason) for item in data.excluded] == [("b", "no label")]


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pl.Series, pd.DataFrame])
def test_a_column_of_smiles_is_a_sequence_of_graphs(wrap):
    assert [graph.nodes for graph in as_graphs(wrap(["CCO", "c1ccccc1"]))] == [3, 6]


@pytest.mark.parametrize("text", ["*C |$R 1;$| one\nCC |c:0,1| two\n", "*C\t|a:1|\tone\nCC\ttwo\n"])
def test_extended_smiles_keep_their_names(text, write):
    data = load_dataset(write("a.smi", text))
    assert ([graph.name for graph in data.graphs], data.labels) == (["one", "two"], None)


@pytest.mark.parametrize(("classes", "kept"), [("Na K", 2), ("NA EU", 2), ("Co CO", 2), ("NA yes", 1), ("NA Y", 1)])
def test_a_class_is_not_taken_for_a_gap(classes, kept, write):
    path = write("a.csv", "smiles,kind\nCCO,{}\nCCN,{}\n".format(*classes.split()))
    assert load_dataset(path).labels.tolist() == classes.split()[-kept:]


def test_a_cell_of_several_lines_is_one_cell(write):
    data = load_dataset(write("a.csv", 'smiles;"why\nso";y\nCCO;"a,b\n\n# c\nCCN;d;0";1\nCC;e;0\n'))
    assert (data.labels.tolist(), data.excluded) == ([1, 0], [])


def test_sdf_with_other_bytes_and_blank_lines(write):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO")).replace("M  END", "\nM  END").encode()
    data = load_dataset(write("a.sdf", (block + b"> <kept>\n4 \xb0C\n\n> <y>\n1\n\n\n$$$$\n") * 2), label="y")
    assert (data.labels.tolist(), data.excluded) == ([1, 1], [])


def test_pytorch_geometric_is_known_by_its_attributes():
    index, x = np.array([[0, 1], [1, 0]]), np.eye(3)[[2, 0, 0]]
    data = load_dataset([SimpleNamespace(edge_index=index, x=x, pos=x / 2, y=np.array([y])) for y in (4, 5)])
    graph = data.graphs[1]
    assert (graph.edges.tolist(), graph.node_labels.tolist()) == ([[0, 1]], ["2", "0", "0"])
    assert (graph.node_attributes.tolist(), data.labels.tolist()) == ((x / 2).tolist(), [4, 5])


def test_sparse_clicks(tmp_path):
    counts = [[0, 3, 0], [1, 0, 0], [0, 0, 0]]
    sparse.save_npz(tmp_path / "a.npz", sparse.csc_array(counts))
    scipy.io.mmwrite(tmp_path / "a.mtx", sparse.coo_array(counts))
    assert [read_clicks(path).tolist() for path in tmp_path.iterdir()] == [counts] * 2


def test_a_column_of_clicks_that_is_no_mode(write):
    assert read_clicks(write("a.csv", "q0,Shot no,q1\n0,1,2\n1,2,0\n")).tolist() == [[0, 2], [1, 0]]
    for text in ("a,b,total\n0,2,2\n", "shot,mode,count\n0,2,1\n", "0,1\n1,2\n0,3\n", "0,1\n#DIV/0!,1\n"):
        with pytest.raises(InputError, match=r"no mode|counts the rows|line 2"):
            read_clicks(write("a.csv", text))

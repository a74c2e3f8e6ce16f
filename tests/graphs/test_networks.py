import networkx as nx
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse

from gbs_runner.errors import InputError
from gbs_runner.graphs.load import load_dataset
from gbs_runner.graphs.readers import FORMAT_OF_SUFFIX

MATRIX = np.array([[0, 0.5, 0, 1], [0.5, 0, 2, 0], [0, 2, 0, 1], [1, 0, 1, 0]])
ROWS = "0,0.5,0,1\n0.5,0,2,0\n0,2,0,1\n1,0,1,0\n"


def only(path, **options):
    (graph,) = load_dataset(path, **options).graphs
    return graph


@pytest.mark.parametrize(
    ("name", "graphs", "nodes", "edges"),
    [
        ("karate.gml", 1, 34, 78),
        ("football.gml", 1, 115, 613),
        ("hartford_drug.edgelist", 1, 212, 284),
        ("quakers-network.graphml", 1, 96, 162),
        ("quaker-edges.csv", 1, 96, 162),
        ("mutag_graphml", 10, 17, 19),
        ("mutag_edgelist", 10, 17, 19),
        ("MUTAG_double_slash_names.zip", 188, 17, 19),
    ],
)
def test_real_files(name, graphs, nodes, edges, shared_data):
    data = load_dataset(shared_data / "formats" / name)
    assert (len(data), data.graphs[0].nodes, len(data.graphs[0].edges)) == (graphs, nodes, edges)


@pytest.mark.parametrize(
    ("name", "writer"),
    [
        ("a.graphml", nx.write_graphml),
        ("a.graphml.gz", nx.write_graphml),
        ("a.gml", nx.write_gml),
        ("a.edgelist", nx.write_edgelist),
        ("a.txt", nx.write_weighted_edgelist),
    ],
)
def test_weights_count_only_when_named(name, writer, tmp_path):
    writer(nx.from_numpy_array(MATRIX, create_using=nx.DiGraph), tmp_path / name)
    plain = load_dataset(tmp_path / name)
    assert np.array_equal(plain.graphs[0], MATRIX != 0)
    assert plain.graphs[0].node_labels is None
    assert any("`weight: weight`" in note for note in plain.notes)
    assert np.array_equal(only(tmp_path / name, weight="Weight"), MATRIX)
    with pytest.raises(InputError, match="Did you mean 'weight'"):
        load_dataset(tmp_path / name, weight="wieght")


def test_graphml_labels_of_nodes_edges_and_graphs(tmp_path):
    for number in range(2):
        graph = nx.Graph(toxic=number)
        graph.add_nodes_from([(0, {"label": "C", "kind": 4}), (1, {"label": "O", "kind": 5})])
        graph.add_edge(0, 1, label="double")
        nx.write_graphml(graph, tmp_path / f"{number}.graphml")
    data = load_dataset(tmp_path)
    assert (data.labels.tolist(), data.label_name) == ([0, 1], "toxic")
    assert (data.graphs[0].node_labels.tolist(), data.graphs[0].edge_labels.tolist()) == (["C", "O"], ["double"])
    assert load_dataset(tmp_path, node_label="kind").graphs[1].node_labels.tolist() == ["4", "5"]


def test_gml_may_repeat_an_edge(write):
    text = 'Creator "a graph [tool]" graph [ node [ id 1 ] node [ id 2 ]' + " edge [ source 1 target 2 ]" * 2 + " ]"
    assert only(write("a.gml", text)).weights.tolist() == [1]


@pytest.mark.parametrize(
    "text",
    [
        "Source,Target,Weight\nAnn Lee,Bo,0.5\nBo,Cy,2\nDi,Cy,1\nAnn Lee,Di,1\n",
        "who,whom,weight\nAnn,Bo,0.5\nBo,Cy,2\nDi,Cy,1\nAnn,Di,1\n",
        "node1,node2,0.5\nnode2,node3,2\nnode4,node3,1\nnode1,node4,1\n",
        "weight,from,to\n2,9,10\n0.5,9,2\n1,10,11\n1,2,11\n",
        "9,10,2\n9,2,0.5\n10,11,1\n2,11,1\n",
    ],
)
def test_edge_lists_as_people_save_them(text, saved, write):
    path = write("a.csv", saved(text))
    assert np.array_equal(only(path, weight="weight"), MATRIX)
    assert np.array_equal(only(path), MATRIX != 0)


@pytest.mark.parametrize("text", ["0 1 0,5\n1 2 2\n2 3 1\n0 3 1,0\n", "0;1;0,5\n1;2;2\n2;3;1\n0;3;1\n"])
def test_decimal_commas(text, write):
    assert np.array_equal(only(write("a.edges", text), weight="weight"), MATRIX)


def test_invisible_differences_do_not_split_a_node(write):
    text = "source,target\nAnn Lee,Zo\u00eb\nAnn\u00a0Lee,Bo\nZoe\u0308,Bo\n"
    assert only(write("a.csv", text)).node_names == ("Ann Lee", "Zo\u00eb", "Bo")


def test_a_graph_column_splits_an_edge_list(write):
    path = write("a.csv", "graph,source,target\nx,1,2\ny,1,2\nx,2,3\n")
    data = load_dataset(path, labels=write("y.csv", "graph,label\ny,0\nx,1\n"))
    assert ([(g.name, g.nodes) for g in data.graphs], data.labels.tolist()) == ([("x", 3), ("y", 2)], [1, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("boss,worker\nAnn,Bo\nBo,Cy\n", "line 1.*may be an edge or a header"),
        ("source,target\nAnn,Bo\nCy,\n", "line 3 has '' where a name"),
        ("1,2,5\n2,3,1\n1,3,2\n", "3 edges or a square matrix"),
        ("source,target\nAnn,Bo\nCy,ANN\n", "line 3: is 'ANN' the same as 'Ann'"),
        (ROWS[1:], "first entry of the matrix is missing"),
        ("0,1,0\n1,0,1\n", "2 rows and 3 columns"),
        ("0,1,0,0\n1,0,0,0\n", "2 rows and 4 columns"),
        ("0,1,0\n0,0,1\n0,0,0\n", "not symmetric"),
        (ROWS.replace("2,0\n", "nan,0\n"), "line 2: 'nan' is not a number"),
    ],
)
def test_unclear_tables_are_refused(text, message, write):
    with pytest.raises(InputError, match=message):
        load_dataset(write("a.csv", text))


def test_graph6_agrees_with_networkx(write):
    graphs = [nx.gnp_random_graph(nodes, 0.4, seed=nodes) for nodes in (1, 2, 4, 5, 13, 62, 63, 130)]
    data = load_dataset(write("a.g6", b"".join(map(nx.to_graph6_bytes, graphs))))
    for ours, theirs in zip(data.graphs, graphs, strict=True):
        assert np.array_equal(ours, nx.to_numpy_array(theirs))


def with_names(corner, names):
    rows = [f"{name},{row}\n" for name, row in zip(names, ROWS.split(), strict=True)]
    return f"{corner},{','.join(names)}\n" + "".join(rows)


@pytest.mark.parametrize(
    "text", [ROWS, "a,b,c,d\n" + ROWS, "0,1,2,3\n" + ROWS, with_names("", "0123"), with_names("node", "wxyz")]
)
def test_matrices_as_people_save_them(text, saved, write):
    assert np.array_equal(only(write("a.csv", saved(text))), MATRIX)


def test_small_tables_are_told_apart(write):
    assert only(write("a.csv", "node,a,b\na,0,1\nb,1,0\n")).node_names == ("a", "b")
    assert only(write("a.txt", "My network\n1 2\n2 3\n3 1\n")).node_names == ("1", "2", "3")
    assert only(write("a.csv", ",source,target\n0,5,6\n1,6,7\n")).node_names == ("5", "6", "7")


def test_numpy_and_scipy_files(tmp_path):
    np.save(tmp_path / "one.npy", np.asfortranarray(MATRIX))
    sparse.save_npz(tmp_path / "sparse.npz", sparse.csc_array(MATRIX))
    np.savez(tmp_path / "stack.npz", graphs=np.stack([MATRIX, 2 * MATRIX]), labels=["a", "b"])
    np.savez_compressed(tmp_path / "each.npz", MATRIX, np.zeros((1, 1)), labels=[[0.5], [2]])
    for name, labels in {"one.npy": None, "sparse.npz": None, "stack.npz": ["a", "b"], "each.npz": [0.5, 2]}.items():
        data = load_dataset(tmp_path / name)
        assert np.array_equal(data.graphs[0], MATRIX)
        assert (data.labels if labels is None else data.labels.tolist()) == labels


PIECES = [
    *'012,,;\t \n\n\n"#%.-{}[]~?|',
    "CCO",
    "nan",
    "1e999",
    "source,target\n",
    "smiles",
    "graph [",
    "node [ id 1 ]",
]
PIECES += ["*Vertices 2\n", "*Edges\n", "%%MatrixMarket matrix coordinate real general\n", "% bip\n"]
SUFFIXES = [*{kind: suffix for suffix, kind in FORMAT_OF_SUFFIX.items()}.values(), ".csv", ".xlsx"]


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_loads_or_is_explained(write, text):
    for suffix in SUFFIXES:
        path = write(f"a{suffix}", text)
        try:
            assert all(graph.edges.max(initial=0) < graph.nodes for graph in load_dataset(path).graphs)
        except InputError as error:
            assert path.name in str(error)

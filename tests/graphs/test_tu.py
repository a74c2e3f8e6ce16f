import functools
import http.server
import shutil
import threading

import numpy as np
import pytest

from gbs_runner.errors import InputError
from gbs_runner.graphs.load import load_dataset
from gbs_runner.graphs.named import BUNDLED

MINE = {"A": "1,2\n2,1\n4,5\n5,6\n", "graph_indicator": "1\n1\n1\n2\n2\n2\n", "graph_labels": "3\n12\n"}
SIZES = {
    **{"AIDS": 1723, "BZR_MD": 257, "COX2_MD": 118, "ENZYMES": 204, "ER_MD": 357, "Fingerprint": 1080},
    **{"IMDB-BINARY": 806, "MUTAG": 179, "NCI1": 1853, "PROTEINS": 515, "PTC_FM": 284},
}


@pytest.fixture
def tu(write):
    def tu(**parts):
        return [write(f"MINE/MINE_{part}.txt", text) for part, text in (MINE | parts).items() if text][-1].parent

    return tu


@pytest.mark.parametrize("name", SIZES)
def test_the_benchmark_sizes(name, shared_data):
    filters = {"nodes": (6, 25), "drop_isolated": True, "drop_edge_labels": [1] if name.endswith("_MD") else []}
    data = load_dataset(
        name, folder=shared_data / "tu", classes=[0, 4, 5] if name == "Fingerprint" else None, **filters
    )
    assert len(data) == len(data.labels) == SIZES[name]
    names = [item.name for item in (*data.graphs, *data.excluded)]
    assert sorted(names) == sorted(f"{name}-{number + 1}" for number in range(len(names)))
    if name == "Fingerprint":
        assert (len(names), sum(item.reason == "no nodes" for item in data.excluded)) == (2800, 651)


def test_bundled_mutag_agrees_with_grakel(monkeypatch):
    base = pytest.importorskip("grakel.datasets.base")
    monkeypatch.chdir(BUNDLED)
    theirs, ours = base.read_data("MUTAG"), load_dataset("mutag")
    assert ours.labels.dtype == np.int64
    assert ours.labels.tolist() == theirs.target.tolist()
    for graph, (_, nodes, edges) in zip(ours.graphs, theirs.data, strict=True):
        assert graph.node_labels.tolist() == [str(label) for label in nodes.values()]
        found = dict(zip(map(tuple, (graph.edges + min(nodes)).tolist()), graph.edge_labels.tolist(), strict=True))
        assert found == {pair: str(label) for pair, label in edges.items() if pair[0] < pair[1]}


def test_files_as_people_save_them(tu, saved):
    data = load_dataset(tu(**{part: saved(text) for part, text in MINE.items()}))
    assert [(graph.nodes, graph.edges.tolist()) for graph in data.graphs] == [(3, [[0, 1]]), (3, [[0, 1], [1, 2]])]
    assert data.labels.tolist() == [3, 12]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"A": "1, 2\n\n3, 4\n"}, r"MINE_A.txt, line 3: the edge 3, 4 joins graph 1 and graph 2"),
        ({"A": "1, 2\n0, 1\n"}, "line 2: there is no node 0"),
        ({"A": "1, 2\n2, x\n"}, "line 2: 'x' is not a number"),
        ({"A": "1, 2\n2, 1.5\n"}, "line 2: 1.5 is not a node"),
        ({"A": "1, 2\n2, 1\n3\n"}, "line 3: a number is missing"),
        ({"graph_labels": "1\n"}, "labels for 1 graphs"),
        ({"graph_indicator": "0\n0\n0\n1\n1\n1\n"}, "line 1: a node is in graph 0"),
        ({"graph_indicator": None}, "has no MINE_graph_indicator.txt"),
        ({"node_labels": "1\n2\n"}, "2 rows of values, but there are 6 nodes"),
    ],
)
def test_broken_files(tu, parts, message):
    with pytest.raises(InputError, match=message):
        load_dataset(tu(**parts))


def test_regression_weights_and_interleaved_nodes(tu):
    parts = {"A": "1,3\n2,4\n", "graph_indicator": "2\n1\n2\n1\n", "node_labels": "5\n6\n7\n8\n", "graph_labels": None}
    folder = tu(**parts, graph_attributes="0.5\n-2\n", edge_attributes="0.25\n4\n")
    data = load_dataset(folder, weight="edge_attributes")
    assert data.labels.tolist() == [0.5, -2]
    assert [(g.node_labels.tolist(), g.weights.tolist()) for g in data.graphs] == [
        (["6", "8"], [4]),
        (["5", "7"], [0.25]),
    ]
    assert load_dataset(folder, labelled=False).labels is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"node": (1, 2)}, "Did you mean `nodes`"),
        ({"nodes": (9, 2)}, r"write \[2, 9\]"),
        ({"nodes": (90, 99)}, r"fewer than 90 nodes \(188\)"),
        ({"classes": [0]}, "no class 0.*'-1', '1'"),
        ({"drop_edge_labels": ["single"]}, "no edge labelled 'single'"),
        ({"smiles": "x"}, "does not apply"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        load_dataset("MUTAG", **options)


def test_a_download_happens_once_and_only_whole(tu, tmp_path, monkeypatch, write):
    shutil.make_archive(tmp_path / "site" / "MINE", "zip", tu().parent, "MINE")
    write("site/PAGE.zip", "<html>Please sign in</html>")
    cache = tmp_path / "cache"
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("GBS_RUNNER_DATA_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GBS_RUNNER_DATA", str(cache))
        try:
            assert len(load_dataset("MINE")) == 2
            with pytest.raises(InputError, match="Did you mean PROTEINS"):
                load_dataset("PROTIENS")
            with pytest.raises(InputError, match="did not send a whole zip"):
                load_dataset("PAGE")
        finally:
            server.shutdown()
    assert [file.name for file in cache.iterdir()] == ["MINE.zip"]
    assert load_dataset("MINE").labels.tolist() == [3, 12]
    with pytest.raises(InputError, match=r"could not be downloaded.*Put NCI1\.zip into"):
        load_dataset("NCI1")

"""What a saved model has seen, and what it makes of new graphs."""

import csv
import json
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

import gbs_runner as gbs
from gbs_runner.features.kind import FeatureKind
from gbs_runner.features.registry import KINDS
from gbs_runner.features.table import Block, Features
from tests.emulation import emulated
from tests.experiments import QUICK_FOLDS, QUICK_QUEUE, two_classes, write_experiment

EVERY_KIND = [
    {"kind": name, "exact": exact}
    for name, kind in KINDS.items()
    for exact, possible in ((True, kind.can_compute()), (False, kind.can_sample()))
    if possible
]
ALCOHOLS = ["C" * length + end for length in range(1, 13) for end in ("O", "Cl")]


def rows_of(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def arrays_of(result, name):
    with np.load(Path(result["run"]) / name) as arrays:
        return {key: array.tobytes() for key, array in arrays.items()}


@pytest.fixture(scope="module")
def alcohols(tmp_path_factory):
    config = {"features": {"kind": "labelled"}, "evaluation": QUICK_FOLDS}
    labels = ["yes", "no"] * 12
    return gbs.run(config, tmp_path_factory.mktemp("jobs"), graphs=ALCOHOLS, labels=labels, report=False)["run"]


@pytest.mark.parametrize("features", EVERY_KIND, ids=lambda block: f"{block['kind']}-{block['exact']}")
def test_a_graph_gets_one_prediction_from_a_file_and_from_memory_alone_and_in_a_batch(tmp_path, features):
    graphs, labels = two_classes(20)
    dataset = {"source": "small.npz", "drop_isolated": True}
    config = write_experiment(
        tmp_path, graphs[:14], 2.5 * np.arange(14) * labels[:14], dataset=dataset, features=features
    )
    run = gbs.run(config, tmp_path / "jobs", report=False)["run"]
    new = nx.disjoint_union(graphs[15], nx.empty_graph(3))
    nx.set_edge_attributes(new, 3.0, "weight")  # training had none, and a file's would not be read
    nx.write_graphml(new, tmp_path / "new.graphml")

    def last(source):
        row = gbs.predict(run, source)["predictions"][-1]
        return [row["prediction"], row["similarity"], *row["interval"]]

    expected = pytest.approx(last([graphs[15]]), rel=1e-5)
    assert last(tmp_path / "new.graphml") == expected and last([new]) == expected
    assert last([nx.complete_graph(9), *graphs[14:], new, new]) == expected
    assert last([graphs[14]]) != expected


def test_new_graphs_must_have_the_labels_that_training_had(alcohols):
    atoms_only = nx.path_graph(3)
    nx.set_node_attributes(atoms_only, "C", "label")
    with pytest.raises(gbs.InputError, match="edge labels"):
        gbs.predict(alcohols, [atoms_only])


@pytest.mark.parametrize("parts", [("train", "train", "test"), ("train", "valid", "test")])
@pytest.mark.parametrize("values", [[0, 1], [0.5, 1.25, 4.0, 2.5]], ids=["classes", "numbers"])
def test_the_test_rows_labels_reach_no_model(tmp_path, parts, values):
    split, labels = np.repeat(parts, 8), np.resize(values, 24)
    results = []
    for own in (labels, np.where(split == "test", labels[::-1], labels)):
        table = pl.DataFrame({"smiles": ALCOHOLS, "y": own, "part": split})
        config = {"dataset": {"label": "y", "split": "part"}, "features": {"kind": "labelled"}}
        config |= {"evaluation": {"inner_folds": 2}, "sweep": {"embedding.edge_strength": [0.2, 0.3]}}
        results.append(gbs.run(config, tmp_path, graphs=table, report=False))
    first, second = results
    assert first["scores"]["gbs"]["mean"] != second["scores"]["gbs"]["mean"]
    assert arrays_of(first, "model.npz") == arrays_of(second, "model.npz")
    assert arrays_of(first, "folds.npz") == arrays_of(second, "folds.npz")
    assert ("valid" in first["evaluation"]["fitted_on"]) == ("valid" in parts)


def test_a_folds_own_labels_do_not_change_its_predictions(tmp_path):
    fold, labels = np.arange(24) // 2 % 3, np.arange(24) % 2
    found = []
    for own in (labels, np.where(fold == 0, 1 - labels, labels)):
        table = pl.DataFrame({"smiles": ALCOHOLS, "y": own, "part": fold})
        config = {"dataset": {"label": "y", "split": "part"}, "features": {"kind": "labelled"}}
        rows = rows_of(gbs.run(config, tmp_path, graphs=table, report=False)["held_out"])
        found.append(np.array([float(row["probability_1"]) for row in rows]))
    assert np.array_equal(found[0][fold == 0], found[1][fold == 0]) and not np.allclose(*found)


def test_a_feature_kind_is_one_class_and_one_registration(cli, tmp_path, monkeypatch):
    class Triangles(FeatureKind):
        """Closed walks."""

        kind: str = "triangles"
        length: int = 3

        def compute(self, embedded, noise, executor):
            walks = [[np.linalg.matrix_power(graph.to_numpy(), self.length).trace()] for graph in embedded.graphs]
            return Features([Block("walks", np.array(walks), np.array(["closed"]))], self)

    monkeypatch.setitem(KINDS, "triangles", Triangles)
    config = write_experiment(tmp_path, features={"kind": "triangles", "length": 2})
    assert cli("plan", config, "--json")["new_shots"] == 0
    assert cli("run", config, "--json")["scores"]["gbs"]["mean"] == 1
    predicted = gbs.predict("small", [nx.path_graph(7), nx.wheel_graph(8)])["predictions"]
    assert [row["prediction"] for row in predicted] == [0, 1]
    assert gbs.GBSFeatures(kind="triangles").fit_transform([nx.complete_graph(3)]).tolist() == [[6]]
    assert "features.length" in cli("run", config, "--set=features.lenght=3", code=2)


def test_a_prediction_file_has_a_row_for_each_input_row(cli, alcohols):
    Path("new.csv").write_text("code,smiles,prediction\n007,OCC(C)C,=1+1\n008,C1CC,x\n009,,y\n010,c1ccccc1[Na],z\n")
    cli("predict", alcohols, "new.csv", "-o", "out.csv")
    rows = rows_of("out.csv")
    assert [(row["code"], row["input_prediction"]) for row in rows] == [
        *(("007", "'=1+1"), ("008", "x"), ("009", "y"), ("010", "z"))
    ]
    assert (
        [bool(row["reason"]) for row in rows] == [not row["prediction"] for row in rows] == [False, True, True, False]
    )
    assert rows[0]["prediction"] == "yes" and float(rows[0]["probability_yes"]) > 0.5
    assert rows[3]["outside_domain"] == "True" and float(rows[3]["similarity"]) < float(rows[0]["similarity"])


def test_predictions_in_memory_stay_in_line_with_their_input(alcohols):
    known, broken, new = gbs.predict(alcohols, ["OCCCCCC", "C1CC", "ClCC(C)C"])["predictions"]
    assert known["similarity"] == pytest.approx(1, abs=1e-5) and not known["outside_domain"]
    assert broken["prediction"] is None and "valid" in broken["reason"]
    assert new["prediction"] == "no" and sum(new["probability"].values()) == pytest.approx(1)


@pytest.mark.parametrize("features", [{"kind": "labelled"}, {"kind": "orbits"}], ids=["exact", "sampled"])
def test_a_graph_past_a_limit_costs_the_others_nothing(tmp_path, features):
    graphs, _ = two_classes()
    sampling = {"shots": 500} if features["kind"] == "orbits" else {}
    run = gbs.run(write_experiment(tmp_path, features=features, sampling=sampling), tmp_path, report=False)
    first, large, last = gbs.predict(run, [graphs[0], nx.path_graph(10_001), graphs[1]])["predictions"]
    assert (first["prediction"], large["prediction"], last["prediction"]) == (0, None, 1)
    assert "cannot be scored" in large["reason"] and "nodes" in large["reason"]


def test_one_smiles_is_never_taken_for_a_dataset_to_download(alcohols):
    assert gbs.predict({"run": alcohols}, "CCO") == gbs.predict(alcohols, ["CCO"])
    with pytest.raises(gbs.InputError, match="unclosed ring"):
        gbs.predict(alcohols, "C1CC")


def test_predictions_replace_no_other_file(cli, alcohols):
    Path("new.smi").write_text("CCO\n")
    for name in ("model.npz", "held_out.csv", "result.json"):
        before = Path(alcohols, name).read_bytes()
        assert "stays" in cli("predict", alcohols, "new.smi", "-o", Path(alcohols, name), code=2)
        assert Path(alcohols, name).read_bytes() == before


def test_a_model_is_one_file_with_no_path_of_its_author(cli, tmp_path):
    (tmp_path / "private").mkdir()
    config = write_experiment(tmp_path / "private", dataset={"source": "small.npz", "folder": "."})
    shutil.copy(Path(cli("run", config, "--json", "--no-report")["run"], "model.npz"), "shared.npz")
    expected = gbs.predict("small", [nx.wheel_graph(7)])["predictions"]
    for folder in ("private", "jobs"):
        shutil.rmtree(folder)
    assert not any("private".encode(code) in Path("shared.npz").read_bytes() for code in ("utf-8", "utf-32-le"))
    assert gbs.predict("shared.npz", [nx.wheel_graph(7)])["predictions"] == expected


def test_a_model_from_exact_features_scores_a_devices_shots_once_it_may_pay(alcohols, monkeypatch, tmp_path):
    new = ["OCC(C)C", "ClCC(C)CC"]
    settings = ["device={kind: xanadu, target: gaussian}", "sampling.shots=200000", f"queue={json.dumps(QUICK_QUEUE)}"]
    with emulated(monkeypatch) as emulator:
        with pytest.raises(gbs.InputError, match=r"400,000.*--pay"):
            gbs.predict(alcohols, new, tmp_path, overrides=settings)
        assert not emulator.jobs
        sampled = gbs.predict(alcohols, new, tmp_path, overrides=settings, pay=True)
        assert sampled["new_shots"] == 400_000 and "emulator" in sampled["device"]
        assert gbs.predict(alcohols, new, tmp_path, overrides=settings)["new_shots"] == 0
    for ours, exact in zip(sampled["predictions"], gbs.predict(alcohols, new)["predictions"], strict=True):
        assert ours["prediction"] == exact["prediction"]
        assert (
            ours["score_yes"] == pytest.approx(exact["score_yes"], abs=0.05) and ours["score_yes"] != exact["score_yes"]
        )


def test_many_tasks_share_one_run_and_a_gap_drops_a_graph_from_one_task(cli):
    rows = [
        f"m{n},{smiles},{n % 2},{'' if n % 5 == 0 else int(n > 11)}" for n, smiles in enumerate([*ALCOHOLS, "C1CC"])
    ]
    Path("two.csv").write_text("\n".join(["code,smiles,chloride,long", *rows]))
    cli("init", "two.csv", "--label=chloride", "--label=long", f"--set=evaluation={json.dumps(QUICK_FOLDS)}")
    result = cli("run", "two.yaml", "--json")
    tasks = result["tasks"]
    assert {name: task["graphs"] for name, task in tasks.items()} == {"chloride": 24, "long": 19}
    means = [task["scores"]["gbs"]["mean"] for task in tasks.values()]
    assert result["scores"]["gbs"]["mean"] == pytest.approx(np.mean(means)) and min(means) > 0.9
    assert "pr_auc" in result["scores"]["gbs"]["metrics"] and "rdkit" in result["versions"]
    assert "the mean of 2 tasks" in Path(result["report"]).read_text()

    held_out = rows_of(result["held_out"])
    assert [row["code"] for row in held_out] == [f"m{n}" for n in range(25)] and held_out[-1]["reason"]
    assert [bool(row["long_prediction"]) for row in held_out[:6]] == [False, True, True, True, True, False]
    assert {row["fold"] for row in held_out[:-1]} == {"0", "1", "2"}
    (row,) = gbs.predict("two", ["ClCCCCCCCCCCCCC"])["predictions"]
    assert row["prediction"] == {"chloride": 1, "long": 1} and row["probability"]["long"][1] > 0.5
    assert "chloride, long" in cli("explain", "two", "CCO", code=2)

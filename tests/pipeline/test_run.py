import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import gbs_runner as gbs
from gbs_runner.pipeline import estimate
from tests.experiments import CONFIGS, QUICK_FOLDS, batches_in, features_of, two_classes, write_experiment

MUTAG = CONFIGS / "mutag.yaml"


def test_mutag_from_samples(cli):
    result = cli("run", MUTAG, "--json", "--no-report")
    assert (result["graphs"], result["shots"], len(result["dataset"]["excluded"])) == (179, 179 * 39_550, 9)
    score = result["scores"]["gbs"]
    assert score["mean"] == pytest.approx(0.864, abs=0.005) and score["interval"][0] < score["mean"] - score["std"]
    assert result["scores"]["majority"]["mean"] == pytest.approx(116 / 179, abs=0.002)
    assert sum(group["bytes"] for group in cli("status", "--json")["groups"]) <= 8 * result["shots"]
    with np.load(Path(result["run"]) / "folds.npz") as folds:
        assert folds["fold"].shape == (10, 179)
        right = folds["predicted"] == features_of(result, "labels")
        assert right.mean() == pytest.approx(score["mean"], abs=0.002)


def test_shuffled_labels_score_like_the_majority(cli):
    settings = "features.exact=true", "evaluation.shuffle_labels=true", "evaluation.repeats=3"
    scores = cli("run", MUTAG, "--json", "--no-report", *(f"--set={own}" for own in settings))["scores"]
    assert scores["gbs"]["mean"] < scores["majority"]["mean"] + 0.03


def test_the_saved_config_repeats_the_run_without_importing_strawberry_fields(cli, tmp_path):
    result = cli("run", write_experiment(tmp_path), "--json", "--no-report", "--set=device.loss=0.2")
    script = (
        "import sys, json, gbs_runner as gbs; print(json.dumps(gbs.run(sys.argv[1], 'fresh', report=False)));"
        "assert not {'strawberryfields', 'thewalrus', 'xcc'} & set(sys.modules)"
    )
    again = subprocess.run(
        [sys.executable, "-c", script, f"{result['run']}/config.yaml"], capture_output=True, check=True
    )
    assert json.loads(again.stdout)["scores"] == result["scores"]


def test_every_baseline_runs_on_the_same_folds_or_runs_out_of_time(cli, tmp_path):
    names = ["wl", "wl_minmax", "graphlet", "random_walk", "subgraph_matching", "control"]
    config = write_experiment(tmp_path, evaluation=QUICK_FOLDS | {"baselines": names})
    scores = cli("run", config, "--json", "--no-report")["scores"]
    assert list(scores) == ["gbs", "majority", "size", *names]
    assert all(scores[name]["mean"] > 0.5 for name in names)
    assert scores["gbs"]["mean"] == scores["size"]["mean"] == 1 and scores["size"]["p_value"] == 1
    assert scores["majority"]["mean"] == 0.5 and scores["majority"]["p_value"] < 0.3
    assert cli("run", config, "--no-report", "--set=evaluation.baseline_seconds=1e-9").count("out of time") == 6


def test_a_sweep_reuses_samples_and_chooses_in_the_inner_folds(cli, tmp_path):
    config = write_experiment(tmp_path, sweep={"sampling.shots": [1, 400], "features.max_photons": [2, 4]})
    assert cli("plan", config, "--json")["new_shots"] == 4800
    result = cli("run", config, "--json")
    points = result["sweep"]["points"]
    assert result["new_shots"] == 4800 and len(points) == 4 and sum(point["chosen"] for point in points) == 3
    assert result["sweep"]["model_point"]["sampling.shots"] == 400
    assert (Path(result["run"]) / "plots" / "sweep.svg").is_file()


@pytest.mark.parametrize("kind", ["svm", "least_squares"])
def test_regression(cli, tmp_path, kind):
    graphs = [nx.gnm_random_graph(8, 4 + index // 3, seed=index) for index in range(45)]
    labels = np.array([graph.number_of_edges() * 10.5 for graph in graphs])
    config = write_experiment(tmp_path, graphs, labels, model={"kind": kind}, features={"exact": True})
    result = cli("run", config, "--json", "--no-report")
    assert result["metric"] == "rmse" and result["scores"]["gbs"]["metrics"]["r2"]["mean"] > 0.8
    predicted = [row["prediction"] for row in gbs.predict(result["run"], graphs)["predictions"]]
    assert np.abs(predicted - labels).mean() < 10


def test_a_users_own_split_and_groups(cli, tmp_path):
    rows = [
        f"{'C' * (2 + n)}{'O' if n % 2 else '(C)(C)C'},{n % 2},{'train' if n < 20 else 'Test'},g{n // 4}"
        for n in range(28)
    ]
    (tmp_path / "own.csv").write_text("\n".join(["smiles,y,part,family", *rows]))

    def folds(**keys):
        config = {"dataset": {"source": "own.csv", "label": "y", **keys}, "features": {"exact": True}}
        result = gbs.run(config | {"evaluation": QUICK_FOLDS}, report=False)
        with np.load(Path(result["run"]) / "folds.npz") as arrays:
            return arrays["fold"][0]

    assert folds(split="part").tolist() == [-1] * 20 + [0] * 8
    assert np.ptp(folds(group="family").reshape(7, 4), axis=1).max() == 0


def test_unlabelled_graphs_get_features_and_similarities(cli, tmp_path):
    result = cli("run", write_experiment(tmp_path, two_classes()[0]), "--json", "--no-report")
    with np.load(Path(result["run"]) / "similarity.npz") as arrays:
        assert result["scores"] == {} and np.allclose(arrays["similarity"].diagonal(), np.ones(12))
    assert "no model" in cli("predict", result["run"], "small.npz", code=2)


def test_what_cannot_be_sampled_or_fit_is_refused_before_any_work(cli, tmp_path, monkeypatch):
    config = write_experiment(tmp_path)
    text = cli("run", config, "--set=embedding.fraction=0.99999999", code=2)
    assert "Graph" in text and "limit" in text and "dimmer" in text
    monkeypatch.setattr(estimate, "_memory_limit", lambda: 1e8)
    assert "of memory" in cli("run", config, code=2) and "of memory" in cli("plan", config)
    assert batches_in("jobs") == 0


def test_the_reference_device_runs_an_experiment_and_states_its_cutoff(cli, tmp_path):
    blocks = {"device": {"kind": "strawberryfields"}, "embedding": {"scale": 0.5}}
    result = cli("run", write_experiment(tmp_path, [nx.path_graph(2)], **blocks), "--json", "--no-report")
    assert result["vacuum"] == pytest.approx(0.75, abs=0.07)
    assert result["sampling"]["certificates"][0]["largest_cutoff"] > 5


def test_compare_reports_queries_for_the_quantum_learners(cli, tmp_path):
    learners = cli("compare", write_experiment(tmp_path, *two_classes(30)), "--json", "--no-report")["learners"]
    assert len(learners) == 11 and all(own["mean"] > 0.7 for own in learners.values())
    assert learners["quantum_perceptron"]["costs"]["train_queries"] > 0 and len(learners["svm"]["curve"]["mean"]) == 5


def test_the_table_resumes_and_prints_each_format(cli, tmp_path):
    configs = [write_experiment(tmp_path, name=name, features={"exact": True}) for name in ("one", "two_%")]
    rows = list(csv.DictReader(io.StringIO(cli("table", *configs, "--format=csv").partition("Cross")[0])))
    assert [row["dataset"] for row in rows] == ["one", "two_%", "mean"] and float(rows[0]["gbs d=0.25"]) > 70
    written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("model.npz")}
    latex, (low, high) = (
        cli("table", *configs, "--format=latex"),
        (rows[0][f"gbs d=0 {end}"] for end in ("low", "high")),
    )
    assert r"two\_\%" in latex and f"{rows[0]['gbs d=0']} ({low}, {high})" in latex and float(low) < float(high)
    assert "| one | 12 |" in cli("table", *configs, "--format=markdown")
    assert len(written) == 4 and written == {path: path.stat().st_mtime_ns for path in written}


def test_sample_needs_no_config(cli, tmp_path):
    (tmp_path / "square.edgelist").write_text("0 1\n1 2\n2 3\n3 0\n")
    cli("sample", "square.edgelist", "--shots=300", "--seed=3", "-o", "clicks.csv")
    expected = gbs.sample(nx.cycle_graph(4), 300, mean_photons=4, seed=3)
    assert np.array_equal(np.loadtxt("clicks.csv", delimiter=","), expected)
    assert "input file" in cli("sample", "square.edgelist", "-o", "square.edgelist", code=2)
    assert "--graph" in cli("sample", "MUTAG", code=2)

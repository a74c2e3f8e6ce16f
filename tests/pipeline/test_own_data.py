import csv
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import gbs_runner as gbs
from tests.experiments import two_classes, write_experiment

FEW = "--set=sampling.shots=300", "--set=evaluation={folds: 3, inner_folds: 2, repeats: 1}", "--no-report"


@pytest.mark.parametrize(
    ("name", "label"),
    [("BBBP.csv", None), ("clintox.csv", "CT_TOX"), ("logBB.sdf", "logBB_class"), ("logBB.sdf", "logBB")],
)
def test_real_files_go_from_init_to_predict(cli, shared_data, name, label):
    file = shared_data / "formats" / name
    cli("init", file, "-o", "own.yaml", *(["--label", label] if label else []))
    result = cli("run", "own.yaml", "--json", *FEW)
    assert result["features"]["kind"] == "labelled" and result["vacuum"] < 0.3
    score, constant = (result["scores"][own]["mean"] for own in ("gbs", "majority"))
    assert score < constant if label == "logBB" else score > constant + 0.05
    predicted = cli("predict", result["run"], file, "--json")
    assert predicted["graphs"] == result["graphs"] and predicted["new_shots"] == 0


def test_init_keeps_an_existing_config(cli):
    assert "188 graphs" in cli("inspect", "MUTAG")
    cli("init", "MUTAG")
    assert "--force" in cli("init", "MUTAG", code=2)


@pytest.mark.parametrize(
    "blocks",
    [
        {},
        {"features": {"exact": True}, "model": {"kind": "logistic", "kernel": ["rbf", "linear"]}},
        {"features": {"kind": "labelled"}},
        {"model": {"kind": "nearest_neighbour"}, "embedding": {"scale": "auto"}},
    ],
)
def test_a_graphs_prediction_does_not_depend_on_its_company(tmp_path, blocks):
    graphs, labels = two_classes(20)
    config = write_experiment(tmp_path, graphs[:14], np.array(["sparse", "dense"])[labels[:14]], **blocks)
    run = gbs.run(config, tmp_path / "jobs", report=False)["run"]
    together = gbs.predict(run, [*graphs[14:], nx.complete_graph(12)])["predictions"]
    assert [row["prediction"] for row in together[:6]] == ["sparse", "dense"] * 3
    assert gbs.predict(run, graphs[14:15])["predictions"][0] == pytest.approx(together[0])


def test_a_model_runs_no_code_and_states_its_version(cli, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    model = Path(cli("run", write_experiment(tmp_path), "--json", "--no-report")["run"]) / "model.npz"
    with np.load(model) as loaded:
        arrays = dict(loaded)
    np.savez(model, **arrays | {"classes": np.array([Trap()])})
    assert "not a whole" in cli("predict", model, "small.npz", code=2) and not (tmp_path / "sprung").exists()
    np.savez(model, **arrays | {"format": 99})
    assert "Upgrade" in cli("predict", model, "small.npz", code=2)


def test_names_stay_text_in_every_csv_and_in_the_page(cli, tmp_path):
    names = ["=1+1", "<script>alert(1)</script>", "@SUM(A1)", *map("m{}".format, range(9))]
    rows = [f"{name},{'C' * (2 + n)}{'O' * (n % 2)},{'=yes' if n % 2 else 'no'}" for n, name in enumerate(names)]
    Path("own.csv").write_text("\n".join(["name,smiles,label", *rows]))
    Path("own.yaml").write_text("dataset: own.csv\nsampling: {shots: 99}\nevaluation: {folds: 3, repeats: 1}")
    result = cli("run", "own.yaml", "--json")
    cli("predict", result["run"], "own.csv", "-o", "predicted.csv")
    cli("export", "own.yaml", "out", "--features", "--gram", "--format=csv")
    for path in ("predicted.csv", "out/features.csv", "out/gram.csv"):
        cells = [cell for row in csv.reader(Path(path).read_text().splitlines()) for cell in row]
        assert "'=1+1" in cells and not any(cell.startswith(("=", "@")) for cell in cells)
    assert "<script>alert" not in Path(result["report"]).read_text()

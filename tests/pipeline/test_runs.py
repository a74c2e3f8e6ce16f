"""Saved runs: finding them, comparing them, and reading an unchanged one back."""

from pathlib import Path

import numpy as np
import pytest

from tests.emulation import emulated
from tests.experiments import QUICK_QUEUE, two_classes, write_experiment


@pytest.fixture
def two_runs(cli, tmp_path):
    config = write_experiment(tmp_path, features={"exact": True})
    return [cli("run", config, "--json", "--no-report", f"--set=features.max_photons={most}") for most in (2, 4)]


def test_runs_are_listed_and_compared(cli, two_runs):
    listed = cli("runs", "--json")["runs"]
    assert [(run["run"], run["scores"]["gbs"]["mean"]) for run in listed] == [
        (run["run"], run["scores"]["gbs"]["mean"]) for run in two_runs
    ]
    assert cli("runs", two_runs[0]["run"], "small", "--json")["differences"] == {"features.max_photons": [2, 4]}
    assert Path(two_runs[1]["run"]).name in cli("runs")


def test_a_name_means_the_latest_run(cli, two_runs):
    def used(*references):
        return cli("predict", *references, "small.npz", "-o", "out.csv")

    older, newer = (run["run"] for run in two_runs)
    assert newer in used("small") and newer in used(newer, older) and newer in used(older, newer)
    assert older in used(Path(older).name)
    cli("run", "small.yaml", "--no-report", "--set=features.max_photons=2")
    assert older in used("small")
    assert "Did you mean small?" in cli("predict", "smal", "small.npz", code=2)
    other = cli("run", write_experiment(Path(), name="small-too"), "--json", "--no-report")["run"]
    assert "different experiments" in cli("predict", older, other, "small.npz", code=2)


def test_an_unchanged_run_is_read_back_and_any_change_is_noticed(cli, tmp_path):
    def run(*more):
        result = cli("run", "small.yaml", "--json", *more)
        return result, Path(result["run"], "features.npz").stat().st_mtime_ns

    write_experiment(tmp_path)
    first, written = run("--no-report")
    again, when = run("--no-report")
    assert (again["scores"], again["new_shots"], when) == (first["scores"], 0, written) and first["new_shots"]
    assert Path(run()[0]["report"]).is_file()

    Path(first["run"], "model.npz").write_bytes(b"damaged")
    run()
    cli("predict", "small", "small.npz")
    graphs, labels = two_classes()
    write_experiment(tmp_path, graphs, np.roll(labels[::-1], 3) * (np.arange(12) < 9))
    assert run("--no-report")[0]["scores"] != first["scores"]


def test_the_table_follows_new_imports(cli, tmp_path):
    graphs, labels = two_classes()
    config = write_experiment(tmp_path, device={"kind": "imported"}, sampling={})
    rng = np.random.default_rng(0)

    def score_after(shots, telling):
        for index, label in enumerate(labels):
            np.save(f"{shots}-{index}.npy", rng.poisson(0.4 + telling * label, (shots, len(graphs[0]))))
            cli("import", config, f"{shots}-{index}.npy", f"--graph={index + 1}")
        return cli("table", config, "--displacement=0", "--json")["rows"][0]["scores"]["gbs d=0"]["mean"]

    assert score_after(20, telling=0) < 0.9
    assert score_after(500, telling=0.5) == 1


def test_a_tables_cells_share_one_budget(cli, tmp_path, monkeypatch):
    config = write_experiment(tmp_path, device={"kind": "xanadu", "target": "gaussian"}, queue=QUICK_QUEUE)
    with emulated(monkeypatch) as emulator:
        assert "12,000 shots" in cli("table", config, "--set=queue.shot_budget=7000", code=2)
        assert not emulator.jobs
        (row,) = cli("table", config, "--set=queue.shot_budget=12000", "--json")["rows"]
        assert len(row["runs"]) == 2 and len(emulator.jobs) == 24


def test_labelled_features_use_the_shots_that_orbits_paid_for(cli, tmp_path, monkeypatch):
    config = write_experiment(tmp_path, device={"kind": "xanadu", "target": "gaussian"}, queue=QUICK_QUEUE)
    with emulated(monkeypatch):
        orbits = cli("run", config, "--json", "--no-report")
        labelled = cli("run", config, "--json", "--no-report", "--set=features.kind=labelled")
        assert (orbits["new_shots"], labelled["new_shots"]) == (6_000, 0)
        assert labelled["embedding"] == orbits["embedding"] and "stands in" in " ".join(labelled["notes"])
        assert cli("run", Path(labelled["run"], "config.yaml"), "--json", "--no-report")["new_shots"] == 0
        unpaid = cli("plan", config, "--json", "--set=features.kind=labelled", "--jobs-dir=other")
        assert unpaid["scale"] == 0.36

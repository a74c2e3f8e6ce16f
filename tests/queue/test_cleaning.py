import io
from pathlib import Path

import numpy as np
import pytest

from gbs_runner.queue.store import Store
from tests.queue.named_graphs import shots_by_name, write_named

LAB = {"device": {"kind": "imported"}, "sampling": {}}


@pytest.fixture
def two_experiments(cli, tmp_path):
    """Both are called `e`, and they share the star."""
    first, second = (
        write_named(tmp_path / "a", ["kite", "star"], 0, **LAB),
        write_named(tmp_path / "b", ["star"], 1, **LAB),
    )
    for graph, shots in (("kite", 30), ("star", 50)):
        np.save("lab.npy", np.random.default_rng(shots).poisson(1, (shots, 4)))
        cli("import", first, "lab.npy", "--graph", graph)
    cli("run", second, "--no-report")
    return first, second


@pytest.mark.parametrize("lose_database", [False, True])
def test_only_what_the_named_experiment_alone_uses_goes(cli, two_experiments, lose_database):
    first, second = two_experiments
    before = shots_by_name(second, "jobs")
    if lose_database:
        Path("jobs/store.sqlite").unlink()
    refusal = cli("clean", "--hardware=e", "--yes", code=2)
    assert str(first) in refusal and str(second) in refusal
    assert "Other experiments use all" in cli("clean", "--hardware=b/e.yaml", code=2)
    listing = cli("clean", "--hardware=a/e.yaml", code=2)
    assert "30 imported shots of 1 graphs" in listing and "--yes" in listing
    assert cli("status", "--json")["shots"] == 80
    assert "1 tasks stay" in cli("clean", "--hardware=a/e.yaml", "--yes")
    assert cli("status", "--json")["shots"] == 50 and shots_by_name(second, "jobs") == before
    cli("clean", "--hardware=e", "--yes")
    assert cli("status", "--json")["shots"] == 0


@pytest.mark.parametrize(("answer", "code", "left"), [("n", 2, 80), ("y", 0, 50)])
def test_a_terminal_is_asked(cli, two_experiments, monkeypatch, answer, code, left):
    terminal = io.StringIO(f"{answer}\n")
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    assert "Delete them for good?" in cli("clean", "--hardware=a/e.yaml", code=code)
    assert cli("status", "--json")["shots"] == left


def test_cleaning_makes_no_store(cli):
    assert "no job store" in cli("clean", "--simulated") and "no job store" in cli("clean", "--hardware=e", code=2)
    assert not Path("jobs").exists()


def test_nothing_is_cleaned_while_another_command_has_the_store(cli, tmp_path):
    cli("run", write_named(tmp_path, ["kite"], 0, device={}), "--no-report")
    with Store(tmp_path / "jobs") as store:
        store.rows("SELECT 1")
        assert "Another command" in cli("clean", "--simulated", "--runs", code=2)
    assert cli("status", "--json")["shots"] == 60
    assert cli("clean", "--simulated", "--json")["freed_bytes"] > 0 and not list(tmp_path.rglob("*.shots"))

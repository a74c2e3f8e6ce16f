import gzip
import json
import math
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbs_runner.marks import is_marked
from gbs_runner.optics.shots import Shots
from gbs_runner.queue.count_files import write_counts
from gbs_runner.queue.overlaps import find_overlap, row_hashes
from tests.emulation import emulated
from tests.experiments import features_of, write_experiment
from tests.queue.named_graphs import shots_by_name, study_of, write_named

IMPORTED = "--set=device.kind=imported"
LAB = {"device": {"kind": "imported"}, "sampling": {}}


def recording(shots, modes=4, seed=0):
    return np.random.default_rng(seed).poisson(0.5, (shots, modes))


def save(path, counts):
    Path(path).parent.mkdir(exist_ok=True)
    np.savetxt(path, counts, "%d", ",")
    return path


def entries(folder="out"):
    return json.loads(Path(folder, "manifest.json").read_text())["graphs"]


def stored(cli, config):
    """The one graph's imported shots."""
    shutil.rmtree("check", ignore_errors=True)
    cli("export", config, "check", "--samples", "--format=npy")
    return np.load(Path("check", entries("check")[0]["samples"]))


@pytest.mark.parametrize("style", ["npz", "npy", "csv"])
def test_recorded_samples_move_between_stores(cli, tmp_path, style):
    config = write_experiment(tmp_path, [nx.cycle_graph(4), nx.path_graph(4)], **LAB)
    assert "number from 1 to 2" in cli("import", config, save("first.csv", recording(300)), "--graph=3", code=2)
    cli("import", config, "first.csv", "--graph=1")
    cli("import", config, save("second.csv", recording(300, seed=1)), "--graph=2")
    assert cli("export", config, "out", "--json", "--format", style)["parts"] == [
        "programs",
        "samples",
        "features",
        "gram",
    ]
    for new in (600, 0):
        assert cli("import", config, "out", "--json", "--jobs-dir=other")["new_shots"] == new
    here, there = (cli("run", config, "--json", "--no-report", f"--jobs-dir={jobs}") for jobs in ("jobs", "other"))
    assert there["source"] == "imported" and np.array_equal(features_of(here), features_of(there))
    assert features_of(here)[0, 0] == np.mean(recording(300).sum(axis=1) == 0)
    assert "scale" in cli("import", config, "out", "--set=embedding.fraction=0.5", code=2)


@pytest.mark.parametrize("style", ["npz", "npy", "csv"])
def test_simulated_shots_never_pass_as_recorded(cli, tmp_path, style):
    config = write_experiment(tmp_path, [nx.cycle_graph(4)])
    cli("export", config, "out", "--samples", "--format", style)
    file = Path("out", entries()[0]["samples"])
    assert "500 simulated shots" in cli("import", config, "out")
    simulated, again = (cli("run", config, "--json", "--no-report", *more) for more in ([], [IMPORTED]))
    assert (again["source"], again["device"]) == ("simulator", "imported (simulator)")
    assert np.array_equal(features_of(again), features_of(simulated))
    assert {group["source"] for group in cli("status", "--json")["groups"]} == {"simulator", "simulator (imported)"}
    cli("export", config, "twice", "--samples", "--format", style, IMPORTED)
    copy = shutil.copy(Path("twice", entries("twice")[0]["samples"]), f"monday.{style}")
    assert cli("import", config, copy, "--json", "--jobs-dir=other")["source"] == "simulator"
    counts = {"npz": lambda: np.load(file)["samples"], "npy": lambda: np.load(file)}.get(
        style, lambda: np.loadtxt(file, int, delimiter=",")
    )()
    file.unlink()
    save(file.with_suffix(".txt"), counts)
    assert cli("import", config, "out", "--json")["source"] == "simulator"
    save(file.with_suffix(".txt"), recording(100))
    assert cli("import", config, "out", "--json")["shots"] == 100
    result = cli("run", config, "--json", "--no-report", IMPORTED, "--set=sampling.shots=null")
    assert (result["source"], result["shots"]) == ("imported", 100)


def test_simulated_files_fill_no_gap_among_recordings(cli, tmp_path):
    config = write_experiment(tmp_path, [nx.cycle_graph(4), nx.path_graph(4)])
    cli("export", config, "out", "--samples")
    cli("import", config, "out")
    np.savez(Path("out", entries()[0]["samples"]), samples=recording(500))
    result = cli("import", config, "out", "--json")
    assert (result["shots"], result["graphs_without_samples"]) == (500, 1) and "left out" in result["notes"][0]
    assert "1 of 2 graphs lack shots" in cli("run", config, IMPORTED, code=1)


def test_the_emulators_shots_are_simulated_too(cli, tmp_path, monkeypatch):
    config = write_named(tmp_path, ["star"], 0)
    with emulated(monkeypatch) as emulator:
        assert cli("export", config, "none", "--json")["parts"] == ["programs"]
        assert "lack shots" in cli("export", config, "none", "--features", code=1) and not emulator.jobs
        cli("run", config, "--no-report")
        cli("export", config, "out", "--samples")
    assert cli("import", config, "out", "--json")["source"] == "emulator"


def test_the_mark_changes_no_value_and_is_only_on_simulated_files(tmp_path):
    counts = recording(20)
    for source in ("simulator", "hardware"):
        for suffix in ("csv", "csv.gz", "npy", "npz"):
            write_counts(path := tmp_path / f"{source}.{suffix}", counts, source)
            assert is_marked(path) == (source == "simulator")
    text = gzip.decompress((tmp_path / "simulator.csv.gz").read_bytes())
    assert np.array_equal(pl.read_csv(text, has_header=False).to_numpy(), counts)
    for ending in (b"\n", b"\r\n"):
        (path := tmp_path / "lab.csv").write_bytes(ending.join(text.splitlines()) + ending)
        assert not is_marked(path)


def test_a_labs_file_beside_the_simulators_is_neither_passed_over_nor_replaced(cli, tmp_path):
    config = write_experiment(tmp_path, [nx.cycle_graph(4)])
    for _ in range(2):
        cli("export", config, "out")
    own = Path("out", entries()[0]["samples"])
    lab = save(own.with_suffix(".csv"), recording(50))
    assert f"{own.name} and {lab.name}" in cli("import", config, "out", code=2)
    lab.unlink()
    np.savez(own, samples=recording(50))
    before = {path: path.read_bytes() for path in Path("out").rglob("*.*")}
    assert "Export to another folder" in cli("export", config, "out", "--set=embedding.scale=0.1", code=2)
    assert before == {path: path.read_bytes() for path in Path("out").rglob("*.*")}
    assert cli("import", config, "out", "--json")["shots"] == 50


def test_export_keeps_a_file_of_the_users_and_leaves_no_stale_samples(cli, tmp_path):
    config = write_experiment(tmp_path, [nx.cycle_graph(4)])
    Path("out").mkdir()
    Path("out/features.csv").write_text("mine")
    assert "features.csv" in cli("export", config, "out", code=2) and len(list(Path("out").iterdir())) == 1
    assert "is a file" in cli("export", config, "out/features.csv", code=2)
    assert "no manifest.json" in cli("import", config, "out", code=2)
    cli("export", config, "out", "--samples")
    assert "other graphs, scales" in cli("export", config, "out", "--programs", "--set=embedding.scale=0.1", code=2)


def test_samples_of_x8_programs_come_back_in_the_users_node_order(cli, tmp_path):
    config = write_experiment(tmp_path, [nx.cycle_graph(4)], device={"kind": "imported", "target": "X8"}, sampling={})
    cli("export", config, "out", "--programs")
    (entry,) = entries()
    assert "S2gate" in Path("out", entry["program"]).read_text() and entry["modes"] == 8
    counts = np.zeros((5, 8), int)
    counts[:, entry["node_modes"]] = [1, 2, 3, 0]
    save(Path("out", entry["samples"]).with_suffix(".csv.gz"), counts)
    assert "no export wrote" in cli("export", config, "out", "--programs", code=2)
    cli("import", config, Path("out", entry["samples"]).with_suffix(".csv.gz"))
    assert cli("import", config, "out", "--json")["new_shots"] == 0
    assert stored(cli, config).tolist() == [[1, 2, 3, 0]] * 5


def test_recordings_reach_their_graphs_and_nodes_after_the_rows_have_moved(cli, tmp_path):
    graphs, expected = ["kite", "twin", "star"], {}
    cli("export", write_named(tmp_path, graphs, 0, **LAB), "out", "--programs")
    for seed, entry in enumerate(entries()):
        save(Path("out", entry["samples"]).with_suffix(".csv"), counts := recording(40, seed=seed))
        expected[entry["graph"]] = dict(zip(entry["node_names"], counts.T.tolist(), strict=True))
    for order, new in ((1, 120), (2, 0), (3, 0), (4, 0)):
        config = write_named(tmp_path, graphs, order, **LAB)
        assert cli("import", config, "out", "--json")["new_shots"] == new
        assert shots_by_name(config, "jobs") == expected


@pytest.mark.parametrize(
    ("files", "rows"),
    [
        ([("a", 0, 300), ("a", 0, 600), ("a", 0, 601), ("a", 0, 900)], 900),
        ([("a", 0, 2), ("a", 0, 3), ("a", 0, 100)], 100),
        ([("a", 0, 600), ("renamed", 0, 300), ("tail", 400, 600), ("middle", 100, 200)], 600),
        ([("monday", 0, 300), ("tuesday", 300, 500), ("week", 0, 900), ("week", 0, 900)], 900),
        ([("window", 0, 300), ("window", 200, 500), ("window", 400, 700)], 700),
    ],
)
def test_rows_that_are_stored_count_once(cli, tmp_path, files, rows):
    config, whole = write_experiment(tmp_path, [nx.cycle_graph(4)], **LAB), recording(900)
    added = [cli("import", config, save(f"{name}.csv", whole[start:stop]), "--json") for name, start, stop in files]
    assert sum(own["new_shots"] for own in added) == rows and np.array_equal(stored(cli, config), whole[:rows])


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from([0.01, 0.1, 1.0]), st.tuples(*[st.integers(0, 2000)] * 4))
def test_two_stretches_of_one_tape_overlap_where_they_do_and_two_tapes_never(seed, light, cuts):
    tape, other = (
        row_hashes(Shots.from_dense(own)) for own in np.random.default_rng(seed).poisson(light, (2, 5000, 4))
    )
    first, last, known_first, known_last = cuts[0], 5000 - cuts[1], cuts[2], 5000 - cuts[3]
    shared = max(first, known_first) - first, min(last, known_last) - first
    found = find_overlap(tape[first:last], tape[known_first:known_last], same_file=False)
    assert found == (*shared, known_last <= last, True)
    assert find_overlap(other[first:last], tape[known_first:known_last], same_file=True) is None


def test_an_edited_copy_is_refused_and_a_shuffled_one_adds_nothing(cli, tmp_path):
    config, counts = write_experiment(tmp_path, [nx.cycle_graph(4)], **LAB), recording(300)
    cli("import", config, save("a.csv", counts))
    corrected = np.vstack([counts, recording(100, seed=1)])
    corrected[150, 0] += 1
    for edited in (corrected, np.delete(counts, 7, axis=0)):
        assert "would count twice" in cli("import", config, save("a.csv", edited), code=2)
    assert cli("import", config, save("b.csv", counts[::-1]), "--json")["shots"] == 300


def test_long_dark_stretches_are_no_sign_of_a_copy(cli, tmp_path):
    config = write_experiment(tmp_path, [nx.cycle_graph(4)], **LAB)
    for seed in (0, 1):
        counts = recording(1000, seed=seed)
        counts[300:500] = 0  # the beam was blocked
        assert cli("import", config, save("a.csv", counts), "--json")["new_shots"] == 1000


def test_a_file_keeps_its_columns_when_the_graphs_rows_move(cli, tmp_path):
    config, counts = write_named(tmp_path, ["kite"], 0, **LAB), recording(300)
    expected = dict(zip(study_of(config).swept[0].dataset.graphs[0].node_names, counts.T.tolist(), strict=True))
    for order, rows, new in ((0, 100, 100), (1, 100, 0), (2, 300, 200)):
        config = write_named(tmp_path, ["kite"], order, **LAB)
        assert cli("import", config, save("a.csv", counts[:rows]), "--json")["new_shots"] == new
    assert shots_by_name(config, "jobs")["kite"] == expected
    assert "present order" in cli("import", config, save("b.csv", recording(50, seed=1)))


def test_a_header_of_node_names_decides_the_columns(cli, tmp_path):
    names, counts = ["z", "x", "hub", "y"], recording(200)
    for order, rows in ((0, 100), (1, 200), (2, 200)):
        config = write_named(tmp_path, ["star"], order, **LAB)
        np.savetxt("a.csv", counts[:rows], "%d", ",", header=",".join(names), comments="")
        assert cli("import", config, "a.csv", "--json")["shots"] == rows
    assert shots_by_name(config, "jobs")["star"] == dict(zip(names, counts.T.tolist(), strict=True))


def test_one_file_for_two_graphs_is_pointed_out(cli, tmp_path):
    config = write_experiment(tmp_path, [nx.cycle_graph(4), nx.path_graph(4)], **LAB)
    assert "same shots" not in cli("import", config, save("a.csv", recording(50)), "--graph=1")
    assert "same shots" in cli("import", config, "a.csv", "--graph=2")


def test_recorded_shots_are_selected_by_their_total_and_exported_whole(cli, tmp_path):
    config, counts = write_experiment(tmp_path, [nx.cycle_graph(4)], **LAB), recording(500)
    cli("import", config, save("a.csv", counts))
    result = cli("run", config, "--json", "--no-report", "--set=sampling.photons=2")
    pairs = counts[counts.sum(axis=1) == 2]
    assert sorted(features_of(result)[0, 2:4]) == pytest.approx(sorted(np.bincount(pairs.max(axis=1))[1:] / len(pairs)))
    cli("export", config, "out", "--samples", "--set=sampling.photons=2")
    assert cli("import", config, "out", "--json")["shots"] == 500


def test_dark_recordings_that_agree_by_chance_all_count(cli, tmp_path):
    config, first, second = write_experiment(tmp_path, [nx.cycle_graph(4)], **LAB), *np.zeros((2, 400, 4), int)
    first[20], second[390] = 2, 2
    for name, counts in (("short", first[:10]), ("first", first), ("second", second)):
        assert cli("import", config, save(f"{name}.csv", counts), "--json")["new_shots"] == len(counts)


def test_a_damaged_recording_is_mended_by_importing_it_again(cli, tmp_path):
    config = write_experiment(tmp_path, [nx.cycle_graph(4)], **LAB)
    cli("import", config, save("a.csv", recording(300)))
    cli("import", config, save("a.csv", recording(600)[:500]))
    next(tmp_path.rglob("*-300.shots")).write_bytes(b"damaged")
    assert "import the original again" in cli("run", config, code=1)
    assert cli("import", config, save("a.csv", recording(600)), "--json")["new_shots"] == 300
    assert np.array_equal(stored(cli, config), recording(600))


def test_one_bad_file_stops_the_whole_import(cli, tmp_path):
    config = write_experiment(tmp_path, [nx.cycle_graph(4), nx.path_graph(4)])
    cli("export", config, "out", "--programs")
    for entry, modes in zip(entries(), (4, 3), strict=True):
        save(Path("out", entry["samples"]).with_suffix(".csv"), recording(20, modes))
    assert "3 columns" in cli("import", config, "out", code=2) and not list(tmp_path.rglob("*.shots"))
    assert "gbs-runner import" in cli("run", config, IMPORTED, code=1)


def test_clicks_are_not_taken_for_photon_counts(cli, tmp_path):
    config = write_experiment(tmp_path, [nx.cycle_graph(4)], features={"kind": "clicks"}, **LAB)
    assert "device.detector" in cli("import", config, save("clicks.csv", recording(300).clip(max=1)), code=2)
    assert cli("import", config, "clicks.csv", "--json", "--set=device.detector=threshold")["shots"] == 300
    faint = np.random.default_rng(0).random((300, 4)) < 0.02  # too faint for a second photon
    assert cli("import", config, save("faint.csv", faint), "--json")["shots"] == 300


def test_real_borealis_samples_are_stored_whole(cli, tmp_path, shared_data):
    file = sorted((shared_data / "hardware" / "borealis").glob("*.csv*"))[0]
    config = write_experiment(tmp_path, [nx.path_graph(2)], embedding={"scale": math.tanh(0.5)}, **LAB)
    shots = cli("import", config, file, "--json")["new_shots"]
    assert shots > 900_000 and cli("import", config, file, "--json")["shots"] == shots

import errno
import json
import os
import signal
import sqlite3
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from gbs_runner import files
from gbs_runner.optics.shots import Shots
from gbs_runner.queue import sample_files
from gbs_runner.queue.task import Batch
from tests.experiments import batches_in, features_of, query, start, wait_until, write_experiment

TASK = "ab" * 16
COUNTS = arrays(
    np.int32, array_shapes(min_dims=2, max_dims=2, max_side=20), elements=st.sampled_from([0, 0, 1, 2, 300, 70_000])
)


def batch_of(shots):
    return Batch(1, TASK, 7, shots, "done")


@given(COUNTS)
def test_sample_files_keep_every_count(counts):
    data = sample_files.encode(Shots.from_dense(counts), TASK, 7)
    assert np.array_equal(sample_files.decode(data, batch_of(len(counts)), counts.shape[1]).to_dense(), counts)


@settings(max_examples=150)
@given(COUNTS, st.integers(0, 10**6), st.integers(0, 7), st.booleans())
def test_a_damaged_file_never_gives_other_shots(counts, place, bit, cut):
    data = bytearray(sample_files.encode(Shots.from_dense(counts), TASK, 7, b"a receipt"))
    data[place % len(data)] ^= 1 << bit
    shots = sample_files.decode(
        bytes(data[: place % len(data)] if cut else data), batch_of(len(counts)), counts.shape[1]
    )
    assert shots is None or (not cut and np.array_equal(shots.to_dense(), counts))


def test_reruns_draw_only_what_is_missing(cli, tmp_path):
    config = write_experiment(tmp_path)

    def run(*settings):
        return cli("run", config, "--json", "--no-report", *(f"--set={own}" for own in settings))

    first = run()
    assert (first["shots"], first["new_shots"]) == (6000, 6000)
    again = run()
    assert again["new_shots"] == 0 and again["scores"] == first["scores"]
    assert run("sampling.shots=800")["new_shots"] == 12 * 300
    for change in ("sampling.shots=100", "features.kind=events", "features.kind=labelled", "evaluation.seed=4"):
        assert run(change, "embedding.scale=dataset")["new_shots"] == 0
    for change in ("seed=1", "device.loss=0.1", "embedding.displacement=0.1"):
        assert run(change)["new_shots"] == 6000
    fresh = cli("run", config, "--json", "--no-report", "--jobs-dir=other", "--set=sampling.shots=100")
    assert np.array_equal(features_of(fresh), features_of(run("sampling.shots=100")))


def test_copies_of_a_graph_share_no_shots(cli, tmp_path):
    rows = features_of(cli("run", write_experiment(tmp_path, [nx.cycle_graph(4)] * 2), "--json", "--no-report"))
    assert 0 < np.abs(rows[0] - rows[1]).sum() < 0.4


@pytest.mark.parametrize("change", ["executor.workers=1", "queue.shots_per_job=37", "sampling.keep_samples=false"])
def test_how_the_work_is_done_changes_no_feature(cli, tmp_path, change):
    config = write_experiment(tmp_path, embedding={"displacement": 0.2}, executor={"workers": 2})
    usual = cli("run", config, "--json", "--no-report")
    other = cli("run", config, "--json", "--no-report", "--jobs-dir=other", "--set", change)
    assert np.array_equal(features_of(usual), features_of(other)) and usual["scores"] == other["scores"]


def test_histograms_without_samples_are_kept(cli, tmp_path):
    config = write_experiment(tmp_path, sampling={"shots": 300, "keep_samples": False}, features={"kind": "labelled"})
    first, again = cli("run", config, "--json"), cli("run", config, "--json", "--no-report")
    assert (first["new_shots"], again["new_shots"]) == (3600, 0) and first["scores"] == again["scores"]
    assert first["fragments"] and not list(tmp_path.rglob("*.shots"))


def test_killed_interrupted_and_parallel_runners_end_with_the_same_features(cli, tmp_path):
    config = write_experiment(tmp_path, sampling={"shots": 4000}, queue={"shots_per_job": 10})
    cli("submit", config)
    for sent, code in ((signal.SIGKILL, -9), (signal.SIGINT, 130)):
        before, runner = batches_in("jobs", "state = 'done'"), start("collect", config)
        assert wait_until(runner, lambda before=before: batches_in("jobs", "state = 'done'") > before)
        runner.send_signal(sent)
        assert "Traceback" not in runner.communicate()[1] and runner.returncode == code
    before, missing = batches_in("jobs", "state = 'done'"), 10 * batches_in("jobs", "state != 'done'")
    other = start("collect", config, "--json")
    assert wait_until(other, lambda: batches_in("jobs", "state = 'done'") > before)
    result = cli("run", config, "--json", "--no-report")
    assert 0 < missing == result["new_shots"] + json.loads(other.communicate()[0])["new_shots"]
    calm = cli("run", config, "--json", "--no-report", "--jobs-dir=calm", "--set=queue.shots_per_job=4000")
    assert np.array_equal(features_of(result), features_of(calm))


def test_a_damaged_file_is_reported_and_costs_only_its_batch(cli, tmp_path):
    config = write_experiment(tmp_path)
    before = features_of(cli("run", config, "--json", "--no-report"))
    cut, gone, zeroed = sorted(tmp_path.rglob("*.shots"))[:3]
    cut.write_bytes(cut.read_bytes()[:-9])
    gone.unlink()
    assert cli("plan", config, "--json")["new_shots"] == 1000
    zeroed.write_bytes(bytes(zeroed.stat().st_size))
    result = cli("run", config, "--json", "--no-report")
    assert result["new_shots"] == 1500 and sum("sample files were damaged" in note for note in result["notes"]) == 2
    assert np.array_equal(features_of(result), before)


def test_a_full_disk_is_reported_and_loses_nothing(cli, tmp_path, monkeypatch):
    config, room, write = write_experiment(tmp_path, queue={"shots_per_job": 100}), iter(range(40)), Path.write_bytes

    def filling(path, data):
        if next(room, None) is None:
            write(path, data[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", filling)
        assert "No space left" in cli("run", config, "--set=executor.workers=1", code=1)
    kept = 100 * batches_in("jobs", "state = 'done'")
    assert 0 < kept < 6000
    assert cli("run", config, "--json", "--no-report")["new_shots"] == 6000 - kept


def test_a_newer_store_is_refused(cli, tmp_path):
    assert "no job store" in cli("status", code=2) and not (tmp_path / "jobs").exists()
    cli("submit", write_experiment(tmp_path))
    assert "no batch 99" in cli("status", "--batch=99", code=2)
    query("jobs", "PRAGMA user_version = 99")
    assert "Upgrade" in cli("status", code=2)


def test_an_old_sqlite_is_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert "3.35 or later" in cli("submit", write_experiment(tmp_path), code=2)


@pytest.mark.skipif(os.name != "posix", reason="the file system that is imitated is a Unix one")
def test_a_folder_with_no_write_ahead_log_is_refused(cli, tmp_path, monkeypatch):
    connect = sqlite3.connect

    def without_shared_memory(path, **options):
        return connect(f"file:{path}?vfs=unix-dotfile" if path.name == "store.sqlite" else path, uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", without_shared_memory)
    assert "write-ahead log" in cli("submit", write_experiment(tmp_path), code=2)


@pytest.mark.skipif(os.name != "posix", reason="the system that is imitated is a Unix one")
def test_on_macos_a_recording_is_flushed_from_the_drives_cache(cli, tmp_path, monkeypatch):
    flushed = []
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", lambda descriptor, call: flushed.append((os.fstat(descriptor).st_ino, call)))
    np.save("lab.npy", np.full((3, 2), 2))
    cli("import", write_experiment(tmp_path, [nx.path_graph(2)]), "lab.npy")
    (file,) = tmp_path.rglob("*.shots")
    assert {(file.stat().st_ino, 51), (file.parent.stat().st_ino, 51)} <= set(flushed)


def test_sampling_needs_no_folds(cli, tmp_path):
    config = write_experiment(tmp_path, [nx.path_graph(4)] * 3, [0, 0, 1])
    cli("run", config, code=2)
    assert cli("submit", config, "--json")["batches"] == {"queued": 3}
    assert cli("collect", config, "--json")["new_shots"] == 1500

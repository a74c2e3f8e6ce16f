import json
import multiprocessing
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

from gbs_runner.queue.store import Store
from tests.experiments import batches_in, features_of, wait_until, write_experiment


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers on loopback. The workers' folder is not the coordinator's."""
    elsewhere, card = tmp_path / "elsewhere", tmp_path / "scheduler.json"
    elsewhere.mkdir()
    with ExitStack() as stack:

        def dask(*arguments):
            local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            command = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", card]
            process = stack.enter_context(subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        scheduler = dask("scheduler", "--port", "0")
        workers = [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        assert wait_until(scheduler, lambda: card.exists() and card.read_text().endswith("}"))
        yield json.loads(card.read_text())["address"], workers


def test_a_cluster_that_loses_a_worker_gives_what_threads_give(cli, tmp_path, cluster, monkeypatch):
    address, workers = cluster
    config, keep, unfinished = write_experiment(tmp_path, queue={"shots_per_job": 20}), Store.keep_simulated, []

    def keep_and_kill(store, drawn):
        keep(store, drawn)
        workers[0].kill()
        unfinished.append(batches_in("jobs", "state != 'done'"))

    with monkeypatch.context() as patch:
        patch.setattr(Store, "keep_simulated", keep_and_kill)
        result = cli("run", config, "--json", "--no-report", "--set", f"executor={{kind: dask, address: '{address}'}}")
    threads = cli("run", config, "--json", "--no-report", "--jobs-dir=threads")
    assert unfinished[0] > 0 and result["new_shots"] == 6000
    assert np.array_equal(features_of(result), features_of(threads)) and result["scores"] == threads["scores"]


def test_a_local_cluster_starts_and_stops_by_itself(cli, tmp_path):
    config = write_experiment(tmp_path, features={"kind": "labelled"})
    cli("submit", config)
    assert cli("collect", config, "--json", "--set=executor={kind: dask, workers: 1}")["new_shots"] == 6000
    assert not multiprocessing.active_children()
    result, threads = (cli("run", config, "--json", "--no-report", f"--jobs-dir={jobs}") for jobs in ("jobs", "other"))
    assert result["new_shots"] == 0 and result["scores"] == threads["scores"]


def test_one_process_can_start_a_second_local_cluster():
    script = "from gbs_runner.queue.cluster import open_executor\n" + 2 * "with open_executor('dask', 1): pass\n"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_missing_scheduler_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("gbs_runner.queue.cluster.CONNECT_SECONDS", 0.2)
    config = write_experiment(tmp_path, executor={"kind": "dask", "address": "tcp://127.0.0.1:9"})
    assert "no Dask scheduler" in cli("run", config, code=1)

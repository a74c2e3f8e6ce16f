import signal
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gbs_runner as gbs
from benchmarks.soak import soak
from tests.emulation import TOKEN, emulated
from tests.experiments import CONFIGS, QUICK_QUEUE, batches_in, features_of, query, start, wait_until, write_experiment

X8 = CONFIGS / "x8.yaml"
GRAPHS = [nx.path_graph(4), nx.cycle_graph(4), nx.star_graph(3)]


def remote(folder, graphs=GRAPHS, **queue):
    device = {"kind": "xanadu", "target": "gaussian"}
    queue = QUICK_QUEUE | {"shots_per_job": 50} | queue
    return write_experiment(folder, graphs, device=device, sampling={"shots": 200}, queue=queue)


def finished(emulator):
    return [job for job in emulator.jobs if job.status != "failed"]


def test_x8_graphs_are_told_apart_through_the_emulator(cli, monkeypatch):
    with emulated(monkeypatch) as emulator:
        result = cli("run", X8, "--json", "--no-report")
        assert len(emulator.jobs) == 80
    assert result["scores"]["gbs"]["mean"] >= 0.95
    assert (result["source"], result["fallback"], result["sampling"]["loss"]) == ("emulator", None, 0.85)
    assert result["sampling"]["certificates"]


def test_the_general_target_samples_the_users_graphs(cli, monkeypatch, tmp_path):
    with emulated(monkeypatch):
        result = cli("run", remote(tmp_path), "--json", "--set=sampling.shots=20000", "--set=queue.shots_per_job=9000")
    assert np.abs(features_of(result) - gbs.GBSFeatures().fit_transform(GRAPHS)).sum(axis=1).max() < 0.05


def test_a_fallback_is_loud_and_never_counts_as_the_device(cli, monkeypatch):
    few = "--set=sampling.shots=50", "--no-report"
    assert "FALLBACK" in cli("run", X8, *few)
    result = cli("run", X8, "--json", *few)
    assert (result["source"], result["sampling"]["loss"]) == ("simulator", 0.85) and "fallback" in result["device"]
    with emulated(monkeypatch):
        assert cli("status", X8, few[0], "--json")["missing_shots"] == 80 * 50


def test_an_unreachable_host_names_the_closure_and_never_simulates(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("XANADU_CLOUD_REFRESH_TOKEN", TOKEN)
    text = cli("run", remote(tmp_path, connect_seconds=0.05), code=1)
    assert "closed" in text and TOKEN not in text and batches_in("jobs") == 0


def test_stored_samples_serve_when_the_device_is_gone(cli, monkeypatch, tmp_path):
    config = remote(tmp_path, connect_seconds=0.05)
    with emulated(monkeypatch):
        first = cli("run", config, "--json", "--no-report")
    later = cli("run", config, "--json", "--no-report")
    assert later["new_shots"] == 0 and np.array_equal(features_of(first), features_of(later))


def test_plan_explains_misfits_and_nothing_is_submitted(cli, monkeypatch):
    x8 = CONFIGS / "mutag.yaml", "--set=device={kind: xanadu}", "--set=embedding.scale=device"
    with emulated(monkeypatch) as emulator:
        plan = cli("plan", *x8, "--json")
        assert plan["fit"] == 0 and len(plan["misfits"]) == 179 and "8" in plan["misfits"][0]["reason"]
        assert "Nothing was submitted" in cli("run", *x8, code=2)
        assert "scale" in cli("run", X8, "--set=embedding.scale=0.1", code=2)
        assert cli("plan", X8, "--json")["jobs"] == 80
        assert not emulator.jobs


@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 1000), in_flight=st.integers(1, 6), rate=st.sampled_from([0.1, 0.3, 0.5]))
def test_under_any_faults_each_batch_is_paid_for_once(monkeypatch, seed, in_flight, rate):
    with (
        tempfile.TemporaryDirectory() as folder,
        emulated(monkeypatch, seed=seed, fault_rate=rate, failed_job_rate=0.1) as emulator,
    ):
        config = remote(Path(folder), in_flight=in_flight, shots_per_job=100, job_attempts=20)
        assert gbs.run(config, Path(folder) / "jobs", report=False)["new_shots"] == 600
        stored = query(Path(folder) / "jobs", "SELECT job_name FROM batches")
        assert sorted(job.name for job in finished(emulator)) == sorted(name for (name,) in stored)


@pytest.mark.parametrize("fault", ["error_after_rate", "dropped_reply_rate", "cut_off_rate", "expired_token_rate"])
def test_one_fault_makes_no_second_job_and_leaks_no_token(cli, monkeypatch, tmp_path, fault):
    with emulated(monkeypatch, **{fault: 0.35}) as emulator:
        result = cli("run", remote(tmp_path, shots_per_job=20), "--json")
        assert len(emulator.jobs) == 30
    assert result["sampling"]["retries"]
    assert not any(TOKEN.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_a_refused_token_is_not_retried_or_shown(cli, monkeypatch, tmp_path):
    with emulated(monkeypatch):
        monkeypatch.setenv("XANADU_CLOUD_REFRESH_TOKEN", "wrong-secret")
        text = cli("run", remote(tmp_path), code=2)
    assert "token" in text and "wrong-secret" not in text


def test_jobs_that_keep_failing_wait_for_retry(cli, monkeypatch, tmp_path):
    config = remote(tmp_path, job_attempts=1)
    with emulated(monkeypatch, failed_job_rate=0.5) as emulator:
        assert "gbs-runner retry" in cli("run", config, code=1)
        status = cli("status", "--json")
        assert len(emulator.jobs) == 12 and status["batches"]["failed"] == 12 - len(finished(emulator))
        assert "failed" in cli("status", "--batch", status["problems"][0]["batch"])
        cli("retry", config)
        assert cli("collect", config, "--json", "--set=queue.job_attempts=30")["missing_shots"] == 0
        assert len(finished(emulator)) == 12


def test_what_a_capped_list_cannot_settle_is_held_until_released(cli, monkeypatch, tmp_path):
    config = remote(tmp_path, in_flight=1, shots_per_job=20)
    with emulated(monkeypatch, list_cap=1, list_order="oldest", error_before_rate=0.3) as emulator:
        assert "--held" in cli("run", config, code=1)
        held = cli("status", "--json")["batches"]["held"]
        assert len(emulator.jobs) == 30 - held
        assert cli("retry", config, "--json")["batches"]["held"] == held
        assert "held" not in cli("retry", config, "--held", "--json")["batches"]


def test_submit_returns_with_a_bounded_number_of_jobs_and_cancel_ends_them(cli, monkeypatch, tmp_path):
    config = remote(tmp_path, in_flight=5)
    with emulated(monkeypatch, job_seconds=600) as emulator:
        for _ in range(2):
            assert cli("submit", config, "--json")["batches"] == {"submitted": 5, "queued": 7}
        assert cli("collect", config, "--no-wait", "--json", code=1)["missing_shots"] == 600
        assert "still at the device" in cli("clean", "--hardware=small", code=2)
        assert cli("cancel", config, "--json")["batches"] == {"cancelled": 12}
        assert [job.status for job in emulator.jobs] == ["cancelled"] * 5


def test_clean_waits_its_turn_and_ctrl_c_detaches(cli, monkeypatch, tmp_path):
    jobs = tmp_path / "jobs"
    with emulated(monkeypatch, job_seconds=600) as emulator:
        runner = start("run", remote(tmp_path, in_flight=3), "--jobs-dir", jobs)
        assert wait_until(runner, lambda: batches_in(jobs, "state = 'submitted'") == 3)
        assert "Another command" in cli("clean", "--simulated", "--runs", code=2)
        runner.send_signal(signal.SIGINT)
        assert "Traceback" not in runner.communicate()[1] and runner.returncode == 130
        assert len(emulator.jobs) == 3 and not any(job.status == "cancelled" for job in emulator.jobs)


def test_a_budget_and_a_new_scale_stop_the_run_before_it_pays(cli, monkeypatch, tmp_path):
    with emulated(monkeypatch) as emulator:
        assert "lower sampling.shots to 100" in cli("run", remote(tmp_path, shot_budget=300), code=2)
        assert not emulator.jobs and batches_in("jobs") == 0
        cli("run", remote(tmp_path), "--no-report")
        larger = remote(tmp_path, [*GRAPHS, nx.complete_graph(4)])
        assert "--pay-again" in cli("run", larger, code=2) and len(emulator.jobs) == 12
        assert cli("run", larger, "--pay-again", "--json", "--no-report")["new_shots"] == 800


def test_paid_samples_are_downloaded_again_and_cleaned_only_by_name(cli, monkeypatch, tmp_path):
    config = remote(tmp_path)
    with emulated(monkeypatch) as emulator:
        before = features_of(cli("run", config, "--json", "--no-report"))
        next(tmp_path.rglob("*.shots")).write_bytes(b"")
        assert np.array_equal(features_of(cli("run", config, "--json", "--no-report")), before)
        assert len(emulator.jobs) == 12
    cli("run", config, "--no-report", "--set=device={kind: gaussian}")
    assert "--hardware small" not in cli("clean", "--experiment=small")
    assert "--hardware small" in cli("clean", "--experiment=small", code=2)
    cli("clean", "--simulated", "--runs")
    assert len(list(tmp_path.rglob("*.shots"))) == 12 and not list(tmp_path.rglob("result.json"))
    assert cli("clean", "--hardware=small", "--yes", "--json")["freed_bytes"] > 0
    assert not list(tmp_path.glob("jobs/samples/?/*"))


def test_two_runners_that_are_killed(tmp_path):
    found = soak(tmp_path, jobs=60, kills=1, list_cap=2, runners=2)
    assert found["kills"] == 1 and found["duplicates"] == 0
    assert found["done"] + found["held"] == 60 and found["shots"] == 10 * found["done"]
    assert found["held"] > 0

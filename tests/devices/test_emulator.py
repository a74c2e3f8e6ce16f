import contextlib
import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import requests
import xcc

from gbs_runner.devices.compiler import compile_program
from gbs_runner.devices.device import Job, TransientError, UnavailableError
from gbs_runner.devices.emulator import Options, running
from gbs_runner.devices.emulator.api import MAX_BODY_BYTES
from gbs_runner.devices.strawberry import strawberryfields
from gbs_runner.devices.targets import X8
from gbs_runner.devices.xanadu import XanaduDevice
from gbs_runner.errors import InputError
from gbs_runner.optics.noise import Noise
from tests.emulation import TOKEN, bipartite, emulated, finished, program_of, run_job

EDGE = program_of([[0, 1], [1, 0]])
X8_SCRIPT = compile_program(EDGE, X8.spec, shots=5).blackbird
GENERAL_HEADER = "name test\nversion 1.0\ntarget gaussian (shots=500)\n"


@pytest.fixture
def emulator(monkeypatch):
    with emulated(monkeypatch) as emulator:
        yield emulator


def stock_connection(emulator):
    return xcc.Connection(refresh_token=TOKEN, host="127.0.0.1", port=emulator.port, tls=False)


def assert_means(values, expected):
    error = values.std(axis=0) / math.sqrt(len(values))
    assert np.all(np.abs(values.mean(axis=0) - expected) <= 4.5 * error + 1e-12)


def test_x8_samples_have_the_graphs_lossy_moments_on_the_users_nodes(emulator):
    program = program_of(np.load(Path(__file__).parents[2] / "configs/data/x8_graphs.npz")["adjacency"][25])
    device = XanaduDevice("X8")
    counts = run_job(device, Job("moments", program, 100_000)).to_dense()
    # Wick's theorem, from <a†a> = B²/(1 - B²) and <aa> = B/(1 - B²).
    matrix = program.matrix()
    pairs = 0.15 * matrix @ np.linalg.inv(np.eye(8) - matrix @ matrix)
    numbers = pairs @ matrix
    means = numbers.diagonal()
    assert_means(counts, means)
    assert_means(
        counts[:, :, None] * counts[:, None, :], np.outer(means, means) + pairs**2 + numbers**2 + np.diag(means)
    )
    assert device.profile().source == "emulator"
    assert [(job.name, job.shots, job.status) for job in emulator.jobs] == [("moments", 100_000, "complete")]


def test_the_general_target_gives_k4s_known_probabilities_and_clicks(emulator):
    device, adjacency = XanaduDevice("gaussian"), nx.to_numpy_array(nx.complete_graph(4))
    counts = np.sort(run_job(device, Job("k4", program_of(adjacency, 0.2), 100_000)).to_dense())
    for orbit, expected in [((0, 0, 0, 0), 0.75248325), ((0, 0, 1, 1), 0.18059598), ((1, 1, 1, 1), 0.01083576)]:
        assert_means((counts == orbit).all(axis=1), expected)
    coherent = program_of(np.zeros((2, 2)), displacement=1.0, detector="threshold")
    assert_means(run_job(device, Job("clicks", coherent, 20_000)).to_dense(), 1 - math.exp(-1))


def test_the_stock_remote_engine_runs_on_x8(emulator, monkeypatch):
    sf = strawberryfields()
    monkeypatch.setattr(sf.RemoteEngine, "POLLING_INTERVAL_SECONDS", 0.02)
    program = sf.Program(8, name="stock")
    embed = sf.ops.BipartiteGraphEmbed(bipartite(np.ones((4, 4))), mean_photon_per_mode=math.sinh(1) ** 2 / 4)
    program.append(embed, range(8))
    program.append(sf.ops.MeasureFock(), range(8))
    samples = sf.RemoteEngine("X8", connection=stock_connection(emulator)).run(program, shots=20_000).samples
    assert samples.shape == (20_000, 8)
    assert_means(samples, 0.15 * math.sinh(1) ** 2 / 4)


def test_the_xcc_command_line_works(emulator):
    def command(*arguments):
        result = subprocess.run([Path(sys.executable).with_name("xcc"), *arguments], capture_output=True, text=True)
        assert result.stderr == ""
        return result.stdout

    assert "Successfully connected" in command("ping")
    assert [device["target"] for device in json.loads(command("device", "list"))] == ["X8_01", "gaussian"]
    job = json.loads(command("job", "submit", "--target", "X8_01", "--circuit", X8_SCRIPT.replace("\n", "\\n")))
    finished(XanaduDevice(), job["id"])
    assert np.shape(json.loads(command("job", "get", job["id"], "--result"))["output"]) == (1, 5, 8)
    (listed,) = xcc.Job.list(stock_connection(emulator), ids=[job["id"]], status="complete")
    assert listed.circuit == X8_SCRIPT and listed.overview["finished_at"] >= listed.started_at
    assert xcc.Device("X8_01", stock_connection(emulator)).expected_uptime["monday"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r"S2gate\(1.0", "S2gate(0.5", "allows only 0 or 1"),
        (r"S2gate\(1.0, 0.0", "S2gate(1.0, 0.3", "needs 0"),
        (r"MZgate\(.*\) \| \[4, 5\]", "MZgate(0.123, 0.1) | [4, 5]", r"modes \[4, 5\] has 0.123"),
        (r"Rgate\(.*\) \| 7", "Rgate(-1) | 7", "final_phase_7 is -1"),
        (r"Rgate\(.*\) \| 7", "Dgate(1) | 7", "no place for Dgate"),
        (r"Rgate\(.*\) \| 7", "Rgate(1) | 8", "has 8 modes"),
        ("MeasureFock", "MeasureThreshold", "no place for MeasureThreshold"),
        ("MeasureFock.*", "", "must end in"),
        (r"\Z", "Rgate(1) | 0", "has been measured"),
        ("shots=5", "shots=1000000000", "1 to 10,000,000"),
        ("shots=5", "shots=0", "1 to 10,000,000"),
        ("X8_01", "gaussian", "target X8_01"),
        ("\n\n", '\ninclude "other.xbb"\n', "Line 4.*not run"),
    ],
)
def test_x8_refuses_what_the_chip_cannot_run(emulator, old, new, message):
    with pytest.raises(requests.HTTPError, match=message):
        xcc.Job.submit(stock_connection(emulator), None, "X8_01", re.sub(old, new, X8_SCRIPT), "blackbird:1.0")
    assert emulator.jobs == []


def test_malformed_and_oversized_bodies_are_refused(emulator):
    connection = stock_connection(emulator)
    connection.ping()
    for body, status in [
        (b"[]", 400),
        (b"[" * 100_000, 400),
        (b'{"target": []}', 400),
        (bytes(MAX_BODY_BYTES + 1), 413),
    ]:
        with pytest.raises(requests.HTTPError) as raised:
            connection.request("POST", "/jobs", data=body)
        assert raised.value.response.status_code == status


def test_handwritten_circuits_run_or_fail_with_a_reason(emulator):
    def run(gates):
        job = xcc.Job.submit(stock_connection(emulator), None, "gaussian", GENERAL_HEADER + gates, "blackbird:1.0")
        return job, finished(XanaduDevice(), job.id)

    job, _ = run("Dgate(6, pi/2) | 2\nMeasureThreshold | 2\nMeasureThreshold | 0")
    assert job.result["output"][0].tolist() == [[0, 1]] * 500
    for gate in ("Sgate(30)", "Sgate(1000)", "Dgate(1e200)"):
        _, status = run(f"{gate} | 0\nMeasureFock | 0")
        assert status.state == "failed" and "too far" in status.detail


def test_tokens_are_checked(emulator, monkeypatch):
    for name, message in [("ACCESS", "refused the access token"), ("REFRESH", "Signing in failed")]:
        monkeypatch.delenv("XANADU_CLOUD_REFRESH_TOKEN", raising=False)
        monkeypatch.setenv(f"XANADU_CLOUD_{name}_TOKEN", "wrong")
        with pytest.raises(UnavailableError, match=message):
            XanaduDevice().list_jobs()


def test_shots_follow_the_seed_and_never_repeat_between_jobs(monkeypatch):
    def shots(seed, *names):
        with emulated(monkeypatch, seed=seed):
            return [run_job(XanaduDevice(), Job(name, EDGE, 200)).to_dense().tobytes() for name in names]

    first = shots(1, "a", "b", "a")
    assert shots(1, "b") == [first[1]]
    assert len({*first, *shots(2, "a")}) == 4


def test_a_result_that_left_the_cache_is_drawn_again_the_same(monkeypatch):
    monkeypatch.setattr("gbs_runner.devices.emulator.jobs._RESULT_CACHE_BYTES", 1)
    with emulated(monkeypatch) as emulator:
        device, job = XanaduDevice(), Job("a", EDGE, 200)
        first = run_job(device, job).to_dense()
        assert first.any() and np.array_equal(device.fetch(job, emulator.jobs[0].id).to_dense(), first)


@pytest.mark.parametrize(
    ("options", "names", "whole"),
    [
        ({}, "cba", True),
        ({"list_cap": 2}, "cb", False),
        ({"list_cap": 2, "list_order": "oldest"}, "ab", False),
        ({"list_cap": 9}, "cba", False),
    ],
)
def test_only_an_uncapped_list_is_whole(monkeypatch, options, names, whole):
    with emulated(monkeypatch, **options):
        device = XanaduDevice()
        ids = {name: device.submit(Job(name, EDGE, 1)) for name in "abc"}
        page = device.list_jobs()
    assert (page.jobs, page.whole) == ([(name, ids[name]) for name in names], whole)


@pytest.mark.parametrize(
    ("options", "effect", "created"),
    [
        ({"throttle_rate": 1}, "none", 0),
        ({"expired_token_rate": 1}, "none", 0),
        ({"error_before_rate": 1}, "unknown", 0),
        ({"error_after_rate": 1}, "unknown", 1),
        ({"dropped_reply_rate": 1}, "unknown", 1),
        ({"latency": 1.0}, "pending", 1),
    ],
)
def test_each_fault_does_what_it_says(emulator, options, effect, created):
    device = XanaduDevice(timeout=0.7 if "latency" in options else 30)
    device.check(EDGE, 1)
    device.require_online()
    emulator.configure(retry_after=3, **options)
    with pytest.raises(TransientError) as raised:
        device.submit(Job("a", EDGE, 1))
    assert (raised.value.effect, len(emulator.jobs)) == (effect, created)
    assert raised.value.retry_after == (3 if "throttle_rate" in options else None)


def test_cut_off_results_failed_jobs_cancelling_and_downtime(emulator):
    device, job = XanaduDevice(), Job("a", EDGE, 100)
    run_job(device, job)
    emulator.configure(cut_off_rate=1, failed_job_rate=1)
    for _ in range(10):
        with pytest.raises(TransientError, match="cut off"):
            device.fetch(job, emulator.jobs[0].id)
    assert finished(device, device.submit(job)).state == "failed"

    emulator.configure(cut_off_rate=0, job_seconds=3600)
    assert device.poll(device.submit(job)).state == "waiting"
    for record in emulator.jobs:
        device.cancel(record.id)
    assert [device.poll(record.id).state for record in emulator.jobs] == ["complete", "failed", "cancelled"]

    emulator.configure(downtime=3600, downtime_period=3600)
    for client in (device, XanaduDevice()):
        with pytest.raises(TransientError, match="offline"):
            client.submit(job)
    assert device.targets() == {"X8_01": "offline", "gaussian": "offline"}
    assert len(emulator.jobs) == 3 and len(device.fetch(job, emulator.jobs[0].id)) == 100


def test_one_fault_rate_spreads_over_every_request_fault(emulator):
    device, job = XanaduDevice(), Job("a", EDGE, 1)
    run_job(device, job)
    before = emulator.faults
    emulator.configure(fault_rate=0.3)
    for _ in range(300):
        with contextlib.suppress(TransientError):
            device.fetch(job, emulator.jobs[0].id)
    faults = emulator.faults - before
    assert len(faults) == 7 and faults["none"] / faults.total() == pytest.approx(0.7, abs=0.1)


@pytest.mark.parametrize(
    "options",
    [
        {"token": ""},
        {"host": ""},
        {"port": 70000},
        {"latency": math.nan},
        {"list_order": "sorted"},
        {"downtime": 61},
        {"fault_rate": 0.6, "throttle_rate": 0.6},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match="The emulator's"):
        Options(**options)


def test_a_busy_port_is_reported(emulator):
    with pytest.raises(InputError, match="cannot listen"), running(Options(port=emulator.port)):
        pass


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM to catch")
def test_the_command_serves_on_loopback_and_never_prints_the_token(monkeypatch):
    script = "import typer; from gbs_runner.cli.emulate import emulate; typer.run(emulate)"
    arguments = [sys.executable, "-c", script, "--port", "0", "--token", TOKEN, "--list-cap", "5"]
    arguments += ["--loss", "0.5", "--dark-counts", "0.1,0.3", "--max-count", "2"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            banner = process.stdout.readline()
            monkeypatch.setenv("XANADU_CLOUD_REFRESH_TOKEN", TOKEN)
            device = XanaduDevice("gaussian", port=int(re.search(r"http://127\.0\.0\.1:(\d+)", banner)[1]))
            assert device.profile().source == "emulator" and not device.list_jobs().whole
            assert device.profile().noise == Noise(0.5, (0.1, 0.3), 2)
        finally:
            process.terminate()
        banner += process.stdout.read()
    assert process.returncode == 0 and "XANADU_CLOUD_PORT=" in banner and TOKEN not in banner

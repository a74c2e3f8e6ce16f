"""Helpers for tests that need programs, or an emulator."""

import json
import math
import time
import zlib
from contextlib import contextmanager

import numpy as np

from gbs_runner.devices.blackbird import read_gates, split_script
from gbs_runner.devices.emulator import Options, running
from gbs_runner.devices.gates import replay
from gbs_runner.devices.program import Program
from gbs_runner.optics.noise import Noise
from gbs_runner.optics.sampling import make_sampler
from gbs_runner.optics.state import GaussianState

TOKEN = "a-token-that-must-stay-secret"


@contextmanager
def emulated(monkeypatch, **options):
    """Run an emulator on loopback, with the environment pointing at it. A 429 asks for no wait."""
    with running(Options(**{"token": TOKEN, "retry_after": 0, **options})) as emulator:
        for name, value in emulator.environment().items():
            monkeypatch.setenv(name, value)
        yield emulator


def program_of(adjacency, scale=None, **fields):
    """The program of an adjacency matrix, by default at the scale that X8 dictates."""
    adjacency = np.asarray(adjacency, float)
    if scale is None:
        scale = math.tanh(1) / (np.linalg.norm(adjacency, 2) or 1)
    edges = np.argwhere(np.triu(adjacency)).astype(np.int32)
    return Program(len(adjacency), edges, adjacency[tuple(edges.T)], scale, **fields)


def bipartite(block):
    block = np.asarray(block, float)
    rows, columns = block.shape
    return np.block([[np.zeros((rows, rows)), block], [block.T, np.zeros((columns, columns))]])


def finished(device, job_id):
    """Poll until the job ends. The first job of a cold cache waits for numba."""
    deadline = time.monotonic() + 300
    while (status := device.poll(job_id)).state == "waiting":
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return status


def run_job(device, job):
    job_id = device.submit(job)
    status = finished(device, job_id)
    assert status.state == "complete", status.detail
    return device.fetch(job, job_id)


def work_as_a_lab(folder):
    """Run each open job of a folder device, knowing only its files. Returns how many there were."""
    jobs = [order.parent for order in sorted(folder.glob("*/job.json"))]
    jobs = [job for job in jobs if not ((job / "done").exists() or (job / "cancel").exists())]
    for job in jobs:
        np.savetxt(job / "samples.csv", lab_counts(job), "%d", ",")
        (job / "done").touch()
    return len(jobs)


def lab_counts(job, loss=0.5):
    """What a machine with this loss records when it runs the job's gates."""
    order = json.loads((job / "job.json").read_text())
    gates = read_gates(split_script((job / "circuit.xbb").read_text()).body)
    state = GaussianState.from_covariance(*replay(gates, order["modes"]))
    stream = zlib.crc32(order["name"].encode())
    return make_sampler(state, order["shots"], Noise(loss)).draw(stream, 0, order["shots"]).to_dense()

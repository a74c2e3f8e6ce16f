"""What a run will take in time, memory and disk, from a small pilot on this machine."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from gbs_runner.devices.device import DoesNotFitError, Job
from gbs_runner.devices.gaussian import GaussianDevice
from gbs_runner.embedding import Embedded
from gbs_runner.errors import InputError
from gbs_runner.experiment.workload import Workload
from gbs_runner.features import sampled
from gbs_runner.features.exact import exact_features
from gbs_runner.features.histograms import bins
from gbs_runner.learning.kernels import LANDMARKS, MAX_GRAM_GRAPHS
from gbs_runner.learning.problem import Problem
from gbs_runner.queue.sample_files import encode
from gbs_runner.text import size_text

_PILOT_GRAPHS = 8
_PILOT_SHOTS = 2_000
_PILOT_SECONDS = 0.05
_FILE_BYTES = 4_096
# The rest are rough costs on a current core. docs/performance.md compares the estimates with real runs.
_START_SECONDS = 2.5
_BASE_MEMORY = 350e6
_SECONDS_A_GRAPH = 4e-4
_SECONDS_A_BATCH = 1e-3


@dataclass(frozen=True)
class Estimate:
    seconds: float
    memory: float
    disk: float


class _Pilot(NamedTuple):
    """For the average graph: seconds to compute or count its features, bytes a shot, and sparse features."""

    seconds: float = 0.0
    bytes_a_shot: float = 0.0
    entries: float = 0.0


def _pilot(workload: Workload) -> _Pilot:
    """The mean over a few graphs, spread evenly over the sizes."""
    by_size = np.argsort([len(graph.edges) for graph in workload.embedded.graphs], kind="stable")
    chosen = np.unique(by_size[((np.arange(_PILOT_GRAPHS) + 0.5) * len(by_size) / _PILOT_GRAPHS).astype(int)]).tolist()
    _try_graph(workload, chosen[0])  # the first call loads compiled code
    return _Pilot(*np.mean([_try_graph(workload, index) for index in chosen], axis=0).tolist())


def _try_graph(workload: Workload, index: int) -> _Pilot:
    settings, embedded, loss = workload.config.features, workload.embedded, workload.connection.profile.loss or 0.0
    graph = embedded.graphs[index]
    if graph.nodes > 500:  # a trial would be a fair part of the job
        return _Pilot(workload.shots * graph.nodes * 2e-9 + len(graph.edges) * 1e-5, graph.nodes / 10, graph.nodes)
    if settings.exact:
        one = Embedded([graph], embedded.scales[[index]], embedded.displacement, None, embedded.capped[[index]])
        started = time.perf_counter()
        exact_features(one, settings, loss, lambda function, shared, items: [function(shared, own) for own in items])
        return _Pilot((time.perf_counter() - started) / 2)  # the other half is shared among a chunk of graphs
    device, task = GaussianDevice(loss), workload.tasks[index]
    try:
        shots = int(np.clip(_PILOT_SECONDS / device.check(task.program, 1), 1, min(_PILOT_SHOTS, workload.shots)))
        drawn = device.draw(Job("pilot", task.program, shots))
    except DoesNotFitError:
        return _Pilot(bytes_a_shot=4)
    started, growth = time.perf_counter(), workload.shots / shots
    entries = sum(len(tally.keys) for tally in sampled.count(graph, drawn, settings)[1:])
    seconds = time.perf_counter() - started
    # Distinct features grow about as the root of the shots.
    return _Pilot(seconds * growth, len(encode(drawn, task.id, 0)) / shots, entries * growth**0.45)


def estimate(workload: Workload, problem: Problem | None, device_seconds: float = 0.0) -> Estimate:
    """`device_seconds` is the device's own estimate for the missing shots."""
    config, graphs, workers = workload.config, len(workload.dataset), workload.workspace.executor.workers()
    pilot, missing = _pilot(workload), 0 if config.features.exact else workload.shots * graphs - sum(workload.stored())
    batches = missing / max(min(workload.shots, config.queue.shots_per_job), 1)
    columns = len(bins(config.features)[0])
    support = graphs if graphs <= MAX_GRAM_GRAPHS else LANDMARKS

    features = graphs * (24 * columns + 8 * pilot.entries)
    samples = missing * pilot.bytes_a_shot + batches * _FILE_BYTES
    disk = 2e6 + features + graphs * 600 + (samples if config.sampling.keep_samples else graphs * 16 * pilot.entries)
    grams = 8 * graphs * support * (2 + 2 * workers) if problem else 16 * graphs * support
    memory = _BASE_MEMORY + graphs * 3_000 + max(features + 20 * graphs * pilot.entries, features + grams)

    seconds = _START_SECONDS + graphs * _SECONDS_A_GRAPH + batches * _SECONDS_A_BATCH
    seconds += device_seconds / (1 if workload.is_paid else workers)
    seconds += (graphs * pilot.seconds + graphs * support * pilot.entries * 2e-10) / workers
    if problem is not None:
        kernels = 2 + sum(
            4 if name.startswith("wl") else 1 for name in set(config.evaluation.baselines) - {"majority", "size"}
        )
        fit = 3e-4 + (2e-8 * graphs**2 if support == graphs else 2e-8 * graphs * support)
        seconds += kernels * (len(problem.folds) + 1) * (problem.inner_folds + 1) * fit / workers
    return Estimate(seconds, memory, disk)


def _memory_limit() -> float:
    """The machine's memory, or the container's where that is less."""
    try:
        return min(psutil.virtual_memory().total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except OSError, ValueError:
        return psutil.virtual_memory().total


def shortfall(needs: Estimate, folder: Path) -> str | None:
    """Why the run cannot fit this machine, if it cannot."""
    if needs.memory > (limit := _memory_limit()):
        return (
            f"The run needs about {size_text(needs.memory)} of memory, and this machine has {size_text(limit)}. "
            "Use fewer shots, graphs or workers, a lower features.max_photons, or features.kind: orbits."
        )
    if needs.disk > (free := shutil.disk_usage(folder).free):
        return (
            f"The run needs about {size_text(needs.disk)} of disk, and {folder} has {size_text(free)} free. "
            "Use fewer shots, sampling.keep_samples: false, another --jobs-dir, or `gbs-runner clean`."
        )
    return None


def refuse_if_too_large(workload: Workload, problem: Problem | None) -> None:
    if reason := shortfall(estimate(workload, problem), workload.workspace.store.folder):
        raise InputError(reason)

"""What a run will take in time, memory and disk, by formula. The costs are rough ones, for a current core."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
lazy import psutil

from gbs_runner.embedding import Embedded
from gbs_runner.learning.limits import kernel_bytes, usual_landmarks
from gbs_runner.optics.embedding import mean_photons, spectrum
from gbs_runner.pipeline.demand import Demand
from gbs_runner.pipeline.part import Part
from gbs_runner.text import size_text

_SAMPLED_GRAPHS = 8
_SPECTRUM_NODES = 300
_FILE_BYTES = 4_096
_START_SECONDS = 1.5
_BASE_MEMORY = 300e6
_SECONDS_A_GRAPH = 4e-4
_SECONDS_A_BATCH = 5e-4
_SECONDS_A_STORED_BYTE = 1e-8


@dataclass(frozen=True)
class Estimate:
    """`device_seconds` is the part of `seconds` that the device needs, were it one core or one machine."""

    jobs: int
    seconds: float
    device_seconds: float
    memory: float
    disk: float


def estimate(parts: Sequence[Part], demands: Sequence[Demand], workers: int, *, on_disk: bool) -> Estimate:
    lacking = [demand for demand in demands if demand.missing and demand.part.point.config.device.draws]
    jobs = sum(-(-demand.missing // demand.part.batch_size(demand.task)) for demand in lacking)
    device_seconds = sum(demand.pace * demand.missing for demand in lacking)
    serial = sum(demand.pace * demand.missing for demand in lacking if demand.part.connection.is_paid)
    shot_bytes = cache(_bytes_a_shot)
    kept = [demand for demand in lacking if demand.keep and on_disk]
    samples = sum(demand.missing * shot_bytes(demand.part) for demand in kept)

    shared = device_seconds - serial + samples * _SECONDS_A_STORED_BYTE
    serial += _START_SECONDS + jobs * _SECONDS_A_BATCH
    counts = largest = features = 0.0
    for part in parts:
        graphs, entries = len(part.embedded.graphs), part.kind.entries(part.embedded)
        serial += graphs * _SECONDS_A_GRAPH
        shared += part.kind.seconds(part.embedded, part.noise, part.shots) + _learning_seconds(part, entries)
        counts += 16 * entries * bool(part.tasks)  # those of every point are in memory at once
        features = max(features, 8 * entries + 600 * graphs)
        learning = kernel_bytes(graphs, dense=not part.kind.has_fragments) if part.point.problems else 0
        largest = max(largest, 3_000 * graphs + 24 * entries + learning)
    summaries = counts * (1 - sum(demand.keep for demand in demands) / max(len(demands), 1))
    disk = 2e6 + features + samples + summaries + (jobs * _FILE_BYTES if kept else 0)
    return Estimate(jobs, serial + shared / workers, device_seconds, _BASE_MEMORY + counts + largest, disk)


def _bytes_a_shot(part: Part) -> float:
    """The mean over a few graphs, spread evenly over the sizes."""
    by_size = np.argsort([len(graph.edges) for graph in part.embedded.graphs], kind="stable")
    chosen = by_size[((np.arange(_SAMPLED_GRAPHS) + 0.5) * len(by_size) / _SAMPLED_GRAPHS).astype(int)]
    sizes, fixed = [], part.point.config.sampling.photons if part.connection.simulates else None
    for index in dict.fromkeys(chosen.tolist()):
        nodes = max(part.embedded.graphs[index].nodes, 1)
        detected = _photons(part.embedded, index) * (1 - np.mean(part.noise.loss))
        photons = float(detected + nodes * np.mean(part.noise.dark_counts) if fixed is None else fixed)
        clicks = nodes * photons / (nodes + photons)  # of thermal modes
        sizes.append(0.3 + clicks * (math.log2(nodes) + 1.5 + math.log2(1 + photons / nodes)) / 8)
    return float(np.mean(sizes))


def _photons(embedded: Embedded, index: int) -> float:
    graph = embedded.graphs[index]
    weights, displaced = graph.weights * embedded.scales[index], graph.nodes * np.mean(np.square(embedded.displacement))
    if (
        graph.nodes <= _SPECTRUM_NODES
        and np.abs(values := spectrum(graph.nodes, graph.edges, weights)).max(initial=0) < 1
    ):
        return float(mean_photons(values) + displaced)
    return float(3 * weights @ weights + displaced)  # the first term of the series, and half as much for the rest


def _learning_seconds(part: Part, entries: float) -> float:
    graphs, baselines = len(part.embedded.graphs), part.point.config.evaluation.baselines
    support = usual_landmarks(graphs, dense=not part.kind.has_fragments) or graphs
    kernels = 2 + sum(4 if name.startswith("wl") else 1 for name in set(baselines) - {"majority", "size"})
    fits = sum((len(problem.folds) + 1) * (problem.inner_folds + 1) for problem in part.point.problems)
    return support * entries * 2e-10 + kernels * fits * (3e-4 + 2e-8 * graphs * support)


def _memory_limit() -> float:
    """The machine's memory, or the container's where that is less."""
    try:
        return min(psutil.virtual_memory().total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except OSError, ValueError:
        return psutil.virtual_memory().total


def shortfall(needs: Estimate, folder: Path | None) -> str | None:
    """Why the run cannot fit this machine, if it cannot."""
    if needs.memory > (limit := _memory_limit()):
        return (
            f"The run needs about {size_text(needs.memory)} of memory, and this machine has {size_text(limit)}. "
            "Use fewer shots, graphs or workers, a lower features.max_photons, or features.kind: orbits."
        )
    if folder is None:
        return None
    nearest = next(own for own in (folder.absolute(), *folder.absolute().parents) if own.exists())
    if needs.disk > (free := shutil.disk_usage(nearest).free):
        return (
            f"The run needs about {size_text(needs.disk)} of disk, and {folder} has {size_text(free)} free. "
            "Use fewer shots, sampling.keep_samples: false, another --jobs-dir, or `gbs-runner clean`."
        )
    return None

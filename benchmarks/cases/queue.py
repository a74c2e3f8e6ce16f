"""Sampling, storing and counting, with nothing scored. `benchmarks.scaling` measures the same on a cluster."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np

from benchmarks.timing import Case, command, scratch
from gbs_runner.config.loading import load_config
from gbs_runner.parallel import Executor
from gbs_runner.pipeline.plan import plan
from gbs_runner.pipeline.sources import Queued, execute
from gbs_runner.pipeline.study import Study, prepare
from gbs_runner.queue.store import Store
from tests.experiments import CONFIGS, write_experiment

_MUTAG_GRAPHS = 179


def mutag(*overrides: str) -> Study:
    return prepare(load_config(CONFIGS / "mutag.yaml", overrides), "mutag", folds=False)


def _count(jobs: Path, *overrides: str) -> None:
    with Store(jobs) as store:
        execute(plan(mutag(*overrides), store), Queued(store, Executor(1)))


def _count_afresh(*overrides: str) -> None:
    with TemporaryDirectory() as jobs:
        _count(Path(jobs), *overrides)


@cache
def _filled() -> Path:
    _count(jobs := scratch())
    return jobs


def _plan_unchanged() -> None:
    """All that the queue does before an unchanged run is read back."""
    with Store(_filled()) as store:
        plan(mutag(), store).fingerprint(store)


@cache
def _recording(shots: int) -> tuple[Path, Path]:
    folder = scratch()
    np.save(folder / "lab.npy", np.random.default_rng(0).poisson(0.3, (shots, 16)).astype(np.uint8))
    return write_experiment(folder, [nx.cycle_graph(16)], device={"kind": "imported"}), folder / "lab.npy"


def _import(shots: int) -> object:
    with TemporaryDirectory() as jobs:
        return command("import", *_recording(shots), "--jobs-dir", jobs)


def cases() -> Iterator[Case]:
    for shots in (39_550, 395_500):
        work = partial(_count_afresh, f"sampling.shots={shots}")
        yield Case(f"Sample, store and count MUTAG, {shots:,} shots a graph", work, shots=_MUTAG_GRAPHS * shots)
    shots = _MUTAG_GRAPHS * 39_550
    yield Case(
        "Sample and count MUTAG, no samples kept", partial(_count_afresh, "sampling.keep_samples=false"), shots=shots
    )
    yield Case("Read and count MUTAG's stored shots", lambda: _count(_filled()), shots=shots, prepare=_filled)
    yield Case("Plan MUTAG, and find it unchanged", _plan_unchanged, prepare=_filled)
    for shots in (300_000, 3_000_000):
        name = f"`import` {shots:,} shots of 16 modes"
        yield Case(name, partial(_import, shots), shots=shots, prepare=partial(_recording, shots))

"""Large runs on all cores beside `plan`'s estimates, and what a Dask cluster gains and costs.

python -m benchmarks.scaling [TU_FOLDER]
"""

import json
import shutil
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import yaml

from benchmarks.cases.queue import mutag
from benchmarks.inputs import smiles_table
from benchmarks.timing import command, scratch, timed
from gbs_runner.pipeline.plan import plan
from gbs_runner.pipeline.sources import Queued, execute
from gbs_runner.queue.cluster import open_executor
from gbs_runner.queue.store import Store
from gbs_runner.text import duration_text, size_text
from tests.experiments import CONFIGS


def _experiments(folder: str | None) -> Iterator[tuple[str, Path]]:
    def started(source: object, *options: str) -> Path:
        config = scratch() / "experiment.yaml"
        command("init", source, "-o", config, *options)
        settings = yaml.safe_load(config.read_text())
        settings["evaluation"] |= {"repeats": 1, "baselines": ["majority", "size"]}
        config.write_text(yaml.safe_dump(settings))
        return config

    yield "MUTAG, orbits", CONFIGS / "mutag.yaml"
    for name in ("PROTEINS", "NCI1") if folder else ():
        yield f"All of {name}, exact", started(name, f"--set=folder={folder}")
    yield "Generated molecules, exact", started(smiles_table(scratch() / "molecules.csv", 10_000))
    orbits = "--set=features.kind=orbits", "--set=sampling={shots: 5000, keep_samples: false}"
    yield "Generated molecules, orbits", started(smiles_table(scratch() / "molecules.csv", 100_000), *orbits)


def large_runs(folder: str | None) -> None:
    print("| Run | Graphs | Shots a graph | Score | Time | Planned | Memory | Planned | Disk | Planned |")
    print("|---|" + "--:|" * 9)
    for name, config in _experiments(folder):
        jobs = scratch()
        planned = json.loads(command("plan", config, "--json", "--jobs-dir", jobs).output)
        seconds, ended = timed(lambda: command("run", config, "--json", "--jobs-dir", jobs))  # noqa: B023
        result, disk = json.loads(ended.output), sum(file.stat().st_blocks * 512 for file in jobs.rglob("*"))
        cells = [
            *(
                name,
                f"{result['graphs']:,}",
                f"{planned['shots_per_graph']:,}",
                f"{result['scores']['gbs']['mean']:.1%}",
            ),
            *map(duration_text, (seconds, planned["seconds"])),
            *map(size_text, (ended.peak_bytes, planned["memory"], disk, planned["disk"])),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        shutil.rmtree(jobs)


def cluster() -> None:
    """Sampling, storing and counting on a warm cluster, in processor time. The coordinator holds the scheduler too."""
    print("\n| Work | Workers | Shots a second | A worker, a shot | Coordinator, a shot | Workers it can feed |")
    print("|---|" + "--:|" * 5)
    for name, shares_disk, settings in (
        ("MUTAG, walk sampler", True, ["sampling.shots=300000"]),
        ("The same, with the files sent to the coordinator", False, ["sampling.shots=300000"]),
        ("MUTAG at displacement 0.25", True, ["sampling.shots=50000", "embedding.displacement=0.25"]),
    ):
        for workers in (1, 2):
            with TemporaryDirectory() as jobs, Store(Path(jobs)) as store, open_executor("dask", workers) as executor:
                executor.shares_disk = shares_disk
                queue = Queued(store, executor)
                execute(plan(mutag(*settings, "seed=1", "sampling.shots=2000"), store), queue)
                planned = plan(mutag(*settings), store)
                before = _processor_seconds()
                seconds, counts = timed(partial(execute, planned, queue))
                own, theirs = (_processor_seconds() - before) / counts.new_shots
            cells = [
                name,
                str(workers),
                f"{counts.new_shots / seconds:,.0f}",
                *(f"{1e9 * each:,.1f} ns" for each in (theirs, own)),
            ]
            print(f"| {' | '.join(cells)} | {theirs / own:.0f} |", flush=True)


def _processor_seconds() -> np.ndarray:
    """Of this process, and of the workers that it has started."""
    workers = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))
    return np.array([time.process_time(), workers])


if __name__ == "__main__":
    large_runs(next(iter(sys.argv[1:]), None))
    cluster()

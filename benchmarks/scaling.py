"""Large runs on all cores beside `plan`'s estimates, and what a Dask cluster gains and costs.

python -m benchmarks.scaling [TU_FOLDER]
"""

import json
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.inputs import smiles_table
from benchmarks.timing import command, scratch, timed
from gbs_runner.config.loading import load_config
from gbs_runner.experiment.featuring import fill_store
from gbs_runner.experiment.starter import LABELLED_SHOTS
from gbs_runner.experiment.workload import make_workload
from gbs_runner.experiment.workspace import open_workspace
from gbs_runner.text import duration_text, size_text
from tests.experiments import CONFIGS


def _experiments(folder: str | None) -> Iterator[tuple[str, Path]]:
    def started(source: object, shots: int, *options: str) -> Path:
        config = scratch() / "experiment.yaml"
        command("init", source, "-o", config, *options)
        settings = yaml.safe_load(config.read_text())
        settings["evaluation"] |= {"repeats": 1, "baselines": ["majority", "size"]}
        settings["sampling"]["shots"] = shots
        config.write_text(yaml.safe_dump(settings))
        return config

    yield "MUTAG, orbits", CONFIGS / "mutag.yaml"
    for name in ("PROTEINS", "NCI1") if folder else ():
        yield f"All of {name}, labelled", started(name, LABELLED_SHOTS, f"--set=folder={folder}")
    for count in (10_000, 100_000):
        yield (
            f"Generated molecules, {'labelled' if count < 20_000 else 'orbits'}",
            started(smiles_table(scratch() / "molecules.csv", count), 5_000),
        )


def large_runs(folder: str | None) -> None:
    print("| Run | Graphs | Shots a graph | Score | Time | Planned | Memory | Planned | Disk | Planned |")
    print("|---|" + "--:|" * 9)
    for name, config in _experiments(folder):
        jobs = scratch()
        plan = json.loads(command("plan", config, "--json", "--jobs-dir", jobs).output)
        seconds, ended = timed(lambda: command("run", config, "--json", "--jobs-dir", jobs))  # noqa: B023
        result, disk = json.loads(ended.output), sum(file.stat().st_blocks * 512 for file in jobs.rglob("*"))
        cells = [
            *(name, f"{result['graphs']:,}", f"{plan['shots_per_graph']:,}", f"{result['scores']['gbs']['mean']:.1%}"),
            *map(duration_text, (seconds, plan["seconds"])),
            *map(size_text, (ended.peak_bytes, plan["memory"], disk, plan["disk"])),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        shutil.rmtree(jobs)


def cluster() -> None:
    """Sampling alone, on a warm cluster. The coordinator's process holds the scheduler too."""
    print("\n| Work | Batch | One worker | Two | Speed-up | Coordinator, a batch | Workers it can feed |")
    print("|---|" + "--:|" * 6)
    for name, settings in (
        ("MUTAG, walk sampler", ["sampling.shots=300000"]),
        ("MUTAG at displacement 0.25", ["sampling.shots=20000", "embedding.displacement=0.25"]),
    ):
        walls = []
        for workers in (1, 2):
            overrides = [*settings, f"executor={{kind: dask, workers: {workers}}}"]
            config = load_config(CONFIGS / "mutag.yaml", overrides)
            with open_workspace(config, "cluster", scratch()) as workspace:
                warm = load_config(CONFIGS / "mutag.yaml", [*overrides, "seed=1", "sampling.shots=500"])
                fill_store(make_workload(warm, workspace))
                workload = make_workload(config, workspace)
                workload.enqueue()
                started = time.process_time()
                walls.append(timed(workload.work)[0])
                batches = sum(map(len, workspace.store.batches(workload.tasks).values()))
                cost = (time.process_time() - started) / batches
        batch = walls[0] / batches
        cells = [name, *map(duration_text, (batch, *walls)), f"{walls[0] / walls[1]:.2f}x", duration_text(cost)]
        print(f"| {' | '.join(cells)} | {batch / cost:.0f} |", flush=True)


if __name__ == "__main__":
    large_runs(next(iter(sys.argv[1:]), None))
    cluster()

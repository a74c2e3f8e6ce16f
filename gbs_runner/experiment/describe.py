"""The parts of a result, as JSON values."""

import platform
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from gbs_runner import __version__
from gbs_runner.config.models import Config
from gbs_runner.experiment.workload import Workload
from gbs_runner.experiment.workspace import Workspace
from gbs_runner.features.table import Features
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.learning.kernels import LANDMARKS, Kernel
from gbs_runner.learning.problem import Problem
from gbs_runner.learning.trainers import Trainer
from gbs_runner.learning.validation import Outcome
from gbs_runner.queue import overview

_MOST_CLASSES_LISTED = 20


def dataset(data: Dataset, copies: np.ndarray) -> dict[str, Any]:
    def spread(values: list[int]) -> dict[str, float]:
        return {"min": min(values), "median": float(np.median(values)), "max": max(values)}

    counted = {} if data.labels is None else dict(sorted(Counter(data.labels.tolist()).items()))
    return {
        "name": data.name,
        "graphs": len(data),
        "label": data.label_name,
        "classes": {str(name): size for name, size in counted.items()} if len(counted) <= _MOST_CLASSES_LISTED else {},
        "label_range": [min(counted), max(counted)] if len(counted) > _MOST_CLASSES_LISTED else None,
        "nodes": spread([graph.nodes for graph in data.graphs]),
        "edges": spread([len(graph.edges) for graph in data.graphs]),
        "duplicates": len(copies) - len(np.unique(copies)),
        "excluded": [asdict(excluded) for excluded in data.excluded],
        "notes": data.notes,
    }


def sampling(workload: Workload, features: Features, copies: np.ndarray) -> dict[str, Any]:
    config, workspace, embedded = workload.config, workload.workspace, workload.embedded
    connection, (vacuum, overflow) = workload.connection, features.mean_shares()
    task_ids = [task.id for task in workload.tasks] if connection.profile.source != "simulator" else []
    certificates = overview.certificates(workspace.store, task_ids)
    if connection.profile.source == "simulator" and connection.profile.certificate:
        workload.verdicts(workload.tasks)  # the reference sizes its limits as it checks each graph
        certificates = [connection.device.profile().certificate]
    if connection.failure:
        workspace.note(f"{connection.label} was not reached, so only stored samples were used.")
    if config.features.kind != "labelled" and not config.features.exact and max(vacuum or 0, overflow or 0) > 0.9:
        workspace.note(
            f"Over 90% of the shots are {'vacuum' if (vacuum or 0) > 0.9 else 'overflow'}, and say little of the "
            "graphs. `embedding: {scale: auto}` chooses a scale that suits most of them."
        )
    return {
        "name": workspace.name,
        "graphs": len(workload.dataset),
        "device": connection.label,
        "source": connection.profile.source,
        "fallback": connection.fallback,
        "shots": workload.shots * len(workload.dataset),
        "new_shots": workspace.new_shots,
        "vacuum": vacuum,
        "overflow": overflow,
        "dataset": dataset(workload.dataset, copies),
        "embedding": {
            "scale": embedded.shared,
            "scale_range": [embedded.scales.min(), embedded.scales.max()],
            "displacement": embedded.displacement,
            "capped": [embedded.graphs[index].name for index in np.flatnonzero(embedded.capped)],
        },
        "sampling": {
            "shots_per_graph": workload.shots,
            "loss": connection.profile.loss,
            "detector": config.device.detector,
            "retries": overview.retries(workspace.store, task_ids),
            "certificates": certificates,
        },
        "features": {
            "kind": config.features.kind,
            "exact": config.features.exact,
            "max_photons": config.features.max_photons,
            "conditional": features.conditional,
            "columns": {block.name: len(block.columns) for block in features.blocks},
        },
    }


def evaluation(
    problem: Problem, trainer: Trainer, kernel: Kernel, outcomes: Sequence[Outcome], workspace: Workspace
) -> dict[str, Any]:
    repeats = problem.folds[-1].repeat + 1
    if kernel.landmarks is not None:
        workspace.note(
            f"There are too many graphs for a Gram matrix, so the learner is least squares on {LANDMARKS} "
            "landmark graphs (Nyström)."
        )
    if crossing := sum(np.isin(problem.groups[fold.test], problem.groups[fold.train]).sum() for fold in problem.folds):
        workspace.note(
            f"dataset.split is kept as given, though {crossing:,} test graphs have a copy or group in training."
        )
    confusion = None
    if problem.classes is not None:
        counts = np.zeros((len(problem.classes),) * 2)
        for fold, outcome in zip(problem.folds, outcomes, strict=True):
            np.add.at(counts, (problem.targets[fold.test], outcome.scores.argmax(axis=1)), 1)
        confusion = {"classes": [str(name) for name in problem.classes.tolist()], "counts": counts / repeats}
    return {
        "task": "regression" if problem.classes is None else "classification",
        "metric": problem.metric,
        "confusion": confusion,
        "evaluation": {
            "folds": len(problem.folds) // repeats,
            "repeats": repeats,
            "inner_folds": problem.inner_folds,
            "seed": problem.seed,
            "learner": trainer.name,
            "kernel": " + ".join(dict.fromkeys(term.kind for term in kernel.terms)),
            "balanced": trainer.balanced,
            "parameter": trainer.parameter,
            "chosen": {str(value): count for value, count in Counter(own.value for own in outcomes).most_common()},
        },
    }


def provenance(config: Config, workspace: Workspace, folder: Path, command: str) -> dict[str, Any]:
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "numba", "scikit-learn")}
    return {
        "notes": workspace.notes,
        "config": config.model_dump(mode="json"),
        "seed": config.seed,
        "versions": {"gbs-runner": __version__, "python": platform.python_version(), **libraries},
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "run": str(folder),
        "command": shlex.join(
            ["gbs-runner", command, str(folder / "config.yaml"), "--jobs-dir", str(workspace.store.folder)]
        ),
    }

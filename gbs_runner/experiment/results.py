"""A run's folder: the result, and all that is needed to check it."""

import hashlib
import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from gbs_runner import __version__
from gbs_runner.config.models import Config
from gbs_runner.experiment.workload import Workload
from gbs_runner.features.table import Features
from gbs_runner.learning.kernels import Kernel
from gbs_runner.learning.problem import Problem
from gbs_runner.learning.validation import Outcome
from gbs_runner.queue.sample_files import write_durably
from gbs_runner.report.page_data import PageData
from gbs_runner.text import as_json

VERSION = 1
_GRAPHS_SHOWN = 1_000


@dataclass(frozen=True)
class Files:
    folder: Path

    def write(self, name: str, text: str) -> None:
        write_durably(self.folder / name, text.encode())

    def write_arrays(self, name: str, arrays: dict[str, Any]) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, format=VERSION, **arrays)
        write_durably(self.folder / name, buffer.getbuffer())


def folder_for(config: Config, workload: Workload, suffix: str = "") -> Path:
    """One folder for each config, dataset and device, so that a run only ever replaces its own earlier self."""
    data = workload.dataset
    content = hashlib.sha256(config.model_dump_json(exclude={"executor", "queue"}).encode())
    content.update(workload.connection.label.encode())
    arrays = [
        own for graph in data.graphs for own in (graph.edges, graph.weights, graph.node_labels, graph.edge_labels)
    ]
    for array in (*arrays, data.labels, data.groups, data.split, np.array([graph.nodes for graph in data.graphs])):
        content.update(b"" if array is None else array.tobytes())
    stem = re.sub(r"[^\w.]+", "-", f"{workload.workspace.name} {suffix}").strip("-.")[:80]
    return workload.workspace.store.folder / "runs" / f"{stem or 'run'}-{content.hexdigest()[:8]}"


def load_current(folder: Path) -> dict[str, Any] | None:
    try:
        result = json.loads((folder / "result.json").read_text(encoding="utf-8"))
    except OSError, ValueError:
        return None
    return result | {"new_shots": 0} if result["versions"]["gbs-runner"] == __version__ else None


def feature_arrays(workload: Workload, features: Features) -> dict[str, Any]:
    """The arrays of `features.npz`. A sparse block is stored as the three arrays of a CSR matrix."""
    data = workload.dataset
    arrays: dict[str, Any] = {"names": [graph.name for graph in data.graphs], "scales": workload.embedded.scales}
    if data.labels is not None:
        arrays["labels"] = data.labels
    for block in features.blocks:
        arrays |= matrix_arrays(block.name, block.values) | {f"{block.name}_columns": block.columns}
    return arrays


def matrix_arrays(name: str, values: Any) -> dict[str, np.ndarray]:
    if isinstance(values, np.ndarray):
        return {name: values}
    return {f"{name}_{part}": getattr(values, part) for part in ("data", "indices", "indptr")}


def save(
    files: Files,
    result: dict[str, Any],
    config: Config,
    workload: Workload,
    features: Features,
    kernel: Kernel,
    problem: Problem | None,
    outcomes: Sequence[Outcome],
    report: bool,
) -> dict[str, Any]:
    data = workload.dataset
    settings = config.model_dump(mode="json")
    files.write("config.yaml", yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, allow_unicode=True))
    files.write_arrays("features.npz", feature_arrays(workload, features))
    everything, held_out = np.arange(len(data)), None
    if problem is not None:
        folds, held_out = _held_out(problem, outcomes)
        predicted = held_out if problem.classes is None else problem.classes[held_out.astype(int)]
        files.write_arrays("folds.npz", {"fold": folds, "predicted": predicted})
        held_out = np.where(folds[0] >= 0, held_out[0], np.nan)
    elif kernel.landmarks is None:
        names = [graph.name for graph in data.graphs]
        files.write_arrays("similarity.npz", {"names": names, "similarity": kernel.among(everything)})
    result = {"format": VERSION, **result, "report": str(files.folder / "report.html") if report else None}
    result = json.loads(as_json(result))
    if report:
        from gbs_runner.report.page import write_report

        shown = np.sort(np.random.default_rng(0).permutation(everything)[:_GRAPHS_SHOWN])
        targets = None if problem is None else problem.targets
        names = [graph.name for graph in data.graphs]
        page = PageData(result, names, targets, held_out, features.histogram, shown, kernel.among(shown))
        write_report(page, files.folder)
    files.write("result.json", as_json(result))  # last: its presence means that the run is whole
    return result


def _held_out(problem: Problem, outcomes: Sequence[Outcome]) -> tuple[np.ndarray, np.ndarray]:
    """For each repeat and graph, the fold that tested it (or -1), and the prediction made there."""
    repeats = problem.folds[-1].repeat + 1
    folds, predicted = np.full((repeats, len(problem.targets)), -1), np.zeros((repeats, len(problem.targets)))
    for index, (fold, outcome) in enumerate(zip(problem.folds, outcomes, strict=True)):
        folds[fold.repeat, fold.test] = index % (len(problem.folds) // repeats)
        predicted[fold.repeat, fold.test] = outcome.scores if problem.classes is None else outcome.scores.argmax(axis=1)
    return folds, predicted

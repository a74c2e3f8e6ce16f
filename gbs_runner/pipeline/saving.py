"""A run's folder: its name, and the arrays and tables that stand beside the result."""

import hashlib
import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from gbs_runner.config.models import Config
from gbs_runner.features.table import Features
from gbs_runner.files import write_durably
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.pipeline.plan import Part, Plan
from gbs_runner.pipeline.result import FORMAT
from gbs_runner.pipeline.rows import answer_columns, beside_input
from gbs_runner.pipeline.runs import MODEL_FILE
from gbs_runner.text import as_csv
lazy from gbs_runner.learning.held_out import HeldOut, held_out
lazy from gbs_runner.learning.problem import Problem
lazy from gbs_runner.learning.similarity import similarity
lazy from gbs_runner.pipeline.evaluate import Evaluated
lazy from gbs_runner.pipeline.model import make_model, model_arrays

HELD_OUT_FILE = "held_out.csv"
_MOST_COMPARED = 6_000  # their similarity matrix takes 290 MB
_GRAPH_ARRAYS = ("edges", "weights", "node_labels", "edge_labels", "node_attributes", "node_weights", "atoms")


def folder_for(plan: Plan, jobs_dir: Path, suffix: str = "") -> Path:
    """One folder for each config, dataset and device, so that a run only ever replaces its own earlier self."""
    content = hashlib.sha256(plan.study.config.model_dump_json(exclude={"executor", "queue"}).encode())
    for label in dict.fromkeys(part.connection.label for part in plan.parts):
        content.update(label.encode())
    for data in dict.fromkeys(part.point.dataset for part in plan.parts):
        _add_dataset(content, data)
    stem = re.sub(r"[^\w.]+", "-", f"{plan.study.name} {suffix}").strip("-.")[:80]
    return jobs_dir / "runs" / f"{stem or 'run'}-{content.hexdigest()[:8]}"


def _add_dataset(content: Any, data: Dataset) -> None:
    arrays = [getattr(graph, name) for graph in data.graphs for name in _GRAPH_ARRAYS]
    arrays += [own for target in data.targets for own in (target.graphs, target.values)]
    arrays += [data.groups, data.split, np.array([(graph.nodes, len(graph.edges)) for graph in data.graphs])]
    for array in arrays:
        content.update(b"" if array is None else array.tobytes())


def npz_bytes(arrays: dict[str, Any]) -> memoryview:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, format=FORMAT, **arrays)
    return buffer.getbuffer()


def feature_arrays(part: Part, features: Features) -> dict[str, Any]:
    """The arrays of `features.npz`. A sparse block is stored as the three arrays of a CSR matrix."""
    data = part.point.dataset
    arrays: dict[str, Any] = {"names": [graph.name for graph in data.graphs], "scales": part.embedded.scales}
    if data.labels is not None:
        arrays["labels"] = data.labels
    for block in features.blocks:
        arrays[f"{block.name}_columns"] = block.columns
        if block.is_sparse:
            arrays |= {f"{block.name}_{own}": getattr(block.values, own) for own in ("data", "indices", "indptr")}
        else:
            arrays[block.name] = block.values
    return arrays


def config_text(config: Config) -> str:
    """With every default filled in. A scheduler's address is the user's to give each time."""
    settings = config.model_dump(mode="json", exclude={"executor": {"address"}})
    return yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, allow_unicode=True)


def save_files(folder: Path, config: Config, evaluated: Evaluated) -> None:
    """All but the result and the report."""
    part, features = evaluated.best.part, evaluated.best.features
    point, files = part.point, {"features.npz": feature_arrays(part, features)}
    if evaluated.predictor is not None:
        found = [held_out(*own) for own in zip(evaluated.best.outcomes, point.problems, strict=True)]
        files["folds.npz"] = _fold_arrays(point.problems, found)
        files[MODEL_FILE] = model_arrays(make_model(part, features.kind, evaluated.predictor))
        write_durably(folder / HELD_OUT_FILE, as_csv(_held_out_table(point.dataset, point.problems, found)).encode())
    elif len(point.dataset) <= _MOST_COMPARED:
        names = [graph.name for graph in point.dataset.graphs]
        files["similarity.npz"] = {"names": names, "similarity": similarity(features.blocks, copies=point.copies)}
    write_durably(folder / "config.yaml", config_text(config).encode())
    for name, arrays in files.items():
        write_durably(folder / name, npz_bytes(arrays))


def _as_labels(problem: Problem, predicted: np.ndarray) -> np.ndarray:
    return predicted if problem.classes is None else problem.classes[np.nan_to_num(predicted).astype(int).clip(0)]


def _fold_arrays(problems: list[Problem], found: list[HeldOut]) -> dict[str, np.ndarray]:
    """With several labels, each array's name ends in its label's number."""
    arrays: dict[str, np.ndarray] = {}
    for index, (problem, own) in enumerate(zip(problems, found, strict=True)):
        ending = f"_{index}" if len(problems) > 1 else ""
        named = {"fold": own.fold, "predicted": _as_labels(problem, own.predicted), "graphs": problem.graphs}
        arrays |= {name + ending: array for name, array in named.items()}
    return arrays


def _held_out_table(data: Dataset, problems: list[Problem], found: list[HeldOut]) -> list[list[Any]]:
    """Each graph's prediction in the first repeat."""
    columns: dict[str, list[Any]] = {"fold": [None] * len(data)}
    for problem, target, own in zip(problems, data.targets, found, strict=True):
        prefix, tested = f"{problem.name}_" if len(problems) > 1 else "", np.flatnonzero(own.fold[0] >= 0)
        answers = answer_columns(
            prefix,
            None if problem.classes is None else problem.classes.tolist(),
            _as_labels(problem, own.predicted[0, tested]),
            *(None if array is None else array[0, tested] for array in (own.probabilities, own.intervals)),
        )
        graphs = problem.graphs[tested].tolist()
        _fill(columns, f"{prefix}measured", target.graphs.tolist(), target.values.tolist())
        for name, values in ({"fold": own.fold[0, tested].tolist()} | answers).items():
            _fill(columns, name, graphs, values)
    return beside_input(data, columns)


def _fill(columns: dict[str, list[Any]], name: str, graphs: list[int], values: list[Any]) -> None:
    column = columns.setdefault(name, [None] * len(columns["fold"]))
    for graph, value in zip(graphs, values, strict=True):
        column[graph] = value

"""A first look at a file, and a first config for it."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from gbs_runner.embedding import EmbeddingSettings, embed
from gbs_runner.experiment import describe
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.graphs.duplicates import duplicate_groups
from gbs_runner.learning.problem import is_regression
from gbs_runner.learning.settings import EvaluationSettings

SCHEMA_FILE = "gbs-runner.schema.json"
# The one recipe for labelled features: docs/results.md says how it was chosen.
LABELLED_EMBEDDING = EmbeddingSettings(scale="auto", auto_photons=10, fraction=0.95)
LABELLED_MAX_PHOTONS = 10
LABELLED_SHOTS = 100_000
_SHOTS_IN_ALL = 100_000_000  # about a minute and a gigabyte: a larger dataset starts with fewer shots a graph
_LABELS_LISTED = 12
_LARGE_DATASET = 20_000


def inspect(data: Dataset) -> dict[str, Any]:
    def most_common(kind: str) -> dict[str, int]:
        counted: Counter[str] = Counter()
        for graph in data.graphs:
            counted.update(() if (own := getattr(graph, kind)) is None else own.tolist())
        return dict(counted.most_common(_LABELS_LISTED))

    weights = np.concatenate([graph.weights for graph in data.graphs])
    regression = data.labels is not None and is_regression(data.labels, EvaluationSettings())
    return describe.dataset(data, duplicate_groups(data.graphs)) | {
        "task": "unlabelled" if data.labels is None else "regression" if regression else "classification",
        "node_labels": most_common("node_labels"),
        "edge_labels": most_common("edge_labels"),
        "weights": [weights.min(), weights.max()] if (weights != 1).any() else None,
        "first": [graph.name for graph in data.graphs[:5]],
    }


def starter_config(data: Dataset, facts: dict[str, Any], source: str, options: dict[str, Any], target: Path) -> str:
    """A commented experiment file that runs. Its scale comes from the graphs alone."""
    labelled = bool(facts["node_labels"] or facts["edge_labels"]) and len(data) <= _LARGE_DATASET
    embedding = LABELLED_EMBEDDING if labelled else EmbeddingSettings(scale="auto")
    embedded = embed(data.graphs, embedding)

    shots = np.clip(round(_SHOTS_IN_ALL // len(data), -3), 5_000, LABELLED_SHOTS if labelled else 40_000)

    def relative(path: str) -> str:
        return Path(os.path.relpath(path, target.absolute().parent)).as_posix() if Path(path).exists() else path

    keys = {"source": relative(source), **options}
    keys |= {key: relative(keys[key]) for key in ("labels", "folder") if key in keys}
    if data.label_name is not None and "label" not in keys and any("labels come from" in note for note in data.notes):
        keys["label"] = data.label_name
    lines = [
        f"# yaml-language-server: $schema={SCHEMA_FILE}",
        "dataset:",
        *(f"  {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()),
        f"  # nodes: [{facts['nodes']['min']}, {facts['nodes']['max']}]  # keep only graphs of these sizes",
        "",
        "embedding:",
        f"  # One scale for all graphs: here c = {embedded.shared:.4g}. A graph that this would make too bright",
        f"  # gets a lower one, so that it cannot darken the others ({embedded.capped.sum():,} here).",
        "  scale: auto",
        f"  auto_photons: {embedding.auto_photons:g}  # the mean photons of the median graph",
        f"  fraction: {embedding.fraction:g}  # no graph's largest eigenvalue passes this",
        "  displacement: 0.0",
        "",
        "device:",
        "  kind: gaussian  # the exact local simulator",
        "  loss: 0.0",
        "",
        "sampling:",
        f"  shots: {shots}  # a graph; a rise draws only the difference",
        *(["  keep_samples: false  # store only the histograms"] if len(data) > _LARGE_DATASET else []),
        "",
        "features:",
        "  kind: labelled  # reads the clicks with the graphs' labels; orbits is the paper's, and ignores them"
        if labelled
        else "  kind: orbits  # or events, clicks, cumulants, labelled",
        f"  max_photons: {LABELLED_MAX_PHOTONS if labelled else 6}",
    ]
    if data.labels is not None:
        lines += ["", "model:", "  kind: svm", "", "evaluation:", *_evaluation(data, facts["task"], labelled)]
    return "\n".join([*lines, "", "seed: 0", ""])


def _evaluation(data: Dataset, task: str, labelled: bool) -> list[str]:
    assert data.labels is not None
    strata = data.labels if task == "classification" else np.zeros(len(data))

    def smallest(groups: np.ndarray) -> int:
        return min(len(np.unique(groups[strata == stratum])) for stratum in np.unique(strata))

    groups = np.arange(len(data)) if data.groups is None else data.groups
    together = min(smallest(duplicate_groups(data.graphs)), smallest(groups))
    apart = together < 3 <= smallest(groups)
    return [
        f"  task: {task}",
        f"  folds: {np.clip(smallest(groups) if apart else together, 2, 10)}",
        "  duplicates: apart  # too few different graphs to keep copies in one fold; this flatters the score"
        if apart
        else "  duplicates: together  # copies of one graph stay in one fold",
        f"  baselines: [majority, size{', wl_minmax' if labelled else ''}]",
    ]

"""A first config for a dataset."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gbs_runner.config.loading import PATH_KEYS, apply_overrides, load_config
from gbs_runner.features.labelled import Labelled
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.learning.splits import enough_scaffolds
from gbs_runner.pipeline.facts import Inspection

SCHEMA_FILE = "gbs-runner.schema.json"
SCHEMA = Path(__file__).with_name(SCHEMA_FILE)  # made by `make generated`, as making it takes as long as `init`
_SHOTS_IN_ALL = 100_000_000  # about a minute and a gigabyte: a larger dataset starts with fewer shots a graph
_LARGE_DATASET = 20_000
_YAML_WORDS = ("null", "true", "false", "yes", "no", "on", "off")

# By key, or by key and value.
_COMMENTS = {
    "embedding.scale: auto": "one scale, lowered for any graph that it would make too bright",
    "embedding.scale: edges": "one scale, lowered for any graph that it would make too bright",
    "embedding.auto_photons": "the mean photons of the median graph",
    "embedding.edge_strength": "the entry of the state's matrix for an edge of median weight",
    "embedding.fraction": "no graph's largest eigenvalue passes this",
    "device.kind: gaussian": "the exact local simulator",
    "sampling.shots": "for each graph; a rise draws only the difference",
    "sampling.keep_samples: false": "store only the histograms",
    "features.kind: labelled": "fragments with their labels; orbits is the paper's, and ignores labels",
    "features.kind: orbits": "or events, clicks, cumulants, labelled",
    "features.exact: true": "computed, so no shots are drawn",
    "evaluation.split: scaffold": "molecules with one scaffold stay in one fold; random gives higher scores",
    "evaluation.duplicates: together": "copies of one graph stay in one fold",
    "evaluation.duplicates: apart": "too few different graphs to keep copies in one fold; this flatters the score",
}


def starter_config(
    data: Dataset, copies: np.ndarray, facts: Inspection, dataset: dict[str, Any], overrides: Sequence[str], path: Path
) -> str:
    """A commented experiment file that runs, to be saved at `path`. `dataset` is the block that read the data."""
    tree = _blocks(data, copies, facts, overrides)
    apply_overrides(tree, overrides)
    if data.label_name is not None and "label" not in dataset and data.label_name in data.columns:
        dataset = dataset | {"label": data.label_name}
    config = load_config({"dataset": dataset} | tree, overrides).model_dump(mode="json")
    paths = {key: _relative(dataset[key], path) for key in PATH_KEYS if key in dataset}
    lines = [f"# yaml-language-server: $schema={SCHEMA_FILE}", *_lines("dataset", dataset | paths)]
    lines.append(f"  # nodes: [{facts.nodes.min}, {facts.nodes.max}]  # keep only graphs of these sizes")
    for name, block in tree.items():
        checked = {key: config[name].get(key) for key in block} if isinstance(block, dict) else config[name]
        lines += ["", *_lines(name, checked)]
    return "\n".join([*lines, ""])


def _blocks(data: Dataset, copies: np.ndarray, facts: Inspection, overrides: Sequence[str]) -> dict[str, Any]:
    described = facts.node_labels or facts.edge_labels or facts.node_attributes
    usual = {"dataset": "new", "features": {"kind": "labelled" if described else "orbits"}}
    config = load_config(usual, overrides)
    kind, embedding = config.features, config.features.embedding or {"scale": "auto", "auto_photons": 3}
    tree: dict[str, Any] = {
        "embedding": {"scale": "device"} if config.device.dictates_scale() else dict(embedding),
        "device": {"kind": "gaussian", "loss": 0.0},
    }
    if not kind.exact and config.device.draws:
        shots = np.clip(round(_SHOTS_IN_ALL // len(data), -3), 5_000, kind.usual_shots() or 40_000)
        lean = len(data) > _LARGE_DATASET and config.device.simulates
        tree["sampling"] = {"shots": int(shots)} | ({"keep_samples": False} if lean else {})
    tree["features"] = {"kind": kind.kind, "exact": kind.exact}
    if data.targets:
        tree["evaluation"] = _evaluation(data, copies, facts, isinstance(kind, Labelled))
    return tree | {"seed": 0}


def _evaluation(data: Dataset, copies: np.ndarray, facts: Inspection, labelled: bool) -> dict[str, Any]:
    def smallest(groups: np.ndarray) -> int:
        """The fewest groups that any class has."""
        return min(
            len(set(groups[target.graphs][strata == stratum].tolist()))
            for target in data.targets
            for strata in [target.values if facts.task == "classification" else np.zeros(len(target.graphs))]
            for stratum in set(strata.tolist())
        )

    alone = smallest(np.arange(len(data)) if data.groups is None else data.groups)
    together = min(smallest(copies), alone)
    apart, molecules = together < 3 <= alone, all(graph.smiles for graph in data.graphs)
    block: dict[str, Any] = {"task": facts.task} if facts.task != "mixed" else {}
    by_scaffold = molecules and data.split is None and not apart and together >= 10 and enough_scaffolds(data, copies)
    return block | {
        **({"split": "scaffold"} if by_scaffold else {}),
        "folds": int(np.clip(alone if apart else together, 2, 10 if len(data.targets) == 1 else 5)),
        "duplicates": "apart" if apart else "together",
        "baselines": ["majority", "size", *(["morgan", "descriptors"] if molecules else ["wl_minmax"] * labelled)],
    }


def _relative(source: str, config: Path) -> str:
    return Path(os.path.relpath(source, config.absolute().parent)).as_posix() if Path(source).exists() else source


def _lines(name: str, block: Any) -> Iterator[str]:
    if not isinstance(block, dict):
        yield f"{name}: {_yaml(block)}"
        return
    yield f"{name}:"
    for key, value in block.items():
        comment = _COMMENTS.get(f"{name}.{key}: {_yaml(value)}") or _COMMENTS.get(f"{name}.{key}")
        yield f"  {key}: {_yaml(value)}" + (f"  # {comment}" if comment else "")


def _yaml(value: Any) -> str:
    """JSON is YAML. Only plain words go without their quotes."""
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    is_word = isinstance(value, str) and value.isascii() and value.isidentifier() and value.lower() not in _YAML_WORDS
    return value if is_word else json.dumps(value, ensure_ascii=False)

"""A predictor as plain arrays and JSON, so that loading one runs no code."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from gbs_runner.learning.calibration import Calibration
from gbs_runner.learning.machine import KernelMachine
from gbs_runner.learning.predictor import Predictor, Task
from gbs_runner.learning.terms import KINDS, FittedTerm

_PREFIX = "predictor_"
_SPARSE_PARTS = ("data", "indices", "indptr")

type Arrays = Mapping[str, np.ndarray]


def to_arrays(predictor: Predictor) -> dict[str, np.ndarray]:
    manifest = {
        "terms": [{key: getattr(own, key) for key in ("block", "kind", "gamma", "weight")} for own in predictor.terms],
        "tasks": [
            {"name": own.name, "rule": own.machine.rule, "scale": own.calibration and own.calibration.scale}
            for own in predictor.tasks
        ],
        "domain": predictor.domain,
    }
    named: dict[str, Any] = {"manifest": json.dumps(manifest), "graphs": predictor.graphs, "trained": predictor.trained}
    for index, term in enumerate(predictor.terms):
        named |= {f"{term.block}_support": term.support, f"{term.block}_columns": predictor.columns[term.block]}
        named |= {f"centre_{index}": term.centre, f"factor_{index}": term.factor}
    for index, task in enumerate(predictor.tasks):
        named |= {f"task{index}_{key}": getattr(task.machine, key) for key in ("weights", "offsets", "owners")}
        named |= {f"task{index}_classes": task.classes, f"task{index}_labels": task.labels}
        named[f"task{index}_calibration"] = task.calibration and task.calibration.offsets
    arrays: dict[str, np.ndarray] = {}
    for name, value in named.items():
        if sparse.issparse(value):
            arrays |= {f"{_PREFIX}{name}_{part}": getattr(value.tocsr(), part) for part in _SPARSE_PARTS}
        elif value is not None:
            plain = np.asarray(value)
            arrays[_PREFIX + name] = np.array(plain.tolist()) if plain.dtype.kind in "OT" else plain
    return arrays


def from_arrays(arrays: Arrays) -> Predictor:
    """Raises ValueError, KeyError or TypeError if the arrays are not a whole predictor."""
    own = {name.removeprefix(_PREFIX): arrays[name] for name in arrays if name.startswith(_PREFIX)}
    manifest = json.loads(str(own["manifest"]))
    terms, columns = _terms(own, manifest)
    tasks = [
        Task(
            str(task["name"]),
            own.get(f"task{index}_classes"),
            _machine(own, f"task{index}_", task["rule"]),
            None if task["scale"] is None else Calibration(float(task["scale"]), own[f"task{index}_calibration"]),
            own[f"task{index}_labels"],
        )
        for index, task in enumerate(manifest["tasks"])
    ]
    domain = None if manifest["domain"] is None else float(manifest["domain"])
    return _checked(Predictor(terms, columns, tasks, own.get("graphs"), own["trained"].astype(bool), domain))


def from_format_1(arrays: Arrays, manifest: Mapping[str, Any], name: str = "label") -> Predictor:
    """A model of format 1 has no calibration, and of its training graphs only the support vectors' features."""
    terms, columns = _terms(arrays, manifest)
    graphs = terms[0].support.shape[0]
    task = Task(name, arrays.get("classes"), _machine(arrays, "", manifest["rule"]), None, np.full(graphs, np.nan))
    return _checked(Predictor(terms, columns, [task], None, np.ones(graphs, bool)))


def _matrix(arrays: Arrays, name: str, width: int) -> Any:
    if name in arrays:
        return arrays[name]
    data, indices, starts = (arrays[f"{name}_{part}"] for part in _SPARSE_PARTS)
    found = sparse.csr_array((data, indices, starts), (len(starts) - 1, width))
    found.check_format(full_check=True)  # compiled code trusts these indices
    found.sum_duplicates()
    return found


def _terms(arrays: Arrays, manifest: Mapping[str, Any]) -> tuple[list[FittedTerm], dict[str, np.ndarray]]:
    columns = {term["block"]: arrays[f"{term['block']}_columns"] for term in manifest["terms"]}
    if not columns:
        raise ValueError("it has no kernel")
    supports = {block: _matrix(arrays, f"{block}_support", len(own)) for block, own in columns.items()}
    terms = [
        FittedTerm(support=supports[own["block"]], centre=arrays[f"centre_{at}"], factor=arrays[f"factor_{at}"], **own)
        for at, own in enumerate(manifest["terms"])
    ]
    return terms, columns


def _machine(arrays: Arrays, prefix: str, rule: Any) -> KernelMachine:
    offsets = arrays[f"{prefix}offsets"]
    return KernelMachine(_matrix(arrays, f"{prefix}weights", len(offsets)), offsets, rule, arrays[f"{prefix}owners"])


def _checked(predictor: Predictor) -> Predictor:
    graphs = len(predictor.trained)
    for term in predictor.terms:
        width = len(predictor.columns[term.block])
        scaling = {term.centre.shape, term.factor.shape}
        if term.kind not in KINDS or term.support.shape != (graphs, width) or scaling not in ({(0,)}, {(width,)}):
            raise ValueError(f"its kernel on {term.block} does not fit its graphs")
    for task in predictor.tasks:
        machine, classes = task.machine, 0 if task.classes is None else len(task.classes)
        outputs = len(machine.offsets)
        owners = {"value": (0,), "best": (outputs,), "pairs": (outputs, 2)}.get(machine.rule)
        fits = machine.weights.shape == (graphs, outputs) and machine.owners.shape == owners
        calibrated = task.calibration is None or task.calibration.offsets.shape == (classes,)
        if not (fits and calibrated and len(task.labels) == graphs and machine.owners.max(initial=-1) + 1 == classes):
            raise ValueError(f"its weights for {task.name!r} do not fit its graphs and classes")
    if not predictor.tasks or not predictor.trained.any():
        raise ValueError("it was trained on nothing")
    return predictor

"""A fitted model, and its file: plain arrays and JSON in an npz, so that loading it runs no code."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from gbs_runner.config.loading import changed, load_config
from gbs_runner.config.models import Config
from gbs_runner.errors import InputError
from gbs_runner.experiment import results
from gbs_runner.experiment.workload import Workload
from gbs_runner.features.table import Features
from gbs_runner.learning import validation
from gbs_runner.learning.kernels import FittedTerm, Kernel, summed_gram
from gbs_runner.learning.machine import KernelMachine
from gbs_runner.learning.problem import Problem
from gbs_runner.learning.trainers import Trainer

FILE_NAME = "model.npz"
_GRAPHS_A_BLOCK = 4_096


@dataclass(frozen=True, eq=False)
class Model:
    """Attributes:
    config: That of the training run, with the number of shots filled in.
    scale: The c that the training graphs shared, if they shared one.
    device: What drew the training shots.
    labelled: Whether the training graphs had node labels, and edge labels.
    columns: For each block, those of the training features.
    """

    config: Config
    scale: float | None
    conditional: bool
    device: str
    labelled: list[bool]
    classes: np.ndarray | None
    columns: dict[str, np.ndarray]
    terms: list[FittedTerm]
    machine: KernelMachine

    def scores(self, features: Features) -> np.ndarray:
        values = {block.name: block.in_columns_of(self.columns[block.name]).values for block in features.blocks}
        starts = range(0, features.blocks[0].values.shape[0], _GRAPHS_A_BLOCK)
        parts = ([values[term.block][start : start + _GRAPHS_A_BLOCK] for term in self.terms] for start in starts)
        return np.concatenate([self.machine.scores(summed_gram(self.terms, part)) for part in parts])


def has_labels(workload: Workload) -> list[bool]:
    graphs = workload.dataset.graphs
    return [any(getattr(graph, kind) is not None for graph in graphs) for kind in ("node_labels", "edge_labels")]


def fit_model(workload: Workload, features: Features, kernel: Kernel, trainer: Trainer, problem: Problem) -> Model:
    """Fit on all the graphs, with the parameter that inner folds over all of them choose."""
    graphs = np.arange(len(problem.targets))
    value = validation.choose(kernel, trainer, problem, graphs, len(problem.folds))[1]
    machine = trainer.fit(kernel.grams(graphs, graphs[:0]), problem.targets, value).machine
    weights = sparse.csr_array(machine.weights)
    used = np.flatnonzero(np.diff(weights.indptr)) if weights.nnz else np.zeros(1, int)
    return Model(
        changed(workload.config, {"sampling.shots": workload.shots or None, "sweep": {}}),
        workload.embedded.shared,
        features.conditional,
        workload.connection.label,
        has_labels(workload),
        problem.classes,
        {block.name: block.columns for block in features.blocks},
        [term.fit(graphs, kernel.support(graphs)[used]) for term in kernel.terms],
        KernelMachine(weights[used], machine.offsets, machine.rule, machine.owners),
    )


def save_model(model: Model, files: results.Files) -> None:
    machine = model.machine
    manifest = {
        # Where the work ran is no part of a model, and a shared one must not name a cluster to connect to.
        "config": model.config.model_dump(mode="json", exclude={"executor", "queue"}),
        **{name: getattr(model, name) for name in ("scale", "conditional", "device", "labelled")},
        "rule": machine.rule,
        "terms": [{name: getattr(term, name) for name in ("block", "kind", "gamma", "weight")} for term in model.terms],
    }
    arrays = {"manifest": json.dumps(manifest), "offsets": machine.offsets, "owners": machine.owners}
    arrays |= results.matrix_arrays("weights", machine.weights)
    arrays |= {} if model.classes is None else {"classes": model.classes}
    arrays |= {f"{block}_columns": columns for block, columns in model.columns.items()}
    for index, term in enumerate(model.terms):
        arrays |= results.matrix_arrays(f"{term.block}_support", term.support)
        arrays |= {f"centre_{index}": term.centre, f"factor_{index}": term.factor}
    files.write_arrays(FILE_NAME, arrays)


def load_model(run: Path) -> Model:
    """From a run's folder, or from its model file."""
    path = run / FILE_NAME if run.is_dir() else run
    if not path.is_file():
        raise InputError(
            f"There is no model {path}. Name the folder that `gbs-runner run` printed for labelled graphs."
        )
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 100 * path.stat().st_size:
                raise ValueError("it unpacks to over 100 times its size")
        with np.load(path, allow_pickle=False) as arrays:
            if (version := int(arrays["format"])) > results.VERSION:
                raise InputError(f"{path} has format {version}, which is newer than this gbs-runner. Upgrade it.")
            return _from_arrays(arrays)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, IndexError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a whole gbs-runner model ({error}). Run the experiment again.") from None


def _from_arrays(arrays: Any) -> Model:
    def matrix(name: str, width: int) -> Any:
        if name in arrays:
            return arrays[name]
        data, indices, starts = (arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
        found = sparse.csr_array((data, indices, starts), (len(starts) - 1, width))
        found.check_format(full_check=True)  # compiled code trusts these indices
        return found

    manifest = json.loads(str(arrays["manifest"]))
    columns = {term["block"]: arrays[f"{term['block']}_columns"] for term in manifest["terms"]}
    supports = {block: matrix(f"{block}_support", len(own)) for block, own in columns.items()}
    terms = [
        FittedTerm(
            support=supports[own["block"]], centre=arrays[f"centre_{index}"], factor=arrays[f"factor_{index}"], **own
        )
        for index, own in enumerate(manifest["terms"])
    ]
    offsets = arrays["offsets"]
    return Model(
        load_config({key: value for key, value in manifest["config"].items() if key != "executor"}),
        classes=arrays.get("classes"),
        columns=columns,
        terms=terms,
        machine=KernelMachine(matrix("weights", len(offsets)), offsets, manifest["rule"], arrays["owners"]),
        **{name: manifest[name] for name in ("scale", "conditional", "device", "labelled")},
    )

"""Programs, samples, features and the Gram matrix, as files for other tools and machines."""

import contextlib
import re
from pathlib import Path
from typing import Any

import numpy as np

from gbs_runner.config.models import Config
from gbs_runner.devices.device import DoesNotFitError
from gbs_runner.errors import InputError
from gbs_runner.experiment import featuring, results
from gbs_runner.experiment.manifest import MANIFEST, Entry, Manifest
from gbs_runner.experiment.scoring import gbs_kernel
from gbs_runner.experiment.workload import Workload, make_workload
from gbs_runner.experiment.workspace import Workspace
from gbs_runner.features.table import Features
from gbs_runner.learning.kernels import MAX_GRAM_GRAPHS
from gbs_runner.optics.shots import Shots
from gbs_runner.queue.count_files import write_counts
from gbs_runner.queue.task import Task
from gbs_runner.text import as_csv


def export(config: Config, workspace: Workspace, folder: Path, parts: list[str], file_format: str) -> dict[str, Any]:
    """Write the parts. Paid shots are never drawn for this: they must be in the store."""
    workload = make_workload(config, workspace)
    drawable = workload.connection.profile.source == "simulator"
    has_shots = drawable or min(workload.stored()) >= workload.shots
    has_samples = has_shots and not config.features.exact and config.sampling.keep_samples
    if not parts:
        parts = ["programs"] + ["samples"] * has_samples + ["features"] * has_shots
        parts += ["gram"] * (has_shots and len(workload.dataset) <= MAX_GRAM_GRAPHS)
    if "samples" in parts and (config.features.exact or not config.sampling.keep_samples):
        raise InputError(
            "This experiment stores no samples. Set features.exact: false and sampling.keep_samples: true."
        )
    if "gram" in parts and len(workload.dataset) > MAX_GRAM_GRAPHS:
        raise InputError(f"A Gram matrix is made for up to {MAX_GRAM_GRAPHS:,} graphs. Export the features instead.")
    if parts != ["programs"] and not drawable:
        workload.require_complete()
    _refuse_foreign_files(folder)

    files = results.Files(folder)
    if parts != ["programs"]:
        _write_tables(workload, featuring.make_features(workload), files, parts, file_format)
    entries = []
    with workspace.progress.stage("Exporting", len(workload.tasks)) as advance:
        for index, task in enumerate(workload.tasks):
            entries.append(_write_graph(workload, index, task, files, parts, file_format))
            advance(1)
    connection = workload.connection
    manifest = Manifest(
        device=connection.label,
        source=connection.profile.source,
        shots=workload.shots,
        with_samples="samples" in parts,
        graphs=entries,
    )
    files.write(MANIFEST, manifest.model_dump_json(indent=1))
    return {
        "folder": str(folder),
        "graphs": len(entries),
        "parts": parts,
        "device": connection.label,
        "notes": workspace.notes,
    }


def _refuse_foreign_files(folder: Path) -> None:
    """Samples recorded elsewhere may lie here, and only the old manifest says what they are of."""
    if not any((folder / "samples").glob("*")):
        return
    with contextlib.suppress(OSError, ValueError):
        if Manifest.model_validate_json((folder / MANIFEST).read_bytes()).with_samples:
            return
    raise InputError(f"{folder / 'samples'} holds files that no export wrote. Export to another folder, or move them.")


def _write_graph(
    workload: Workload, index: int, task: Task, files: results.Files, parts: list[str], suffix: str
) -> Entry:
    program, graph = task.program, workload.dataset.graphs[index]
    stem = f"{index + 1:05d}_{re.sub(r'[^A-Za-z0-9]+', '_', task.name)[:40]}"
    entry = Entry(
        index=index,
        graph=task.name,
        adjacency=str(program.describe()["adjacency"]),
        scale=program.scale,
        displacement=program.displacement,
        modes=program.modes,
        node_modes=list(range(program.modes)),
        node_names=list(graph.node_names) if graph.node_names else None,
        samples=f"samples/{stem}.{suffix}",
    )
    if "programs" in parts:
        from gbs_runner.devices.compiler import compile_program

        device = workload.connection.device
        spec = getattr(device, "specification", None) or getattr(getattr(device, "target", None), "spec", None)
        try:
            circuit = compile_program(program, spec, name=f"gbs_{stem}", shots=max(workload.shots, 1))
        except DoesNotFitError as error:
            raise InputError(f"Graph {task.name}: {error}") from None
        entry.program, entry.squeezing = f"programs/{stem}.xbb", list(circuit.squeezing)
        entry.modes, entry.node_modes = circuit.modes, list(circuit.node_modes)
        files.write(entry.program, circuit.blackbird)
    if "samples" in parts:
        counts = np.zeros((workload.shots, entry.modes), np.int32)
        counts[:, entry.node_modes] = Shots.join(list(featuring.shots_of(workload, index))).to_dense()
        write_counts(files.folder / entry.samples, counts)
    return entry


def _write_tables(workload: Workload, features: Features, files: results.Files, parts: list[str], suffix: str) -> None:
    data, first = workload.dataset, features.blocks[0]
    names = [graph.name for graph in data.graphs]
    if "features" in parts:
        files.write_arrays("features.npz", results.feature_arrays(workload, features))
        if not first.is_sparse:
            labels = [None] * len(data) if data.labels is None else data.labels.tolist()
            rows = ([*lead, *row] for *lead, row in zip(names, labels, np.asarray(first.values).tolist(), strict=True))
            files.write("features.csv", as_csv([["graph", "label", *first.columns.tolist()], *rows]))
    if "gram" in parts:
        gram = gbs_kernel(features, workload.config).among(np.arange(len(data)))
        files.write_arrays("gram.npz", {"names": names, "gram": gram})
        if suffix == "csv":
            rows = ([name, *row] for name, row in zip(names, gram.tolist(), strict=True))
            files.write("gram.csv", as_csv([["graph", *names], *rows]))

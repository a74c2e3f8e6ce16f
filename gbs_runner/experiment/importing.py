"""Samples that were recorded on another machine."""

import hashlib
import math
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from gbs_runner.config.loading import changed
from gbs_runner.config.models import Config
from gbs_runner.errors import InputError, nearest
from gbs_runner.experiment.manifest import MANIFEST, Manifest
from gbs_runner.experiment.workload import Workload, make_workload
from gbs_runner.experiment.workspace import Workspace
from gbs_runner.graphs.readers.clicks import read_clicks
from gbs_runner.graphs.readers.files import read_text
from gbs_runner.optics.shots import Shots
from gbs_runner.queue import sample_files
from gbs_runner.queue.task import State, Task

_SAMPLE_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".txt", ".npy", ".npz")
_SHOTS_A_BATCH = 100_000


def import_samples(config: Config, workspace: Workspace, source: Path, graph: str | None) -> dict[str, Any]:
    """Store the files that a manifest names, or one file for one graph. A file that is there already adds nothing."""
    from_manifest = source.is_dir() or source.suffix.lower() == ".json"
    as_imported = changed(config, {"device.kind": "imported", "features": {"kind": "clicks"}, "sweep": {}})
    workload = make_workload(as_imported, workspace)
    if from_manifest:
        found = _files_in_manifest(source / MANIFEST if source.is_dir() else source, workload)
    else:
        task = _named_task(workload, graph)
        found = [(task, source, task.program.modes, list(range(task.program.modes)), None)]
    repeated = 0
    with workspace.progress.stage("Importing", len(found)) as advance:
        for task, path, modes, node_modes, recorded_by in found:
            counts = read_clicks(path)
            if counts.shape[1] != modes:
                raise InputError(
                    f"{path} has {counts.shape[1]} columns, and graph {task.name} has {modes} modes. "
                    "Give one row for each shot and one column for each mode, with no index column."
                )
            repeated += not _store(
                workload, task, counts[:, node_modes], {"file": path.name, "exported_from": recorded_by}
            )
            advance(1)
    if repeated:
        workspace.note(f"{repeated:,} files had been imported before, and add nothing.")
    if config.device.kind != "imported":
        workspace.note("Imported samples are kept apart from all others. To use them, add: --set device.kind=imported")
    stored = workload.stored(math.inf)
    summary = {"files": len(found), "new_shots": workspace.new_shots, "shots": sum(stored), "graphs": len(stored)}
    return summary | {"graphs_without_samples": stored.count(0), "notes": workspace.notes}


def _named_task(workload: Workload, name: str | None) -> Task:
    matches = [task for task in workload.tasks if name in (None, task.name)]
    if len(matches) == 1:
        return matches[0]
    if name is None:
        raise InputError(f"The dataset has {len(matches):,} graphs. Name one with --graph, or import a manifest.")
    guess = None if matches else nearest(name, [task.name for task in workload.tasks[:5000]])
    remedy = f"Did you mean {guess!r}?" if guess else "Use a manifest from `gbs-runner export`."
    raise InputError(f"{len(matches)} graphs of the dataset are called {name!r}. {remedy}")


def _files_in_manifest(path: Path, workload: Workload) -> list[tuple[Task, Path, int, list[int], str | None]]:
    try:
        manifest = Manifest.model_validate_json(read_text(path))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the file"
        raise InputError(f"{path} is not a manifest from `gbs-runner export`: {where}: {problem['msg']}.") from None
    found: list[tuple[Task, Path, int, list[int], str | None]] = []
    for entry in manifest.graphs:
        place = f"{path}, graph {entry.graph!r}"
        task = workload.tasks[entry.index] if 0 <= entry.index < len(workload.tasks) else None
        if task is None or task.program.describe()["adjacency"] != entry.adjacency:
            raise InputError(f"{place}: the config has another graph in that place. Use the config that exported it.")
        own = task.program
        if not (
            math.isclose(own.scale, entry.scale, rel_tol=1e-9) and math.isclose(own.displacement, entry.displacement)
        ):
            raise InputError(
                f"{place}: it was exported with scale {entry.scale:g} and displacement {entry.displacement:g}, and "
                f"the config gives {own.scale:g} and {own.displacement:g}. Use the config that exported it."
            )
        if (
            len(entry.node_modes) != own.modes
            or len({m for m in entry.node_modes if 0 <= m < entry.modes}) != own.modes
        ):
            raise InputError(f"{place}: node_modes must give each of its {own.modes} nodes a mode of its own.")
        named = path.parent / entry.samples
        if Path(entry.samples).is_absolute() or ".." in Path(entry.samples).parts:
            raise InputError(f"{place}: {entry.samples!r} lies outside the manifest's folder. Move the file into it.")
        stem = str(named).removesuffix(".gz").rpartition(".")[0]
        if file := next(filter(Path.is_file, [named, *(Path(stem + suffix) for suffix in _SAMPLE_SUFFIXES)]), None):
            found.append((task, file, entry.modes, entry.node_modes, manifest.device))
    if not found:
        example = f", such as {path.parent / manifest.graphs[0].samples}" if manifest.graphs else ""
        raise InputError(f"None of the sample files that {path} names exists{example}. Put the samples there.")
    return found


def _store(workload: Workload, task: Task, counts: np.ndarray, certificate: dict[str, object]) -> bool:
    """Add a file's shots, all or none. Returns False if the store has them already."""
    store = workload.workspace.store
    if task.program.detector == "threshold":
        counts = counts.clip(max=1)
    content = hashlib.sha256(np.ascontiguousarray(counts).data).hexdigest()[:32]
    with store.transaction():
        store.add_tasks([task], "imported", workload.workspace.name)
        batches = store.batches([task])[task.id]
        if not any(batch.job_name == content for batch in batches):
            end = sum(batch.shots for batch in batches)
            store.enqueue([task], end + len(counts), [_SHOTS_A_BATCH])
            key = store.add_certificate(certificate)
            for batch in store.batches([task])[task.id][len(batches) :]:
                store.update(batch, "import", "read", str(certificate["file"]), job_name=content, certificate=key)
        own = [batch for batch in store.batches([task])[task.id] if batch.job_name == content]
        lacking = [batch for batch in own if batch.state != State.DONE]
        for batch in lacking:
            shots = Shots.from_dense(counts[batch.first_shot - own[0].first_shot :][: batch.shots])
            store.complete([(batch, sample_files.encode(shots, task.id, batch.first_shot))], "import")
            workload.workspace.new_shots += batch.shots
    return bool(lacking)

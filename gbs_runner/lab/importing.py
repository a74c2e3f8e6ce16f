"""Samples that were recorded on another machine."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.features.kind import FeatureKind
from gbs_runner.graphs.readers.clicks import read_clicks
from gbs_runner.graphs.values import listed
from gbs_runner.lab.sample_search import SampleFile, find_files
from gbs_runner.lab.unswept import without_sweep
from gbs_runner.marks import is_marked
from gbs_runner.optics.shots import Shots
from gbs_runner.pipeline.connection import connect, importing_from
from gbs_runner.pipeline.part import Part, part_on
from gbs_runner.pipeline.plan import plan
from gbs_runner.pipeline.sources import Queued
from gbs_runner.pipeline.study import Study
from gbs_runner.progress import Progress
from gbs_runner.queue.count_files import counts_digest
from gbs_runner.queue.recordings import add_recording, certificates, sharing_a_recording, survey
from gbs_runner.queue.sample_files import decode, encode
from gbs_runner.queue.store import Store
from gbs_runner.queue.task import IMPORTED, IMPORTS, SIMULATED, SIMULATOR, Batch, State, Task
from gbs_runner.settings import Record
from gbs_runner.text import graphs_text

_NO_TASK = "0" * 32
_SURPRISE = 14  # to see none of so many expected counts has a chance below one in a million


class Imported(Record):
    """`source` is "imported" for recordings, and otherwise what simulated the shots."""

    source: str
    files: int
    new_shots: int
    shots: int
    graphs: int
    graphs_without_samples: int
    notes: list[str]


class _Checked(NamedTuple):
    """A file's shots by node. They are compressed, since every file waits in memory until all have passed."""

    file: SampleFile
    drawer: str
    shots: int
    data: bytes

    def counts(self) -> np.ndarray:
        shots = decode(self.data, Batch(0, _NO_TASK, 0, self.shots, State.DONE), len(self.file.columns))
        assert shots is not None
        return shots.to_dense()


def import_samples(study: Study, queue: Queued, source: Path, graph: str | None) -> Imported:
    """Store the files that a manifest names, or one file for one graph. If any is refused, none is stored."""
    settings, store = study.config.device, queue.store
    recorded = without_sweep(study, device=settings.recorded_as(), features=FeatureKind.of({"kind": "clicks"}))
    found = plan(recorded, store, progress=queue.progress)
    (part,), notes = found.parts, list(store.notes)
    checked = _read_all(find_files(source, graph, part), part, queue.progress)

    drawer = min((own.drawer for own in checked), key=list(IMPORTS).index)
    if left := [own.file.path.name for own in checked if own.drawer != drawer]:
        notes.append(f"{len(left):,} files ({listed(left, 3)}) hold other, simulated shots, and were left out.")
    checked = [own for own in checked if own.drawer == drawer]
    in_use = part.connection.source if store.exists and any(store.batches(part.tasks).values()) else None
    if in_use == IMPORTED and drawer != IMPORTED:
        notes.append("The experiment has recordings, so runs use those, and none of these shots.")
    connection = importing_from(connect(recorded.config, None, queue.progress, fall_back=False), drawer)
    part = part_on(part.point, connection, part.embedded, store if store.exists else None, fresh=False)
    notes += connection.notes

    columns = [_columns(store, part.tasks[own.file.graph], own, notes) for own in checked]
    queue.register(replace(found, parts=[part]))
    added = []
    with queue.progress.stage("Importing", len(checked)) as advance:
        for own, order in zip(checked, columns, strict=True):
            file = own.file
            certificate = {"file": file.path.name, "exported_from": file.manifest and file.manifest.device}
            moved = {"columns": order} if file.by_position and order != sorted(order) else {}
            added.append(add_recording(store, part.tasks[file.graph], own.counts()[:, order], certificate | moved))
            advance(1)
    notes += _repeat_notes(store, part, checked, added)
    if settings.draws:
        options = "--set device.kind=imported"
        if (chip := recorded.config.device.chip()) and "target" not in settings.model_fields_set:
            options += f" --set device.target={chip.name}"
        notes.append(f"Imported samples are kept apart from all others. To use them, add: {options}")
    stored = [
        sum(own.shots for own in batches if own.state == State.DONE) for batches in store.batches(part.tasks).values()
    ]
    return Imported(
        source=drawer,
        files=len(checked),
        new_shots=sum(added),
        shots=sum(stored),
        graphs=len(stored),
        graphs_without_samples=stored.count(0),
        notes=notes,
    )


def _read_all(files: Sequence[SampleFile], part: Part, progress: Progress) -> list[_Checked]:
    checked, unseen = [], []
    with progress.stage("Reading samples", len(files)) as advance:
        for file in files:
            task = part.tasks[file.graph]
            counts = read_clicks(file.path, _column_names(file, part))
            if counts.shape[1] != file.modes:
                raise InputError(
                    f"{file.path} has {counts.shape[1]} columns, and graph {task.name} has {file.modes} modes. "
                    "Give one row for each shot and one column for each mode, with no index column."
                )
            drawer, counts = _drawer(file, counts), counts[:, file.columns]
            counts = counts.clip(max=1) if task.program.detector == "threshold" else counts
            unseen.append(_unseen_multiples(counts, part))
            checked.append(_Checked(file, drawer, len(counts), encode(Shots.from_dense(counts), _NO_TASK, 0)))
            advance(1)
    _require_counts(files, unseen)
    return checked


def _column_names(file: SampleFile, part: Part) -> list[str] | None:
    """The node of each column, where every column has one. A header of these names then decides their order."""
    names = part.embedded.graphs[file.graph].node_names
    return [names[node] for node in np.argsort(file.columns)] if names and len(names) == file.modes else None


def _drawer(file: SampleFile, counts: np.ndarray) -> str:
    """The simulator or the emulator, if the file's mark or its manifest shows that one of them drew the shots."""
    manifest, named = file.manifest, None
    if manifest and manifest.format == 1:  # which marked nothing, so only the name tells
        names = {Path(entry.samples).name for entry in manifest.graphs}
        named = manifest.source if manifest.with_samples and file.path.name in names else None
    elif manifest:
        named = manifest.exported.get(counts_digest(counts))
    if named is not None and named in SIMULATED:
        return named
    return SIMULATOR if is_marked(file.path) else IMPORTED


def _repeat_notes(store: Store, part: Part, checked: Sequence[_Checked], added: Sequence[int]) -> Iterator[str]:
    if repeated := added.count(0):
        yield f"{repeated:,} files had been imported before, and add nothing."
    if grown := sum(0 < new < own.shots for new, own in zip(added, checked, strict=True)):
        yield f"{grown:,} files hold rows that had been imported before. Only their other rows are added."
    if sharing := sharing_a_recording(store, part.tasks):
        yield (
            f"{graphs_text(len(sharing))} ({listed(sharing, 3)}) hold the same shots as another graph. Check that "
            "each file went to the graph that it was recorded for."
        )


def _columns(store: Store, task: Task, checked: _Checked, notes: list[str]) -> list[int]:
    """The column of the counts for each of the task's modes. Raises InputError for an edited copy of a recording.

    Reordering a graph's rows renumbers its nodes, but not the columns of a file that was imported before.
    """
    file, counts, nodes = checked.file, checked.counts(), list(range(task.program.modes))
    present = nodes if task.node_modes is None else np.argsort(task.node_modes).tolist()
    earlier = [origin.get("columns", nodes) for own in certificates(store, task).values() for origin in own]
    others = [own for own in dict.fromkeys(map(tuple, earlier)) if file.by_position and list(own) != present]
    for columns in (present, *map(list, others)):
        if any(survey(store, task, counts[:, columns], file.path.name)):
            return columns
    if others:
        notes.append(
            f"The nodes of graph {task.name} have been reordered since an earlier import, and the columns of "
            f"{file.path.name} were taken in their present order. A header of node names overrides that."
        )
    return present


def _unseen_multiples(counts: np.ndarray, part: Part) -> float:
    """If no count passes 1, about the fewest such counts that photon counters would have given at these click rates.

    A mode that clicks with a chance p has more than one photon with a chance of about p² in thermal light, and more in
    squeezed light. In coherent light it is half of that.
    """
    config, noise = part.point.config, part.noise
    if config.device.detector == "threshold" or noise.max_count == 1 or counts.max() > 1:
        return 0.0
    coherent = np.any(config.embedding.displacement) or np.any(noise.dark_counts)
    return float(len(counts) * np.square(counts.mean(axis=0)).sum()) / (2 if coherent else 1)


def _require_counts(files: Sequence[SampleFile], unseen: Sequence[float]) -> None:
    worst = int(np.argmax(unseen))
    if unseen[worst] > _SURPRISE + math.log(len(files)) or (all(unseen) and sum(unseen) > _SURPRISE):
        raise InputError(
            f"{files[worst].path} holds only 0 and 1, and the experiment has device.detector: pnr. At these click "
            f"rates, photon counters would have given about {sum(unseen):,.0f} higher counts. Nothing was imported. "
            "If the detectors only click, set device.detector: threshold, and features of kind clicks or labelled."
        )

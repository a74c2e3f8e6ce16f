"""Samples that were recorded on another machine."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gbs_runner.errors import InputError, nearest
from gbs_runner.features.kind import FeatureKind
from gbs_runner.graphs.readers.clicks import read_clicks
from gbs_runner.lab.manifest import MANIFEST, Entry, Manifest, manifest_in, match_graphs, read_manifest
from gbs_runner.lab.unswept import without_sweep
from gbs_runner.marks import is_marked
from gbs_runner.optics.shots import Shots
from gbs_runner.pipeline.part import Part
from gbs_runner.pipeline.plan import plan
from gbs_runner.pipeline.sources import Queued
from gbs_runner.pipeline.study import Study
from gbs_runner.queue.count_files import SIMULATED, counts_digest
from gbs_runner.queue.recordings import add_recording
from gbs_runner.queue.sample_files import decode, encode
from gbs_runner.queue.task import Batch, State
from gbs_runner.settings import Record

_SAMPLE_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".txt", ".npy", ".npz")
_SURPRISE = 14  # to see none of so many expected counts has a chance below one in a million


class Imported(Record):
    files: int
    new_shots: int
    shots: int
    graphs: int
    graphs_without_samples: int
    notes: list[str]


class _File(NamedTuple):
    """A file of the graph at `graph`, with `modes` columns, of which `columns[i]` is node i."""

    path: Path
    graph: int
    modes: int
    columns: list[int]
    manifest: Manifest | None


def import_samples(study: Study, queue: Queued, source: Path, graph: str | None) -> Imported:
    """Store the files that a manifest names, or one file for one graph. If any is refused, none is stored."""
    settings, store = study.config.device, queue.store
    recorded = without_sweep(study, device=settings.recorded_as(), features=FeatureKind.of({"kind": "clicks"}))
    found = plan(recorded, store, progress=queue.progress)
    (part,), notes = found.parts, list(store.notes)
    if source.is_dir() or source.suffix.lower() == ".json":
        if graph is not None:
            raise InputError(f"--graph {graph} is for a single file, and {source} has a manifest. Give only one.")
        files = _files_in_manifest(source / MANIFEST if source.is_dir() else source, part)
    else:
        files = [_single_file(source, _named_graph(part, graph), part)]

    checked, unseen = [], []
    with queue.progress.stage("Reading samples", len(files)) as advance:
        for file in files:
            task, counts = part.tasks[file.graph], _read(file, part)
            unseen.append(_unseen_multiples(counts, part))
            # Compressed, since every file waits in memory until all have passed.
            data = encode(Shots.from_dense(task.from_nodes(counts)), task.id, 0)
            checked.append((file, Batch(0, task.id, 0, len(counts), State.DONE), data))
            advance(1)
    _require_counts(files, unseen)

    queue.register(found)
    added = []
    with queue.progress.stage("Importing", len(files)) as advance:
        for file, batch, data in checked:
            task = part.tasks[file.graph]
            shots = decode(data, batch, task.program.modes)
            assert shots is not None
            certificate: dict[str, object] = {
                "file": file.path.name,
                "exported_from": file.manifest and file.manifest.device,
            }
            added.append((add_recording(store, task, shots.to_dense(), certificate), batch.shots))
            advance(1)
    if repeated := sum(new == 0 for new, _ in added):
        notes.append(f"{repeated:,} files had been imported before, and add nothing.")
    if grown := sum(0 < new < rows for new, rows in added):
        notes.append(f"{grown:,} files hold rows that had been imported before. Only their other rows are added.")
    if settings.draws:
        options = "--set device.kind=imported"
        if (chip := recorded.config.device.chip()) and "target" not in settings.model_fields_set:
            options += f" --set device.target={chip.name}"
        notes.append(f"Imported samples are kept apart from all others. To use them, add: {options}")
    stored = [
        sum(own.shots for own in batches if own.state == State.DONE) for batches in store.batches(part.tasks).values()
    ]
    return Imported(
        files=len(files),
        new_shots=sum(new for new, _ in added),
        shots=sum(stored),
        graphs=len(stored),
        graphs_without_samples=stored.count(0),
        notes=notes,
    )


def _named_graph(part: Part, name: str | None) -> int:
    """By its name or, failing that, by its number from 1."""
    names = [task.name for task in part.tasks]
    matches = [index for index, own in enumerate(names) if name in (None, own)]
    if len(matches) == 1:
        return matches[0]
    if name is None:
        raise InputError(f"The dataset has {len(matches):,} graphs. Name one with --graph, or import a manifest.")
    if not matches and name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    guess = None if matches else nearest(name, names[:5000])
    remedy = f"Did you mean {guess!r}?" if guess else f"Give a graph's name, or its number from 1 to {len(names):,}."
    raise InputError(f"{len(matches)} graphs of the dataset are called {name!r}. {remedy}")


def _single_file(path: Path, graph: int, part: Part) -> _File:
    modes, folder = part.tasks[graph].program.modes, path.resolve().parent
    return _File(path, graph, modes, list(range(modes)), manifest_in(folder) or manifest_in(folder.parent))


def _files_in_manifest(path: Path, part: Part) -> list[_File]:
    manifest = read_manifest(path)
    present = [(entry, file) for entry in manifest.graphs if (file := _file_of(entry, path))]
    if not present:
        example = f", such as {path.parent / manifest.graphs[0].samples}" if manifest.graphs else ""
        raise InputError(f"None of the sample files that {path} names exists{example}. Put the samples there.")
    matches = match_graphs([entry for entry, _ in present], part.embedded.graphs, part.programs, path)
    return [
        _File(file, graph, entry.modes, columns, manifest)
        for (entry, file), (graph, columns) in zip(present, matches, strict=True)
    ]


def _file_of(entry: Entry, manifest: Path) -> Path | None:
    place, named = f"{manifest}, graph {entry.graph!r}", manifest.parent / entry.samples
    if Path(entry.samples).is_absolute() or ".." in Path(entry.samples).parts:
        raise InputError(f"{place}: {entry.samples!r} lies outside the manifest's folder. Move the file into it.")
    stem = str(named).removesuffix(".gz").rpartition(".")[0]
    files = list(filter(Path.is_file, dict.fromkeys([named, *(Path(stem + suffix) for suffix in _SAMPLE_SUFFIXES)])))
    if len(files) > 1:
        raise InputError(
            f"{place}: {' and '.join(file.name for file in files)} could each be its samples. Nothing was imported. "
            "Keep only the recording, or export to a new folder with --programs alone and move the recordings there."
        )
    return files[0] if files else None


def _read(file: _File, part: Part) -> np.ndarray:
    """The counts by node, as the experiment's detectors give them."""
    counts, task = read_clicks(file.path), part.tasks[file.graph]
    if _is_simulated(file, counts):
        raise InputError(
            f"{file.path} holds shots that gbs-runner simulated, and `import` stores only recorded ones. Nothing was "
            "imported. Export to a new folder with --programs alone, and put your machine's samples there. "
            "Simulated shots need no import: `run` draws them again."
        )
    if counts.shape[1] != file.modes:
        raise InputError(
            f"{file.path} has {counts.shape[1]} columns, and graph {task.name} has {file.modes} modes. "
            "Give one row for each shot and one column for each mode, with no index column."
        )
    counts = counts[:, file.columns]
    return counts.clip(max=1) if task.program.detector == "threshold" else counts


def _is_simulated(file: _File, counts: np.ndarray) -> bool:
    manifest = file.manifest
    if is_marked(file.path):
        return True
    if manifest is None:
        return False
    if manifest.format == 1:  # which marked nothing, so only the name tells
        named = {Path(entry.samples).name for entry in manifest.graphs}
        return manifest.with_samples and manifest.source in SIMULATED and file.path.name in named
    return manifest.exported.get(counts_digest(counts)) in SIMULATED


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


def _require_counts(files: Sequence[_File], unseen: Sequence[float]) -> None:
    worst = int(np.argmax(unseen))
    if unseen[worst] > _SURPRISE + math.log(len(files)) or (all(unseen) and sum(unseen) > _SURPRISE):
        raise InputError(
            f"{files[worst].path} holds only 0 and 1, and the experiment has device.detector: pnr. At these click "
            f"rates, photon counters would have given about {sum(unseen):,.0f} higher counts. Nothing was imported. "
            "If the detectors only click, set device.detector: threshold, and features of kind clicks or labelled."
        )

"""Programs, samples, features and the Gram matrix, as files for other tools and machines."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gbs_runner.devices.device import DoesNotFitError
from gbs_runner.devices.program import Program
from gbs_runner.errors import InputError
from gbs_runner.features.table import Features
from gbs_runner.files import require_replaceable, write_file
from gbs_runner.lab.manifest import MANIFEST, Entry, Manifest, manifest_in
from gbs_runner.lab.unswept import without_sweep
from gbs_runner.learning.limits import MAX_GRAM_GRAPHS
from gbs_runner.optics.shots import Shots
from gbs_runner.pipeline.gate import Consent
from gbs_runner.pipeline.part import Part
from gbs_runner.pipeline.plan import plan
from gbs_runner.pipeline.sources import Queued, execute
from gbs_runner.pipeline.study import Study
from gbs_runner.queue import count_files
from gbs_runner.settings import Record
from gbs_runner.text import as_csv
lazy from gbs_runner.devices.compiler import compile_for
lazy from gbs_runner.pipeline.featurize import featurize, gbs_kernel
lazy from gbs_runner.pipeline.saving import feature_arrays, npz_bytes

_PURPOSE = "an export"


class Exported(Record):
    folder: str
    graphs: int
    parts: list[str]
    device: str
    notes: list[str]


def export(study: Study, queue: Queued, folder: Path, contents: Sequence[str], suffix: str) -> Exported:
    """Write the contents, or by default all that can be had. It buys no shot, and replaces no one else's file."""
    if folder.is_file():
        raise InputError(f"{folder} is a file, and an export is a folder. Name another.")
    queue = replace(queue, consent=Consent(pay=False))
    found = plan(without_sweep(study), queue.store, executor=queue.executor, progress=queue.progress)
    (part,), notes = found.parts, list(found.notes)
    contents = _contents(part, contents, part.connection.simulates or not queue.work(found).missing())
    if contents != ["programs"] and not part.connection.simulates:
        queue.work(found).require_complete()

    scripts = dict[str, str]()
    with queue.progress.stage("Compiling", len(part.embedded.graphs)) as advance:
        entries = []
        for index, program in enumerate(part.programs):
            entries.append(_entry(part, index, program, suffix, scripts if "programs" in contents else None))
            advance(1)
    tables = [f"{name}.{own}" for name in ("features", "gram") if name in contents for own in ("npz", "csv")]
    for name in [MANIFEST, *scripts, *tables]:
        require_replaceable(folder / name, _PURPOSE)
    earlier = _earlier_export(folder, entries, rewritten="samples" in contents)

    if contents != ["programs"]:
        counts = execute(found, queue)
        notes += counts.notes
        if tables:
            _write_tables(part, featurize(part, counts, queue.executor), folder, contents, suffix)
    for name, script in scripts.items():
        write_file(folder / name, script, _PURPOSE)
    source = part.connection.source
    if "samples" in contents:
        whole = _unselected(part)
        with queue.progress.stage("Exporting", len(entries)) as advance:
            for entry in entries:
                shots = Shots.join(list(queue.shots(whole, entry.index)))
                dense = np.zeros((len(shots), entry.modes), np.int32)
                dense[:, entry.node_modes] = shots.to_dense()
                count_files.write_counts(folder / entry.samples, dense, source)
                earlier[count_files.counts_digest(dense)] = source
                advance(1)
    label, with_samples = part.connection.label, "samples" in contents
    manifest = Manifest(
        device=label, source=source, shots=part.shots, with_samples=with_samples, exported=earlier, graphs=entries
    )
    write_file(folder / MANIFEST, manifest.model_dump_json(indent=1), _PURPOSE)
    return Exported(folder=str(folder), graphs=len(entries), parts=contents, device=label, notes=notes)


def _unselected(part: Part) -> Part:
    """Recorded shots leave whole. A selection would be taken for a recording of its own when it is imported."""
    if part.kept_total is None:
        return part
    config = part.point.config
    config = config.model_copy(update={"sampling": config.sampling.model_copy(update={"photons": None})})
    return replace(part, point=replace(part.point, config=config))


def _contents(part: Part, asked: Sequence[str], has_shots: bool) -> list[str]:
    few = len(part.embedded.graphs) <= MAX_GRAM_GRAPHS
    if "samples" in asked and part.kind.exact:
        raise InputError("This experiment computes its features, and has no samples. Set features.exact: false.")
    if "gram" in asked and not few:
        raise InputError(f"A Gram matrix is made for up to {MAX_GRAM_GRAPHS:,} graphs. Export the features instead.")
    has_samples = has_shots and not part.kind.exact and part.point.config.sampling.keep_samples
    usual = {"programs": True, "samples": has_samples, "features": has_shots, "gram": has_shots and few}
    return list(asked) or [name for name, possible in usual.items() if possible]


def _entry(part: Part, index: int, program: Program, suffix: str, scripts: dict[str, str] | None) -> Entry:
    """The graph's place in the manifest. Its Blackbird script is added to `scripts`, if they are wanted."""
    graph = part.embedded.graphs[index]
    stem = f"{index + 1:05d}_{re.sub(r'[^A-Za-z0-9]+', '_', graph.name)[:40]}"
    entry = Entry(
        index=index,
        graph=graph.name,
        adjacency=str(program.describe()["adjacency"]),
        scale=program.scale,
        displacement=np.asarray(program.displacement).tolist(),
        modes=program.modes,
        node_modes=list(range(program.modes)),
        node_names=list(graph.node_names) if graph.node_names else None,
        samples=f"samples/{stem}.{suffix}",
    )
    if scripts is None:
        return entry
    try:
        circuit = compile_for(part.connection.device, program, name=f"gbs_{stem}", shots=max(part.shots, 1))
    except DoesNotFitError as error:
        raise InputError(f"Graph {graph.name}: {error}") from None
    scripts[name := f"programs/{stem}.xbb"] = circuit.blackbird
    placed = {"modes": circuit.modes, "node_modes": list(circuit.node_modes), "squeezing": list(circuit.squeezing)}
    return entry.model_copy(update=placed | {"program": name})


def _earlier_export(folder: Path, entries: list[Entry], *, rewritten: bool) -> dict[str, str]:
    """What drew the samples exported here before. Refuses a folder whose files a new manifest would belie."""
    files = sorted(file for file in (folder / "samples").glob("*") if not file.name.startswith("."))
    try:
        for file in files:
            require_replaceable(file, count_files.PURPOSE)
    except InputError:
        raise InputError(
            f"{folder / 'samples'} holds files that no export wrote, or that have changed since, such as {file.name}. "
            "They may be recordings, which only the manifest ties to their graphs. Export to another folder."
        ) from None
    if (earlier := manifest_in(folder)) is None:
        return {}

    def meaning(entry: Entry) -> tuple[object, ...]:
        return entry.samples, entry.adjacency, entry.scale, entry.displacement, entry.modes, *entry.node_modes

    same = {meaning(entry) for entry in earlier.graphs}
    covered = {folder / entry.samples for entry in entries if rewritten or meaning(entry) in same}
    if stale := [file for file in files if file not in covered]:
        raise InputError(
            f"{stale[0]} is from an export of other graphs, scales or formats, and would be taken for this one's. "
            f"Export to another folder, or delete {folder / 'samples'}."
        )
    return dict(earlier.exported)


def _write_tables(part: Part, features: Features, folder: Path, contents: Sequence[str], suffix: str) -> None:
    data, first = part.point.dataset, features.blocks[0]
    names = [graph.name for graph in data.graphs]
    if "features" in contents:
        write_file(folder / "features.npz", npz_bytes(feature_arrays(part, features)), _PURPOSE)
        if not first.is_sparse:
            labels = [None] * len(data) if data.labels is None else data.labels.tolist()
            rows = ([*lead, *row] for *lead, row in zip(names, labels, np.asarray(first.values).tolist(), strict=True))
            write_file(folder / "features.csv", as_csv([["graph", "label", *first.columns.tolist()], *rows]), _PURPOSE)
    if "gram" in contents:
        gram = gbs_kernel(features, part.point.config).among(np.arange(len(data)))
        write_file(folder / "gram.npz", npz_bytes({"names": names, "gram": gram}), _PURPOSE)
        if suffix == "csv":
            rows = ([name, *row] for name, row in zip(names, gram.tolist(), strict=True))
            write_file(folder / "gram.csv", as_csv([["graph", *names], *rows]), _PURPOSE)

"""Which files an import means, and the graph and the modes of each."""

from pathlib import Path
from typing import NamedTuple

from gbs_runner.errors import InputError, nearest
from gbs_runner.lab.manifest import MANIFEST, Entry, Manifest, manifest_in, match_graphs, read_manifest
from gbs_runner.pipeline.part import Part

_SAMPLE_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".txt", ".npy", ".npz")


class SampleFile(NamedTuple):
    """A file of the graph at `graph`, with `modes` columns, of which `columns[i]` is node i."""

    path: Path
    graph: int
    modes: int
    columns: list[int]
    manifest: Manifest | None
    by_position: bool = False  # no manifest names it, so the columns are taken for the nodes in their present order


def find_files(source: Path, graph: str | None, part: Part) -> list[SampleFile]:
    """Those that a manifest names, or the one file, for the graph with this name or number."""
    if not (source.is_dir() or source.suffix.lower() == ".json"):
        return [_single_file(source, graph, part)]
    if graph is not None:
        raise InputError(f"--graph {graph} is for a single file, and {source} has a manifest. Give only one.")
    if source.is_dir() and not (source / MANIFEST).exists():
        raise InputError(
            f"{source} has no {MANIFEST} to tie its files to graphs. Name the folder that `gbs-runner export` wrote, "
            "or import each file with --graph."
        )
    return _files_in_manifest(source / MANIFEST if source.is_dir() else source, part)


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


def _single_file(path: Path, graph: str | None, part: Part) -> SampleFile:
    """A file in an exported folder keeps the graph and the modes that the manifest gives it."""
    folder = path.resolve().parent
    manifest = manifest_in(folder) or manifest_in(folder.parent)
    for entry in manifest.graphs if manifest else ():
        if _stem(folder.parent / entry.samples) == _stem(folder / path.name):
            ((index, columns),) = match_graphs([entry], part.embedded.graphs, part.programs, folder.parent / MANIFEST)
            if graph is not None and _named_graph(part, graph) != index:
                raise InputError(f"--graph is {graph}, and the manifest gives {path} to graph {entry.graph!r}.")
            return SampleFile(path, index, entry.modes, columns, manifest)
    index = _named_graph(part, graph)
    modes = part.tasks[index].program.modes
    return SampleFile(path, index, modes, list(range(modes)), manifest, by_position=True)


def _stem(path: Path) -> str:
    return str(path).removesuffix(".gz").rpartition(".")[0]


def _files_in_manifest(path: Path, part: Part) -> list[SampleFile]:
    manifest = read_manifest(path)
    present = [(entry, file) for entry in manifest.graphs if (file := _file_of(entry, path))]
    if not present:
        example = f", such as {path.parent / manifest.graphs[0].samples}" if manifest.graphs else ""
        raise InputError(f"None of the sample files that {path} names exists{example}. Put the samples there.")
    matches = match_graphs([entry for entry, _ in present], part.embedded.graphs, part.programs, path)
    return [
        SampleFile(file, graph, entry.modes, columns, manifest)
        for (entry, file), (graph, columns) in zip(present, matches, strict=True)
    ]


def _file_of(entry: Entry, manifest: Path) -> Path | None:
    place, named = f"{manifest}, graph {entry.graph!r}", manifest.parent / entry.samples
    if Path(entry.samples).is_absolute() or ".." in Path(entry.samples).parts:
        raise InputError(f"{place}: {entry.samples!r} lies outside the manifest's folder. Move the file into it.")
    stem = _stem(named)
    files = list(filter(Path.is_file, dict.fromkeys([named, *(Path(stem + suffix) for suffix in _SAMPLE_SUFFIXES)])))
    if len(files) > 1:
        raise InputError(
            f"{place}: {' and '.join(file.name for file in files)} could each be its samples. Nothing was imported. "
            "Keep only the recording, or export to a new folder with --programs alone and move the recordings there."
        )
    return files[0] if files else None

"""A folder of graph files, perhaps with a table of labels."""

import re
from dataclasses import replace
from pathlib import Path

from gbs_runner.errors import InputError
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers import FORMAT_OF_SUFFIX, TABLE_SUFFIXES, read_file
from gbs_runner.graphs.readers.files import stem_of, suffix_of
from gbs_runner.graphs.readers.reading import Reading
from gbs_runner.graphs.readers.tu import is_tu
from gbs_runner.graphs.values import listed, simplified

_LABEL_TABLE = re.compile(r"(?i)(.*[-_ .])?(labels|classes|targets|metadata)|label|class|target|y")
_ABOUT = r"(?i)[.~]|__MACOSX|readme|licen[cs]e|credit|citation|notes\.|(meta(data)?|info|config|.*schema)\.json"


def read_folder(folder: Path, options: DatasetOptions, table: Path | None) -> tuple[Reading, list[Path]]:
    """The graphs in the natural order of their files' names, and the files that look like a table of labels."""
    entries = sorted((entry for entry in folder.iterdir() if not re.match(_ABOUT, entry.name)), key=_natural_order)
    others = [entry for entry in entries if table is None or entry.resolve() != table.resolve()]
    files = [entry for entry in others if entry.is_file()]
    tables = [file for file in files if suffix_of(file) in TABLE_SUFFIXES]
    graph_files = [file for file in files if FORMAT_OF_SUFFIX.get(suffix_of(file)) not in (None, "tabular", "tu")]
    if options.format:
        of_format = [file for file in graph_files if FORMAT_OF_SUFFIX[suffix_of(file)] == options.format]
        graph_files = of_format or [file for file in files if suffix_of(file) not in FORMAT_OF_SUFFIX]
    evident = [file for file in tables if _LABEL_TABLE.fullmatch(stem_of(file))]
    if not graph_files:
        graph_files = [file for file in tables if file not in evident]
    elif not evident and len(tables) == 1:
        evident = tables
    if not graph_files:
        inner = [entry for entry in entries if entry.is_dir() and is_tu(entry)]
        if len(inner) == 1:  # unzipping NAME.zip often gives NAME/NAME/
            return read_file(inner[0], options, "tu"), []
        found = listed(entry.name for entry in entries) or "nothing"
        raise InputError(f"{folder} holds no graph files. It holds {found}. Name their folder, or set `format`.")

    reading = _concatenate(folder, {file: read_file(file, options) for file in graph_files})
    _check_edge_labels(reading, options)
    read = {*graph_files, *(evident if table is None else ())}
    if unread := [entry.name for entry in others if entry not in read]:
        reading.notes.append(f"Not read: {listed(unread)}.")
    return reading, evident


def _check_edge_labels(reading: Reading, options: DatasetOptions) -> None:
    """An edge list's column `label` that is constant in each file may be the class, which would give itself away."""
    for name in reading.used if options.edge_label is None else ():
        cells = reading.columns.get(name, [""])
        is_on_edges = any(graph.edge_labels is not None for graph in reading.graphs)
        if simplified(name) == "label" and is_on_edges and all(cells) and len(set(cells)) > 1:
            raise InputError(
                f"{reading.path}: {name!r} has one value in each file, such as {cells[0]!r} in {reading.places[0]}. "
                f"Set `label: {name}` if it is the graph's class, or `edge_label: {name}` if it labels the edges."
            )


def _natural_order(path: Path) -> tuple[list[str], str]:
    """Sorts 2.gml before 10.gml."""
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", path.name.lower())], path.name


def _concatenate(folder: Path, readings: dict[Path, Reading]) -> Reading:
    whole = Reading(folder)
    records = []
    for file, reading in readings.items():
        alone, start = len(reading.graphs) == 1, len(whole.graphs)
        for row, (graph, place) in enumerate(zip(reading.graphs, reading.places, strict=True)):
            # A file of one graph gives it its name, by which the table of labels knows it.
            graph = replace(graph, name=stem_of(file)) if alone else graph
            whole.add(graph, file.name if alone else f"{file.name}, {place}", *reading.rejected.get(row, ()))
            records.append({name: cells[row] for name, cells in reading.columns.items()})
        whole.networks |= {start + row: network for row, network in reading.networks.items()}
        whole.notes += reading.notes
        whole.used |= reading.used
        whole.labels = whole.labels or reading.labels
    whole.set_columns(records)
    return whole

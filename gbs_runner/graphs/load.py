"""`load_dataset`: from a name or a path to graphs, labels and an account of what was left out."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from gbs_runner.errors import InputError, nearest
from gbs_runner.graphs import columns
from gbs_runner.graphs.dataset import Dataset, Excluded, Target
from gbs_runner.graphs.filters import Selection, filter_structure
from gbs_runner.graphs.memory import add_labels, read_memory
from gbs_runner.graphs.named import find_named, is_name
from gbs_runner.graphs.networks import from_networks, measurements_apart
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers import read_file
from gbs_runner.graphs.readers.files import explained, stem_of
from gbs_runner.graphs.readers.folder import read_folder
from gbs_runner.graphs.readers.label_table import join_label_table
from gbs_runner.graphs.readers.reading import Reading
from gbs_runner.graphs.readers.tu import is_tu
from gbs_runner.graphs.values import find_name, listed, simplified
lazy from gbs_runner.settings import meanings


def load_dataset(source: Any, *, labelled: bool = True, **options: Any) -> Dataset:
    """Read graphs and their labels.

    Args:
        source: A file, a folder, the name of a TU dataset such as "MUTAG", a pandas or polars table, a Dataset, or
            a sequence of graphs or SMILES.
        labelled: False leaves labels, groups and the split aside, so that no graph is excluded for them.
        **options: The fields of `DatasetOptions`. `labels` may also be the values themselves.

    Raises:
        InputError: The source cannot be read, an option does not fit it, or no graph is left.
    """
    values = None if isinstance(options.get("labels"), str | os.PathLike) else options.pop("labels", None)
    settings = _validate(options)
    if not isinstance(source, str | os.PathLike):
        name = source.name if isinstance(source, Dataset) else "graphs"
        reading, settings = read_memory(source, settings)
        tables = [] if settings.labels is None else [Path(settings.labels)]
    elif not str(source):
        raise InputError("A dataset's source is empty. Give a name or a path.")
    else:
        with explained(Path(source)):
            path = _locate(source, settings)
            reading, tables = _read(path, settings)
            name = path.resolve().name if path.is_dir() else stem_of(path)
    _finish_graphs(reading, settings)
    if labelled and values is not None:
        add_labels(reading, values)
        settings = settings.model_copy(update={"label": None})
    elif labelled and len(tables) > 1:
        names = listed(file.name for file in tables)
        raise InputError(f"{reading.path} has several tables of labels: {names}. Name one with `labels`.")
    elif labelled and tables:
        join_label_table(reading, tables[0], settings)
    _name_graphs(reading, settings, strict=labelled)
    selection = Selection(reading)
    labelled &= bool(selection.kept.any())
    # A Dataset may have been through the same filters before.
    filter_structure(selection, settings, strict=labelled and not isinstance(source, Dataset))
    return _dataset(name, selection, settings, labelled)


def _validate(options: dict[str, Any]) -> DatasetOptions:
    try:
        return DatasetOptions(
            **{key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in options.items()}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        key, known = str(problem["loc"][0]), DatasetOptions.model_fields
        if key in known:
            reason = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"`{key}` cannot be {options[key]!r}: {reason}. {meanings(DatasetOptions)[key]}") from None
        guess = nearest(key, known)
        remedy = f"Did you mean `{guess}`?" if guess else f"The options are {', '.join(known)}."
        raise InputError(f"A dataset has no option `{key}`. {remedy}") from None


def _locate(source: str | os.PathLike, options: DatasetOptions) -> Path:
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path's own raises for a file called "~x")
    if path.exists():
        return path
    if isinstance(source, str) and is_name(source):
        return find_named(source, options.folder)
    guess = nearest(path.name, [file.name for file in path.parent.iterdir()]) if path.parent.is_dir() else None
    raise InputError(
        f"There is no file or folder {path}. " + (f"Did you mean {guess}?" if guess else "Check the path.")
    )


def _read(path: Path, options: DatasetOptions) -> tuple[Reading, list[Path]]:
    """The source's graphs, and the files that could be its table of labels."""
    table, found = None, list[Path]()
    if options.labels is not None:
        table = Path(options.labels)
        beside = (path if path.is_dir() else path.parent) / table
        table = beside if beside.exists() and not table.exists() else table
    if options.format == "tu" or (options.format is None and is_tu(path)):
        reading = read_file(path, options, "tu")
    elif path.is_dir():
        reading, found = read_folder(path, options, table)
    else:
        reading = read_file(path, options)
    return reading, [table] if table else found


def _finish_graphs(reading: Reading, options: DatasetOptions) -> None:
    """Make the choices that must be the same for all graphs, whichever file each came from."""
    names = [reading.graphs[row].name for row in reading.networks]
    built = from_networks(list(reading.networks.values()), names, options, reading.notes, reading.path)
    for row, graph in zip(reading.networks, built, strict=True):
        reading.graphs[row] = graph
    reading.graphs = measurements_apart(reading.graphs, reading.notes)


def _name_graphs(reading: Reading, options: DatasetOptions, *, strict: bool) -> None:
    if options.id is not None and (strict or simplified(options.id) in map(simplified, reading.columns)):
        names = reading.columns[find_name(options.id, reading.columns, "id", reading.path)]
        reading.graphs = [
            replace(graph, name=own or graph.name) for graph, own in zip(reading.graphs, names, strict=True)
        ]


def _dataset(name: str, selection: Selection, options: DatasetOptions, labelled: bool) -> Dataset:
    reading = selection.reading
    labels, groups, split = {}, None, None
    if labelled:
        labels = columns.read_labels(selection, options)
        groups = None if options.group is None else columns.read_groups(reading, options.group)
        split = None if options.split is None else columns.read_split(selection, options.split)
        if unused := [column for column in columns.unused_columns(reading, options) if column not in labels]:
            reading.notes.append(f"Columns that are not used: {listed(unused, 30)}.")
    rows, excluded = np.flatnonzero(selection.kept), selection.excluded + reading.strays
    if not len(rows):
        raise InputError(_nothing_left(reading.path, excluded))
    targets = [
        Target(label, np.flatnonzero(present[rows]), values[selection.kept & present])
        for label, (values, present) in labels.items()
    ]
    only = targets.pop() if len(targets) == 1 else None
    return Dataset(
        name,
        [reading.graphs[row] for row in rows.tolist()],
        labels=only.values if only else None,
        label_name=only.name if only else None,
        groups=None if groups is None else groups[rows],
        split=None if split is None else split[rows],
        excluded=excluded,
        notes=list(dict.fromkeys(reading.notes)),
        several=targets,
        rows=rows,
        columns={title: cells for title, cells in reading.columns.items() if title not in reading.added},
    )


def _nothing_left(source: object, excluded: list[Excluded]) -> str:
    if not excluded:
        return f"{source} holds no graphs. Check that it is the right one."
    counts = "; ".join(f"{reason} ({count:,})" for reason, count in Counter(item.reason for item in excluded).items())
    example = ", ".join(filter(None, (repr(excluded[0].name[:60]), excluded[0].place, excluded[0].detail)))
    source = source.replace("The ", "the ", 1) if isinstance(source, str) else source  # "The table"
    return f"No graph of {source} is left: {counts}. The first is {example}. Check the data and the filters."

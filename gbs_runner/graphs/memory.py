"""A dataset's source that is already in memory: a table, a Dataset, or a sequence of graphs."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.convert import is_a, is_graph_object, items_of, read_objects
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.reading import Reading
from gbs_runner.graphs.values import cells_of
lazy from gbs_runner.graphs.readers.frames import frame_table
lazy from gbs_runner.graphs.readers.tabular import read_table


def read_memory(source: Any, options: DatasetOptions) -> tuple[Reading, DatasetOptions]:
    """The source's rows, and the options with which to choose among them."""
    if isinstance(source, Dataset):
        return _of_dataset(source, options)
    columns = {}
    if _is_frame(source):
        columns = {str(name): source[name] for name in source.columns}
        held = [name for name, cells in columns.items() if any(map(is_graph_object, list(cells[:20])))]
        if not held or options.smiles in columns:
            return read_table(frame_table(source), options), options
        source = columns.pop(held[0])
    items = items_of(source)
    places = [f"graph {index}" for index in range(len(items))]
    reading = read_objects(items, places, options.model_copy(update={"weight": options.weight or "weight"}))
    if any(isinstance(item, str) for item in items):
        reading.columns["smiles"] = [item if isinstance(item, str) else "" for item in items]
        reading.used.add("smiles")
    reading.columns |= {name: cells_of(cells) for name, cells in columns.items()}
    return reading, options


def add_labels(reading: Reading, labels: Any) -> None:
    """Take the labels from one value for each graph, or from a dict, a table or an array with a column for each."""
    if _is_frame(labels):
        labels = {name: labels[name] for name in labels.columns}
    elif getattr(labels, "ndim", 1) == 2:
        labels = {f"label {number}": column for number, column in enumerate(np.asarray(labels).T, 1)}
    elif not isinstance(labels, Mapping):
        labels = {getattr(labels, "name", None) or "label": labels}
    reading.labels = []
    for name, values in labels.items():
        cells = cells_of(values) if isinstance(values, Iterable) and not isinstance(values, str) else [str(values)]
        if len(cells) != len(reading.graphs):
            raise InputError(f"There are {len(cells):,} labels for {len(reading.graphs):,} graphs. Give one for each.")
        reading.labels.append(_add_column(reading, str(name), cells))


def _is_frame(obj: object) -> bool:
    return is_a(obj, "pandas", "DataFrame") or is_a(obj, "polars", "DataFrame")


def _add_column(reading: Reading, name: str, cells: list[str]) -> str:
    if name not in reading.columns:
        reading.added.add(name)
    reading.columns[name] = cells
    return name


def _of_dataset(data: Dataset, options: DatasetOptions) -> tuple[Reading, DatasetOptions]:
    """The rows that the dataset was chosen from, so that what it has excluded stays accounted for."""
    left_out = {item.row: item for item in data.excluded if item.row >= 0}
    rows = [] if data.rows is None else data.rows.tolist()
    is_whole = len(rows) == len(data) and sorted([*rows, *left_out]) == list(range(len(rows) + len(left_out)))
    is_whole &= rows == sorted(rows) and all(len(own) == len(rows) + len(left_out) for own in data.columns.values())
    if not is_whole:  # it was put together or cut down by hand
        rows, left_out = list(range(len(data))), {}
    count, graphs = len(rows) + len(left_out), iter(data.graphs)
    reading = Reading(data.name, columns=dict(data.columns) if is_whole else {}, notes=list(data.notes), numbered=True)
    reading.used.update(reading.columns)
    reading.strays = [item for item in data.excluded if item.row not in left_out]
    for row in range(count):
        if item := left_out.get(row):
            reading.add(Graph.empty(item.name), item.place, item.reason, item.detail)
        else:
            reading.add(next(graphs), f"graph {row}")

    def column(name: str, values: np.ndarray, owners: Iterable[int]) -> str:
        cells = [""] * count
        for owner, cell in zip(owners, cells_of(values), strict=True):
            cells[rows[owner]] = cell
        return _add_column(reading, name, cells)

    reading.labels = [column(target.name, target.values, target.graphs) for target in data.targets]
    own = {
        option: column(f"the dataset's {option}", values, range(len(data)))
        for option, values in (("group", data.groups), ("split", data.split))
        if values is not None and getattr(options, option) not in reading.columns
    }
    return reading, options.model_copy(update=own)

"""Labels, groups and a split from the columns beside the graphs."""

import re
from collections.abc import Callable

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.build import text_array
from gbs_runner.graphs.filters import Selection, filter_classes
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.reading import Reading, name_rank
from gbs_runner.graphs.values import as_text, find_name, is_missing, is_number, listed, parse_labels, simplified

_NO_LABEL = re.compile(r"split|fold|subset|partition|(note|comment|remark|description)s?")


class AmbiguousLabelError(InputError):
    """The graphs are fine, but the label must be named."""


def choose_labels(reading: Reading, options: DatasetOptions) -> list[str]:
    """The columns to predict: those named, or the format's own, or the only one that could be it."""
    if options.label is not None:
        named = (find_name(wanted, reading.columns, "label", reading.path) for wanted in options.label_columns)
        return list(dict.fromkeys(named))
    if reading.labels:
        return reading.labels
    candidates = [name for name in unused_columns(reading, options) if _could_be_label(name, reading.columns[name])]
    if len(candidates) == 1:
        reading.notes.append(f"The labels come from {candidates[0]!r}, the only column that could hold them.")
        return candidates
    if candidates and len(reading.graphs) > 1:
        raise AmbiguousLabelError(
            f"{reading.path} has several columns that could be the label: {listed(candidates, 30)}. "
            f"Name one, such as `label: {candidates[0]}`, or a list of them."
        )
    return []


def unused_columns(reading: Reading, options: DatasetOptions) -> list[str]:
    """The columns that neither the reader nor an option other than `label` gives a meaning."""
    named = {simplified(name) for name in (options.id, options.group, options.split, *options.ignore) if name}
    return [name for name in reading.columns if name not in reading.used and simplified(name) not in named]


def _could_be_label(name: str, cells: list[str]) -> bool:
    if name_rank(name) is not None or _NO_LABEL.fullmatch(simplified(name)):
        return False
    distinct = [cell for cell in set(cells) if not is_missing(cell)]
    is_free_text = len(distinct) == len(cells) > 10 and not any(map(is_number, distinct))
    is_free_text |= any("\n" in cell for cell in distinct)
    return bool(distinct) and not is_free_text


def _place(reading: Reading, column: str) -> Callable[[int], str]:
    return reading.column_places.get(column) or (lambda row: f"{reading.path}, {reading.places[row]}, {column!r}")


def read_column(reading: Reading, column: str) -> tuple[np.ndarray, np.ndarray]:
    """A label or split value for every graph, and whether the graph really has one."""
    cells = reading.columns[column]
    if reading.rejected:  # such a row may be a footer or a row of units, whose words say nothing about the labels
        cells = ["" if row in reading.rejected else cell for row, cell in enumerate(cells)]
    found, rows = parse_labels(cells, _place(reading, column), reading.notes)
    values, present = np.zeros(len(cells), found.dtype), np.zeros(len(cells), bool)
    values[rows], present[rows] = found, True
    return values, present


def read_labels(selection: Selection, options: DatasetOptions) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each label's values, and which graphs have one. A graph with no label at all is excluded."""
    reading = selection.reading
    labels = {name: read_column(reading, name) for name in choose_labels(reading, options)}
    if labels:
        has_any = np.logical_or.reduce([present for _, present in labels.values()])
        selection.exclude(~has_any, "no label", reading.columns[next(iter(labels))])
    if options.classes and len(labels) != 1:
        has = "several labels" if labels else "no labels"
        raise InputError(f"{reading.path} has {has}, so `classes` cannot choose among them. Leave it out.")
    if options.classes:
        filter_classes(selection, *next(iter(labels.values())), options.classes)
    return labels


def read_split(selection: Selection, wanted: str) -> np.ndarray:
    """Each graph's part of the user's split: a number, or a word in lower case."""
    column = find_name(wanted, selection.reading.columns, "split", selection.reading.path)
    values, present = read_column(selection.reading, column)
    selection.exclude(~present, "no split", selection.reading.columns[column])
    return np.char.lower(values) if values.dtype.kind == "U" else values


def read_groups(reading: Reading, wanted: str) -> np.ndarray:
    """Each graph's group, as text. Letter case counts, since a group is often a scaffold's SMILES."""
    cells = reading.columns[find_name(wanted, reading.columns, "group", reading.path)]
    if alone := sum(map(is_missing, cells)):
        reading.notes.append(f"{wanted!r} is empty in {alone:,} of {len(cells):,} rows. Each is a group of its own.")
    # Cells have no spaces at their ends, so no cell equals the name of such a group.
    groups = [f" row {row}" if is_missing(cell) else as_text(cell) for row, cell in enumerate(cells)]
    return text_array(groups, str(reading.path))

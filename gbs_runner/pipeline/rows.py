"""Tables with one row for each row of the input: its own columns, then ours, then why it was left out."""

from collections.abc import Mapping, Sequence
from typing import Any

from gbs_runner.graphs.dataset import Dataset, Excluded


def input_order(data: Dataset) -> list[int | Excluded]:
    """For each row of the source, the index of its graph, or why it has none."""
    rows = range(len(data)) if data.rows is None else data.rows.tolist()
    places: list[tuple[int, int | Excluded]] = [*zip(rows, range(len(data)), strict=True)]
    places += [(excluded.row, excluded) for excluded in data.excluded if excluded.row >= 0]
    return [own for _, own in sorted(places, key=lambda place: place[0])]


def reason_of(excluded: Excluded) -> str:
    return f"{excluded.reason}: {excluded.detail}" if excluded.detail else excluded.reason


def beside_input(data: Dataset, columns: Mapping[str, Sequence[Any]]) -> list[list[Any]]:
    """The header and the rows. `columns` has a value for each graph. An input column with one of our names yields."""
    ours = ["graph", *columns, "reason"]
    head = [f"input_{name}" if name in ours else name for name in data.columns]
    table: list[list[Any]] = [head + ours]
    for row, own in enumerate(input_order(data)):
        cells = [values[row] for values in data.columns.values()]
        if isinstance(own, Excluded):
            table.append([*cells, own.name, *[None] * len(columns), reason_of(own)])
        else:
            table.append([*cells, data.graphs[own].name, *(values[own] for values in columns.values()), None])
    return table


def answer_columns(
    prefix: str, classes: Sequence[Any] | None, prediction: Any, probabilities: Any, intervals: Any
) -> dict[str, list[Any]]:
    """One task's predictions, with each class's probability or the ends of the interval. The rest are arrays."""
    columns = {f"{prefix}prediction": prediction.tolist()}
    if probabilities is not None and classes is not None:
        columns |= dict(zip((f"{prefix}probability_{name}" for name in classes), probabilities.T.tolist(), strict=True))
    if intervals is not None:
        columns |= dict(zip((f"{prefix}low", f"{prefix}high"), intervals.T.tolist(), strict=True))
    return columns

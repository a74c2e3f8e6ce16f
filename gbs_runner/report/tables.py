"""The cells of `gbs-runner table`."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from gbs_runner.learning.records import Score
from gbs_runner.pipeline.table import TableRow
from gbs_runner.text import METRIC_NAMES

type Uncertainty = Literal["spread", "interval", "columns"]
"""What stands with a mean: its spread over repeats, its 95% interval, or all three numbers in columns of their own."""


def score_table(rows: Sequence[TableRow], uncertainty: Uncertainty) -> list[list[str]]:
    """The header first."""
    methods = list(dict.fromkeys(name for row in rows for name in row.scores))
    parts = ("", " std", " low", " high") if uncertainty == "columns" else ("",)
    head = ["dataset", "graphs", "folds", "metric", "device", *(name + part for name in methods for part in parts)]
    body = [
        [row.dataset, str(row.graphs), f"{row.repeats}×{row.folds}", METRIC_NAMES.get(row.metric or "", ""), row.device]
        + [cell for name in methods for cell in _cells(row, row.scores.get(name), uncertainty)]
        for row in rows
    ]
    if len(rows) > 1 and len({row.metric for row in rows}) == 1:
        means = [cell for name in methods for cell in _cells(rows[0], _mean(rows, name), uncertainty)]
        body.append(["mean", "", "", "", "", *means])
    # The metric and the device get a column only where they are not the usual ones.
    usual = {3: ("accuracy", ""), 4: ("gaussian", "")}
    kept = [
        index for index in range(len(head)) if index not in usual or any(row[index] not in usual[index] for row in body)
    ]
    return [[row[index] for index in kept] for row in (head, *body)]


def _mean(rows: Sequence[TableRow], method: str) -> Score | None:
    means = [score.mean for row in rows if (score := row.scores.get(method)) and score.mean is not None]
    return Score(mean=fmean(means), metrics={}) if len(means) == len(rows) else None


def _cells(row: TableRow, score: Score | None, uncertainty: Uncertainty) -> list[str]:
    if score is None or score.mean is None:
        return [(score and score.status) or "", *[""] * 3 * (uncertainty == "columns")]
    percent = row.metric in ("accuracy", "balanced_accuracy")
    mean, std, low, high = (
        "" if own is None else f"{100 * own:.1f}" if percent else f"{own:.3f}"
        for own in (score.mean, score.std, *(score.interval or (None, None)))
    )
    if uncertainty == "columns":
        return [mean, std, low, high]
    if uncertainty == "interval":
        return [f"{mean} ({low}, {high})" if low else mean]
    return [f"{mean} ± {std}" if std and row.repeats != 1 else mean]

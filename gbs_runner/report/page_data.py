"""All that the HTML page is made from."""

from dataclasses import dataclass, replace

import numpy as np

from gbs_runner.features.table import Block
from gbs_runner.learning.held_out import held_out
from gbs_runner.learning.similarity import similarity
from gbs_runner.pipeline.evaluate import Evaluated
from gbs_runner.pipeline.result import Result

_GRAPHS_SHOWN = 1_000


@dataclass(frozen=True, eq=False)
class PageData:
    """A result, and the arrays that are too large to stand in it. They are of the graphs that have the first label.

    Attributes:
        histogram: Each graph's probabilities, from the vacuum to the overflow bin, for the kinds that have them.
        shown: The graphs in `gram`: all, or a random thousand.
        gram: Their kernel values.
        classes: None for a regression.
        targets: For each graph, its index in `classes`, or its value. None without labels.
        held_out: The same, as predicted in the first repeat's outer folds. NaN for a graph that was never tested.
    """

    result: Result
    names: list[str]
    histogram: Block | None
    shown: np.ndarray
    gram: np.ndarray
    label: str = ""
    classes: list[str] | None = None
    targets: np.ndarray | None = None
    held_out: np.ndarray | None = None

    @property
    def task(self) -> str:
        return "unlabelled" if self.targets is None else "regression" if self.classes is None else "classification"


def page_data(result: Result, evaluated: Evaluated) -> PageData:
    best = evaluated.best
    point, histogram = best.part.point, best.features.histogram
    rows = point.problems[0].graphs if point.problems else np.arange(len(point.dataset))
    names = [point.dataset.graphs[row].name for row in rows.tolist()]
    shown = np.sort(np.random.default_rng(0).permutation(len(rows))[:_GRAPHS_SHOWN])
    histogram = histogram and replace(histogram, values=histogram.values[rows])
    if not point.problems:
        return PageData(result, names, histogram, shown, similarity(best.features.blocks, shown, point.copies))
    problem = point.problems[0]
    found = held_out(best.outcomes[0], problem)
    classes = None if problem.classes is None else [*map(str, problem.classes.tolist())]
    if classes and problem.targets.max() == len(classes):
        classes.append("only in the test graphs")
    predicted = np.where(found.fold[0] >= 0, found.predicted[0], np.nan)
    gram = best.kernel.among(rows[shown])
    return PageData(result, names, histogram, shown, gram, problem.name, classes, problem.targets, predicted)

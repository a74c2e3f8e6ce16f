"""The first stage: the graphs after their filters, their labels and their folds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from gbs_runner.config.loading import changed, sweep_points
from gbs_runner.config.models import Config, DatasetSettings
from gbs_runner.errors import InputError
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.graphs.load import load_dataset
from gbs_runner.progress import SILENT, Progress
lazy from gbs_runner.graphs.duplicates import duplicate_groups
lazy from gbs_runner.learning.learner import Learner, make_learner
lazy from gbs_runner.learning.problem import Problem
lazy from gbs_runner.learning.splits import make_problems


@dataclass(frozen=True, eq=False)
class Point:
    """A config with no sweep, and its graphs.

    Attributes:
        copies: Equal for graphs that are the same. Found only where there is something to score.
        problems: One for each label, with its folds.
        learners: One for each problem.
    """

    config: Config
    dataset: Dataset
    copies: np.ndarray | None = None
    problems: list[Problem] = field(default_factory=list)
    learners: list[Learner] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Study:
    """An experiment: one point, or one for each combination of its sweep.

    Attributes:
        name: What the store and the run's folder call it.
        origin: What tells it from others of that name: its file's absolute path, if it has a file.
        unswept: Where the sweep's points share no folds, the config without its sweep, whose score is reported.
    """

    name: str
    config: Config
    swept: list[Point]
    origin: str | None = None
    unswept: Point | None = None

    @property
    def points(self) -> list[Point]:
        """All that is to be sampled."""
        return self.swept if self.unswept is None else [*self.swept, self.unswept]

    def changed(self, changes: Mapping[str, Any]) -> Study:
        """With other values for keys that decide neither the graphs nor the folds."""

        def moved(point: Point) -> Point:
            return replace(point, config=changed(point.config, changes))

        unswept = moved(self.unswept) if self.unswept else None
        return Study(self.name, changed(self.config, changes), list(map(moved, self.swept)), self.origin, unswept)


def only_graph(data: Dataset, wanted: str | None) -> Dataset:
    """The dataset's one graph, or the one that `--graph` gives by its name or its number from 1."""
    chosen = [graph for graph in data.graphs if wanted in (None, graph.name)]
    if wanted and not chosen and wanted.isdecimal() and int(wanted):
        chosen = data.graphs[int(wanted) - 1 : int(wanted)]
    if len(chosen) != 1:
        raise InputError(f"{data.name} has {len(data):,} graphs. Pick one with --graph, by name or by number from 1.")
    return Dataset(data.name, chosen, notes=data.notes)


def prepare(
    config: Config,
    name: str,
    origin: str | None = None,
    *,
    source: object = None,
    labels: object = None,
    labelled: bool = True,
    folds: bool = True,
    progress: Progress = SILENT,
) -> Study:
    """Read and filter the graphs of every point, and refuse whatever cannot be scored.

    Args:
        source, labels: Graphs or a table in memory, and their labels, in place of those that the config names.
        labelled: False reads no labels, so that no graph is excluded for them.
        folds: False is for commands that only sample.
    """
    datasets: dict[str, Dataset] = {}
    copies_in = cache(lambda dataset: duplicate_groups(dataset.graphs))
    problems: dict[str, list[Problem]] = {}

    def read(settings: DatasetSettings) -> Dataset:
        if repr(settings) not in datasets:
            options = settings.model_dump(exclude={"source"}) | ({} if labels is None else {"labels": labels})
            with progress.stage("Reading graphs"):
                dataset = load_dataset(settings.source if source is None else source, labelled=labelled, **options)
            datasets[repr(settings)] = dataset
        return datasets[repr(settings)]

    def point(own: Config) -> Point:
        dataset = read(own.dataset)
        if not folds:
            return Point(own, dataset)
        if (key := repr((own.dataset, own.evaluation, own.seed))) not in problems:
            problems[key] = make_problems(dataset, own.evaluation, own.seed, copies_in(dataset))
        learners = [make_learner(own.model, problem, own.features.learner) for problem in problems[key]]
        return Point(own, dataset, copies_in(dataset), problems[key], learners)

    swept = [point(own) for own in sweep_points(config)]
    apart = any(key.lower().split(".")[0] in ("dataset", "evaluation", "seed") for key in config.sweep)
    needs_unswept = bool(config.sweep) and (apart or not swept[0].dataset.targets)
    return Study(name, config, swept, origin, point(config.model_copy(update={"sweep": {}})) if needs_unswept else None)

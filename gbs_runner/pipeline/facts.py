"""What is said of a dataset, by `inspect` and in a result."""

from collections import Counter
from typing import Literal

import numpy as np

from gbs_runner.graphs.dataset import Dataset, Excluded, Target
from gbs_runner.learning.settings import EvaluationSettings
from gbs_runner.learning.splits import is_regression
from gbs_runner.settings import Record

_MOST_CLASSES_LISTED = 20
_LABELS_LISTED = 12

type TaskKind = Literal["classification", "regression", "mixed", "unlabelled"]


class Spread(Record):
    min: int
    median: float
    max: int

    @classmethod
    def of(cls, values: list[int]) -> Spread:
        ordered, middle = sorted(values), len(values) // 2
        return cls(min=ordered[0], median=(ordered[middle] + ordered[~middle]) / 2, max=ordered[-1])


class LabelFacts(Record):
    """A label has `classes` or, if it has many values, a `label_range`."""

    label: str | None = None
    classes: dict[str, int] = {}
    label_range: tuple[int | float | str, int | float | str] | None = None

    @classmethod
    def of(cls, target: Target) -> LabelFacts:
        counted = dict(sorted(Counter(target.values.tolist()).items()))
        if len(counted) > _MOST_CLASSES_LISTED:
            return LabelFacts(label=target.name, label_range=(min(counted), max(counted)))
        return LabelFacts(label=target.name, classes={str(name): size for name, size in counted.items()})


class DatasetFacts(LabelFacts):
    """Attributes:
    labels: Each label, where there are several.
    duplicates: How many graphs repeat another.
    """

    name: str
    graphs: int
    labels: list[LabelFacts]
    nodes: Spread
    edges: Spread
    duplicates: int
    excluded: list[Excluded]
    notes: list[str]


class Inspection(DatasetFacts):
    """Attributes:
    node_labels, edge_labels: The commonest, with their counts.
    node_attributes: How many measurements each node has.
    first: The first graphs' names.
    """

    task: TaskKind
    node_labels: dict[str, int]
    edge_labels: dict[str, int]
    node_attributes: int
    weights: tuple[float, float] | None
    first: list[str]


def dataset_facts(data: Dataset, copies: np.ndarray) -> DatasetFacts:
    labels = [LabelFacts.of(target) for target in data.targets]
    return DatasetFacts(
        **dict(labels[0]) if len(labels) == 1 else {},
        name=data.name,
        graphs=len(data),
        labels=labels if len(labels) > 1 else [],
        nodes=Spread.of([graph.nodes for graph in data.graphs]),
        edges=Spread.of([len(graph.edges) for graph in data.graphs]),
        duplicates=len(copies) - len(set(copies.tolist())),
        excluded=data.excluded,
        notes=data.notes,
    )


def inspect(data: Dataset, copies: np.ndarray) -> Inspection:
    def most_common(labels: list[np.ndarray | None]) -> dict[str, int]:
        counted: Counter[str] = Counter()
        for own in labels:
            counted.update(() if own is None else own.tolist())
        return dict(counted.most_common(_LABELS_LISTED))

    weights = np.concatenate([graph.weights for graph in data.graphs])
    return Inspection(
        **dict(dataset_facts(data, copies)),
        task=task_kind([is_regression(target.values, EvaluationSettings()) for target in data.targets]),
        node_labels=most_common([graph.node_labels for graph in data.graphs]),
        edge_labels=most_common([graph.edge_labels for graph in data.graphs]),
        node_attributes=max(0 if own.node_attributes is None else own.node_attributes.shape[1] for own in data.graphs),
        weights=(weights.min(), weights.max()) if (weights != 1).any() else None,
        first=[graph.name for graph in data.graphs[:5]],
    )


def task_kind(regressions: list[bool]) -> TaskKind:
    """What a dataset's labels ask for, given which of them are regressions."""
    if not regressions:
        return "unlabelled"
    return "regression" if all(regressions) else "mixed" if any(regressions) else "classification"

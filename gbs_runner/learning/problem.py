"""What is to be predicted, how it is scored, and on which folds."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from gbs_runner.learning import metrics


class Fold(NamedTuple):
    repeat: int
    number: int
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """A supervised task. Its indices count its own graphs, which are the dataset's rows `graphs`.

    Attributes:
        targets: A regression's values, or indices into `classes`. A class that no training graph has is `len(classes)`.
        classes: None for a regression.
        positive: Of two classes, the one that is looked for.
        groups: Graphs with equal numbers are never split between training and testing.
        training: The graphs that the saved model is fitted on.
        validation: The graphs that the user set aside for choosing settings, if any.
        fitted_on: A sentence that says what is fitted on which graphs.
    """

    name: str
    graphs: np.ndarray
    dataset_size: int
    targets: np.ndarray
    classes: np.ndarray | None
    positive: int
    metric: str
    groups: np.ndarray
    split: Literal["random", "scaffold", "given"]
    folds: list[Fold]
    training: np.ndarray
    validation: np.ndarray
    inner_folds: int
    bands: int
    seed: int
    fitted_on: str
    _inner_places: dict[int, np.ndarray] = field(init=False, default_factory=dict, repr=False)

    @property
    def metrics(self) -> tuple[str, ...]:
        return metrics.REGRESSION if self.classes is None else metrics.CLASSIFICATION

    @property
    def repeats(self) -> int:
        return self.folds[-1].repeat + 1

    @property
    def overlap(self) -> float | None:
        """Test graphs to a training graph, or None for a single split."""
        if len(self.folds) == 1:
            return None
        return float(np.mean([len(fold.test) / len(fold.train) for fold in self.folds]))

    @property
    def notes(self) -> list[str]:
        if self.split != "given":
            return []
        crossing = sum(np.isin(self.groups[fold.test], self.groups[fold.train]).sum() for fold in self.folds)
        unknown = 0 if self.classes is None else (self.targets == len(self.classes)).sum()
        crossed = f"dataset.split is kept as given, though {crossing:,} test graphs have a copy or group in training."
        unseen = f"{unknown:,} graphs have a class of {self.name!r} that no training graph has. They count as wrong."
        return [crossed] * bool(crossing) + [unseen] * bool(unknown)

    def measure(
        self, metric: str, graphs: np.ndarray, scores: np.ndarray, counts: np.ndarray | None = None
    ) -> np.ndarray:
        """The metric of some graphs' scores."""
        return metrics.measure(metric, self.targets[graphs], scores, counts, self.positive)

    def strata(self, graphs: np.ndarray) -> np.ndarray:
        """What each fold should hold a fair share of: the classes, or bands of the values."""
        if self.classes is not None:
            return self.targets[graphs]
        if self.split == "given":  # the user's test labels must not move the bands' edges
            return _bands(self.targets[graphs], self.bands)
        return _bands(self.targets, self.bands)[graphs]

    def inner(self, index: int) -> list[Fold]:
        """The folds that choose the settings of outer fold `index`. The index after the last is the saved model's."""
        train = self.folds[index].train if index < len(self.folds) else self.training
        if len(self.validation):
            return [Fold(0, 0, train, self.validation)]
        if index not in self._inner_places:
            rng = np.random.default_rng([self.seed, 1, index])
            strata = [(np.arange(len(train)), self.strata(train))]
            self._inner_places[index] = deal(self.groups[train], strata, self.inner_folds, rng).astype(np.int8)
        return folds_at(train, self._inner_places[index])


def _bands(values: np.ndarray, bands: int) -> np.ndarray:
    return np.argsort(np.argsort(values, kind="stable")) * bands // len(values)


def folds_at(graphs: np.ndarray, places: np.ndarray, repeat: int = 0) -> list[Fold]:
    """The folds in which each graph is tested at its place."""
    return [Fold(repeat, own, graphs[places != own], graphs[places == own]) for own in sorted(set(places.tolist()))]


def deal(
    groups: np.ndarray, strata: list[tuple[np.ndarray, np.ndarray]], folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Each graph's fold. The groups, largest first, go to the fold with least of their strata, or else the smallest.

    Args:
        strata: For each task, the graphs that have its label, and their strata.
    """
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    starts = np.cumsum([0, *(own.max() + 1 for _, own in strata)])
    owners = np.concatenate([groups[graphs] for graphs, _ in strata])
    kinds = np.concatenate([own + start for (_, own), start in zip(strata, starts, strict=False)])
    pairs, counts = np.unique(owners * starts[-1] + kinds, return_counts=True)
    members: list[list[tuple[int, int]]] = [[] for _ in sizes]
    for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
        group, stratum = divmod(pair, int(starts[-1]))
        members[group].append((stratum, count))

    squares = (np.bincount(kinds) ** 2).tolist()
    held, filled, places = [[0] * folds for _ in squares], [0] * folds, np.zeros(len(sizes), int)
    order = rng.permutation(len(sizes))
    for group in order[np.argsort(-sizes[order], kind="stable")].tolist():
        crowding = [0.0] * folds
        for stratum, count in members[group]:
            square = squares[stratum]
            crowding = [sofar + own * count / square for sofar, own in zip(crowding, held[stratum], strict=True)]
        places[group] = best = min(zip(crowding, filled, range(folds), strict=True))[2]
        for stratum, count in members[group]:
            held[stratum][best] += count
            filled[best] += count
    return places[groups]

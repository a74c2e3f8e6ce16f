"""What is to be predicted, how it is scored, and on which folds."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numba import njit

from gbs_runner.errors import InputError
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.graphs.values import listed
from gbs_runner.learning.metrics import CLASSIFICATION, REGRESSION
from gbs_runner.learning.settings import EvaluationSettings

MAX_CLASSES = 100
_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "val", "validation", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class Fold(NamedTuple):
    repeat: int
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Problem:
    """A supervised task.

    Attributes:
        targets: Indices into `classes`, or a regression's values.
        classes: None for a regression.
        strata: What each fold should hold a fair share of: the classes, or quantiles of the values.
        groups: Graphs with equal numbers are never split between training and testing.
        validation: The graphs that the user set aside for choosing settings, if any.
    """

    targets: np.ndarray
    classes: np.ndarray | None
    metric: str
    strata: np.ndarray
    groups: np.ndarray
    folds: list[Fold]
    inner_folds: int
    seed: int
    validation: np.ndarray | None = None

    @property
    def metrics(self) -> tuple[str, ...]:
        return REGRESSION if self.classes is None else CLASSIFICATION

    @property
    def overlap(self) -> float | None:
        """Test graphs to a training graph, or None for a single split."""
        if len(self.folds) == 1:
            return None
        return float(np.mean([len(fold.test) / len(fold.train) for fold in self.folds]))

    def inner(self, train: np.ndarray, index: int) -> list[Fold]:
        """The folds within the training graphs of outer fold `index`."""
        if self.validation is not None and self.validation[train].any():
            return [Fold(0, train[~self.validation[train]], train[self.validation[train]])]
        return self.cut(train, self.inner_folds, np.random.default_rng([self.seed, 1, index]))

    def cut(self, graphs: np.ndarray, folds: int, rng: np.random.Generator, repeat: int = 0) -> list[Fold]:
        """Stratified folds that keep groups whole."""
        _, groups, sizes = np.unique(self.groups[graphs], return_inverse=True, return_counts=True)
        members = np.zeros((len(sizes), self.strata.max() + 1))
        np.add.at(members, (groups, self.strata[graphs]), 1)
        order = rng.permutation(len(sizes))
        place = _deal(members, order[np.argsort(-sizes[order], kind="stable")], folds)[groups]
        return [Fold(repeat, graphs[place != fold], graphs[place == fold]) for fold in np.unique(place)]


@njit(cache=True, nogil=True)
def _deal(members: np.ndarray, order: np.ndarray, folds: int) -> np.ndarray:
    """Give each group in turn to the fold that has least of its strata, or on a tie to the smallest."""
    totals = members.sum(axis=0)
    held, sizes = np.zeros((folds, members.shape[1])), np.zeros(folds)
    place = np.zeros(len(members), np.int64)
    for group in order:
        best, least = 0, np.inf
        for fold in range(folds):
            crowding = 0.0
            for stratum in range(len(totals)):
                crowding += held[fold, stratum] * members[group, stratum] / max(totals[stratum], 1) ** 2
            if crowding < least or (crowding == least and sizes[fold] < sizes[best]):
                best, least = fold, crowding
        place[group] = best
        for stratum in range(len(totals)):
            held[best, stratum] += members[group, stratum]
            sizes[best] += members[group, stratum]
    return place


def is_regression(labels: np.ndarray, settings: EvaluationSettings) -> bool:
    if settings.task != "auto":
        return settings.task == "regression"
    if settings.metric is not None:
        return settings.metric in REGRESSION
    sizes = np.unique(labels, return_counts=True)[1]
    if labels.dtype.kind == "f":
        return len(sizes) > 2
    return labels.dtype.kind in "iu" and len(sizes) > 20 and bool(sizes.min() < settings.folds)


def make_problem(dataset: Dataset, settings: EvaluationSettings, seed: int, copies: np.ndarray) -> Problem:
    """Check the labels and cut the folds. `copies` is equal for graphs that are the same."""
    assert dataset.labels is not None
    seed = seed if settings.seed is None else settings.seed
    labels, what = dataset.labels, f"The label {dataset.label_name!r} of {dataset.name}"
    if settings.shuffle_labels:
        labels = np.random.default_rng([seed, 2]).permutation(labels)
    values, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(values) < 2:
        raise InputError(f"{what} is {listed(values)} for every graph. Name another label, or widen the filters.")
    if is_regression(labels, settings):
        if labels.dtype.kind not in "iuf":
            raise InputError(f"{what} has text ({listed(values, 5)}), and a regression needs numbers. Classify it.")
        bands = max(min(10, len(labels) // settings.folds), 1)
        strata = np.argsort(np.argsort(labels, kind="stable")) * bands // len(labels)
        targets, classes, usual = labels.astype(float), None, "rmse"
    else:
        if len(values) > MAX_CLASSES:
            raise InputError(
                f"{what} has {len(values):,} classes ({listed(values, 5)}), and the limit is {MAX_CLASSES}. "
                "Name another label, or set evaluation.task: regression."
            )
        targets, strata, classes = codes, codes, values
        usual = "balanced_accuracy" if sizes.max() > 2 * sizes.min() else "accuracy"

    ties = ([copies] if settings.duplicates == "together" else []) + (
        [] if dataset.groups is None else [dataset.groups]
    )
    groups = _joined(ties, len(labels))
    problem = Problem(targets, classes, settings.metric or usual, strata, groups, [], settings.inner_folds, seed)
    if problem.metric not in problem.metrics:
        raise InputError(f"evaluation.metric is {problem.metric}. This task takes {', '.join(problem.metrics)}.")
    if dataset.split is not None:
        return _with_own_split(problem, dataset.split)
    _check_sizes(problem, settings.folds)
    graphs = np.arange(len(labels))
    repeats = settings.repeats or (10 if len(graphs) <= 700 else 3 if len(graphs) <= 3_000 else 1)
    cuts = (problem.cut(graphs, settings.folds, np.random.default_rng([seed, 0, n]), n) for n in range(repeats))
    return replace(problem, folds=[fold for cut in cuts for fold in cut])


def _joined(ties: list[np.ndarray], graphs: int) -> np.ndarray:
    """Groups in which graphs that share a value in any of the arrays are together."""
    codes = [np.unique(values, return_inverse=True)[1] for values in ties]
    if len(codes) < 2:
        return codes[0] if codes else np.arange(graphs)
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(graphs), (codes[0], graphs + codes[1])), (2 * graphs, 2 * graphs))
    return csgraph.connected_components(links, directed=False)[1][codes[0]]


def _check_sizes(problem: Problem, folds: int) -> None:
    parts = {"The dataset": problem.groups}
    if problem.classes is not None:
        names = problem.classes.tolist()
        parts = {f"Class {name!r}": problem.groups[problem.targets == code] for code, name in enumerate(names)}
    for name, groups in parts.items():
        distinct, needed = len(np.unique(groups)), max(folds, 3)
        if distinct < needed:
            tied = distinct < len(groups)
            raise InputError(
                f"{name} has {len(groups)} graphs{f' in {distinct} groups or sets of copies' if tied else ''}, and "
                f"{folds} nested folds need {needed}. Lower evaluation.folds, "
                f"{'set evaluation.duplicates: apart, ' if tied else ''}or leave a class out with dataset.classes."
            )


def _with_own_split(problem: Problem, split: np.ndarray) -> Problem:
    """Values such as train, valid and test are one split. Any others name the folds."""
    names, codes = np.unique(split.astype(str), return_inverse=True)
    roles = np.array([_SPLIT_WORDS.get(name.lower(), "") for name in names.tolist()])[codes]
    graphs, validation = np.arange(len(split)), None
    if not any(roles) and 2 <= len(names) <= 100:
        folds = [Fold(0, graphs[codes != code], graphs[codes == code]) for code in range(len(names))]
    elif all(roles) and "train" in roles and len(set(roles)) > 1:
        held_out = roles == ("test" if "test" in roles else "valid")
        folds, validation = [Fold(0, graphs[~held_out], graphs[held_out])], (roles == "valid") & ~held_out
    else:
        raise InputError(
            f"dataset.split has the values {listed(names)}. Use train and test (and valid, if you like), "
            "or the names of 2 to 100 folds."
        )
    for fold in folds:
        if len(np.unique(problem.groups[fold.train])) < 3 or len(np.unique(problem.targets[fold.train])) < 2:
            raise InputError(
                f"dataset.split leaves {len(fold.train)} training graphs, too few or all with one label. "
                "Move more graphs to the training set."
            )
    return replace(problem, folds=folds, validation=validation)

"""Each graph's predictions from the folds that did not train on it, and how far they could be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gbs_runner.learning.calibration import LEVEL
from gbs_runner.learning.problem import Problem
from gbs_runner.learning.records import Bin, Confusion, Trust
from gbs_runner.learning.validation import Outcome

_BINS = 10


class HeldOut(NamedTuple):
    """Arrays of shape (repeats, the problem's graphs, ...). They hold 0 where `fold` is -1: a graph is not tested.

    Attributes:
        predicted: A regression's value, or a class's index.
        probabilities, intervals: Calibrated within each fold's training graphs, as the saved model's are within all.
    """

    fold: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray | None
    intervals: np.ndarray | None


def held_out(outcomes: Sequence[Outcome], problem: Problem) -> HeldOut:
    shape = problem.repeats, len(problem.targets)

    def gathered(parts: Sequence[np.ndarray | None]) -> np.ndarray | None:
        whole = None
        for fold, part in zip(problem.folds, parts, strict=True):
            if part is None:
                return None
            whole = np.zeros(shape + part.shape[1:]) if whole is None else whole
            whole[fold.repeat, fold.test] = part
        return whole

    numbers = np.full(shape, -1)
    for fold in problem.folds:
        numbers[fold.repeat, fold.test] = fold.number
    scores = gathered([own.scores for own in outcomes])
    assert scores is not None
    return HeldOut(
        numbers,
        scores if problem.classes is None else scores.argmax(axis=-1),
        scores,
        gathered([own.calibration.probabilities(own.scores) if own.calibration else None for own in outcomes]),
        gathered([own.calibration.intervals(own.scores) if own.calibration else None for own in outcomes]),
    )


def confusion(outcomes: Sequence[Outcome], problem: Problem) -> Confusion | None:
    if problem.classes is None:
        return None
    counts = np.zeros((len(problem.classes) + 1, len(problem.classes)))  # the last row is of classes not trained on
    for fold, outcome in zip(problem.folds, outcomes, strict=True):
        np.add.at(counts, (problem.targets[fold.test], outcome.scores.argmax(axis=1)), 1)
    return Confusion(classes=list(map(str, problem.classes.tolist())), counts=(counts[:-1] / problem.repeats).tolist())


def trust(outcomes: Sequence[Outcome], problem: Problem) -> Trust | None:
    """With two classes it judges the second's probability, and with more the likeliest's, in ten equal bins."""
    held = held_out(outcomes, problem)
    tested = held.fold >= 0
    truth = np.broadcast_to(problem.targets, tested.shape)[tested]
    if held.intervals is not None:
        low, high = held.intervals[tested].T
        return Trust(level=LEVEL, coverage=np.mean((low <= truth) & (truth <= high)), width=np.mean(high - low))
    if held.probabilities is None:
        return None
    chances = held.probabilities[tested]
    named = np.ones(len(truth), int) if chances.shape[1] == 2 else chances.argmax(axis=1)
    stated, right = chances[np.arange(len(truth)), named], truth == named
    places = np.minimum(stated * _BINS, _BINS - 1).astype(int)
    sizes, predicted, observed = (np.bincount(places, own, _BINS) for own in (None, stated, right))
    bins = [
        Bin(predicted=said / size, observed=seen / size, graphs=max(round(size / problem.repeats), 1))
        for size, said, seen in zip(sizes.tolist(), predicted.tolist(), observed.tolist(), strict=True)
        if size
    ]
    return Trust(ece=np.abs(predicted - observed).sum() / len(truth), reliability=bins)

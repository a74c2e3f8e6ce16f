"""The metrics. Each takes many sets of scores at once, or many weightings of the graphs."""

from typing import Literal

import numpy as np

CLASSIFICATION = ("accuracy", "balanced_accuracy", "roc_auc", "pr_auc")
REGRESSION = ("rmse", "mae", "r2")
RANKING = ("roc_auc", "pr_auc")
ERRORS = ("rmse", "mae")


def measure(
    metric: str, truth: np.ndarray, scores: np.ndarray, counts: np.ndarray | None = None, positive: int = 1
) -> np.ndarray:
    """The metric of scores of shape (..., graphs, classes), or (..., graphs) for a regression. NaN where undefined.

    Args:
        counts: Shape (draws, graphs): how much each graph counts, for one set of scores.
        positive: Of two classes, the one whose average precision is `pr_auc`. With more, it is the mean of all.
    """
    counts = np.ones(len(truth)) if counts is None else counts
    total = counts.sum(axis=-1)
    if metric in REGRESSION:
        errors = np.abs(scores - truth)
        if metric == "mae":
            return np.vecdot(errors, counts) / total
        squared = np.vecdot(errors**2, counts) / total
        if metric == "rmse":
            return np.sqrt(squared)
        centred = truth - truth.mean()
        variance = counts @ centred**2 / total - (counts @ centred / total) ** 2
        return 1 - squared / (variance if np.ptp(truth) else variance * np.nan)
    present = np.unique(truth)
    if metric in RANKING:
        return _ranking(metric, truth, scores, counts, present, positive)
    right = scores.argmax(axis=-1) == truth
    if metric == "accuracy":
        return np.vecdot(right, counts) / total
    return np.mean([np.vecdot(right & own, counts) / (counts @ own) for own in truth == present[:, None]], axis=0)


def merit(metric: str, values: np.ndarray) -> np.ndarray:
    """Values of which higher is better."""
    return np.nan_to_num(-values if metric in ERRORS else values, nan=-np.inf)


def bounds(metric: str) -> tuple[float, float]:
    return (0, np.inf) if metric in ERRORS else (-np.inf, 1) if metric == "r2" else (0, 1)


def _ranking(
    metric: str, truth: np.ndarray, scores: np.ndarray, counts: np.ndarray, present: np.ndarray, positive: int
) -> np.ndarray:
    shape, classes = scores.shape[:-2] + counts.shape[:-1], scores.shape[-1]
    ranked = present[present == positive] if metric == "pr_auc" and classes == 2 else present[present < classes]
    if len(present) < 2 or not len(ranked):
        return np.full(shape, np.nan)
    areas = [
        [_area(metric, own[:, label], truth == label, counts) for label in ranked]
        for own in scores.reshape(-1, *scores.shape[-2:])
    ]
    return np.mean(areas, axis=1).reshape(shape)


def _area(metric: str, scores: np.ndarray, wanted: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The area under the ROC curve, with ties as halves, or the average precision."""
    order = np.argsort(scores)
    hits, misses = order[wanted[order]], order[~wanted[order]]

    def at_least(graphs: np.ndarray, side: Literal["left", "right"]) -> np.ndarray:
        """For each wanted graph, the count of these that score as high ("left") or higher ("right")."""
        sums = np.cumulative_sum(counts[..., graphs], axis=-1, include_initial=True)
        return sums[..., -1:] - sums[..., np.searchsorted(scores[graphs], scores[hits], side)]

    found, false = counts[..., hits], at_least(misses, "left")
    if metric == "pr_auc":
        true = at_least(hits, "left")
        return np.vecdot(found, true / (true + false)) / found.sum(axis=-1)
    outranked = np.vecdot(found, false + at_least(misses, "right")) / 2
    return 1 - outranked / (found.sum(axis=-1) * counts[..., misses].sum(axis=-1))

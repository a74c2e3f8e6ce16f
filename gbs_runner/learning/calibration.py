"""From scores to class probabilities or intervals, by what the scores of held-out graphs turned out to mean."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from gbs_runner.learning.learner import NEVER

LEVEL = 0.9
_NEWTON_STEPS = 50


@dataclass(frozen=True, eq=False)
class Calibration:
    """Class probabilities are softmax(scale · scores + offsets). A regression's interval is its value ± scale."""

    scale: float
    offsets: np.ndarray

    def probabilities(self, scores: np.ndarray) -> np.ndarray | None:
        return softmax(self.scale * _relative(scores) + self.offsets, axis=1) if scores.ndim == 2 else None

    def intervals(self, scores: np.ndarray) -> np.ndarray | None:
        return scores[:, None] + [-self.scale, self.scale] if scores.ndim == 1 else None


def fit_calibration(scores: np.ndarray, truth: np.ndarray) -> Calibration:
    """From graphs that the scores' machines were not fitted on."""
    if scores.ndim == 1:
        errors = np.sort(np.abs(scores - truth))
        rank = int(np.ceil(round(LEVEL * (len(errors) + 1), 9)))  # the conformal quantile counts the new graph too
        return Calibration(float(errors[min(rank, len(errors)) - 1]), np.zeros(0))
    known = truth < scores.shape[1]
    return _platt(_relative(scores[known]), truth[known])


def _relative(scores: np.ndarray) -> np.ndarray:
    """Scores about their row's mean. A class that the machine never saw gets the row's lowest."""
    lowest = np.where(scores > NEVER, scores, np.inf).min(axis=1, keepdims=True)
    scores = np.maximum(scores, lowest)
    return scores - scores.mean(axis=1, keepdims=True)


def _platt(scores: np.ndarray, truth: np.ndarray) -> Calibration:
    """Platt's scaling, by Newton's method. More than two classes share one slope, and each has an offset."""
    classes = scores.shape[1]
    sizes = np.bincount(truth, minlength=classes)
    # Platt's targets stop short of 0 and 1, so that scores which separate the classes give a finite slope.
    doubt = (1 / (sizes + 2))[truth, None]
    wanted = np.where(truth[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))
    unit = (float(scores.std()) if len(scores) else 0.0) or 1.0
    scores = scores / unit

    def loss(point: np.ndarray) -> float:
        return -float((wanted * log_softmax(point[0] * scores + point[1:], axis=1)).sum())

    priors = np.log(wanted.sum(axis=0) + 1e-9)
    point = np.concatenate([[0.0], priors])
    for _ in range(_NEWTON_STEPS):
        chances = softmax(point[0] * scores + point[1:], axis=1)
        spread = scores - np.vecdot(chances, scores)[:, None]
        gradient = np.concatenate([[((chances - wanted) * scores).sum()], (chances - wanted).sum(axis=0)])
        hessian = np.diag([(chances * spread**2).sum(), *chances.sum(axis=0)]) + 1e-6 * np.eye(classes + 1)
        hessian[1:, 1:] -= chances.T @ chances
        hessian[0, 1:] = hessian[1:, 0] = (chances * spread).sum(axis=0)
        step, before = np.linalg.solve(hessian, gradient), loss(point)
        if gradient @ step < 1e-8:
            break
        while loss(point - step) > before:
            step /= 2
        point -= step
    # Scores that point the wrong way are noise: then only the classes' shares are known.
    return Calibration(float(point[0]) / unit, point[1:]) if point[0] > 0 else Calibration(0.0, priors)

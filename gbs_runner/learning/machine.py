"""What every learner is given, and the one form in which it is fitted and saved: weights on kernel values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
lazy from scipy import sparse

_ENTRIES_A_COPY = 2**16

type Matrix = np.ndarray | sparse.csr_array

_SIDES = np.array([1.0, -1.0])


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """Its outputs are `gram @ weights + offsets`, where `gram` is (new graphs, training graphs).

    Attributes:
        weights: Shape (training graphs, outputs), dense or sparse.
        rule: How outputs become a prediction. "value": the one output is a regression's answer. "best": the class
            that owns the largest output. "pairs": output k votes for class `owners[k, 0]` if it is positive, and
            otherwise for `owners[k, 1]`.
        owners: Class indices: shape (outputs,) for "best", (outputs, 2) for "pairs", and empty for "value".
    """

    weights: Matrix
    offsets: np.ndarray
    rule: Literal["value", "best", "pairs"]
    owners: np.ndarray

    def scores(self, gram: np.ndarray) -> np.ndarray:
        """A regression's values, or shape (graphs, classes) with the predicted class highest."""
        return self.decode(gram @ self.weights + self.offsets)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """The scores that these outputs stand for."""
        if self.rule == "value":
            return outputs[:, 0]
        if self.rule == "pairs" and len(self.owners) == 1:  # the usual case, of two classes
            return outputs * _SIDES[self.owners[0]]
        classes = range(self.owners.max() + 1)
        if self.rule == "best":
            return np.column_stack([outputs[:, self.owners == k].max(axis=1, initial=-np.inf) for k in classes])
        first, second = np.eye(len(classes))[self.owners.T]
        margins = outputs @ (first - second)
        votes = (outputs > 0) @ first + (outputs <= 0) @ second
        return votes + margins / (3 * (np.abs(margins) + 1))  # margins only break ties between votes

    def leaning(self, outputs: np.ndarray, towards: int) -> np.ndarray:
        """The combination of one graph's outputs that says how much it favours a class over the others."""
        if self.rule == "pairs":
            return (self.owners[:, 0] == towards) * 1.0 - (self.owners[:, 1] == towards)
        combination = np.zeros(len(outputs))
        combination[np.where(self.owners == towards, outputs, -np.inf).argmax()] += 1
        combination[np.where(self.owners != towards, outputs, -np.inf).argmax()] -= 1
        return combination


def linear_machine(weights: np.ndarray, offsets: np.ndarray, classifies: bool = True) -> KernelMachine:
    """A regression; or an output for each class; or a single output that is positive for the second of two."""
    if not classifies:
        return KernelMachine(weights, offsets, "value", np.empty(0, int))
    if len(offsets) == 1:
        return KernelMachine(weights, offsets, "pairs", np.array([[1, 0]]))
    return KernelMachine(weights, offsets, "best", np.arange(len(offsets)))


def constant_machine(graphs: int) -> KernelMachine:
    """What is learnt from a single class."""
    return KernelMachine(np.zeros((graphs, 1)), np.zeros(1), "best", np.zeros(1, int))


def submatrix(gram: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`gram[np.ix_(rows, columns)]`, several times as fast, through a few rows at a time that stay in the cache."""
    size = max(_ENTRIES_A_COPY // gram.shape[1], 1)
    part = np.empty((len(rows), len(columns)), gram.dtype)
    for start in range(0, len(rows), size):
        gram.take(rows[start : start + size], axis=0).take(columns, axis=1, out=part[start : start + size], mode="clip")
    return part


class Training(NamedTuple):
    """What a learner learns from.

    Attributes:
        targets: Integers for classes, with each of 0, 1, ... present. Floats for a regression.
        weights: How much each point counts.
    """

    gram: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    seed: int = 0


class Fitted(NamedTuple):
    """What a learner returns for one value of its parameter.

    Attributes:
        scores: From kernel values to scores, where the learner predicts otherwise than its machine does.
        costs: Whatever the learner counted in the fit and in the latest prediction.
    """

    machine: KernelMachine
    converged: bool = True
    scores: Callable[[np.ndarray], np.ndarray] | None = None
    costs: Callable[[], dict[str, float]] = dict


type Solver = Callable[[Training, Sequence[Any]], list[Fitted]]
"""A learner: it fits once for each value of a grid, which runs from the most regularised to the least."""

"""The online perceptron, classical and quantum, and the Bayes point machine that averages many of them."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from gbs_runner.learning.learners.base import Costs, HyperplaneClassifier
from gbs_runner.learning.learners.grover import search

ON_THE_PLANE = 1e-12  # a point this close is a mistake, whatever sign rounding gave it
MARGIN_STEPS = 5000
MARGIN_TOLERANCE = 0.01


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _update(margins: np.ndarray, row: np.ndarray, weights: np.ndarray) -> tuple[int, float]:
    """Add a point to the hypothesis, and return how many points are now wrong and their weight."""
    mistakes, error = 0, 0.0
    for point in range(len(margins)):
        margins[point] += row[point]
        wrong = margins[point] <= ON_THE_PLANE
        mistakes += wrong
        error += wrong * weights[point]
    return mistakes, error


@njit(cache=True, nogil=True)
def _train(
    gram: np.ndarray, weights: np.ndarray, order: np.ndarray, budget: int, quantum: bool, rng: np.random.Generator
) -> tuple[np.ndarray, int, int]:
    """Update on a misclassified point until none is found, or the budget is spent.

    The classical search tests the points in turn, round and round in `order`. The quantum one is Grover's.

    Returns:
        How often each point was added to the best hypothesis seen, the updates, and the queries.
    """
    size = len(gram)
    counts, best, margins = np.zeros(size), np.zeros(size), np.zeros(size)
    mistakes, least_error = size, np.inf
    updates = queries = position = 0
    while updates < budget:
        point = -1
        if quantum:
            which, calls = search(mistakes, size, rng)
            queries += calls
            while which >= 0:
                point += 1
                which -= margins[point] <= ON_THE_PLANE
        else:
            for _ in range(size):
                candidate = order[position]
                position = position + 1 if position + 1 < size else 0
                queries += 1
                if margins[candidate] <= ON_THE_PLANE:
                    point = candidate
                    break
        if point < 0:
            break
        counts[point] += 1
        updates += 1
        mistakes, error = _update(margins, gram[point], weights)
        if error < least_error or mistakes == 0:
            least_error, best = error, counts.copy()
    return best, updates, queries


@njit(cache=True, nogil=True)
def _widest_margin(gram: np.ndarray) -> float:
    """The widest margin met on the way to the hard-margin solution, by greedy coordinate ascent on its dual.

    It is the margin of a real hyperplane, so it never exceeds the data's, and a bound made from it always holds.
    """
    size = len(gram)
    coefficients, margins = np.zeros(size), np.zeros(size)
    widest = total = squared_length = step = 0.0
    chosen = 0
    for _ in range(MARGIN_STEPS):
        row, last_step, step, narrowest = gram[chosen], step, 0.0, np.inf
        for point in range(size):
            margins[point] += last_step * row[point]
            narrowest = min(narrowest, margins[point])
            proposal = max(1 - margins[point], -coefficients[point])
            if abs(proposal) > abs(step):
                chosen, step = point, proposal
        if squared_length > 0:
            length = np.sqrt(squared_length)
            widest = max(widest, narrowest / length)
            if widest >= (1 - MARGIN_TOLERANCE) * length / total:  # no margin is wider than length / total
                break
        coefficients[chosen] += step
        total += step
        squared_length += step * (2 * margins[chosen] + step)
    return widest


@dataclass(kw_only=True, repr=False, eq=False)
class _Online(HyperplaneClassifier):
    max_updates: int | None = None

    def _run(
        self, gram: np.ndarray, weights: np.ndarray, rng: np.random.Generator, quantum: bool = False
    ) -> tuple[np.ndarray, int, int]:
        budget = max(2000, 25 * len(gram)) if self.max_updates is None else self._positive("max_updates", whole=True)
        return _train(gram, weights, rng.permutation(len(gram)), int(budget), quantum, rng)


class Perceptron(_Online):
    """The online perceptron on unit vectors, which keeps the best hypothesis that it has seen.

    `costs_` has `updates`, `train_queries` and `novikoff_bound`: 1/γ² for the measured margin γ, infinite where the
    data were not separated.

    Args:
        max_updates: The budget for each pair of classes. By default 25 for each point, and at least 2,000.
    """

    _quantum = False

    @property
    def margins_(self) -> np.ndarray:
        """The measured margin of each pair of classes, or 0 where it was not separated."""
        return np.array([costs["novikoff_bound"] for costs in self.pair_costs_]) ** -0.5

    def _separate(
        self, gram: np.ndarray, weights: np.ndarray, noise: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, Costs]:
        counts, updates, queries = self._run(gram, weights, rng, self._quantum)
        margins, bound = gram @ counts, np.inf
        if margins.min() > ON_THE_PLANE:
            bound = max(margins.min() / np.sqrt(counts @ margins), _widest_margin(gram)) ** -2
        return counts, {"updates": updates, "train_queries": queries, "novikoff_bound": bound}


class QuantumPerceptron(Perceptron):
    """The online perceptron, with each misclassified point found by a simulated Grover search."""

    _quantum = True


@dataclass(kw_only=True, repr=False, eq=False)
class BayesPointMachine(_Online):
    """The mean of unit hypotheses from the version space, each a kernel perceptron on shuffled data.

    Args:
        softness: Added to the diagonal of the unit vectors' Gram matrix, over each point's class weight. Above 0 it
            makes any data separable in training; 0 is the hard boundary.
        n_hypotheses: How many perceptrons to average.
        max_updates: The budget of each, as for `Perceptron`.
    """

    parameter = "softness"
    softness: float = 0.3
    n_hypotheses: int = 20

    def _separate(
        self, gram: np.ndarray, weights: np.ndarray, noise: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, Costs]:
        soft = gram + np.diag(self._positive("softness", or_zero=True) / np.maximum(weights, 1e-12))
        runs = [self._run(soft, weights, rng) for _ in range(self._positive("n_hypotheses", whole=True))]
        counts, updates, queries = (np.array(column) for column in zip(*runs, strict=True))
        lengths = np.sqrt(np.maximum((counts @ soft * counts).sum(axis=1), noise))
        return (1 / lengths) @ counts, {"updates": updates.sum(), "train_queries": queries.sum()}

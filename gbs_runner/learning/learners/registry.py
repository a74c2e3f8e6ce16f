"""Each `model.kind`. To add one, write its solver or its estimator in a file of its own, and give it a line here."""

from collections.abc import Callable
from typing import NamedTuple

from gbs_runner.learning.machine import Solver
lazy from gbs_runner.learning import ridge, svm
lazy from gbs_runner.learning.learners import least_squares, neighbours, perceptrons, scikit, version_space


class Method(NamedTuple):
    """A learner as experiments see it.

    Attributes:
        load: Gives the solver. Only then is its module imported, since scikit-learn and numba take a second.
        parameter: The name of what the inner folds tune, if anything.
        grid: Its values, from the most regularised to the least.
    """

    load: Callable[[], Solver]
    parameter: str | None = None
    grid: tuple[float, ...] = ()


_PENALTIES = (100.0, 10.0, 1.0, 0.1, 1e-2, 1e-3)

LEARNERS = {
    "svm": Method(lambda: svm.solve, "C", (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0, 1e3)),
    "nearest_neighbour": Method(lambda: neighbours.KernelNearestNeighbour.solve),
    "least_squares": Method(lambda: ridge.solve, "alpha", _PENALTIES),
    "logistic": Method(lambda: scikit.KernelLogistic.solve, "C", (0.1, 1.0, 10.0, 100.0)),
    "perceptron": Method(lambda: perceptrons.Perceptron.solve),
    "bayes_point": Method(lambda: perceptrons.BayesPointMachine.solve, "softness", (1.0, 0.3, 0.1)),
    "version_space": Method(lambda: version_space.VersionSpaceSearch.solve),
    "quantum_perceptron": Method(lambda: perceptrons.QuantumPerceptron.solve),
    "quantum_version_space": Method(lambda: version_space.QuantumVersionSpaceSearch.solve),
    "quantum_nearest_neighbour": Method(lambda: neighbours.QuantumNearestNeighbour.solve),
    "quantum_least_squares": Method(lambda: least_squares.QuantumLeastSquares.solve, "alpha", _PENALTIES),
}

REGRESSORS = {
    "svm": Method(lambda: scikit.KernelSVR.solve, "C", (1e-2, 0.1, 1.0, 10.0, 100.0, 1e3)),
    "least_squares": Method(
        lambda: ridge.solve, "alpha", (100.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 1e-4, 1e-5)
    ),
}

"""Classical learners and simulated quantum ones, as scikit-learn estimators.

The `Kernel...` classes are scikit-learn's learners in the form that experiments use: on any kernel, and saved as a
`KernelMachine`.
"""

lazy from gbs_runner.learning.learners.least_squares import (
    KernelLeastSquares,
    KernelLeastSquaresRegressor,
    QuantumLeastSquares,
)
lazy from gbs_runner.learning.learners.neighbours import KernelNearestNeighbour, QuantumNearestNeighbour
lazy from gbs_runner.learning.learners.perceptrons import BayesPointMachine, Perceptron, QuantumPerceptron
lazy from gbs_runner.learning.learners.scikit import KernelLogistic, KernelSVC, KernelSVR
lazy from gbs_runner.learning.learners.version_space import QuantumVersionSpaceSearch, VersionSpaceSearch

__all__ = [
    "BayesPointMachine",
    "KernelLeastSquares",
    "KernelLeastSquaresRegressor",
    "KernelLogistic",
    "KernelNearestNeighbour",
    "KernelSVC",
    "KernelSVR",
    "Perceptron",
    "QuantumLeastSquares",
    "QuantumNearestNeighbour",
    "QuantumPerceptron",
    "QuantumVersionSpaceSearch",
    "VersionSpaceSearch",
]

"""Regularised least squares on a kernel: solved exactly, or as a quantum linear-system solver would."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.learning import ridge
from gbs_runner.learning.learners.base import KernelRegressor, PathClassifier
from gbs_runner.learning.machine import Fitted, KernelMachine, Training


@dataclass(kw_only=True, repr=False, eq=False)
class KernelLeastSquares(PathClassifier):
    """scikit-learn's `RidgeClassifier` on a kernel: a fit to ±1 for each class against the rest.

    Args:
        alpha: The penalty, in units of the training points' variance in feature space.
    """

    parameter = "alpha"
    alpha: float = 1.0

    def _path(self, training: Training, grid: Sequence[float]) -> list[Fitted]:
        return ridge.solve(training, grid)


@dataclass(kw_only=True, repr=False, eq=False)
class QuantumLeastSquares(KernelLeastSquares):
    """Least squares by simulated quantum matrix inversion, with its rounding, its cutoff and its post-selection.

    `costs_` has the `condition_number` κ that the inversion was run for, the `success_probability` of post-selection
    (the least over the classes' systems), and the expected `repetitions` for one success in every system.

    Args:
        precision_bits: Phase estimation rounds eigenvalues to multiples of the largest over 2^precision_bits.
        condition_cutoff: Eigenvalues below the largest over this number are dropped. κ is this number, or the
            matrix's own condition number where that is less.
    """

    precision_bits: int = 12
    condition_cutoff: float = 1000.0

    def _path(self, training: Training, grid: Sequence[float]) -> list[Fitted]:
        levels = 2.0 ** min(self._positive("precision_bits", whole=True), 64)
        cutoff = self._positive("condition_cutoff")
        if cutoff < 1:
            raise InputError(f"QuantumLeastSquares: condition_cutoff is {cutoff!r}. Give a number of at least 1.")
        system = ridge.System(training)
        spectrum, basis = np.linalg.eigh(system.matrix)
        amplitudes = basis.T @ system.right
        shares = amplitudes**2 / np.maximum((amplitudes**2).sum(axis=0), np.finfo(float).tiny)
        solutions = []
        for alpha in grid:
            largest = spectrum[-1] + alpha
            phases = np.round((spectrum + alpha) / largest * levels) / levels
            kept = phases >= 1 / cutoff
            inverses = np.divide(1, phases, out=np.zeros_like(phases), where=kept)
            solutions.append(basis @ (inverses[:, None] * amplitudes) / largest)
            condition = inverses.max() if kept.all() else cutoff
            success = (inverses / condition) ** 2 @ shares
            self.costs_ = {
                "condition_number": float(condition),
                "success_probability": float(success.min()),
                "repetitions": float((1 / success).sum()) if success.all() else np.inf,
            }
        return [system.fitted(solution) for solution in solutions]


@dataclass(kw_only=True, repr=False, eq=False)
class KernelLeastSquaresRegressor(KernelRegressor):
    """Kernel ridge regression with an intercept that is not penalised.

    Args:
        alpha: The penalty, in units of the training points' variance in feature space.
    """

    alpha: float = 1.0

    def _learn(self, gram: np.ndarray, y: np.ndarray) -> KernelMachine:
        return ridge.solve(Training(gram, y, np.ones(len(y))), [self._positive("alpha")])[0].machine

"""Gaussian states, in the form that the samplers use. Covariances are in xxpp order, at ħ = 2."""

from dataclasses import dataclass

import numpy as np

from gbs_runner.optics.embedding import dense_matrix
from gbs_runner.optics.limits import LimitError, check_modes
from gbs_runner.optics.noise import PerMode, per_mode

_ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class GaussianState:
    """The pure state exp(½ a†Ba†)|0⟩, displaced.

    Attributes:
        matrix: B, real or complex, symmetric, with singular values below 1.
        amplitudes: The coherent amplitude α of each mode.
        noise: For a mixed state, F of shape (2 · modes, rank): (Re α, Im α) varies from shot to shot with
            covariance FFᵀ.
    """

    matrix: np.ndarray
    amplitudes: np.ndarray
    noise: np.ndarray | None = None

    @property
    def modes(self) -> int:
        return len(self.matrix)

    def loop_weights(self) -> np.ndarray:
        """γ = α - Bα*."""
        weights = self.amplitudes - self.matrix @ self.amplitudes.conj()
        return _without_rounding(weights, np.abs(self.amplitudes).max(initial=0.0))

    def pure_covariance(self) -> np.ndarray:
        """The covariance of the pure part."""
        real, imaginary = self.matrix.real, self.matrix.imag
        identity = np.eye(2 * self.modes)
        return 2 * np.linalg.inv(identity - np.block([[real, imaginary], [imaginary, -real]])) - identity

    def moments(self, loss: PerMode = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """The covariance and the means of the quadratures, after the given loss."""
        covariance = self.pure_covariance()
        if self.noise is not None:
            covariance += 4 * self.noise @ self.noise.T
        means = 2 * np.concatenate([self.amplitudes.real, self.amplitudes.imag])
        lost = np.tile(per_mode(loss, self.modes, "loss"), 2)
        kept = np.sqrt(1 - lost)
        return kept[:, None] * covariance * kept + np.diag(lost), kept * means

    @classmethod
    def from_covariance(cls, covariance: np.ndarray, means: np.ndarray) -> GaussianState:
        """Split any Gaussian state into a pure one and a random displacement (Williamson).

        Rounding noise is cleared, so that a graph's state gets its zeros and its signs back.
        """
        modes = len(covariance) // 2
        variances, axes = np.linalg.eigh(covariance)
        root = (axes * np.sqrt(variances.clip(0))) @ axes.T
        twisted = root @ np.concatenate([root[modes:], -root[:modes]])
        # Its singular values are the symplectic eigenvalues, so degenerate ones need no care.
        _, symplectic, basis = np.linalg.svd(twisted)
        if symplectic.min() < 1 - 1e-6:
            raise LimitError(
                f"its covariance has the symplectic eigenvalue {symplectic.min():.6g}, and a quantum state has "
                "none below 1. Give it in xxpp order, at ħ = 2."
            )
        frame = root @ basis.T
        inverse = 2 * np.linalg.inv((frame / symplectic) @ frame.T + np.eye(2 * modes))
        matrix = (inverse[modes:, modes:] - inverse[:modes, :modes]) / 2 - 1j * inverse[:modes, modes:]
        thermal = symplectic > 1 + _ROUNDING * variances[-1] ** 2
        noise = frame[:, thermal] * np.sqrt(1 - 1 / symplectic[thermal]) / 2 if thermal.any() else None
        amplitudes = (means[:modes] + 1j * means[modes:]) / 2
        return cls(_without_rounding((matrix + matrix.T) / 2, 1.0), _without_rounding(amplitudes, 1.0), noise)


def graph_state(modes: int, edges: np.ndarray, weights: np.ndarray, displacement: PerMode) -> GaussianState:
    """The state whose matrix B has these entries. A graph that is too large is refused before B is built."""
    check_modes(modes)
    return GaussianState(dense_matrix(modes, edges, weights), per_mode(displacement, modes, "displacement"))


def _without_rounding(values: np.ndarray, size: float) -> np.ndarray:
    """Zero the parts that are mere rounding beside `size`, and return real numbers if that is all that is left."""
    real, imaginary = (np.where(np.abs(part) > _ROUNDING * size, part, 0.0) for part in (values.real, values.imag))
    return real + 1j * imaginary if imaginary.any() else real

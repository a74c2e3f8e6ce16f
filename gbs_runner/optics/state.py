"""Gaussian states, in the form that the samplers use. Covariances are in xxpp order, at ħ = 2."""

from dataclasses import dataclass
from functools import cached_property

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

    @property
    def is_real(self) -> bool:
        """Whether it is pure, with real B and α."""
        return self.noise is None and not (np.iscomplexobj(self.matrix) or np.iscomplexobj(self.amplitudes))

    @cached_property
    def eigenmodes(self) -> tuple[np.ndarray, np.ndarray]:
        """The eigenvalues of a real B, ascending, and its eigenvectors."""
        return np.linalg.eigh(self.matrix)

    def principal_quadratures(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As the function of this name. A real state's follow from a matrix of half the size."""
        if not self.is_real:
            return principal_quadratures(*self.moments())
        (eigenvalues, vectors), modes = self.eigenmodes, self.modes
        both, axes = np.concatenate([eigenvalues, -eigenvalues]), np.zeros((2 * modes, 2 * modes))
        axes[:modes, :modes] = axes[modes:, modes:] = vectors
        return both / (1 - both), self.amplitudes @ axes[:modes], axes

    @cached_property
    def loop_weights(self) -> np.ndarray:
        """γ = α - Bα*."""
        if not self.amplitudes.any():
            return np.zeros(self.modes)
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
        return np.sqrt(np.outer(1 - lost, 1 - lost)) * covariance + np.diag(lost), np.sqrt(1 - lost) * means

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


def principal_quadratures(covariance: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Along each principal axis, half the variance above the vacuum's, and half the mean. Then the axes."""
    variances, axes = np.linalg.eigh(covariance)
    return (variances - 1) / 2, axes.T @ means / 2, axes


def compressed_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each row's entries start, their columns and their values. Unsigned, as numba checks negative indices."""
    rows, columns = np.nonzero(matrix)
    first = np.searchsorted(rows, np.arange(len(matrix) + 1))
    return first.astype(np.uint32), columns.astype(np.uint32), matrix[rows, columns]


def graph_state(modes: int, edges: np.ndarray, weights: np.ndarray, displacement: PerMode) -> GaussianState:
    """The state whose matrix B has these entries. A graph that is too large is refused before B is built."""
    check_modes(modes)
    return GaussianState(dense_matrix(modes, edges, weights), per_mode(displacement, modes, "displacement"))


def _without_rounding(values: np.ndarray, size: float) -> np.ndarray:
    """Zero the parts that are mere rounding beside `size`, and return real numbers if that is all that is left."""
    real, imaginary = (np.where(np.abs(part) > _ROUNDING * size, part, 0.0) for part in (values.real, values.imag))
    return real + 1j * imaginary if imaginary.any() else real

"""A training Gram matrix, centred and brought to unit variance, so that no setting depends on the kernel's scale."""

import numpy as np
from scipy.linalg import lapack, solve_triangular


class FeatureSpace:
    """The training points, moved to their mean and scaled to a mean squared length of 1.

    Args:
        gram: The kernel between the training points.
        weights: How much each point counts towards the mean. By default, equally.
        centre: False keeps the origin where it is, for hyperplanes that must pass through it.

    Attributes:
        gram: The inner products of the moved and scaled points.
        noise: The size below which an eigenvalue of `gram` is rounding error.
    """

    def __init__(self, gram: np.ndarray, weights: np.ndarray | None = None, centre: bool = True) -> None:
        size, precision, gram = len(gram), np.finfo(gram.dtype).eps, np.asarray(gram, float)
        shares = np.ones(size) if weights is None else weights
        self._shares = shares / shares.sum() if centre else np.zeros(size)
        self._means = gram @ self._shares
        shifts = self._means - self._shares @ self._means / 2
        self.gram = gram - shifts
        self.gram -= shifts[:, None]
        rounding = max(size * np.finfo(float).eps, np.sqrt(size) * precision) * np.abs(gram.diagonal()).mean()
        variance = self.gram.diagonal().mean()
        # Where all points coincide, scaling up would turn rounding error into features.
        self._factor = 1 / variance if variance > 10 * rounding else 0.0
        self.gram *= self._factor
        self.noise = max(1e-10, rounding * self._factor)

    def expand(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights and offsets on the original kernel that equal `coefficients` (points, outputs) on this one."""
        weights = (coefficients - np.outer(self._shares, coefficients.sum(axis=0))) * self._factor
        return weights, -self._means @ weights


class FeatureMap:
    """Explicit vectors whose inner products are `gram`, by a pivoted Cholesky factorisation.

    Any two exact maps differ by a rotation, which neither a Gaussian hyperplane nor an L2 penalty can see.

    Attributes:
        vectors: Shape (points, rank).
        basis: The points that span the others.
        triangle: Their vectors, which make a lower triangle.
    """

    def __init__(self, gram: np.ndarray, noise: float) -> None:
        factor, pivots, rank, _ = lapack.dpstrf(gram, tol=noise, lower=True)
        factor = np.tril(factor[:, :rank])
        self.basis, self.triangle = pivots[:rank] - 1, factor[:rank]
        self.vectors = factor[np.argsort(pivots)]

    def coefficients(self, normals: np.ndarray) -> np.ndarray:
        """The combinations of training points that make up `normals`, of shape (rank,) or (rank, outputs)."""
        coefficients = np.zeros((len(self.vectors), *normals.shape[1:]))
        coefficients[self.basis] = solve_triangular(self.triangle, normals, lower=True, trans="T", check_finite=False)
        return coefficients

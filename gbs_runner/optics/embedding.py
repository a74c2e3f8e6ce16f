"""The scale c that turns an adjacency matrix A into the state's matrix B = cA."""

import numpy as np
lazy from scipy.sparse import coo_array, linalg

from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.roots import brent_root

MAX_SPECTRUM_NODES = 10_000
_SPARSE_RADIUS_NODES = 300


def dense_matrix(nodes: int, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The symmetric matrix with these entries."""
    matrix = np.zeros((nodes, nodes))
    first, second = edges.T
    matrix[first, second] = matrix[second, first] = weights
    return matrix


def spectrum(nodes: int, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """All the eigenvalues of A."""
    if nodes > MAX_SPECTRUM_NODES:
        raise LimitError(
            f"it has {nodes:,} nodes, and a scale is found from mean photons for at most {MAX_SPECTRUM_NODES:,}. "
            "Give the scale as a number, or per dataset."
        )
    return np.linalg.eigvalsh(dense_matrix(nodes, edges, weights))


def spectral_radius(nodes: int, edges: np.ndarray, weights: np.ndarray) -> float:
    """The largest absolute eigenvalue of A. Every scale must stay below its inverse."""
    if len(edges) == 0:
        return 0.0
    if nodes <= _SPARSE_RADIUS_NODES:
        return float(np.abs(spectrum(nodes, edges, weights)).max())
    upper = coo_array((np.where(edges[:, 0] == edges[:, 1], weights / 2, weights), edges.T), (nodes, nodes)).tocsr()
    start = np.random.default_rng(0).uniform(0.5, 1.5, nodes)
    value = linalg.eigsh(upper + upper.T, k=1, v0=start, ncv=64, tol=1e-10, return_eigenvectors=False)
    return float(abs(value[0]))


def mean_photons(eigenvalues: np.ndarray) -> float:
    """The photons from squeezing, before loss, when B has these eigenvalues."""
    squares = eigenvalues**2
    return float((squares / (1 - squares)).sum())


def scale_for_mean_photons(eigenvalues: np.ndarray, photons: float) -> float:
    """The c at which A, with these eigenvalues, gives so many photons. An edgeless graph gets 0: it stays dark."""
    radius = np.abs(eigenvalues).max(initial=0.0)
    if radius == 0 or photons == 0:
        return 0.0

    # The bracket and tolerance are thewalrus's, so that values published with it are reproduced to the last digits.
    # Both are absolute, so the root is found in units where the radius is from 1 to 4.
    unit = 4.0 ** np.floor(np.log2(radius) / 2)
    relative, top = eigenvalues / unit, 1 / (1e-10 + radius / unit)
    if mean_photons(relative * top) <= photons:
        raise LimitError(f"{photons:g} mean photons is too bright to embed. Ask for fewer.")
    return float(brent_root(lambda scale: mean_photons(relative * scale) - photons, 0, top) / unit)


def scale_for_photons(nodes: int, edges: np.ndarray, weights: np.ndarray, photons: float) -> float:
    """The c at which A gives so many mean photons."""
    return scale_for_mean_photons(spectrum(nodes, edges, weights), photons)


def check_scale(scale: float, radius: float) -> None:
    """Refuse a scale that no squeezing can reach."""
    if scale * radius >= 1 - 1e-12:  # the radius is known only to rounding
        raise LimitError(
            f"the scale {scale:g} is not below its limit {1 / radius:.6g} (1/{radius:.6g}, the inverse of the "
            "spectral radius). Use a smaller scale, or mean_photons."
        )

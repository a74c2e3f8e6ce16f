"""The scale c that turns an adjacency matrix A into the state's matrix B = cA."""

import numpy as np

from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.roots import brent_root
lazy from gbs_runner.optics import sparse_spectrum

_DENSE_SPECTRUM_NODES = 2_000
_SPARSE_RADIUS_NODES = 300


def dense_matrix(nodes: int, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The symmetric matrix with these entries."""
    matrix = np.zeros((nodes, nodes))
    first, second = edges.T
    matrix[first, second] = matrix[second, first] = weights
    return matrix


def spectrum(nodes: int, edges: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """All the eigenvalues of A."""
    return np.linalg.eigvalsh(dense_matrix(nodes, edges, weights))


def spectral_radius(nodes: int, edges: np.ndarray, weights: np.ndarray) -> float:
    """The largest absolute eigenvalue of A. Every scale must stay below its inverse."""
    if len(edges) == 0:
        return 0.0
    if nodes <= _SPARSE_RADIUS_NODES:
        return float(np.abs(spectrum(nodes, edges, weights)).max())
    return sparse_spectrum.radius(sparse_spectrum.sparse_matrix(nodes, edges, weights))


def mean_photons(eigenvalues: np.ndarray, shares: np.ndarray | float = 1.0) -> float:
    """The photons from squeezing, before loss, when B has each of these eigenvalues `shares` times."""
    squares = eigenvalues**2
    return float((shares * squares / (1 - squares)).sum())


def scale_for_mean_photons(eigenvalues: np.ndarray, photons: float, shares: np.ndarray | float = 1.0) -> float:
    """The c at which A, with these eigenvalues, gives so many photons. An edgeless graph gets 0: it stays dark."""
    radius = np.abs(eigenvalues).max(initial=0.0)
    if radius == 0 or photons == 0:
        return 0.0

    # The bracket and tolerance are thewalrus's, so that values published with it are reproduced to the last digits.
    # Both are absolute, so the root is found in units where the radius is from 1 to 4.
    unit = 4.0 ** np.floor(np.log2(radius) / 2)
    relative, top = eigenvalues / unit, 1 / (1e-10 + radius / unit)
    if mean_photons(relative * top, shares) <= photons:
        raise LimitError(f"{photons:g} mean photons is too bright to embed. Ask for fewer.")
    return float(brent_root(lambda scale: mean_photons(relative * scale, shares) - photons, 0, top) / unit)


def scale_for_photons(nodes: int, edges: np.ndarray, weights: np.ndarray, photons: float) -> float:
    """The c at which A gives so many mean photons. Past 2,000 nodes it comes from an estimate of the spectrum."""
    if nodes <= _DENSE_SPECTRUM_NODES:
        return scale_for_mean_photons(spectrum(nodes, edges, weights), photons)
    points, shares = sparse_spectrum.rule(sparse_spectrum.sparse_matrix(nodes, edges, weights))
    return scale_for_mean_photons(points, photons, shares)


def check_scale(scale: float, radius: float) -> None:
    """Refuse a scale that no squeezing can reach."""
    if scale * radius >= 1 - 1e-12:  # the radius is known only to rounding
        raise LimitError(
            f"the scale {scale:g} is not below its limit {1 / radius:.6g} (1/{radius:.6g}, the inverse of the "
            "spectral radius). Use a smaller scale, or mean_photons."
        )

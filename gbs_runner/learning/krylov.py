"""The least squares of `ridge.py` for many training sets and penalties at once, by Lanczos's method.

Each step is one product of the dataset's Gram matrix with a vector for each training set, which is zero outside it.
So no fold copies the matrix, and all penalties share the steps, since a shift leaves a Krylov space as it is.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gbs_runner.learning.kernels import Kernel


class Solutions(NamedTuple):
    """The outputs on the dataset's graphs are `weights @ gram + offsets`.

    Attributes:
        weights, outputs: Shape (systems, penalties, graphs).
        offsets, converged: Shape (systems, penalties).
    """

    weights: np.ndarray
    offsets: np.ndarray
    outputs: np.ndarray
    converged: np.ndarray


def solve(
    kernel: Kernel, wanted: np.ndarray, counts: np.ndarray, alphas: np.ndarray, tolerance: float, steps: int
) -> Solutions:
    """Fit each row of `wanted`, with each graph counting as that row of `counts` says, for that row of `alphas`."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    means, inside, diagonal = (
        np.vecdot(shares, wanted),
        (counts > 0) / (counts > 0).sum(axis=1)[:, None],
        kernel.diagonal(),
    )
    to_centre = kernel.times(shares)
    variances = inside @ diagonal + np.vecdot(shares - 2 * inside, to_centre)
    rounding = np.finfo(kernel.precision).eps * (counts @ diagonal)
    shifts = np.maximum(alphas * variances[:, None], rounding[:, None])
    # Where all points coincide there is nothing to fit but the mean.
    varies = variances > 100 * np.finfo(kernel.precision).eps * (inside @ diagonal)
    roots, axis = np.sqrt(counts).astype(kernel.precision), np.sqrt(shares).astype(kernel.precision)

    def centred(vectors: np.ndarray) -> np.ndarray:
        return vectors - axis * np.vecdot(axis, vectors)[:, None]

    right = roots * (wanted - means[:, None]) * varies[:, None]
    found, converged = _lanczos(
        lambda vectors: centred(roots * kernel.times(roots * centred(vectors))),
        right,
        shifts,
        tolerance,
        steps,
        roots.dtype,
    )
    found *= roots[:, None]
    outputs = kernel.times(found.reshape(-1, len(diagonal))).reshape(found.shape).astype(float)
    weights = found.astype(float)
    # Rounding leaves the weights a sum, which would multiply what all graphs have in common.
    sums = weights.sum(axis=2, keepdims=True)
    weights -= sums * shares[:, None]
    outputs -= sums * to_centre[:, None]
    offsets = means[:, None] - np.vecdot(outputs, shares[:, None])
    outputs += offsets[..., None]
    return Solutions(weights, offsets, outputs, converged)


def _lanczos(
    times: Callable[[np.ndarray], np.ndarray],
    right: np.ndarray,
    shifts: np.ndarray,
    tolerance: float,
    steps: int,
    dtype: np.dtype,
) -> tuple[np.ndarray, np.ndarray]:
    """Solve (A + shift) x = right. Each solution stops at its own tolerance, so that none depends on the others."""
    lengths = np.linalg.norm(right, axis=1, keepdims=True)
    basis = np.empty((steps + 1, *right.shape), dtype)  # only the part that is reached takes memory
    basis[0] = right / np.where(lengths > 0, lengths, 1)
    residuals = np.broadcast_to(lengths > 0, shifts.shape).astype(float)
    pivot, link = np.ones(shifts.shape), np.zeros((len(right), 1))
    terms: list[Sequence[np.ndarray]] = []
    while len(terms) < steps and residuals.any():
        step = len(terms)
        product = times(basis[step])
        if step:
            product -= link.astype(dtype) * basis[step - 1]
        own = np.vecdot(product, basis[step])[:, None]
        product -= own * basis[step]
        # Rounding brings back directions that are done with, and finding them again would double the steps.
        earlier = basis[: step + 1].transpose(1, 0, 2)
        product -= np.vecmat(np.matvec(earlier, product), earlier)
        pivot = np.where(residuals != 0, own + shifts - link**2 / pivot, 1)
        link = np.sqrt(np.vecdot(product, product), dtype=float)[:, None]
        basis[step + 1] = product / np.where(link > 0, link, 1).astype(dtype)
        terms.append((residuals / pivot, link / pivot))
        residuals = -residuals * link / pivot
        residuals[np.abs(residuals) < tolerance] = 0
    coefficients, later = np.zeros((*shifts.shape, len(terms)), dtype), np.zeros(shifts.shape)
    for step, (term, ratio) in reversed(list(enumerate(terms))):
        later = term - ratio * later
        coefficients[..., step] = later * lengths
    return coefficients @ basis[: len(terms)].transpose(1, 0, 2), residuals == 0

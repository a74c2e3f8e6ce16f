"""States with no negative walk, which the walk samplers draw: equal to a given state, or bounding it from above."""

import numpy as np

from gbs_runner.optics.state import GaussianState


def without_signs(state: GaussianState) -> GaussianState | None:
    """The state with B ≥ 0 and γ ≥ 0 that differs from this one only by phases, which no detector sees. Or None."""
    if not state.is_real:
        return None
    loops = state.loop_weights
    if state.matrix.min() >= 0 and loops.min() >= 0:
        return state
    # A phase of i on every mode negates B, but would make γ imaginary.
    for matrix in (state.matrix,) if loops.any() else (state.matrix, -state.matrix):
        signs = _spread_signs(matrix, np.sign(loops))
        if (signs[:, None] * matrix * signs).min() >= 0:
            return GaussianState(np.abs(matrix), np.abs(state.amplitudes))
    return None


def _spread_signs(matrix: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Fill in the signs that are 0, so that each makes positive the edge by which its node is first reached."""
    reached = np.flatnonzero(signs)
    while not signs.all():
        if len(reached) == 0:
            reached = np.flatnonzero(signs == 0)[:1]
            signs[reached] = 1
        votes = np.sign(signs[reached, None] * matrix[reached])
        asked = np.where(votes.min(axis=0) < 0, -1, votes.max(axis=0))
        reached = np.flatnonzero((asked != 0) & (signs == 0))
        signs[reached] = asked[reached]
    return signs


def envelope(state: GaussianState) -> tuple[GaussianState, float] | None:
    """The state of |B| and |γ|, and the share of its shots that rejection keeps. None if there is no such state."""
    if not state.is_real:
        return None
    matrix, loops = np.abs(state.matrix), np.abs(state.loop_weights)
    bound = GaussianState(matrix, np.zeros(state.modes))
    if state.matrix.min() >= 0:
        vars(bound)["eigenmodes"] = state.eigenmodes
    eigenvalues, axes = bound.eigenmodes
    if eigenvalues[-1] > 1 - 1e-6:
        return None
    # Filled in afterwards, so that the matrix is diagonalised once.
    bound.amplitudes[:] = np.abs(axes @ (loops @ axes / (1 - eigenvalues)))
    return bound, float(np.exp(min(_log_vacuum(bound) - _log_vacuum(state), 0)))


def _log_vacuum(state: GaussianState) -> float:
    eigenvalues, axes = state.eigenmodes
    return float(np.log1p(-(eigenvalues**2)).sum() / 2 - (state.amplitudes @ axes) ** 2 @ (1 - eigenvalues))

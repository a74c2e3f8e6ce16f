"""The law of the total photon number."""

from dataclasses import dataclass

import numpy as np

from gbs_runner.optics.state import GaussianState, principal_quadratures

_NEGLIGIBLE = 40  # e⁻⁴⁰ is below the spacing of the uniform numbers that draw a total


def total_law(covariance: np.ndarray, means: np.ndarray, most: int, dark: float = 0.0) -> np.ndarray:
    """The chances of 0 to `most` counts in all, with a Poisson number of mean `dark` added to the photons."""
    excess, shifts, _ = principal_quadratures(covariance, means)
    ratios, displaced = excess / (1 + excess), shifts**2 / (1 + excess)
    terms, powers = np.zeros(most + 1), np.ones_like(ratios)
    for length in range(1, most + 1):
        terms[length] = powers @ (ratios / 2 + length * displaced * (1 - ratios)) + dark * (length == 1)
        powers *= ratios
    return np.exp(_log_series(terms) - np.log1p(excess).sum() / 2 - displaced.sum() - dark)


@dataclass(frozen=True, eq=False)
class WalkLengths:
    """How the photons of a state with no negative walk divide into walks, given the number that survive loss.

    Attributes:
        unit: B and γ² are divided by this, so that their powers stay in range. A fixed total does not notice.
        terms: For each length, the weight of its walks, with a closed one counted from each of its visits.
        log_series: For each total, the logarithm of the weight of all sets of walks.
        totals: The chance of each total before loss.
    """

    unit: float
    terms: np.ndarray
    log_series: np.ndarray
    totals: np.ndarray


def walk_lengths(state: GaussianState, photons: int, loss: float, most: int) -> WalkLengths | None:
    """The laws given that `photons` survive. None if that is impossible, or may take more than `most` before loss."""
    eigenvalues, loops = state.eigenmodes[0], state.loop_weights
    unit = max(float(eigenvalues[-1]), 1e-30 * float(loops @ loops)) or 1.0
    longest = 2 * photons + 32 if loss else photons
    while photons <= most and loss < 1:
        longest = min(longest, most)
        lengths = np.arange(longest + 1)
        terms = np.zeros(longest + 1)
        terms[2::2] = (np.abs(eigenvalues / unit) ** lengths[2::2, None]).sum(axis=1)
        if loops.any():
            ends = loops / unit  # products of non-negative numbers keep an impossible length at exactly 0
            for length in range(1, longest + 1):
                terms[length] += length * (loops @ ends)
                ends = state.matrix @ ends / unit
        log_series = _log_series(terms)

        logs = np.where(lengths >= photons, log_series, -np.inf)
        if loss:
            lost = np.arange(1, longest - photons + 1)
            logs[photons + 1 :] += np.cumsum(np.log(loss * (photons + lost) / lost) + np.log(unit))
        if logs.max() == -np.inf:
            return None
        stop = np.flatnonzero(logs > logs.max() - _NEGLIGIBLE)[-1] + 1
        if not loss or stop + 2 <= len(logs):
            totals = np.exp(logs[:stop] - logs.max())
            return WalkLengths(unit, terms[:stop], log_series[:stop], totals / totals.sum())
        if longest == most:
            break
        longest *= 2
    return None


def _log_series(terms: np.ndarray) -> np.ndarray:
    """The logarithms of q₀ = 1 and m q_m = Σ terms[L] q_{m-L}: the coefficients of exp(Σ terms[L] t^L / L)."""
    series, logs, offset = np.zeros(len(terms)), np.full(len(terms), -np.inf), 0.0
    series[0], logs[0] = 1, 0
    for total in range(1, len(terms)):
        value = series[total] = terms[total:0:-1] @ series[:total] / total
        if value > 0:
            logs[total] = np.log(value) + offset
        if value > 1e100:  # a bright state's coefficients pass the range of a float
            series /= value
            offset = logs[total]
    return logs

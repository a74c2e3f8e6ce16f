"""The law of the total photon number."""

import numpy as np


def total_law(covariance: np.ndarray, means: np.ndarray, most: int, dark: float = 0.0) -> np.ndarray:
    """The chances of 0 to `most` counts in all, with a Poisson number of mean `dark` added to the photons."""
    variances, axes = np.linalg.eigh(covariance)
    ratios = (variances - 1) / (variances + 1)
    shifts = (axes.T @ means / 2) ** 2 * (1 - ratios)
    terms, powers = np.zeros(most + 1), np.ones_like(ratios)
    for length in range(1, most + 1):
        terms[length] = powers @ (ratios / 2 + length * shifts * (1 - ratios)) + dark * (length == 1)
        powers *= ratios
    return np.exp(log_series(terms) + np.log1p(-ratios).sum() / 2 - shifts.sum() - dark)


def log_series(terms: np.ndarray) -> np.ndarray:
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

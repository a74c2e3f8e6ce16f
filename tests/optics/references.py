"""Small states, their probabilities from thewalrus, and the tests that samples are held to."""

import itertools

import numpy as np
from scipy import stats
from thewalrus import quantum, symplectic

SHOTS = 300_000
PAW = np.array([[0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, 1], [0, 0, 1, 0.0]])
WEIGHTED = PAW * np.array([[0, 1, 2, 0], [1, 0, 0.3, 0], [2, 0.3, 0, 1.5], [0, 0, 1.5, 0]])
LOOPED = WEIGHTED + np.diag([0.8, 0, 0, 1.1])
SIGNED = LOOPED * np.array([[1, -1, 1, 1], [-1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 1, -1]])


def scaled(adjacency, fraction):
    return adjacency * fraction / np.abs(np.linalg.eigvalsh(adjacency)).max()


def as_graph(matrix):
    edges = np.argwhere(np.triu(matrix))
    return len(matrix), edges, matrix[*edges.T]


def reference_moments(matrix, displacement=0.0, loss=0.0):
    """The textbook covariance, written without the code under test."""
    identity = np.eye(len(matrix))
    position = (identity + matrix) @ np.linalg.inv(identity - matrix)
    covariance = np.block([[position, 0 * identity], [0 * identity, np.linalg.inv(position)]])
    means = np.concatenate([np.full(len(matrix), 2 * np.asarray(displacement)), np.zeros(len(matrix))])
    for mode, lost in enumerate(np.broadcast_to(loss, len(matrix))):
        means, covariance = symplectic.loss(means, covariance, 1 - lost, mode)
    return means, covariance


def assert_fits(observed, probabilities, shots):
    """A chi-squared test, with one bin for all that is rare or beyond the table."""
    common = probabilities * shots >= 10
    assert not observed[probabilities < 1e-14].any()
    observed = np.append(observed[common], shots - observed[common].sum())
    expected = np.append(probabilities[common], max(1 - probabilities[common].sum(), 1e-12)) * shots
    assert stats.chi2.sf(((observed - expected) ** 2 / expected).sum(), len(observed) - 1) > 1e-4


def pattern_table(means, covariance, cutoff):
    """The probability of every pattern with fewer than `cutoff` photons in each mode."""
    density = quantum.density_matrix(means, covariance, cutoff=cutoff)
    return np.einsum(density, np.repeat(np.arange(len(means) // 2), 2).tolist(), list(range(len(means) // 2))).real


def assert_follows(counts, means, covariance, cutoff=5):
    assert_fits_table(counts, pattern_table(means, covariance, cutoff))


def assert_fits_table(counts, table):
    cutoff, probabilities = len(table), table.ravel()
    inside = counts[(counts < cutoff).all(axis=1)]
    bins = np.ravel_multi_index(inside.T, (cutoff,) * counts.shape[1])
    assert_fits(np.bincount(bins, minlength=len(probabilities)), probabilities, len(counts))


def assert_moments(counts, means, covariance):
    """Photon means and pair correlations, for states with too many patterns to list."""
    first = quantum.photon_number_mean_vector(means, covariance)
    assert (np.abs(counts.mean(axis=0) - first) <= 5 * counts.std(axis=0) / np.sqrt(len(counts)) + 1e-9).all()
    for i, j in itertools.combinations_with_replacement(np.argsort(-first)[:6], 2):
        product = (counts[:, i] - first[i]) * (counts[:, j] - first[j])
        expected = quantum.photon_number_covar(means, covariance, i, j)
        assert abs(product.mean() - expected) < 5 * product.std() / np.sqrt(len(counts))

import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from thewalrus import _torontonian, threshold_detection_prob
from thewalrus.symplectic import loss as attenuate

from gbs_runner.optics.clusters.probabilities import cluster_probabilities
from gbs_runner.optics.clusters.sets import Adjacency, clicked_sets, connected_sets, distinct, steps_needed
from gbs_runner.optics.clusters.work import most_steps
from gbs_runner.optics.noise import Noise
from gbs_runner.optics.shots import Shots


@pytest.fixture(autouse=True, scope="module")
def uncompiled_thewalrus():
    """Its own code, run as plain Python: compiling it takes longer than all these tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name, function in vars(_torontonian).items():
            if hasattr(function, "py_func") and function.__module__ == _torontonian.__name__:
                patch.setattr(_torontonian, name, function.py_func)
        yield


def adjacency(matrix):
    return Adjacency.of(len(matrix), np.argwhere(np.triu(matrix)))


def listed(sets):
    return [frozenset(row[:size].tolist()) for row, size in zip(*sets, strict=True)]


def exact(matrix, displacement, noise, largest=8):
    sets = connected_sets(adjacency(matrix), largest)
    found = cluster_probabilities(matrix, adjacency(matrix), sets, displacement, noise)
    return dict(zip(listed(sets), found, strict=True))


def clusters_of(matrix, pattern):
    return map(frozenset, nx.connected_components(nx.Graph(matrix).subgraph(np.flatnonzero(pattern).tolist())))


def brute_force(matrix, displacement, noise):
    """thewalrus's probability of every click pattern, with the dark counts added detector by detector."""
    modes = len(matrix)
    x = (np.eye(modes) + matrix) @ np.linalg.inv(np.eye(modes) - matrix)
    cov = np.block([[x, 0 * x], [0 * x, np.linalg.inv(x)]])
    mean = np.concatenate([2 * np.full(modes, displacement, float), np.zeros(modes)])
    for mode, lost in enumerate(np.full(modes, noise.loss, float)):
        mean, cov = attenuate(mean, cov, 1 - lost, mode)
    patterns = list(itertools.product([0, 1], repeat=modes))
    table = np.reshape([threshold_detection_prob(mean, cov, np.array(own)).real for own in patterns], [2] * modes)
    for mode, quiet in enumerate(np.exp(-np.full(modes, noise.dark_counts, float))):
        table = np.moveaxis(np.tensordot([[quiet, 0], [1 - quiet, 1]], table, (1, mode)), 0, mode)
    expected = Counter()
    for pattern in patterns:
        for cluster in clusters_of(matrix, pattern):
            expected[cluster] += table[pattern]
    return expected


@st.composite
def matrices(draw, most=6):
    """Signed and weighted, with self-loops, and often not connected."""
    rng, modes = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(1, most))
    upper = np.triu(rng.normal(size=(modes, modes)) * (rng.random((modes, modes)) < draw(st.sampled_from([0.4, 0.8]))))
    matrix = upper + upper.T
    return matrix * draw(st.sampled_from([0.3, 0.95])) / (np.abs(np.linalg.eigvalsh(matrix)).max() or 1)


def per_mode(modes, low, high):
    return st.just(0.0) | st.floats(low, high) | st.tuples(*[st.floats(low, high)] * modes)


@given(matrices(), st.data())
def test_probabilities_match_thewalrus(matrix, data):
    displacement, loss, dark = (data.draw(per_mode(len(matrix), *span)) for span in [(-0.8, 0.8), (0, 1), (0, 0.3)])
    found, expected = (way(matrix, displacement, Noise(loss, dark)) for way in (exact, brute_force))
    assert found == pytest.approx(dict(expected), abs=1e-10)


def test_more_sets_than_one_batch_holds_match_thewalrus():
    matrix = nx.to_numpy_array(nx.gnm_random_graph(8, 24, seed=1)) * 0.14
    found = exact(matrix, 0.2, Noise(0.3), largest=8)
    assert Counter(map(len, found))[4] > 64
    assert found == pytest.approx(dict(brute_force(matrix, 0.2, Noise(0.3))), abs=1e-10)


def test_what_cannot_happen_is_exactly_zero():
    """Photons come in pairs along edges, so with no loss a node never clicks alone."""
    found = exact(nx.to_numpy_array(nx.petersen_graph()) * 0.3, 0.0, Noise())
    assert all((value == 0) == (len(nodes) == 1) for nodes, value in found.items())


@given(matrices(most=9), st.integers(1, 6))
def test_each_connected_set_comes_once_and_the_bound_on_work_holds(matrix, largest):
    graph = nx.Graph(matrix)
    subsets = (own for size in range(1, largest + 1) for own in itertools.combinations(graph, size))
    expected = Counter(frozenset(own) for own in subsets if nx.is_connected(graph.subgraph(own)))
    assert Counter(listed(connected_sets(adjacency(matrix), largest))) == expected
    degree = int(np.count_nonzero(matrix, axis=1).max())
    assert steps_needed(adjacency(matrix), largest, np.inf) <= most_steps(len(matrix), degree, largest) * (1 + 1e-12)


def test_counting_the_work_stops_at_its_limit():
    assert 1e6 < steps_needed(adjacency(1 - np.eye(200)), 8, 1e6) < 1e7


@given(matrices(most=12), st.integers(1, 8))
def test_clusters_of_shots_match_networkx(matrix, largest):
    counts = np.random.default_rng(0).poisson(0.7, (40, len(matrix)))
    sets, times = clicked_sets(adjacency(matrix), Shots.from_dense(counts), largest)
    expected = Counter(own for shot in counts for own in clusters_of(matrix, shot) if len(own) <= largest)
    assert dict(zip(listed(sets), times, strict=True)) == expected


def test_distinct_survives_the_growth_of_its_table():
    values = np.random.default_rng(0).integers(2**63, size=30_000, dtype=np.uint64).repeat(2)
    np.random.default_rng(1).shuffle(values)
    firsts, counts = distinct(values)
    assert np.array_equal(firsts, np.sort(np.unique(values, return_index=True)[1])) and (counts == 2).all()

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from thewalrus import quantum

from gbs_runner.optics import embedding, sparse_spectrum
from gbs_runner.optics.roots import brent_root
from tests.optics.references import reference_moments


@given(st.integers(0, 10**6), st.floats(1e-3, 1e4))
def test_the_scale_gives_the_photons_asked_for(seed, photons):
    matrix = np.random.default_rng(seed).normal(size=(5, 5))
    matrix += matrix.T
    scale = embedding.scale_for_mean_photons(np.linalg.eigvalsh(matrix), photons)
    found = quantum.photon_number_mean_vector(*reference_moments(scale * matrix)).sum()
    assert found == pytest.approx(photons, rel=1e-7)


@pytest.mark.parametrize(
    "graph", [nx.path_graph(900), nx.gnm_random_graph(400, 900, seed=0), nx.star_graph(500), nx.path_graph(2001)]
)
def test_the_sparse_spectral_radius_matches_the_dense_one(graph):
    edges = np.array(graph.edges)
    weights = np.random.default_rng(0).choice([-1.0, 1.0], len(edges))
    dense = np.abs(embedding.spectrum(len(graph), edges, weights)).max()
    assert embedding.spectral_radius(len(graph), edges, weights) == pytest.approx(dense, rel=1e-12)


@given(st.floats(1e-3, 1e4), st.integers(1, 7))
def test_the_root_is_scipys_to_the_last_digit(target, power):
    def function(x):
        return x**power / (1 - x) - target

    assert brent_root(function, 0, 1 - 1e-10) == optimize.brentq(function, 0, 1 - 1e-10)


def _grid(rows, columns):
    """Its edges, and its eigenvalues in closed form."""
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(rows, columns))
    down, across = (2 * np.cos(np.pi * np.arange(1, size + 1) / (size + 1)) for size in (rows, columns))
    return np.array(graph.edges), np.add.outer(down, across).ravel()


def _star(leaves):
    return np.array(nx.star_graph(leaves).edges), np.pad(np.sqrt(leaves) * np.array([-1, 1]), (0, leaves - 1))


@pytest.mark.parametrize(("edges", "eigenvalues"), [_grid(1, 11_000), _grid(100, 120), _star(12_000)])
def test_large_graphs_get_the_scale_of_their_known_spectrum(edges, eigenvalues):
    graph = len(eigenvalues), edges, np.ones(len(edges))
    for photons, error in ((3, 1e-5), (300, 1e-3)):
        squares = (embedding.scale_for_photons(*graph, photons) * eigenvalues) ** 2
        assert (squares / (1 - squares)).sum() == pytest.approx(photons, rel=error)


@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e30])
def test_the_estimated_spectrum_of_a_graph_with_hubs_gives_the_dense_scale(unit):
    edges = np.array([*nx.barabasi_albert_graph(600, 2, seed=0).edges, (5, 5)])
    graph = 610, edges, unit * np.random.default_rng(0).uniform(-1, 2, len(edges))
    points, shares = sparse_spectrum.rule(sparse_spectrum.sparse_matrix(*graph))
    for photons in (3, 1000):
        estimate = embedding.scale_for_mean_photons(points, photons, shares)
        assert estimate == pytest.approx(embedding.scale_for_photons(*graph, photons), rel=1e-3)


def test_a_large_edgeless_graph_stays_dark():
    assert embedding.scale_for_photons(5000, np.zeros((0, 2), np.int32), np.zeros(0), 3) == 0

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from thewalrus import symplectic
from thewalrus.quantum import adj_scaling

import gbs_runner as gbs

K4 = nx.complete_graph(4)


def test_k4_has_the_probabilities_worked_by_hand():
    found = gbs.orbit_probabilities(K4, 4, scale=0.2)
    assert [found[()], found[1, 1], found[1, 1, 1, 1]] == pytest.approx([0.752483, 0.180596, 0.010836], abs=1e-6)
    with pytest.raises(gbs.InputError, match="1/3"):
        gbs.orbit_probabilities(K4, 4, scale=0.34)


def test_every_form_of_a_graph_gives_the_same_shots():
    matrix = nx.to_numpy_array(K4)
    first, *others = (gbs.sample(own, 500, mean_photons=2, seed=1) for own in (K4, matrix, sparse.csr_array(matrix)))
    assert first.shape == (500, 4) and all(np.array_equal(first, own) for own in others)
    assert np.array_equal(gbs.sample(K4, 70_000, mean_photons=2, seed=1, sparse=True)[:500].toarray(), first)
    assert np.array_equal(gbs.sample(K4, 500, mean_photons=2, seed=1, detector="threshold"), first > 0)
    assert not np.array_equal(gbs.sample(K4, 500, mean_photons=2, seed=2), first)


def test_mean_photons_is_thewalrus_scale():
    scale = adj_scaling(nx.to_numpy_array(K4), 3)
    assert gbs.orbit_probabilities(K4, 4, mean_photons=3) == pytest.approx(gbs.orbit_probabilities(K4, 4, scale=scale))


def test_the_published_mutag_features_come_out(shared_data):
    orbits = [(1, 1), (2,), (1, 1, 1, 1), (2, 1, 1), (2, 2), (1,) * 6, (2, 1, 1, 1, 1), (2, 2, 1, 1), (2, 2, 2)]
    found = [gbs.orbit_probabilities(graph, 6, mean_photons=8) for graph in gbs.load_dataset("MUTAG").graphs]
    published = np.load(shared_data / "reference" / "MUTAG_exact_fv.npy")
    assert np.abs(np.array([[own[orbit] for orbit in orbits] for own in found]) - published).max() < 1e-12


def test_a_state_is_sampled_from_its_covariance():
    squeezer = symplectic.two_mode_squeezing(0.7, 0.4)
    counts = gbs.sample_state(squeezer @ squeezer.T, 20_000, seed=0)
    assert np.array_equal(*counts.T) and counts.mean() == pytest.approx(np.sinh(0.7) ** 2, abs=0.03)


def test_noise_and_post_selection_reach_the_sampler():
    ideal = gbs.sample(K4, 40_000, scale=0.25, seed=1)
    noisy = gbs.sample(K4, 40_000, scale=0.25, loss=[0, 0.5, 0.75, 1], dark_counts=0.1, seed=2)
    assert noisy.mean(axis=0) == pytest.approx(ideal.mean() * np.array([1, 0.5, 0.25, 0]) + 0.1, abs=0.015)
    assert np.array_equal(gbs.sample(K4, 40_000, scale=0.25, max_count=2, seed=1), ideal.clip(max=2))
    assert set(gbs.sample(K4, 500, photons=6, seed=1).sum(axis=1)) == {6}


def test_node_weights_scale_both_sides_of_the_matrix():
    weights = np.array([1, 2, 0.5, 0])
    scaled = weights[:, None] * nx.to_numpy_array(K4) * weights
    assert np.array_equal(
        *(
            gbs.sample(own, 300, scale=0.2, seed=1, **more)
            for own, more in ((scaled, {}), (K4, {"node_weights": weights}))
        )
    )
    dark_but_one = gbs.sample(nx.empty_graph(3), 20_000, scale=0.1, displacement=[0, 0.5, 0], seed=1)
    assert dark_but_one.mean(axis=0) == pytest.approx([0, 0.25, 0], abs=0.015)


@pytest.mark.parametrize(
    ("graph", "arguments", "words"),
    [
        (K4, {}, "exactly one"),
        (K4, {"scale": 0.1, "mean_photons": 1}, "exactly one"),
        (K4, {"scale": 0.1, "loss": 2}, "loss"),
        (K4, {"scale": 0.1, "detector": "treshold"}, "threshold"),
        (K4, {"scale": 0.1, "seed": -1}, "seed"),
        (K4, {"scale": 0.1, "loss": [0.1, 0.2]}, "4"),
        (K4, {"scale": 0.1, "node_weights": [1]}, "node_weights"),
        (K4, {"photons": 3}, "3"),
        (K4, {"mean_photons": 1e6}, "limit"),
        (np.array([[0, np.nan], [np.nan, 0]]), {"scale": 0.1}, "(?i)nan"),
        (np.array([[0, 1], [0, 0]]), {"scale": 0.1}, "symmetric"),
        (np.ones((2, 3)), {"scale": 0.1}, "square"),
    ],
)
def test_bad_arguments_are_explained(graph, arguments, words):
    with pytest.raises(gbs.InputError, match=words):
        gbs.sample(graph, 10, **arguments)

from itertools import product
from math import comb

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.stats import binom

from gbs_runner.graphs.load import load_dataset
from gbs_runner.optics.embedding import scale_for_mean_photons, spectral_radius, spectrum
from gbs_runner.optics.exact import cumulants, log_orbit_probabilities, orbit_probabilities, probabilities, vacuum
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.orbits import orbits

SETTINGS = list(product([False, True], [0.0, 0.3], [0.0, 0.25]))
seeds = st.integers(0, 2**32)


def from_matrix(matrix):
    edges = np.argwhere(np.triu(matrix)).astype(np.int32)
    return len(matrix), edges, matrix[edges[:, 0], edges[:, 1]]


def from_networkx(graph, scale):
    edges = np.sort(np.array(graph.edges, np.int32).reshape(-1, 2))
    return len(graph), edges, np.full(len(edges), scale)


def at_mean_photons(graph, photons):
    nodes, edges, weights = graph
    return nodes, edges, weights * scale_for_mean_photons(spectrum(*graph), photons)


def at_radius(graph, radius):
    nodes, edges, weights = graph
    return nodes, edges, weights * radius / spectral_radius(*graph)


def random_matrix(seed, nodes, looped=False, density=1.0, radius=0.8):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(size=(nodes, nodes)) * (rng.random((nodes, nodes)) < density), 0 if looped else 1)
    matrix = upper + upper.T
    return matrix * radius / (np.abs(np.linalg.eigvalsh(matrix)).max() or 1)


def by_orbit(graph, photons, displacement=0.0, loss=0.0, function=orbit_probabilities):
    return dict(zip(orbits(photons), function([graph], photons, displacement, loss)[0], strict=True))


def thewalrus_orbits(matrix, photons, displacement, loss):
    """Square thewalrus's state vector, then thin each mode's count."""
    from thewalrus.quantum import state_vector

    identity = np.eye(len(matrix))
    position = (identity + matrix) @ np.linalg.inv(identity - matrix)
    means = np.repeat([2 * displacement, 0.0], len(matrix))
    cutoff = 32 if loss else photons + 1
    table = np.abs(state_vector(means, block_diag(position, np.linalg.inv(position)), cutoff=cutoff)) ** 2
    thinning = binom.pmf(np.arange(photons + 1), np.arange(cutoff)[:, None], 1 - loss)
    for _ in matrix:
        table = np.tensordot(table, thinning, (0, 0))
    totals = dict.fromkeys(orbits(photons), 0.0)
    for pattern in np.argwhere(np.indices(table.shape).sum(axis=0) <= photons).tolist():
        totals[tuple(sorted(filter(None, pattern), reverse=True))] += table[tuple(pattern)]
    return list(totals.values())


def test_published_mutag_values(shared_data):
    from thewalrus.quantum import adj_scaling

    published = np.load(shared_data / "reference" / "MUTAG_exact_fv.npy")
    listed = [(1, 1), (2,), (1,) * 4, (2, 1, 1), (2, 2), (1,) * 6, (2, 1, 1, 1, 1), (2, 2, 1, 1), (2, 2, 2)]
    molecules = load_dataset(shared_data / "tu" / "MUTAG.zip").graphs
    # The published values used this root finder, whose scales miss 8 photons by up to 6e-11.
    ours = orbit_probabilities([(g.nodes, g.edges, g.weights * adj_scaling(g.to_numpy(), 8)) for g in molecules], 6)
    assert published.shape == (188, 9)
    np.testing.assert_allclose(ours[:, [orbits(6).index(orbit) for orbit in listed]], published, rtol=0, atol=1e-13)


def test_check_values():
    p = by_orbit(from_networkx(nx.complete_graph(4), 0.2), 4)
    ours = [p[()], p[1, 1], p[2, 2], p[2, 1, 1], p[1, 1, 1, 1]]
    assert ours == pytest.approx([0.75248325, 0.18059598, 0.00722384, 0.02889536, 0.01083576], abs=5e-9)
    k8 = at_mean_photons(from_networkx(nx.complete_graph(8), 1.0), 5)
    assert by_orbit(k8, 4)[2, 1, 1] == pytest.approx(0.0374439909242445, abs=1e-12)


@pytest.mark.parametrize(("looped", "displacement", "loss"), SETTINGS)
def test_signed_graphs_match_thewalrus(looped, displacement, loss):
    matrix = random_matrix(1, 4, looped, radius=0.5) if loss else random_matrix(2, 5, looped)
    expected = thewalrus_orbits(matrix, 10, displacement, loss)
    for photons in (0, 1, 2, 5, 6, 7, 8, 10):
        ours = orbit_probabilities([from_matrix(matrix)], photons, displacement, loss)[0]
        np.testing.assert_allclose(ours, expected[: len(ours)], rtol=0, atol=1e-10)


@given(seeds, st.integers(1, 10), st.floats(0.15, 1), st.sampled_from(SETTINGS))
def test_diagrams_agree_with_the_recurrence(seed, nodes, density, setting):
    looped, displacement, loss = setting
    graphs = [from_matrix(random_matrix(seed, min(nodes, 6) if loss else nodes, looped, density))]
    for function in (orbit_probabilities, cumulants):
        diagrams, recurrence = (function(graphs, photons, displacement, loss)[0, :67] for photons in (8, 9))
        np.testing.assert_allclose(diagrams, recurrence, rtol=1e-10, atol=1e-11)


def test_cliques_around_a_hub_match_a_count_of_hafnians():
    # 40 copies of K4 that share one node: the hub's neighbours are searched, not scanned.
    windmill = from_networkx(nx.windmill_graph(40, 4), 0.05)
    matrix = nx.to_numpy_array(nx.windmill_graph(40, 4)) * 0.05
    ours = by_orbit(windmill, 8)
    # Eight single photons: four edges of four triangles, or the hub and one node beside three such edges, or a K4
    # (hafnian 3) beside two. One triangle has three edges, and a single node can pair with the hub only.
    hafnians_squared = 3**4 * comb(40, 4) + 3**3 * comb(40, 3) * 37 * 3 + 9 * 40 * 3**2 * comb(39, 2)
    assert ours[(1,) * 8] == pytest.approx(ours[()] * hafnians_squared * 0.05**8, rel=1e-10)
    assert by_orbit(from_matrix(matrix[::-1, ::-1]), 8) == pytest.approx(ours, rel=1e-9)


@given(seeds, st.integers(2, 30), st.sampled_from(SETTINGS))
def test_node_and_edge_order_do_not_matter(seed, nodes, setting):
    looped, displacement, loss = setting
    matrix, rng = random_matrix(seed, nodes, looped, 3 / nodes), np.random.default_rng(seed)
    order = rng.permutation(nodes)
    _, edges, weights = from_matrix(matrix[np.ix_(order, order)])
    shuffle = rng.permutation(len(edges))
    graphs = [from_matrix(matrix), (nodes, edges[shuffle], weights[shuffle])]
    first, second = orbit_probabilities(graphs, 7, displacement, loss)
    np.testing.assert_allclose(first, second, rtol=0, atol=1e-13)
    assert first.min() >= 0
    assert first.sum() <= 1 + 1e-12


@given(seeds, st.sampled_from(SETTINGS))
def test_cumulants_add_over_components(seed, setting):
    looped, displacement, loss = setting
    first, second = random_matrix(seed, 5, looped), random_matrix(seed + 1, 11, looped, 0.4)
    joined = block_diag(first, second)
    # A bridge too faint to matter makes the two one component, so the diagrams themselves must add up.
    bridged = joined.copy()
    bridged[0, -1] = bridged[-1, 0] = 1e-18
    rows = cumulants([from_matrix(matrix) for matrix in (first, second, joined, bridged)], 6, displacement, loss)
    np.testing.assert_allclose(rows[2:], [rows[0] + rows[1]] * 2, rtol=0, atol=1e-11)


@pytest.mark.parametrize("sign", [1, -1])
def test_loss_on_a_graph_of_several_blocks_of_roots_adds_up(sign):
    part = np.abs(random_matrix(4, 7, radius=0.3))
    part[0, 1] = part[1, 0] = sign * part[0, 1]
    bridged = block_diag(*[part] * 10) + 1e-18 * (np.eye(70, k=7) + np.eye(70, k=-7))
    whole, alone = cumulants([from_matrix(bridged), from_matrix(part)], 8, 0.2, 0.4)
    np.testing.assert_allclose(whole, 10 * alone, rtol=1e-9, atol=1e-13)


def test_orbits_separate_graphs_whose_events_coincide():
    two_edges, one_edge = nx.path_graph(3), nx.path_graph(2)
    for graph in (two_edges, one_edge):
        graph.add_nodes_from(range(4))
    totals = [sum(orbit) for orbit in orbits(4)]
    for pair in [(nx.cycle_graph(4), nx.star_graph(3)), (one_edge, two_edges)]:
        first, second = orbit_probabilities([at_mean_photons(from_networkx(graph, 1.0), 2) for graph in pair], 4)
        np.testing.assert_allclose(np.bincount(totals, first), np.bincount(totals, second), atol=1e-14)
        assert np.abs(first - second).max() > 0.01


@pytest.mark.parametrize("radius", [1e-3, 0.6, 0.99999999])
@pytest.mark.parametrize("leaves", [3, 12, 1500])
def test_a_star_has_exactly_its_possible_orbits(leaves, radius):
    p = by_orbit(from_networkx(nx.star_graph(leaves), radius / leaves**0.5), 8)
    # The hub holds half of the photons.
    possible = {orbit for orbit in p if not orbit or (2 * orbit[0] == sum(orbit) and len(orbit) <= leaves + 1)}
    assert {orbit for orbit in p if p[orbit]} == possible
    assert p[4, 4] / p[()] == pytest.approx(radius**8 / leaves**3, rel=1e-9, abs=0)


@pytest.mark.parametrize("photons", [8, 10])
def test_interference_and_too_few_nodes_give_exact_zeros(photons):
    square = 0.37 * nx.to_numpy_array(nx.cycle_graph(4))
    square[0, 1] = square[1, 0] = -0.37
    assert by_orbit(from_matrix(square), photons)[1, 1, 1, 1] == 0
    for looped, displacement, loss in SETTINGS[1:]:
        p = by_orbit(from_matrix(random_matrix(3, 3, looped)), photons, displacement, loss)
        assert all((value == 0) == (len(orbit) > 3) for orbit, value in p.items() if displacement or loss)
        assert all(value == 0 for orbit, value in p.items() if len(orbit) > 3)


def test_a_faint_component_survives_beside_a_bright_one():
    matrix = block_diag(0.3 * nx.to_numpy_array(nx.star_graph(5)), [[0, 1e-12], [1e-12, 0]])
    p = by_orbit(from_matrix(matrix), 6)
    assert p[1, 1, 1, 1] == pytest.approx(p[()] * 5 * 0.3**2 * 1e-24, rel=1e-12, abs=0)


@pytest.mark.parametrize("photons", [6, 12])
def test_edgeless_and_one_node_graphs(photons):
    edgeless = from_networkx(nx.empty_graph(4), 1.0)
    dark = np.eye(1, len(orbits(photons)))
    assert (orbit_probabilities([edgeless], photons) == dark).all()
    assert (orbit_probabilities([from_matrix(random_matrix(0, 4))], photons, 0.3, 1.0) == dark).all()
    mean = 0.5**2 * 0.8
    assert by_orbit(edgeless, photons, 0.5, 0.2)[2, 1] == pytest.approx(12 * mean**3 / 2 * np.exp(-4 * mean))
    squeezed = by_orbit(from_matrix(np.array([[0.6]])), photons)
    assert [squeezed[()], squeezed[(2,)], squeezed[(4,)]] == pytest.approx([0.8, 0.8 * 0.36 / 2, 0.8 * 0.36**2 * 3 / 8])
    assert orbit_probabilities([], photons).shape == (0, len(orbits(photons)))


def test_one_edge_is_geometric_up_to_the_photon_limit():
    p = by_orbit(from_networkx(nx.path_graph(2), 0.9), 30)
    assert [p[count, count] for count in range(1, 16)] == pytest.approx(0.19 * 0.81 ** np.arange(1, 16), rel=1e-12)
    assert np.count_nonzero(list(p.values())) == 16


def test_logarithms_do_not_underflow():
    nodes, scale = 10_000, 0.49
    logs = by_orbit(from_networkx(nx.cycle_graph(nodes), scale), 6, function=log_orbit_probabilities)
    eigenvalues = 2 * scale * np.cos(2 * np.pi * np.arange(nodes) / nodes)
    assert logs[()] == pytest.approx(np.log1p(-(eigenvalues**2)).sum() / 2, rel=1e-12)
    assert logs[()] < -1000
    three_matchings = nodes * comb(nodes - 3, 3) / (nodes - 3)
    assert logs[(1,) * 6] - logs[()] == pytest.approx(np.log(three_matchings * scale**6), rel=1e-12)
    assert logs[(2,)] == -np.inf


@pytest.mark.parametrize(
    "graph",
    [nx.gnm_random_graph(900, 2700, seed=1), nx.barabasi_albert_graph(900, 2, seed=1), nx.star_graph(899)],
    ids=["random", "hubs", "star"],
)
def test_sparse_elimination_agrees_with_dense_algebra(graph):
    graph = nx.Graph([*graph.edges, (5, 5)])
    graph.add_nodes_from(range(900))
    scaled = at_radius(from_networkx(graph, 1.0), 0.95)
    matrix = nx.to_numpy_array(graph, range(900)) * scaled[2][0]
    eigenvalues, gamma = np.linalg.eigvalsh(matrix), 0.1 * (1 - matrix.sum(axis=1))
    row = cumulants([scaled], 6, 0.1)[0]
    expected = np.log1p(-(eigenvalues**2)).sum() / 2 - gamma @ np.linalg.solve(np.eye(900) - matrix, gamma)
    assert row[0] == pytest.approx(expected, rel=1e-12)
    # Summed over the orbits of one total, cumulants count the closed and open walks of that length.
    walks = [
        (length % 2 == 0) * (eigenvalues**length).sum() / length
        + gamma @ np.linalg.matrix_power(matrix, length - 1) @ gamma
        for length in range(1, 7)
    ]
    assert np.bincount([sum(orbit) for orbit in orbits(6)], row)[1:] == pytest.approx(walks, rel=1e-9, abs=1e-9)
    assert cumulants([scaled], 6, 0.1, vacuum=False)[0].tolist() == [0, *row[1:]]


def test_a_result_does_not_depend_on_its_batch(monkeypatch):
    graphs = [from_matrix(random_matrix(seed, 3 + seed, seed % 2, 0.5)) for seed in range(9)]
    alone = [orbit_probabilities([graph], 6, 0.2)[0] for graph in graphs]
    monkeypatch.setattr(probabilities, "BATCH_ENTRIES", 40)
    np.testing.assert_array_equal(orbit_probabilities(graphs, 6, 0.2), alone)


@pytest.mark.parametrize(
    ("nodes", "scale", "photons", "loss", "message"),
    [
        (1001, 0.1, 6, 0.1, "limited to 1,000 nodes, and this graph has 1,001"),
        (129, 0.1, 8, 0.1, "limited to 128 nodes"),
        (40, 0.1, 10, 0.0, "limited to 18 connected nodes, and this graph has 40"),
        (12, 0.1, 10, 0.1, "with loss are limited to 9 connected nodes"),
        (10, 0.6, 4, 0.0, "use a smaller scale"),
        (400, 0.6, 4, 0.0, "use a smaller scale"),
    ],
)
def test_a_refusal_names_its_graph(monkeypatch, nodes, scale, photons, loss, message):
    monkeypatch.setattr(probabilities, "BATCH_ENTRIES", 6)
    graphs = [from_networkx(nx.path_graph(2), 0.1)] * 3 + [from_networkx(nx.cycle_graph(nodes), scale)]
    with pytest.raises(LimitError, match=message) as caught:
        cumulants(graphs, photons, 0.0, loss)
    assert caught.value.index == 3


def test_a_graph_too_dense_for_eight_photons_is_refused():
    with pytest.raises(LimitError, match="use max_photons of 7 or less"):
        cumulants([from_matrix(1e-3 * (1 - np.eye(377)))], 8)


def test_a_core_too_large_to_factorise_is_refused(monkeypatch):
    monkeypatch.setattr(vacuum, "MAX_CORE_NODES", 350)
    graphs = [from_networkx(nx.gnm_random_graph(400, 8000, seed=0), 0.01)]
    with pytest.raises(LimitError, match="dense factorisation of 400 nodes"):
        cumulants(graphs, 2)
    assert cumulants(graphs, 2, vacuum=False)[0].tolist() == pytest.approx([0, 0, 0.8, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((31,), "max_photons is 31"), ((-1,), "is -1"), ((4, np.nan), "displacement is nan"), ((4, 0, 2), "loss is 2")],
)
def test_bad_settings_are_refused(arguments, message):
    with pytest.raises(LimitError, match=message):
        orbit_probabilities([from_networkx(nx.path_graph(2), 0.1)], *arguments)

"""Loss for each mode, dark counts, saturation and post-selection, against thewalrus's tables."""

import functools
import math

import networkx as nx
import numpy as np
import pytest
from scipy import stats
from thewalrus import quantum

import gbs_runner as gbs
from gbs_runner.optics.fixed_total_sampler import FixedTotalSampler
from gbs_runner.optics.noise import Noise
from gbs_runner.optics.sampling import graph_sampler
from gbs_runner.optics.totals import total_law
from tests.optics.references import (
    LOOPED,
    SHOTS,
    as_graph,
    assert_fits,
    assert_fits_table,
    pattern_table,
    reference_moments,
    scaled,
)

CUTOFF = 7
POSITIVE = scaled(LOOPED[:3, :3], 0.6)
STATES = {
    "positive": (POSITIVE, 0.0),
    "displaced": (POSITIVE, (0.4, 0.3, 0.5)),
    "signed": (POSITIVE * np.array([[1, -1, 1], [-1, 1, 1], [1, 1, 1]]), 0.2),
}
NOISES = {
    "none": Noise(),
    "loss": Noise(0.4),
    "loss of each mode": Noise((0.1, 0.8, 0.4)),
    "dark counts": Noise(dark_counts=(0.3, 0.0, 0.05)),
    "saturation": Noise(max_count=2),
    "all": Noise((0.5, 0.0, 0.2), 0.1, 2),
}


@functools.cache
def recorded_table(state, noise):
    """The probability of each recorded pattern. A saturated count is what the lower ones leave of its marginal."""
    noise, (matrix, displacement) = NOISES[noise], STATES[state]
    moments, dark = reference_moments(matrix, displacement, noise.loss), np.full(3, noise.dark_counts)

    def marginal(modes):
        if not modes:
            return np.ones(())
        table = pattern_table(*quantum.reduced_gaussian(*moments, modes), CUTOFF)
        return quantum.update_probabilities_with_noise(
            [stats.poisson.pmf(range(CUTOFF), dark[i]) for i in modes], table
        )

    if noise.max_count is None:
        return marginal([0, 1, 2])
    top, table = noise.max_count, np.zeros((CUTOFF,) * 3)
    for summed in np.ndindex(2, 2, 2):
        modes = [mode for mode in range(3) if not summed[mode]]
        table[*(top if own else slice(top) for own in summed)] = marginal(modes)[(slice(top),) * len(modes)]
    for axis in range(3):
        along = np.moveaxis(table, axis, 0)
        along[top] -= along[:top].sum(axis=0)
    return table


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("state", STATES)
def test_noisy_patterns_follow_thewalrus(state, noise):
    sampler = graph_sampler(*as_graph(STATES[state][0]), STATES[state][1], NOISES[noise], None, SHOTS)
    assert_fits_table(sampler.draw(1, 0, SHOTS).to_dense(), recorded_table(state, noise))


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("state", "photons"), [("positive", 6), ("displaced", 5), ("signed", 3), ("displaced", 0)])
def test_post_selected_patterns_follow_thewalrus(state, photons, noise):
    sampler = graph_sampler(*as_graph(STATES[state][0]), STATES[state][1], NOISES[noise], photons, SHOTS)
    is_direct = state != "signed" and (noise in ("none", "loss") or (noise, photons) == ("saturation", 0))
    assert isinstance(sampler.source, FixedTotalSampler) == is_direct
    table = recorded_table(state, noise) * (np.indices((CUTOFF,) * 3).sum(axis=0) == photons)
    is_estimated = NOISES[noise].max_count and photons
    assert sampler.acceptance == pytest.approx(1 if is_direct else table.sum(), rel=0.25 if is_estimated else 1e-9)
    shots = sampler.draw(2, 0, int(SHOTS * min(2 * sampler.acceptance, 1)))
    assert (shots.totals() == photons).all()
    assert_fits_table(shots.to_dense(), table / table.sum())


@pytest.mark.parametrize("photons", [None, 2])
@pytest.mark.parametrize("node_weights", [(1.2, 0.5, 0.9), (1.2, -0.5, 0.0)])
def test_node_weights_and_a_displacement_for_each_mode_follow_thewalrus(node_weights, photons):
    displacement, loss, triangle = (0.5, 0.0, -0.3), (0.1, 0.6, 0.3), 1 - np.eye(3)
    settings = {"node_weights": node_weights, "displacement": displacement, "loss": loss, "photons": photons}
    counts = gbs.sample(triangle, 50_000, scale=0.4, seed=1, **settings)
    matrix = 0.4 * np.diag(node_weights) @ triangle @ np.diag(node_weights)
    table = pattern_table(*reference_moments(matrix, displacement, loss), 5)
    if photons:
        table = table * (np.indices(table.shape).sum(axis=0) == photons)
        table /= table.sum()
    assert_fits_table(counts, table)


@pytest.mark.parametrize("scale", [1e-30, 0.5])
def test_forty_photons_on_two_hundred_nodes_follow_a_closed_form(scale):
    """On 100 separate edges, every way to share out 20 pairs is as likely as any other, at any scale."""
    sampler = graph_sampler(200, np.arange(200).reshape(100, 2), np.full(100, scale), 0.0, Noise(), 40, 1)
    counts = sampler.draw(1, 0, 50_000).to_dense()
    assert (counts[:, ::2] == counts[:, 1::2]).all()
    ways = np.array([math.comb(100, lit) * math.comb(19, lit - 1) if lit else 0 for lit in range(21)], float)
    assert_fits(np.bincount((counts[:, ::2] > 0).sum(axis=1), minlength=21), ways / ways.sum(), 50_000)


def test_many_photons_under_heavy_loss_match_rejection():
    graph = as_graph(scaled(nx.to_numpy_array(nx.lollipop_graph(4, 8)), 0.85))
    direct = graph_sampler(*graph, 0.0, Noise(0.7), 5, 1).draw(1, 0, 30_000)
    filtered = graph_sampler(*graph, 0.0, Noise(0.7), None, 1).draw(2, 0, 1_000_000).with_total(5)
    for statistic in (lambda counts: counts[:, 0], lambda counts: counts[:, 4:].sum(axis=1)):
        table = np.array([np.bincount(statistic(own.to_dense()), minlength=6) for own in (direct, filtered)])
        assert stats.chi2_contingency(table[:, table.sum(axis=0) > 20]).pvalue > 1e-4


def test_many_dark_counts_are_poisson():
    counts = (
        graph_sampler(*as_graph(np.zeros((2, 2))), 0.0, Noise(1.0, (900.0, 0.0)), None, 1).draw(1, 0, 3000).to_dense()
    )
    assert not counts[:, 1].any()
    assert_fits(np.bincount(counts[:, 0], minlength=1200), stats.poisson.pmf(range(1200), 900), 3000)


def test_the_total_of_a_bright_state_keeps_its_law():
    assert total_law(np.eye(2), np.array([60, 0.0]), 1500, 200) == pytest.approx(stats.poisson.pmf(range(1501), 1100))

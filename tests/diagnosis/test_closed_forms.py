"""What the tests expect of samples, against thewalrus and against samplers that share no code with it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from thewalrus import quantum
from thewalrus.random import random_covariance

from benchmarks import verdicts
from gbs_runner.optics.diagnosis.calibration import combined_p_value, joint_p_value
from gbs_runner.optics.diagnosis.light import GaussianLight, rivals_of
from gbs_runner.optics.diagnosis.moments import Detectors, Moments
from gbs_runner.optics.diagnosis.observed import Observed, deal
from gbs_runner.optics.state import GaussianState

SEEDS = st.integers(0, 2**31)


def random_light(seed, modes=3):
    np.random.seed(seed)  # noqa: NPY002 (thewalrus has no other source)
    return GaussianLight(random_covariance(modes), np.random.default_rng(seed).normal(size=2 * modes))


@given(SEEDS)
def test_means_and_covariances_of_counts_are_those_of_thewalrus(seed):
    light = random_light(seed)
    np.testing.assert_allclose(light.means, quantum.photon_number_mean_vector(light.centre, light.covariance))
    expected = quantum.photon_number_covmat(light.centre, light.covariance)
    np.testing.assert_allclose(light.cumulants + np.diag(light.means), expected, atol=1e-9)


@given(SEEDS)
def test_the_chance_of_dark_modes_is_the_overlap_with_the_vacuum(seed):
    light, kept = random_light(seed), np.array([0.3, 0.9])
    pair = light.of_modes(np.array([2, 0])).attenuated(kept)
    overlap = quantum.fidelity(pair.centre, pair.covariance, np.zeros(4), np.eye(4))
    assert np.exp(light.log_dark(np.array([[2, 0]]), kept[None])[0]) == pytest.approx(overlap.real, rel=1e-5)


@given(SEEDS)
def test_any_state_is_made_again_from_its_inputs_and_the_rivals_keep_its_means(seed):
    light = random_light(seed)
    np.testing.assert_allclose(GaussianLight.of_inputs(*light.inputs()).covariance, light.covariance, atol=1e-7)
    for rival in rivals_of(light).values():
        np.testing.assert_allclose(rival.means, light.means, atol=1e-7)


@pytest.mark.parametrize("max_count", [None, 1, 2])
@pytest.mark.parametrize("name", ["model", *verdicts.RIVALS])
def test_each_kind_of_light_has_the_moments_of_its_own_sampler(name, max_count):
    graph, generator = verdicts.random_graph(4), np.random.default_rng(0)
    counts = getattr(verdicts, name)(graph, 60_000, generator) + generator.poisson(0.02, (60_000, 10))
    model = GaussianLight(*GaussianState(verdicts.SCALE * graph, np.zeros(10)).moments())
    observed = Observed(deal(counts.clip(max=max_count), generator), Moments.of(model, max_count))
    detectors = Detectors(np.full(10, 1 - verdicts.LOSS), np.full(10, 0.02))
    errors = np.linalg.norm(observed.deviations, axis=0)
    for other, light in {"model": model, **rivals_of(model)}.items():
        worst = np.abs((observed.values - observed.moments.expected(light, detectors)) / errors).max()
        if other == name or "model" in (other, name):
            assert (worst < 4.5) == (other == name), other


def test_p_values_of_many_statistics_are_uniform():
    generator = np.random.default_rng(0)
    statistics = generator.normal(size=(200, 5)) @ generator.normal(size=(5, 5))
    p_values = [joint_p_value(np.roll(statistics, -row, axis=0)) for row in range(200)]
    excess = np.sort(p_values) - np.arange(1, 201) / 200
    assert excess.min() > -1e-12 and np.count_nonzero(excess > 1e-12) < 5  # only a tie raises one


def test_graphs_are_combined_so_that_one_bad_one_shows_and_so_do_many_poor_ones():
    generator, usual = np.random.default_rng(0), np.linspace(0.02, 0.98, 30)
    assert combined_p_value(usual, generator) > 0.2
    assert combined_p_value(np.append(usual, 1e-5), generator) < 0.01
    assert combined_p_value(usual / 5, generator) < 0.01

"""thewalrus compiles for about a minute when its numba cache is cold, so these tests are few and small."""

import math

import networkx as nx
import numpy as np
import pytest

import gbs_runner as gbs
from gbs_runner.devices.device import DoesNotFitError, Job, certificate_for
from gbs_runner.devices.reference import TAIL, StrawberryFieldsDevice
from gbs_runner.devices.strawberry import strawberryfields
from gbs_runner.optics.noise import Noise
from tests.emulation import program_of

EDGE = [[0, 1], [1, 0]]


def test_a_bright_state_has_none_of_the_default_cutoffs_bias():
    counts = StrawberryFieldsDevice().draw(Job("a", program_of(EDGE), 600, stream=1)).to_dense()
    assert np.array_equal(counts[:, 0], counts[:, 1])
    assert counts.mean() == pytest.approx(math.sinh(1) ** 2, abs=0.22)  # the default cutoff gives 1.06
    assert counts.max() > 5


def test_the_default_cutoff_is_diagnosed_as_a_cut_and_not_as_loss():
    np.random.seed(0)  # noqa: NPY002 (Strawberry Fields has no other source)
    graph = nx.to_numpy_array(nx.complete_graph(4))
    counts = strawberryfields().apps.sample.sample(graph, 4, 800, threshold=False)
    report = gbs.diagnose(counts, graph, mean_photons=4)
    assert report["verdict"] == "inconsistent" and "cut at 5 photons" in report["findings"][0]
    assert min(report["transmissions"]) > 0.97


def test_shots_do_not_depend_on_how_jobs_are_cut():
    device, program = (
        StrawberryFieldsDevice(Noise(0.3, dark_counts=0.2)),
        program_of(EDGE, 0.5, displacement=0.5, detector="threshold"),
    )
    whole = device.draw(Job("a", program, 20, stream=2**64 - 1)).to_dense()
    assert np.array_equal(device.draw(Job("b", program, 10, first_shot=10, stream=2**64 - 1)).to_dense(), whole[10:])
    assert not np.array_equal(device.draw(Job("c", program, 20, stream=3)).to_dense(), whole)
    assert whole.max() == 1


def test_the_state_has_its_loss_and_displacement():
    covariance, means = StrawberryFieldsDevice(Noise(0.75)).state(program_of(EDGE, displacement=0.5))
    np.testing.assert_allclose(covariance.diagonal(), 0.25 * math.cosh(2) + 0.75)
    np.testing.assert_allclose(means, [0.5, 0.5, 0, 0], atol=1e-12)


def test_the_cutoff_is_the_least_that_bounds_the_tail_and_is_recorded():
    device = StrawberryFieldsDevice()
    cutoff = device.limits(program_of(EDGE)).cutoff
    ratio = math.tanh(1) ** 2  # each mode is thermal
    assert 2 * ratio**cutoff <= TAIL < 2 * ratio ** (cutoff - 1)
    programs = [program_of(EDGE, 0.1), program_of(EDGE)]
    assert certificate_for(device, programs)["largest_cutoff"] == cutoff
    assert certificate_for(device, programs[:1])["largest_cutoff"] == 4


@pytest.mark.parametrize(
    ("program", "shots", "reason"),
    [
        (program_of(np.zeros((65, 65))), 1, "65 nodes"),
        (program_of(EDGE, photons=2), 1, "sampling.photons is 2"),
        (program_of(EDGE, 0.99), 1, "photons on average"),
        (program_of(EDGE, 0.9), 1, "a mode can hold"),
        (program_of(nx.to_numpy_array(nx.cycle_graph(20)), 0.3), 10**7, "hours"),
    ],
)
def test_what_is_too_large_or_slow_is_refused(program, shots, reason):
    with pytest.raises(DoesNotFitError, match=reason):
        StrawberryFieldsDevice().check(program, shots)

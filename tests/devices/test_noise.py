"""Noise on each device that simulates it, against the closed form for a two-mode squeezed state."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from gbs_runner.devices.compiler import compile_program
from gbs_runner.devices.device import DeviceError, DoesNotFitError, Job
from gbs_runner.devices.emulator import Options
from gbs_runner.devices.settings import DeviceSettings
from gbs_runner.devices.strawberry import strawberryfields
from gbs_runner.devices.targets import X8
from gbs_runner.devices.xanadu import XanaduDevice
from gbs_runner.errors import InputError
from gbs_runner.optics.noise import Noise
from tests.emulation import emulated, program_of, run_job

EDGE = program_of([[0, 1], [1, 0]], 0.6)
NOISE = {"loss": (0.1, 0.6), "dark_counts": (0.3, 0.05), "max_count": 2}


def joint_law(scale, loss, dark_counts, max_count):
    """P(first count, second count): n pairs, thinned, with Poisson counts added, and then cut off."""
    numbers = np.arange(80)
    seen = []
    for lost, dark in zip(loss, dark_counts, strict=True):
        kept = stats.binom.pmf(numbers[None, :], numbers[:, None], 1 - lost)
        below = (kept @ stats.poisson.pmf(numbers[None, :] - numbers[:, None], dark))[:, :max_count]
        seen.append(np.column_stack([below, 1 - below.sum(axis=1)]))
    return np.einsum("n,ni,nj->ij", (1 - scale**2) * scale ** (2 * numbers), *seen)


def p_value(counts, law):
    seen = np.zeros_like(law)
    np.add.at(seen, tuple(counts.T), 1)
    assert not seen[law == 0].any()
    return stats.chisquare(seen[law > 0], law[law > 0] / law.sum() * len(counts)).pvalue


@pytest.mark.parametrize(("kind", "shots"), [("gaussian", 200_000), ("strawberryfields", 800)])
def test_a_simulator_applies_loss_dark_counts_and_saturation(kind, shots):
    counts = DeviceSettings.of({"kind": kind} | NOISE).build(0).draw(Job("a", EDGE, shots, stream=1)).to_dense()
    assert p_value(counts, joint_law(0.6, **NOISE)) > 1e-3
    assert p_value(counts, joint_law(0.6, **NOISE | {"loss": (0.6, 0.1)})) < 1e-6


@pytest.mark.parametrize(("detector", "most", "photons"), [("pnr", 2, 3), ("threshold", 1, 1)])
def test_post_selection_counts_what_the_detectors_report(detector, most, photons):
    job = Job("a", replace(EDGE, detector=detector, photons=photons), 20_000, stream=2)
    counts = DeviceSettings.of(NOISE).build(0).draw(job).to_dense()
    law = joint_law(0.6, **NOISE | {"max_count": most})
    assert p_value(counts, law * (np.indices(law.shape).sum(axis=0) == photons)) > 1e-3


def test_the_emulator_applies_its_noise_and_states_it(monkeypatch):
    with emulated(monkeypatch, **NOISE) as emulator:
        device = XanaduDevice("gaussian")
        assert p_value(run_job(device, Job("a", EDGE, 200_000)).to_dense(), joint_law(0.6, **NOISE)) > 1e-3
        profile = device.profile()
        assert profile.noise == Noise(**NOISE)
        assert [profile.certificate[key] for key in NOISE] == [[0.1, 0.6], [0.3, 0.05], 2]
        with pytest.raises(DeviceError, match="3 modes, and the emulator has loss for 2"):
            device.submit(Job("b", program_of(np.zeros((3, 3))), 1))

        emulator.configure(loss=None, dark_counts=0, max_count=None)
        usual = XanaduDevice("gaussian").profile().identity
        assert usual == {"kind": "xanadu", "target": "gaussian"} != profile.identity
        assert XanaduDevice("X8").profile().identity == {"kind": "xanadu", "target": "X8_01"}


def test_a_chips_loss_follows_its_own_modes(monkeypatch):
    loss = (0.1, 1, 1, 1, 0.6, 1, 1, 1)  # an edge goes to modes 0 and 4
    with emulated(monkeypatch, loss=loss, max_count=3):
        device = XanaduDevice("X8")
        counts = run_job(device, Job("a", replace(EDGE, scale=math.tanh(1)), 50_000)).to_dense()
        assert p_value(counts, joint_law(math.tanh(1), (0.1, 0.6), (0, 0), 3)) > 1e-3
        assert device.profile().noise == Noise(pytest.approx(np.mean(loss)), 0, 3)


@pytest.mark.parametrize("options", [{"loss": 2}, {"loss": ("0.1", "x")}, {"dark_counts": -1}, {"max_count": 0}])
def test_the_emulator_refuses_impossible_noise(options):
    with pytest.raises(InputError, match=f"The emulator's {next(iter(options)).replace('_', ' ')} is "):
        Options(**options)


def test_each_mode_gets_its_own_displacement():
    path, displacement = [[0, 1, 0], [1, 0, 1], [0, 1, 0]], (0.5, 0.0, -0.25)
    for order in (displacement, displacement[::-1]):  # the second must not come from the first's cache
        circuit = compile_program(program_of(path, 0.3, displacement=order)).to_strawberryfields(measure=False)
        state = strawberryfields().Engine("gaussian").run(circuit, compile_options={"warn_connected": False}).state
        np.testing.assert_allclose(state.displacement(), order, atol=1e-12)
    with pytest.raises(DoesNotFitError, match=r"displacement is -0\.25, and X8_01 cannot displace"):
        X8.check(program_of(path, displacement=(0, 0, -0.25)))
    with pytest.raises(DoesNotFitError, match=r"3 modes, and embedding\.displacement has 2"):
        compile_program(program_of(path, 0.3, displacement=(0.5, 0.5)))

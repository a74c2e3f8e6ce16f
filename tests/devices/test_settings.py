"""The `device:` block of each kind, and the identities that follow from it."""

import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
from pydantic import ValidationError

from gbs_runner.devices.device import DoesNotFitError, Profile
from gbs_runner.devices.settings import DeviceSettings
from gbs_runner.optics.noise import Noise
from tests.emulation import program_of

EDGE = [[0, 1], [1, 0]]
SAVED_BY_FORMAT_1 = {"kind": "gaussian", "detector": "pnr", "name": "imported"} | dict.fromkeys(
    ["loss", "target", "fallback", "host", "port", "tls"]
)


def profile_of(block):
    return DeviceSettings.of(block).build(7).profile()


@pytest.mark.parametrize(
    ("block", "keys"),
    [
        ({"kind": "gaussian", "fallback": "gaussian", "port": 1}, {"fallback", "port"}),
        ({"kind": "strawberryfields", "name": "lab"}, {"name"}),
        ({"kind": "xanadu", "dark_counts": 0.1}, {"dark_counts"}),
        ({"kind": "imported", "path": "lab"}, {"path"}),
        ({"kind": "folder", "host": "127.0.0.1"}, {"host"}),
        (SAVED_BY_FORMAT_1 | {"path": "lab"}, {"path"}),
        ({"loss": 1.5, "dark_counts": [0.1, -1], "max_count": 0}, {"loss", "dark_counts", "max_count"}),
        ({"loss": [], "dark_counts": float("inf"), "max_count": True}, {"loss", "dark_counts", "max_count"}),
        ({"loss": [[0.1]], "dark_counts": True, "target": "X99"}, {"loss", "dark_counts", "target"}),
    ],
)
def test_each_wrong_key_or_value_is_refused_once(block, keys):
    with pytest.raises(ValidationError) as raised:
        DeviceSettings.of(block)
    assert sorted(fault["loc"] for fault in raised.value.errors()) == sorted((key,) for key in keys)


@pytest.mark.parametrize(
    ("changes", "short"),
    [
        ({"loss": 0.5}, {"loss": 0.5}),
        ({"kind": "xanadu", "loss": 0.0, "fallback": "gaussian"}, {"kind": "xanadu", "fallback": "gaussian"}),
        ({"kind": "imported", "target": "X8_01", "fallback": "gaussian"}, {"kind": "imported", "target": "X8_01"}),
        ({"kind": "strawberryfields"}, {"kind": "strawberryfields"}),
    ],
)
def test_a_block_that_format_1_saved_still_loads(changes, short):
    assert DeviceSettings.of(SAVED_BY_FORMAT_1 | changes) == DeviceSettings.of(short)


def test_hardware_takes_no_loss():
    with pytest.raises(ValidationError, match="its own loss"):
        DeviceSettings.of(SAVED_BY_FORMAT_1 | {"kind": "xanadu", "loss": 0.5})


@pytest.mark.parametrize(
    ("block", "identity"),
    [
        ({}, {"kind": "gaussian", "loss": "0", "seed": 7}),
        ({"loss": 0.1 + 0.2}, {"kind": "gaussian", "loss": "0.3", "seed": 7}),
        ({"loss": np.full(3, 0.3), "dark_counts": [0, 0, 0]}, {"kind": "gaussian", "loss": "0.3", "seed": 7}),
        ({"target": "X8"}, {"kind": "gaussian", "loss": "0.85", "seed": 7}),
        ({"kind": "strawberryfields"}, {"kind": "strawberryfields", "loss": 0.0, "seed": 7}),
        ({"kind": "strawberryfields", "loss": 0.1 + 0.2}, {"kind": "strawberryfields", "loss": 0.1 + 0.2, "seed": 7}),
        ({"kind": "imported", "name": "lab", "loss": 0.5, "max_count": 3}, {"kind": "imported", "name": "lab"}),
    ],
)
def test_identities_are_those_of_format_1(block, identity):
    assert json.dumps(profile_of(block).identity) == json.dumps(identity)


def test_a_program_is_described_as_in_format_1_until_it_says_more():
    adjacency = "2c1cf6587fead6d5baefa88c2b9260149136e63511986207960872dbee150696"
    described = {"modes": 2, "adjacency": adjacency, "scale": "0.5", "displacement": "0.25", "detector": "pnr"}
    assert program_of(EDGE, 0.5, displacement=0.25).describe() == described
    assert program_of(EDGE, 0.5, displacement=(0.25, 0.25)).describe() == described
    assert program_of(EDGE, 0.5, displacement=0.25, photons=0).describe() == described | {"photons": 0}
    assert program_of(EDGE, 0.5, displacement=(0.25, 0)).describe() == described | {"displacement": ["0.25", "0"]}


@pytest.mark.parametrize("kind", ["gaussian", "strawberryfields"])
def test_each_noise_has_an_identity_of_its_own(kind):
    noises = [{}, {"loss": [0.1, 0.2]}, {"loss": [0.2, 0.1]}, {"dark_counts": 0.1}, {"dark_counts": [0.1, 0]}]
    noises += [{"max_count": 2}, {"max_count": 3}]
    assert len({json.dumps(profile_of({"kind": kind} | noise).identity) for noise in noises}) == len(noises)


def test_a_stored_profile_comes_back_whole():
    profile = profile_of({"loss": [0.25, 0.75], "dark_counts": 0.1, "max_count": 3})
    assert (profile.loss, profile.noise) == (0.5, Noise((0.25, 0.75), 0.1, 3))
    assert Profile.from_json(json.loads(json.dumps(asdict(profile)))) == profile
    format_1 = {"source": "emulator", "identity": {}, "loss": 0.85, "certificate": {}}
    assert Profile.from_json(format_1).noise == Noise(0.85)


@pytest.mark.parametrize("kind", ["gaussian", "strawberryfields"])
@pytest.mark.parametrize("key", ["loss", "dark_counts"])
def test_a_list_must_have_a_value_for_each_node(kind, key):
    with pytest.raises(DoesNotFitError, match=f"2 modes, and device.{key} has 3"):
        DeviceSettings.of({"kind": kind, key: [0.1, 0.1, 0.1]}).build(0).check(program_of(EDGE), 1)


def test_the_fallback_and_the_import_of_x8_keep_its_scale_and_loss():
    settings = DeviceSettings.of({"kind": "xanadu", "fallback": "gaussian", "detector": "threshold"})
    recorded = settings.recorded_as()
    assert settings.dictates_scale() and recorded.dictates_scale() and recorded.detector == "threshold"
    assert not DeviceSettings.of({"target": "gaussian"}).dictates_scale()
    assert DeviceSettings.of({"kind": "xanadu"}).stand_in(0) is None
    for device in (settings.stand_in(0), settings.absent(None), recorded.build(0)):
        assert device.fixed_scale(program_of(EDGE, 1)) == pytest.approx(np.tanh(1))
        assert device.profile().loss == 0.85


@pytest.mark.parametrize("kept", [{}, {"name": "bench", "loss": [0.1, 0.2], "detector": "threshold"}])
def test_an_import_is_found_by_changing_the_kind(kept):
    recorded = DeviceSettings.of({"kind": "folder", "path": "lab"} | kept).recorded_as()
    assert recorded == DeviceSettings.of({"kind": "imported"} | kept) == recorded.recorded_as()


def test_planning_on_a_built_in_kind_loads_no_heavy_library_and_scans_no_package():
    script = """
import sys, numpy as np
from gbs_runner.devices import registry
from gbs_runner.devices.program import Program
from gbs_runner.devices.settings import DeviceSettings
registry.entry_points = None
for kind in registry.BUILT_IN:
    DeviceSettings.of({"kind": kind}).noise()
device = DeviceSettings.of({"loss": [0.1, 0.2], "dark_counts": 0.1}).build(0)
device.profile(), device.check(Program(2, np.array([[0, 1]]), np.ones(1), 0.5), 1000)
print([name for name in ("numba", "scipy", "requests", "xcc", "thewalrus") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"

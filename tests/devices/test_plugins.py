"""Devices from other packages, and what `gbs-runner devices` says of each kind."""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gbs_runner.devices import reference
from gbs_runner.devices.registry import BUILT_IN
from gbs_runner.devices.settings import DeviceSettings
from gbs_runner.devices.trials import survey
from gbs_runner.errors import InputError
from tests.emulation import TOKEN, emulated

EXAMPLE = Path(__file__).parents[2] / "examples" / "gbs-fibre-device"
SETTINGS = """
from typing import ClassVar
from gbs_runner.devices.settings import DeviceSettings
class Settings(DeviceSettings):
    simulates: ClassVar[bool] = True
    kind: str = "odd"
"""
BUILDS = SETTINGS + "    def build(self, seed): raise OSError('no driver')\n"


@pytest.fixture(scope="module")
def example_site(tmp_path_factory):
    """The example package, built and installed with no network."""
    site = tmp_path_factory.mktemp("site")
    install = ["pip", "install", "-q", "--offline", "--no-cache", "--no-deps", "--target", site, EXAMPLE]
    subprocess.run([sys.executable, "-m", "uv", *install], check=True)
    return site


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Lay a package out as an installer would."""
    monkeypatch.syspath_prepend(tmp_path)

    def package(name, entry, source):
        (tmp_path / f"{name}.py").write_text(source)
        metadata = tmp_path / f"{name}-1.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[gbs_runner.devices]\n{entry} = {name}:Settings\n")
        importlib.invalidate_caches()
        importlib.metadata.MetadataPathFinder.invalidate_caches()

    yield package
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)


def statuses():
    return {(trial.kind, trial.target): trial.status for trial in survey().devices}


def test_the_example_package_installs_and_passes_the_contract(example_site):
    environment = os.environ | {"PYTHONPATH": str(example_site), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", EXAMPLE]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0 and "13 passed" in result.stdout, result.stdout


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("import a_missing_driver", "ModuleNotFoundError: No module named 'a_missing_driver'"),
        ("raise SystemExit(3)", "SystemExit"),
        ("", "AttributeError"),
        ("Settings = dict", "not a subclass of DeviceSettings"),
        (SETTINGS, "does not define build"),
        (BUILDS.replace('"odd"', '"other"'), "must default to 'odd'"),
        (BUILDS + "    port: NoSuchType = 1\n", "NoSuchType"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_plugin_is_named_and_breaks_nothing_else(install, source, problem):
    install("odd_lab", "odd", source)
    with pytest.raises(InputError, match=f"(?s)'odd' of the package odd_lab .*{problem}"):
        DeviceSettings.of({"kind": "odd"})
    assert "odd" not in list(DeviceSettings.kinds())
    found = statuses()
    assert (found["odd", None], found["gaussian", None]) == ("broken", "ready")


def test_no_package_takes_a_name_that_is_in_use(install):
    install("usurper", "gaussian", BUILDS.replace('"odd"', '"gaussian"'))
    install("first", "odd", BUILDS)
    install("second", "Odd", BUILDS)
    assert DeviceSettings.kinds()["gaussian"] is BUILT_IN["gaussian"]
    notes = "\n".join(survey().notes)
    assert "usurper cannot be used: a built-in" in notes and "more than one entry point" in notes


def test_a_plugin_is_really_started_unless_it_needs_settings(install):
    install("odd_lab", "odd", BUILDS)
    install("needy_lab", "needy", BUILDS.replace('"odd"', '"needy"') + "    port: int\n")
    trials = {trial.kind: trial for trial in survey().devices}
    assert trials["odd"].status == "broken" and "OSError: no driver" in trials["odd"].problem
    assert (trials["needy"].status, trials["needy"].tried) == ("not tried", "nothing: it needs device.port")


def test_devices_reports_what_it_tried(cli, monkeypatch, example_site, tmp_path):
    def rows():
        listed = cli("devices", "--json")
        assert TOKEN not in str(listed)
        return {(row["kind"], row["target"]): (row["status"], row["source"]) for row in listed["devices"]}

    monkeypatch.syspath_prepend(example_site)
    before = rows()
    assert before["xanadu", "X8_01"] == before["folder", None] == ("not reached", "unknown")
    assert before["strawberryfields", None] == before["fibre", None] == ("ready", "simulator")
    assert "There is no token" in cli("devices")

    def no_library():
        raise ImportError("no module named sre_parse")

    monkeypatch.setattr(reference, "strawberryfields", no_library)
    monkeypatch.setenv("GBS_RUNNER_DEVICE_FOLDER", str(tmp_path))
    with emulated(monkeypatch) as emulator:
        after = rows()
        assert emulator.jobs == [] and not any(tmp_path.iterdir())
    assert after["xanadu", "X8_01"] == after["xanadu", "gaussian"] == ("online", "emulator")
    assert after["folder", "lab"] == ("online", "hardware")
    assert after["strawberryfields", None] == ("broken", "unknown")

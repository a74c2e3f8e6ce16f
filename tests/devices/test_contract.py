"""Every built-in device keeps the published contract, and the contract catches devices that do not."""

import inspect
import itertools
from dataclasses import replace
from pathlib import Path

import pytest

from gbs_runner.devices.contract import DeviceContract, LocalDeviceContract, RemoteDeviceContract
from gbs_runner.devices.device import DeviceError, Job, JobList, JobStatus
from gbs_runner.devices.folder.device import FolderDevice
from gbs_runner.devices.gaussian import GaussianDevice
from gbs_runner.devices.settings import DeviceSettings
from gbs_runner.optics.noise import Noise
from gbs_runner.optics.shots import Shots
from tests.emulation import TOKEN, emulated, program_of, work_as_a_lab

NOISE = {"loss": [0.1, 0.2, 0.3, 0.6], "dark_counts": 0.05, "max_count": 3}


class SeededNames:
    """The emulator and the test lab draw by a job's name."""

    numbers = None

    def job(self, program):
        self.numbers = self.numbers or itertools.count()
        return Job(f"gbs_{next(self.numbers)}", program, self.shots)


class TestGaussian(LocalDeviceContract):
    @pytest.fixture(params=[{}, NOISE, {"target": "X8"}], ids=["ideal", "noisy", "X8"])
    def settings(self, request):
        return DeviceSettings.of(request.param)


class TestReference(LocalDeviceContract):
    shots, scale = 100, 0.4

    @pytest.fixture
    def settings(self):
        return DeviceSettings.of({"kind": "strawberryfields"} | NOISE)


class TestImported(DeviceContract):
    @pytest.fixture
    def settings(self):
        return DeviceSettings.of({"kind": "imported", "name": "lab", "target": "X8"})


class TestXanadu(SeededNames, RemoteDeviceContract):
    secrets = (TOKEN,)

    @pytest.fixture(params=[("X8", {}), ("gaussian", NOISE)], ids=["X8", "noisy"])
    def settings(self, request, monkeypatch):
        target, noise = request.param
        with emulated(monkeypatch, **noise):
            yield DeviceSettings.of({"kind": "xanadu", "target": target})


class TestFolder(SeededNames, RemoteDeviceContract):
    @pytest.fixture(params=[{}, {"target": "X8", "loss": 0.5}], ids=["unknown", "X8"])
    def settings(self, request, monkeypatch, tmp_path):
        monkeypatch.chdir(tmp_path)
        return DeviceSettings.of({"kind": "folder", "path": "."} | request.param)

    def operate(self):
        work_as_a_lab(Path())


def drawing(change):
    """A `draw` that runs another job than the one it is given."""
    return lambda right: lambda self, job: right(self, change(job))


def running(**fields):
    return drawing(lambda job: replace(job, program=replace(job.program, **fields)))


def profiled(**fields):
    return lambda right: lambda self: replace(right(self), **fields)


def reversed_modes(right):
    return lambda self, *arguments: Shots.from_dense(right(self, *arguments).to_dense()[:, ::-1])


def checking_by_submitting(right):
    return lambda self, program, shots: self.submit(Job(f"unasked_{next(CALLS)}", program, shots))


CALLS = itertools.count()
LOCAL_FAULTS = [
    ("draw", reversed_modes, "are dark in"),
    ("draw", running(scale=0.5), "are dark in"),
    ("draw", running(detector="pnr"), "must be 0 or 1"),
    ("draw", running(photons=None), "photons is ignored"),
    ("draw", running(displacement=0.0), "displaced mode"),
    ("draw", drawing(lambda job: replace(job, first_shot=0)), "how the jobs are cut"),
    ("draw", drawing(lambda job: replace(job, stream=0)), "stream is ignored"),
    ("draw", drawing(lambda job: replace(job, shots=job.shots - 1)), "not those asked for"),
    ("profile", profiled(source="hardware"), "must be simulator"),
    ("profile", profiled(identity={"kind": "gaussian"}), "every seed"),
    ("profile", profiled(noise=Noise(0.2, max_count=1)), "above the profile's max_count"),
    ("profile", lambda right: lambda self: replace(right(self), certificate={"at": next(CALLS)}), "changes with use"),
    ("check", lambda right: lambda self, program, shots: float("nan"), "not seconds"),
]
REMOTE_FAULTS = [
    ("fetch", reversed_modes, "program's order"),
    ("list_jobs", lambda right: lambda self: JobList([], whole=True), "bought again"),
    ("check", checking_by_submitting, "submitted unasked"),
    (
        "poll",
        lambda right: lambda self, job: right(self, job) if Path(job).exists() else JobStatus("failed"),
        "unknown",
    ),
    ("profile", profiled(certificate={"header": TOKEN}), "a secret"),
]


def failures(suite, settings):
    """Run a suite's tests by hand, and return the messages of those that fail."""
    device = settings.build(0)
    edge = [[0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0], [0, 1, 0, 0]]
    fixtures = {"settings": settings, "device": device, "program": program_of(edge, suite.scale)}
    messages = []
    for test in (getattr(suite, name) for name in dir(suite) if name.startswith("test_")):
        try:
            test(*(fixtures[name] for name in inspect.signature(test).parameters))
        except (AssertionError, DeviceError, TypeError) as error:
            messages.append(str(error))
    return messages


def test_running_a_suite_by_hand_finds_no_fault_in_a_right_device(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert failures(LocalDeviceContract(), DeviceSettings.of({"loss": 0.2})) == []
    assert failures(TestFolder(), DeviceSettings.of({"kind": "folder", "path": "."})) == []


@pytest.mark.parametrize(("method", "broken", "message"), LOCAL_FAULTS, ids=[fault[2] for fault in LOCAL_FAULTS])
def test_a_broken_simulator_fails(monkeypatch, method, broken, message):
    settings = DeviceSettings.of({"loss": 0.2})
    monkeypatch.setattr(GaussianDevice, method, broken(getattr(GaussianDevice, method)))
    assert any(message in failure for failure in failures(LocalDeviceContract(), settings))


@pytest.mark.parametrize(("method", "broken", "message"), REMOTE_FAULTS, ids=[fault[2] for fault in REMOTE_FAULTS])
def test_a_broken_machine_fails(monkeypatch, tmp_path, method, broken, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(FolderDevice, method, broken(getattr(FolderDevice, method)))
    suite = TestFolder()
    suite.secrets, suite.shots = (TOKEN,), 200
    assert any(message in failure for failure in failures(suite, DeviceSettings.of({"kind": "folder", "path": "."})))

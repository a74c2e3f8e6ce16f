"""Trying each kind of device, at no cost, for `gbs-runner devices`."""

import numpy as np
from pydantic import ValidationError

from gbs_runner.devices.device import DeviceError, Job, RemoteDevice
from gbs_runner.devices.program import Program
from gbs_runner.devices.settings import DeviceSettings
from gbs_runner.settings import Record
lazy from gbs_runner.devices import registry

ONE_EDGE = Program(2, np.array([[0, 1]], np.int32), np.ones(1), scale=0.5)
_SHOTS = 4


class Trial(Record):
    """What came of trying one device.

    Attributes:
        status: "ready" or a server's own word, or else "not reached", "not tried" or "broken".
        tried: What was really done.
        problem: Why it is not ready.
    """

    kind: str
    target: str | None = None
    status: str
    source: str = "unknown"
    tried: str
    problem: str | None = None


class Survey(Record):
    devices: list[Trial]
    notes: list[str]


def try_defaults(settings_class: type[DeviceSettings], kind: str) -> Trial:
    """Try the device of a block that gives only the kind. No job is submitted."""
    try:
        settings = settings_class(kind=kind)
    except ValidationError as error:
        keys = ", ".join(f"device.{fault['loc'][0]}" for fault in error.errors() if fault["loc"]) or "settings"
        return Trial(kind=kind, status="not tried", tried=f"nothing: it needs {keys}")
    device = settings.build(0)
    try:
        source = device.profile().source
        if isinstance(device, RemoteDevice):
            device.require_online()
            return Trial(kind=kind, target=device.target, status="online", source=source, tried="asked if it is online")
    except DeviceError as error:
        return Trial(kind=kind, status="not reached", tried="asked if it is online", problem=str(error))
    if not settings.simulates:
        return Trial(kind=kind, status="ready", source=source, tried="nothing: it draws no shots")
    shots = device.draw(Job("trial", ONE_EDGE, _SHOTS))  # type: ignore[attr-defined]
    return Trial(kind=kind, status="ready", source=source, tried=f"drew {len(shots)} shots")


def survey() -> Survey:
    """Try every kind. One that fails in any way is reported, and the others are still tried."""
    trials = [trial for kind, settings in registry.BUILT_IN.items() for trial in _trials(settings, kind)]
    for kind, claims in sorted(registry.plugins().items()):
        try:
            trials += _trials(registry.load_plugin(kind, claims), kind)
        except registry.BrokenPluginError as error:
            trials.append(Trial(kind=kind, status="broken", tried="loaded its package", problem=str(error)))
    return Survey(devices=trials, notes=list(dict.fromkeys(trial.problem for trial in trials if trial.problem)))


def _trials(settings_class: type[DeviceSettings], kind: str) -> list[Trial]:
    try:
        return settings_class.trials(kind)
    except Exception as error:
        problem = f"The device {kind!r} failed with {type(error).__name__}: {error}"
        return [Trial(kind=kind, status="broken", tried="started it", problem=problem)]

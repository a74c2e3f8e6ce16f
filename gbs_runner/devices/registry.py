"""Each `device.kind`, and how to make it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gbs_runner.devices.device import Device, Profile
from gbs_runner.devices.gaussian import GaussianDevice
from gbs_runner.devices.program import Program
from gbs_runner.devices.settings import DeviceSettings

if TYPE_CHECKING:
    from gbs_runner.devices.targets import Target


@dataclass(frozen=True)
class AbsentDevice:
    """A machine that cannot be asked for shots. Those that the store has of it can still be used."""

    described: Profile
    target: Target | None

    def profile(self) -> Profile:
        return self.described

    def fixed_scale(self, program: Program) -> float | None:
        return self.target.fixed_scale(program) if self.target else None

    def check(self, program: Program, shots: int) -> float:
        return self.target.check(program, shots) if self.target else 0.0


def _target(settings: DeviceSettings) -> Target | None:
    if settings.target is None and settings.kind != "xanadu":
        return None
    from gbs_runner.devices.targets import published

    return published(settings.target or "X8_01")


def simulator(settings: DeviceSettings, seed: int) -> GaussianDevice:
    """The local simulator, standing in for the settings' target if they have one."""
    target = _target(settings)
    given = None if settings.kind == "xanadu" else settings.loss
    return GaussianDevice(given if given is not None else target.loss if target else 0.0, seed, target)


def _xanadu(settings: DeviceSettings, seed: int) -> Device:
    from gbs_runner.devices.xanadu import XanaduDevice

    return XanaduDevice(settings.target or "X8_01", settings.host, settings.port, settings.tls, timeout=10)


def _strawberryfields(settings: DeviceSettings, seed: int) -> Device:
    from gbs_runner.devices.reference import StrawberryFieldsDevice

    return StrawberryFieldsDevice(simulator(settings, seed).loss, seed)


def _imported(settings: DeviceSettings, seed: int) -> Device:
    target = _target(settings)
    loss = settings.loss if settings.loss is not None or target is None else target.loss
    return AbsentDevice(Profile("imported", {"kind": "imported", "name": settings.name}, loss), target)


DEVICES: dict[str, Callable[[DeviceSettings, int], Device]] = {
    "gaussian": simulator,
    "xanadu": _xanadu,
    "strawberryfields": _strawberryfields,
    "imported": _imported,
}

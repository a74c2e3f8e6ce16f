"""The protocol that every device follows, and the ways in which a call can fail."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, Self, runtime_checkable

import numpy as np

from gbs_runner.devices.program import DoesNotFitError as DoesNotFitError
from gbs_runner.devices.program import Program, describe_per_mode
from gbs_runner.optics.noise import Noise
lazy from gbs_runner.optics.shots import Shots


class DeviceError(Exception):
    """A call failed, and would fail again. The message never holds a token."""


class UnavailableError(DeviceError):
    """There is no token, the token is refused, or the target does not exist: no job can run."""


class TransientError(DeviceError):
    """A call failed, and may work later.

    Attributes:
        retry_after: The seconds that the device asked us to wait.
        effect: Whether the device acted on the call: "none" if it surely did not (a refused connection, a 429),
            "unknown" if it may have (a 5xx, a dropped reply), and "pending" if it may do so yet (a timeout).
    """

    def __init__(
        self, message: str, effect: Literal["none", "unknown", "pending"] = "unknown", retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.effect = effect
        self.retry_after = retry_after


@dataclass(frozen=True)
class Profile:
    """What a device is.

    Attributes:
        source: What really draws the shots: "hardware", "emulator" or "simulator".
        identity: All else about the device that decides the shots, as JSON, such as its kind and target.
        loss: The fraction of photons lost, as set or as published, where it is known. A mean, if modes differ.
        certificate: The device's own account of its calibration.
        noise: All that is known of its noise, by the program's modes.
    """

    source: str
    identity: dict[str, Any]
    loss: float | None = None
    certificate: dict[str, Any] = field(default_factory=dict)
    noise: Noise = field(default_factory=Noise)

    def __post_init__(self) -> None:
        if self.loss and self.noise == Noise():
            object.__setattr__(self, "noise", Noise(self.loss))

    @classmethod
    def of(
        cls, source: str, identity: dict[str, Any], noise: Noise | None, certificate: dict[str, Any] | None = None
    ) -> Self:
        """The profile of a device with this noise, or with None if its noise is unknown."""
        loss = None if noise is None else float(np.mean(noise.loss))
        return cls(source, identity, loss, certificate or {}, noise or Noise())

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        """Read what `dataclasses.asdict` gave. Format 1 stored no noise."""
        stored = fields.get("noise", {})
        noise: dict[str, Any] = {key: tuple(each) if isinstance(each, list) else each for key, each in stored.items()}
        return cls(fields["source"], fields["identity"], fields["loss"], fields["certificate"], Noise(**noise))


def describe_noise(noise: Noise) -> dict[str, Any]:
    """Noise as it enters an identity. What is switched off is left out, so identities from format 1 still hold."""
    described: dict[str, Any] = {"loss": describe_per_mode(noise.loss)}
    if np.any(noise.dark_counts):
        described["dark_counts"] = describe_per_mode(noise.dark_counts)
    if noise.max_count is not None:
        described["max_count"] = noise.max_count
    return described


@dataclass(frozen=True)
class Job:
    """A request for the shots `first_shot` to `first_shot + shots - 1` of a program.

    Attributes:
        name: Unique to this attempt, and a valid identifier.
        stream: The 64-bit key of the task's random stream, for simulators.
    """

    name: str
    program: Program
    shots: int
    first_shot: int = 0
    stream: int = 0


@dataclass(frozen=True)
class JobStatus:
    state: Literal["waiting", "complete", "failed", "cancelled"]
    detail: str = ""


@dataclass(frozen=True)
class JobList:
    """One page of the device's jobs, as (name, id), and whether the device promises that the page holds them all."""

    jobs: list[tuple[str, str]]
    whole: bool = False


class Device(Protocol):
    """What all devices share. Every method makes one attempt, and may be called from several threads."""

    def profile(self) -> Profile:
        """Say what the device is. A remote device asks its server once, and remembers."""

    def fixed_scale(self, program: Program) -> float | None:
        """The scale that fixed squeezers dictate, whatever `program.scale` is, or None if the scale is free."""

    def check(self, program: Program, shots: int) -> float:
        """Estimate the seconds that the shots take, or raise DoesNotFitError. Nothing is submitted."""


class LocalDevice(Device, Protocol):
    """A simulator. Its shots are free and repeatable, so a job that is lost is simply drawn again."""

    def draw(self, job: Job) -> Shots:
        """Run the job now."""


@runtime_checkable
class SizedToPrograms(Protocol):
    """A simulator that chooses limits for each program, which a result should record."""

    def limits_for(self, programs: Iterable[Program]) -> dict[str, Any]:
        """The limits, as JSON."""


def certificate_for(device: Device, programs: Iterable[Program]) -> dict[str, Any]:
    """A simulator's certificate, with any limits that it chooses for these programs."""
    limits = device.limits_for(programs) if isinstance(device, SizedToPrograms) else {}
    return device.profile().certificate | limits


@runtime_checkable
class RemoteDevice(Device, Protocol):
    """A machine behind a server. Its jobs outlive the runner, and each is paid for."""

    target: str

    def require_online(self) -> None:
        """Raise TransientError if the target is taking no jobs."""

    def submit(self, job: Job) -> str:
        """Create the job, and return the device's id for it."""

    def list_jobs(self) -> JobList:
        """The longest page of jobs that the device gives."""

    def poll(self, job_id: str) -> JobStatus:
        """Ask how the job is doing."""

    def fetch(self, job: Job, job_id: str) -> Shots:
        """Download a complete job's shots, checked for shape, with the modes in the program's order."""

    def cancel(self, job_id: str) -> None:
        """Ask the device to drop the job."""

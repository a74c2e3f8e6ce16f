"""A device behind the Xanadu cloud protocol: hardware, or the emulator."""

import io
import math
import time
import zlib
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple
lazy import zipfile
lazy from urllib.parse import quote

import numpy as np
from pydantic import Field, model_validator

from gbs_runner.devices.blackbird import NAME
from gbs_runner.devices.device import DeviceError, Job, JobList, JobStatus, Profile, TransientError, describe_noise
from gbs_runner.devices.gaussian import GaussianDevice, GaussianSettings
from gbs_runner.devices.program import Program
from gbs_runner.devices.settings import DeviceSettings
from gbs_runner.devices.targets import PULSE_RATE, TARGETS, Target, canonical_name, published
from gbs_runner.errors import InputError
from gbs_runner.optics.noise import Noise
from gbs_runner.settings import Count
lazy from gbs_runner.devices.compiler import Circuit, compile_program
lazy from gbs_runner.devices.connection import Connection
lazy from gbs_runner.devices.credentials import load_endpoint, require_loopback
lazy from gbs_runner.devices.imported import ImportedSettings
lazy from gbs_runner.devices.placement import fixed_scale
lazy from gbs_runner.devices.specification import read_specification
lazy from gbs_runner.devices.trials import ONE_EDGE, Trial
lazy from gbs_runner.optics.shots import Shots

LIST_SIZE = 1_000_000
_ONLINE_SECONDS = 10.0  # how long a target that was seen online is taken to stay so
_RESULT_SLACK = 1 << 20  # bytes beyond the samples, for the archive's headers and any metadata
_FINAL_STATES: dict[str, Literal["complete", "failed", "cancelled"]] = {
    "complete": "complete",
    "failed": "failed",
    "cancelled": "cancelled",
}


class XanaduSettings(DeviceSettings):
    """A device behind Xanadu's cloud protocol: hardware, or the emulator."""

    kind: Literal["xanadu"] = "xanadu"
    target: str | None = None
    """`X8_01` (the default), or the emulator's `gaussian`."""
    fallback: Literal["gaussian"] | None = None
    """Simulate the target when there is no token or no device."""
    host: str | None = None
    """A loopback address, in place of the one in the environment."""
    port: Count | None = Field(None, ge=1, le=65_535)
    """The port on that address."""
    tls: bool | None = None
    """Whether that address speaks TLS."""

    @model_validator(mode="before")
    @classmethod
    def _has_its_own_loss(cls, block: Any) -> Any:
        if isinstance(block, dict) and block.get("loss"):
            raise ValueError("a Xanadu device has its own loss. Leave loss out, or use kind: gaussian")
        return block

    @property
    def _target_name(self) -> str:
        return canonical_name(self.target or "X8_01")

    def build(self, seed: int) -> XanaduDevice:
        return XanaduDevice(self._target_name, self.host, self.port, self.tls, timeout=10)

    def label(self) -> str:
        return f"{self.kind} {self._target_name}"

    def chip(self) -> Target | None:
        return TARGETS.get(self._target_name)

    def noise(self) -> Noise:
        return Noise(chip.loss) if (chip := self.chip()) else Noise()

    def stand_in(self, seed: int) -> GaussianDevice | None:
        return GaussianDevice(self.noise(), seed, published(self._target_name)) if self.fallback else None

    def presumed_profile(self) -> Profile:
        identity = {"kind": self.kind, "target": self._target_name}
        return Profile.of("hardware", identity, self.noise() if self.chip() else None)

    def recorded_as(self) -> ImportedSettings:
        return ImportedSettings(detector=self.detector, target=self._target_name if self.chip() else None)

    @classmethod
    def trials(cls, kind: str) -> list[Trial]:
        """Ask the server in the environment for its targets, and compile a circuit for each."""
        try:
            served = XanaduDevice(timeout=10).targets()
        except (DeviceError, InputError) as error:
            tried, problem = "looked for a token and a server", str(error)
            return [
                Trial(kind=kind, target=name, status="not reached", tried=tried, problem=problem) for name in TARGETS
            ]
        return [_try_target(kind, name, status) for name, status in served.items()]


def _try_target(kind: str, target: str, status: str) -> Trial:
    tried = "signed in, and compiled for its specification"
    try:
        device = XanaduDevice(target, timeout=10)
        source = device.profile().source
        device.check(replace(ONE_EDGE, scale=device.fixed_scale(ONE_EDGE) or ONE_EDGE.scale), 1)
    except (DeviceError, InputError) as error:
        status = "not reached" if isinstance(error, DeviceError) else "not usable"
        return Trial(kind=kind, target=target, status=status, tried=tried, problem=f"{target}: {error}")
    return Trial(kind=kind, target=target, status=status, source=source, tried=tried)


class _Certificate(NamedTuple):
    """The last two are read before tokens are struck from the contents: a short token could be part of their names."""

    contents: dict[str, Any]
    emulated_noise: Noise | None
    lists_every_job: bool


class XanaduDevice:
    """A RemoteDevice. Settings are read, and the server is asked, only when first needed.

    Args:
        host, port, tls: From an experiment file, which may be someone else's: they can only point at this machine.
        timeout: The seconds that the server may stay silent.
    """

    def __init__(
        self,
        target: str = "X8_01",
        host: str | None = None,
        port: int | None = None,
        tls: bool | None = None,
        timeout: float = 30.0,
    ) -> None:
        require_loopback(host)
        if not NAME.fullmatch(target):  # it goes into addresses and scripts
            raise InputError(f"device.target is {target!r}. A target's name has letters, digits and _, like X8_01.")
        self.target = canonical_name(target)
        self._from_file = (host, port, tls)
        self._timeout = timeout
        self._online_until = -math.inf

    def __repr__(self) -> str:
        return f"XanaduDevice({self.target!r})"

    @cached_property
    def _connection(self) -> Connection:
        return Connection(load_endpoint(*self._from_file), self._timeout)

    def _call(self, method: str, path: str, *keys: str, **options: Any) -> dict[str, Any]:
        """Make one request, whose reply must be an object with text under each of `keys`."""

        def call() -> dict[str, Any]:
            reply = self._connection.request(method, path, **options).json()
            if not (isinstance(reply, dict) and all(isinstance(reply[key], str) for key in keys)):
                raise ValueError("malformed reply")
            return reply

        return self._connection.attempt(call)

    def _listing(self, path: str, *keys: str, **options: Any) -> list[tuple[str, ...]]:
        """Make one request for a list, and return the text under `keys` in each entry."""

        def call() -> list[tuple[str, ...]]:
            entries = self._connection.request("GET", path, **options).json()["data"]
            return [tuple(str(entry[key] or "") for key in keys) for entry in entries]

        return self._connection.attempt(call)

    @cached_property
    def specification(self) -> dict[str, Any]:
        """What the target says it can run."""
        return {**self._call("GET", f"/devices/{self.target}/specifications"), "target": self.target}

    @cached_property
    def _certificate(self) -> _Certificate:
        served = self._call("GET", f"/devices/{self.target}/certificate")
        noise = _stated_noise(served, self.target) if served.get("emulator") is True else None
        return _Certificate(self._connection.redact(served), noise, served.get("job_list") == "uncapped")

    def profile(self) -> Profile:
        """Ask for the certificate and the specification. After this, `fixed_scale` and `check` need no server."""
        certificate = self._certificate
        read_specification(self.specification)
        identity: dict[str, Any] = {"kind": "xanadu", "target": self.target}
        noise = Noise(TARGETS[self.target].loss) if self.target in TARGETS else None
        # An emulator's noise decides its shots. A machine's calibration drifts, and must not orphan what it has drawn.
        if (emulated := certificate.emulated_noise) and describe_noise(emulated) != describe_noise(noise or Noise()):
            noise = emulated
            identity |= describe_noise(noise)
            if self.specification.get("layout"):  # nodes go to other modes of a chip for each graph
                noise = replace(noise, loss=float(np.mean(noise.loss)), dark_counts=float(np.mean(noise.dark_counts)))
        source = "hardware" if certificate.emulated_noise is None else "emulator"
        return Profile.of(source, identity, noise, certificate.contents)

    def targets(self) -> dict[str, str]:
        """Every target on the server, and whether it is "online" or "offline"."""
        show = self._connection.quote
        return {show(name): show(status) for name, status in self._listing("/devices", "target", "status")}

    def require_online(self) -> None:
        """Raise TransientError if the target is taking no jobs. Finished ones can still be fetched."""
        if time.monotonic() >= self._online_until:
            if self._call("GET", f"/devices/{self.target}", "status")["status"] != "online":
                raise TransientError(f"{self.target} is offline.", "none")
            self._online_until = time.monotonic() + _ONLINE_SECONDS

    def fixed_scale(self, program: Program) -> float | None:
        return fixed_scale(program, read_specification(self.specification))

    def check(self, program: Program, shots: int) -> float:
        program.require_no_post_selection(self.target)
        compile_program(program, self.specification)
        return shots / PULSE_RATE

    def circuit(self, job: Job) -> Circuit:
        """The job as the target receives it."""
        return compile_program(job.program, self.specification, name=job.name, shots=job.shots)

    def submit(self, job: Job) -> str:
        try:
            script = self.circuit(job).blackbird
            self.require_online()
        except TransientError as error:
            error.effect = "none"  # whatever became of those requests, the job was not sent
            raise
        payload = {"name": job.name, "target": self.target, "circuit": script, "language": "blackbird:1.0"}
        try:
            return self._call("POST", "/jobs", "id", json=payload)["id"]
        except TransientError as error:
            if error.effect != "none":
                self._online_until = -math.inf  # if it has gone down, find out without risking another job
            raise

    def list_jobs(self) -> JobList:
        promised = self._certificate.lists_every_job
        jobs = [(name, job_id) for name, job_id in self._listing("/jobs", "name", "id", params={"size": LIST_SIZE})]
        return JobList(jobs, whole=promised and len(jobs) < LIST_SIZE)

    def poll(self, job_id: str) -> JobStatus:
        record = self._call("GET", _job_path(job_id), "status")
        state = _FINAL_STATES.get(record["status"])
        if state is None:
            return JobStatus("waiting", self._connection.quote(record["status"]))
        meta = record.get("meta") if state != "complete" else None
        detail = meta.get("error-detail", meta) if isinstance(meta, dict) else meta
        return JobStatus(state, self._connection.quote(detail) if detail else "")

    def fetch(self, job: Job, job_id: str) -> Shots:
        circuit = self.circuit(job)
        shape = (job.shots, circuit.modes)
        largest = 8 * math.prod(shape) + _RESULT_SLACK

        def download() -> io.BytesIO:
            archive = io.BytesIO()
            with self._connection.request("GET", f"{_job_path(job_id)}/result", stream=True) as response:
                for chunk in response.iter_content(1 << 20):
                    archive.write(chunk)
                    if archive.tell() > largest:
                        raise DeviceError(f"The result is far larger than samples of shape {shape}.")
            return archive

        return circuit.to_nodes(_read_counts(self._connection.attempt(download), shape))

    def cancel(self, job_id: str) -> None:
        if self.poll(job_id).state == "waiting":
            connection = self._connection
            connection.attempt(lambda: connection.request("PATCH", _job_path(job_id), json={"status": "cancelled"}))


def _stated_noise(certificate: dict[str, Any], target: str) -> Noise:
    stated = {key: certificate[key] for key in ("loss", "dark_counts", "max_count") if key in certificate}
    try:
        return GaussianSettings(**stated, target=target if target in TARGETS else None).noise()
    except ValueError:
        pass  # the error would quote the server, which may echo a token
    raise DeviceError(f"The emulator's certificate for {target} states a noise that is not valid.")


def _job_path(job_id: str) -> str:
    return f"/jobs/{quote(job_id, safe='')}"


def _read_counts(archive: io.BytesIO, shape: tuple[int, int]) -> np.ndarray:
    """Read the photon counts in an npz. Its header is checked first, so a wrong one allocates nothing."""
    try:
        with zipfile.ZipFile(archive) as files, files.open("arr_0.npy") as file:
            is_first_version = np.lib.format.read_magic(file) == (1, 0)
            header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
            found, _, dtype = header(file)
            if found != shape:
                raise DeviceError(f"The result has the shape {found}, and (shots, modes) should be {shape}.")
            if dtype.kind not in "iuf":
                raise DeviceError(f"The result holds {dtype.name} values, not photon counts.")
            file.seek(0)
            counts = np.lib.format.read_array(file, allow_pickle=False)
    except zipfile.BadZipFile, zlib.error, EOFError:
        failure: DeviceError = TransientError("The result arrived cut off or damaged.")
    except KeyError, ValueError, RuntimeError:
        failure = DeviceError("The result holds no array of samples.")
    else:
        if dtype.kind == "f" and not np.array_equal(counts, np.rint(counts)):
            raise DeviceError("The result holds photon counts that are not whole numbers.")
        if counts.min() < 0 or float(counts.max()) >= 2**31:
            raise DeviceError(f"The result holds impossible photon counts, from {counts.min()} to {counts.max()}.")
        return counts
    raise failure

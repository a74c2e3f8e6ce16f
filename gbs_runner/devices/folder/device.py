"""The `folder` kind: its settings, which folder they may name, and the device."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Literal

from pydantic import Field, field_validator

from gbs_runner.devices.device import Job, JobList, JobStatus, Profile, TransientError, UnavailableError
from gbs_runner.devices.program import Program
from gbs_runner.devices.settings import NoisySettings
from gbs_runner.devices.targets import GENERAL, OnTarget
from gbs_runner.errors import InputError
lazy from gbs_runner.devices.compiler import compile_for, to_nodes
lazy from gbs_runner.devices.folder import handover, results
lazy from gbs_runner.optics.shots import Shots

VARIABLE = "GBS_RUNNER_DEVICE_FOLDER"


class FolderSettings(NoisySettings):
    """A lab's machine, which takes jobs from a folder. The noise is what you know of it, and changes no sample."""

    kind: Literal["folder"] = "folder"
    path: str | None = None
    """An existing folder inside the working folder, or inside `GBS_RUNNER_DEVICE_FOLDER`. By default, the latter."""
    name: str = Field("lab", min_length=1, max_length=100)
    """The machine. Samples under different names are kept apart."""

    @field_validator("path")
    @classmethod
    def _stays_inside(cls, path: str | None) -> str | None:
        # Read as Windows would, which also knows drives, shares and both separators.
        if path is not None and (
            PureWindowsPath(path).anchor or ".." in PureWindowsPath(path).parts or path[:1] == "~" or "\0" in path
        ):
            raise ValueError(
                f"an experiment file may name only a folder inside the working one. Set {VARIABLE} instead"
            )
        return path

    def build(self, seed: int) -> FolderDevice:
        return FolderDevice(self)

    def label(self) -> str:
        return f"{self.kind} {self.name}"

    def presumed_profile(self) -> Profile:
        """The path is no part of the identity, so the folder can move."""
        return Profile.of("hardware", {"kind": self.kind, "name": self.name}, self.known_noise())

    def locate(self) -> Path:
        """The folder. It is never created: in place of a share that is not mounted, that would hide its jobs."""
        own = os.environ.get(VARIABLE, "").strip()
        if not own and self.path is None:
            raise UnavailableError(f"The folder device has no folder. Set device.path, or {VARIABLE}.")
        base = Path(own).expanduser().resolve()
        folder = (base / (self.path or "")).resolve()
        if not folder.is_relative_to(base):
            raise InputError(
                f"device.path is {self.path!r}, which leads out of {base} through a link. "
                f"To use {folder}, set {VARIABLE} to it and leave device.path out."
            )
        if not folder.is_dir():
            raise UnavailableError(f"The device's folder {folder} does not exist. Create it, or mount it.")
        return folder


class FolderDevice(OnTarget):
    """A RemoteDevice with no state of its own. A job's id is its name, and the name of its folder."""

    def __init__(self, settings: FolderSettings) -> None:
        self._settings = settings
        self.chip = settings.chip()
        self.target = settings.name

    @contextmanager
    def _folder(self) -> Iterator[Path]:
        try:
            yield self._settings.locate()
        except PermissionError as error:
            raise UnavailableError(f"{error.filename} may not be used: {error.strerror}. Check its owner.") from None
        except OSError as error:
            raise TransientError(f"{error.filename or 'The folder'} cannot be used: {error.strerror}.") from None

    def profile(self) -> Profile:
        self.require_online()
        return self._settings.presumed_profile()

    def require_online(self) -> None:
        with self._folder():
            pass

    def check(self, program: Program, shots: int) -> float:
        program.require_no_post_selection("a folder device")
        return (self.chip or GENERAL).check(program, shots)

    def submit(self, job: Job) -> str:
        circuit = compile_for(self, job.program, name=job.name, shots=job.shots)
        with self._folder() as folder:
            handover.hand_over(folder, job, circuit, self.target)
        return job.name

    def list_jobs(self) -> JobList:
        with self._folder() as folder:
            return JobList([(name, name) for name in handover.handed_over(folder)], whole=True)

    def poll(self, job_id: str) -> JobStatus:
        with self._folder() as folder:
            return results.status_of(handover.job_folder(folder, job_id))

    def fetch(self, job: Job, job_id: str) -> Shots:
        with self._folder() as folder:
            # The order of the modes is the one that was handed over, whatever the settings have become since.
            order = handover.read_order(folder, job_id)
            counts = results.collect(folder, order)
        return to_nodes(counts, order.node_modes, job.program.detector)

    def cancel(self, job_id: str) -> None:
        with self._folder() as folder:
            results.ask_to_cancel(handover.job_folder(folder, job_id))

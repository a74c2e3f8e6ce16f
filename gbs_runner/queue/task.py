"""A task is a program on a device. Its batches are ranges of its shots."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from gbs_runner.devices.device import Profile
    from gbs_runner.devices.program import Program


def canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(value: object) -> str:
    """A 128-bit hash of a JSON value."""
    return hashlib.sha256(canonical(value).encode()).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class Task:
    """The shots wanted of one program from one device.

    Attributes:
        id: The hash of `identity`, the JSON of all that decides the distribution.
        family: The same for tasks that differ only in how one graph is embedded or detected.
    """

    id: str
    identity: str
    family: str
    name: str
    program: Program

    @property
    def stream(self) -> int:
        return int(self.id[:16], 16)


def make_tasks(names: Sequence[str], programs: Sequence[Program], profile: Profile) -> list[Task]:
    """One task for each program. Copies of a program are told apart, so that they share no shot noise."""
    device = {"source": profile.source, **profile.identity}
    copies: Counter[object] = Counter()
    tasks = []
    for name, program in zip(names, programs, strict=True):
        described = program.describe()
        graph = described["modes"], described["adjacency"]
        identity = {"program": described, "device": device, "copy": copies[graph]}
        tasks.append(Task(digest(identity), canonical(identity), digest([graph, device, copies[graph]]), name, program))
        copies[graph] += 1
    return tasks


class State(StrEnum):
    """Where a batch stands."""

    QUEUED = "queued"
    SENDING = "sending"  # its job name is stored, and the device may or may not have the job
    SUBMITTED = "submitted"
    HELD = "held"  # as SENDING, and the device's job list cannot settle it
    FAILED = "failed"
    CANCELLED = "cancelled"
    DONE = "done"


class Batch(NamedTuple):
    """A row of the store.

    Attributes:
        jobs: How many job names the batch has had since it was last queued by the user.
        settled_at: The time after which a job that was posted and is not listed will not appear any more.
    """

    id: int
    task: str
    first_shot: int
    shots: int
    state: str
    job_name: str | None
    job_id: str | None
    jobs: int
    settled_at: float
    error: str | None

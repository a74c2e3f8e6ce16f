"""A task is a program on a device. Its batches are ranges of its shots."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from gbs_runner.devices.device import Job
from gbs_runner.devices.program import Program
from gbs_runner.optics.shots import Shots

SIMULATOR, IMPORTED = "simulator", "imported"
SIMULATED = (SIMULATOR, "emulator")
IMPORTS = {IMPORTED: IMPORTED} | {source: f"{source} (imported)" for source in SIMULATED}
"""The source under which imported shots are stored, by what drew them. Recordings come first."""
UNKNOWN = "unknown"
"""The source of format-1 files that were found with no database. They are treated as paid for."""


def canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(value: object) -> str:
    """A 128-bit hash of a JSON value."""
    return hashlib.sha256(canonical(value).encode()).hexdigest()[:32]


class Anchor(NamedTuple):
    """What finds a paid or recorded task again, however its graph's nodes are numbered.

    Attributes:
        graph: A hash of the device, and of the graph with its nodes sorted by name.
        setting: A hash of the displacement and the detector.
        modes: As JSON, the task's mode for each of the sorted nodes.
    """

    graph: str
    setting: str
    scale: float
    modes: str


@dataclass(frozen=True, slots=True, eq=False)
class Task:
    """The shots wanted of one program from one device.

    Attributes:
        id: The hash of `identity`, the JSON of all that decides the distribution.
        family: The same for tasks that differ only in how one graph is embedded or detected.
        source: What draws the shots: see `Profile`.
        node_modes: The program's mode for each node, where the task was first stored in another order of nodes.
    """

    id: str
    identity: str
    family: str
    name: str
    source: str
    program: Program
    node_modes: np.ndarray | None = None
    anchor: Anchor | None = None

    def job(self, first_shot: int, shots: int, name: str | None = None) -> Job:
        return Job(name or f"gbs_{self.id}", self.program, shots, first_shot, int(self.id[:16], 16))

    def to_nodes(self, shots: Shots) -> Shots:
        """From the order in which the task's shots are stored to that of the graph's nodes."""
        return shots if self.node_modes is None else shots.in_order(self.node_modes)


class State(StrEnum):
    """Where a batch stands."""

    QUEUED = "queued"
    SENDING = "sending"  # its job name is stored, and the device may or may not have the job
    SUBMITTED = "submitted"
    HELD = "held"  # as SENDING, and the device's job list cannot settle it
    UNFETCHED = "unfetched"  # its job is paid for, and the result could not be downloaded or its file is damaged
    FAILED = "failed"
    CANCELLED = "cancelled"
    DONE = "done"


SPENT = (State.SENDING, State.SUBMITTED, State.HELD, State.UNFETCHED, State.DONE)
"""The states of a batch that has been, or may have been, paid for."""


class Batch(NamedTuple):
    """A row of the store.

    Attributes:
        job_name, job_id: For imported shots, the name of their recording and a hash of the batch's counts.
        jobs: How many job names the batch has had since it was last queued by the user.
        settled_at: The time after which a job that was posted and is not listed will not appear any more.
        bytes: The size of its file.
    """

    id: int
    task: str
    first_shot: int
    shots: int
    state: str
    job_name: str | None = None
    job_id: str | None = None
    jobs: int = 0
    settled_at: float = 0.0
    error: str | None = None
    bytes: int = 0

    def among_first(self, shots: int) -> int:
        """How many of a task's first `shots` shots it holds."""
        return max(min(self.shots, shots - self.first_shot), 0)


def gaps(batches: Iterable[Batch], shots: int) -> Iterator[tuple[int, int]]:
    """The (start, stop) of each range below `shots` that none of the ordered batches covers."""
    end = 0
    for batch in batches:
        if end < min(batch.first_shot, shots):
            yield end, min(batch.first_shot, shots)
        end = batch.first_shot + batch.shots
    if end < shots:
        yield end, shots


def split(start: int, stop: int, size: int) -> Iterator[tuple[int, int]]:
    """The (first shot, shots) of the batches that make up a range."""
    return ((first, min(size, stop - first)) for first in range(start, stop, size))

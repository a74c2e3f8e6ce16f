"""Handing a job over, so that the lab sees all of it or none, and so that it is known afterwards which it was.

A job is built in RECORDS/NAME/partial, gets its receipt RECORDS/NAME/receipt.json, and is then renamed to NAME. That
one rename both shows it to the lab and leaves a receipt without a `partial`, which proves the hand-over even if the
runner dies next and the lab moves the job away.
"""

import io
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import ValidationError, model_validator

from gbs_runner.devices.blackbird import NAME
from gbs_runner.devices.compiler import Circuit
from gbs_runner.devices.device import DeviceError, Job, TransientError
from gbs_runner.files import write_durably
from gbs_runner.settings import Record

RECORDS = ".gbs-runner"
_ORDER, _RECEIPT, _PARTIAL = "job.json", "receipt.json", "partial"


class Order(Record):
    """A job's `job.json`. Column `node_modes[i]` of its samples, of `modes` columns, is node i."""

    format: Literal[1] = 1
    name: str
    machine: str
    target: str
    shots: int
    modes: int
    detector: str
    node_modes: tuple[int, ...]
    squeezing: tuple[float, ...]
    displacement: tuple[float, ...]

    @model_validator(mode="after")
    def _nodes_are_on_modes(self) -> Self:
        if not all(0 <= mode < self.modes for mode in self.node_modes):
            raise ValueError("a node has no mode")
        return self


def hand_over(folder: Path, job: Job, circuit: Circuit, machine: str) -> None:
    """Make the job appear in the folder."""
    record, destination = folder / RECORDS / job.name, folder / job.name
    if record.exists() or destination.exists():
        raise DeviceError(f"{folder} has had a job named {job.name}. Each job needs a name of its own.")
    files = _files_of(job, circuit, machine)
    try:
        for name, text in files.items():
            write_durably(record / _PARTIAL / name, text.encode())
        write_durably(record / _RECEIPT, files[_ORDER].encode())
    except PermissionError:
        raise
    except OSError as error:
        raise TransientError(f"A job cannot be written in {folder}: {error.strerror}.", "none") from None
    try:
        (record / _PARTIAL).rename(destination)
        # Writing beside it also makes the rename survive a power cut.
        write_durably(record / "handed-over", datetime.now(UTC).isoformat().encode())
    except OSError as error:
        raise TransientError(f"{destination} may not have been handed over: {error.strerror}.") from None


def _files_of(job: Job, circuit: Circuit, machine: str) -> dict[str, str]:
    matrix, displacement = np.zeros((circuit.modes, circuit.modes)), np.zeros(circuit.modes)
    matrix[np.ix_(circuit.node_modes, circuit.node_modes)] = job.program.matrix()
    displacement[list(circuit.node_modes)] = job.program.displacement
    order = Order(
        name=job.name,
        machine=machine,
        target=circuit.target,
        shots=job.shots,
        modes=circuit.modes,
        detector=job.program.detector,
        node_modes=circuit.node_modes,
        squeezing=circuit.squeezing,
        displacement=tuple(displacement.tolist()),
    )
    table = io.StringIO()
    np.savetxt(table, matrix, "%.17g", ",")
    return {
        _ORDER: order.model_dump_json(indent=2) + "\n",
        "circuit.xbb": circuit.blackbird,
        "matrix.csv": table.getvalue(),
    }


def handed_over(folder: Path) -> list[str]:
    """The name of every job that the lab may have seen. A listing that fails raises, and is never just shorter."""
    records = folder / RECORDS
    names = {job.name for job in folder.iterdir() if NAME.fullmatch(job.name) and job.is_dir()}
    for record in records.iterdir() if records.is_dir() else ():
        contents = {entry.name for entry in record.iterdir()} if record.is_dir() else set()
        if _RECEIPT in contents and _PARTIAL not in contents:
            names.add(record.name)
    return sorted(names)


def job_folder(folder: Path, name: str) -> Path:
    """A job that is gone has not failed: the lab may well have run it, so it must not be sent again unasked."""
    if not (NAME.fullmatch(name) and (folder / name).is_dir()):
        raise DeviceError(f"The job {name} is not in {folder}. Put its folder back, or check that this is the place.")
    return folder / name


def read_order(folder: Path, name: str) -> Order:
    """What was handed over: from our receipt, or else from the job's own copy."""
    copy = job_folder(folder, name) / _ORDER
    for path in (folder / RECORDS / name / _RECEIPT, copy):
        try:
            order = Order.model_validate_json(path.read_bytes())
        except FileNotFoundError, ValidationError:
            continue
        if order.name == name:
            return order
    raise DeviceError(f"{copy} is missing or changed, so the samples' modes are unknown. Put it back as it was.")

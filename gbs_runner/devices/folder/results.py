"""What the lab leaves in a job's folder. Its files are only ever read."""

import hashlib
import threading
from pathlib import Path

import numpy as np

from gbs_runner.devices.device import DeviceError, JobStatus
from gbs_runner.devices.folder.handover import RECORDS, Order
from gbs_runner.errors import InputError
from gbs_runner.files import write_durably
from gbs_runner.marks import is_marked
lazy from gbs_runner.graphs.readers.clicks import read_clicks

_SAMPLE_FILES = tuple(f"samples.{suffix}" for suffix in ("csv", "csv.gz", "tsv", "txt", "npy", "npz"))
_LONGEST_REASON = 400
_UNREPEATABLE = 64  # so many changes from shot to shot do not come out alike twice by chance
_NOTING = threading.Lock()
_MEND = "Mend it, and collect the job again: it is not sent twice."


def _contents(job: Path) -> dict[str, Path]:
    """By lower-case name, and with `done.txt` as `done`: some systems make a file with no suffix hard to create."""
    return {
        name if (name := entry.name.lower()) in _SAMPLE_FILES else name.removesuffix(".txt"): entry
        for entry in job.iterdir()
    }


def status_of(job: Path) -> JobStatus:
    """Only `done` says that the samples are whole."""
    contents = _contents(job)
    if "done" in contents:
        return JobStatus("complete")
    is_running = "failed" not in contents and not contents.keys().isdisjoint(("started", *_SAMPLE_FILES))
    if is_running:
        return JobStatus("waiting", "started")
    if "cancel" in contents:
        return JobStatus("cancelled")
    return JobStatus("failed", _reason(contents["failed"])) if "failed" in contents else JobStatus("waiting")


def _reason(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return "".join(letter if letter.isprintable() else " " for letter in file.read(_LONGEST_REASON)).strip()


def ask_to_cancel(job: Path) -> None:
    """A job that the lab has begun goes on, so that its shots are not lost."""
    if status_of(job) == JobStatus("waiting"):
        (job / "cancel").touch()


def collect(folder: Path, order: Order) -> np.ndarray:
    """The job's counts, of shape (shots, modes). Raises DeviceError, and changes nothing, if they cannot be used."""
    job = folder / order.name
    files = sorted(path for path in job.iterdir() if path.name.lower() in _SAMPLE_FILES and path.is_file())
    if len(files) != 1:
        found = " and ".join(path.name for path in files) or "none"
        raise DeviceError(f"{job} needs one file of samples, such as samples.csv, and has {found}. {_MEND}")
    try:
        counts = read_clicks(files[0])
    except InputError as error:
        raise DeviceError(f"{error} {_MEND}") from None
    if is_marked(files[0]):
        raise DeviceError(f"{files[0]} holds shots that gbs-runner simulated, and not a recording. {_MEND}")
    if counts.shape != (order.shots, order.modes):
        raise DeviceError(
            f"{files[0]} has {len(counts):,} shots of {counts.shape[1]} modes, and its job asked for "
            f"{order.shots:,} of {order.modes}. {_MEND}"
        )
    _require_new(counts, files[0], folder / RECORDS / "_collected")
    return counts


def _require_new(counts: np.ndarray, path: Path, collected: Path) -> None:
    """Refuse a recording that another job has delivered, as happens when a script copies a stale file."""
    if (counts[1:] != counts[:-1]).any(axis=1).sum() < _UNREPEATABLE:
        return
    note, job = collected / hashlib.sha256(counts.data).hexdigest()[:32], path.parent.name
    with _NOTING:
        if not note.exists():
            write_durably(note, job.encode())
    if (first := note.read_text(errors="replace")) != job:
        raise DeviceError(
            f"{path} holds the very shots that job {first[:200]} delivered, which would be counted twice. {_MEND} "
            f"If they belong to this job, delete {note}."
        )

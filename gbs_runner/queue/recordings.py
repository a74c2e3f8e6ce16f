"""Adding recorded shots to a task, so that rows which it has already count once.

A recording is a run of rows that came from one file. Its batches share a `job_name`, and it grows with its file.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.optics.shots import Shots
from gbs_runner.queue.count_files import counts_digest
from gbs_runner.queue.database import AMONG
from gbs_runner.queue.overlaps import LOST, Overlap, find_overlap, row_hashes
from gbs_runner.queue.sample_files import decode
from gbs_runner.queue.store import Store, ids_of
from gbs_runner.queue.task import Batch, State, Task, split

_SHOTS_A_BATCH = 100_000


class Survey(NamedTuple):
    """What a task has of a file.

    Attributes:
        overlaps: By the recording's name.
        mendable: Damaged batches, each with its shots from the file.
    """

    overlaps: dict[str, Overlap]
    mendable: list[tuple[Batch, Shots]]


def certificates(store: Store, task: Task) -> dict[str, list[dict[str, Any]]]:
    """Where each of the task's recordings came from."""
    found = defaultdict(list)
    query = "SELECT DISTINCT job_name, content FROM batches JOIN certificates ON certificates.id = certificate"
    for name, content in store.rows(f"{query} WHERE task = ?", (task.id,)) if store.exists else ():
        found[name].append(json.loads(content))
    return found


def survey(store: Store, task: Task, counts: np.ndarray, file: str) -> Survey:
    """Compare the counts in the file of this name, in the order of the task's modes, with what is stored.

    Raises:
        InputError: The file is an edited copy of a recording, so that it cannot be told which rows are new.
    """
    found, recordings, origins = Survey({}, []), defaultdict(list), certificates(store, task)
    for batch in store.batches([task])[task.id] if store.exists else ():
        recordings[str(batch.job_name)].append(batch)
    if not recordings:
        return found
    rows = row_hashes(Shots.from_dense(counts))
    for name, batches in recordings.items():
        files = [origin["file"] for origin in origins[name]] or ["another file"]  # format 1, with its database lost
        known = np.concatenate(list(_hashes(store, task, batches, counts, found.mendable)))
        if overlap := find_overlap(rows, known, same_file=file in files):
            if not overlap.whole:
                raise InputError(
                    f"Rows {overlap.start + 1:,} to {overlap.stop:,} of {file} were imported for graph {task.name} "
                    f"from {files[0]}, but the rows around them differ, so some shots would count twice. Nothing was "
                    "imported. Import a file of the new shots alone. To replace the stored ones, import into a new "
                    "device.name, or delete them with `gbs-runner clean --hardware`."
                )
            found.overlaps[name] = overlap
    return found


def _hashes(
    store: Store, task: Task, batches: list[Batch], counts: np.ndarray, mendable: list[tuple[Batch, Shots]]
) -> Iterator[np.ndarray]:
    """Of a recording's rows, batch by batch. Damaged batches that `counts` holds are added to `mendable`."""
    start, length = 0, sum(batch.shots for batch in batches)
    for batch in batches:
        shots = decode(store.files.read(batch), batch, task.program.modes) if batch.state == State.DONE else None
        if shots is None:
            piece = counts[start : start + batch.shots]
            if counts_digest(piece) == batch.job_id or counts_digest(counts[:length]) == batch.job_name:
                mendable.append((batch, shots := Shots.from_dense(piece)))
        yield np.full(batch.shots, LOST, np.uint64) if shots is None else row_hashes(shots)
        start += batch.shots


def add_recording(store: Store, task: Task, counts: np.ndarray, certificate: dict[str, Any]) -> int:
    """Store the rows that the task lacks, and mend its damaged batches from them. Returns how many shots that adds.

    Args:
        counts: Shots by modes, in the order of the task's program.
        certificate: Where they came from. Its `file` is the file's name.
    """
    with store.transaction():
        overlaps, mendable = survey(store, task, counts, str(certificate["file"]))
        added = sum(store.keep_recorded(batch, shots, "import").shots for batch, shots in mendable)
        key = store.add_certificate(certificate)
        end = max((batch.first_shot + batch.shots for batch in store.batches([task])[task.id]), default=0)
        for start, stop, name in _new_runs(overlaps, len(counts)):
            name = name or counts_digest(counts[start:stop])
            for first, shots in split(start, stop, _SHOTS_A_BATCH):
                piece = counts[first : first + shots]
                (row,) = store.rows(
                    "INSERT INTO batches (task, first_shot, shots, job_name, job_id, certificate) "
                    "VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
                    (task.id, end, shots, name, counts_digest(piece), key),
                )
                store.keep_recorded(store.batch(row[0]), Shots.from_dense(piece), "import")
                end, added = end + shots, added + shots
        return added


def _new_runs(overlaps: dict[str, Overlap], rows: int) -> Iterator[tuple[int, int, str | None]]:
    """The ranges of rows outside all overlaps, each with the recording that it continues, if any."""
    end, continued = 0, None
    for name, overlap in sorted(overlaps.items(), key=lambda item: item[1]):
        if end < overlap.start:
            yield end, overlap.start, continued
        if overlap.stop > end:
            end, continued = overlap.stop, name if overlap.at_end else None
    if end < rows:
        yield end, rows, continued


def sharing_a_recording(store: Store, tasks: Sequence[Task]) -> list[str]:
    """The names of the tasks whose shots another of them has too."""
    users = defaultdict(list)
    names = {task.id: task.name for task in tasks}
    query = f"SELECT DISTINCT job_name, task FROM batches WHERE task {AMONG} AND job_name IS NOT NULL"
    for name, task in store.rows(query, (ids_of(tasks),)):
        users[name].append(names[task])
    return sorted({name for own in users.values() if len(own) > 1 for name in own})

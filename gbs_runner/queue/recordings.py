"""Adding recorded shots to a task, so that rows which it has already count once.

A recording is a run of rows that came from one file. Its batches share a `job_name`, and it grows with its file.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from gbs_runner.optics.shots import Shots
from gbs_runner.queue.count_files import counts_digest
from gbs_runner.queue.sample_files import decode
from gbs_runner.queue.store import Store
from gbs_runner.queue.task import Batch, State, Task, split

_SHOTS_A_BATCH = 100_000
_PROBE_ROWS = 256
_PLACES_TRIED = 64
_EVIDENCE_BITS = 64  # a shorter agreement of two files may be chance


class _Overlap(NamedTuple):
    """The file's rows `start:stop` are in the recording, and `at_end` says that they are its last."""

    start: int
    stop: int
    recording: str
    at_end: bool


def add_recording(store: Store, task: Task, counts: np.ndarray, certificate: dict[str, object]) -> int:
    """Store the rows that the task lacks, and mend its damaged batches from them. Returns how many shots that adds.

    Args:
        counts: Shots by modes, in the order of the task's program.
        certificate: Where they came from. Its `file` is the file's name.
    """
    with store.transaction():
        batches = store.batches([task])[task.id]
        recordings: dict[str, list[Batch]] = defaultdict(list)
        for batch in batches:
            recordings[str(batch.job_name)].append(batch)
        key, rows = store.add_certificate(certificate), _row_hashes(Shots.from_dense(counts))
        added, overlaps = 0, []
        for name, own in recordings.items():
            known, mended = _read_recording(store, task, own, counts)
            added += mended
            same_file = bool(
                store.rows(
                    "SELECT 1 FROM batches JOIN certificates ON certificates.id = certificate "
                    "WHERE task = ? AND job_name = ? AND json_extract(content, '$.file') = ?",
                    (task.id, name, certificate["file"]),
                )
            )
            overlaps += _overlaps(rows, known, name, same_file)

        end = batches[-1].first_shot + batches[-1].shots if batches else 0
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


def _read_recording(store: Store, task: Task, batches: list[Batch], counts: np.ndarray) -> tuple[np.ndarray, int]:
    """The hash of each row, or 0 where it is lost; and the shots that `counts` mended."""
    hashes, mended, start, length = [], 0, 0, sum(batch.shots for batch in batches)
    for batch in batches:
        shots = decode(store.files.read(batch), batch, task.program.modes) if batch.state == State.DONE else None
        if shots is None:
            piece = counts[start : start + batch.shots]
            if counts_digest(piece) == batch.job_id or counts_digest(counts[:length]) == batch.job_name:
                shots, mended = Shots.from_dense(piece), mended + batch.shots
                store.keep_recorded(batch, shots, "import")
        hashes.append(np.zeros(batch.shots, np.uint64) if shots is None else _row_hashes(shots))
        start += batch.shots
    return np.concatenate(hashes), mended


def _row_hashes(shots: Shots) -> np.ndarray:
    """Odd numbers, which are equal for equal rows."""
    weights = np.random.default_rng(0).integers(2**64, size=shots.modes, dtype=np.uint64) << np.uint64(1)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(weights[shots.clicked] * shots.counts.astype(np.uint64))])
    return np.diff(sums[shots.starts]) | np.uint64(1)


def _overlaps(rows: np.ndarray, known: np.ndarray, name: str, same_file: bool) -> list[_Overlap]:
    """Where a file and a recording agree from the start of one to the end of either."""
    shifts = {0, *_places(known, rows), *(-place for place in _places(rows, known))}
    for shift in sorted(shifts, key=abs):
        start, stop = max(shift, 0), min(len(rows), shift + len(known))
        own, theirs = rows[start:stop], known[start - shift : stop - shift]
        agreed = own[theirs != 0]
        if len(agreed) and np.array_equal(agreed, theirs[theirs != 0]):
            evident = shift == 0 and (same_file or len(rows) == len(known))
            if evident or _information(agreed) >= _EVIDENCE_BITS:
                return [_Overlap(start, stop, name, stop - shift == len(known))]
    return []


def _places(sought: np.ndarray, within: np.ndarray) -> Iterator[int]:
    """Some places at which `within` may go on as `sought` begins."""
    probe = sought[:_PROBE_ROWS]
    values, counts = np.unique(probe, return_counts=True)
    rarest = int(np.argmax(probe == values[counts.argmin()]))
    places = np.flatnonzero(within[rarest:] == probe[rarest])
    for offset, value in enumerate(probe):
        places = places[
            (places + offset >= len(within)) | (within[np.minimum(places + offset, len(within) - 1)] == value)
        ]
        if not len(places):
            break
    return islice(places.tolist(), _PLACES_TRIED)


def _information(rows: np.ndarray) -> float:
    """The bits that the rows hold, going by how often each occurs."""
    counts = np.unique(rows, return_counts=True)[1]
    return float(counts @ np.log2(len(rows) / counts))


def _new_runs(overlaps: list[_Overlap], rows: int) -> Iterator[tuple[int, int, str | None]]:
    """The ranges of rows outside all overlaps, each with the recording that it continues, if any."""
    end, continued = 0, None
    for overlap in sorted(overlaps):
        if end < overlap.start:
            yield end, overlap.start, continued
        if overlap.stop > end:
            end, continued = overlap.stop, overlap.recording if overlap.at_end else None
    if end < rows:
        yield end, rows, continued

"""Dense photon counts, as files for other tools. Those of simulated shots are marked: see `marks`."""

import gzip
import hashlib
import io
import zipfile
from pathlib import Path

import numpy as np

from gbs_runner.files import write_file
from gbs_runner.marks import MARK, marked_csv
from gbs_runner.queue.task import SIMULATED, SIMULATOR

PURPOSE = "samples"


def write_counts(path: Path, counts: np.ndarray, source: str = SIMULATOR, *, force: bool = False) -> None:
    """As npy, npz, gzipped CSV or CSV, by the file's name. `source` is what drew the shots."""
    buffer, simulated, suffix = io.BytesIO(), source in SIMULATED, path.suffix.lower()
    if suffix == ".npy":
        np.save(buffer, counts)
        buffer.write(MARK * simulated)
    elif suffix == ".npz":
        np.savez_compressed(buffer, samples=counts.astype(np.min_scalar_type(counts.max(initial=0))))
        with zipfile.ZipFile(buffer, "a") as archive:
            archive.comment = MARK * simulated
    else:
        text = marked_csv(counts_as_csv(counts)) if simulated else counts_as_csv(counts)
        buffer.write(gzip.compress(text, 3, mtime=0) if suffix == ".gz" else text)
    write_file(path, buffer.getbuffer(), PURPOSE, force=force)


def counts_digest(counts: np.ndarray) -> str:
    """A hash of the counts, whatever file they came in. Stores of format 1 name their recordings by it."""
    return hashlib.sha256(np.ascontiguousarray(counts, "<i4").data).hexdigest()[:32]


def counts_as_csv(counts: np.ndarray) -> bytes:
    """Each count is looked up as text, which is many times faster than formatting it."""
    values = np.arange(counts.max(initial=0) + 1).astype(bytes)
    inner, last = (np.array([value + end for value in values.tolist()]) for end in (b",", b"\n"))
    return np.column_stack([inner[counts[:, :-1]], last[counts[:, -1]]]).tobytes().replace(b"\0", b"")

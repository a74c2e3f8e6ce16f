"""The file that holds one batch of shots.

A header gives the format version, the task and the range of shots. Three checksummed Zstandard frames follow: the
clicks in each shot, the modes that clicked, and their photon counts, each as the narrowest unsigned integers that fit.
"""

import os
import struct
import uuid
from pathlib import Path

import numpy as np
import zstandard

from gbs_runner.errors import InputError
from gbs_runner.optics.shots import Shots
from gbs_runner.queue.task import Batch

VERSION = 1
_MAGIC = b"GBSS"
_HEADER = struct.Struct("<4sH16sQQI")  # magic, version, task, first shot, shots, modes
_COLUMN = struct.Struct("<BQ")  # bytes of an integer, bytes of the frame
# Shots seldom repeat, so a search for matches is wasted: the entropy coder does the work.
_COMPRESSION = zstandard.ZstdCompressionParameters(
    strategy=zstandard.STRATEGY_FAST, window_log=17, hash_log=6, min_match=7, write_checksum=1, write_content_size=1
)


def encode(shots: Shots, task: str, first_shot: int) -> bytes:
    parts = [_HEADER.pack(_MAGIC, VERSION, bytes.fromhex(task), first_shot, len(shots), shots.modes)]
    compressor = zstandard.ZstdCompressor(compression_params=_COMPRESSION)
    for column in (np.diff(shots.starts), shots.clicked, shots.counts):
        width = np.min_scalar_type(column.max(initial=0)).itemsize
        frame = compressor.compress(column.astype(f"<u{width}").data)
        parts += [_COLUMN.pack(width, len(frame)), frame]
    return b"".join(parts)


def decode(data: bytes, batch: Batch, modes: int) -> Shots | None:
    """The batch's shots, or None if the file is damaged or belongs to another batch."""
    try:
        magic, version, *described = _HEADER.unpack_from(data)
        if magic != _MAGIC or described != [bytes.fromhex(batch.task), batch.first_shot, batch.shots, modes]:
            return None
        offset, columns = _HEADER.size, []
        for _ in range(3):
            width, length = _COLUMN.unpack_from(data, offset)
            offset += _COLUMN.size + length
            frame = memoryview(data)[offset - length : offset]
            if zstandard.frame_content_size(frame) > 4 * batch.shots * max(modes, 1):
                return None
            columns.append(np.frombuffer(zstandard.ZstdDecompressor().decompress(frame), f"<u{width}"))
    except struct.error, zstandard.ZstdError, TypeError, ValueError:
        return None
    clicks, clicked, counts = columns
    starts = np.zeros(len(clicks) + 1, np.int64)
    np.cumsum(clicks, out=starts[1:])
    whole = len(clicks) == batch.shots and starts[-1] == len(clicked) == len(counts)
    if version != VERSION or not whole or clicked.max(initial=0) >= max(modes, 1):
        return None
    return Shots(modes, starts, clicked.astype(np.int32), counts.astype(np.int32))


class SampleFiles:
    """The folder of sample files."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, task: str, first_shot: int) -> Path:
        return self.folder / task[:1] / f"{task}-{first_shot}.shots"

    def read(self, batch: Batch) -> bytes:
        """The file's bytes: none, which count as damage, if it is gone."""
        path = self.path(batch.task, batch.first_shot)
        try:
            return path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None

    def write(self, task: str, first_shot: int, data: bytes) -> None:
        write_durably(self.path(task, first_shot), data)


def write_durably(path: Path, data: bytes | memoryview) -> None:
    """After this returns the file survives a power cut, and no reader ever sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    if os.name == "posix":  # elsewhere a folder cannot be opened
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

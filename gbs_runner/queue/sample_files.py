"""The file that holds one batch of shots.

A header gives the format version, the task and the range of shots. From format 2, a receipt follows, which is empty for
simulated shots, with a checksum of it and the header. Then come three checksummed Zstandard frames: the clicks in each
shot, the modes that clicked, and their photon counts, each as the narrowest unsigned integers that fit. From
format 2 the bytes of the counts are folded: see `_folded`.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
lazy from compression import zstd

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.optics.shots import Shots
from gbs_runner.queue.task import Batch

VERSION = 2
_MAGIC = b"GBSS"
_HEADER = struct.Struct("<4sH16sQQI")  # magic, version, task, first shot, shots, modes
_RECEIPT = struct.Struct("<II")  # bytes, checksum
_COLUMN = struct.Struct("<BQ")  # bytes of an integer, bytes of the frame


class Header(NamedTuple):
    """What a file says of itself, and where its columns begin."""

    version: int
    task: str
    first_shot: int
    shots: int
    modes: int
    receipt: bytes
    end: int


def encode(shots: Shots, task: str, first_shot: int, receipt: bytes = b"") -> bytes:
    header = _HEADER.pack(_MAGIC, VERSION, bytes.fromhex(task), first_shot, len(shots), shots.modes)
    parts = [header, _RECEIPT.pack(len(receipt), zlib.crc32(header + receipt)), receipt]
    option = zstd.CompressionParameter
    # Shots seldom repeat, so a search for matches is wasted: the entropy coder does the work.
    options: dict[int, int] = {option.strategy: zstd.Strategy.fast, option.window_log: 17, option.hash_log: 6}
    compressor = zstd.ZstdCompressor(options=options | {option.min_match: 7, option.checksum_flag: 1})
    clicks = np.diff(shots.starts)
    columns = _narrowed(clicks, clicks.max(initial=0)), _narrowed(shots.clicked, max(shots.modes - 1, 0))
    for column in (*columns, _folded(_narrowed(shots.counts, shots.counts.max(initial=0)))):
        frame = compressor.compress(column.data, compressor.FLUSH_FRAME)
        parts += [_COLUMN.pack(column.itemsize, len(frame)), frame]
    return b"".join(parts)


def _narrowed(column: np.ndarray, highest: int) -> np.ndarray:
    return column.astype(np.min_scalar_type(highest).newbyteorder("<"))


def _folded(column: np.ndarray) -> np.ndarray:
    """Swap the high four bits of each byte in the first half with the low four of its twin in the second.

    Counts are small, so the first half then holds two in a byte and the second is nearly all zeros, which compresses
    smaller and twice as fast. Folding again undoes it.
    """
    folded = column.copy()
    first, second = folded.view(np.uint8)[: column.nbytes // 2 * 2].reshape(2, -1)
    change = ((first >> 4) ^ second) & 15
    first ^= change * 16
    second ^= change
    return folded


def read_header(data: bytes) -> Header | None:
    """None if it is damaged."""
    try:
        magic, version, task, first_shot, shots, modes = _HEADER.unpack_from(data)
        receipt, end = b"", _HEADER.size
        if version == VERSION:
            length, checksum = _RECEIPT.unpack_from(data, end)
            end += _RECEIPT.size + length
            receipt = data[end - length : end]
            if zlib.crc32(data[: _HEADER.size] + receipt) != checksum:
                return None
    except struct.error:
        return None
    known = magic == _MAGIC and 1 <= version <= VERSION
    return Header(version, task.hex(), first_shot, shots, modes, receipt, end) if known else None


def decode(data: bytes, batch: Batch, modes: int) -> Shots | None:
    """The batch's shots, or None if the file is damaged or belongs to another batch."""
    header = read_header(data)
    if header is None or header[1:5] != (batch.task, batch.first_shot, batch.shots, modes):
        return None
    try:
        offset, columns = header.end, []
        for _ in range(3):
            width, length = _COLUMN.unpack_from(data, offset)
            offset += _COLUMN.size + length
            reader = zstd.ZstdDecompressor()
            column = reader.decompress(memoryview(data)[offset - length : offset], 4 * batch.shots * max(modes, 1) + 1)
            if not reader.eof:
                return None
            columns.append(np.frombuffer(column, f"<u{width}"))
    except struct.error, zstd.ZstdError, TypeError, ValueError:
        return None
    clicks, clicked, counts = columns
    counts = _folded(counts) if header.version > 1 else counts
    starts = np.zeros(len(clicks) + 1, np.int64)
    np.cumsum(clicks, out=starts[1:])
    whole = len(clicks) == batch.shots and starts[-1] == len(clicked) == len(counts)
    if not whole or clicked.max(initial=0) >= max(modes, 1):
        return None
    return Shots(modes, starts, clicked.astype(np.int32), counts.astype(np.int32))


class SampleFiles:
    """The folder of sample files, and of the receipts beside them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, task: str, first_shot: int, suffix: str = "shots") -> Path:
        return self.folder / f"{task[:1]}/{task}-{first_shot}.{suffix}"

    def listing(self) -> Iterator[os.DirEntry[str]]:
        """Every file. Its name begins with its task's id."""
        for digit in "0123456789abcdef":
            if (self.folder / digit).is_dir():
                with os.scandir(self.folder / digit) as entries:
                    yield from entries

    def stamp(self, batch: Batch) -> tuple[int, int] | None:
        """The size of the batch's file and the time of its last change, or None if it is gone or of another size."""
        try:
            found = self.path(batch.task, batch.first_shot).stat()
        except FileNotFoundError:
            return None
        return (found.st_size, found.st_mtime_ns) if found.st_size == batch.bytes else None

    def read(self, batch: Batch) -> bytes:
        """The file's bytes: none, which count as damage, if it is gone."""
        path = self.path(batch.task, batch.first_shot)
        try:
            return path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None

    def write_simulated(self, batch: Batch, data: memoryview) -> None:
        """With no wait for the disk: a file that a power cut damages fails its checks, and is drawn again."""
        path = self.path(batch.task, batch.first_shot)
        try:
            path.write_bytes(data)
        except FileNotFoundError:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)

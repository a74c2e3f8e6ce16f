"""The mark on a file of simulated shots, by which it is never taken for a recording.

Other readers do not notice it. An npz has it as its zip comment, and an npy after its data. A CSV has no such place, so
there it is a pattern in the line endings of the first rows.
"""

import gzip
import zlib
from contextlib import suppress
from pathlib import Path

MARK = b"\ngbs-runner: simulated shots\n"
"""What a binary file ends in."""
_ENDINGS = (b"\n", b"\r\n", b"\n", b"\n", b"\r\n", b"\r\n", b"\n", b"\r\n")
_FEWEST_ROWS = 3  # the first mix of endings that joining two files cannot give


def marked_csv(text: bytes) -> bytes:
    *rows, rest = text.split(b"\n", len(_ENDINGS))
    return b"".join([*(row + ending for row, ending in zip(rows, _ENDINGS, strict=False)), rest])


def is_marked(path: Path) -> bool:
    """Whether the file holds shots that were written as simulated, whatever it is called now."""
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
        file.seek(max(path.stat().st_size - len(MARK), 0))
        if file.read() == MARK:
            return True
    with suppress(gzip.BadGzipFile, EOFError, zlib.error), gzip.open(path) if packed else path.open("rb") as lines:
        rows = [row for _ in _ENDINGS if (row := lines.readline())]
        return len(rows) >= _FEWEST_ROWS and all(
            row.lstrip(b"0123456789,") == ending for row, ending in zip(rows, _ENDINGS, strict=False)
        )
    return False

"""Writing files: durably, and outside the store never over one that we did not write.

What was written where is kept in the user's state folder, as hashes. If that record is lost, files are only refused.
"""

import hashlib
import os
import sqlite3
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
lazy import fcntl

lazy from platformdirs import user_state_path

from gbs_runner.errors import InputError

type Data = bytes | memoryview


def write_file(path: Path, data: Data | str, purpose: str, *, force: bool = False) -> None:
    """Write a file outside the store.

    Args:
        purpose: What the file is, such as "predictions". A file replaces only an unchanged one of the same purpose.
        force: The user has asked for this very file to be replaced.

    Raises:
        InputError: Another file is there.
    """
    data = data.encode() if isinstance(data, str) else data
    if path.exists() and not (path.is_file() or path.is_dir()):  # a pipe or a terminal, such as /dev/stdout
        path.write_bytes(data)
        return
    path, content = path.resolve(), hashlib.sha256(data).hexdigest()
    if path.is_file() and _content_of(path) == content:
        return
    if not force:
        require_replaceable(path, purpose)
    write_durably(path, data)
    with _ledger() as ledger:
        ledger.execute("INSERT OR REPLACE INTO written VALUES (?, ?)", (_key(path, purpose), content))


def require_replaceable(path: Path, purpose: str) -> None:
    """Raise InputError if `write_file` would refuse the path. Call it before work that is slow or paid for."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if not path.is_file():
        return
    written = None
    with _ledger() as ledger:
        written = ledger.execute("SELECT content FROM written WHERE key = ?", (_key(path, purpose),)).fetchone()
    if written is None:
        raise InputError(
            f"{path} exists, and gbs-runner did not write it as {purpose}, so it stays. Name another, or move it away."
        )
    if written[0] != _content_of(path):
        raise InputError(f"{path} has changed since gbs-runner wrote it, so it stays. Name another, or move it away.")


def _content_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _key(path: Path, purpose: str) -> str:
    return hashlib.sha256(os.fsencode(path.resolve()) + b"\0" + purpose.encode()).hexdigest()


@contextmanager
def _ledger() -> Iterator[sqlite3.Connection]:
    """Where the state folder cannot be written, as in many containers, the record is an empty one."""
    place: Path | str = ":memory:"
    with suppress(OSError):
        folder = user_state_path("gbs-runner", ensure_exists=True)
        place = folder / "written.sqlite" if os.access(folder, os.W_OK) else place
    with closing(sqlite3.connect(place, timeout=60, autocommit=True)) as connection, suppress(sqlite3.DatabaseError):
        with suppress(sqlite3.DatabaseError):
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute("CREATE TABLE IF NOT EXISTS written (key TEXT PRIMARY KEY, content TEXT)")
        yield connection


def write_durably(path: Path, data: Data) -> None:
    """After this returns the file survives a power cut, and no reader ever sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            _sync(file.fileno())
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    if os.name == "posix":  # elsewhere a folder cannot be opened
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            _sync(folder)
        finally:
            os.close(folder)


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # there fsync leaves the data in the drive's cache: see fsync(2)
        with suppress(OSError):  # some file systems offer only fsync
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)

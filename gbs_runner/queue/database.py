"""The SQLite file of a job store: opening it, and transactions on it."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Self

from gbs_runner.errors import IncompleteRunError, InputError
from gbs_runner.queue.presence import Presence
from gbs_runner.queue.sample_files import SampleFiles
from gbs_runner.queue.schema import STEPS, VERSION

FILE_NAME = "store.sqlite"
AMONG = "IN (SELECT value FROM json_each(?))"
_OLDEST_SQLITE = (3, 35)  # for RETURNING
_OPENING_SECONDS = 10
_DAMAGE = (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT)


class Database:
    """One connection, which the threads of a runner share. Nothing is opened or made before it is first used.

    Attributes:
        notes: What opening it had to mend.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = SampleFiles(folder / "samples")
        self.notes: list[str] = []
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._presence: Presence | None = None
        self._closed = False

    @property
    def exists(self) -> bool:
        """Whether there is a database, or the files to rebuild one from."""
        return (self.folder / FILE_NAME).exists() or next(self.files.listing(), None) is not None

    @classmethod
    def existing(cls, folder: Path) -> Self:
        """For commands that only look: a mistyped folder must not become an empty store."""
        if not (store := cls(folder)).exists:
            raise InputError(
                f"There is no job store in {folder}. Run an experiment first, or name one with --jobs-dir."
            )
        return store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with self._lock:
            self._disconnect()
            if self._presence:
                self._presence.close()
            self._closed = True
        if _code(error) in _DAMAGE:
            raise IncompleteRunError(
                f"{self.folder / FILE_NAME} is damaged: {error}. Move it away and run the command again: "
                "it is then rebuilt from the sample files."
            ) from None
        if isinstance(error, OSError | sqlite3.OperationalError) and not isinstance(error, BrokenPipeError):
            raise IncompleteRunError(
                f"Could not write in {getattr(error, 'filename', None) or self.folder}: "
                f"{getattr(error, 'strerror', None) or error}. Every finished batch is kept. "
                "Free some space (see `gbs-runner clean`) or mend the folder, and run the command again."
            ) from None

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        with self._lock:
            return self._opened().execute(query, values).fetchall()

    def records(self, query: str, values: Sequence[object] = ()) -> list[dict[str, Any]]:
        """The rows, with their columns by name."""
        with self._lock:
            cursor = self._opened().execute(query, values)
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor]

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, with no other writer in between. An inner transaction is part of the outer one."""
        with self._lock:
            connection = self._opened()
            if connection.in_transaction:
                yield connection
                return
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection

    def alone(self, seconds: float) -> AbstractContextManager[bool]:
        """See `Presence.alone`."""
        with self._lock:
            self._opened()
            assert self._presence is not None
            return self._presence.alone(seconds)

    def shrink(self) -> None:
        """Give deleted rows' space back to the disk."""
        with self._lock:
            self._opened().executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def _upgraded(self, version: int) -> None:
        """Called within the transaction that brings the tables up from `version`, which is 0 for a new file."""

    def _opened(self) -> sqlite3.Connection:
        if self._closed:  # a detached thread may outlive its command
            raise sqlite3.ProgrammingError("the store is closed")
        if self._connection is None:
            self._open()
        assert self._connection is not None
        return self._connection

    def _open(self) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise InputError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and the job store needs 3.35 or later. "
                "Upgrade the system's SQLite, or use another build of Python."
            )
        deadline = time.monotonic() + _OPENING_SECONDS
        while True:
            try:
                self._presence = self._presence or Presence(self.folder)
                return self._connect()
            except (OSError, sqlite3.DatabaseError) as error:
                self._disconnect()
                # SQLite does not wait when two runners switch a new file to its write-ahead log at once.
                if _code(error) not in (sqlite3.SQLITE_BUSY, *_DAMAGE) or time.monotonic() > deadline:
                    raise InputError(
                        f"The job store {self.folder / FILE_NAME} cannot be opened: {error}. Check the folder and its "
                        "disk, which must be a local one, or name another with --jobs-dir."
                    ) from None
                if _code(error) in _DAMAGE:
                    self._set_aside()
                time.sleep(0.02)
            except BaseException:
                self._disconnect()
                raise

    def _connect(self) -> None:
        path = self.folder / FILE_NAME
        self._connection = sqlite3.connect(path, timeout=120, isolation_level=None, check_same_thread=False)
        version = self.rows("PRAGMA user_version")[0][0]
        if version > VERSION:
            raise InputError(
                f"The job store in {self.folder} has format {version}, and this gbs-runner reads up to {VERSION}. "
                "Upgrade gbs-runner."
            )
        if version == 0:
            self.rows("PRAGMA auto_vacuum = INCREMENTAL")
        if (mode := self.rows("PRAGMA journal_mode = WAL")[0][0]) != "wal":
            raise InputError(
                f"SQLite cannot keep a write-ahead log in {self.folder} (its journal stays '{mode}'), as on a network "
                "drive, so runners could not share the store safely. Name a local folder with --jobs-dir."
            )
        # A power cut may undo the last commits. What was paid for is in its receipts, which are written durably first.
        # On macOS only a full sync reaches the disk.
        for setting in ("synchronous = NORMAL", "fullfsync = ON", "foreign_keys = ON"):
            self.rows(f"PRAGMA {setting}")
        if version < VERSION:
            with self.transaction() as connection:
                if (version := self.rows("PRAGMA user_version")[0][0]) < VERSION:
                    for statement in (statement for step in STEPS[version:] for statement in step):
                        connection.execute(statement)
                    connection.execute(f"PRAGMA user_version = {VERSION}")
                    self._upgraded(version)

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    def _set_aside(self) -> None:
        """Keep a damaged database under another name, so that a new one is built."""
        if self._presence is None:
            return
        path = self.folder / FILE_NAME
        damaged = path.stat().st_ino
        with self._presence.alone(0.2) as alone:
            if alone and path.exists() and path.stat().st_ino == damaged:  # or another runner was quicker
                kept = f"{FILE_NAME}.damaged-{time.time_ns()}"
                for suffix in ("-wal", "-shm", ""):
                    if (file := self.folder / f"{FILE_NAME}{suffix}").exists():
                        file.rename(self.folder / f"{kept}{suffix}")
                self.notes.append(f"{path} was damaged, and is kept as {kept}.")


def _code(error: BaseException | None) -> int:
    """SQLite's primary result code, or 0."""
    return (getattr(error, "sqlite_errorcode", None) or 0) & 0xFF

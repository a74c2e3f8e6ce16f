"""The SQLite file of a job store: its schema, and transactions on it. It imports nothing heavy, for `status`."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import tenacity

from gbs_runner.errors import InputError

VERSION = 1
FILE_NAME = "store.sqlite"
_SCHEMA = """
CREATE TABLE tasks (
    id TEXT PRIMARY KEY, identity TEXT NOT NULL, family TEXT NOT NULL, name TEXT NOT NULL,
    source TEXT NOT NULL, experiment TEXT NOT NULL
);
CREATE INDEX tasks_by_family ON tasks (family);
CREATE TABLE batches (
    id INTEGER PRIMARY KEY, task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    first_shot INTEGER NOT NULL, shots INTEGER NOT NULL, state TEXT NOT NULL DEFAULT 'queued',
    job_name TEXT, job_id TEXT, jobs INTEGER NOT NULL DEFAULT 0, settled_at REAL NOT NULL DEFAULT 0, error TEXT,
    runner TEXT, bytes INTEGER NOT NULL DEFAULT 0, certificate TEXT,
    UNIQUE (task, first_shot)
);
CREATE INDEX unfinished_batches ON batches (state) WHERE state != 'done';
CREATE TABLE history (
    batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
    time REAL NOT NULL, step TEXT NOT NULL, outcome TEXT NOT NULL, detail TEXT NOT NULL
);
CREATE INDEX history_by_batch ON history (batch);
CREATE TABLE certificates (id TEXT PRIMARY KEY, content TEXT NOT NULL);
CREATE TABLE devices (name TEXT PRIMARY KEY, profile TEXT NOT NULL);
CREATE TABLE summaries (
    task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE, recipe TEXT NOT NULL, content BLOB NOT NULL,
    PRIMARY KEY (task, recipe)
)
"""


class Database:
    """One connection, which the threads of a runner share."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                folder / FILE_NAME, timeout=120, isolation_level=None, check_same_thread=False
            )
            self._set_up()
        except (OSError, sqlite3.DatabaseError) as error:
            raise InputError(
                f"The job store {folder / FILE_NAME} cannot be opened: {error}. Check the folder and its disk, "
                "or name another with --jobs-dir."
            ) from None

    @classmethod
    def existing(cls, folder: Path) -> Self:
        """For commands that only look: a mistyped folder must not become an empty store."""
        if not (folder / FILE_NAME).exists():
            raise InputError(
                f"There is no job store in {folder}. Run an experiment first, or name one with --jobs-dir."
            )
        return cls(folder)

    # SQLite does not wait when two runners switch a new file to its write-ahead log at once.
    @tenacity.retry(
        retry=tenacity.retry_if_exception_message(match="database is locked"),
        wait=tenacity.wait_random(0.01, 0.1),
        stop=tenacity.stop_after_delay(10),
        reraise=True,
    )
    def _set_up(self) -> None:
        version = self.rows("PRAGMA user_version")[0][0]
        if version > VERSION:
            raise InputError(
                f"The job store in {self.folder} has format {version}, and this gbs-runner reads up to {VERSION}. "
                "Upgrade gbs-runner."
            )
        for setting in ("auto_vacuum = INCREMENTAL",) * (version == 0) + ("journal_mode = WAL", "synchronous = FULL"):
            self.rows(f"PRAGMA {setting}")
        self.rows("PRAGMA foreign_keys = ON")
        if version == 0:
            with self.transaction() as connection:
                if self.rows("PRAGMA user_version")[0][0] == 0:
                    for statement in [*_SCHEMA.split(";"), f"PRAGMA user_version = {VERSION}"]:
                        connection.execute(statement)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._connection.close()

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        with self._lock:
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, with no other writer in between. An inner transaction is part of the outer one."""
        with self._lock:
            if self._connection.in_transaction:
                yield self._connection
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._connection

    def shrink(self) -> None:
        """Give deleted rows' space back to the disk."""
        with self._lock:
            self._connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

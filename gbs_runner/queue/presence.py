"""Who has a store open. Commands share it, and `clean` needs it alone.

The lock is SQLite's own, on an empty file: it works on every system, and ends with its process.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PATIENCE_SECONDS = 120


class Presence:
    def __init__(self, folder: Path) -> None:
        (folder / "runners").mkdir(parents=True, exist_ok=True)
        path = folder / "runners" / "open.lock"
        self._connection = sqlite3.connect(path, autocommit=True, check_same_thread=False)
        self._share()

    def _share(self) -> None:
        self._connection.execute(f"PRAGMA busy_timeout = {1000 * _PATIENCE_SECONDS}")
        self._connection.execute("BEGIN")
        self._connection.execute("SELECT count(*) FROM sqlite_master").fetchall()

    @contextmanager
    def alone(self, seconds: float) -> Iterator[bool]:
        """Yields whether all others left within so many seconds. If they did, newcomers wait until the block ends."""
        self._connection.execute("ROLLBACK")
        self._connection.execute(f"PRAGMA busy_timeout = {int(1000 * seconds)}")
        try:
            self._connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        try:
            yield self._connection.in_transaction
        finally:
            if self._connection.in_transaction:
                self._connection.execute("ROLLBACK")
            self._share()

    def close(self) -> None:
        self._connection.close()

"""Which runner works on which batch.

A runner marks its batches in the store, and holds a file lock for as long as it lives. The system drops the lock when
the process dies, however it dies, so a dead runner's batches are free at once, with no lease to wait out.
"""

import json
import uuid
from collections.abc import Sequence
from typing import Self

from filelock import FileLock, Timeout

from gbs_runner.queue.database import AMONG
from gbs_runner.queue.store import BATCH_COLUMNS, Store
from gbs_runner.queue.task import Batch


class Claims:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._name = uuid.uuid4().hex
        self._folder = store.folder / "runners"
        self._lock = FileLock(self._folder / self._name, thread_local=False)

    def __enter__(self) -> Self:
        self._lock.acquire()
        return self

    def __exit__(self, *exception: object) -> None:
        self._lock.release()
        (self._folder / self._name).unlink(missing_ok=True)

    def free_abandoned(self) -> bool:
        """Free the batches of runners that have ended. Returns whether any other runner still holds some."""
        others = False
        query = "SELECT DISTINCT runner FROM batches WHERE state != 'done' AND runner != ?"
        for (name,) in self._store.rows(query, (self._name,)):
            path = self._folder / uuid.UUID(name).hex
            try:
                with FileLock(path, blocking=False):
                    self._store.rows("UPDATE batches SET runner = NULL WHERE state != 'done' AND runner = ?", (name,))
                path.unlink(missing_ok=True)
            except Timeout:
                others = True
        return others

    def take(self, batch_ids: Sequence[int], states: Sequence[str]) -> list[Batch]:
        """Claim those of the batches that are free and in one of the states, and return them as they now stand."""
        with self._store.transaction():
            rows = self._store.rows(
                f"UPDATE batches SET runner = ? WHERE id {AMONG} AND runner IS NULL AND state {AMONG} "
                f"RETURNING {BATCH_COLUMNS}",
                (self._name, json.dumps(batch_ids), json.dumps(states)),
            )
        return sorted(Batch(*row) for row in rows)

    def give_back(self, batch: Batch) -> None:
        self._store.rows("UPDATE batches SET runner = NULL WHERE id = ? AND runner = ?", (batch.id, self._name))

"""The job store: tasks, their batches, and the samples and history of each."""

import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import NamedTuple

from gbs_runner.devices.device import Profile
from gbs_runner.files import write_durably
from gbs_runner.optics.shots import Shots
from gbs_runner.queue import receipts
from gbs_runner.queue.database import AMONG, FILE_NAME, Database
from gbs_runner.queue.sample_files import encode
from gbs_runner.queue.task import IMPORTS, SIMULATOR, Anchor, Batch, State, Task, canonical, digest, gaps, split

BATCH_COLUMNS = ", ".join(Batch._fields)
NO_FILE = "(no file)"
"""The origin of an experiment that was given in Python. An empty one is unknown."""


class Anchored(NamedTuple):
    """A stored task, and one of its anchors."""

    id: str
    identity: str
    family: str
    name: str
    anchor: Anchor


def ids_of(tasks: Iterable[Task]) -> str:
    """The value for an `AMONG` clause."""
    return json.dumps([task.id for task in tasks])


class Store(Database):
    def _upgraded(self, version: int) -> None:
        if version:
            receipts.write_all(self)
        else:
            self.recover()

    def recover(self) -> None:
        """Enter the files that the database does not know: it may be new, or an older copy."""
        if batches := receipts.recover(self):
            self.notes.append(f"{batches:,} batches that {FILE_NAME} lacked were recovered from {self.files.folder}.")

    def add_tasks(self, tasks: Sequence[Task], experiment: str, origin: str | None) -> None:
        """Enter the tasks, and that the experiment with this name and file uses them."""
        place = NO_FILE if origin is None else self.relative(origin)
        with self.transaction() as connection:
            query = f"SELECT task FROM uses WHERE task {AMONG} AND experiment = ? AND origin = ?"
            used = {task for (task,) in self.rows(query, (ids_of(tasks), experiment, place))}
            new = [task for task in tasks if task.id not in used]
            # A task with no identity was recovered from a file that holds only its id.
            connection.executemany(
                "DELETE FROM uses WHERE task = ?1 AND origin = '' "
                "AND (experiment = ?2 OR (SELECT identity FROM tasks WHERE id = ?1) = '')",
                ((task.id, experiment) for task in new),
            )
            connection.executemany(
                "INSERT INTO tasks VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE "
                "SET identity = ?2, family = ?3, name = ?4, source = ?5, experiment = ?6 WHERE identity = ''",
                ((task.id, task.identity, task.family, task.name, task.source, experiment) for task in new),
            )
            uses = ((task.id, experiment, place) for task in new)
            connection.executemany("INSERT OR IGNORE INTO uses VALUES (?, ?, ?)", uses)
            for task in tasks:
                if task.anchor is None:
                    continue
                insert = "INSERT OR IGNORE INTO anchors VALUES (?, ?, ?, ?, ?)"
                changed = connection.execute(insert, (task.id, *task.anchor)).rowcount or task.id not in used
                if changed and self.rows("SELECT 1 FROM batches WHERE task = ? LIMIT 1", (task.id,)):
                    receipts.write_for_task(self, task.id)

    def relative(self, origin: str) -> str:
        """A path as the store keeps it, so that a project can be moved whole."""
        with suppress(ValueError):  # on another drive
            return os.path.relpath(os.path.realpath(origin), self.folder.resolve())
        return origin

    def anchored(self, graphs: Sequence[str]) -> dict[str, list[Anchored]]:
        """For each of these `Anchor.graph`s, its tasks: those with most shots first."""
        found = defaultdict(list)
        query = (
            f"SELECT id, identity, family, name, {', '.join(Anchor._fields)} FROM anchors JOIN tasks ON id = task "
            f"WHERE graph {AMONG} ORDER BY (SELECT -total(shots) FROM batches WHERE batches.task = tasks.id), id"
        )
        for task, identity, family, name, *anchor in self.rows(query, (json.dumps(graphs),)):
            found[anchor[0]].append(Anchored(task, identity, family, name, Anchor(*anchor)))
        return found

    def unanchored_names(self, tasks: Sequence[Task]) -> dict[str, str]:
        """The names of those of the tasks that are stored with no anchor, as in format 1."""
        query = f"SELECT id, name FROM tasks WHERE id {AMONG} AND id NOT IN (SELECT task FROM anchors)"
        return dict(self.rows(query, (ids_of(tasks),)))

    def batches(self, tasks: Sequence[Task]) -> dict[str, list[Batch]]:
        """Each task's batches, in order."""
        found: dict[str, list[Batch]] = {task.id: [] for task in tasks}
        query = f"SELECT {BATCH_COLUMNS} FROM batches WHERE task {AMONG} ORDER BY task, first_shot"
        for row in self.rows(query, (ids_of(tasks),)):
            found[row[1]].append(Batch(*row))
        return found

    def batch(self, batch_id: int) -> Batch:
        return Batch(*self.rows(f"SELECT {BATCH_COLUMNS} FROM batches WHERE id = ?", (batch_id,))[0])

    def enqueue(self, wanted: Sequence[tuple[Task, int, int]]) -> None:
        """For each (task, shots, size), queue what the task lacks of the shots, in batches of at most that size."""
        with self.transaction() as connection:
            existing, new = self.batches([task for task, _, _ in wanted]), []
            for task, shots, size in wanted:
                new += [(task.id, *batch) for gap in gaps(existing[task.id], shots) for batch in split(*gap, size)]
                # An earlier, higher target must not make this one pay for more than it needs.
                cut = "UPDATE batches SET shots = ? WHERE id = ? AND state = 'queued' AND runner IS NULL"
                for batch in existing[task.id]:
                    needed = batch.among_first(shots)
                    if 0 < needed < batch.shots and connection.execute(cut, (needed, batch.id)).rowcount:
                        new.append((task.id, shots, batch.shots - needed))
            connection.executemany("INSERT INTO batches (task, first_shot, shots) VALUES (?, ?, ?)", new)

    def update(self, batch: Batch, step: str, outcome: str, detail: str = "", **columns: object) -> Batch:
        """Change the batch, its receipt and its history, in one transaction."""
        with self.transaction() as connection:
            if columns:
                changes = ", ".join(f"{column} = ?" for column in columns)
                connection.execute(f"UPDATE batches SET {changes} WHERE id = ?", (*columns.values(), batch.id))
            connection.execute(
                "INSERT INTO history VALUES (?, ?, ?, ?, ?)", (batch.id, time.time(), step, outcome, detail)
            )
            batch = self.batch(batch.id)
            if columns and self._source(batch) != SIMULATOR:
                if batch.state == State.QUEUED:
                    self.files.path(batch.task, batch.first_shot, "job").unlink(missing_ok=True)
                else:
                    receipts.write_for_batch(self, batch.task, batch.first_shot, batch.id)
            return batch

    def _source(self, batch: Batch) -> str:
        return self.rows("SELECT source FROM tasks WHERE id = ?", (batch.task,))[0][0]

    def keep_simulated(self, drawn: Sequence[Batch]) -> None:
        """Count batches whose files have been written."""
        with self.transaction() as connection:
            connection.executemany(
                "UPDATE batches SET state = 'done', bytes = ?, error = NULL, runner = NULL WHERE id = ?",
                ((batch.bytes, batch.id) for batch in drawn),
            )
            history = ((batch.id, time.time()) for batch in drawn)
            connection.executemany("INSERT INTO history VALUES (?, ?, 'draw', 'done', '')", history)

    def keep_recorded(self, batch: Batch, shots: Shots, step: str) -> Batch:
        """Count shots that cannot be drawn again, once their file is durable."""
        data = encode(shots, batch.task, batch.first_shot, receipts.receipt(self, batch.task, batch.id))
        self._set_file_aside(batch)
        write_durably(self.files.path(batch.task, batch.first_shot), data)
        return self.update(batch, step, "done", state=State.DONE, bytes=len(data), error=None, runner=None)

    def _set_file_aside(self, batch: Batch) -> None:
        """Even a damaged file of recorded shots is never replaced."""
        if (path := self.files.path(batch.task, batch.first_shot)).exists():
            path.rename(path.with_suffix(f".damaged-{time.time_ns()}"))

    def requeue(self, batch: Batch, step: str, detail: str = "", jobs: int = 0) -> Batch:
        """Forget the batch's job, so that it is sent anew."""
        cleared = {"job_name": None, "job_id": None, "error": None}
        return self.update(batch, step, "queued", detail, state=State.QUEUED, jobs=jobs, **cleared)

    def cancel(self, batch: Batch) -> Batch:
        return self.update(batch, "cancel", "cancelled", state=State.CANCELLED, error="cancelled by the user")

    def report_damage(self, batch: Batch) -> None:
        """Stop counting a batch whose file is damaged, and arrange the cheapest way to get it back."""
        with self.transaction():
            if self.batch(batch.id) != batch:  # another runner has seen to it
                return
            if (source := self._source(batch)) == SIMULATOR:
                state, error = State.QUEUED, None
            else:
                self._set_file_aside(batch)
                state, error = State.UNFETCHED, "its sample file is damaged"
                if source in IMPORTS.values():
                    state, error = State.FAILED, f"{error}: import the original again"
            self.update(batch, "read", "damaged", state=state, error=error, bytes=0)

    def add_certificate(self, certificate: dict[str, object]) -> str:
        key = digest(certificate)
        self.rows("INSERT OR IGNORE INTO certificates VALUES (?, ?)", (key, canonical(certificate)))
        return key

    def remember(self, name: str, profile: Profile) -> None:
        """Keep what a remote device said it is, so that its samples can be found when it cannot be asked."""
        text = canonical(asdict(profile))
        with self.transaction():
            if not self.rows("SELECT 1 FROM devices WHERE name = ? AND profile = ?", (name, text)):
                receipts.write_for_device(self, name, text)
                self.rows("INSERT OR REPLACE INTO devices VALUES (?, ?)", (name, text))

    def recall(self, name: str) -> Profile | None:
        found = self.rows("SELECT profile FROM devices WHERE name = ?", (name,))
        return Profile.from_json(json.loads(found[0][0])) if found else None

    def add_summaries(self, summaries: Sequence[tuple[str, str, bytes]]) -> None:
        """Keep (task, recipe, content): what was counted of simulated shots. The content means nothing to the queue."""
        if summaries:
            with self.transaction() as connection:
                connection.executemany("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?)", summaries)

    def summarised(self, tasks: Sequence[Task]) -> set[tuple[str, str]]:
        """The (task, recipe) of each summary of these tasks."""
        return set(self.rows(f"SELECT task, recipe FROM summaries WHERE task {AMONG}", (ids_of(tasks),)))

    def summary(self, task: str, recipe: str) -> bytes | None:
        found = self.rows("SELECT content FROM summaries WHERE task = ? AND recipe = ?", (task, recipe))
        return found[0][0] if found else None

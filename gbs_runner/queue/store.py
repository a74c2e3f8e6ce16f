"""The job store: tasks, their batches, and the samples and history of each."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from gbs_runner.devices.device import Profile
from gbs_runner.queue.database import Database
from gbs_runner.queue.sample_files import SampleFiles
from gbs_runner.queue.task import Batch, State, Task, canonical, digest

BATCH_COLUMNS = ", ".join(Batch._fields)
AMONG = "IN (SELECT value FROM json_each(?))"


def ids_of(tasks: Iterable[Task]) -> str:
    """The value for an `AMONG` clause."""
    return json.dumps([task.id for task in tasks])


class Store(Database):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.files = SampleFiles(folder / "samples")

    def add_tasks(self, tasks: Sequence[Task], source: str, experiment: str) -> None:
        with self.transaction() as connection:
            connection.executemany(
                "INSERT OR IGNORE INTO tasks VALUES (?, ?, ?, ?, ?, ?)",
                ((task.id, task.identity, task.family, task.name, source, experiment) for task in tasks),
            )

    def batches(self, tasks: Sequence[Task], shots: float = float("inf")) -> dict[str, list[Batch]]:
        """For each task, in order, the batches that hold any of its first `shots` shots."""
        found: dict[str, list[Batch]] = {task.id: [] for task in tasks}
        query = f"SELECT {BATCH_COLUMNS} FROM batches WHERE task {AMONG} AND first_shot < ? ORDER BY task, first_shot"
        for row in self.rows(query, (ids_of(tasks), shots)):
            found[row[1]].append(Batch(*row))
        return found

    def batch(self, batch_id: int) -> Batch:
        return Batch(*self.rows(f"SELECT {BATCH_COLUMNS} FROM batches WHERE id = ?", (batch_id,))[0])

    def enqueue(self, tasks: Sequence[Task], shots: int, batch_sizes: Sequence[int]) -> None:
        """Queue what each task lacks of `shots`, in batches of at most its size."""
        with self.transaction() as connection:
            existing, new = self.batches(tasks, shots), []
            for task, size in zip(tasks, batch_sizes, strict=True):
                last = existing[task.id][-1] if existing[task.id] else None
                end = last.first_shot + last.shots if last else 0
                new += [(task.id, first, min(size, shots - first)) for first in range(end, shots, size)]
                # An earlier, higher target must not make this one pay for more than it needs.
                cut = "UPDATE batches SET shots = ? WHERE id = ? AND state = 'queued' AND runner IS NULL"
                if last and end > shots and connection.execute(cut, (shots - last.first_shot, last.id)).rowcount:
                    new.append((task.id, shots, end - shots))
            connection.executemany("INSERT INTO batches (task, first_shot, shots) VALUES (?, ?, ?)", new)

    def update(self, batch: Batch, step: str, outcome: str, detail: str = "", **columns: object) -> Batch:
        """Change the batch and add to its history, in one transaction."""
        with self.transaction() as connection:
            if columns:
                changes = ", ".join(f"{column} = ?" for column in columns)
                connection.execute(f"UPDATE batches SET {changes} WHERE id = ?", (*columns.values(), batch.id))
            connection.execute(
                "INSERT INTO history VALUES (?, ?, ?, ?, ?)", (batch.id, time.time(), step, outcome, detail)
            )
            return self.batch(batch.id)

    def complete(self, results: Sequence[tuple[Batch, bytes]], step: str) -> None:
        """Count the batches, once their files are durable."""
        for batch, data in results:
            self.files.write(batch.task, batch.first_shot, data)
        with self.transaction():
            for batch, data in results:
                self.update(batch, step, "done", state=State.DONE, bytes=len(data), error=None, runner=None)

    def requeue(self, batch: Batch, step: str, detail: str = "", jobs: int = 0) -> Batch:
        """Forget the batch's job, so that it is sent anew."""
        cleared = {"job_name": None, "job_id": None, "error": None}
        return self.update(batch, step, "queued", detail, state=State.QUEUED, jobs=jobs, **cleared)

    def cancel(self, batch: Batch) -> Batch:
        return self.update(batch, "cancel", "cancelled", state=State.CANCELLED, error="cancelled by the user")

    def report_damage(self, batch: Batch, source: str) -> None:
        """Stop counting a batch whose file is damaged, and arrange the cheapest way to get it back."""
        if source == "imported":
            state, error = State.FAILED, "its sample file is damaged: import the original again"
        else:
            state, error = State.SUBMITTED if batch.job_id else State.QUEUED, None
        self.update(batch, "read", "damaged", state=state, error=error, bytes=0)

    def add_certificate(self, certificate: dict[str, object]) -> str:
        key = digest(certificate)
        self.rows("INSERT OR IGNORE INTO certificates VALUES (?, ?)", (key, canonical(certificate)))
        return key

    def paid_relatives(self, tasks: Sequence[Task]) -> list[Task]:
        """The tasks with nothing paid for yet, whose graph has been paid for under another embedding."""
        paid = self.rows(
            f"SELECT DISTINCT tasks.id, family FROM tasks JOIN batches ON task = tasks.id WHERE family {AMONG} "
            "AND state IN ('sending', 'submitted', 'held', 'done')",
            (json.dumps([task.family for task in tasks]),),
        )
        families, started = {family for _, family in paid}, self.batches(tasks)
        return [task for task in tasks if task.family in families and not started[task.id]]

    def remember(self, name: str, profile: Profile) -> None:
        """Keep what a remote device said it is, so that its samples can be found when it cannot be asked."""
        self.rows("INSERT OR REPLACE INTO devices VALUES (?, ?)", (name, canonical(asdict(profile))))

    def recall(self, name: str) -> Profile | None:
        found = self.rows("SELECT profile FROM devices WHERE name = ?", (name,))
        return Profile(**json.loads(found[0][0])) if found else None

    def add_summaries(self, summaries: Iterable[tuple[str, str, bytes]]) -> None:
        """Keep (task, recipe, content) in place of raw samples. The content means nothing to the queue."""
        with self.transaction() as connection:
            connection.executemany("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?)", summaries)

    def summary(self, task: str, recipe: str) -> bytes | None:
        found = self.rows("SELECT content FROM summaries WHERE task = ? AND recipe = ?", (task, recipe))
        return found[0][0] if found else None

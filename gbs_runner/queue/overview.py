"""What a store holds, counted inside SQLite so that a large store answers at once."""

import json
from collections import Counter
from collections.abc import Sequence

from pydantic import JsonValue

from gbs_runner.errors import InputError
from gbs_runner.queue.database import AMONG, Database
from gbs_runner.queue.task import State
from gbs_runner.settings import Record

_LISTED_PROBLEMS = 50


class Group(Record):
    """The batches in one state, of the tasks that an experiment was the first to queue."""

    experiment: str
    source: str
    state: str
    batches: int
    shots: int
    bytes: int


class Problem(Record):
    """A batch that needs the user."""

    batch: int
    graph: str
    state: str
    shots: int
    error: str | None


class Overview(Record):
    tasks: int
    batches: dict[str, int] = {}
    shots: int = 0
    groups: list[Group] = []
    problems: list[Problem] = []
    notes: list[str] = []


class Attempt(Record):
    time: str
    step: str
    outcome: str
    detail: str


class History(Record):
    """Every attempt at one batch, oldest first."""

    history: list[Attempt]


class Provenance(Record):
    """How many calls or jobs were repeated, by step, and the certificates under which the shots were drawn."""

    retries: dict[str, int]
    certificates: list[dict[str, JsonValue]]


def _scope(task_ids: Sequence[str] | None) -> tuple[str, list[str]]:
    return ("1", []) if task_ids is None else (f"task {AMONG}", [json.dumps(task_ids)])


def overview(store: Database, task_ids: Sequence[str] | None = None) -> Overview:
    """Of these tasks, or of all."""
    if task_ids is not None and not store.exists:
        return Overview(tasks=len(task_ids))
    scope, values = _scope(task_ids)
    joined = f"FROM batches JOIN tasks ON tasks.id = task WHERE {scope}"
    totals = "count(*) AS batches, sum(shots) AS shots, sum(bytes) AS bytes"
    rows = store.records(f"SELECT experiment, source, state, {totals} {joined} GROUP BY 1, 2, 3", values)
    groups = [Group(**row) for row in rows]
    problems = store.records(
        f"SELECT batches.id AS batch, name AS graph, state, shots, error {joined} AND state != 'done' "
        f"AND state IN ('held', 'unfetched', 'failed', 'cancelled') ORDER BY batches.id LIMIT {_LISTED_PROBLEMS}",
        values,
    )
    states: Counter[str] = Counter()
    for group in groups:
        states[group.state] += group.batches
    return Overview(
        tasks=store.rows("SELECT count(*) FROM tasks")[0][0] if task_ids is None else len(task_ids),
        batches=states,
        shots=sum(group.shots for group in groups if group.state == State.DONE),
        groups=groups,
        problems=[Problem(**row) for row in problems],
        notes=store.notes,
    )


def history(store: Database, batch: int) -> History:
    if not store.rows("SELECT 1 FROM batches WHERE id = ?", (float(batch),)):
        raise InputError(f"The store in {store.folder} has no batch {batch}. `gbs-runner status` names its batches.")
    query = "SELECT datetime(time, 'unixepoch') AS time, step, outcome, detail FROM history WHERE batch = ?"
    return History(history=[Attempt(**row) for row in store.records(f"{query} ORDER BY rowid", (batch,))])


def provenance(store: Database, task_ids: Sequence[str]) -> Provenance:
    scope, values = _scope(task_ids)
    retries = f"SELECT step, count(*) FROM history JOIN batches ON id = batch WHERE outcome = 'retry' AND {scope}"
    certificates = f"SELECT content FROM certificates WHERE id IN (SELECT certificate FROM batches WHERE {scope})"
    return Provenance(
        retries=dict(store.rows(f"{retries} GROUP BY step", values)),
        certificates=[json.loads(content) for (content,) in store.rows(certificates, values)],
    )

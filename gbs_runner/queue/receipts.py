"""What is known of paid and recorded shots, kept beside them so that a database can be rebuilt.

A receipt is JSON: the rows of a task, and of one of its batches. Each such batch has one as a `.job` file from before
its job is sent, and again inside its sample file. A `.task` file holds the task's rows if they changed later. Receipts
are written before the database commits, so where the two differ, the receipt is right.
"""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from gbs_runner.files import write_durably
from gbs_runner.queue import sample_files
from gbs_runner.queue.database import Database
from gbs_runner.queue.task import SIMULATOR, UNKNOWN, Anchor, State, canonical, digest

type Row = dict[str, Any]

_VERSION = 2
_NAME = re.compile(r"([0-9a-f]{32})-(\d+)\.(shots|job)")
_COLUMNS = {
    "tasks": ("id", "identity", "family", "name", "source", "experiment"),
    "uses": ("task", "experiment", "origin"),
    "anchors": ("task", *Anchor._fields),
    "certificates": ("id", "content"),
    "batches": (
        *("task", "first_shot", "shots", "state", "job_name", "job_id"),
        *("jobs", "settled_at", "error", "bytes", "certificate"),
    ),
}


def receipt(store: Database, task: str, batch: int | None = None) -> bytes:
    conditions = {
        "tasks": ("id = ?", task),
        "uses": ("task = ?", task),
        "anchors": ("task = ?", task),
        "certificates": ("id = (SELECT certificate FROM batches WHERE id = ?)", batch),
        "batches": ("id = ?", batch),
    }
    tables = {
        table: store.records(f"SELECT {', '.join(_COLUMNS[table])} FROM {table} WHERE {where}", (value,))
        for table, (where, value) in conditions.items()
    }
    return canonical({"format": _VERSION, "checksum": digest(tables), "tables": tables}).encode()


def write_for_task(store: Database, task: str) -> None:
    write_durably(store.files.path(task, 0, "task"), receipt(store, task))


def write_for_batch(store: Database, task: str, first_shot: int, batch: int) -> None:
    write_durably(store.files.path(task, first_shot, "job"), receipt(store, task, batch))


def write_for_device(store: Database, name: str, profile: str) -> None:
    write_durably(store.files.folder / "devices" / f"{digest(name)}.json", canonical([name, profile]).encode())


def write_all(store: Database) -> None:
    """For a store of format 1, whose sample files say too little of themselves."""
    query = "SELECT task, first_shot, batches.id FROM batches JOIN tasks ON tasks.id = task WHERE source != ?"
    for row in store.rows(f"{query} AND state != 'queued'", (SIMULATOR,)):
        write_for_batch(store, *row)
    for name, profile in store.rows("SELECT name, profile FROM devices"):
        write_for_device(store, name, profile)


def recover(store: Database) -> int:
    """Enter what the files show and the database does not. Returns the number of batches."""
    with store.transaction():
        done = set(store.rows("SELECT task, first_shot FROM batches WHERE state = 'done'"))
        found: dict[tuple[str, int], set[str]] = defaultdict(set)
        for entry in store.files.listing():
            if (name := _NAME.fullmatch(entry.name)) and (name[1], int(name[2])) not in done:
                found[name[1], int(name[2])].add(name[3])
        recovered = sum(_recover_batch(store, *place, suffixes) for place, suffixes in sorted(found.items()))
        for path in (store.files.folder / "devices").glob("*.json"):
            try:
                name, profile = json.loads(path.read_bytes())
            except ValueError:
                continue  # the device says it again when it is next reached
            store.rows("INSERT OR IGNORE INTO devices VALUES (?, ?)", (name, profile))
        return recovered


def _recover_batch(store: Database, task: str, first_shot: int, suffixes: set[str]) -> bool:
    place = "FROM batches WHERE task = ? AND first_shot = ?"
    known = store.records(f"SELECT {', '.join(_COLUMNS['batches'])} {place}", (task, first_shot))
    if known and store.rows("SELECT 1 FROM tasks WHERE id = ? AND source = ?", (task, SIMULATOR)):
        return False  # it is being drawn, or will be
    tables = _read(store.files.path(task, first_shot, "job"))
    if "shots" in suffixes:
        data = store.files.path(task, first_shot).read_bytes()
        tables = tables or _from_header(store, data, task, first_shot)
        if tables:
            tables["batches"][0] |= {"state": State.DONE, "bytes": len(data), "error": None}
    if tables is None:
        if not known or known[0]["state"] == State.QUEUED:
            _doubt(store, task, first_shot)
        return False
    if tables["batches"] == known:
        return False
    tables |= {table: rows for table, rows in (_read(store.files.path(task, 0, "task")) or {}).items() if rows}
    # Batches that were never sent may have been cut to other sizes. They are queued again when they are needed.
    store.rows("DELETE FROM batches WHERE task = ? AND state = 'queued' AND runner IS NULL", (task,))
    for table, columns in _COLUMNS.items():
        insert = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) ON CONFLICT DO"
        changes = ", ".join(f"{column} = excluded.{column}" for column in columns)
        for row in tables.get(table, ()):
            action = f"UPDATE SET {changes}" if table == "batches" else "NOTHING"
            store.rows(f"{insert} {action}", [row[column] for column in columns])
    return True


def _from_header(store: Database, data: bytes, task: str, first_shot: int) -> dict[str, list[Row]] | None:
    header = sample_files.read_header(data)
    if header is None or (header.task, header.first_shot) != (task, first_shot):
        return None
    if header.receipt:
        return _parse(header.receipt)
    # The task's id is enough to find it by: the rest is filled in by the first experiment that asks for it.
    source = SIMULATOR if header.version > 1 else UNKNOWN
    if source == UNKNOWN:
        _doubt(store, task, first_shot)
    own = dict.fromkeys(_COLUMNS["tasks"], "") | {"id": task, "source": source, "experiment": "recovered"}
    batch = dict.fromkeys(_COLUMNS["batches"]) | {"task": task, "first_shot": first_shot, "shots": header.shots}
    use = {"task": task, "experiment": "recovered", "origin": ""}
    return {"tasks": [own], "uses": [use], "batches": [batch | {"jobs": 0, "settled_at": 0}]}


def _doubt(store: Database, task: str, first_shot: int) -> None:
    """More may have been paid for than can be told, so the next purchase needs the user's word."""
    store.rows("INSERT OR IGNORE INTO doubts (file) VALUES (?)", (store.files.path(task, first_shot).name,))


def _read(path: Path) -> dict[str, list[Row]] | None:
    return _parse(path.read_bytes()) if path.exists() else None


def _parse(data: bytes) -> dict[str, list[Row]] | None:
    try:
        found = json.loads(data)
        return found["tables"] if (found["format"], found["checksum"]) == (_VERSION, digest(found["tables"])) else None
    except ValueError, KeyError, TypeError:
        return None

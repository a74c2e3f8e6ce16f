"""Showing and freeing a store's disk space."""

import json
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from gbs_runner.errors import InputError
from gbs_runner.queue import receipts
from gbs_runner.queue.database import AMONG
from gbs_runner.queue.store import NO_FILE, Store
from gbs_runner.queue.task import SIMULATOR
from gbs_runner.settings import Record

_PATIENCE_SECONDS = 1
_SIZE = (
    "total((SELECT total(bytes) FROM batches WHERE task = tasks.id) "
    "+ (SELECT total(length(content)) FROM summaries WHERE task = tasks.id))"
)
_SHOTS = "total((SELECT total(shots) FROM batches WHERE task = tasks.id AND state = 'done'))"


class Samples(Record):
    """An experiment's tasks from one source. A task that several experiments use is in the row of each."""

    experiment: str
    config: str | None
    source: str
    graphs: int
    shots: int
    bytes: int


class Usage(Record):
    samples: list[Samples]
    runs_bytes: int
    freed_bytes: int | None = None
    notes: list[str]


class _Use(NamedTuple):
    task: str
    experiment: str
    origin: str
    source: str


def usage(store: Store) -> Usage:
    return Usage(samples=_samples(store), runs_bytes=_runs_bytes(store), notes=store.notes)


def _samples(store: Store, tasks: Sequence[str] | None = None) -> list[Samples]:
    rows = store.records(
        f"SELECT uses.experiment, origin, source, count(*) AS graphs, {_SHOTS} AS shots, {_SIZE} AS bytes "
        f"FROM uses JOIN tasks ON id = uses.task WHERE ? OR id {AMONG} GROUP BY 1, 2, 3",
        (tasks is None, json.dumps(tasks or [])),
    )
    return [Samples(config=_config(store, row.pop("origin")), **row) for row in rows]


def _config(store: Store, origin: str) -> str | None:
    return None if origin in ("", NO_FILE) else os.path.normpath(store.folder.resolve() / origin)


def _runs_bytes(store: Store) -> int:
    return sum(file.stat().st_size for file in (store.folder / "runs").rglob("*") if file.is_file())


def clean(
    store: Store,
    *,
    simulated: bool,
    experiments: Sequence[str],
    paid: Sequence[str],
    runs: bool,
    confirm: Callable[[list[Samples]], None],
) -> Usage:
    """Delete the tasks that only the named experiments use.

    Args:
        simulated: All simulated tasks go, whoever uses them.
        experiments, paid: The names or files of experiments whose simulated tasks go, or whose other tasks go.
        confirm: Is shown what cannot be drawn again, before anything is deleted, and raises to keep it.
    """
    store.recover()
    chosen = _choose(store, simulated, experiments, paid)
    precious = _precious(store, chosen[1])
    if paid:  # even if all are shared: once the experiment lets go of them, cleaning the other one deletes them
        confirm(precious)
    with store.alone(_PATIENCE_SECONDS) as alone:
        if not alone:
            raise InputError(f"Another command is using {store.folder}. Nothing was deleted: clean when it has ended.")
        ended, doomed = _choose(store, simulated, experiments, paid)
        if (ended, doomed) != chosen or _precious(store, doomed) != precious:
            raise InputError(f"The store in {store.folder} changed meanwhile. Nothing was deleted: run this again.")
        freed = _delete(store, ended, doomed)
        if runs:
            before = _runs_bytes(store)
            for result in list((store.folder / "runs").glob("*/result.json")):
                shutil.rmtree(result.parent)
            freed += before - _runs_bytes(store)
        store.shrink()
    spared = len({use.task for use in ended} - doomed)
    notes = [*store.notes, *[f"{spared:,} tasks stay, since other experiments use them."] * bool(spared)]
    return usage(store).model_copy(update={"freed_bytes": freed, "notes": notes})


def _choose(
    store: Store, simulated: bool, experiments: Sequence[str], paid: Sequence[str]
) -> tuple[set[_Use], set[str]]:
    """The uses that end, and the tasks that are then left with none."""
    uses = [
        _Use(*row)
        for row in store.rows("SELECT task, uses.experiment, origin, source FROM uses JOIN tasks ON id = task")
    ]
    ended = {use for use in uses if simulated and use.source == SIMULATOR}
    for name, free in [*((name, True) for name in experiments), *((name, False) for name in paid)]:
        ended.update(_uses_of(store, uses, name, free))
    doomed = {use.task for use in ended} - {use.task for use in uses if use not in ended}
    flying = f"SELECT 1 FROM batches WHERE state IN ('sending', 'submitted') AND task {AMONG} LIMIT 1"
    if store.rows(flying, (json.dumps(list(doomed)),)):
        raise InputError("Some of those jobs are still at the device. Collect or cancel them first.")
    return ended, doomed


def _uses_of(store: Store, uses: list[_Use], name: str, free: bool) -> list[_Use]:
    origin = store.relative(name)
    named = [use for use in uses if name == use.experiment or origin == use.origin]
    chosen = [use for use in named if (use.source == SIMULATOR) == free]
    if not chosen:
        hint = f" To delete its hardware or imported ones, use --hardware {name}." if named and free else ""
        raise InputError(
            f"The store has no {'simulated' if free else 'hardware or imported'} samples of {name!r}.{hint} "
            "`gbs-runner clean` lists what it has."
        )
    # A use with no file can be named only by the name, so that is what the name then means.
    fileless = [use for use in chosen if _config(store, use.origin) is None]
    if len(origins := {use.origin for use in chosen}) > 1 and not fileless:
        files = ", ".join(sorted(str(_config(store, own)) for own in origins))
        raise InputError(
            f"{len(origins)} experiments are called {name!r}: {files}. Give one's file in place of the name."
        )
    return fileless or chosen


def _precious(store: Store, doomed: set[str]) -> list[Samples]:
    return [row for row in _samples(store, list(doomed)) if row.source != SIMULATOR]


def _delete(store: Store, ended: set[_Use], doomed: set[str]) -> int:
    tasks = json.dumps(list(doomed))
    with store.transaction() as connection:
        freed = int(store.rows(f"SELECT {_SIZE} FROM tasks WHERE id {AMONG}", (tasks,))[0][0])
        connection.executemany(
            "DELETE FROM uses WHERE task = ? AND experiment = ? AND origin = ?", (use[:3] for use in ended)
        )
        connection.execute(f"DELETE FROM tasks WHERE id {AMONG}", (tasks,))
        connection.execute(f"DELETE FROM doubts WHERE substr(file, 1, 32) {AMONG}", (tasks,))
        for task in {use.task for use in ended if use.source != SIMULATOR} - doomed:
            receipts.write_for_task(store, task)
    # After the rows, so that a crash leaves no batch without its file. No one else is here to be writing a partial one.
    for entry in list(store.files.listing()):
        if entry.name[:32] in doomed or entry.name.endswith(".partial"):
            Path(entry).unlink()
    return freed

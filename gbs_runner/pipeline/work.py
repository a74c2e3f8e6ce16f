"""One command's work on the queue: queue a plan's missing shots, move the batches, and count what is stored."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import cast

from gbs_runner.devices.device import LocalDevice, RemoteDevice
from gbs_runner.errors import IncompleteRunError
from gbs_runner.parallel import Executor
from gbs_runner.pipeline.counting import Drawing, Order, Totals, draw_and_count, merge, orders, read_and_count, turns
from gbs_runner.pipeline.demand import Demand
from gbs_runner.pipeline.gate import Consent, admit
from gbs_runner.pipeline.plan import Plan
from gbs_runner.progress import Progress
from gbs_runner.queue.store import Store
from gbs_runner.queue.task import IMPORTS, SIMULATOR, Batch, State
lazy from gbs_runner.queue.claims import Claims
lazy from gbs_runner.queue.remote_runner import RemoteRunner

_REMEDIES: dict[str, str] = {
    State.HELD: "If the device has no such job, release them with `gbs-runner retry CONFIG --held`.",
    State.UNFETCHED: "They are paid for, and every `collect` or `run` tries the same jobs again. "
    "If the results are lost for good, `gbs-runner retry CONFIG --pay-again` buys them anew.",
}


class Work:
    """The demands whose shots are kept, on their way through the store.

    Attributes:
        new_shots: How many have been drawn or collected.
        notes: What the user must be told with the result.
    """

    def __init__(self, plan: Plan, store: Store, executor: Executor, progress: Progress, consent: Consent) -> None:
        self.new_shots = 0
        self.notes: list[str] = []
        self._plan, self._store, self._executor, self._progress = plan, store, executor, progress
        self._consent = consent
        self._kept = [demand for demand in plan.demands if demand.keep]
        self._totals: Totals = {}
        self._counted: set[int] = set()

    def register(self) -> None:
        study, store = self._plan.study, self._store
        with store.transaction():
            store.add_tasks([task for part in self._plan.parts for task in part.tasks], study.name, study.origin)
            for part in self._plan.parts:
                if part.connection.is_paid and not part.connection.failure:
                    store.remember(part.point.config.device.label(), part.connection.profile)

    def enqueue(self, *, only_queued: bool = False) -> None:
        """Pass the gate, which must come before `advance`. With `only_queued`, go no further than an earlier call."""
        self._report_damage([(demand, batch) for demand in self._kept for batch in demand.damaged])
        demands = self._plan.demands
        if only_queued:
            batches = self._store.batches([demand.task for demand in demands])
            ends = {task: own[-1].first_shot + own[-1].shots for task, own in batches.items() if own}
            demands = [replace(own, shots=min(own.shots, ends[own.task.id])) for own in demands if own.task.id in ends]
        for demand in demands:
            if demand.missing and demand.part.connection.failure:
                raise demand.part.connection.failure
        with self._store.transaction():
            self.register()
            admit(demands, self._plan.budget, self._store, self._consent)

    def advance(self, *, wait: bool = True, fetch: bool = True, count: bool = False) -> None:
        """Move the queued batches. See `RemoteRunner` for `wait` and `fetch`."""
        lock = threading.Lock()  # remote jobs report from several threads
        for connection, group in groupby(self._kept, lambda demand: demand.part.connection):
            demands = [demand if count else replace(demand, wants=[]) for demand in group]
            unfinished = [(demand, batch) for demand, batch in self._batches(demands) if batch.state != State.DONE]
            if not unfinished or connection.is_imported:
                continue
            if connection.failure:
                raise connection.failure
            total = sum(batch.among_first(demand.shots) for demand, batch in unfinished)
            with self._progress.stage(f"Sampling on {connection.label}", total) as advance:

                def on_shots(shots: int, advance: Callable[[int], None] = advance) -> None:
                    with lock:
                        self.new_shots += shots
                        advance(shots)

                if connection.is_paid:
                    device, settings = cast(RemoteDevice, connection.device), demands[0].part.point.config.queue
                    wanted, pay = [(demand.task, demand.shots) for demand in demands], self._consent.pay
                    RemoteRunner(
                        self._store, device, wanted, settings, on_shots, may_pay=pay, wait=wait, fetch=fetch
                    ).run()
                elif fetch:
                    self._draw(demands, cast(LocalDevice, connection.device), on_shots)

    def count(self) -> Totals:
        """Finish the batches, and count. Only those that this command did not draw are read from their files."""
        for _ in range(2):
            self.advance(count=True)
            self.require_complete()
            unread = [(demand, batch) for demand, batch in self._batches(self._kept) if batch.id not in self._counted]
            if not (damaged := self._read(unread) if unread else []):
                return self._totals
            self._report_damage(damaged)
        raise IncompleteRunError(f"Sample files in {self._store.files.folder} are damaged again. Check its disk.")

    def missing(self) -> dict[Demand, int]:
        """How many shots each demand lacks now, if any."""
        lacking = {demand: demand.shots for demand in self._kept}
        for demand, batch in self._batches(self._kept) if self._store.exists else ():
            if batch.state == State.DONE and self._store.files.stamp(batch):
                lacking[demand] -= batch.among_first(demand.shots)
        return {demand: shots for demand, shots in lacking.items() if shots}

    def require_complete(self) -> None:
        if not (short := self.missing()):
            return
        first, missing = next(iter(short.items()))
        lines = [
            f"{len(short):,} of {len(self._kept):,} graphs lack shots: "
            f"{first.task.name} has {first.shots - missing:,} of {first.shots:,}."
        ]
        troubled = [batch for _, batch in self._batches(list(short)) if batch.error] if self._store.exists else []
        usual = "`gbs-runner retry CONFIG` queues them again."
        if first.part.connection.is_imported:
            lines.append("Add samples with `gbs-runner import` under this same embedding, or lower sampling.shots.")
            usual = ""
        for state, count in Counter(batch.state for batch in troubled).items():
            batch = next(batch for batch in troubled if batch.state == state)
            cause = f"batch {batch.id}: {str(batch.error).rstrip('.')}"
            lines.append(f"{count:,} batches are {state} ({cause}). {_REMEDIES.get(state, usual)}".strip())
        raise IncompleteRunError("\n".join(lines))

    def _batches(self, demands: Sequence[Demand]) -> list[tuple[Demand, Batch]]:
        """Those that hold any of the shots that are asked for."""
        stored = self._store.batches([demand.task for demand in demands])
        return [(own, batch) for own in demands for batch in stored[own.task.id] if batch.first_shot < own.shots]

    def _draw(self, demands: list[Demand], device: LocalDevice, on_shots: Callable[[int], None]) -> None:
        """Draw every queued batch, and wait for those that another runner has."""
        by_id = {demand.task.id: demand for demand in demands}
        # Writing is most of what a coordinator would do, so workers that see the disk do their own.
        drawing = Drawing(device, True, self._store.files if self._executor.shares_disk else None)

        def claimed(queued: list[tuple[Demand, Batch]]) -> Iterator[list[Order]]:
            for turn in turns(queued, self._executor):
                if taken := claims.take([batch.id for _, batch in turn], [State.QUEUED]):
                    yield orders((by_id[batch.task], batch) for batch in taken)

        with Claims(self._store) as claims:
            while queued := [item for item in self._batches(demands) if item[1].state == State.QUEUED]:
                if claims.free_abandoned():
                    time.sleep(0.1)
                for outcome in self._executor.map(draw_and_count, drawing, claimed(queued)):
                    for batch, file in outcome.unwritten:
                        self._store.files.write_simulated(batch, file.data)
                    self._store.keep_simulated(outcome.batches)
                    fresh = [batch.id for batch in outcome.batches]
                    if outcome.totals and self._counted.isdisjoint(fresh):
                        merge(self._totals, outcome.totals)
                        self._counted.update(fresh)
                    on_shots(sum(batch.among_first(by_id[batch.task].shots) for batch in outcome.batches))

    def _read(self, unread: list[tuple[Demand, Batch]]) -> list[tuple[Demand, Batch]]:
        """Count the batches, and return those that are damaged."""
        demand_of, read = {batch.id: demand for demand, batch in unread}, self._store.files.read
        items = (
            [order._replace(files=[read(batch) for batch in order.batches]) for order in orders(turn)]
            for turn in turns(unread, self._executor)
        )
        damaged = []
        with self._progress.stage("Counting features", sum(batch.shots for _, batch in unread)) as advance:
            for outcome in self._executor.map(read_and_count, None, items):
                merge(self._totals, outcome.totals)
                self._counted.update(batch.id for batch in outcome.batches)
                damaged += [(demand_of[batch.id], batch) for batch in outcome.damaged]
                advance(sum(batch.shots for batch in outcome.batches))
        return damaged

    def _report_damage(self, damaged: list[tuple[Demand, Batch]]) -> None:
        if not damaged:
            return
        for _, batch in damaged:
            self._store.report_damage(batch)
        demand, batch = damaged[0]
        remedies = {SIMULATOR: "are drawn again"} | dict.fromkeys(IMPORTS.values(), "must be imported again")
        self.notes.append(
            f"{len(damaged):,} sample files were damaged or missing, such as "
            f"{self._store.files.path(batch.task, batch.first_shot)}. "
            f"Only those batches {remedies.get(demand.task.source, 'are downloaded again')}."
        )
        self._progress.warn(self.notes[-1])

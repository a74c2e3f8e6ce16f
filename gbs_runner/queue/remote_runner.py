"""Keeping a remote device busy with a bounded number of jobs."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence

from gbs_runner.devices.device import DeviceError, RemoteDevice
from gbs_runner.errors import IncompleteRunError
from gbs_runner.queue.claims import Claims
from gbs_runner.queue.remote_job import RemoteJobs
from gbs_runner.queue.retries import DetachedError, pause
from gbs_runner.queue.settings import QueueSettings
from gbs_runner.queue.store import Store
from gbs_runner.queue.task import Batch, State, Task

_SENT = (State.UNFETCHED, State.SUBMITTED, State.SENDING)
_OPEN = (*_SENT, State.HELD, State.QUEUED)  # in the order in which they are taken up


class RemoteRunner:
    """Works on the batches among each task's first so many shots.

    Args:
        may_pay: Send the queued batches. Otherwise only follow the jobs that exist.
        wait: Go on until every batch has ended. Otherwise make one pass, and leave jobs at the device.
        fetch: Download finished jobs. Otherwise only submit.
    """

    def __init__(
        self,
        store: Store,
        device: RemoteDevice,
        wanted: Sequence[tuple[Task, int]],
        settings: QueueSettings,
        on_shots: Callable[[int], None],
        *,
        may_pay: bool,
        wait: bool = True,
        fetch: bool = True,
    ) -> None:
        self._store, self._settings, self._may_pay = store, settings, may_pay
        self._on_shots, self._wait, self._fetch = on_shots, wait, fetch
        self._by_id = {task.id: task for task, _ in wanted}
        self._shots = {task.id: shots for task, shots in wanted}
        self._jobs = RemoteJobs(store, device, settings, may_pay=may_pay)
        self._given_up: set[int] = set()
        self._claims = Claims(store)
        self._errors: list[BaseException] = []
        self._moved = False

    def run(self) -> None:
        with self._claims:
            while True:
                others = self._claims.free_abandoned()
                stored = self._store.batches(list(self._by_id.values())).values()
                batches = [batch for batches in stored for batch in batches if self._is_open(batch)]
                self._moved = False
                self._one_pass(deque(sorted(batches, key=lambda batch: _OPEN.index(State(batch.state)))))
                # Later jobs lengthen the device's list, so a pass that moved anything may settle a held batch.
                if not self._wait or not (self._moved or any(batch.state != State.HELD for batch in batches)):
                    return
                if others and not self._moved:
                    time.sleep(min(0.5, self._settings.poll_seconds))

    def _is_open(self, batch: Batch) -> bool:
        wanted = batch.first_shot < self._shots[batch.task] and batch.id not in self._given_up
        return wanted and batch.state in _OPEN and (self._may_pay or batch.state != State.QUEUED)

    def _one_pass(self, batches: deque[Batch]) -> None:
        count = min(self._settings.in_flight, len(batches))
        workers = [threading.Thread(target=self._work, args=(batches,), daemon=True) for _ in range(count)]
        try:
            for worker in workers:
                worker.start()
            for worker in workers:
                worker.join()
        except KeyboardInterrupt:
            self._jobs.stopping.set()
            deadline = time.monotonic() + 2  # time to record the answer to a submission under way
            for worker in workers:
                if worker.is_alive():
                    worker.join(max(deadline - time.monotonic(), 0))
            raise
        for error in self._errors:
            if isinstance(error, DeviceError):
                raise IncompleteRunError(
                    f"The device stopped the run: {str(error).rstrip('.')}. Finished and submitted jobs are kept: "
                    "run the command again to go on."
                ) from None
            raise error

    def _work(self, batches: deque[Batch]) -> None:
        try:
            while True:
                pause(self._jobs.stopping, 0)
                try:
                    wanted = batches.popleft()
                except IndexError:
                    return
                if batch := self._claim(wanted):
                    after = self._jobs.advance(batch, self._by_id[batch.task], wait=self._wait, fetch=self._fetch)
                    self._claims.give_back(batch)
                    self._moved |= after.state != batch.state
                    if after.state == State.DONE:
                        self._on_shots(batch.among_first(self._shots[batch.task]))
                    elif after.state == State.UNFETCHED:  # until the next command
                        self._given_up.add(batch.id)
        except DetachedError:
            pass
        except Exception as error:
            self._errors.append(error)
            self._jobs.stopping.set()

    def _claim(self, batch: Batch) -> Batch | None:
        """Claim the batch, unless it would be one job too many. Other runners' jobs for these tasks count too."""
        with self._store.transaction():
            flying = self._store.rows(
                "SELECT task, first_shot FROM batches WHERE state != 'done' "
                "AND state IN ('sending', 'submitted', 'queued', 'held') "
                "AND (state IN ('sending', 'submitted') OR runner IS NOT NULL)"
            )
            full = sum(first < self._shots.get(task, 0) for task, first in flying) >= self._settings.in_flight
            taken = self._claims.take([batch.id], _SENT if full else _OPEN)
        return taken[0] if taken else None

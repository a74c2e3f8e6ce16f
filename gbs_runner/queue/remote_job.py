"""The life of one batch on a remote device: sent at most once, polled, fetched and counted.

Every step is stored before the next begins, so a runner that dies at any point leaves a state to go on from.
"""

import threading
import time
import uuid
from collections.abc import Callable

from gbs_runner.devices.device import DeviceError, RemoteDevice, TransientError, UnavailableError
from gbs_runner.queue.retries import pause, retrying
from gbs_runner.queue.settings import QueueSettings
from gbs_runner.queue.store import Store
from gbs_runner.queue.task import Batch, State, Task

_AT_THE_DEVICE = (State.SUBMITTED, State.UNFETCHED)
_DOWNLOADS = 3  # a result may be refused for a moment after its job has ended


class RemoteJobs:
    """Moves batches that the caller has claimed. One object serves all the threads of a run.

    Args:
        may_pay: Queued batches may be sent. Otherwise only jobs that exist are followed.
    """

    def __init__(self, store: Store, device: RemoteDevice, settings: QueueSettings, *, may_pay: bool) -> None:
        self.store, self.device, self.settings, self._may_pay = store, device, settings, may_pay
        self.stopping = threading.Event()
        self._certificate = store.add_certificate(device.profile().certificate)
        self._longest_page = 0
        self._missed_in: dict[str, int] = {}

    def advance(self, batch: Batch, task: Task, *, wait: bool, fetch: bool = True) -> Batch:
        """Take the batch as far as it goes: to its end, or without `wait` until the device is working on it."""
        try:
            while True:
                if batch.state not in _AT_THE_DEVICE:
                    batch = self._call("submit", batch, self._submit_once, batch.id, task)
                if batch.state not in _AT_THE_DEVICE or not fetch:
                    return batch
                batch = self._collect(batch, task, wait)
                if batch.state != State.QUEUED:
                    return batch
        except TransientError, UnavailableError:
            raise  # no other batch would fare better
        except DeviceError as error:
            batch = self.store.batch(batch.id)
            # Only a batch that surely has no job is failed, since `retry` sends a failed one again.
            state = State.UNFETCHED if batch.state in _AT_THE_DEVICE else State.HELD
            state = State.FAILED if batch.state == State.QUEUED else state
            return self.store.update(batch, "device", state, str(error), state=state, error=str(error))

    def _call[Result](self, step: str, batch: Batch, function: Callable[..., Result], *arguments: object) -> Result:
        """Call under the step's retry policy, keeping each failure in the batch's history."""
        policy = getattr(self.settings, step)
        return retrying(policy, self.stopping, lambda error: self.store.update(batch, step, "retry", str(error)))(
            function, *arguments
        )

    def _submit_once(self, batch_id: int, task: Task) -> Batch:
        batch = self.settle(self.store.batch(batch_id))
        if batch.state != State.QUEUED or not self._may_pay:
            return batch
        pause(self.stopping, 0)
        job = task.job(batch.first_shot, batch.shots, f"gbs_{uuid.uuid4().hex}")
        late = self.settings.settle_seconds
        batch = self.store.update(
            *(batch, "submit", "named", job.name),
            state=State.SENDING,
            job_name=job.name,
            settled_at=time.time() + late,
            certificate=self._certificate,
        )
        try:
            job_id = self.device.submit(job)
        except DeviceError as error:
            effect = error.effect if isinstance(error, TransientError) else "none"
            if effect == "none":
                self.store.requeue(batch, "submit", "the device did not take the job", batch.jobs)
            else:
                # Even after an answer, a gateway's back end may take a moment more.
                settled_at = time.time() + (late if effect == "pending" else min(late, 0.5))
                self.store.update(batch, "submit", "unsure", effect, settled_at=settled_at)
            raise
        return self._submitted(batch, job_id, "accepted")

    def _submitted(self, batch: Batch, job_id: str, outcome: str) -> Batch:
        return self.store.update(
            batch, "submit", outcome, job_id, state=State.SUBMITTED, job_id=job_id, jobs=batch.jobs + 1, error=None
        )

    def settle(self, batch: Batch) -> Batch:
        """Find out whether an unanswered submission made a job: the batch becomes submitted, queued or held.

        The list has an unknown cap and order. A miss proves something only in a page that was not full: one that is
        empty, that the device calls whole, or that is shorter than some other page.
        """
        name = str(batch.job_name)
        while batch.state in (State.SENDING, State.HELD):
            too_early = time.time() < batch.settled_at
            page = self._call("poll", batch, self.device.list_jobs)
            self._longest_page = max(self._longest_page, len(page.jobs))
            if job_id := dict(page.jobs).get(name):
                return self._submitted(batch, job_id, "found")
            if too_early:
                pause(self.stopping, min(batch.settled_at - time.time(), self.settings.poll_seconds))
            elif page.whole or self._missed_in.setdefault(name, len(page.jobs)) < max(self._longest_page, 1):
                return self.store.requeue(batch, "submit", f"{name} never reached the device", batch.jobs)
            else:
                reason = f"job {name} may exist: its reply was lost, and the list of {len(page.jobs)} jobs may be cut"
                return self.store.update(batch, "submit", "held", reason, state=State.HELD, error=reason)
        return batch

    def _collect(self, batch: Batch, task: Task, wait: bool) -> Batch:
        if batch.job_id is None:  # its file was recovered with no receipt, and is damaged
            return batch
        job_id, started = batch.job_id, time.monotonic()
        while (status := self._call("poll", batch, self.device.poll, job_id)).state == "waiting":
            waited = time.monotonic() - started
            if not wait:
                return batch
            if waited > self.settings.job_deadline:
                raise TransientError(f"job {job_id} is still waiting after queue.job_deadline ({waited:,.0f} s)")
            pause(self.stopping, min(0.02 + waited / 4, self.settings.poll_seconds))
        if status.state == "complete":
            return self._download(batch, task, job_id)
        reason = f"job {job_id} {status.state} {status.detail}".strip()
        if batch.state == State.UNFETCHED:  # it may have been complete once, and paid for
            raise DeviceError(reason)
        if status.state == "failed" and batch.jobs < self.settings.job_attempts:
            return self.store.requeue(self.store.update(batch, "job", "retry", reason), "job", jobs=batch.jobs)
        return self.store.update(batch, "job", status.state, reason, state=State(status.state), error=reason)

    def _download(self, batch: Batch, task: Task, job_id: str) -> Batch:
        job = task.job(batch.first_shot, batch.shots, batch.job_name)
        for attempt in range(1, _DOWNLOADS + 1):
            try:
                shots = self._call("fetch", batch, self.device.fetch, job, job_id)
                break
            except DeviceError as error:
                if attempt == _DOWNLOADS or isinstance(error, TransientError | UnavailableError):
                    raise
                self.store.update(batch, "fetch", "retry", str(error))
                pause(self.stopping, self.settings.fetch.first_wait)
        if (len(shots), shots.modes) != (job.shots, task.program.modes):
            raise DeviceError(
                f"job {job_id} gave {len(shots)} shots of {shots.modes} modes, not {job.shots} of {task.program.modes}"
            )
        return self.store.keep_recorded(batch, shots, "fetch")

    def cancel(self, batch: Batch) -> Batch:
        """Cancel the batch's job, unless it is complete: that is paid for, and stays to be collected."""
        batch = self.settle(batch)
        if batch.state == State.SUBMITTED:
            if self._call("poll", batch, self.device.poll, batch.job_id).state == "waiting":
                try:
                    self._call("poll", batch, self.device.cancel, batch.job_id)
                except TransientError, UnavailableError:
                    raise
                except DeviceError as error:  # it may just have finished
                    self.store.update(batch, "cancel", "refused", str(error))
            if self._call("poll", batch, self.device.poll, batch.job_id).state in ("complete", "waiting"):
                return self.store.update(batch, "cancel", "asked")
        elif batch.state != State.QUEUED:
            return batch
        return self.store.cancel(batch)

"""Steering an experiment's jobs by hand: submit, collect, retry and cancel."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from gbs_runner.devices.device import DeviceError, RemoteDevice
from gbs_runner.errors import IncompleteRunError, InputError
from gbs_runner.pipeline.demand import Demand
from gbs_runner.pipeline.plan import Plan, plan
from gbs_runner.pipeline.sources import Queued
from gbs_runner.pipeline.study import Study
from gbs_runner.pipeline.work import Work
from gbs_runner.queue.overview import Overview, overview
from gbs_runner.queue.task import Batch, State, Task
lazy from gbs_runner.queue.claims import Claims
lazy from gbs_runner.queue.remote_job import RemoteJobs


class Status(Overview):
    """Where an experiment's batches stand. `new_shots` are those that this command drew or collected."""

    device: str
    new_shots: int
    missing_shots: int


def _planned(study: Study, queue: Queued, *, fall_back: bool = True) -> tuple[Plan, Work]:
    found = plan(study, queue.store, executor=queue.executor, progress=queue.progress, fall_back=fall_back)
    if not any(demand.keep for demand in found.demands):
        raise InputError("This experiment stores no samples, so it has no jobs. Use `gbs-runner run`.")
    return found, queue.work(found)


def _status(found: Plan, work: Work, queue: Queued) -> Status:
    stored = overview(queue.store, [demand.task.id for demand in found.demands if demand.keep])
    return Status(
        **dict(stored) | {"notes": list(dict.fromkeys(found.notes + work.notes))},
        device=found.parts[-1].connection.label,
        new_shots=work.new_shots,
        missing_shots=sum(work.missing().values()),
    )


def status(study: Study, queue: Queued) -> Status:
    return _status(*_planned(study, queue), queue)


def submit(study: Study, queue: Queued) -> Status:
    """Queue the missing shots, send as many jobs as may be in flight, and wait for none."""
    found, work = _planned(study, queue)
    found.refuse()
    work.enqueue()
    work.advance(wait=False, fetch=False)
    return _status(found, work, queue)


def collect(study: Study, queue: Queued, *, wait: bool) -> Status:
    """Fetch finished jobs and send the queued ones. No more shots are asked for."""
    found, work = _planned(study, queue)
    found.refuse_misfits()
    if queue.store.exists:
        work.enqueue(only_queued=True)
        work.advance(wait=wait)
    return _status(found, work, queue)


def retry(study: Study, queue: Queued, *, held: bool, only: Sequence[int] = ()) -> Status:
    """Queue failed and cancelled batches again, and fetch the results that are paid for.

    Args:
        held: Queue held batches too. Their job may then run twice. With `pay_again`, so are those that still cannot be
            fetched.
    """
    if not all(point.config.device.draws for point in study.points):
        raise InputError("Imported samples have no jobs to retry. Import their files again.")
    found, work = _planned(study, queue, fall_back=False)
    released, lost = list[Batch](), list[Batch]()
    for hands in _hands(found, work, queue, only):
        again = hands.claim(State.FAILED, State.CANCELLED)
        if held:  # one more look first: the job may have appeared
            settled = hands.on_device(hands.claim(State.HELD), lambda jobs, batch, _: jobs.settle(batch))
            again += [batch for batch in settled if batch.state != State.SUBMITTED]
        tried = hands.on_device(hands.claim(State.UNFETCHED), lambda jobs, *own: jobs.advance(*own, wait=False))
        work.new_shots += sum(batch.shots for batch in tried if batch.state == State.DONE)
        (again if queue.consent.pay_again else lost).extend(own for own in tried if own.state == State.UNFETCHED)
        for batch in again:
            queue.store.requeue(batch, "user", f"it was {batch.state}, as job {batch.job_id or batch.job_name}")
        released += again
    work.notes.append(f"{len(released):,} batches are queued again. `gbs-runner collect` or `run` sends them.")
    if lost:
        work.notes.append(
            f"{len(lost):,} batches are paid for, and their results still cannot be fetched. Try later, or buy their "
            f"{sum(batch.shots for batch in lost):,} shots again with --pay-again."
        )
    return _status(found, work, queue)


def cancel(study: Study, queue: Queued, *, only: Sequence[int] = ()) -> Status:
    """Cancel the jobs at the device, and the batches not yet sent. Finished jobs stay to be collected."""
    found, work = _planned(study, queue, fall_back=False)
    for hands in _hands(found, work, queue, only):
        for batch in hands.claim(State.QUEUED):
            queue.store.cancel(batch)
        sent = hands.claim(State.SENDING, State.HELD, State.SUBMITTED)
        hands.on_device(sent, lambda jobs, batch, _: jobs.cancel(batch))
    return _status(found, work, queue)


class _Hands:
    """Takes the batches of one device's demands, or only those that the user named, and acts on them."""

    def __init__(self, demands: list[Demand], claims: Claims, work: Work, queue: Queued, only: Sequence[int]) -> None:
        self._part, self._tasks = demands[0].part, {demand.task.id: demand.task for demand in demands}
        self._claims, self._notes, self._store, self._only = claims, work.notes, queue.store, only

    def claim(self, *states: State) -> list[Batch]:
        self._claims.free_abandoned()
        batches = [batch for own in self._store.batches(list(self._tasks.values())).values() for batch in own]
        wanted = [batch.id for batch in batches if batch.state in states and (not self._only or batch.id in self._only)]
        taken = self._claims.take(wanted, states)
        if len(taken) < len(wanted):
            self._notes.append(f"{len(wanted) - len(taken):,} batches are in another runner's hands. Stop it first.")
        return taken

    def on_device(self, batches: list[Batch], step: Callable[[RemoteJobs, Batch, Task], Batch]) -> list[Batch]:
        connection = self._part.connection
        if batches and connection.failure:
            raise connection.failure
        if not batches or not isinstance(connection.device, RemoteDevice):
            return batches
        jobs = RemoteJobs(self._store, connection.device, self._part.point.config.queue, may_pay=False)
        try:
            return [step(jobs, batch, self._tasks[batch.task]) for batch in batches]
        except DeviceError as error:
            raise IncompleteRunError(
                f"The device did not answer as it should: {error} Run the command again."
            ) from None


def _hands(found: Plan, work: Work, queue: Queued, only: Sequence[int]) -> Iterator[_Hands]:
    if queue.store.exists:
        with Claims(queue.store) as claims:
            for _, demands in groupby(found.demands, lambda demand: demand.part.connection):
                yield _Hands(list(demands), claims, work, queue, only)

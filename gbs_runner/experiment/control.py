"""Steering an experiment's jobs by hand: submit, collect, retry and cancel."""

from collections.abc import Callable, Sequence
from typing import Any

from gbs_runner.config.loading import sweep_points
from gbs_runner.config.models import Config
from gbs_runner.devices.device import DeviceError, RemoteDevice
from gbs_runner.errors import IncompleteRunError, InputError
from gbs_runner.experiment.scoring import prepare
from gbs_runner.experiment.workload import Workload, make_workload
from gbs_runner.experiment.workspace import Workspace
from gbs_runner.queue.claims import Claims
from gbs_runner.queue.overview import overview
from gbs_runner.queue.remote_job import RemoteJobs
from gbs_runner.queue.task import Batch, State


def _for_each_point(
    config: Config, workspace: Workspace, action: Callable[[Workload], object], *, fall_back: bool = True
) -> dict[str, Any]:
    """Act, and then say where the experiment's batches stand."""
    task_ids: dict[str, None] = {}
    missing = 0
    for own in sweep_points(config):
        if own.features.exact or not own.sampling.keep_samples:
            raise InputError("This experiment stores no samples, so it has no jobs. Use `gbs-runner run`.")
        workload = make_workload(own, workspace, fall_back=fall_back)
        action(workload)
        task_ids |= dict.fromkeys(task.id for task in workload.tasks)
        missing += workload.shots * len(workload.tasks) - sum(workload.stored())
    return overview(workspace.store, list(task_ids)) | {
        "device": workload.connection.label,
        "new_shots": workspace.new_shots,
        "missing_shots": missing,
        "notes": workspace.notes,
    }


def status(config: Config, workspace: Workspace) -> dict[str, Any]:
    return _for_each_point(config, workspace, lambda workload: None)


def submit(config: Config, workspace: Workspace) -> dict[str, Any]:
    """Queue the missing shots, send as many jobs as may be in flight, and wait for none."""

    def act(workload: Workload) -> None:
        prepare(workload.config, workspace)  # labels that a run would refuse are refused before any shot is paid for
        workload.enqueue()
        workload.work(wait=False, fetch=False)

    return _for_each_point(config, workspace, act)


def collect(config: Config, workspace: Workspace, *, wait: bool) -> dict[str, Any]:
    """Fetch finished jobs and send the queued ones. Nothing new is queued."""

    def act(workload: Workload) -> None:
        workload.check_budget()
        workload.work(wait=wait)

    return _for_each_point(config, workspace, act)


def _claimed(workload: Workload, claims: Claims, states: Sequence[str], only: Sequence[int]) -> list[Batch]:
    claims.free_abandoned()
    batches = [batch for own in workload.workspace.store.batches(workload.tasks).values() for batch in own]
    wanted = [batch.id for batch in batches if batch.state in states and (not only or batch.id in only)]
    taken = claims.take(wanted, states)
    if len(taken) < len(wanted):
        workload.workspace.note(f"{len(wanted) - len(taken):,} batches are in another runner's hands. Stop it first.")
    return taken


def _on_device(workload: Workload, batches: list[Batch], step: Callable[[RemoteJobs, Batch], Batch]) -> list[Batch]:
    device = workload.connection.device
    if batches and workload.connection.failure:
        raise workload.connection.failure
    if not batches or not isinstance(device, RemoteDevice):
        return batches
    jobs = RemoteJobs(workload.workspace.store, device, workload.config.queue)
    try:
        return [step(jobs, batch) for batch in batches]
    except DeviceError as error:
        raise IncompleteRunError(f"The device did not answer as it should: {error} Run the command again.") from None


def retry(config: Config, workspace: Workspace, *, held: bool, only: Sequence[int] = ()) -> dict[str, Any]:
    """Queue failed and cancelled batches again and, if asked, held ones: their job may then run twice."""
    if config.device.kind == "imported":
        raise InputError("Imported samples have no jobs to retry. Import their files again.")

    def act(workload: Workload) -> None:
        with Claims(workspace.store) as claims:
            batches = _claimed(workload, claims, [State.FAILED, State.CANCELLED], only)
            if held:  # one more look first: the job may have appeared
                batches += _on_device(workload, _claimed(workload, claims, [State.HELD], only), RemoteJobs.settle)
            released = [batch for batch in batches if batch.state != State.SUBMITTED]
            with workspace.store.transaction():
                for batch in released:
                    workspace.store.requeue(batch, "user", f"it was {batch.state}")
            workspace.note(f"{len(released):,} batches are queued again. `gbs-runner collect` or `run` sends them.")

    return _for_each_point(config, workspace, act, fall_back=False)


def cancel(config: Config, workspace: Workspace, *, only: Sequence[int] = ()) -> dict[str, Any]:
    """Cancel the jobs at the device, and the batches not yet sent. Finished jobs stay to be collected."""

    def act(workload: Workload) -> None:
        with Claims(workspace.store) as claims:
            with workspace.store.transaction():
                for batch in _claimed(workload, claims, [State.QUEUED], only):
                    workspace.store.cancel(batch)
            sent = _claimed(workload, claims, [State.SENDING, State.HELD, State.SUBMITTED], only)
            _on_device(workload, sent, RemoteJobs.cancel)

    return _for_each_point(config, workspace, act, fall_back=False)

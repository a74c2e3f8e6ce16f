"""A config's graphs as tasks on its device, and getting their shots into the store."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from gbs_runner.config.models import Config
from gbs_runner.devices.device import Device, DoesNotFitError, LocalDevice, RemoteDevice
from gbs_runner.devices.program import Program
from gbs_runner.embedding import Embedded, embed
from gbs_runner.errors import IncompleteRunError, InputError
from gbs_runner.experiment.connection import Connection, connect
from gbs_runner.experiment.workspace import Workspace
from gbs_runner.features.histograms import bins, shots_needed
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.values import listed
from gbs_runner.queue.executors import chunks
from gbs_runner.queue.local_runner import run_local
from gbs_runner.queue.remote_runner import RemoteRunner
from gbs_runner.queue.task import State, Task, make_tasks
from gbs_runner.text import graphs_text

_LOCAL_BATCH_SECONDS = 0.25  # which bounds a bright state's memory, and the wait for Ctrl-C
_COUNTS_A_RESULT = 2**23  # a remote result is dense, and several are in memory at once
_REASONS_SHOWN = 5


@dataclass(frozen=True, eq=False)
class Workload:
    config: Config
    workspace: Workspace
    dataset: Dataset
    connection: Connection
    embedded: Embedded

    @cached_property
    def tasks(self) -> list[Task]:
        pairs = zip(self.embedded.graphs, self.embedded.scales.tolist(), strict=True)
        programs = [_program(graph, scale, self.config) for graph, scale in pairs]
        return make_tasks([graph.name for graph in self.dataset.graphs], programs, self.connection.profile)

    @cached_property
    def shots(self) -> int:
        """The shots for each graph."""
        sampling = self.config.sampling
        if self.config.features.exact:
            return 0
        if sampling.shots:
            return sampling.shots
        if self.config.device.kind == "imported" and not (sampling.epsilon or sampling.delta):
            return max(min(self.stored(float("inf"))), 1)  # alike for all, so that noise tells nothing of a class
        return shots_needed(len(bins(self.config.features)[0]), sampling.epsilon or 0.05, sampling.delta or 0.05)

    @property
    def is_paid(self) -> bool:
        return self.connection.profile.source in ("hardware", "emulator")

    def stored(self, most: float | None = None) -> list[int]:
        """For each task, how many of the shots that it needs are in the store."""
        most = self.shots if most is None else most
        return [
            int(sum(min(batch.shots, most - batch.first_shot) for batch in batches if batch.state == State.DONE))
            for batches in self.workspace.store.batches(self.tasks, most).values()
        ]

    def verdicts(self, tasks: Sequence[Task]) -> list[float | str]:
        """For each task, the seconds that its shots take on the device, or why it does not fit."""
        device, workspace = self.connection.device, self.workspace
        pieces = chunks((task.program for task in tasks), lambda program: max(program.modes**2 / 1e5, 0.02))
        found: list[float | str] = []
        with workspace.progress.stage("Checking graphs", len(tasks)) as advance:
            # A remote device holds a token and a connection, which stay in this process.
            shared = device, self.shots
            remote = isinstance(device, RemoteDevice)
            for verdicts in (_check(shared, piece) for piece in pieces) if remote else (
                workspace.executor.map(_check, shared, pieces)
            ):  # fmt: skip
                found += verdicts
                advance(len(verdicts))
        return found

    def batch_sizes(self, tasks: Sequence[Task]) -> list[int]:
        """The most shots in one batch of each task. Raises InputError, before any work, if one does not fit."""
        verdicts = self.verdicts(tasks)
        if misfits := [(task, own) for task, own in zip(tasks, verdicts, strict=True) if isinstance(own, str)]:
            reasons = [f"Graph {task.name}: {reason}" for task, reason in misfits[:_REASONS_SHOWN]]
            if len(misfits) > 1:
                reasons.insert(
                    0, f"{len(misfits):,} of {len(self.tasks):,} graphs cannot run on {self.connection.label}."
                )
            if len(misfits) > _REASONS_SHOWN:
                reasons.append("`gbs-runner plan` lists them all. Nothing was submitted.")
            raise InputError("\n".join(reasons))
        return [self.batch_size(task, float(seconds)) for task, seconds in zip(tasks, verdicts, strict=True)]

    def batch_size(self, task: Task, seconds: float) -> int:
        most = self.config.queue.shots_per_job
        if self.is_paid:
            return min(most, _COUNTS_A_RESULT // task.program.modes)
        return min(most, max(int(_LOCAL_BATCH_SECONDS * self.shots / max(seconds, 1e-9)), 16))

    def enqueue(self) -> None:
        """Queue the shots that are missing, if every graph fits and the cost is allowed."""
        store = self.workspace.store
        lacking = [task for task, have in zip(self.tasks, self.stored(), strict=True) if have < self.shots]
        if not lacking or self.config.device.kind == "imported":
            return
        sizes = self.batch_sizes(lacking)
        if self.connection.failure:
            raise self.connection.failure
        with store.transaction():
            if self.is_paid and not self.workspace.pay_again and (paid := store.paid_relatives(lacking)):
                raise InputError(
                    f"{len(paid):,} graphs ({listed([task.name for task in paid], 3)}) were already sampled on "
                    f"{self.connection.label} with another scale, displacement or detector, and this would pay for "
                    f"{len(paid) * self.shots:,} shots of them again. Restore the earlier embedding (a dataset-wide "
                    "scale moves when graphs are added: give it as a number), or go on with --pay-again."
                )
            store.add_tasks(lacking, self.connection.profile.source, self.workspace.name)
            store.enqueue(lacking, self.shots, sizes)
            self.check_budget()

    def check_budget(self) -> None:
        if (budget := self.config.queue.shot_budget) is None:
            return
        batches = [batch for own in self.workspace.store.batches(self.tasks).values() for batch in own]
        spent = (State.SENDING, State.SUBMITTED, State.HELD, State.DONE)
        wanted = [batch for batch in batches if batch.first_shot < self.shots and batch.state not in spent]
        cost = sum(batch.shots for batch in wanted) + sum(batch.shots for batch in batches if batch.state in spent)
        if wanted and cost > budget:
            raise InputError(
                f"The experiment would cost {cost:,} shots in all, and queue.shot_budget is {budget:,}. Nothing new "
                f"was submitted. Raise the budget, or lower sampling.shots to {budget // len(self.tasks):,}."
            )

    def work(self, *, wait: bool = True, fetch: bool = True) -> None:
        """Move the queued batches. See `RemoteRunner` for the arguments."""
        workspace, device = self.workspace, self.connection.device
        missing = self.shots * len(self.tasks) - sum(self.stored())
        if not missing or self.config.device.kind == "imported":
            return
        if self.connection.failure:
            raise self.connection.failure
        with workspace.progress.stage(f"Sampling on {self.connection.label}", missing) as advance:

            def on_shots(shots: int) -> None:
                with workspace.store.transaction():  # remote jobs report from several threads
                    workspace.new_shots += shots
                advance(shots)

            if isinstance(device, RemoteDevice):
                queue = self.config.queue
                RemoteRunner(
                    workspace.store, device, self.tasks, self.shots, queue, on_shots, wait=wait, fetch=fetch
                ).run()
            elif fetch:
                run_local(
                    workspace.store, cast(LocalDevice, device), self.tasks, self.shots, workspace.executor, on_shots
                )

    def require_complete(self) -> None:
        short = [(task, have) for task, have in zip(self.tasks, self.stored(), strict=True) if have < self.shots]
        if not short:
            return
        task, have = short[0]
        lines = [
            f"{len(short):,} of {len(self.tasks):,} graphs lack shots: {task.name} has {have:,} of {self.shots:,}."
        ]
        batches = [batch for own in self.workspace.store.batches(self.tasks, self.shots).values() for batch in own]
        if self.config.device.kind == "imported":
            lines.append("Add samples with `gbs-runner import` under this same embedding, or lower sampling.shots.")
        for state, count in Counter(batch.state for batch in batches if batch.error).items():
            first = next(batch for batch in batches if batch.error and batch.state == state)
            remedy = _HELD if state == State.HELD else "`gbs-runner retry CONFIG` queues them again."
            lines.append(f"{count:,} batches are {state} (batch {first.id}: {str(first.error).rstrip('.')}). {remedy}")
        raise IncompleteRunError("\n".join(lines))


_HELD = "If the device has no such job, release them with `gbs-runner retry CONFIG --held`."


def _check(shared: tuple[Device, int], programs: list[Program]) -> list[float | str]:
    device, shots = shared
    verdicts: list[float | str] = []
    for program in programs:
        try:
            verdicts.append(device.check(program, shots))
        except DoesNotFitError as error:
            verdicts.append(str(error))
    return verdicts


def _program(graph: Graph, scale: float, config: Config) -> Program:
    """With c rounded as in the task's identity, so that one identity always means the same shots."""
    displacement, detector = config.embedding.displacement, config.device.detector
    return Program(graph.nodes, graph.edges, graph.weights, float(f"{scale:.12g}"), displacement, detector)


def make_workload(
    config: Config,
    workspace: Workspace,
    *,
    dataset: Dataset | None = None,
    shared_scale: float | None = None,
    fall_back: bool = True,
) -> Workload:
    """Read, connect and embed. `shared_scale` is a fitted model's, for new graphs."""
    dataset = workspace.dataset(config.dataset) if dataset is None else dataset
    connection, settings = connect(config, workspace, fall_back=fall_back), config.embedding
    left_to_device = settings.scale in (None, "device") and settings.mean_photons is None
    if left_to_device and connection.device.fixed_scale(_program(dataset.graphs[0], 1.0, config)) is not None:
        embedded = embed(dataset.graphs, settings.model_copy(update={"scale": "dataset"}))
        scales = [connection.device.fixed_scale(_program(graph, 1.0, config)) for graph in embedded.graphs]
        embedded = replace(embedded, scales=np.array(scales), shared=None)
    else:
        embedded = embed(dataset.graphs, settings, shared_scale)
    if embedded.capped.any():
        names = [dataset.graphs[index].name for index in np.flatnonzero(embedded.capped)]
        workspace.note(
            f"{graphs_text(len(names))} ({listed(names, 3)}) would be too bright at c = {embedded.shared:.4g}, "
            f"and got a lower scale: {settings.fraction:g} over the spectral radius."
        )
    if settings.mean_photons and (dark := [graph.name for graph in dataset.graphs if not len(graph.edges)]):
        workspace.note(f"With no edge to squeeze, {graphs_text(len(dark))} ({listed(dark, 3)}) got no photon pairs.")
    return Workload(config, workspace, dataset, connection, embedded)

"""The second stage: every task, shot and cost of a study. Nothing is drawn, and no store is made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from gbs_runner.devices.device import Device, DoesNotFitError
from gbs_runner.devices.gaussian import GaussianDevice
from gbs_runner.devices.program import Program
from gbs_runner.embedding import Embedded
from gbs_runner.errors import InputError
from gbs_runner.graphs.dataset import Excluded
from gbs_runner.parallel import THREADS, Executor, chunks
from gbs_runner.pipeline.connection import Connection, connect
from gbs_runner.pipeline.demand import Demand, make_demands
from gbs_runner.pipeline.estimate import Estimate, estimate, shortfall
from gbs_runner.pipeline.gate import Bill, Consent, make_bill
from gbs_runner.pipeline.part import Part, embed_for, make_part
from gbs_runner.pipeline.study import Study
from gbs_runner.progress import SILENT, Progress
from gbs_runner.queue.store import Store
from gbs_runner.queue.task import State, digest
from gbs_runner.settings import Record

_REASONS_SHOWN = 5
_GRAPHS_FOR_REJECTION = 20
_AS_RECORDED = "The stored shots were taken at `embedding.scale: dataset`, which stands in for the recipe's scale."


class Misfit(Record):
    graph: str
    reason: str


class PlanSummary(Record):
    """What `plan` prints. Of a sweep it gives the totals, with shared shots counted once, and the last point's rest.

    Attributes:
        new_shots: What a run will draw or collect.
        paid_shots: Those of them that are still to be bought.
    """

    graphs: int
    fit: int
    device: str
    source: str
    points: int
    scale: float | None
    shots_per_graph: int
    shots: int
    jobs: int
    new_shots: int
    paid_shots: int
    seconds: float
    device_seconds: float
    memory: float
    disk: float
    misfits: list[Misfit]
    excluded: list[Excluded]
    obstacles: list[str]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Plan:
    """What `execute` does.

    Attributes:
        parts: One for each of the study's points.
        demands: One for each task, however many parts ask for it.
        budget: The most shots of the whole command.
        misfits: The demands that their device cannot meet, each with the reason.
        too_large: Why the machine is not enough, if it is not.
    """

    study: Study
    parts: list[Part]
    demands: list[Demand]
    notes: list[str]
    bill: Bill
    budget: int | None
    needs: Estimate
    misfits: list[tuple[Demand, str]]
    too_large: str | None

    def refuse(self) -> None:
        """Raise InputError if the plan is known to fail."""
        self.refuse_misfits()
        if reason := self.too_large or self.bill.over(self.budget):
            raise InputError(reason)

    def refuse_misfits(self) -> None:
        if not self.misfits:
            return
        lines = [f"Graph {demand.task.name}: {reason}" for demand, reason in self.misfits[:_REASONS_SHOWN]]
        if len(self.misfits) > 1:
            label = self.misfits[0][0].part.connection.label
            lines.insert(0, f"{len(self.misfits):,} of {len(self.demands):,} graphs cannot run on {label}.")
        if len(self.misfits) > _REASONS_SHOWN:
            lines.append("`gbs-runner plan` lists them all. Nothing was submitted.")
        raise InputError("\n".join(lines))

    def summary(self) -> PlanSummary:
        last = self.parts[len(self.study.swept) - 1]
        graphs, refused = len(last.point.dataset), {demand.task.id for demand, _ in self.misfits}
        drawn = [own for own in self.demands if own.part.point.config.device.draws and own.task.id not in refused]
        misfits = dict.fromkeys((demand.task.name, reason) for demand, reason in self.misfits)
        obstacles = [self.too_large, self.bill.over(self.budget), self.bill.beyond(Consent())]
        if lacking := sum(bool(own.missing) for own in self.demands if not own.part.point.config.device.draws):
            obstacles.append(f"{lacking:,} graphs lack imported shots. Add them with `gbs-runner import`.")
        failures = [part.connection.failure for part in self.parts if part.connection.failure]
        return PlanSummary(
            graphs=graphs,
            fit=max(graphs - len({name for name, _ in misfits}), 0),
            device=last.connection.label,
            source=last.connection.source,
            points=len(self.study.swept),
            scale=last.embedded.shared,
            shots_per_graph=last.shots,
            shots=last.shots * graphs,
            new_shots=sum(demand.missing for demand in drawn),
            paid_shots=self.bill.paid,
            **vars(self.needs),
            misfits=[Misfit(graph=name, reason=reason) for name, reason in misfits],
            excluded=last.point.dataset.excluded,
            obstacles=[obstacle for obstacle in obstacles if obstacle],
            notes=self.notes + [f"The plan is from the target's published facts. {error}" for error in failures[:1]],
        )

    def fingerprint(self, store: Store) -> str | None:
        """A hash of exactly which stored shots the parts use, or None if any are missing."""
        if self.demands and not store.exists:
            return None
        kept = [demand.task for demand in self.demands if demand.keep]
        unkept = [demand.task for demand in self.demands if not demand.keep]
        batches, summaries = store.batches(kept) if kept else {}, store.summarised(unkept) if unkept else set()
        files = []
        for demand in self.demands:
            if not demand.keep:
                if any((demand.task.id, want.recipe) not in summaries for want in demand.wants):
                    return None
                continue
            used = [own for own in batches[demand.task.id] if own.state == State.DONE and own.first_shot < demand.shots]
            stamps = [store.files.stamp(batch) for batch in used]
            if None in stamps or sum(batch.among_first(demand.shots) for batch in used) < demand.shots:
                return None
            files.append(stamps)
        orders = [task.node_modes.tolist() for part in self.parts for task in part.tasks if task.node_modes is not None]
        return digest([[(part.shots, [task.id for task in part.tasks]) for part in self.parts], orders, files])


def plan(
    study: Study,
    store: Store | None,
    *,
    executor: Executor = THREADS,
    progress: Progress = SILENT,
    shared_scale: float | None = None,
    fall_back: bool = True,
    fresh: bool = False,
) -> Plan:
    """Connect, embed, and find what the store lacks.

    Args:
        shared_scale: A fitted model's, for new graphs.
        fall_back: False is for commands that mean the remote device itself.
        fresh: The graphs are new to a model: see `make_tasks`.
    """
    folder = store.folder if store else None
    store = store if store and store.exists else None
    if store and not all(point.config.device.simulates for point in study.points):
        store.recover()
    connections: dict[str, Connection] = {}
    embeddings: dict[object, Embedded] = {}
    paces: dict[str, float] = {}
    parts = []
    for point in study.points:  # the points of a sweep share most of their work
        config = point.config
        if (device := repr((config.device, config.seed))) not in connections:
            connections[device] = connect(config, store, progress, fall_back=fall_back)
        if (key := (point.dataset, repr((config.embedding, config.device)))) not in embeddings:
            embeddings[key] = embed_for(point, connections[device], shared_scale)
        parts.append(replace(make_part(point, connections[device], embeddings[key], store, fresh=fresh), paces=paces))

    # Shots that cannot be drawn again are worth more than the scale that a feature kind would choose for itself.
    may_give_way = all(part.point.config.takes_recipes_scale and not part.connection.simulates for part in parts)
    if store and may_give_way and not _has_shots(parts, store):
        usual = study.changed({"embedding.scale": "dataset"})
        plain = plan(usual, store, executor=executor, progress=progress, fall_back=fall_back)
        if _has_shots(plain.parts, store):
            return replace(plain, notes=[*plain.notes, _AS_RECORDED])

    demands, misfits = make_demands(parts, store), []
    lacking = [demand for demand in demands if demand.missing]
    for demand, verdict in zip(lacking, _verdicts(lacking, executor, progress), strict=True):
        if isinstance(verdict, str):
            misfits.append((demand, verdict))
        else:
            paces[demand.task.id] = verdict / demand.shots
    fitting = [demand for demand in demands if not demand.missing or demand.task.id in paces]
    needs = estimate(parts, fitting, executor.workers, on_disk=folder is not None)
    notes = [*(store.notes if store else ()), *(note for part in parts for note in part.notes)]
    notes += _rejection_notes([demand for demand in fitting if demand.missing]) if folder else []
    budgets = [part.point.config.queue.shot_budget for part in parts]
    budget = min((own for own in budgets if own is not None), default=None)
    bill = make_bill(demands, store)
    return Plan(
        study, parts, demands, list(dict.fromkeys(notes)), bill, budget, needs, misfits, shortfall(needs, folder)
    )


def _has_shots(parts: Sequence[Part], store: Store) -> bool:
    return any(store.batches([task for part in parts for task in part.tasks]).values())


def _verdicts(demands: Sequence[Demand], executor: Executor, progress: Progress) -> list[float | str]:
    """For each demand, the seconds that its shots take on the device, or why it does not fit."""
    found: list[float | str] = []
    with progress.stage("Checking graphs", len(demands)) as advance:
        for connection, own in groupby(demands, lambda demand: demand.part.connection):
            requests = ((demand.task.program, demand.shots) for demand in own)
            pieces = chunks(requests, lambda request: max(request[0].modes ** 2 / 2e5, 0.002))
            # A remote device holds a token and a connection, which stay in this process.
            for verdicts in (executor if connection.simulates else Executor(1)).map(_check, connection.device, pieces):
                found += verdicts
                advance(len(verdicts))
    return found


def _check(device: Device, requests: list[tuple[Program, int]]) -> list[float | str]:
    verdicts: list[float | str] = []
    for program, shots in requests:
        try:
            verdicts.append(device.check(program, shots))
        except DoesNotFitError as error:
            verdicts.append(str(error))
    return verdicts


def _rejection_notes(demands: Sequence[Demand]) -> list[str]:
    """What post-selection throws away, for the slowest of the graphs."""
    selected = sorted((own for own in demands if own.task.program.photons is not None), key=lambda own: -own.pace)
    shares = [
        (device.cost(demand.task.program, demand.shots).acceptance, demand.task.name, demand.task.program.photons)
        for demand in selected[:_GRAPHS_FOR_REJECTION]
        if isinstance(device := demand.part.connection.device, GaussianDevice)
    ]
    if not shares or min(shares)[0] == 1:
        return []
    share, name, photons = min(shares)
    return [
        f"Shots of {photons} photons are found by rejection: graph {name} takes about {1 / share:,.1f} draws for each "
        "shot that is kept. A scale whose mean photons are nearer that total is faster."
    ]

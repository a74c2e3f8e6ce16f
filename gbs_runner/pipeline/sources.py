"""The third stage: the plan's shots, drawn in memory or through the queue, and counted.

A task's shots follow from its identity, so both sources give the same ones.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import cast

from gbs_runner.devices.device import LocalDevice, certificate_for
from gbs_runner.errors import IncompleteRunError, InputError
from gbs_runner.features.table import Tallies, pack, shots_in, unpack
from gbs_runner.optics.shots import Shots
from gbs_runner.parallel import THREADS, Executor
from gbs_runner.pipeline.counting import Drawing, Totals, as_wanted, draw, draw_and_count, merge, orders, turns
from gbs_runner.pipeline.demand import Demand, wants_of
from gbs_runner.pipeline.gate import Consent
from gbs_runner.pipeline.part import Part
from gbs_runner.pipeline.plan import Plan
from gbs_runner.progress import SILENT, Progress
from gbs_runner.queue.overview import Provenance, provenance
from gbs_runner.queue.sample_files import decode
from gbs_runner.queue.store import Store
from gbs_runner.queue.task import Batch, State, Task, gaps, split
lazy from gbs_runner.pipeline.work import Work


@dataclass(frozen=True, eq=False)
class Counts:
    """What was counted for a plan.

    Attributes:
        new_shots: How many this command drew or collected.
        notes: What the plan could not know.
        histories: The provenance of each part whose shots are paid or recorded.
    """

    totals: Totals
    new_shots: int
    notes: list[str] = field(default_factory=list)
    histories: dict[Part, Provenance] = field(default_factory=dict)

    def of(self, part: Part) -> list[Tallies] | None:
        """For each graph, or None if the features are exact."""
        return [self.totals[want.task.id, want.recipe] for want in wants_of(part)] if part.tasks else None

    def provenance(self, part: Part) -> Provenance:
        if part in self.histories:
            return self.histories[part]
        certificate = certificate_for(part.connection.device, (task.program for task in part.tasks))
        return Provenance(retries={}, certificates=[certificate] if certificate else [])


@dataclass(frozen=True)
class InMemory:
    """A simulator's shots, which are counted as they are drawn and then forgotten."""

    executor: Executor = THREADS
    progress: Progress = SILENT

    def count(self, plan: Plan) -> Counts:
        return Counts(self.draw_all(plan.demands), sum(demand.shots for demand in plan.demands))

    def draw_all(
        self, demands: Sequence[Demand], on_whole: Callable[[list[Demand], Totals], None] = lambda *_: None
    ) -> Totals:
        """`on_whole` is told of each demand whose counts are complete."""
        totals: Totals = {}
        by_id, drawn = {demand.task.id: demand for demand in demands}, Counter[str]()
        for _, group in groupby((own for own in demands if own.shots), lambda demand: demand.part.connection):
            work = [
                (demand, Batch(0, demand.task.id, *span, State.QUEUED))
                for demand in group
                for span in split(0, demand.shots, demand.part.batch_size(demand.task))
            ]
            part = work[0][0].part
            shared, items = Drawing(_simulator(part)), map(orders, turns(work, self.executor))
            label, total = f"Sampling on {part.connection.label}", sum(batch.shots for _, batch in work)
            with self.progress.stage(label, total) as advance:
                for outcome in self.executor.map(draw_and_count, shared, items):
                    merge(totals, outcome.totals)
                    for batch in outcome.batches:
                        drawn[batch.task] += batch.shots
                        advance(batch.shots)
                    touched = dict.fromkeys(by_id[batch.task] for batch in outcome.batches)
                    on_whole([demand for demand in touched if drawn[demand.task.id] == demand.shots], totals)
        return totals

    def shots(self, part: Part, index: int) -> Iterator[Shots]:
        """One graph's shots, batch by batch."""
        return self.between(part, part.tasks[index], 0, part.shots)

    def between(self, part: Part, task: Task, start: int, stop: int) -> Iterator[Shots]:
        return self.executor.map(_draw_span, (_simulator(part), task), split(start, stop, part.batch_size(task)))


def _simulator(part: Part) -> LocalDevice:
    if not part.connection.simulates:
        raise InputError(f"Shots of {part.connection.label} must be kept in a job store. Use gbs_runner.run.")
    return cast(LocalDevice, part.connection.device)


def _draw_span(shared: tuple[LocalDevice, Task], span: tuple[int, int]) -> Shots:
    return draw(*shared, *span)


@dataclass(frozen=True)
class Queued:
    """Shots from the store. Those that it lacks are queued, and drawn or bought."""

    store: Store
    executor: Executor = THREADS
    progress: Progress = SILENT
    consent: Consent = field(default_factory=Consent)

    def work(self, plan: Plan) -> Work:
        """The steps of `count`, to be taken one at a time."""
        return Work(plan, self.store, self.executor, self.progress, self.consent)

    def register(self, plan: Plan) -> None:
        """Tell the store that the experiment uses these tasks, so that `clean` spares them."""
        self.work(plan).register()

    def count(self, plan: Plan) -> Counts:
        work = self.work(plan)
        work.enqueue()
        totals = work.count()
        unkept = [demand for demand in plan.demands if not demand.keep]
        for demand in unkept:
            for recipe in demand.summarised:
                totals[demand.task.id, recipe] = unpack(self.store.summary(demand.task.id, recipe) or b"")
        totals |= InMemory(self.executor, self.progress).draw_all(unkept, self._summarise)
        recorded = [part for part in plan.parts if not part.connection.simulates]
        histories = {part: provenance(self.store, [task.id for task in part.tasks]) for part in recorded}
        counts = Counts(totals, work.new_shots + sum(demand.shots for demand in unkept), work.notes, histories)
        selected = [_selection_note(part, counts) for part in recorded if part.kept_total is not None]
        return replace(counts, notes=list(dict.fromkeys(counts.notes + selected)))

    def _summarise(self, whole: list[Demand], totals: Totals) -> None:
        keys = [(demand.task.id, want.recipe) for demand in whole for want in demand.wants]
        self.store.add_summaries([(*key, pack(totals[key])) for key in keys])

    def shots(self, part: Part, index: int) -> Iterator[Shots]:
        """One graph's shots, batch by batch, in the order of its nodes. Nothing is bought or stored.

        Raises:
            IncompleteRunError: Paid or recorded shots are missing or damaged. A simulator's are drawn.
        """
        task, simulates = part.tasks[index], part.connection.simulates
        batches = self.store.batches([task])[task.id] if self.store.exists else []
        done = [batch for batch in batches if batch.state == State.DONE and batch.first_shot < part.shots]
        if not simulates and (missing := sum(stop - start for start, stop in gaps(done, part.shots))):
            remedy = "run" if part.connection.is_paid else "import"
            raise IncompleteRunError(
                f"Graph {task.name} has {part.shots - missing:,} of {part.shots:,} shots from "
                f"{part.connection.label}. Add the rest with `gbs-runner {remedy}`, or lower sampling.shots."
            )
        memory, end = InMemory(self.executor), 0
        for batch in done:
            if (shots := decode(self.store.files.read(batch), batch, task.program.modes)) is None:
                self.store.report_damage(batch)
                if simulates:
                    continue
                raise IncompleteRunError(
                    f"A sample file of graph {task.name} is damaged. Run the experiment to mend it."
                )
            if end < batch.first_shot:
                yield from memory.between(part, task, end, batch.first_shot)
            yield as_wanted(shots, task, batch.among_first(part.shots), part.kept_total)
            end = batch.first_shot + batch.shots
        if end < part.shots:
            yield from memory.between(part, task, end, part.shots)


def _selection_note(part: Part, counts: Counts) -> str:
    kept = [shots_in(tallies) for tallies in counts.of(part) or ()]
    if not min(kept):
        raise InputError(
            f"None of the {part.shots:,} shots of graph {part.tasks[kept.index(0)].name} has exactly "
            f"{part.kept_total} photons. The shots are kept: choose another sampling.photons, or leave it out."
        )
    return (
        f"Of each graph's {part.shots:,} shots, {min(kept):,} to {max(kept):,} have exactly {part.kept_total} photons "
        "and are used."
    )


type Source = InMemory | Queued


def execute(plan: Plan, source: Source) -> Counts:
    """Draw exactly what the plan lacks, and count. Whatever is known to fail is refused before the first shot."""
    plan.refuse()
    return source.count(plan)

"""What all the points of a study ask of each task. A shot that several need is drawn once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gbs_runner.features.kind import FeatureKind
from gbs_runner.graphs.graph import Graph
from gbs_runner.pipeline.part import Part
from gbs_runner.queue.store import Store
from gbs_runner.queue.task import Batch, State, Task, digest


class Want(NamedTuple):
    """A count of a task's first shots.

    Attributes:
        recipe: A hash of the rest, but for the task's id.
        total: Count only the shots with so many photons.
    """

    recipe: str
    task: Task
    kind: FeatureKind
    graph: Graph
    shots: int
    total: int | None


@dataclass(frozen=True, eq=False)
class Demand:
    """A task, and where it stood when it was planned.

    Attributes:
        part: The first that asks for it, whose device and queue settings serve.
        wants: The counts to make.
        summarised: The recipes of those that the store holds already, where the shots are not kept.
        keep: Its shots go into the store.
        stored: How many of the `shots` the store has.
        damaged: Batches that are marked as done, and whose files are gone or cut.
    """

    task: Task
    part: Part
    wants: list[Want]
    summarised: list[str]
    keep: bool
    shots: int
    stored: int
    damaged: list[Batch]

    @property
    def missing(self) -> int:
        return self.shots - self.stored

    @property
    def pace(self) -> float:
        """The seconds that a shot takes on the device."""
        return self.part.paces.get(self.task.id, 0.0)


def wants_of(part: Part) -> Iterator[Want]:
    for task, graph in zip(part.tasks, part.embedded.graphs, strict=False):  # exact features have no tasks
        recipe = part.kind.key(graph, part.shots)
        if not part.connection.simulates:
            recipe = digest([recipe, part.kept_total, None if task.node_modes is None else task.node_modes.tolist()])
        yield Want(recipe, task, part.kind, graph, part.shots, part.kept_total)


def make_demands(parts: Sequence[Part], store: Store | None) -> list[Demand]:
    first: dict[str, tuple[Task, Part]] = {}
    wants: dict[str, dict[str, Want]] = {}
    kept: set[str] = set()
    for part in parts:
        for want in wants_of(part):
            first.setdefault(want.task.id, (want.task, part))
            wants.setdefault(want.task.id, {})[want.recipe] = want
        if part.point.config.sampling.keep_samples:
            kept.update(task.id for task in part.tasks)
    tasks = [task for task, _ in first.values()]
    batches = store.batches([task for task in tasks if task.id in kept]) if store else {}
    summaries = store.summarised([task for task in tasks if task.id not in kept]) if store else set()

    demands = []
    for task, part in first.values():
        summarised = [recipe for recipe in wants[task.id] if (task.id, recipe) in summaries]
        lacking = [want for recipe, want in wants[task.id].items() if recipe not in summarised]
        shots = max((want.shots for want in lacking), default=0)
        done = [batch for batch in batches.get(task.id, ()) if batch.state == State.DONE and batch.first_shot < shots]
        damaged = [batch for batch in done if store and store.files.stamp(batch) is None]
        stored = sum(batch.among_first(shots) for batch in done) - sum(batch.among_first(shots) for batch in damaged)
        demands.append(Demand(task, part, lacking, summarised, task.id in kept, shots, stored, damaged))
    return demands

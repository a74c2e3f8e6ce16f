"""One point of a study as tasks on its device."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from gbs_runner.config.models import Config
from gbs_runner.devices.program import Program
from gbs_runner.embedding import Embedded, embed
from gbs_runner.features.histograms import shots_needed
from gbs_runner.features.kind import FeatureKind
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.values import listed
from gbs_runner.optics.noise import Noise
from gbs_runner.pipeline.connection import Connection, importing_from
from gbs_runner.pipeline.study import Point
from gbs_runner.queue.identity import find_tasks, make_tasks
from gbs_runner.queue.store import Store
from gbs_runner.queue.task import IMPORTS, Task
from gbs_runner.text import graphs_text

_LOCAL_BATCH_SECONDS = 0.25  # which bounds a bright state's memory, and the wait for Ctrl-C
_COUNTS_A_RESULT = 2**23  # a remote result is dense, and several are in memory at once


@dataclass(frozen=True, eq=False)
class Part:
    """What a plan does for one point.

    Attributes:
        kind: The features, with the choices that hold for the whole dataset.
        tasks: One for each graph, or none where the features are exact.
        shots: For each graph.
        paces: The seconds that a shot takes on the device, by the id of each task that lacks shots.
    """

    point: Point
    connection: Connection
    embedded: Embedded
    kind: FeatureKind
    tasks: list[Task]
    shots: int
    notes: list[str]
    paces: Mapping[str, float] = field(default_factory=dict)

    @property
    def noise(self) -> Noise:
        return self.connection.profile.noise

    @property
    def programs(self) -> list[Program]:
        """One for each graph, with the modes in the order of its nodes."""
        return _programs(self.embedded, self.point.config, self.connection)

    @property
    def kept_total(self) -> int | None:
        """The photons of the shots that count, where the device cannot select them itself."""
        return None if self.connection.simulates else self.point.config.sampling.photons

    def batch_size(self, task: Task) -> int:
        """The most shots in one batch."""
        most = self.point.config.queue.shots_per_job
        if not self.connection.simulates:
            return max(min(most, _COUNTS_A_RESULT // max(task.program.modes, 1)), 1)
        return min(most, max(int(_LOCAL_BATCH_SECONDS / max(self.paces.get(task.id, 0), 1e-9)), 16))


def embed_for(point: Point, connection: Connection, shared_scale: float | None) -> Embedded:
    """The graphs at the scales of the config, or at those that the device's squeezers dictate."""
    config, graphs, settings = point.config, point.dataset.graphs, point.config.embedding

    def fixed_scale(graph: Graph) -> float | None:
        return connection.device.fixed_scale(_program(graph, 1.0, config, connection))

    left_to_device = settings.scale in (None, "device") and settings.mean_photons is None
    if left_to_device and fixed_scale(graphs[0]) is not None:
        embedded = embed(graphs, settings.model_copy(update={"scale": "dataset"}))
        return replace(embedded, scales=np.array([fixed_scale(graph) for graph in embedded.graphs]), shared=None)
    return embed(graphs, settings, shared_scale)


def make_part(point: Point, connection: Connection, embedded: Embedded, store: Store | None, *, fresh: bool) -> Part:
    """Imported simulations serve only while no graph has a recording, so the two are never mixed."""
    if store and connection.is_imported:
        for drawer in IMPORTS:
            part = part_on(point, importing_from(connection, drawer), embedded, store, fresh=fresh)
            if any(store.batches(part.tasks).values()):
                return part
    return part_on(point, connection, embedded, store, fresh=fresh)


def part_on(point: Point, connection: Connection, embedded: Embedded, store: Store | None, *, fresh: bool) -> Part:
    config, graphs, profile = point.config, point.dataset.graphs, connection.profile
    # A remote device's noise is known only now.
    config.features.check(profile.noise, config.device.detector, embedded.displacement, config.sampling.photons)
    kind = config.features.fitted(embedded, profile.noise)
    notes = [*connection.notes, *_embedding_notes(embedded, config), *kind.notes(graphs)]
    if kind.exact:
        return Part(point, connection, embedded, kind, [], 0, notes)
    tasks = make_tasks([graph.name for graph in graphs], _programs(embedded, config, connection), profile, fresh=fresh)
    if not connection.simulates:
        tasks = find_tasks(store, tasks, [graph.node_names for graph in graphs], profile, fresh=fresh)
    return Part(point, connection, embedded, kind, tasks, _shots(config, kind, tasks, store), notes)


def _shots(config: Config, kind: FeatureKind, tasks: list[Task], store: Store | None) -> int:
    sampling = config.sampling
    if sampling.shots:
        return sampling.shots
    if not (sampling.epsilon or sampling.delta):
        if not config.device.draws:  # alike for all, so that noise tells nothing of a class
            recorded = store.batches(tasks).values() if store else ()
            return min((sum(batch.shots for batch in batches) for batches in recorded), default=0) or 1
        if usual := kind.usual_shots():
            return usual
    return shots_needed(kind.bins(), sampling.epsilon or 0.05, sampling.delta or 0.05)


def _programs(embedded: Embedded, config: Config, connection: Connection) -> list[Program]:
    pairs = zip(embedded.graphs, embedded.scales.tolist(), strict=True)
    return [_program(graph, scale, config, connection) for graph, scale in pairs]


def _program(graph: Graph, scale: float, config: Config, connection: Connection) -> Program:
    """With c rounded as in the task's identity, so that one identity always means the same shots."""
    rounded, photons = float(f"{scale:.12g}"), config.sampling.photons if connection.simulates else None
    displacement, detector = config.embedding.displacement, config.device.detector
    return Program(graph.nodes, graph.edges, graph.weights, rounded, displacement, detector, photons)


def _embedding_notes(embedded: Embedded, config: Config) -> list[str]:
    settings, notes = config.embedding, []
    if embedded.capped.any() and not settings.caps_routinely:
        names = [embedded.graphs[index].name for index in np.flatnonzero(embedded.capped)]
        notes.append(
            f"{graphs_text(len(names))} ({listed(names, 3)}) would be too bright at c = {embedded.shared:.4g}, "
            f"and got a lower scale: {settings.fraction:g} over the spectral radius."
        )
    if settings.mean_photons and (dark := [graph.name for graph in embedded.graphs if not len(graph.edges)]):
        notes.append(f"With no edge to squeeze, {graphs_text(len(dark))} ({listed(dark, 3)}) got no photon pairs.")
    return notes

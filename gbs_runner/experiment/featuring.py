"""From a workload to its features, a few batches at a time."""

import hashlib
from collections.abc import Iterator
from typing import cast

from gbs_runner.devices.device import LocalDevice
from gbs_runner.errors import IncompleteRunError
from gbs_runner.experiment.workload import Workload
from gbs_runner.features import sampled, table
from gbs_runner.features.exact import exact_features
from gbs_runner.features.settings import FeatureSettings
from gbs_runner.features.table import Features, Tallies
from gbs_runner.graphs.graph import Graph
from gbs_runner.optics.shots import Shots
from gbs_runner.queue import sample_files
from gbs_runner.queue.executors import chunks
from gbs_runner.queue.local_runner import batch_weight, draw
from gbs_runner.queue.task import Batch, Task, digest


def make_features(workload: Workload, conditional: bool | None = None) -> Features:
    """Draw whatever shots are missing, and count. `conditional` is a fitted model's, for exact features."""
    config, workspace = workload.config, workload.workspace
    if config.features.exact:
        with workspace.progress.stage("Exact features"):
            loss = workload.connection.profile.loss or 0.0
            features = exact_features(workload.embedded, config.features, loss, workspace.executor.map, conditional)
        if features.conditional:
            workspace.note(
                f"The graphs are so bright that shots of up to {config.features.max_photons} photons all but vanish, "
                "so the features are probabilities given such a shot."
            )
        return features
    tallies = _from_store(workload) if config.sampling.keep_samples else _without_samples(workload)
    return sampled.sampled_features(tallies, config.features)


def fill_store(workload: Workload) -> None:
    workload.enqueue()
    workload.work()
    workload.require_complete()


def _from_store(workload: Workload) -> list[Tallies]:
    workspace, store = workload.workspace, workload.workspace.store
    for _ in range(2):
        fill_store(workload)
        stored = store.batches(workload.tasks, workload.shots).values()
        items = (
            (index, graph, batch, store.files.read(batch))
            for index, (graph, batches) in enumerate(zip(workload.dataset.graphs, stored, strict=True))
            for batch in batches
        )
        pieces = chunks(items, lambda item: batch_weight(item[2].shots, workload.shots))
        totals = sampled.Totals(workload.shots)
        damaged = []
        with workspace.progress.stage("Counting features", workload.shots * len(workload.tasks)) as advance:
            for results in workspace.executor.map(_count_stored, (workload.config.features, workload.shots), pieces):
                for index, batch, tallies in results:
                    if tallies is None:
                        damaged.append(batch)
                    else:
                        totals.add(index, tallies)
                    advance(min(batch.shots, workload.shots - batch.first_shot))
        if not damaged:
            return [totals.finished[index] for index in range(len(workload.tasks))]
        report_damage(workload, damaged)
    raise IncompleteRunError(f"Sample files in {store.files.folder} are damaged again. Check its disk.")


def report_damage(workload: Workload, damaged: list[Batch]) -> None:
    store, source = workload.workspace.store, workload.connection.profile.source
    with store.transaction():
        for batch in damaged:
            store.report_damage(batch, source)
    remedy = {"simulator": "are drawn again", "imported": "must be imported again"}.get(source, "are downloaded again")
    workload.workspace.note(
        f"{len(damaged):,} sample files were damaged or missing, such as "
        f"{store.files.path(damaged[0].task, damaged[0].first_shot)}. Only those batches {remedy}.",
        at_once=True,
    )


def _count_stored(
    shared: tuple[FeatureSettings, int], items: list[tuple[int, Graph, Batch, bytes]]
) -> list[tuple[int, Batch, Tallies | None]]:
    settings, wanted = shared
    results = []
    for index, graph, batch, data in items:
        shots = sample_files.decode(data, batch, graph.nodes)
        used = None if shots is None else shots.between(0, wanted - batch.first_shot)
        results.append((index, batch, None if used is None else sampled.count(graph, used, settings)))
    return results


def shots_of(workload: Workload, index: int) -> Iterator[Shots]:
    """One graph's shots, batch by batch. The store must hold them all, unless the experiment keeps none."""
    store, task = workload.workspace.store, workload.tasks[index]
    if not workload.config.sampling.keep_samples:
        device, size = cast(LocalDevice, workload.connection.device), workload.batch_sizes([task])[0]
        for first in range(0, workload.shots, size):
            yield draw(device, task, first, min(size, workload.shots - first))
        return
    for batch in store.batches([task], workload.shots)[task.id]:
        shots = sample_files.decode(store.files.read(batch), batch, task.program.modes)
        if shots is None:
            report_damage(workload, [batch])
            raise IncompleteRunError(f"A sample file of graph {task.name} is damaged. Run the experiment to mend it.")
        yield shots.between(0, workload.shots - batch.first_shot)


def _without_samples(workload: Workload) -> list[Tallies]:
    """Count shots as they are drawn, and store only the counts."""
    workspace, store, settings = workload.workspace, workload.workspace.store, workload.config.features
    tasks, graphs, wanted = workload.tasks, workload.dataset.graphs, workload.shots
    recipe = digest([settings.model_dump(), wanted, sampled.VERSION])
    recipes = [recipe + (_labels_digest(graph) if settings.kind == "labelled" else "") for graph in graphs]
    totals = sampled.Totals(wanted)
    for index, task in enumerate(tasks):
        if summary := store.summary(task.id, recipes[index]):
            totals.finished[index] = table.unpack(summary)
    lacking = [index for index in range(len(tasks)) if index not in totals.finished]
    sizes = workload.batch_sizes([tasks[index] for index in lacking])
    store.add_tasks([tasks[index] for index in lacking], workload.connection.profile.source, workspace.name)
    items = (
        (index, graphs[index], tasks[index], first, min(size, wanted - first))
        for index, size in zip(lacking, sizes, strict=True)
        for first in range(0, wanted, size)
    )
    pieces = chunks(items, lambda item: batch_weight(item[4], wanted))
    shared = cast(LocalDevice, workload.connection.device), settings
    with workspace.progress.stage(f"Sampling on {workload.connection.label}", wanted * len(lacking)) as advance:
        for results in workspace.executor.map(_draw_and_count, shared, pieces):
            whole = [index for index, tallies in results if totals.add(index, tallies)]
            store.add_summaries(
                (tasks[index].id, recipes[index], table.pack(totals.finished[index])) for index in whole
            )
            workspace.new_shots += wanted * len(whole)
            advance(wanted * len(whole))
    return [totals.finished[index] for index in range(len(tasks))]


def _draw_and_count(
    shared: tuple[LocalDevice, FeatureSettings], items: list[tuple[int, Graph, Task, int, int]]
) -> list[tuple[int, Tallies]]:
    device, settings = shared
    return [
        (index, sampled.count(graph, draw(device, task, first, shots), settings))
        for index, graph, task, first, shots in items
    ]


def _labels_digest(graph: Graph) -> str:
    labels = [None if own is None else own.tolist() for own in (graph.node_labels, graph.edge_labels)]
    return hashlib.sha256(repr(labels).encode()).hexdigest()[:16]

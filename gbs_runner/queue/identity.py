"""Which task each program is.

A simulator's task follows from its program alone. A paid or recorded one is first looked for in the store, so that it
is found again after the rows of its file have been reordered.
"""

import hashlib
import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from gbs_runner.devices.device import Profile
from gbs_runner.devices.program import Program, describe_per_mode
from gbs_runner.queue.store import Anchored, Store
from gbs_runner.queue.task import SIMULATOR, Anchor, Task, canonical, digest

_SAME_SCALE = 1e-9  # a scale that is fitted to graphs rounds differently when their nodes are numbered anew


def make_tasks(
    names: Sequence[str], programs: Sequence[Program], profile: Profile, *, fresh: bool = False
) -> list[Task]:
    """One task for each program. Copies of a program are told apart, so that they share no shot noise.

    Args:
        fresh: For graphs that a model has not learnt from. Copies are one task, so that a graph's shots do not depend
            on its company, and a simulator's shots are others than any that training saw.
    """
    if fresh:
        copy = "fresh" if profile.source == SIMULATOR else 0
        return [_task(name, own, own.describe(), profile, copy) for name, own in zip(names, programs, strict=True)]
    copies: Counter[object] = Counter()
    tasks = []
    for name, program in zip(names, programs, strict=True):
        described = program.describe()
        graph = described["modes"], described["adjacency"]
        tasks.append(_task(name, program, described, profile, copies[graph]))
        copies[graph] += 1
    return tasks


def _task(name: str, program: Program, described: dict[str, object], profile: Profile, copy: int | str) -> Task:
    device = {"source": profile.source, **profile.identity}
    identity = {"program": described, "device": device, "copy": copy}
    family = digest([[described["modes"], described["adjacency"]], device, copy])
    return Task(digest(identity), canonical(identity), family, name, profile.source, program)


def find_tasks(
    store: Store | None,
    plain: Sequence[Task],
    node_names: Sequence[Sequence[str] | None],
    profile: Profile,
    *,
    fresh: bool = False,
) -> list[Task]:
    """The `plain` tasks of `make_tasks`, each with its anchor, or in its place the stored task of the same graph."""
    orders = [_by_name(task.program.modes, names) for task, names in zip(plain, node_names, strict=True)]
    tasks = [
        replace(task, anchor=_anchor(task.program, names, order, profile))
        for task, names, order in zip(plain, node_names, orders, strict=True)
    ]
    if store is None:
        return tasks
    stored = store.anchored([task.anchor.graph for task in tasks if task.anchor])
    from_format_1 = store.unanchored_names(tasks)
    found = {index: task for index, task in enumerate(tasks) if from_format_1.get(task.id) == task.name}
    taken = set() if fresh else {task.id for task in found.values()}

    # Copies of a graph keep their own shots by name. Only then do the rest share out what is left.
    for by_name in (False,) if fresh else (True, False):
        for index, task in enumerate(tasks):
            if index in found or task.anchor is None:
                continue
            for other in stored.get(task.anchor.graph, ()):
                free = other.id not in taken and (not by_name or other.name == task.name)
                if free and same_embedding(other.anchor, task.anchor):
                    found[index] = _as_stored(task, other, orders[index])
                    taken.update([] if fresh else [other.id])
                    break

    copies: defaultdict[object, Iterator[int]] = defaultdict(count)
    for index, task in enumerate(tasks):
        if index not in found and not fresh:
            described = task.program.describe()
            numbers = copies[described["modes"], described["adjacency"]]
            others = (_task(task.name, task.program, described, profile, copy) for copy in numbers)
            found[index] = replace(next(other for other in others if other.id not in taken), anchor=task.anchor)
    return [found.get(index, task) for index, task in enumerate(tasks)]


def same_embedding(first: Anchor, second: Anchor) -> bool:
    return first.setting == second.setting and math.isclose(first.scale, second.scale, rel_tol=_SAME_SCALE)


def _by_name(modes: int, names: Sequence[str] | None) -> np.ndarray:
    return np.arange(modes) if names is None else np.argsort(np.array(names, str), kind="stable")


def _anchor(program: Program, names: Sequence[str] | None, order: np.ndarray, profile: Profile) -> Anchor:
    own = permuted(program, order)
    # In single precision, since a product of weights rounds differently in another order.
    entries = hashlib.sha256(own.edges.astype("<i4").tobytes() + own.weights.astype("<f4").tobytes()).hexdigest()
    graph = digest([own.modes, entries, names and sorted(names), profile.source, profile.identity])
    setting = digest([describe_per_mode(own.displacement), own.detector])
    return Anchor(graph, setting, program.scale, canonical(order.tolist()))


def permuted(program: Program, order: np.ndarray) -> Program:
    """The program whose mode i is this one's mode `order[i]`."""
    edges = np.sort(np.argsort(order)[program.edges], axis=1).astype(np.int32)
    rows = np.lexsort((edges[:, 1], edges[:, 0]))
    displacement = program.displacement
    if isinstance(displacement, tuple):
        displacement = tuple(displacement[mode] for mode in order)
    return replace(program, edges=edges[rows], weights=program.weights[rows], displacement=displacement)


def _as_stored(task: Task, stored: Anchored, order: np.ndarray) -> Task:
    node_modes = np.empty(len(order), np.int64)
    node_modes[order] = json.loads(stored.anchor.modes)
    program = replace(permuted(task.program, np.argsort(node_modes)), scale=stored.anchor.scale)
    return Task(stored.id, stored.identity, stored.family, task.name, task.source, program, node_modes, stored.anchor)

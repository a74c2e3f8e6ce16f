"""What a worker does with a turn: draw or decode some batches, and count them while they are in memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gbs_runner.devices.device import DoesNotFitError, LocalDevice
from gbs_runner.features.table import Tallies, add
from gbs_runner.optics.shots import Shots
from gbs_runner.parallel import Executor, chunks
from gbs_runner.pipeline.demand import Demand, Want
from gbs_runner.queue.cluster import seconds_a_turn
from gbs_runner.queue.sample_files import SampleFiles, decode, encode
from gbs_runner.queue.task import Batch, Task

type Totals = dict[tuple[str, str], Tallies]
"""Counts, by the task's id and the recipe."""

_SECONDS_A_SHOT = 5e-8  # to count, and to encode or decode
_SECONDS_A_BATCH = 1e-3
_TURNS_A_WORKER = 4  # at least, so that the last turn keeps nobody waiting for long


class Order(NamedTuple):
    """Batches of one task. `files` holds their bytes, if they are to be read."""

    task: Task
    wants: list[Want]
    batches: list[Batch]
    files: Sequence[bytes] = ()


class Outcome(NamedTuple):
    """`unwritten` has the drawn batches whose files are yet to be written, with their bytes.

    Dask sends arrays uncopied.
    """

    batches: list[Batch]
    totals: Totals
    unwritten: list[tuple[Batch, np.ndarray]]
    damaged: list[Batch]


def turns(work: Sequence[tuple[Demand, Batch]], executor: Executor) -> Iterator[list[tuple[Demand, Batch]]]:
    """The batches, in runs that are worth handing out."""

    def seconds(item: tuple[Demand, Batch]) -> float:
        demand, batch = item
        return _SECONDS_A_BATCH + batch.shots * (_SECONDS_A_SHOT + (0 if batch.bytes else demand.pace))

    share = sum(map(seconds, work)) / (_TURNS_A_WORKER * executor.workers)
    turn = min(seconds_a_turn(executor), max(share, 10 * _SECONDS_A_BATCH))
    return chunks(work, lambda item: seconds(item) / turn)


def orders(turn: Iterable[tuple[Demand, Batch]]) -> list[Order]:
    by_demand = groupby(turn, lambda item: item[0])
    return [Order(demand.task, demand.wants, [batch for _, batch in own]) for demand, own in by_demand]


def merge(totals: Totals, more: Totals) -> None:
    for key, tallies in more.items():
        totals[key] = add(totals.get(key), tallies)


def draw(device: LocalDevice, task: Task, first_shot: int, shots: int) -> Shots:
    try:
        return device.draw(task.job(first_shot, shots))
    except DoesNotFitError as error:
        raise DoesNotFitError(f"Graph {task.name}: {error}") from None


def as_wanted(shots: Shots, task: Task, most: int, total: int | None) -> Shots:
    """Of the first `most` shots, those with this total, with their modes in the order of the nodes."""
    shots = shots if most >= len(shots) else shots.between(0, most)
    return task.to_nodes(shots if total is None else shots.with_total(total))


class Drawing(NamedTuple):
    """`keep` asks for the batches' files. A worker writes them to `files` if it is given, and else sends them back."""

    device: LocalDevice
    keep: bool = False
    files: SampleFiles | None = None


def draw_and_count(drawing: Drawing, turn: list[Order]) -> Outcome:
    outcome = Outcome([], {}, [], [])
    for order in turn:
        for batch in order.batches:
            shots = draw(drawing.device, order.task, batch.first_shot, batch.shots)
            data = encode(shots, batch.task, batch.first_shot) if drawing.keep else b""
            _count(outcome, order, batch._replace(bytes=len(data)), shots)
            if drawing.files:
                drawing.files.write_simulated(batch, memoryview(data))
            elif drawing.keep:
                outcome.unwritten.append((batch, np.frombuffer(data, np.uint8)))
    return outcome


def read_and_count(_: None, turn: list[Order]) -> Outcome:
    outcome = Outcome([], {}, [], [])
    for order in turn:
        for batch, data in zip(order.batches, order.files, strict=True):
            if (shots := decode(data, batch, order.task.program.modes)) is None:
                outcome.damaged.append(batch)
            else:
                _count(outcome, order, batch, shots)
    return outcome


def _count(outcome: Outcome, order: Order, batch: Batch, shots: Shots) -> None:
    outcome.batches.append(batch)
    for want in order.wants:
        if most := batch.among_first(want.shots):
            tallies = want.kind.count(want.graph, as_wanted(shots, want.task, most, want.total))
            merge(outcome.totals, {(batch.task, want.recipe): tallies})

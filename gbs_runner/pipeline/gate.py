"""The one place that decides whether shots may be bought. Only what has passed it is ever queued."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from gbs_runner.errors import InputError
from gbs_runner.graphs.values import listed
from gbs_runner.pipeline.demand import Demand
from gbs_runner.queue.database import AMONG
from gbs_runner.queue.identity import same_embedding
from gbs_runner.queue.store import Store
from gbs_runner.queue.task import SIMULATOR, SPENT, Anchor, Task, canonical
from gbs_runner.text import graphs_text

_IS_PAID = f"EXISTS (SELECT 1 FROM batches WHERE batches.task = tasks.id AND state {AMONG})"


@dataclass(frozen=True)
class Consent:
    """What the user has agreed to.

    Attributes:
        pay: To buy the shots that are missing.
        pay_again: Even for graphs that have been, or may have been, paid for before.
    """

    pay: bool = True
    pay_again: bool = False


@dataclass(frozen=True)
class Bill:
    """What a whole command would cost, as the store stands.

    Attributes:
        new: The shots that no job has been sent for, on any device.
        paid: Those of them that cost money, and `devices` says where.
        total: The new shots, and all that these tasks have had before.
        again: The graphs that were paid for under another embedding, with the shots that they would cost now.
        doubts: Sample files that were found with no receipt, beside which more may have been bought.
    """

    tasks: int
    new: int
    paid: int
    total: int
    devices: str
    again: list[tuple[str, int]]
    doubts: list[str]

    def over(self, budget: int | None) -> str | None:
        if budget is None or not self.new or self.total <= budget:
            return None
        return (
            f"The experiment would cost {self.total:,} shots in all, and queue.shot_budget is {budget:,}. Nothing new "
            f"was submitted. Raise the budget, or lower sampling.shots to {budget // self.tasks:,}."
        )

    def beyond(self, consent: Consent) -> str | None:
        if self.paid and not consent.pay:
            return (
                f"This would buy {self.paid:,} shots on {self.devices}. Nothing was submitted. "
                "Agree to that with --pay (in Python, pay=True)."
            )
        if self.again and not consent.pay_again:
            return (
                f"{graphs_text(len(self.again))} ({listed([name for name, _ in self.again], 3)}) had been sampled on "
                f"{self.devices} with another scale, displacement, detector or order of nodes, and this would pay "
                f"for {sum(shots for _, shots in self.again):,} shots of them again. Restore what was changed (a "
                "dataset-wide scale moves when graphs are added: give it as a number), or go on with --pay-again."
            )
        if self.paid and self.doubts and not consent.pay_again:
            return (
                f"The store was rebuilt from files such as {self.doubts[0]}, which do not say what else was paid for, "
                f"and this would buy {self.paid:,} shots on {self.devices}. Restore store.sqlite from a backup, or "
                "look at the device for jobs that were never collected, and go on with --pay-again."
            )
        return None


def make_bill(demands: Sequence[Demand], store: Store | None) -> Bill:
    demands = [demand for demand in demands if demand.part.point.config.device.draws]
    batches = store.batches([demand.task for demand in demands if demand.keep]) if store else {}
    new, total = {}, 0
    for demand in demands:
        spent = [batch for batch in batches.get(demand.task.id, ()) if batch.state in SPENT]
        new[demand] = demand.shots - sum(batch.among_first(demand.shots) for batch in spent)
        total += new[demand] + sum(batch.shots for batch in spent)
    paid = [demand for demand in demands if demand.part.connection.is_paid and new[demand]]
    again, doubts = [], []
    if store and paid:
        # The embeddings of one sweep were asked for together, and a task with batches has passed here before.
        unsampled, asked = [own for own in paid if not batches[own.task.id]], set(batches)
        repeats = _paid_otherwise(store, [own.task for own in unsampled], asked)
        repeats |= _paid_in_another_order(store, unsampled, asked)
        again = [(demand.task.name, new[demand]) for demand in paid if demand.task.id in repeats]
        doubts = [file for (file,) in store.rows("SELECT file FROM doubts WHERE NOT settled")]
    devices = " and ".join(dict.fromkeys(demand.part.connection.label for demand in paid))
    return Bill(len(demands), sum(new.values()), sum(new[demand] for demand in paid), total, devices, again, doubts)


def _paid_otherwise(store: Store, tasks: Sequence[Task], asked: set[str]) -> set[str]:
    """The ids of the tasks whose graph has been paid for under an embedding that is not among the `asked` tasks."""
    spent = json.dumps(SPENT)
    query = f"SELECT id, family FROM tasks WHERE family {AMONG} AND {_IS_PAID}"
    rows = store.rows(query, (json.dumps([task.family for task in tasks]), spent))
    families = {family for task, family in rows if task not in asked}
    anchors = defaultdict(list)
    query = f"SELECT id, {', '.join(Anchor._fields)} FROM anchors JOIN tasks ON id = task WHERE graph {AMONG}"
    graphs = json.dumps([task.anchor.graph for task in tasks if task.anchor])
    for task, *fields in store.rows(f"{query} AND {_IS_PAID}", (graphs, spent)):
        if task not in asked:
            anchors[fields[0]].append(Anchor(*fields))

    def is_repeat(task: Task) -> bool:
        own = task.anchor
        return task.family in families or bool(own and not all(same_embedding(own, old) for old in anchors[own.graph]))

    return {task.id for task in tasks if is_repeat(task)}


def _paid_in_another_order(store: Store, demands: Sequence[Demand], asked: set[str]) -> set[str]:
    """The ids of the tasks that may have been paid for in format 1, before their rows were reordered.

    That format kept no names of nodes, so only the graph's name, its size and its device tell.
    """

    def outline(name: str, identity: str) -> str:
        described = json.loads(identity)
        return canonical([name, described["program"]["modes"], described["device"]])

    query = "SELECT id, name, identity FROM tasks WHERE source != ? AND identity != ''"
    rows = store.rows(
        f"{query} AND id NOT IN (SELECT task FROM anchors) AND {_IS_PAID}", (SIMULATOR, json.dumps(SPENT))
    )
    stored = {outline(name, identity) for task, name, identity in rows if task not in asked}
    named = (own.task for own in demands if any(want.graph.node_names for want in own.wants))
    return {task.id for task in named if outline(task.name, task.identity) in stored}


def admit(demands: Sequence[Demand], budget: int | None, store: Store, consent: Consent) -> None:
    """Queue the missing shots of all the demands, whose tasks are in the store, or raise InputError and queue none."""
    with store.transaction():
        bill = make_bill(demands, store)
        if reason := bill.over(budget) or bill.beyond(consent):
            raise InputError(reason)
        if bill.doubts:
            store.rows("UPDATE doubts SET settled = 1")
        lacking = [own for own in demands if own.keep and own.missing and own.part.point.config.device.draws]
        store.enqueue([(demand.task, demand.shots, demand.part.batch_size(demand.task)) for demand in lacking])

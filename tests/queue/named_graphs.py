"""Experiments on edge lists with named nodes, whose rows can be put in any order."""

import random
from pathlib import Path

import yaml

from gbs_runner.config.loading import load_config
from gbs_runner.optics.shots import Shots
from gbs_runner.pipeline.plan import plan
from gbs_runner.pipeline.sources import Queued
from gbs_runner.pipeline.study import prepare
from gbs_runner.queue.store import Store
from tests.experiments import QUICK_QUEUE

REMOTE = {"kind": "xanadu", "target": "gaussian"}
_KITE = [("a", "b"), ("b", "c"), ("a", "c"), ("c", "tail")]
EDGES = {"kite": _KITE, "twin": _KITE, "star": [("hub", "x"), ("hub", "y"), ("hub", "z")]}


def write_named(folder, graphs, order, **blocks):
    """Write `e.yaml` and its edge list, with the rows and their ends shuffled by the seed `order`."""
    rng = random.Random(order)
    rows = [",".join([graph, *rng.sample(edge, 2)]) for graph in graphs for edge in EDGES[graph]]
    rng.shuffle(rows)
    folder.mkdir(exist_ok=True)
    (folder / "edges.csv").write_text("\n".join(["graph,source,target", *rows, ""]))
    usual = {
        "dataset": {"source": "edges.csv"},
        "embedding": {"scale": 0.3},
        "device": REMOTE,
        "sampling": {"shots": 60},
        "queue": QUICK_QUEUE | {"shots_per_job": 30, "settle_seconds": 0.02},
    }
    (folder / "e.yaml").write_text(yaml.safe_dump(usual | blocks))
    return folder / "e.yaml"


def study_of(config, *overrides):
    return prepare(load_config(config, overrides), config.stem, str(config), folds=False)


def shots_by_name(config, jobs, *overrides):
    """The stored counts, as a list for each graph's name and each node's."""
    with Store(Path(jobs)) as store:
        (part,) = plan(study_of(config, *overrides), store).parts
        found = {}
        for index, graph in enumerate(part.point.dataset.graphs):
            counts = Shots.join(list(Queued(store).shots(part, index))).to_dense()
            found[graph.name] = dict(zip(graph.node_names, counts.T.tolist(), strict=True))
        return found

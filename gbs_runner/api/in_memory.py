"""The pipeline's plan for graphs and settings that a caller holds, with no file and no store."""

from typing import Any

import numpy as np

from gbs_runner.config.models import Config
from gbs_runner.errors import InputError
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.graphs.graph import Graph
from gbs_runner.parallel import THREADS, Executor
from gbs_runner.pipeline.plan import Plan, plan
from gbs_runner.pipeline.study import Point, Study


def plan_for(graphs: list[Graph], config: Config, executor: Executor = THREADS, **options: Any) -> Plan:
    """`options` are those of `plan`."""
    if not graphs:
        raise InputError("The sequence of graphs is empty. Give at least one graph.")
    name = config.dataset.source
    return plan(Study(name, config, [Point(config, Dataset(name, graphs))]), None, executor=executor, **options)


def stream_of(seed: Any) -> int:
    """A 64-bit key from an integer, a NumPy generator, or None for a fresh one."""
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31, size=4)
    try:
        return int(np.random.default_rng(seed).integers(2**64, dtype=np.uint64))
    except TypeError, ValueError:
        raise InputError(
            f"The seed is {seed!r}. Give a whole number of 0 or more, a NumPy generator, or None."
        ) from None

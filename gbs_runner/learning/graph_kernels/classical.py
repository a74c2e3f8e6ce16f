"""The label-free kernels that the GBS kernel was first compared with, each within a time budget."""

import time
from collections.abc import Sequence

import numpy as np

from gbs_runner.graphs.graph import Graph
from gbs_runner.learning.graph_kernels.graphlets import graphlet_features, subgraph_matching_features
from gbs_runner.learning.graph_kernels.random_walk import random_walk_features
from gbs_runner.learning.graph_kernels.union import DisjointUnion

# Each is an explicit feature map, so its cost grows with the number of graphs and not with the number of pairs.
CLASSICAL_KERNELS = {
    "graphlet": graphlet_features,
    "random_walk": random_walk_features,
    "subgraph_matching": subgraph_matching_features,
}


class _OutOfTimeError(Exception):
    pass


def classical_features(name: str, graphs: Sequence[Graph], seed: int, budget_seconds: float) -> np.ndarray | None:
    """Vectors of unit length whose inner products are the kernel. Labels, weights and self-loops are ignored.

    The work is done in short slices with a look at the clock between them, so nothing runs on after the budget.

    Returns:
        One row for each graph, or None if the time ran out.
    """
    deadline = time.monotonic() + budget_seconds

    def check_time() -> None:
        if time.monotonic() >= deadline:
            raise _OutOfTimeError

    try:
        features = CLASSICAL_KERNELS[name](DisjointUnion.of(graphs), seed, check_time)
    except _OutOfTimeError:
        return None
    lengths = np.linalg.norm(features, axis=1, keepdims=True)
    return features / np.where(lengths > 0, lengths, 1)

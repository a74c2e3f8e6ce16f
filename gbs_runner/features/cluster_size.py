"""How large a dataset's clusters may be. Connected sets explode on dense graphs, so the work is counted first."""

from collections.abc import Sequence

import numpy as np

from gbs_runner.features.colourings import degrees
from gbs_runner.graphs.graph import Graph
from gbs_runner.optics.clusters.work import most_steps, set_steps
lazy from gbs_runner.optics.clusters.sets import Adjacency, steps_needed

MAX_EXACT_NODES = 3_000  # the state is inverted as a dense matrix

# In steps of about a nanosecond. Counting them, and not timing them, makes every machine choose alike.
_STEPS_A_DATASET = 1e10
_STEPS_A_GRAPH = 5e6  # on average, where that allows more
_STEPS_OF_THE_WORST = 5e8
_STEPS_OF_A_NEW_GRAPH = 2e9


def affordable_size(graphs: Sequence[Graph], largest: int) -> int:
    """The largest size, up to this one, whose probabilities are worth waiting for. It is 1 if not even pairs are."""
    budget = max(_STEPS_A_DATASET, _STEPS_A_GRAPH * len(graphs))
    return _size_within(graphs, largest, _STEPS_OF_THE_WORST, budget)


def computable_size(graph: Graph, largest: int, *, lit: bool) -> int:
    """The same for one graph, with more patience. With no light, pairs are just edges and no matrix is inverted."""
    if lit and graph.nodes > MAX_EXACT_NODES:
        return 1
    return max(_size_within([graph], largest, _STEPS_OF_A_NEW_GRAPH, _STEPS_OF_A_NEW_GRAPH), 1 if lit else 2)


def _size_within(graphs: Sequence[Graph], largest: int, each: float, in_all: float) -> int:
    shapes = [(graph.nodes, int(degrees(graph).max(initial=0))) for graph in graphs]
    for size in range(largest, 1, -1):
        bounds = np.array([most_steps(*shape, size) for shape in shapes])
        # Where the bounds do not settle it, true counts replace them, from the largest down.
        spent, unsure = 0.0, float(bounds.sum())
        for index in np.argsort(-bounds).tolist():
            if bounds[index] <= each and spent + unsure <= in_all:
                return size
            steps = steps_needed(Adjacency.of(graphs[index].nodes, graphs[index].edges), size, each)
            spent, unsure = spent + steps, max(unsure - bounds[index], 0)
            if steps > each or spent > in_all:
                break
        else:
            return size
    return 1


def typical_work(graphs: Sequence[Graph], largest: int) -> tuple[float, float]:
    """Roughly the connected sets of all the graphs, and the steps of their probabilities."""
    nodes, edges = np.array([(graph.nodes, len(graph.edges)) for graph in graphs], float).T
    degree = 2 * edges / nodes.clip(min=1)
    sets, all_sets, steps = edges, nodes.sum(), 0.0
    for size in range(2, largest + 1):
        reach = np.minimum(nodes, size + 2 + size * (degree - 1.5).clip(min=0))
        all_sets, steps = all_sets + sets.sum(), steps + (sets * set_steps(size, reach)).sum()
        sets = sets * np.minimum(0.75 * degree, (nodes - size).clip(min=0) / (size + 1))
    return float(all_sets), float(steps)

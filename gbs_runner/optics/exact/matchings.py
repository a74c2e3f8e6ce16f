"""The coefficients of the matching polynomial."""

from functools import cache

import numpy as np

from gbs_runner.optics.exact.diagrams import matching_diagrams
from gbs_runner.optics.exact.plan import Plan, compile_plan
from gbs_runner.optics.exact.series import Products, product_table
from gbs_runner.optics.exact.states import pack
from gbs_runner.optics.exact.summation import sum_diagrams
from gbs_runner.optics.limits import LimitError

MAX_DIAGRAM_EDGES = 6
MAX_TABLE_ENTRIES = 2**25
# Where diagrams can serve, the table is used only while it is cheap. It is preferred because no terms cancel in it.
CHEAP_TABLE_ENTRIES = 2**17
CHEAP_NODES = 20_000


def matching_counts(nodes: int, edges: np.ndarray, weights: np.ndarray, max_edges: int | None = None) -> np.ndarray:
    """Return the number of r-matchings for r = 0..max_edges, each counted with the product of its weights.

    Args:
        nodes: How many nodes there are.
        edges: Shape (m, 2), each edge once. Self-loops are in no matching.
        weights: One for each edge.
        max_edges: The largest r. By default nodes // 2, which gives the whole matching polynomial.

    Returns:
        Floats, which are whole numbers if the weights are.

    Raises:
        LimitError: More than 6 edges are asked of a graph that is too interlinked, or a count overflows.
    """
    max_edges = nodes // 2 if max_edges is None else max_edges
    if max_edges < 0:
        raise LimitError(f"max_edges is {max_edges}; give 0 or more")
    proper = edges[:, 0] != edges[:, 1]
    edges, weights = edges[proper], weights[proper]
    top = min(max_edges, nodes // 2, len(edges))
    few = top <= MAX_DIAGRAM_EDGES
    neighbours: list[dict[int, float]] = [{} for _ in range(nodes)]
    for (first, second), weight in zip(edges.tolist(), weights.tolist(), strict=True):
        neighbours[first][second] = neighbours[second][first] = weight
    subsets = (CHEAP_TABLE_ENTRIES if few else MAX_TABLE_ENTRIES) // (top + 1)
    order = None if few and nodes > CHEAP_NODES else _narrow_order(neighbours, subsets.bit_length() - 1)
    if order is not None:
        counts = _by_table(neighbours, order, top)
    elif few:
        counts = _by_diagrams(nodes, edges, weights, top)
    else:
        raise LimitError(
            f"matchings of {top} edges in this graph need a table of more than {MAX_TABLE_ENTRIES:,} entries; "
            f"ask for max_edges of {MAX_DIAGRAM_EDGES} or less, which any graph allows"
        )
    if not np.isfinite(counts).all():
        first_lost = np.flatnonzero(~np.isfinite(counts))[0]
        raise LimitError(f"the count of {first_lost}-matchings passes 1e308; ask for max_edges below {first_lost}")
    return np.concatenate([counts, np.zeros(max_edges - top)])


def _narrow_order(neighbours: list[dict[int, float]], max_open: int) -> list[int] | None:
    """Order the nodes greedily so that few are open (placed, with a neighbour to come). None if too many are."""
    nodes = len(neighbours)
    waiting = [set(around) for around in neighbours]
    placed, closes = [False] * nodes, [0] * nodes
    # Lowest first: nodes that close the most, then neighbours of the latest node. A fresh start comes last.
    scores = np.array([2.0 + len(around) for around in neighbours])
    order: list[int] = []
    open_nodes = 0
    for step in range(nodes):
        node = int(scores.argmin())
        order.append(node)
        placed[node], scores[node] = True, np.inf
        open_nodes += 1
        if open_nodes > max_open:
            return None
        changed = set(waiting[node])
        for other in neighbours[node]:
            waiting[other].remove(node)
        for other in (node, *(other for other in neighbours[node] if placed[other])):
            open_nodes -= not waiting[other]
            if len(waiting[other]) == 1:
                (last,) = waiting[other]
                closes[last] += 1
                changed.add(last)
        for other in changed:
            scores[other] = bool(waiting[other]) - closes[other] - step / nodes
    return order


def _by_table(neighbours: list[dict[int, float]], order: list[int], top: int) -> np.ndarray:
    """Add nodes one by one, keeping the counts for each choice of which open nodes are matched already."""
    table = np.eye(1, top + 1)
    open_nodes: list[int] = []  # the node at position i is bit i of a row's number
    waiting = [len(around) for around in neighbours]
    with np.errstate(over="ignore", invalid="ignore"):
        for node in order:
            matched = np.zeros_like(table)
            for bit, other in enumerate(open_nodes):
                if other in neighbours[node]:
                    shape = (-1, 2, 1 << bit, top + 1)
                    matched.reshape(shape)[:, 1, :, 1:] += neighbours[node][other] * table.reshape(shape)[:, 0, :, :-1]
                    waiting[other] -= 1
                    waiting[node] -= 1
            table = np.concatenate([table, matched])
            open_nodes.append(node)
            for bit in reversed(range(len(open_nodes))):
                if not waiting[open_nodes[bit]]:
                    halves = table.reshape(-1, 2, 1 << bit, top + 1)
                    table = (halves[:, 0] + halves[:, 1]).reshape(-1, top + 1)
                    del open_nodes[bit]
    return table[0]


@cache
def _plan(top: int) -> tuple[Plan, np.ndarray, Products]:
    degrees = np.arange(top + 1)
    return compile_plan(matching_diagrams(top)), np.eye(top + 1), product_table(degrees, degrees)


def _by_diagrams(nodes: int, edges: np.ndarray, weights: np.ndarray, top: int) -> np.ndarray:
    counts = np.empty((1, top + 1))
    sum_diagrams(*_plan(top), pack([(nodes, edges, weights)], 0.0, 0.0), np.ones(1, bool), True, None, counts)
    return counts[0].round() if (weights == weights.round()).all() else counts[0]

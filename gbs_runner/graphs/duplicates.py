"""Finding the graphs that are the same up to the order of their nodes.

Colour refinement hashes every graph. Only graphs that share a hash are compared further: first by what each node
sees at each distance, which tells most regular graphs apart, and then by searching for the isomorphism itself.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.hashing import MAX_ROUNDS, label_hashes, scramble

_FIRST_ROUNDS = 4  # on the whole dataset: enough to tell nearly all different graphs apart
_MAX_DISTANCE_WORK = 20_000_000  # nodes times edges
_MAX_SEARCH_WORK = 5_000_000  # nodes and edges refined, for one graph against all its look-alikes
_MAX_SEARCH_STEPS = 2_000


class _Arrays(NamedTuple):
    """Edges with a hash of their weight and label, and nodes with a hash of their label."""

    colours: np.ndarray
    edges: np.ndarray
    kinds: np.ndarray


def duplicate_groups(graphs: Sequence[Graph]) -> np.ndarray:
    """For each graph a group number, from 0 in order of first appearance.

    Graphs share a number if some order of their nodes makes them equal, weights and labels included. The search is
    bounded: a pair that it can neither match nor tell apart (large strongly regular graphs, say) shares a number too,
    since keeping it in one fold is the safe side.
    """
    if not len(graphs):
        return np.zeros(0, np.int64)
    node_starts = np.cumsum([0, *(graph.nodes for graph in graphs)])
    edge_starts = np.cumsum([0, *(len(graph.edges) for graph in graphs)])
    edges = np.concatenate([graph.edges for graph in graphs], dtype=np.int32)
    colours = label_hashes([graph.node_labels for graph in graphs], node_starts)
    _add_measurements(colours, graphs, node_starts)
    kinds = label_hashes([graph.edge_labels for graph in graphs], edge_starts)
    kinds += np.concatenate([graph.weights for graph in graphs], dtype=np.float64).view(np.uint64)
    joined = _Arrays(colours, edges + np.repeat(node_starts[:-1], np.diff(edge_starts))[:, np.newaxis], kinds)
    for _ in range(_FIRST_ROUNDS):
        _recolour(joined)
    hashes = np.diff(np.cumulative_sum(colours, include_initial=True)[node_starts])

    _, bucket, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    original = np.arange(len(graphs))
    look_alikes: dict[int, dict[tuple[bytes, ...], tuple[int, _Arrays]]] = {}
    for index in np.flatnonzero(sizes[bucket] > 1).tolist():
        own = slice(edge_starts[index], edge_starts[index + 1])
        graph = _Arrays(colours[node_starts[index] : node_starts[index + 1]], edges[own], kinds[own])
        # Most copies are equal once their nodes are sorted by colour, and need no search.
        original[index] = look_alikes.setdefault(bucket[index], {}).setdefault(_listing(graph), (index, graph))[0]
    for candidates in look_alikes.values():
        if len(candidates) > 1:
            for index, earlier in _search(candidates.values()):
                original[index] = earlier
    return np.unique(original[original], return_inverse=True)[1]


def _add_measurements(colours: np.ndarray, graphs: Sequence[Graph], starts: np.ndarray) -> None:
    """Measurements count only where nodes have no labels: one molecule in two poses is still a copy."""
    for graph, start in zip(graphs, starts.tolist(), strict=False):
        for values in (graph.node_weights, graph.node_attributes if graph.node_labels is None else None):
            if values is not None and values.size:
                bits = np.add(values.reshape(graph.nodes, -1), 0, dtype=np.float64).view(np.uint64)  # -0.0 + 0 is 0.0
                salts = scramble(np.arange(bits.shape[1], dtype=np.uint64))
                own = colours[start : start + graph.nodes]
                own[:] = scramble(own) + scramble(bits + salts).sum(axis=1)


def _search(graphs: Iterable[tuple[int, _Arrays]]) -> Iterator[tuple[int, int]]:
    """Each graph that is a copy, with the first graph that it is a copy of."""
    seen: dict[tuple[int, ...], list[tuple[int, _Arrays]]] = {}
    for index, graph in graphs:
        nodes, edges = len(graph.colours), len(graph.edges)
        if nodes * edges <= _MAX_DISTANCE_WORK:
            _add_distances(graph)
        alike = seen.setdefault((_refine(graph), nodes, edges), [])
        steps = iter(range(min(_MAX_SEARCH_STEPS, 2 + _MAX_SEARCH_WORK // (1 + nodes + edges))))
        match = next((earlier for earlier, other in alike if _may_be_same(graph, other, steps)), None)
        if match is None:
            alike.append((index, graph))
        else:
            yield index, match


def _may_be_same(graph: _Arrays, other: _Arrays, steps: Iterator[int]) -> bool:
    """Search depth first, fixing one node at a time. True also if `steps` runs out."""
    stack: list[Iterator[tuple[_Arrays, _Arrays] | None]] = [iter([(graph, other)])]
    while stack:
        if next(steps, None) is None:
            return True
        try:
            pair = next(stack[-1])
        except StopIteration:
            stack.pop()
            continue
        if pair is not None:
            if _listing(pair[0]) == _listing(pair[1]):
                return True
            stack.append(_branches(*pair))
    return False


def _branches(graph: _Arrays, other: _Arrays) -> Iterator[tuple[_Arrays, _Arrays] | None]:
    """Fix a node of the smallest open colour class, and try each partner for it. None is a partner that fails."""
    distinct, counts = np.unique(graph.colours, return_counts=True)
    if counts.max() == 1:
        return
    colour = distinct[np.argmin(np.where(counts > 1, counts, counts.max() + 1))]

    def fixed(arrays: _Arrays, node: int) -> tuple[_Arrays, int]:
        colours = arrays.colours.copy()
        colours[node] = ~colour
        arrays = arrays._replace(colours=colours)
        return arrays, _refine(arrays)

    own, own_hash = fixed(graph, int(np.argmax(graph.colours == colour)))
    for node in np.flatnonzero(other.colours == colour).tolist():
        theirs, their_hash = fixed(other, node)
        yield (own, theirs) if own_hash == their_hash else None


def _listing(graph: _Arrays) -> tuple[bytes, ...]:
    """The graph with its nodes sorted by colour."""
    colours, edges, kinds = graph
    by_colour = colours.argsort(kind="stable")
    first, second = by_colour.argsort()[edges].T
    keys = np.minimum(first, second) * len(colours) + np.maximum(first, second)
    order = keys.argsort()
    return colours[by_colour].tobytes(), keys[order].tobytes(), kinds[order].tobytes()


def _recolour(graph: _Arrays) -> None:
    """One round of colour refinement, in place."""
    colours, edges, kinds = graph
    kinds = scramble(kinds + (edges[:, 0] == edges[:, 1]))
    around = scramble(colours)
    np.add.at(around, edges.ravel(), scramble(colours[edges[:, ::-1]] ^ kinds[:, np.newaxis]).ravel())
    colours[:] = scramble(around)


def _refine(graph: _Arrays) -> int:
    """Recolour until no class splits, and return a hash of the colours."""
    classes = 0
    for _ in range(MAX_ROUNDS):
        _recolour(graph)
        before, classes = classes, len(set(graph.colours.tolist()))
        if classes == before:
            break
    return int(graph.colours.sum())


def _add_distances(graph: _Arrays) -> None:
    """Add to each node's colour a hash of how far every edge's ends are from it. All searches advance together."""
    joined, ends = np.unique(graph.edges, return_inverse=True)
    nodes, tails = len(joined), ends.ravel()
    neighbours = ends[:, ::-1].ravel()[tails.argsort()]
    degrees = np.bincount(tails, minlength=nodes)
    stops = np.cumsum(degrees)
    block = max(1, 2**20 // max(len(tails), 1))  # sources at a time, to bound memory
    for first in range(0, nodes, block):
        sources = np.arange(first, min(first + block, nodes))
        distances = np.full(len(sources) * nodes, -1, np.int32)
        reached, distance = (sources - first) * nodes + sources, 0
        distances[reached] = 0
        while len(reached):
            source, node = np.divmod(reached, nodes)
            counts = degrees[node]
            source = np.repeat(source, counts)
            next_to = (
                source * nodes + neighbours[np.arange(len(source)) + np.repeat(stops[node] - counts.cumsum(), counts)]
            )
            reached = np.unique(next_to[distances[next_to] < 0])
            distances[reached] = distance + 1
            seen = scramble((distances[next_to] + np.int64(distance * nodes)).astype(np.uint64))
            np.add.at(graph.colours, joined[source + first], seen)
            distance += 1

"""The connected sets of a graph's nodes: all of them, or those that are clusters of some shots."""

from typing import NamedTuple

import numpy as np
from numba import njit

from gbs_runner.optics.clusters.work import set_steps
from gbs_runner.optics.shots import Shots
from gbs_runner.optics.streams import scramble

_set_steps = njit(inline="always")(set_steps)


class Adjacency(NamedTuple):
    """Node i has the entries `first[i]:first[i + 1]` of the other two: a neighbour, and the edge that leads to it."""

    first: np.ndarray
    neighbours: np.ndarray
    edges: np.ndarray

    @classmethod
    def of(cls, nodes: int, edges: np.ndarray) -> Adjacency:
        return cls(*_adjacency(nodes, np.ascontiguousarray(edges, np.int32)))


class Sets(NamedTuple):
    """Set s has the nodes `members[s, :sizes[s]]`."""

    members: np.ndarray
    sizes: np.ndarray


def connected_sets(graph: Adjacency, largest: int) -> Sets:
    """Every connected set of up to `largest` nodes, in ascending order of size. Ask `steps_needed` first."""
    counts = np.zeros(largest + 1, np.int64)
    _extend(graph.first, graph.neighbours, counts, np.empty((0, largest), np.uint32), np.inf)
    members = np.zeros((counts.sum(), largest), np.uint32)
    _extend(graph.first, graph.neighbours, np.cumsum(counts) - counts, members, np.inf)
    return Sets(members, np.repeat(np.arange(largest + 1), counts))


def steps_needed(graph: Adjacency, largest: int, limit: float) -> float:
    """The work of those sets' probabilities. Counting stops once it has passed the limit."""
    nowhere = np.empty((0, largest), np.uint32)
    return _extend(graph.first, graph.neighbours, np.zeros(largest + 1, np.int64), nowhere, float(limit))


def clicked_sets(graph: Adjacency, shots: Shots, largest: int) -> tuple[Sets, np.ndarray]:
    """The distinct clusters of up to `largest` nodes, and in how many shots each was one."""
    signatures, places, nodes = _components(graph.first, graph.neighbours, shots.starts, shots.clicked, largest)
    seen, counts = distinct(signatures)
    members = nodes.take(places[seen, None] + np.arange(largest), mode="clip")
    return Sets(members, places[seen + 1] - places[seen]), counts


@njit(cache=True, nogil=True)
def _adjacency(nodes: int, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first = np.zeros(nodes + 2, np.uint32)
    for edge in range(len(edges)):
        for end in range(1 + (edges[edge, 0] != edges[edge, 1])):
            first[edges[edge, end] + 2] += 1
    for node in range(nodes):
        first[node + 2] += first[node + 1]
    neighbours, through = np.empty(first[-1], np.uint32), np.empty(first[-1], np.uint32)
    for edge in range(len(edges)):
        for end in range(1 + (edges[edge, 0] != edges[edge, 1])):
            slot = first[edges[edge, end] + 1]
            neighbours[slot], through[slot] = edges[edge, 1 - end], edge
            first[edges[edge, end] + 1] += 1
    return first[:-1], neighbours, through


@njit(cache=True, nogil=True)
def _extend(first: np.ndarray, neighbours: np.ndarray, rows: np.ndarray, members: np.ndarray, limit: float) -> float:
    """Meet each set once, by extension from its least node (Wernicke's ESU), and return the work of all.

    A set of size k is written to row `rows[k]` of `members`, if that has any rows, and `rows[k]` goes up by one.
    """
    nodes, largest, steps = len(first) - 1, members.shape[1], 0.0
    # With k nodes chosen, they and their neighbours are reach[:ends[k]], and reach[nexts[k]] is the next to try.
    reach, reached = np.empty(nodes, np.uint32), np.zeros(nodes, np.bool_)
    chosen, nexts, ends = np.empty(largest, np.uint32), np.zeros(largest + 1, np.int64), np.ones(largest + 1, np.int64)
    for root in range(nodes):
        reach[0], reached[root], nexts[0], size = root, True, 0, 0
        while size >= 0:
            if size == largest or nexts[size] == ends[size]:
                for place in range(ends[size - 1] if size else 0, ends[size]):
                    reached[reach[place]] = False
                size -= 1
                continue
            node = reach[nexts[size]]
            nexts[size] += 1
            if node < root:
                continue
            chosen[size], end = node, ends[size]
            for slot in range(first[node], first[node + 1]):
                if not reached[neighbours[slot]]:
                    reach[end], reached[neighbours[slot]] = neighbours[slot], True
                    end += 1
            size += 1
            nexts[size], ends[size] = nexts[size - 1], end
            if len(members):
                for place in range(size):
                    members[rows[size], place] = chosen[place]
            rows[size] += 1
            steps += _set_steps(size, end)
            if steps > limit:
                return steps
    return steps


@njit(cache=True, nogil=True)
def _components(
    first: np.ndarray, neighbours: np.ndarray, starts: np.ndarray, clicked: np.ndarray, largest: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A number that names each cluster's set of nodes. Cluster k has the nodes `members[places[k]:places[k + 1]]`."""
    nodes, one = len(first) - 1, np.uint64(1)
    names = np.empty(nodes, np.uint64)
    for node in range(nodes):
        names[node] = scramble(np.uint64(node))
    signatures, places = np.empty(len(clicked) + 1, np.uint64), np.zeros(len(clicked) + 2, np.int64)
    members, waiting = np.empty(len(clicked) + 1, np.uint32), np.zeros(nodes, np.uint8)
    found = kept = np.uint64(0)
    for shot in range(len(starts) - 1):
        low, high = np.uint64(starts[shot]), np.uint64(starts[shot + 1])
        for entry in range(low, high):
            waiting[np.uint32(clicked[entry])] = 1
        for entry in range(low, high):
            root = np.uint32(clicked[entry])
            if not waiting[root]:
                continue
            waiting[root], members[kept] = 0, root
            done, end, signature = kept, kept + one, np.uint64(0)
            while done < end:
                member = members[done]
                signature += names[member]
                done += one
                for slot in range(first[member], first[member + one]):  # with no branch, as none could be foreseen
                    neighbour = members[end] = neighbours[slot]
                    end += waiting[neighbour]
                    waiting[neighbour] = 0
            if end - kept <= largest:
                signatures[found], places[found + one] = signature, end
                found, kept = found + one, end
    return signatures[:found], places, members


@njit(cache=True, nogil=True)
def distinct(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each value first stands, and how often it occurs. The table grows with the values, to stay in the cache."""
    firsts, counts = np.empty(len(hashes), np.int64), np.empty(len(hashes), np.int64)
    values, slots = np.empty(len(hashes), np.uint64), np.full(4096, -1, np.int32)
    found, index = 0, 0
    while index < len(hashes):
        mask = np.uint64(len(slots) - 1)
        for known in range(found):
            slot = values[known] & mask
            while slots[slot] >= 0:
                slot = (slot + np.uint64(1)) & mask
            slots[slot] = known
        while index < len(hashes) and 4 * found < len(slots):
            value = hashes[index]
            slot = value & mask
            while slots[slot] >= 0 and values[slots[slot]] != value:
                slot = (slot + np.uint64(1)) & mask
            if slots[slot] < 0:
                slots[slot], values[found], firsts[found], counts[found] = found, value, index, 0
                found += 1
            counts[slots[slot]] += 1
            index += 1
        if index < len(hashes):
            slots = np.full(4 * len(slots), -1, np.int32)
    return firsts[:found], counts[:found]

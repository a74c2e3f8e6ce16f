"""Click clusters: the connected pieces of the subgraph that clicked, and their hashes."""

from typing import NamedTuple

import numpy as np
from numba import njit

from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.hashing import label_hashes, refine
from gbs_runner.optics.shots import Shots
from gbs_runner.optics.streams import scramble

MAX_CLUSTER_NODES = 8


class Coloured(NamedTuple):
    """A graph as compiled code reads it. Node i has the entries `first[i]:first[i + 1]` of the last two arrays."""

    colours: np.ndarray
    first: np.ndarray
    neighbours: np.ndarray
    bonds: np.ndarray

    @classmethod
    def of(cls, graph: Graph) -> Coloured:
        proper = graph.edges[:, 0] != graph.edges[:, 1]
        sources, targets = np.concatenate([graph.edges, graph.edges[proper, ::-1]]).T
        bonds = label_hashes([graph.edge_labels], np.array([0, len(graph.edges)]))
        order = np.argsort(sources, kind="stable")
        return cls(
            label_hashes([colour_names(graph)], np.array([0, graph.nodes])),
            np.searchsorted(sources[order], np.arange(graph.nodes + 1)).astype(np.uint32),
            targets[order].astype(np.uint32),
            np.concatenate([bonds, bonds[proper]])[order],
        )


def colour_names(graph: Graph) -> np.ndarray:
    """Each node's label or, in a graph that has none, its degree."""
    if graph.node_labels is not None:
        return graph.node_labels
    first, second = graph.edges.T
    return np.bincount(np.concatenate([first, second[first != second]]), minlength=graph.nodes).astype("U7")


class Clusters(NamedTuple):
    """Distinct sets of nodes. Set k is `members[k, :sizes[k]]`, was seen `counts[k]` times, and hashes to `keys[k]`."""

    keys: np.ndarray
    counts: np.ndarray
    members: np.ndarray
    sizes: np.ndarray


def find_clusters(graph: Coloured, shots: Shots) -> Clusters:
    """Each set of nodes is hashed once, however often it clicks."""
    signatures, places, members = _components(graph.first, graph.neighbours, shots.starts, shots.clicked)
    seen, counts = distinct(signatures)
    keys, sets, sizes = _hash_sets(*graph, members, places, seen)
    return Clusters(keys, counts, sets, sizes)


@njit(cache=True, nogil=True)
def _components(
    first: np.ndarray, neighbours: np.ndarray, starts: np.ndarray, clicked: np.ndarray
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
            if end - kept <= MAX_CLUSTER_NODES:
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


@njit(cache=True, nogil=True)
def _hash_sets(
    colours: np.ndarray,
    first: np.ndarray,
    neighbours: np.ndarray,
    bonds: np.ndarray,
    members: np.ndarray,
    places: np.ndarray,
    chosen: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hash each chosen cluster from its nodes' colours and the edges among them, and from nothing else."""
    keys, sizes = np.empty(len(chosen), np.uint64), np.empty(len(chosen), np.int64)
    sets = np.empty((len(chosen), MAX_CLUSTER_NODES), np.uint32)
    rank, own = np.full(len(colours), -1, np.int32), np.empty(MAX_CLUSTER_NODES, np.uint64)
    edges, kinds = np.empty((MAX_CLUSTER_NODES**2, 2), np.int32), np.empty(MAX_CLUSTER_NODES**2, np.uint64)
    for index, cluster in enumerate(chosen):
        size = sizes[index] = places[cluster + 1] - places[cluster]
        count = 0
        for place in range(size):
            node = sets[index, place] = members[places[cluster] + place]
            rank[node], own[place] = place, colours[node]
            for slot in range(first[node], first[node + 1]):
                edges[count, 0], edges[count, 1], kinds[count] = rank[neighbours[slot]], place, bonds[slot]
                count += rank[neighbours[slot]] >= 0
        keys[index] = refine(own[:size], edges[:count], kinds[:count])
        for place in range(size):
            rank[sets[index, place]] = -1
    return keys, sets, sizes

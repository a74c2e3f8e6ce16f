"""Labelled features as models of format 1 count them. No config can ask for these, and their values never change."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from numba import njit

from gbs_runner.embedding import Embedded
from gbs_runner.features.kind import FeatureKind, Needs
from gbs_runner.features.needs import require
from gbs_runner.features.orbits import Orbits
from gbs_runner.features.table import Block, Features, Tallies, Tally, shots_in
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.hashing import label_hashes
from gbs_runner.graphs.refinement import refine
from gbs_runner.optics.clusters.sets import Adjacency, clicked_sets
from gbs_runner.optics.shots import Shots
from gbs_runner.optics.streams import scramble

_WEIGHTS = {"clusters": 0.75, "coloured_orbits": 0.25}
_CLUSTER_NODES = 8


class Format1Labelled(FeatureKind):
    """The roots of the frequencies of click clusters in one colouring, and of coloured orbits."""

    reads_clicks: ClassVar[bool] = True
    kind: str = "labelled"

    @property
    def _orbits(self) -> Orbits:
        return Orbits(max_photons=self.max_photons)

    def bins(self) -> int:
        return self._orbits.bins()

    def notes(self, graphs: Sequence[Graph]) -> list[str]:
        return []

    def require_like(self, trained: Needs, graphs: Sequence[Graph]) -> None:
        require(trained, graphs)

    def key(self, graph: Graph, shots: int) -> str:
        labels = [None if own is None else own.tolist() for own in (graph.node_labels, graph.edge_labels)]
        return super().key(graph, shots) + hashlib.sha256(repr(labels).encode()).hexdigest()[:16]

    def count(self, graph: Graph, shots: Shots) -> Tallies:
        adjacency = Adjacency.of(graph.nodes, graph.edges)
        names = np.diff(adjacency.first).astype("U7") if graph.node_labels is None else graph.node_labels
        colours = label_hashes([names], np.array([0, graph.nodes]))
        bonds = label_hashes([graph.edge_labels], np.array([0, len(graph.edges)]))[adjacency.edges]
        sets, times = clicked_sets(adjacency, shots, _CLUSTER_NODES)
        clusters = Tally.of(_cluster_keys(colours, adjacency.first, adjacency.neighbours, bonds, *sets), times)
        keys = _orbit_keys(colours, shots.starts, shots.clicked, shots.counts, self.max_photons)
        coloured_orbits = Tally(*np.unique(keys[keys != 0], return_counts=True))
        return [*self._orbits.count(graph, shots), clusters, coloured_orbits]

    def from_counts(self, embedded: Embedded, counts: Sequence[Tallies]) -> Features:
        blocks = []
        for place, (name, weight) in enumerate(_WEIGHTS.items(), 1):
            values = [np.sqrt(own[place].counts / max(shots_in(own), 1), dtype=np.float32) for own in counts]
            blocks.append(replace(Block.of_rows(name, [own[place].keys for own in counts], values), weight=weight))
        return Features(blocks, self, self._orbits.from_counts(embedded, counts).histogram)


@njit(cache=True, nogil=True)
def _orbit_keys(
    colours: np.ndarray, starts: np.ndarray, clicked: np.ndarray, counts: np.ndarray, max_photons: int
) -> np.ndarray:
    """For each shot a hash of its multiset of (colour, count), or 0 for the vacuum and for overflow."""
    keys = np.empty(len(starts) - 1, np.uint64)
    for shot in range(len(keys)):
        key, photons = np.uint64(0), 0
        for entry in range(np.uint64(starts[shot]), np.uint64(starts[shot + 1])):
            key += scramble(colours[np.uint32(clicked[entry])] + np.uint64(counts[entry]))
            photons += counts[entry]
        keys[shot] = key if photons <= max_photons else np.uint64(0)
    return keys


@njit(cache=True, nogil=True)
def _cluster_keys(
    colours: np.ndarray,
    first: np.ndarray,
    neighbours: np.ndarray,
    bonds: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
) -> np.ndarray:
    keys = np.empty(len(sizes), np.uint64)
    rank, own = np.full(len(colours), -1, np.int32), np.empty(_CLUSTER_NODES, np.uint64)
    edges, kinds = np.empty((_CLUSTER_NODES**2, 2), np.int32), np.empty(_CLUSTER_NODES**2, np.uint64)
    for index, size in enumerate(sizes):
        count = 0
        for place in range(size):
            node = members[index, place]
            rank[node], own[place] = place, colours[node]
            for slot in range(first[node], first[node + 1]):
                edges[count, 0], edges[count, 1], kinds[count] = rank[neighbours[slot]], place, bonds[slot]
                count += rank[neighbours[slot]] >= 0
        keys[index] = refine(own[:size], edges[:count], kinds[:count])
        for place in range(size):
            rank[members[index, place]] = -1
    return keys

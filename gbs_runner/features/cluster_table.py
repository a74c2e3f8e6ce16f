"""From weighted sets of nodes to blocks of features, for probabilities, frequencies and the control alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gbs_runner.embedding import Embedded, naming
from gbs_runner.features.cluster_keys import cluster_keys, first_keys
from gbs_runner.features.colourings import Colouring
from gbs_runner.features.recipe import BANDS, LINEAR_WEIGHTS
from gbs_runner.features.table import Block, Tally, run_starts
from gbs_runner.graphs.graph import Graph
from gbs_runner.optics.clusters.probabilities import cluster_probabilities
from gbs_runner.optics.clusters.sets import Adjacency, Sets, clicked_sets, connected_sets
from gbs_runner.optics.embedding import dense_matrix
from gbs_runner.optics.noise import Noise
from gbs_runner.optics.shots import Shots
from gbs_runner.parallel import Executor, chunks

_EDGES_A_CHUNK = 3_000


class Row(NamedTuple):
    """One graph's ascending keys, and the root of each one's expected count. Roots lift the rare features."""

    keys: np.ndarray
    roots: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, amounts: np.ndarray) -> Row:
        """From keys that may repeat, with an amount for each."""
        order = np.argsort(keys)
        keys = keys[order]
        firsts = run_starts(keys)
        return cls(keys[firsts], np.sqrt(np.add.reduceat(amounts[order], firsts)).astype(np.float32))


class Occurrences(NamedTuple):
    """A graph's connected sets, the amount that each adds, and its key in each colouring."""

    sets: Sets
    amounts: np.ndarray
    keys: np.ndarray


@dataclass(frozen=True)
class Clusters:
    """Clusters of up to `largest` nodes, in these colourings. A single node counts once, whether or not it clicks."""

    colourings: tuple[Colouring, ...]
    largest: int

    def occurrences(self, embedded: Embedded, index: int, noise: Noise | None) -> Occurrences:
        """Each set's amount is its probability. With no `noise` there is no light, and it is 1."""
        graph = embedded.graphs[index]
        adjacency = Adjacency.of(graph.nodes, graph.edges)
        sets = connected_sets(adjacency, self.largest)
        amounts = np.ones(len(sets.sizes))
        if noise is not None and len(graph.edges):
            matrix = dense_matrix(graph.nodes, graph.edges, graph.weights * embedded.scales[index])
            larger = Sets(sets.members[graph.nodes :], sets.sizes[graph.nodes :])
            with naming(graph):
                amounts[graph.nodes :] = cluster_probabilities(matrix, adjacency, larger, embedded.displacement, noise)
        return Occurrences(sets, amounts, cluster_keys(graph, adjacency, sets, self.colourings))

    def computed(self, embedded: Embedded, noise: Noise | None, executor: Executor) -> list[Row]:
        graphs = embedded.graphs
        pieces = chunks(range(len(graphs)), lambda index: (len(graphs[index].edges) + 5) / _EDGES_A_CHUNK)
        return [row for rows in executor.map(self._compute, noise, map(embedded.take, pieces)) for row in rows]

    def _compute(self, noise: Noise | None, embedded: Embedded) -> list[Row]:
        rows = []
        for index in range(len(embedded.graphs)):
            _, amounts, keys = self.occurrences(embedded, index, noise)
            possible = amounts > 0
            rows.append(Row.of(keys[:, possible].ravel(), np.tile(amounts[possible], len(keys))))
        return rows

    def count(self, graph: Graph, shots: Shots) -> Tally:
        """The clusters of two nodes or more. Each set of nodes is hashed once, however often it clicks."""
        adjacency = Adjacency.of(graph.nodes, graph.edges)
        sets, times = clicked_sets(adjacency, shots, self.largest)
        keys, larger = cluster_keys(graph, adjacency, sets, self.colourings), sets.sizes > 1
        return Tally.of(keys[:, larger].ravel(), np.tile(times[larger], len(keys)))

    def sampled(self, embedded: Embedded, index: int, tally: Tally, shots: int) -> Row:
        singles = replace(self, largest=1).occurrences(embedded, index, None).keys.ravel()
        amounts = np.concatenate([np.ones(len(singles)), tally.counts / max(shots, 1)])
        return Row.of(np.concatenate([singles, tally.keys]), amounts)

    def names(self) -> list[str]:
        """Of all the blocks, in the order of their keys."""
        return [f"{colouring.name}_{band}" for colouring in self.colourings for band in BANDS]

    def blocks(self, rows: Sequence[Row]) -> list[Block]:
        """One for each colouring and each band that clusters so large can fill."""
        names, smallest = self.names(), list(BANDS.values()) * len(self.colourings)
        used = [place for place, size in enumerate(smallest) if size <= self.largest]
        bounds = first_keys(len(names))
        cuts = np.array([row.keys.searchsorted(bounds) for row in rows])
        made = []
        for place in used:
            spans = list(zip(rows, starmap(slice, cuts[:, place : place + 2].tolist()), strict=True))
            keys, roots = [row.keys[span] for row, span in spans], [row.roots[span] for row, span in spans]
            made.append(replace(Block.of_rows(names[place], keys, roots), weight=1 / len(used), kernels=("minmax",)))
        return made


def linear_blocks(blocks: Sequence[Block], known: Mapping[str, float]) -> tuple[list[Block], dict[str, float]]:
    """A block for each band that has a linear kernel: the counts of single nodes, or the roots of clusters' counts.

    Each colouring is divided by the root mean square length of its rows, so that all count alike. Those lengths are
    returned too, and new graphs are divided by the `known` ones.
    """
    made, lengths = [], dict(known)
    for band, weight in LINEAR_WEIGHTS.items():
        parts, counts = [block for block in blocks if block.name.endswith(f"_{band}")], []
        for block in parts:
            own: Any = block.values**2 if BANDS[band] == 1 else block.values
            length = float(np.sqrt(np.square(own.data, dtype=float).sum() / own.shape[0])) or 1.0
            counts.append(own * np.float32(1 / (lengths.setdefault(block.name, length) * np.sqrt(len(parts)))))
        values, columns = sparse.hstack(counts, format="csr"), np.concatenate([block.columns for block in parts])
        made.append(Block(f"linear_{band}", values, columns, weight=weight, kernels=("dot",)))
    return made, lengths

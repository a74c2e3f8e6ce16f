"""Continuous node attributes, as sums of random Fourier features over nodes and over the ends of edges.

The sums embed the distribution of a graph's attributes: their distance is a maximum mean discrepancy.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from gbs_runner.features.recipe import ATTRIBUTE_FREQUENCIES, ATTRIBUTE_WAVES, ATTRIBUTES_WEIGHT
from gbs_runner.features.table import Block
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.hashing import scramble

_ROWS_AT_ONCE = 4_096

type Standard = tuple[tuple[float, float], ...]
"""The mean and the standard deviation of each attribute."""


def shared_attributes(graphs: Sequence[Graph]) -> int:
    """How many attributes the graphs have, or 0 unless all have the same number."""
    widths = {0 if graph.node_attributes is None else graph.node_attributes.shape[1] for graph in graphs if graph.nodes}
    return widths.pop() if len(widths) == 1 else 0


def standard_of(graphs: Sequence[Graph]) -> Standard:
    """Empty if the attributes cannot be used."""
    if not shared_attributes(graphs):
        return ()
    values = np.concatenate([graph.node_attributes for graph in graphs if graph.nodes])  # type: ignore[misc]
    means, spreads = values.mean(axis=0), values.std(axis=0)
    spreads[spreads <= 1e-10 * np.abs(means)] = 0  # mere rounding
    return tuple(zip(means.tolist(), spreads.tolist(), strict=True)) if spreads.any() else ()


def attribute_block(graphs: Sequence[Graph], standard: Standard) -> Block:
    means, spreads = np.array(standard).T
    varies = spreads > 0
    near, far, phases = _waves(int(varies.sum()))
    values = np.zeros((len(graphs), 2, ATTRIBUTE_WAVES), np.float32)
    for (of_nodes, of_edges), graph in zip(values, graphs, strict=True):
        if graph.node_attributes is None:
            continue
        scaled = (graph.node_attributes - means)[:, varies] / spreads[varies]
        own, other = (scaled @ near + phases).astype(np.float32), (scaled @ far).astype(np.float32)
        of_nodes += np.cos(own).sum(axis=0, dtype=float)
        for start in range(0, len(graph.edges), _ROWS_AT_ONCE):
            ends = graph.edges[start : start + _ROWS_AT_ONCE]
            of_edges += np.cos(own[ends] + other[ends[:, ::-1]]).sum(axis=(0, 1), dtype=float)
    names = [f"{part} wave {wave + 1}" for part in ("node", "edge") for wave in range(ATTRIBUTE_WAVES)]
    return Block("attributes", values.reshape(len(graphs), -1), np.array(names), weight=ATTRIBUTES_WEIGHT)


@lru_cache
def _waves(attributes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gaussian frequencies for a node and for its neighbour, and uniform phases.

    They come from our own hash, as NumPy's generators may change between releases and a saved model must not.
    """
    count = (4 * attributes + 1) * ATTRIBUTE_WAVES
    uniform = ((scramble(scramble(np.arange(count, dtype=np.uint64))) >> np.uint64(11)) + 0.5) / 2.0**53
    radii, angles = uniform[ATTRIBUTE_WAVES:].reshape(2, 2, attributes, ATTRIBUTE_WAVES)
    normal = np.sqrt(-2 * np.log(radii)) * np.cos(2 * np.pi * angles)
    near, far = normal * np.resize(ATTRIBUTE_FREQUENCIES, ATTRIBUTE_WAVES) / np.sqrt(attributes)
    return near, far, 2 * np.pi * uniform[:ATTRIBUTE_WAVES]

"""From lists of node pairs to graphs. The one rule for directed and repeated edges lives here.

Direction is dropped. Nodes that are joined several times are joined once, with the mean of the listed weights and
the first of the listed labels in alphabetical order. Self-loops stay. An edge of weight 0 is no edge.
"""

from collections.abc import Sequence

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.graph import Graph

MAX_NODES = 1_000_000
MAX_GRAPHS = 2_000_000
_MAX_PADDING = 50_000_000  # characters: NumPy pads every string of an array to the longest


def text_array(values: Sequence[str], where: str) -> np.ndarray:
    """Labels as an array of strings."""
    longest = max(values, key=len, default="")
    if len(longest) > 256 and len(longest) * len(values) > _MAX_PADDING:
        raise InputError(f"{where}: the label {longest[:30]!r}... has {len(longest):,} characters. Keep it under 256.")
    return np.array(values, dtype=f"U{max(len(longest), 1)}")


def check_node_count(nodes: int, where: str) -> None:
    """Refuse a graph that is far beyond anything that can be sampled."""
    if nodes > MAX_NODES:
        raise InputError(f"{where} has {nodes:,} nodes, and the limit is {MAX_NODES:,}. Use a subgraph.")


def check_graph_count(graphs: int, where: object) -> None:
    """Refuse a source with more graphs than memory would hold."""
    if graphs > MAX_GRAPHS:
        raise InputError(f"{where} has {graphs:,} graphs, and the limit is {MAX_GRAPHS:,}. Split it.")


def build_graphs(
    names: Sequence[str],
    sizes: Sequence[int] | np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray | None = None,
    node_labels: np.ndarray | None = None,
    edge_labels: np.ndarray | None = None,
    node_names: Sequence[str] | None = None,
    notes: list[str] | None = None,
    **of_nodes: np.ndarray | None,
) -> list[Graph]:
    """Many graphs at once, as read-only views of shared arrays.

    Args:
        names: One for each graph.
        sizes: Each graph's number of nodes. Nodes are numbered on from one graph to the next.
        pairs: Shape (edges, 2), in any order and direction. No pair joins two graphs.
        weights: One finite number for each pair, or None for an unweighted graph.
        node_labels: One string for each node.
        edge_labels: One string for each pair.
        node_names: One string for each node.
        notes: Receives a sentence where repeated edges disagree.
        **of_nodes: Graph's other fields that have a row for each node.
    """
    node_ends = np.cumsum(sizes, dtype=np.int64)
    node_starts = node_ends - sizes
    total = max(int(node_ends[-1]), 1) if len(names) else 1
    first, second = pairs.astype(np.int64, copy=False).reshape(-1, 2).T
    keys = np.minimum(first, second) * total + np.maximum(first, second)
    keys, weights, edge_labels = _merge_repeats(keys, weights, edge_labels, [] if notes is None else notes)

    edge_ends = np.searchsorted(keys, node_ends * total)
    counts = edge_ends.copy()
    counts[1:] -= edge_ends[:-1]
    offsets = np.repeat(node_starts, counts)
    low = keys // total
    edges = np.empty((len(keys), 2), np.int32)
    edges[:, 0] = low - offsets
    edges[:, 1] = keys - low * total - offsets
    ones = np.ones(counts.max(initial=0) if weights is None else 0)
    for shared in (edges, ones, weights, node_labels, edge_labels):
        if shared is not None:
            shared.flags.writeable = False

    graphs = []
    node_start = start = 0
    for name, node_end, end in zip(names, node_ends.tolist(), edge_ends.tolist(), strict=True):
        check_node_count(node_end - node_start, name)
        graphs.append(
            Graph(
                node_end - node_start,
                edges[start:end],
                ones[: end - start] if weights is None else weights[start:end],
                name,
                None if node_labels is None else node_labels[node_start:node_end],
                None if edge_labels is None else edge_labels[start:end],
                None if node_names is None else tuple(node_names[node_start:node_end]),
                **{field: values[node_start:node_end] for field, values in of_nodes.items() if values is not None},  # type: ignore[arg-type]
            )
        )
        node_start, start = node_end, end
    return graphs


def _merge_repeats(
    keys: np.ndarray, weights: np.ndarray | None, labels: np.ndarray | None, notes: list[str]
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """Each key once, ascending, with its weight and label."""
    if weights is None and labels is None:
        keys = np.sort(keys)
        return keys[_opens_run(keys)], None, None
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    opens = _opens_run(keys)
    starts = np.flatnonzero(opens)
    repeated = len(starts) < len(keys)
    if labels is not None:
        labels = labels[order]
        if repeated and ((labels[1:] != labels[:-1]) & ~opens[1:]).any():
            notes.append("Some edges are listed with several labels. Each keeps the first in alphabetical order.")
            labels = labels[np.lexsort((labels, keys))]
        labels = labels[starts]
    if weights is None:
        return keys[starts], None, labels
    listed = weights[order].astype(np.float64, copy=False)
    merged = listed[starts]
    if repeated:
        # Averaging the differences from the first keeps equal weights exact.
        run = np.cumsum(opens) - 1
        differences = listed - merged[run]
        if differences.any():
            notes.append("Some edges are listed with several weights. Each has the mean of them.")
            merged += np.bincount(run, differences) / np.bincount(run)
    present = merged != 0
    return keys[starts[present]], merged[present], None if labels is None else labels[present]


def _opens_run(ascending: np.ndarray) -> np.ndarray:
    opens = np.ones(len(ascending), bool)
    np.not_equal(ascending[1:], ascending[:-1], out=opens[1:])
    return opens

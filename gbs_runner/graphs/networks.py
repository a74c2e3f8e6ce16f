"""Graphs from nodes and edges that carry attributes, as networkx, GraKeL and the network formats hold them."""

import copy
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.adjacency import from_dense, from_sparse
from gbs_runner.graphs.build import build_graphs, text_array
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.values import as_text

Attributes = Mapping[str, Any]
Edge = tuple[Hashable, Hashable, Attributes]


def from_attributes(
    nodes: Mapping[Hashable, Attributes],
    edges: Sequence[Edge],
    name: str,
    weight: str | None,
    node_label: str | None = "label",
    edge_label: str | None = "label",
    notes: list[str] | None = None,
) -> Graph:
    """A graph whose nodes keep their order. An edge without the attribute `weight` weighs 1, as in networkx."""
    index = {node: position for position, node in enumerate(nodes)}
    ends = chain.from_iterable([(index[first], index[second]) for first, second, _ in edges])
    numbered = all(isinstance(node, int) and node == position for node, position in index.items())
    return build_graphs(
        [name],
        [len(index)],
        np.fromiter(ends, np.int64, 2 * len(edges)),
        None if weight is None else _weights(edges, weight, name),
        _labels(nodes.values(), node_label, name),
        _labels((attributes for _, _, attributes in edges), edge_label, name),
        None if numbered else [str(node) for node in index],
        notes,
    )[0]


def from_networkx(graph: Any, name: str, weight: str | None) -> Graph:
    """Any networkx graph, directed and multigraphs included."""
    return from_attributes(dict(graph.nodes(data=True)), list(graph.edges(data=True)), name, weight)


def from_grakel(graph: Any, name: str) -> Graph:
    """A `grakel.Graph`."""
    graph = copy.deepcopy(graph)  # its getters change its inner format
    graph.change_format("all")
    matrix = graph.get_adjacency_matrix()
    labels = [graph.get_labels(kind, purpose="adjacency", return_none=True) for kind in ("vertex", "edge")]
    return from_grakel_parts(name, matrix, *labels)


def from_grakel_parts(name: str, structure: Any, node_labels: Any = None, edge_labels: Any = None) -> Graph:
    """GraKeL's list of an adjacency matrix or edges, a dict of node labels and a dict of edge labels."""
    node_labels, edge_labels = node_labels or {}, edge_labels or {}
    is_matrix = hasattr(structure, "shape") or (
        isinstance(structure, list) and structure and not isinstance(structure[0], tuple)
    )
    if is_matrix:
        graph = (from_sparse if hasattr(structure, "tocoo") else from_dense)(structure, name)
        ids: Iterable[Hashable] = range(graph.nodes)
        triples = [(*pair, weight) for pair, weight in zip(graph.edges.tolist(), graph.weights.tolist(), strict=True)]
    else:
        triples = _grakel_edges(structure, name)
        heads = [key for key in structure if not isinstance(key, tuple)]
        ids = dict.fromkeys(chain(node_labels, heads, (node for triple in triples for node in triple[:2])))
        if all(isinstance(node, int | np.integer) for node in ids):
            ids = sorted(ids, key=int)  # type: ignore[arg-type]
    edges: list[Edge] = [
        (a, b, {"weight": weight, "label": edge_labels.get((a, b), edge_labels.get((b, a)))})
        for a, b, weight in triples
    ]
    graph = from_attributes({node: {"label": node_labels.get(node)} for node in ids}, edges, name, "weight")
    return replace(graph, node_names=None) if is_matrix else graph


def _grakel_edges(structure: Any, name: str) -> list[tuple]:
    """(node, node, weight) from any of GraKeL's ways to list edges."""
    triples: list[tuple] = []
    for item in structure:
        value = structure[item] if isinstance(structure, dict) else 1.0
        if isinstance(value, dict):
            triples += [(item, other, weight) for other, weight in value.items()]
        elif isinstance(value, list | set | tuple):
            triples += [(item, other, 1.0) for other in value]
        elif isinstance(item, tuple) and len(item) in (2, 3):
            triples.append((*item, value)[:3])
        else:
            raise InputError(f"{name}: {item!r} is not an edge. Write (node, node) or (node, node, weight).")
    return triples


def _labels(items: Iterable[Attributes], attribute: str | None, name: str) -> np.ndarray | None:
    if attribute is None:
        return None
    values = [attributes.get(attribute) for attributes in items]
    if all(value is None for value in values):
        return None
    return text_array([as_text(value) for value in values], name)


def _weights(edges: Sequence[Edge], attribute: str, name: str) -> np.ndarray:
    weights = []
    for first, second, attributes in edges:
        value = attributes.get(attribute, 1.0)
        try:
            number = complex(value)
        except TypeError, ValueError, OverflowError:
            number = complex("nan")
        if number.imag or number.real - number.real != 0:  # the difference is NaN for NaN and infinity
            raise InputError(
                f"{name}: the edge {first!r} - {second!r} has {attribute} {value!r}. "
                "Weights must be finite real numbers."
            )
        weights.append(number.real)
    return np.array(weights)

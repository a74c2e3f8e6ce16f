"""The ways in which GraKeL holds a graph."""

import copy
from collections.abc import Hashable, Iterable
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.adjacency import from_dense, from_sparse
from gbs_runner.graphs.networks import Edge, Network


def from_grakel(graph: Any, name: str) -> Network:
    """A `grakel.Graph`."""
    graph = copy.deepcopy(graph)  # its getters change its inner format
    graph.change_format("all")
    matrix = graph.get_adjacency_matrix()
    labels = [graph.get_labels(kind, purpose="adjacency", return_none=True) for kind in ("vertex", "edge")]
    return from_grakel_parts(name, matrix, *labels)


def from_grakel_parts(name: str, structure: Any, node_labels: Any = None, edge_labels: Any = None) -> Network:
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
    return Network({node: {"label": node_labels.get(node)} for node in ids}, edges, in_memory=True)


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


def is_row(obj: Any) -> bool:
    """Whether it is a sequence of numbers, and so one row of a matrix."""
    is_sequence = isinstance(obj, list | tuple) or (isinstance(obj, np.ndarray) and obj.ndim == 1)
    return is_sequence and len(obj) > 0 and isinstance(obj[0], Number | np.bool_)


def is_grakel_list(obj: Any) -> bool:
    """Whether it is a list of a structure and perhaps its labels."""
    if not isinstance(obj, list | tuple) or not 1 <= len(obj) <= 3:
        return False
    structure, *labels = obj
    if not all(part is None or isinstance(part, dict) for part in labels):
        return False
    if isinstance(structure, dict | set | frozenset):
        return True
    is_nested = isinstance(structure, list) and not is_row(structure)
    return is_nested or getattr(structure, "ndim", 0) == 2

"""Graphs from the objects that Python users hold. Nothing here changes its input."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.adjacency import from_dense, from_sparse, from_stack
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.graphs.geometric import from_geometric, is_geometric
from gbs_runner.graphs.grakel_forms import from_grakel, from_grakel_parts, is_grakel_list, is_row
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.networks import Network, from_networks, measurements_apart
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.reading import Reading
from gbs_runner.graphs.values import is_gap
lazy from gbs_runner.graphs.molecules import from_molecule, from_smiles

_KINDS = "a networkx graph, an adjacency matrix (dense or SciPy sparse), a SMILES or an RDKit molecule"


def as_graph(obj: Any, name: str = "graph", *, weight: str | None = "weight") -> Graph:
    """One graph.

    Args:
        obj: A Graph, a networkx graph, a dense or sparse adjacency matrix, a SMILES, an RDKit molecule, a GraKeL
            graph or a PyTorch Geometric `Data`.
        name: What to call a graph that has no name of its own.
        weight: The networkx edge attribute that holds the weights, or None to give every edge weight 1.

    Raises:
        InputError: The object is no graph, or its matrix is not square, symmetric, real and finite.
    """
    return _all_or_error([obj], [name], weight)[0]


def as_graphs(seq: Any, *, weight: str | None = "weight") -> list[Graph]:
    """A list of graphs from a Dataset, an array of shape (graphs, nodes, nodes), or any iterable of graphs."""
    if isinstance(seq, Dataset):
        return list(seq.graphs)
    items = items_of(seq)
    return _all_or_error(items, [f"graph {index}" for index in range(len(items))], weight)


def _all_or_error(items: list[Any], places: list[str], weight: str | None) -> list[Graph]:
    reading = read_objects(items, places, DatasetOptions(weight=weight))
    for row, (reason, detail) in reading.rejected.items():
        value = f"{str(items[row])[:60]!r}" if isinstance(items[row], str) else "the molecule"
        if reason == "no graph":
            raise InputError(f"{places[row]} is {items[row]!r}, and so {reason}. Pass {_KINDS}.")
        raise InputError(
            f"{places[row]}: {value} is {reason} ({detail}). Correct it, or leave it out. "
            "To read a file, use load_dataset()."
        )
    return measurements_apart(reading.graphs, [])


def items_of(seq: Any) -> list[Any]:
    """The members of a sequence of graphs."""
    one_graph = InputError("A sequence of graphs is needed, but this is one graph. Put it in a list: [graph].")
    if is_graph_object(seq):
        raise one_graph
    if isinstance(seq, str | bytes | PathLike | Mapping) or not (isinstance(seq, Iterable) or hasattr(seq, "__len__")):
        raise InputError(
            f"A sequence of graphs is needed, but this is of type {type(seq).__name__}. "
            "Pass a list of graphs or SMILES, or read a file with load_dataset()."
        )
    if hasattr(seq, "shape") and hasattr(seq, "__array__"):
        seq = np.asarray(seq)
        holds_objects = seq.dtype.kind in "OUT"
        if not holds_objects and seq.ndim == 3:
            return from_stack(seq, [f"graph {index}" for index in range(len(seq))])
        if not holds_objects and seq.ndim == 2:
            raise one_graph
        if seq.ndim == 2:  # a table's one column, or GraKeL's lists after indexing
            seq = [row[0] if len(row) == 1 and not is_grakel_list(row) else row for row in seq.tolist()]
    items = list(seq)
    if items and (is_row(items[0]) or (len(items) > 1 and is_grakel_list(items))):
        raise one_graph
    return items


def read_objects(items: list[Any], places: list[str], options: DatasetOptions) -> Reading:
    """One row for each object. A gap or a molecule that RDKit rejects is a rejected row, as in a file."""
    reading, networks, tensors = Reading("The list of graphs", numbered=True), {}, {}
    for row, (item, place) in enumerate(zip(items, places, strict=True)):
        if isinstance(item, str) and item.strip():
            reading.add_molecule(from_smiles, str(item).strip(), str(item).strip(), place)
        elif is_a(item, "rdkit.Chem", "Mol"):
            reading.add_molecule(from_molecule, item, place, place)
        elif isinstance(item, str) or is_gap(item):
            reading.add(Graph.empty(place), place, "no graph")
        elif is_geometric(item):
            tensors[row] = item
            reading.add(Graph.empty(place), place)
        elif isinstance(found := _convert(item, place), Network):
            networks[row] = found
            reading.add(Graph.empty(str(found.attributes.get("name") or place)), place)
        else:
            reading.add(found, place)
    names = [reading.graphs[row].name for row in networks]
    built = from_networks(list(networks.values()), names, options, reading.notes, reading.path)
    more, targets = from_geometric(list(tensors.values()), [places[row] for row in tensors], reading.notes)
    for row, graph in zip([*networks, *tensors], built + more, strict=True):
        reading.graphs[row] = graph
    records = {row: own.record() for row, own in networks.items()} | dict(zip(tensors, targets, strict=True))
    reading.set_columns([records.get(row, {}) for row in range(len(items))])
    reading.used.update(reading.columns)  # a library's own attributes are labels only if they are named
    reading.labels = list(targets[0]) if targets else []
    return reading


def _convert(obj: Any, name: str) -> Graph | Network:
    if isinstance(obj, Graph):
        return obj if obj.name else replace(obj, name=name)
    if is_a(obj, "networkx", "Graph"):
        return Network.of(obj, in_memory=True)
    if _is_sparse(obj):
        return from_sparse(obj, name)
    if is_a(obj, "grakel", "Graph"):
        return from_grakel(obj, name)
    if is_grakel_list(obj):
        return from_grakel_parts(name, *obj)
    is_list = isinstance(obj, list | tuple)
    if isinstance(obj, Dataset) or (is_list and obj and (is_graph_object(obj[0]) or isinstance(obj[0], str))):
        raise InputError(f"{name} is a collection of graphs, but one graph is needed. Pick one, such as graphs[0].")
    if is_list or hasattr(obj, "__array__"):
        return from_dense(obj, name)
    raise InputError(f"{name} is of type {type(obj).__name__}. Pass {_KINDS}, or read a file with load_dataset().")


def is_a(obj: object, module: str, kind: str) -> bool:
    """isinstance without the import: no object can come from a library that is not loaded."""
    return module in sys.modules and isinstance(obj, getattr(sys.modules[module], kind, ()))


def _is_sparse(obj: object) -> bool:
    return is_a(obj, "scipy.sparse", "sparray") or is_a(obj, "scipy.sparse", "spmatrix")


def is_graph_object(obj: object) -> bool:
    """Whether the object's type alone shows that it is one graph."""
    libraries = (("networkx", "Graph"), ("rdkit.Chem", "Mol"), ("grakel", "Graph"))
    return isinstance(obj, Graph) or _is_sparse(obj) or is_geometric(obj) or any(is_a(obj, *own) for own in libraries)

"""The ways to colour a graph's nodes, from coarse to fine."""

import hashlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.hashing import scramble

ACCEPTOR, DONOR = 1, 2


@lru_cache(maxsize=1 << 16)
def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def _hashes(labels: np.ndarray | None, count: int) -> np.ndarray:
    if labels is None:
        return np.full(count, _hash(""), np.uint64)
    return np.fromiter(map(_hash, labels.tolist()), np.uint64, count)


def element_of(label: str) -> str:
    """An atom's label without its charge."""
    return label.rstrip("+-0123456789")


def degrees(graph: Graph) -> np.ndarray:
    return np.bincount(graph.edges.ravel(), minlength=graph.nodes)


def atoms_of(graph: Graph) -> np.ndarray:
    """The columns of hydrogens, ring flags and aromatic flags."""
    assert graph.atoms is not None
    return graph.atoms.T


def polarities(graph: Graph) -> np.ndarray:
    """DONOR for nitrogen or oxygen with a hydrogen, ACCEPTOR for those without, and 0 for other atoms."""
    assert graph.node_labels is not None
    polar = np.array([element_of(label) in ("N", "O") for label in graph.node_labels.tolist()], bool)
    return polar * np.where(atoms_of(graph)[0], DONOR, ACCEPTOR)


def _surroundings(graph: Graph) -> np.ndarray:
    """One round of colour refinement."""
    labels, found = _hashes(graph.node_labels, graph.nodes), np.zeros(graph.nodes, np.uint64)
    bonds = _hashes(graph.edge_labels, len(graph.edges)) | np.uint64(1)
    np.add.at(found, graph.edges, scramble(labels[graph.edges[:, ::-1]] * bonds[:, None]))
    return found


# Each gives an integer for every node, from nothing that depends on the nodes' order.
_PROPERTIES: dict[str, Callable[[Graph], np.ndarray]] = {
    "label": lambda graph: _hashes(graph.node_labels, graph.nodes),
    "degree": degrees,
    "surroundings": _surroundings,
    "hydrogens": lambda graph: atoms_of(graph)[0],
    "ring": lambda graph: atoms_of(graph)[1],
    "aromatic": lambda graph: atoms_of(graph)[2],
    "polarity": polarities,
}


class Colouring(NamedTuple):
    """Two nodes have one colour if they agree in all these properties.

    Attributes:
        bonds: Whether the edges keep their labels.
        chemical: Whether the nodes are atoms.
    """

    name: str
    properties: tuple[str, ...]
    bonds: bool = True
    chemical: bool = False


def paint(graph: Graph, colourings: Sequence[Colouring]) -> tuple[np.ndarray, np.ndarray]:
    """A uint64 for each node and one for each edge, with a row for each colouring.

    Saved models name their features by these numbers, so a change here needs a new model format.
    """
    names, factors, bonds = _mixture(tuple(colourings))
    properties = np.empty((len(names), graph.nodes), np.uint64)
    for row, name in zip(properties, names, strict=True):
        row[:] = _PROPERTIES[name](graph)
    return factors @ properties, np.where(bonds, _hashes(graph.edge_labels, len(graph.edges)), np.uint64(_hash("")))


@lru_cache
def _mixture(colourings: tuple[Colouring, ...]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """A colour is a sum of properties, each times a random odd number."""
    names = [name for name in _PROPERTIES if any(name in own.properties for own in colourings)]
    factors = [[_hash(name) | 1 if name in own.properties else 0 for name in names] for own in colourings]
    return names, np.array(factors, np.uint64), np.array([[own.bonds] for own in colourings])

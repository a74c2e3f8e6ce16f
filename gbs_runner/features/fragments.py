"""The piece of a graph that a labelled feature stands for, in words and in SMARTS."""

from dataclasses import dataclass

import numpy as np
lazy from rdkit import Chem

from gbs_runner.features.colourings import ACCEPTOR, DONOR, Colouring, atoms_of, degrees, element_of, polarities
from gbs_runner.graphs.graph import Graph

_POLARITIES = {
    0: ("*", "!N&!n&!O&!o"),
    ACCEPTOR: ("acceptor", "N,n,O,o;H0"),
    DONOR: ("donor", "N,n,O,o;!H0"),
}
_BONDS = {"1": "-", "2": "=", "3": "#", "ar": ":"}
_MAY_BE_LOWER_CASE = ("B", "C", "N", "O", "P", "S")  # in SMARTS their capitals match only atoms that are not aromatic


@dataclass(frozen=True)
class Fragment:
    """A connected piece of a graph, with as much detail as its colouring has.

    Attributes:
        nodes: The colour of each node.
        edges: Two places in `nodes`, and the edge's label.
        smarts: For a molecule, a pattern that matches the piece.
    """

    nodes: list[str]
    edges: list[tuple[int, int, str]]
    smarts: str | None = None

    def __str__(self) -> str:
        if not self.edges:
            return " ".join(self.nodes)
        names = [f"{colour}#{place + 1}" for place, colour in enumerate(self.nodes)]
        return ", ".join(f"{names[i]} -{f'{label}-' if label else ''} {names[j]}" for i, j, label in self.edges)


def describe(graph: Graph, members: np.ndarray, colouring: Colouring) -> Fragment:
    """The fragment of these nodes, which ascend."""
    inside = np.isin(graph.edges, members).all(axis=1)
    ends = np.searchsorted(members, graph.edges[inside]).tolist()
    labelled = colouring.bonds and graph.edge_labels is not None
    labels = np.asarray(graph.edge_labels)[inside].tolist() if labelled else [""] * len(ends)
    edges = [(i, j, label) for (i, j), label in zip(ends, labels, strict=True)]
    if not colouring.chemical:
        return Fragment([_node_name(graph, node, colouring) for node in members.tolist()], edges)
    names, queries = zip(*(_atom(graph, node, colouring) for node in members.tolist()), strict=True)
    pattern = Chem.RWMol()
    for query in queries:
        pattern.AddAtom(Chem.AtomFromSmarts(f"[{query}]"))
    for i, j, label in edges:
        pattern.ReplaceBond(pattern.AddBond(i, j) - 1, Chem.BondFromSmarts(_BONDS.get(label, "~")))
    return Fragment(list(names), edges, Chem.MolToSmarts(pattern))


def _node_name(graph: Graph, node: int, colouring: Colouring) -> str:
    """Such as "C", "C(3)" with its degree, or "C(N,O)" with its neighbours."""
    unnamed = graph.node_labels is None or "label" not in colouring.properties
    labels = np.full(graph.nodes, "*") if unnamed else np.asarray(graph.node_labels)
    if "surroundings" in colouring.properties and not unnamed:
        return f"{labels[node]}({','.join(sorted(labels[graph.edges[:, ::-1][graph.edges == node]].tolist()))})"
    if {"degree", "surroundings"} & set(colouring.properties):
        return f"{labels[node]}({degrees(graph)[node]})"
    return str(labels[node])


def _atom(graph: Graph, node: int, colouring: Colouring) -> tuple[str, str]:
    """An atom's short name, and its SMARTS."""
    if "polarity" in colouring.properties:
        return _POLARITIES[polarities(graph)[node]]
    label = str(np.asarray(graph.node_labels)[node])
    element = element_of(label)
    charge = label.removeprefix(element)
    symbols = [element, element.lower()] if element in _MAY_BE_LOWER_CASE else [element.replace("*", "#0")]
    if "hydrogens" not in colouring.properties:
        return label, f"{','.join(symbols)};{charge or '+0'}"
    hydrogens, in_ring, aromatic = atoms_of(graph)[:, node].tolist()
    name = (element.lower() if aromatic else element) + {0: "", 1: "H"}.get(hydrogens, f"H{hydrogens}") + charge
    details = f"H{hydrogens};D{degrees(graph)[node]};{'R' if in_ring else '!R'};{charge or '+0'}"
    return name, f"{symbols[-1 if aromatic else 0]};{details}"

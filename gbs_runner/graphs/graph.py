"""The undirected, weighted, labelled graph that every reader produces."""

from dataclasses import dataclass

import numpy as np
lazy import networkx as nx


@dataclass(frozen=True, eq=False, slots=True)
class Graph:
    """An undirected graph on the nodes 0..nodes-1.

    Attributes:
        nodes: How many nodes there are.
        edges: int32, shape (edges, 2). Each edge once, as i <= j, in ascending order.
        weights: float64, one finite non-zero weight for each edge.
        name: What messages and results call the graph.
        node_labels: Strings, one for each node, such as element symbols.
        edge_labels: Strings, one for each edge, such as bond orders.
        node_names: The file's own names for the nodes, where it has any.
        node_attributes: float64, shape (nodes, attributes): measurements, such as coordinates.
        node_weights: float64, one for each node. The embedding multiplies an edge's weight by those of its ends.
        atoms: For a molecule, int8 of shape (nodes, 3): each atom's hydrogens, and whether it is in a ring and
            aromatic.
        smiles: For a molecule, a SMILES of it.
    """

    nodes: int
    edges: np.ndarray
    weights: np.ndarray
    name: str = ""
    node_labels: np.ndarray | None = None
    edge_labels: np.ndarray | None = None
    node_names: tuple[str, ...] | None = None
    node_attributes: np.ndarray | None = None
    node_weights: np.ndarray | None = None
    atoms: np.ndarray | None = None
    smiles: str | None = None

    def __repr__(self) -> str:
        return f"Graph({self.name!r}, {self.nodes} nodes, {len(self.edges)} edges)"

    @classmethod
    def empty(cls, name: str) -> Graph:
        """The graph with no nodes."""
        return cls(0, np.zeros((0, 2), np.int32), np.zeros(0), name)

    def to_numpy(self) -> np.ndarray:
        """The dense adjacency matrix."""
        matrix = np.zeros((self.nodes, self.nodes))
        first, second = self.edges.T
        matrix[first, second] = matrix[second, first] = self.weights
        return matrix

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.to_numpy(), dtype=dtype)

    def to_networkx(self) -> nx.Graph:
        """A networkx graph with the attributes `weight` and, where the graph has them, `label` and `attributes`."""
        graph = nx.Graph(name=self.name)
        graph.add_nodes_from(range(self.nodes))
        pairs = [(first, second) for first, second in self.edges.tolist()]
        graph.add_weighted_edges_from(
            (*pair, weight) for pair, weight in zip(pairs, self.weights.tolist(), strict=True)
        )
        if self.node_labels is not None:
            nx.set_node_attributes(graph, dict(enumerate(self.node_labels.tolist())), "label")
        for name, values in (("attributes", self.node_attributes), ("weight", self.node_weights)):
            if values is not None:
                nx.set_node_attributes(graph, dict(enumerate(values.tolist())), name)
        if self.edge_labels is not None:
            nx.set_edge_attributes(graph, dict(zip(pairs, self.edge_labels.tolist(), strict=True)), "label")
        return graph

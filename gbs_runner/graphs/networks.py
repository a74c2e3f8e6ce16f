"""Graphs from nodes and edges that carry attributes, as networkx and the network formats hold them.

Which attribute is the weight, a label, a name or a measurement is decided once for all graphs of a dataset.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.build import build_graphs, text_array
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.values import as_text, find_name, listed, simplified

type Attributes = Mapping[str, Any]
type Edge = tuple[Hashable, Hashable, Attributes]

_COLOUR = {"r", "g", "b"}  # Gephi writes these beside the other attributes of its drawing
_DRAWING = {"x", "y", "z", "size"}


@dataclass
class Network:
    """A graph as its file or library describes it.

    Attributes:
        names_from: Drawing tools keep a node's name in `label`. It is read as the name if no graph repeats one and
            a graph has this many nodes.
        in_memory: An edge without a weight weighs 1, as in networkx. In a file it is a mistake.
    """

    nodes: Mapping[Hashable, Attributes]
    edges: Sequence[Edge]
    attributes: Attributes = field(default_factory=dict)
    directed: bool = False
    names_from: int | None = None
    in_memory: bool = False

    @classmethod
    def of(cls, graph: Any, **rest: Any) -> Network:
        """Any networkx graph, directed and multigraphs included."""
        return cls(dict(graph.nodes(data=True)), list(graph.edges(data=True)), graph.graph, graph.is_directed(), **rest)

    def record(self) -> dict[str, str]:
        """The graph's own attributes that are single values, as text."""
        values = self.attributes.items()
        return {str(name): str(value).strip() for name, value in values if np.isscalar(value)}


def from_networks(
    networks: Sequence[Network], names: Sequence[str], options: DatasetOptions, notes: list[str], where: object
) -> list[Graph]:
    """The graphs, whose nodes keep their order. `notes` receives every choice, and what is not used."""
    if not networks:
        return []
    in_memory = networks[0].in_memory
    nodes = [values for network in networks for values in network.nodes.values()]
    edges = [edge[2] for network in networks for edge in network.edges]
    of_nodes, of_edges = _attribute_names(nodes, options.ignore), _attribute_names(edges, options.ignore)

    def choose(option: str, among: list[str], *usual: str) -> str | None:
        wanted = getattr(options, option)
        default = next((name for spelling in usual for name in among if simplified(name) == spelling), None)
        # A model that was trained on a file passes on that file's names, while `to_networkx` writes the usual ones.
        if in_memory and wanted is not None and wanted not in among:
            if "weight" in option and "weight" in among:
                return "weight"
            wanted = None if default or (option, wanted) == ("weight", "weight") else wanted
        return default if wanted is None else find_name(wanted, among, option, where)

    # Graphs without edges lack their attributes, which is no mistake.
    weight = choose("weight", of_edges) if edges else None
    edge_label = choose("edge_label", of_edges, "edgelabel", "label") if edges else None
    node_label, node_name = choose("node_label", of_nodes, "nodelabel", "label"), None
    node_weight = choose("node_weight", of_nodes)
    if options.node_label is None and node_label is not None and _holds_names(networks, node_label):
        node_label, node_name = None, node_label
        notes.append("No two nodes share a `label`, so it is read as their name. Set `node_label` to override.")
    free = [name for name in of_nodes if name not in (node_label, node_name, node_weight)]
    measured = _measurements(nodes, free, options.node_attributes, where)

    if measured:
        notes.append(f"The nodes' measurements come from {listed(measured)}.")
    notes += unused_attributes([name for name in free if name not in measured], "node")
    notes += unused_attributes([name for name in of_edges if name not in (weight, edge_label)], "edge")
    if any(network.directed for network in networks):
        notes.append("The edges are directed. Two nodes are joined if an edge runs either way between them.")

    attributes = np.hstack(list(measured.values())) if measured else None
    graphs, start = [], 0
    for network, name in zip(networks, names, strict=True):
        place = name if in_memory else f"{where}" if len(networks) == 1 else f"{where}, {name}"
        index = {node: position for position, node in enumerate(network.nodes)}
        try:
            ends = chain.from_iterable([(index[first], index[second]) for first, second, _ in network.edges])
        except KeyError as error:
            raise InputError(f"{place}: an edge ends at the node {error}, which is not declared. Add it.") from None
        is_numbered = node_name is None and all(isinstance(node, int) and node == at for node, at in index.items())
        (graph,) = build_graphs(
            [name],
            [len(index)],
            np.fromiter(ends, np.int64, 2 * len(network.edges)),
            None if weight is None else _weights(network.edges, weight, 1.0 if in_memory else None, place),
            _labels(network.nodes.values(), node_label, place),
            _labels((values for _, _, values in network.edges), edge_label, place),
            None if is_numbered else [str(own.get(node_name or "", node)) for node, own in network.nodes.items()],
            notes,
            node_attributes=None if attributes is None else attributes[start : start + len(index)],
            node_weights=None if node_weight is None else _weights(network.nodes.items(), node_weight, None, place),
        )
        graphs.append(graph)
        start += graph.nodes
    return graphs


def _attribute_names(records: Iterable[Attributes], ignored: list[str]) -> list[str]:
    skipped = set(map(simplified, ignored))
    return sorted(name for name in set().union(*records) if isinstance(name, str) and simplified(name) not in skipped)


def _holds_names(networks: Sequence[Network], attribute: str) -> bool:
    if simplified(attribute) != "label" or not any(len(own.nodes) >= (own.names_from or np.inf) for own in networks):
        return False
    labels = [[values.get(attribute) for values in network.nodes.values()] for network in networks]
    is_measured = any(isinstance(label, float) for own in labels for label in own)
    return not is_measured and all(len(set(map(str, own))) == len(own) for own in labels)


def _measurements(
    nodes: list[Attributes], free: list[str], wanted: list[str] | None, where: object
) -> dict[str, np.ndarray]:
    """The attributes that were named, or else those of real numbers. Whole numbers are as often codes or ids."""
    if wanted is None:
        drawing = _DRAWING if _COLOUR.issubset(free) else ()
        names = [name for name in free if name not in drawing and simplified(name) != "weight"]
    else:
        names = [find_name(name, free, "node_attributes", where) for name in wanted]
    found = {}
    for name in names:
        with suppress(ValueError, TypeError, OverflowError):  # gaps, words, or vectors of different lengths
            values = np.array([own.get(name) for own in nodes], None if wanted is None else np.float64)
            is_vector = values.ndim == 2 and values.dtype.kind in "iu"
            if (values.dtype.kind == "f" or is_vector) and values.size and np.isfinite(values).all():
                found[name] = values.reshape(len(nodes), -1).astype(np.float64)
        if wanted is not None and name not in found:
            raise InputError(
                f"{where}: not every node has a finite number for {name!r}. "
                "Fill in the gaps, or take it out of `node_attributes`."
            )
    return found


def unused_attributes(names: list[str], thing: str) -> list[str]:
    """The notes on what is left aside of each node or edge."""
    option, spellings = ("weight", ("weight", "value")) if thing == "edge" else ("node_weight", ("weight",))
    weights = [name for name in names if simplified(name) in spellings]
    notes = [
        f"The {thing}s' {name!r} is not used, so every {thing} weighs 1. To use it, set `{option}: {name}`."
        for name in weights
    ]
    if others := [name for name in names if name not in weights]:
        notes.append(f"{thing.title()} attributes that are not used: {listed(others, 30)}.")
    return notes


def _labels(items: Iterable[Attributes], attribute: str | None, place: str) -> np.ndarray | None:
    if attribute is None:
        return None
    values = [attributes.get(attribute) for attributes in items]
    if all(value is None for value in values):
        return None
    return text_array([as_text(value) for value in values], place)


def _weights(items: Iterable[tuple], attribute: str, default: float | None, place: str) -> np.ndarray:
    """The weights of edges (node, node, attributes) or of nodes (node, attributes)."""
    weights = []
    for item in items:
        value = item[-1].get(attribute, default)
        try:
            number = complex(value)
        except TypeError, ValueError, OverflowError:
            number = complex("nan")
        if number.imag or number.real - number.real != 0:  # the difference is NaN for NaN and infinity
            thing = f"edge {item[0]!r} - {item[1]!r}" if len(item) == 3 else f"node {item[0]!r}"
            has = f"no {attribute!r}" if value is None else f"{attribute} {value!r:.60}"
            raise InputError(f"{place}: the {thing} has {has}. Give each a finite real number.")
        weights.append(number.real)
    return np.array(weights)


def measurements_apart(graphs: list[Graph], notes: list[str]) -> list[Graph]:
    """Node labels that are all numbers, some with a fraction, become attributes. As classes, no two would be alike."""
    labels: list[Any] = [graph.node_labels for graph in graphs if graph.nodes]
    if not labels or any(own is None for own in labels):
        return graphs
    try:
        float(labels[0][0])
        distinct, which = np.unique(np.concatenate(labels), return_inverse=True)
        values = distinct.astype(np.float64)[which]
    except ValueError:
        return graphs
    if not np.isfinite(values).all() or (values == np.rint(values)).all():
        return graphs
    notes.append("The nodes' labels are numbers with fractions, so they are read as measurements, not as classes.")
    parts = np.split(values[:, np.newaxis], np.cumsum([graph.nodes for graph in graphs])[:-1])
    return [
        replace(
            graph,
            node_labels=None,
            node_attributes=own if graph.node_attributes is None else np.hstack([graph.node_attributes, own]),
        )
        for graph, own in zip(graphs, parts, strict=True)
    ]

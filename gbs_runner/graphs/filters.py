"""Choosing graphs, and keeping an account of those left out."""

from dataclasses import replace

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.dataset import Excluded
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.reading import Reading
from gbs_runner.graphs.values import as_number, as_text, is_number, listed

_NODE_ARRAYS = ("node_labels", "node_attributes", "node_weights", "atoms")


class Selection:
    """The graphs of a reading that are still in use."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.kept = np.ones(len(reading.graphs), bool)
        self.excluded = [
            Excluded(reading.graphs[row].name, reading.places[row], *why, row) for row, why in reading.rejected.items()
        ]
        self.kept[list(reading.rejected)] = False

    def exclude(self, unwanted: np.ndarray, reason: str, details: list[str] | None = None) -> None:
        """Leave graphs out. Each is named once, with the first reason that applies to it."""
        graphs, places = self.reading.graphs, self.reading.places
        for row in np.flatnonzero(unwanted & self.kept).tolist():
            self.excluded.append(Excluded(graphs[row].name, places[row], reason, details[row] if details else "", row))
        self.kept &= ~unwanted


def filter_structure(selection: Selection, options: DatasetOptions, *, strict: bool) -> None:
    """Drop edges by label, then isolated nodes, then graphs by their number of nodes.

    Args:
        selection: Changed in place.
        options: Which filters to apply.
        strict: Whether an edge label that no edge has is taken for a typing mistake.
    """
    reading = selection.reading
    selection.exclude(np.array([graph.nodes == 0 for graph in reading.graphs], bool), "no nodes")
    if options.drop_edge_labels:
        unwanted = [as_text(label) for label in options.drop_edge_labels]
        if strict:
            _check_edge_labels(reading, unwanted)
        reading.graphs = [without_edges(graph, unwanted) for graph in reading.graphs]
    if options.drop_isolated:
        reading.graphs = [without_isolated_nodes(graph) for graph in reading.graphs]
    sizes = np.array([graph.nodes for graph in reading.graphs], np.int64)
    selection.exclude(sizes == 0, "only isolated nodes")
    if options.nodes:
        fewest, most = options.nodes
        details = [f"{size} node{'s' * (size != 1)}" for size in sizes.tolist()]
        selection.exclude(sizes < fewest, f"fewer than {fewest} nodes", details)
        selection.exclude(sizes > most, f"more than {most} nodes", details)


def filter_classes(selection: Selection, labels: np.ndarray, present: np.ndarray, classes: list) -> None:
    """Keep the graphs of the given classes. `present` marks the graphs that have a label."""
    known = {as_text(label).casefold(): label for label in np.unique(labels[present]).tolist()}
    wanted = []
    for chosen in classes:
        spellings = [as_text(chosen).casefold()]
        if isinstance(chosen, bool):  # YAML reads an unquoted yes or no as a Boolean
            spellings += ["yes", "on", "1"] if chosen else ["no", "off", "0"]
        elif is_number(spellings[0]):
            spellings.append(as_text(as_number(spellings[0])))
        matches = [known[spelling] for spelling in spellings if spelling in known]
        if not matches:
            raise InputError(
                f"{selection.reading.path} has no class {chosen!r}. Choose `classes` from {listed(known.values())}."
            )
        wanted.append(matches[0])
    details = [f"class {label}" for label in labels.tolist()]
    selection.exclude(~np.isin(labels, wanted), "not in the chosen classes", details)


def without_edges(graph: Graph, labels: list[str]) -> Graph:
    """The graph without the edges that carry one of the labels."""
    if graph.edge_labels is None:
        return graph
    keep = np.logical_and.reduce([graph.edge_labels != label for label in labels])
    return replace(graph, edges=graph.edges[keep], weights=graph.weights[keep], edge_labels=graph.edge_labels[keep])


def without_isolated_nodes(graph: Graph) -> Graph:
    """The graph without the nodes that have no edge. A self-loop is an edge."""
    keep = np.zeros(graph.nodes, bool)
    keep[graph.edges] = True
    if keep.all():
        return graph
    kept = np.flatnonzero(keep)
    return replace(
        graph,
        nodes=len(kept),
        edges=np.searchsorted(kept, graph.edges).astype(np.int32),
        node_names=None if graph.node_names is None else tuple(graph.node_names[node] for node in kept),
        **{name: values[kept] for name in _NODE_ARRAYS if (values := getattr(graph, name)) is not None},
    )


def _check_edge_labels(reading: Reading, wanted: list[str]) -> None:
    found: set[str] = set()
    for graph in reading.graphs:
        if graph.edge_labels is not None:
            found.update(graph.edge_labels.tolist())
        if found.issuperset(wanted):
            return
    absent = [label for label in wanted if label not in found]
    remedy = (
        f"Its edge labels are {listed(sorted(found))}." if found else "It has no edge labels: leave the option out."
    )
    raise InputError(f"{reading.path} has no edge labelled {listed(absent)} for `drop_edge_labels`. {remedy}")

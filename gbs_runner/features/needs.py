"""New graphs must have the labels and attributes that a model was trained with."""

from collections.abc import Sequence

from gbs_runner.embedding import short_name
from gbs_runner.errors import InputError
from gbs_runner.features.kind import Needs
from gbs_runner.graphs.graph import Graph

_REMEDIES = {
    "node_labels": ("node labels", "dataset.node_label names their attribute"),
    "edge_labels": ("edge labels", "dataset.edge_label names their attribute"),
    "atoms": ("the hydrogens and rings of molecules", "molecules come as SMILES or SDF"),
    "node_attributes": ("node attributes", "dataset.node_attributes names them"),
}


def _given(graph: Graph, field: str) -> int | None:
    """How many values each node or edge has, or None if the graph has no node or edge to show it."""
    if (len(graph.edges) if field == "edge_labels" else graph.nodes) == 0:
        return None
    values = getattr(graph, field)
    return 0 if values is None else values.shape[1] if field == "node_attributes" else 1


def needs_of(graphs: Sequence[Graph], fields: Sequence[str]) -> Needs:
    """The fields on which the graphs agree. Where some have one and some do not, a new graph may do either."""
    found = {field: {_given(graph, field) for graph in graphs} - {None} for field in fields}
    return {field: own.pop() or 0 for field, own in found.items() if len(own) == 1}


def require(trained: Needs, graphs: Sequence[Graph]) -> None:
    for field, wanted in trained.items():
        name, remedy = _REMEDIES[field]
        for graph in graphs:
            given = _given(graph, field)
            if given is None or given == wanted:
                continue
            called = short_name(graph)
            if not given:
                raise InputError(
                    f"The model was trained on graphs with {name}, and graph {called} has none. "
                    f"Give graphs like those of training: {remedy}."
                )
            if wanted:
                raise InputError(
                    f"The model was trained on graphs with {wanted} {name}, and graph {called} has {given}. "
                    f"Give the same ones: {remedy}."
                )
            if field.endswith("labels"):  # they would rename every feature, where other extras are just not read
                raise InputError(
                    f"The model was trained on graphs without {name}, and graph {called} has them. "
                    "Leave them out, or train on graphs that have them."
                )

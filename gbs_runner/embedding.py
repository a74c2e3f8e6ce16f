"""From graphs to states: the `embedding:` block, and the scale that it gives each graph."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from gbs_runner.errors import InputError
from gbs_runner.graphs.graph import Graph
from gbs_runner.optics import embedding as optics
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.noise import PerMode
from gbs_runner.settings import Settings

_GRAPHS_FOR_AUTO = 2_000

_Amplitude = Annotated[float, Field(ge=-100, le=100)]


class EmbeddingSettings(Settings):
    """How an adjacency matrix A becomes the state's matrix B = cA."""

    scale: Annotated[float, Field(gt=0)] | Literal["dataset", "auto", "edges", "device"] | None = None
    """c. `dataset` (the default): `fraction` over the largest spectral radius. `auto`: the c at which the median graph
    has `auto_photons`. `edges`: the c at which the median edge has `edge_strength`. Those two are lowered for any graph
    that would pass `fraction`. `device`: what fixed squeezers dictate."""
    fraction: float = Field(0.9, gt=0, le=1 - 1e-10)
    """The largest eigenvalue that `dataset`, `auto` and `edges` give B."""
    auto_photons: float = Field(3, gt=0)
    """The mean photons of the median graph, with `scale: auto`."""
    edge_strength: float = Field(0.36, gt=0, lt=1)
    """The entry of B for an edge of median weight, with `scale: edges`."""
    mean_photons: float | None = Field(None, ge=0)
    """In place of `scale`: each graph gets the c that gives it so many photons, from squeezing and before loss."""
    displacement: _Amplitude | Annotated[tuple[_Amplitude, ...], Field(min_length=1)] = 0.0
    """The coherent amplitude: one for all modes, or a list with one for each."""

    @model_validator(mode="after")
    def _one_scale(self) -> Self:
        if self.scale is not None and self.mean_photons is not None:
            raise ValueError("scale and mean_photons each decide the brightness. Give only one of them")
        return self

    @property
    def caps_routinely(self) -> bool:
        """Whether the scale is meant to be lowered for some graphs, so that it is no cause for a warning."""
        return self.scale in ("auto", "edges")


def short_name(graph: Graph) -> str:
    """For after the word "graph", with which the names of graphs from memory already begin."""
    return graph.name.removeprefix("graph ")


@contextmanager
def naming(graph: Graph) -> Iterator[None]:
    """Add the graph's name to a refusal."""
    try:
        yield
    except LimitError as error:
        raise InputError(f"Graph {short_name(graph)}: {error}") from None


@dataclass(frozen=True, eq=False)
class Embedded:
    """Graphs with their scales.

    Attributes:
        graphs: With their node weights folded into those of the edges.
        scales: The c of each graph.
        shared: The one c that was fitted to a dataset, if any. New graphs are given the same.
        capped: Which graphs got less than `shared`, as it would have been too much for them.
    """

    graphs: list[Graph]
    scales: np.ndarray
    displacement: PerMode
    shared: float | None
    capped: np.ndarray

    def take(self, indices: Sequence[int] | np.ndarray) -> Embedded:
        """Only these graphs."""
        chosen = np.asarray(indices, np.intp)
        graphs = [self.graphs[index] for index in chosen.tolist()]
        return replace(self, graphs=graphs, scales=self.scales[chosen], capped=self.capped[chosen])


def embed(graphs: Sequence[Graph], settings: EmbeddingSettings, shared: float | None = None) -> Embedded:
    """Scale the graphs. No label is looked at.

    Args:
        shared: The scale fitted to the training graphs, when these graphs are new ones.
    """
    if settings.scale == "device":
        raise InputError(
            "scale: device needs a device with fixed squeezers, such as X8. Use dataset, auto or a number."
        )
    graphs = [_with_node_weights(graph) for graph in graphs]
    require_one_each("embedding.displacement", settings.displacement, graphs)
    nobody = np.zeros(len(graphs), bool)
    if settings.mean_photons is not None:
        scales = np.array([_scale_for(graph, settings.mean_photons) for graph in graphs])
        return Embedded(graphs, scales, settings.displacement, None, nobody)

    radii = np.array([optics.spectral_radius(graph.nodes, graph.edges, graph.weights) for graph in graphs])
    if isinstance(settings.scale, float):
        if shared is None:
            with naming(graphs[int(radii.argmax())]):
                optics.check_scale(settings.scale, radii.max())
        shared, capped = settings.scale, settings.scale * radii >= 1 - 1e-12
    else:
        if shared is None:
            shared = _fit_shared(graphs, radii, settings)
        capped = shared * radii > settings.fraction * (1 + 1e-12)
    scales = np.where(capped, settings.fraction / np.where(capped, radii, 1), shared)
    return Embedded(graphs, scales, settings.displacement, shared, capped)


def require_one_each(setting: str, values: PerMode, graphs: Sequence[Graph]) -> None:
    """Refuse a list of values that does not have one for each mode."""
    for graph in graphs if isinstance(values, tuple) else ():
        if graph.nodes != np.size(values):
            raise InputError(
                f"Graph {short_name(graph)} has {graph.nodes:,} nodes, and {setting} lists {np.size(values):,} values. "
                "Give one number for all modes, or one for each node."
            )


def _with_node_weights(graph: Graph) -> Graph:
    """A becomes WAW. A node of weight 0 loses its edges."""
    if graph.node_weights is None:
        return graph
    weights = graph.weights * graph.node_weights[graph.edges].prod(axis=1)
    if not np.isfinite(weights).all():
        raise InputError(f"Graph {short_name(graph)}: its node weights times its edge weights overflow. Rescale them.")
    kept = weights != 0
    labels = None if graph.edge_labels is None else graph.edge_labels[kept]
    return replace(graph, edges=graph.edges[kept], weights=weights[kept], edge_labels=labels, node_weights=None)


def _fit_shared(graphs: list[Graph], radii: np.ndarray, settings: EmbeddingSettings) -> float:
    lit = np.flatnonzero(radii)
    if not settings.caps_routinely or len(lit) == 0:
        return settings.fraction / (float(radii.max()) or 1.0)
    if settings.scale == "edges":
        return settings.edge_strength / float(np.median(np.abs(np.concatenate([graph.weights for graph in graphs]))))
    # The scale is part of each stored task's identity, so which graphs a large dataset is judged by must stay as it is.
    evenly_spaced = lit[:: -(-len(lit) // _GRAPHS_FOR_AUTO)]
    return float(np.median([_scale_for(graphs[index], settings.auto_photons) for index in evenly_spaced]))


def _scale_for(graph: Graph, photons: float) -> float:
    with naming(graph):
        return optics.scale_for_photons(graph.nodes, graph.edges, graph.weights, photons)

"""From graphs to states: the `embedding:` block, and the scale that it gives each graph."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from gbs_runner.errors import InputError
from gbs_runner.graphs.graph import Graph
from gbs_runner.optics import embedding as optics
from gbs_runner.optics.limits import LimitError
from gbs_runner.settings import Settings

_GRAPHS_FOR_AUTO = 2_000


class EmbeddingSettings(Settings):
    """How an adjacency matrix A becomes the state's matrix B = cA."""

    scale: Annotated[float, Field(gt=0)] | Literal["dataset", "auto", "device"] | None = None
    """c. `dataset` (the default): `fraction` over the largest spectral radius. `auto`: the c at which the median graph
    has `auto_photons`, lowered for any graph that would pass `fraction`. `device`: what fixed squeezers dictate."""
    fraction: float = Field(0.9, gt=0, le=1 - 1e-10)
    """The largest eigenvalue that `dataset` and `auto` give B."""
    auto_photons: float = Field(3, gt=0)
    """The mean photons of the median graph, with `scale: auto`."""
    mean_photons: float | None = Field(None, ge=0)
    """In place of `scale`: each graph gets the c that gives it so many photons, from squeezing and before loss."""
    displacement: float = Field(0.0, ge=-100, le=100)
    """The coherent amplitude of every mode."""

    @model_validator(mode="after")
    def _one_scale(self) -> Self:
        if self.scale is not None and self.mean_photons is not None:
            raise ValueError("scale and mean_photons each decide the brightness. Give only one of them")
        return self


@contextmanager
def naming(graph: Graph) -> Iterator[None]:
    """Add the graph's name to a refusal."""
    try:
        yield
    except LimitError as error:
        raise InputError(f"Graph {graph.name}: {error}") from None


@dataclass(frozen=True, eq=False)
class Embedded:
    """Graphs with their scales.

    Attributes:
        scales: The c of each graph.
        shared: The one c that was fitted to a dataset, if any. New graphs are given the same.
        capped: Which graphs got less than `shared`, as it would have been too much for them.
    """

    graphs: list[Graph]
    scales: np.ndarray
    displacement: float
    shared: float | None
    capped: np.ndarray


def embed(graphs: Sequence[Graph], settings: EmbeddingSettings, shared: float | None = None) -> Embedded:
    """Scale the graphs. No label is looked at.

    Args:
        shared: The scale fitted to the training graphs, when these graphs are new ones.
    """
    if settings.scale == "device":
        raise InputError(
            "scale: device needs a device with fixed squeezers, such as X8. Use dataset, auto or a number."
        )
    graphs = list(graphs)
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


def _fit_shared(graphs: list[Graph], radii: np.ndarray, settings: EmbeddingSettings) -> float:
    lit = np.flatnonzero(radii)
    if settings.scale != "auto" or len(lit) == 0:
        return settings.fraction / (float(radii.max()) or 1.0)
    evenly_spaced = lit[:: -(-len(lit) // _GRAPHS_FOR_AUTO)]
    return float(np.median([_scale_for(graphs[index], settings.auto_photons) for index in evenly_spaced]))


def _scale_for(graph: Graph, photons: float) -> float:
    with naming(graph):
        return optics.scale_for_mean_photons(optics.spectrum(graph.nodes, graph.edges, graph.weights), photons)

"""Workloads for exact features, on generated graphs."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from math import isqrt

import networkx as nx
import numpy as np

import gbs_runner as gbs
from benchmarks.inputs import molecules_like
from benchmarks.timing import Case
from gbs_runner.devices.strawberry import strawberryfields
from gbs_runner.embedding import EmbeddingSettings, embed
from gbs_runner.graphs.convert import as_graph
from gbs_runner.graphs.graph import Graph
from gbs_runner.optics.embedding import scale_for_mean_photons, spectral_radius, spectrum
from gbs_runner.optics.exact import cumulants, matching_counts, orbit_probabilities
from gbs_runner.optics.exact.states import ScaledGraph
from gbs_runner.optics.orbits import orbits

_SPARSE: dict[str, Callable[[int], nx.Graph]] = {
    "a grid": lambda nodes: nx.grid_2d_graph(isqrt(nodes), isqrt(nodes)),
    "a tree": lambda nodes: nx.random_labeled_tree(nodes, seed=0),
    "a path": nx.path_graph,
    "scale-free": lambda nodes: nx.barabasi_albert_graph(nodes, 2, seed=0),
    "many components": lambda nodes: nx.caveman_graph(nodes // 4, 4),
}


@cache
def _sparse(shape: str, nodes: int) -> Graph:
    return as_graph(_SPARSE[shape](nodes), shape)


def _auto_scale(shape: str, nodes: int) -> object:
    return embed([_sparse(shape, nodes)], EmbeddingSettings(scale="auto"))


def _arrays(graph: nx.Graph) -> ScaledGraph:
    return len(graph), np.sort(np.array(graph.edges, np.int32)), np.ones(graph.number_of_edges())


def _scaled(graphs: list[nx.Graph]) -> list[ScaledGraph]:
    """Embed the graphs with one scale, at 0.9 of its limit."""
    arrays = [_arrays(graph) for graph in graphs]
    scale = 0.9 / max(spectral_radius(*graph) for graph in arrays)
    return [(nodes, edges, scale * weights) for nodes, edges, weights in arrays]


def _one_graph(graph: ScaledGraph, photons: float) -> np.ndarray:
    """Find the scale as well, as the peer has to."""
    nodes, edges, weights = graph
    return orbit_probabilities([(nodes, edges, weights * scale_for_mean_photons(spectrum(*graph), photons))], 6)


def _peer(graph: nx.Graph, photons: float) -> list[float]:
    """Every orbit of 2, 4 or 6 photons. The odd totals, which are impossible, are spared to the peer."""
    strawberryfields()
    from strawberryfields.apps.similarity import feature_vector_orbits

    return feature_vector_orbits(graph, [list(orbit) for orbit in orbits(6)[1:] if sum(orbit) % 2 == 0], photons)


def cases() -> Iterator[Case]:
    small = nx.gnp_random_graph(12, 0.5, seed=0)
    for name, ours in (
        ("on arrays", partial(_one_graph, _arrays(small), 5)),
        ("`gbs.orbit_probabilities`", partial(gbs.orbit_probabilities, small, 6, mean_photons=5)),
    ):
        peer = partial(_peer, small, 5)
        yield Case(f"Orbits to 6 photons, 12 nodes, {name}", ours, "Strawberry Fields feature_vector_orbits", peer)

    molecules = _scaled(molecules_like(4110))
    for name, settings in {
        "6 photons": (6,),
        "6 photons, displaced": (6, 0.25),
        "8 photons": (8,),
    }.items():
        yield Case(
            f"Orbits to {name}, 4,110 molecule-like graphs",
            partial(orbit_probabilities, molecules, *settings),
        )

    for name, graphs, settings in (
        ("6 photons, 4,110", molecules, (6, 0.0)),
        ("6 photons, displaced, 4,110", molecules, (6, 0.25)),
        ("8 photons, 400", molecules[:400], (8, 0.0)),
    ):
        lossless = partial(orbit_probabilities, graphs, *settings)
        yield Case(f"Orbits with loss, {name} molecule-like graphs", partial(lossless, 0.3), "with no loss", lossless)

    for shape in _SPARSE:
        for nodes in (9_000, 100_000):
            scale, build = partial(_auto_scale, shape, nodes), partial(_sparse, shape, nodes)
            yield Case(f"`scale: auto`, {nodes:,} nodes, {shape}", scale, prepare=build)

    for name, network in {
        "random, mean degree 6": nx.gnm_random_graph(10_000, 30_000, seed=0),
        "scale-free": nx.barabasi_albert_graph(10_000, 3, seed=0),
        "a wheel": nx.wheel_graph(10_000),
    }.items():
        yield Case(f"Cumulants to 6 photons, 10,000 nodes, {name}", partial(cumulants, _scaled([network]), 6))

    yield Case(
        "Whole matching polynomial, one molecule-like graph",
        partial(matching_counts, *_arrays(molecules_like(1)[0])),
    )

"""Features and kernels of whole datasets, through the Python API."""

from collections.abc import Iterator
from functools import partial

import grakel
import networkx as nx
import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import manhattan_distances
lazy from strawberryfields.apps.similarity import feature_vector_orbits_sampling

import gbs_runner as gbs
from benchmarks.inputs import SMILES, molecules_like
from benchmarks.timing import Case
from gbs_runner.devices.strawberry import strawberryfields
from gbs_runner.graphs.convert import as_graphs
from gbs_runner.learning.graph_kernels.classical import classical_features
from gbs_runner.learning.graph_kernels.weisfeiler_lehman import wl_counts
from gbs_runner.learning.kernels import Kernel, Term

_SHOTS = 10_000


def _minmax_from_distances(values: sparse.csr_array) -> np.ndarray:
    totals, distances = np.add.outer(*[values.sum(axis=1)] * 2), manhattan_distances(values)
    return (totals - distances) / (totals + distances)


def _wl(graphs: list[gbs.Graph]) -> Kernel:
    return Kernel([Term("wl", sparse.hstack(wl_counts(graphs, 4), format="csr"), "linear")])


def _random_walk(graphs: list[gbs.Graph]) -> Kernel:
    return Kernel([Term("walks", classical_features("random_walk", graphs, 0, 600), "dot")])


def _grakel(kernel: grakel.Kernel, graphs: list[nx.Graph]) -> np.ndarray:
    return kernel.fit_transform(list(grakel.graph_from_networkx(graphs, "label")))


def cases() -> Iterator[Case]:
    strawberryfields()  # its shim must come before the lazy import
    graph = nx.gnp_random_graph(20, 0.5, seed=1)
    features = gbs.GBSFeatures(shots=100_000, mean_photons=4)
    orbits = [list(orbit) for orbit in gbs.orbit_probabilities(graph, 6, mean_photons=4)][1:]
    peer = partial(feature_vector_orbits_sampling, gbs.sample(graph, 100_000, mean_photons=4, seed=0).tolist(), orbits)
    name = "Orbit histogram of one graph (ours also draws the shots)"
    yield Case(name, partial(features.fit, [graph]), "Strawberry Fields", peer, shots=100_000)

    for count in (200, 2_000):
        networks = molecules_like(count)
        graphs, many = as_graphs(networks), f"{count:,} graphs"
        yield Case(f"Exact `GBSFeatures` from networkx, {many}", partial(gbs.GBSFeatures().fit, networks))
        exact, sampled = (gbs.GBSFeatures(kind="labelled", shots=shots, n_jobs=1) for shots in (None, _SHOTS))
        yield Case(f"Exact labelled `GBSFeatures`, {many}, one core", partial(exact.fit, graphs))
        name = f"Sampled labelled `GBSFeatures`, {many}, one core"
        yield Case(name, partial(sampled.fit, graphs), shots=count * _SHOTS)
        (values,) = (block.values for block in exact.fit_features(graphs).blocks if block.name == "label_large")
        ours, peer = partial(Kernel, [Term("large", values, "minmax")]), partial(_minmax_from_distances, values)
        yield Case(f"Min-max kernel, {many}", ours, "scikit-learn's L1 distances", peer)
        peer = partial(_grakel, grakel.WeisfeilerLehman(n_iter=4, normalize=True), networks)
        yield Case(f"WL kernel, {many}", partial(_wl, graphs), "GraKeL", peer)

    name = f"Exact labelled `GBSFeatures` from {len(SMILES):,} SMILES, one core"
    yield Case(name, partial(gbs.GBSFeatures(kind="labelled", n_jobs=1).fit, SMILES))

    networks = molecules_like(20)
    ours = partial(_random_walk, as_graphs(networks))
    yield Case("Random-walk kernel, 20 graphs", ours, "GraKeL", partial(_grakel, grakel.RandomWalk(), networks))

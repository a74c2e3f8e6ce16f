"""`gbs.sample`, from the graph to the array of counts, against the faster of piquasso and thewalrus."""

from collections.abc import Callable, Iterator
from functools import partial

import networkx as nx
import numpy as np
import piquasso as pq
from thewalrus.quantum import Covmat, gen_Qmat_from_graph
from thewalrus.samples import hafnian_sample_state

import gbs_runner as gbs
from benchmarks.timing import Case, best_time
from gbs_runner.optics.workload import FORECASTS

_SHOTS = 1_000_000
_PEER_SHOTS = 300


def _piquasso(matrix: np.ndarray, photons: float) -> object:
    with pq.Program() as program:
        pq.Q(all) | pq.Graph(matrix, mean_photon_number=photons / len(matrix))
        pq.Q(all) | pq.ParticleNumberMeasurement()
    return pq.GaussianSimulator(d=len(matrix), config=pq.Config(seed_sequence=0)).execute(program, _PEER_SHOTS).samples


def _thewalrus(matrix: np.ndarray, photons: float) -> object:
    return hafnian_sample_state(Covmat(gen_Qmat_from_graph(matrix, photons)), _PEER_SHOTS)


def _signed(edges: int, seed: int) -> np.ndarray:
    signs = np.triu(np.random.default_rng(seed).choice([-1, 1], (20, 20)))
    return nx.to_numpy_array(nx.gnm_random_graph(20, edges, seed=seed)) * (signs + signs.T)


def _afresh(call: Callable[[], object]) -> object:
    """A repeated call must not gain from what the last one forecast."""
    FORECASTS.clear()
    return call()


def cases() -> Iterator[Case]:
    plain, dense = (nx.to_numpy_array(nx.gnm_random_graph(20, edges, seed=0)) for edges in (40, 95))
    _thewalrus(np.ones((3, 3)), 2)  # it compiles itself
    for name, matrix, shots in (
        ("Walk sampler, 20 nodes, 40 edges", plain, _SHOTS),
        ("Walk sampler, 20 nodes, 95 edges", dense, _SHOTS),
        ("General sampler, 20 nodes, 40 signed edges", _signed(40, 0), _SHOTS // 5),
        ("General sampler, 20 nodes, 40 signed edges, a second graph", _signed(40, 1), _SHOTS // 5),
        ("General sampler, 20 nodes, 40 signed edges, a third graph", _signed(40, 2), _SHOTS // 5),
        ("General sampler, 20 nodes, 95 signed edges", _signed(95, 0), _SHOTS // 5),
    ):
        ours = partial(_afresh, partial(gbs.sample, matrix, shots, mean_photons=4, seed=0))
        peers = {"piquasso": partial(_piquasso, matrix, 4), "thewalrus": partial(_thewalrus, matrix, 4)}
        fastest = min(peers, key=lambda own: best_time(peers[own])[0])
        yield Case(f"{name}, 4 photons", ours, fastest, peers[fastest], _PEER_SHOTS / shots, shots)

    for name, graph, shots, settings in (
        ("20 nodes, 4 photons, half lost, threshold", plain, _SHOTS, {"loss": 0.5, "detector": "threshold"}),
        ("200 nodes, 10 photons", nx.random_regular_graph(3, 200, 0), _SHOTS, {"mean_photons": 10}),
        ("2,000 nodes, 100 photons", nx.gnm_random_graph(2000, 4000, 0), _SHOTS // 5, {"mean_photons": 100}),
    ):
        draw = partial(gbs.sample, graph, shots, seed=0, sparse=True, **{"mean_photons": 4, **settings})
        yield Case(f"Walk sampler, {name}", draw, shots=shots)

    # The peer draws at 8 mean photons, where shots of 8 are the most common, and keeps the share that has them.
    share = float((gbs.sample(plain, _SHOTS, mean_photons=8, seed=0).sum(axis=1) == 8).mean())
    ours, peer = partial(gbs.sample, plain, _SHOTS, photons=8, seed=0), partial(_piquasso, plain, 8)
    name = "Exactly 8 photons, 20 nodes, 40 edges"
    yield Case(name, ours, "piquasso, by rejection", peer, share * _PEER_SHOTS / _SHOTS, _SHOTS)
    for name, graph, shots, photons in (
        ("20 nodes, 95 edges", dense, _SHOTS, 8),
        ("20 nodes, 40 signed edges, by rejection", _signed(40, 0), _SHOTS // 100, 8),
        ("200 nodes, 400 edges", nx.gnm_random_graph(200, 400, seed=0), _SHOTS // 10, 40),
    ):
        draw = partial(_afresh, partial(gbs.sample, graph, shots, photons=photons, seed=0))
        yield Case(f"Exactly {photons} photons, {name}", draw, shots=shots)

    mutag = gbs.load_dataset("MUTAG", nodes=(6, 25)).graphs
    for shots in (5_000, 39_550):
        count = partial(_afresh, partial(gbs.GBSFeatures(shots=shots, displacement=0.25).fit_transform, mutag))
        yield Case(
            f"MUTAG at displacement 0.25, {shots:,} shots a graph, to histograms", count, shots=shots * len(mutag)
        )

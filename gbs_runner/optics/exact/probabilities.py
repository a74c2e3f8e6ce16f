"""Exact orbit probabilities and cumulants of many graphs at once."""

from collections.abc import Iterator, Sequence
from functools import cache
from math import sqrt

import numpy as np

from gbs_runner.optics.exact.diagrams import photon_diagrams
from gbs_runner.optics.exact.plan import Plan, compile_plan
from gbs_runner.optics.exact.recurrence import MAX_PHOTONS, sum_patterns
from gbs_runner.optics.exact.refusal import blame
from gbs_runner.optics.exact.series import orbit_products, visit_polynomials
from gbs_runner.optics.exact.states import ScaledGraph, States, pack, self_looped
from gbs_runner.optics.exact.summation import sum_diagrams
from gbs_runner.optics.exact.vacuum import log_vacuum
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.orbits import orbits

MAX_DIAGRAM_PHOTONS = 8
# Loss joins every node to every other, so work grows as nodes³, and as nodes⁴ at 8 photons.
MAX_LOSSY_NODES = 1_000
MAX_LOSSY_NODES_AT = {7: 500, 8: 128}
MAX_CLIQUE_WORK = 10**10  # Σ over edges of the smaller degree, squared: a complete graph of 376 nodes
BATCH_ENTRIES = 250_000  # bounds the memory, and the wait for Ctrl-C


def cumulants(
    graphs: Sequence[ScaledGraph], max_photons: int, displacement: float = 0.0, loss: float = 0.0, vacuum: bool = True
) -> np.ndarray:
    """Return the coefficients of ln Σ p(orbit) Π t_count, which add up over a graph's components.

    Args:
        graphs: Each is (nodes, edges, weights). The weights are the entries of B, whose spectral radius is below 1.
        max_photons: The largest total of an orbit.
        displacement: The coherent amplitude of every mode, before loss.
        loss: The fraction of photons lost, from 0 to 1.
        vacuum: False leaves column 0, ln p(vacuum), at zero. It is the only one that needs a factorisation.

    Returns:
        Shape (graphs, orbits), in the order of `orbits(max_photons)`.

    Raises:
        LimitError: Its `index` is the position of the graph at fault. It has none if a setting is at fault.
    """
    values, logs = _series(graphs, max_photons, displacement, loss, exponentiate=False, vacuum=vacuum)
    values[:, 0] = logs
    return values


def log_orbit_probabilities(
    graphs: Sequence[ScaledGraph], max_photons: int, displacement: float = 0.0, loss: float = 0.0
) -> np.ndarray:
    """Return ln p(orbit), which is -inf only for impossible orbits. Arguments and shape are as in `cumulants`."""
    ratios, logs = _series(graphs, max_photons, displacement, loss, exponentiate=True, vacuum=True)
    result = np.log(ratios, out=np.full(ratios.shape, -np.inf), where=ratios > 0)
    result += logs[:, None]
    return result


def orbit_probabilities(
    graphs: Sequence[ScaledGraph], max_photons: int, displacement: float = 0.0, loss: float = 0.0
) -> np.ndarray:
    """Return p(orbit), which is exactly 0 for impossible orbits. Arguments and shape are as in `cumulants`."""
    logs = log_orbit_probabilities(graphs, max_photons, displacement, loss)
    return np.exp(logs, out=logs)


@cache
def _plan(max_photons: int, displaced: bool, looped: bool, lossy: bool) -> Plan:
    return compile_plan(photon_diagrams(max_photons, displaced, looped, lossy))


def _series(
    graphs: Sequence[ScaledGraph], max_photons: int, displacement: float, loss: float, exponentiate: bool, vacuum: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return F or exp F, and ln p₀, for each graph."""
    _check(graphs, max_photons, displacement, loss)
    values, logs = np.empty((len(graphs), len(orbits(max_photons)))), np.zeros(len(graphs))
    for batch in _batches(graphs, loss > 0):
        with blame(batch.start):
            states = pack(graphs[batch], float(displacement), float(loss))
            _fill(values[batch], states, max_photons, bool(displacement), bool(loss), exponentiate)
            if vacuum:
                logs[batch] = log_vacuum(states, sqrt(1 - loss) * float(displacement))
    return values, logs


def _fill(out: np.ndarray, states: States, max_photons: int, displaced: bool, lossy: bool, exponentiate: bool) -> None:
    if max_photons > MAX_DIAGRAM_PHOTONS:
        for graph in range(len(out)):
            with blame(graph):
                out[graph] = sum_patterns(states, graph, max_photons, lossy, exponentiate)
        return
    # Each graph gets the plan that it would get alone, so its digits do not depend on its company.
    looped = np.ones(len(out), bool) if lossy else self_looped(states)
    for has_loops in set(looped.tolist()):
        plan = _plan(max_photons, displaced, has_loops, lossy)
        polynomials, products = visit_polynomials(max_photons), orbit_products(max_photons)
        sum_diagrams(plan, polynomials, products, states, looped == has_loops, exponentiate, lossy or None, out)


def _batches(graphs: Sequence[ScaledGraph], lossy: bool) -> Iterator[slice]:
    start = entries = 0
    for stop, (nodes, edges, _) in enumerate(graphs, 1):
        entries += nodes**2 if lossy else nodes + len(edges)
        if entries >= BATCH_ENTRIES or stop == len(graphs):
            yield slice(start, stop)
            start, entries = stop, 0


def _check(graphs: Sequence[ScaledGraph], max_photons: int, displacement: float, loss: float) -> None:
    if not 0 <= max_photons <= MAX_PHOTONS:
        raise LimitError(f"max_photons is {max_photons}; exact features need a value from 0 to {MAX_PHOTONS}")
    if not 0 <= loss <= 1:
        raise LimitError(f"loss is {loss}; give the fraction of photons lost, from 0 to 1")
    if not abs(displacement) <= 1e4:
        raise LimitError(f"displacement is {displacement}; give an amplitude between -10,000 and 10,000")
    if loss or max_photons == MAX_DIAGRAM_PHOTONS:
        for index, (nodes, edges, _) in enumerate(graphs):
            with blame(index):
                _check_size(nodes, edges, max_photons, loss > 0)


def _check_size(nodes: int, edges: np.ndarray, max_photons: int, lossy: bool) -> None:
    limit = MAX_LOSSY_NODES_AT.get(max_photons, MAX_LOSSY_NODES)
    if lossy and nodes > limit:
        raise LimitError(
            f"exact features of {max_photons} photons with loss are limited to {limit:,} nodes, and this "
            f"graph has {nodes:,}; set loss to 0, or sample"
        )
    if not lossy and len(edges) * nodes**2 > MAX_CLIQUE_WORK:
        work = np.square(np.bincount(edges.ravel())[edges].min(axis=1), dtype=float).sum()
        if work > MAX_CLIQUE_WORK:
            raise LimitError(
                f"8 photons need a sum over 4-cliques, which may take {work:.1e} steps on this dense graph, and the "
                f"limit is {MAX_CLIQUE_WORK:.0e}; use max_photons of 7 or less, or sample"
            )

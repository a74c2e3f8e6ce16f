"""What is known, and refused, before any shot is drawn."""

import subprocess
import sys
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from gbs_runner.optics.cost import graph_cost
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.noise import Noise
from gbs_runner.optics.sampling import graph_sampler
from tests.optics.references import PAW, SIGNED, as_graph, scaled

DIM = scaled(PAW, 0.5)


@pytest.mark.parametrize("function", [graph_cost, graph_sampler])
@pytest.mark.parametrize(
    ("matrix", "displacement", "noise", "photons", "message"),
    [
        (scaled(PAW, 0.99999999), 0.0, Noise(), None, "limit is 10,000"),
        (scaled(PAW, 1.01), 0.0, Noise(), None, "eigenvalue of 1 or more"),
        (scaled(SIGNED, 1.01), 0.0, Noise(), None, "eigenvalue of 1 or more"),
        (scaled(SIGNED, 0.99999999), 0.0, Noise(), None, "too bright and dense"),
        (scaled(stats.wishart(40, np.eye(40)).rvs(random_state=0), 0.97), 0.0, Noise(), None, "too bright and dense"),
        (DIM, (0.1, 0.2), Noise(), None, "4 modes, and displacement has 2 values. Give one number"),
        (DIM, 0.0, Noise((0.1,)), None, "4 modes, and loss has 1 value"),
        (DIM, 0.0, Noise(0.0, (0.1,) * 5), None, "4 modes, and dark_counts has 5 values"),
        (DIM, 0.0, Noise(0.0, 1e9), None, "Lower dark_counts"),
        (DIM, 0.0, Noise(), 7, "exactly 7 photons.*totals are even"),
        (scaled(SIGNED, 0.5), 0.0, Noise(), 7, "exactly 7 photons"),
        (scaled(SIGNED, 0.5), 0.0, Noise(), 60, "exactly 60 photons"),
        (DIM, 0.3, Noise(1.0), 2, "exactly 2 photons"),
        (0 * DIM, 0.0, Noise(0.5), 2, "exactly 2 photons"),
        (DIM / 100, 0.0, Noise(max_count=1), 4, "exactly 4 photons"),
        (DIM, 0.0, Noise(max_count=1), 5, "Ask for 4 or fewer"),
        (DIM, 0.0, Noise(), 10**9, "from 0 to 10,000"),
    ],
)
def test_hopeless_work_is_refused(function, matrix, displacement, noise, photons, message):
    with pytest.raises(LimitError, match=message):
        function(*as_graph(matrix), displacement, noise, photons, 10_000)


def test_the_work_limit_is_foreseen_from_the_number_of_shots():
    """Two modes squeezed by 0.99, whose signs do not flip away, pass 500 photons about once in 20,000 shots."""
    graph = as_graph(0.99 * np.array([[np.cos(1), np.sin(1)], [np.sin(1), -np.cos(1)]]))
    assert graph_cost(*graph, 0.0, Noise(), None, 5).seconds_per_shot > 0
    with pytest.raises(LimitError, match="pass the work limit"):
        graph_cost(*graph, 0.0, Noise(), None, 100_000)


def test_a_large_graph_costs_what_its_parts_do():
    def seconds(copies):
        graph = nx.disjoint_union_all([nx.petersen_graph()] * copies)
        return graph_cost(*as_graph(0.2 * nx.to_numpy_array(graph)), 0.0, Noise(), None, 1).seconds_per_shot

    assert seconds(120) == pytest.approx(4 * seconds(30), rel=0.05)


def test_a_large_graph_is_priced_and_refused_without_its_dense_matrix():
    edges = np.array(nx.cycle_graph(9000).edges)
    with pytest.raises(LimitError, match="limit is 10,000"):
        graph_cost(9000, edges, np.full(9000, 0.49), 0.0, Noise(), None, 1)
    tracemalloc.start()
    assert graph_cost(9000, edges, np.full(9000, 0.1), 0.0, Noise(), None, 1).seconds_per_shot > 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 9000**2


def test_costs_and_scales_of_small_graphs_need_no_numba_or_scipy():
    code = """
import sys
import numpy as np
from gbs_runner.optics import cost, embedding, noise, shots

edges = np.array([[0, 1], [1, 2], [0, 2], [2, 3]])
for weights in np.array([[1.0, 1, 1, 1], [1, -1, 1, 1]]):
    weights *= embedding.scale_for_photons(4, edges, weights, 8)
    for displacement, photons in ((0, None), (0.3, None), (0, 4)):
        cost.graph_cost(4, edges, weights, displacement, noise.Noise(0.2), photons, 1000)
assert not {"numba", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)

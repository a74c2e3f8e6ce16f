"""Sum a plan's diagrams over many graphs, one connected component at a time."""

import numpy as np
from numba import njit

from gbs_runner.optics.exact.interpreter import run_plan
from gbs_runner.optics.exact.plan import Plan
from gbs_runner.optics.exact.series import Products, drop_noise, exponential, multiply
from gbs_runner.optics.exact.states import States, least_joined

# Displacement makes every orbit possible that has enough nodes to fit on. So in a larger component a negative loop
# weight alone is no reason to run the plan a second time, just to measure rounding noise. So it is with loss:
# where X ≥ 0 it bounds |Y|, and the diagrams of X alone show the size of the terms.
FEW_NODES = 8


@njit(cache=True, nogil=True)
def sum_diagrams(
    plan: Plan,
    polynomials: np.ndarray,
    products: Products,
    states: States,
    chosen: np.ndarray,
    exponentiate: bool,
    dense: bool | None,
    out: np.ndarray,
) -> None:
    """Write F, or exp F, into the rows of `out` for the `chosen` graphs.

    Terms cancel, so each component's rounding noise is dropped against the size of its own terms. A faint component
    then keeps its precision beside a bright one.

    Args:
        plan: The diagrams.
        polynomials: For each of the plan's columns, the polynomial that it multiplies.
        products: How those polynomials multiply.
        states: The graphs.
        chosen: For each graph, whether to compute it.
        exponentiate: Whether exp F is wanted.
        dense: As in `run_plan`.
        out: Shape (graphs, monomials).
    """
    for graph in range(len(chosen)):
        if not chosen[graph]:
            continue
        bounds, starts, neighbours, links, local = _by_component(states, graph)
        result = np.zeros(len(polynomials))
        result[0] = 1.0 if exponentiate else 0.0
        for component in range(len(bounds) - 1):
            first, stop = bounds[component], bounds[component + 1]
            values, sizes = _sum_component(plan, polynomials, first, stop, starts, neighbours, links, local, dense)
            if exponentiate:
                values, sizes = exponential(values, products), exponential(sizes, products)
            drop_noise(values, sizes, stop - first)
            if exponentiate:
                result = multiply(result, values, products)
            else:
                for column in range(len(result)):
                    result[column] += values[column]
        for column in range(len(result)):
            out[graph, column] = result[column]


@njit(cache=True, nogil=True)
def _sum_component(
    plan: Plan,
    polynomials: np.ndarray,
    first: int,
    stop: int,
    all_starts: np.ndarray,
    all_neighbours: np.ndarray,
    all_links: np.ndarray,
    all_local: np.ndarray,
    dense: bool | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return F for the nodes from `first` to `stop`, and the same sum with every term made positive."""
    offset, entries = all_starts[first], all_starts[stop] - all_starts[first]
    starts, neighbours = np.empty(stop - first + 1, np.uint32), np.empty(entries, np.uint32)
    links, local = np.empty((2, entries)), np.empty((3, stop - first))
    signed, is_small = False, stop - first <= FEW_NODES
    starts[0] = 0
    for node in range(stop - first):
        starts[node + 1] = all_starts[first + node + 1] - offset
        for row in range(3):
            local[row, node] = all_local[row, first + node]
        signed |= local[0, node] < 0 or (is_small and local[2, node] < 0)
        signed |= local[1, node] < 0 and (is_small or dense is None)
    for entry in range(entries):
        neighbours[entry] = all_neighbours[offset + entry] - first
        links[0, entry], links[1, entry] = all_links[0, offset + entry], all_links[1, offset + entry]
        signed |= links[0, entry] < 0
        if dense is not None:  # only a plan with loss reads Y's edges
            signed |= is_small and links[1, entry] < 0

    numbers = run_plan(plan, starts, neighbours, links, local, dense)
    unsigned = run_plan(plan, starts, neighbours, np.abs(links), np.abs(local), dense) if signed else numbers
    columns = len(polynomials)
    sums, values, sizes = np.zeros((2, columns)), np.zeros(columns), np.zeros(columns)
    for term in range(len(plan.weights)):
        register, column = plan.terms[term, 0], plan.terms[term, 1]
        sums[0, column] += plan.weights[term] * numbers[register]
        sums[1, column] += abs(plan.weights[term] * unsigned[register])
    for row in range(columns):
        if sums[1, row]:
            for column in range(columns):
                values[column] += sums[0, row] * polynomials[row, column]
                sizes[column] += sums[1, row] * abs(polynomials[row, column])
    return values, sizes


@njit(cache=True, nogil=True)
def _places(nodes: int, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a new number for each node that keeps components together, and where each component starts."""
    parent, sizes = least_joined(nodes, edges), np.zeros(nodes, np.int64)
    for node in range(nodes):
        sizes[parent[node]] += 1
    places, next_place, bounds = np.empty(nodes, np.int64), np.empty(nodes, np.int64), np.zeros(nodes + 1, np.int64)
    components = 0
    for node in range(nodes):
        if parent[node] == node:
            next_place[node] = bounds[components]
            bounds[components + 1] = bounds[components] + sizes[node]
            components += 1
        places[node] = next_place[parent[node]]
        next_place[parent[node]] += 1
    return places, bounds[: components + 1]


@njit(cache=True, nogil=True)
def _by_component(states: States, graph: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return where components start, then the arguments of `run_plan` for the whole graph in that order."""
    nodes = states.node_starts[graph + 1] - states.node_starts[graph]
    offset = states.edge_starts[graph]
    edges = states.edges[offset : states.edge_starts[graph + 1]]
    places, bounds = _places(nodes, edges)
    local, starts = np.zeros((3, nodes)), np.zeros(nodes + 1, np.int64)
    for edge in range(len(edges)):
        first, second = places[edges[edge, 0]], places[edges[edge, 1]]
        if first == second:
            local[0, first], local[1, first] = states.x[offset + edge], states.y[offset + edge]
        else:
            starts[second + 1] += 1
        starts[first + 1] += 1
    for node in range(nodes):
        starts[node + 1] += starts[node]
        local[2, places[node]] = np.sqrt(2.0) * states.gamma[states.node_starts[graph] + node]

    # Grouping the edges by one end, then by the other, sorts every row in linear time.
    incident, filled = np.empty(starts[nodes], np.int64), starts.copy()
    for edge in range(len(edges)):
        for end in range(1 if edges[edge, 0] == edges[edge, 1] else 2):
            node = places[edges[edge, end]]
            incident[filled[node]] = edge
            filled[node] += 1
    neighbours, links, filled = np.empty(starts[nodes], np.int64), np.empty((2, starts[nodes])), starts.copy()
    for node in range(nodes):
        for entry in range(starts[node], starts[node + 1]):
            edge = incident[entry]
            other = places[edges[edge, 0]] + places[edges[edge, 1]] - node
            neighbours[filled[other]] = node
            links[0, filled[other]], links[1, filled[other]] = states.x[offset + edge], states.y[offset + edge]
            filled[other] += 1
    return bounds, starts, neighbours, links, local

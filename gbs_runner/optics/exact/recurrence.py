"""Orbit probabilities of small graphs at any photon number, from a table of the loop hafnians of all patterns.

A pattern is held as its running sums c₀ ≤ c₁ ≤ ..., and its place in a table is Σ C(c_i + i, i + 1).
"""

from collections.abc import Iterator
from math import comb, factorial

import numpy as np
from numba import njit
lazy from scipy.cluster.hierarchy import DisjointSet

from gbs_runner.optics.embedding import dense_matrix
from gbs_runner.optics.exact.series import drop_noise, logarithm, multiply, orbit_keys, orbit_products
from gbs_runner.optics.exact.states import States
from gbs_runner.optics.limits import LimitError

MAX_PHOTONS = 30
MAX_PATTERNS = 20_000_000
FACTORIALS = np.array([float(factorial(count)) for count in range(MAX_PHOTONS + 1)])


def sum_patterns(states: States, graph: int, max_photons: int, lossy: bool, exponentiate: bool) -> np.ndarray:
    """Return p(orbit)/p₀ for each orbit of one graph, or else the logarithm F of that polynomial."""
    products = orbit_products(max_photons)
    result = np.zeros(len(orbit_keys(max_photons)[1]))
    result[0] = exponentiate
    for x, y, gamma in _components(states, graph, max_photons, lossy):
        ratios = _ratios(x, y if lossy else None, gamma, max_photons)
        result = multiply(result, ratios, products) if exponentiate else result + logarithm(ratios, products)
    return result


def _patterns(nodes: int, max_photons: int, lossy: bool) -> int:
    if lossy:
        return max(comb(nodes + 2 * max_photons, nodes), comb(2 * nodes + max_photons, max_photons))
    return comb(nodes + max_photons, nodes)


def _components(states: States, graph: int, max_photons: int, lossy: bool) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield the dense X, Y and γ of each connected component, once all are known to be within the limit."""
    gamma = states.gamma[states.node_starts[graph] : states.node_starts[graph + 1]]
    own = slice(*states.edge_starts[graph : graph + 2])
    edges, joined = states.edges[own], DisjointSet(range(len(gamma)))
    for first, second in edges.tolist():
        joined.merge(first, second)
    components = joined.subsets()
    largest = max(map(len, components), default=0)
    if _patterns(largest, max_photons, lossy) > MAX_PATTERNS:
        limit = next(nodes for nodes in range(largest) if _patterns(nodes + 1, max_photons, lossy) > MAX_PATTERNS)
        raise LimitError(
            f"exact features of {max_photons} photons{' with loss' if lossy else ''} are limited to {limit} connected "
            f"nodes, and this graph has {largest:,}; use max_photons of 8 or less, or sample"
        )
    for component in components:
        members = np.array(sorted(component))
        inside = np.isin(edges[:, 0], members)
        renumbered = np.searchsorted(members, edges[inside])
        x, y = (dense_matrix(len(members), renumbered, side[own][inside]) for side in (states.x, states.y))
        yield x, y, gamma[members]


def _ratios(x: np.ndarray, y: np.ndarray | None, gamma: np.ndarray, max_photons: int) -> np.ndarray:
    """Return p(orbit)/p₀ for one component. Without `y` the state is pure."""
    nodes = len(gamma)
    top = max_photons if y is None else 2 * max_photons
    places = np.array([[comb(total + node, node + 1) for total in range(top + 2)] for node in range(nodes)])
    if y is None:
        x_table = y_table = _hafnians(x, gamma, places, top)
    else:
        x_table, y_table = _hafnians(x, np.sqrt(2) * gamma, places, top), _hafnians(y, 0 * gamma, places, top)
    codes, keys = orbit_keys(max_photons)
    order = np.argsort(keys)
    ratios = np.empty(len(keys))
    ratios[order] = _sum_orbits(x_table, y_table, y is None, places, codes, keys[order])
    return np.maximum(ratios, 0)


@njit(cache=True, nogil=True)
def _advance(sums: np.ndarray) -> None:
    """Step to the next pattern in table order."""
    node = 0
    while node < len(sums) - 1 and sums[node] == sums[node + 1]:
        sums[node] = 0
        node += 1
    sums[node] += 1


@njit(cache=True, nogil=True)
def _hafnians(matrix: np.ndarray, loops: np.ndarray, places: np.ndarray, top: int) -> np.ndarray:
    """Return the loop hafnian of every pattern of up to `top` photons, with exact cancellations made exactly 0."""
    nodes = len(loops)
    table, sums = np.empty(places[nodes - 1, top + 1]), np.zeros(nodes, np.int64)
    table[0] = 1.0
    for place in range(1, len(table)):
        _advance(sums)
        # Take one photon from the last occupied node. It is a loop, or pairs with one of those that are left.
        last = nodes - 1
        while last and sums[last] == sums[last - 1]:
            last -= 1
        rest = place
        for node in range(last, nodes):
            rest -= places[node, sums[node]] - places[node, sums[node] - 1]
        value = loops[last] * table[rest]
        size, without = abs(value), rest
        for node in range(nodes - 1, -1, -1):
            upto = sums[node] - (node >= last)
            if upto == 0:
                break
            without -= places[node, upto] - places[node, upto - 1]
            count = upto - (sums[node - 1] - (node > last) if node else 0)
            if count and matrix[last, node]:
                term = count * matrix[last, node] * table[without]
                value += term
                size += abs(term)
        table[place] = value if abs(value) > 1e-14 * size else 0.0
    return table


@njit(cache=True, nogil=True)
def _sum_orbits(
    x_table: np.ndarray, y_table: np.ndarray, pure: bool, places: np.ndarray, codes: np.ndarray, keys: np.ndarray
) -> np.ndarray:
    """Add up p(n)/p₀ by orbit: lhaf²/n! if pure, else E[Π ((x² + y²)/2)ⁿ/n!] over the splits of n between x and y."""
    nodes = len(places)
    ratios, sizes = np.zeros(len(keys)), np.zeros(len(keys))
    sums, counts, split = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    for place in range(places[nodes - 1, len(codes)]):
        if place:
            _advance(sums)
        if pure and x_table[place] == 0:
            continue
        key, divisor = 0, 1.0
        for node in range(nodes):
            counts[node] = sums[node] - (sums[node - 1] if node else 0)
            key += codes[counts[node]]
            divisor *= FACTORIALS[counts[node]]
        orbit = np.searchsorted(keys, key)
        if pure:
            ratios[orbit] += x_table[place] ** 2 / divisor
            continue
        carry = 0
        while carry < nodes:
            x_place, y_place, x_sum, divisor = 0, 0, 0, 1.0 * (1 << sums[nodes - 1])
            for node in range(nodes):
                x_sum += split[node]
                x_place += places[node, 2 * x_sum]
                y_place += places[node, 2 * (sums[node] - x_sum)]
                divisor *= FACTORIALS[split[node]] * FACTORIALS[counts[node] - split[node]]
            term = x_table[x_place] * y_table[y_place] / divisor
            ratios[orbit] += term
            sizes[orbit] += abs(term)
            carry = 0
            while carry < nodes and split[carry] == counts[carry]:
                split[carry] = 0
                carry += 1
            if carry < nodes:
                split[carry] += 1
    drop_noise(ratios, sizes, nodes)
    return ratios

"""The hard step of the samplers that need hafnians: the polynomial that a cluster of occupied modes hands to a mode.

P(t) = [zⁿ] exp(½ zᵀBz + (g + t·b)ᵀz), where b couples the cluster to the next mode. Member 0 of a cluster stands for
t, and its `photons` are the degree of P. Each variable is scaled by the root of its photons, which keeps the
coefficients in range. A table holds the coefficients of a polynomial in several variables, in mixed radix.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, types
from numba.extending import overload

_ONE = np.uint64(1)
_PLAN_ABOVE = 200  # a smaller table is filled faster than an elimination order is found
_FULL_TABLE_PHOTONS = 300  # the full table is never rescaled, and grows like exp(photons)


class Cluster(NamedTuple):
    """Scratch space for one cluster. Member i is joined to `joined[first[i]:first[i + 1]]`."""

    mode: np.ndarray
    member_of: np.ndarray
    photons: np.ndarray
    loop: np.ndarray
    diagonal: np.ndarray
    first: np.ndarray
    joined: np.ndarray
    coupling: np.ndarray
    stride: np.ndarray
    order: np.ndarray
    series: np.ndarray
    rescale: np.ndarray


def new_cluster(modes: int, entries: int, max_photons: int, number: type[complex]) -> Cluster:
    return Cluster(
        mode=np.zeros(modes, np.uint32),
        member_of=np.full(modes, -1, np.int64),
        photons=np.zeros(modes, np.int64),
        loop=np.zeros(modes, number),
        diagonal=np.zeros(modes, number),
        first=np.zeros(modes + 1, np.uint32),
        joined=np.zeros(entries + 1, np.uint32),
        coupling=np.zeros(entries, number),
        stride=np.zeros(modes, np.int64),
        order=np.zeros(modes, np.int64),
        series=np.zeros(max_photons + 1, number),
        rescale=np.zeros(modes),
    )


def times(first: complex, second: complex) -> complex:
    """Their product. numba's own also mends infinities, in a routine that halves the speed of a loop that calls it."""
    return first * second


@overload(times, jit_options={"fastmath": {"contract"}, "forceinline": True})
def _compile_times(first, second):  # type: ignore[no-untyped-def]  # numba wants the signature of the lambdas
    if not isinstance(first, types.Complex):
        return lambda first, second: first * second
    if not isinstance(second, types.Complex):
        return lambda first, second: complex(first.real * second, first.imag * second)
    return lambda first, second: complex(
        first.real * second.real - first.imag * second.imag, first.real * second.imag + first.imag * second.real
    )


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def gather(
    mode: int,
    degree: int,
    counts: np.ndarray,
    first: np.ndarray,
    neighbours: np.ndarray,
    couplings: np.ndarray,
    cluster: Cluster,
) -> int:
    """Collect the occupied modes that are joined to `mode` through occupied modes. Returns the number of members.

    `degree` is the photons of the mode's neighbours. No step branches on a count, as that could not be foreseen.
    """
    counts[mode] = degree
    cluster.mode[0], cluster.member_of[mode], cluster.photons[0] = mode, 0, degree
    members, member, end = np.uint64(1), np.uint64(0), np.uint64(0)
    while member < members:
        here, start = cluster.mode[member], end
        for entry in range(first[here], first[here + _ONE]):
            cluster.joined[end] = entry
            end += np.uint64(counts[neighbours[entry]] > 0)
        for slot in range(start, end):
            entry = cluster.joined[slot]
            there = neighbours[entry]
            other = min(np.uint64(cluster.member_of[there]), members)  # -1, for no member yet, wraps to the top
            cluster.member_of[there], cluster.mode[other], cluster.photons[other] = other, there, counts[there]
            members += np.uint64(other == members)
            cluster.joined[slot] = other
            cluster.coupling[slot] = times(couplings[entry], np.sqrt(counts[here] * counts[there]))
        member += _ONE
        cluster.first[member] = end
    for place in range(members):
        cluster.member_of[cluster.mode[place]] = -1
    counts[mode] = 0
    return np.int64(members)  # type: ignore[return-value]  # numba's int() would leave it unsigned


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def plan(cluster: Cluster, members: int) -> tuple[bool, float, float]:
    """Choose the cheaper method. Returns whether to eliminate, the operations, and the entries of memory."""
    size, photons = 1.0, 0
    for member in range(1, members):
        size *= cluster.photons[member] + 1
        photons += cluster.photons[member]
    full_work = size * (2 + cluster.first[members] / members / 2)
    if size <= _PLAN_ABOVE:
        return False, full_work, size

    # Greedily eliminate the member that leaves the smallest table. Stride 0 is untouched, 1 in the table, -1 done.
    state = cluster.stride
    for member in range(members):
        state[member] = 0
    table, peak, work = 1.0, 1.0, 0.0
    for step in range(members - 1):
        best, best_table = 0, np.inf
        for member in range(members - 1, 0, -1):
            if state[member] >= 0:
                after = table / (cluster.photons[member] * state[member] + 1)
                for slot in range(cluster.first[member], cluster.first[member + 1]):
                    after *= cluster.photons[cluster.joined[slot]] * (state[cluster.joined[slot]] == 0) + 1
                if after < best_table or best == 0:
                    best, best_table = member, after
        cluster.order[step], state[best], live = best, -1, 0
        for slot in range(cluster.first[best], cluster.first[best + 1]):
            remains = state[cluster.joined[slot]] >= 0
            state[cluster.joined[slot]] = 2 * remains - 1
            live += remains
        work += (cluster.photons[best] + 1) * (table / 2 + best_table * (live + 1) / 2 + 20)
        table, peak = best_table, max(peak, best_table)
    if work < full_work or photons > _FULL_TABLE_PHOTONS:
        return True, work, 3 * peak
    return False, full_work, size


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True, _nrt=False, forceinline=True)
def _add_product(table: np.ndarray, to: int, source: int, size: int, stride: int, radix: int, factor: complex) -> None:
    """Add to the table at `to` the one at `source`, times `factor` and the variable with this stride and radix."""
    run, block = np.uint64(stride * (radix - 1)), 0
    while block < size:  # a range with a step would cost a division
        high, low = np.uint64(to + block + stride), np.uint64(source + block)
        for k in range(run):
            table[high + k] += times(factor, table[low + k])
        block += stride * radix


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True, _nrt=False)
def by_full_table(cluster: Cluster, members: int, table: np.ndarray) -> int:
    """Fill in the coefficient of every pattern up to the cluster's own. Returns where P starts in `table`."""
    table[0], size = 1, 1
    for member in range(1, members):
        cluster.stride[member] = size
        for count in range(1, cluster.photons[member] + 1):
            to, source, share = count * size, (count - 1) * size, 1 / count
            loop = times(cluster.loop[member], share)
            for k in range(size):
                table[np.uint64(to + k)] = times(loop, table[np.uint64(source + k)])
            if count > 1 and cluster.diagonal[member] != 0:
                for k in range(size):
                    table[to + k] += times(times(cluster.diagonal[member], share), table[source - size + k])
            for slot in range(cluster.first[member], cluster.first[member + 1]):
                other = cluster.joined[slot]
                if 0 < other < member:
                    factor = times(cluster.coupling[slot], share)
                    _add_product(table, to, source, size, cluster.stride[other], cluster.photons[other] + 1, factor)
        size *= cluster.photons[member] + 1

    # Members 1..near touch the next mode, and have the lowest strides. The others keep all their photons.
    near = cluster.first[1]
    span = cluster.stride[near] * (cluster.photons[near] + 1)
    start = size - span
    for j in range(cluster.photons[0] + 1):
        table[size + j] = 0
    # Weigh the entry n - r by Π b^r / r!, one member at a time, and add it to the coefficient of t^|r|.
    for member in range(1, near + 1):
        stride, radix = cluster.stride[member], cluster.photons[member] + 1
        factor = table.dtype.type(1)
        for given in range(1, radix):
            factor = times(factor, times(cluster.coupling[member - 1], 1 / given))
            block = start + (radix - 1 - given) * stride
            while block < size:
                for k in range(stride):
                    table[np.uint64(block + k)] = times(table[np.uint64(block + k)], factor)
                block += stride * radix
        cluster.order[member] = 0
    degree = 0
    for entry in range(size - 1, start - 1, -1):
        table[np.uint64(size + degree)] += table[np.uint64(entry)]
        member = 1
        while member < near and cluster.order[member] == cluster.photons[member]:
            degree -= cluster.order[member]
            cluster.order[member] = 0
            member += 1
        cluster.order[member] += 1
        degree += 1
    return size


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True, _nrt=False)
def by_elimination(cluster: Cluster, members: int, table: np.ndarray, room: int) -> int:
    """Sum the members out in the planned order, in three tables of `room` entries. Returns where P starts."""
    stride, series = cluster.stride, cluster.series
    for member in range(members):
        stride[member] = 0
    old, new, spare = 0, room, 2 * room
    table[0], size, rescale = 1, 1, 1.0
    for step in range(members - 1):
        member = cluster.order[step]
        photons = cluster.photons[member]
        series[0] = cluster.rescale[step] = rescale  # the member's own factor, exp(gz + ½bz²)
        for count in range(1, photons + 1):
            term = times(cluster.loop[member], series[count - 1])
            if count > 1:
                term += times(cluster.diagonal[member], series[count - 2])
            series[count] = times(term, 1 / count)

        radix, inner = (photons + 1, stride[member]) if stride[member] else (1, size)
        kept = size // radix
        stride[member] = -1
        if radix > 1:
            for other in range(members):
                if stride[other] > inner:
                    stride[other] //= radix
        size = kept
        for slot in range(cluster.first[member], cluster.first[member + 1]):
            other = cluster.joined[slot]
            if stride[other] == 0:
                stride[other] = size
                size *= cluster.photons[other] + 1

        # Horner's rule in the photons that the member gives to its remaining neighbours.
        for given in range(photons, -1, -1):
            new, spare = spare, new
            for k in range(size):
                table[np.uint64(new + k)] = 0
            if given < photons:
                for slot in range(cluster.first[member], cluster.first[member + 1]):
                    other = cluster.joined[slot]
                    if stride[other] > 0:
                        factor = times(cluster.coupling[slot], 1 / (given + 1))
                        _add_product(table, new, spare, size, stride[other], cluster.photons[other] + 1, factor)
            for used in range(min(radix, photons - given + 1)):
                factor, block = series[photons - given - used], 0
                while block < kept and factor != 0:  # with no loop weight, most are 0
                    to, source = np.uint64(new + block), np.uint64(old + block * radix + used * inner)
                    for k in range(np.uint64(inner)):
                        table[to + k] += times(factor, table[source + k])
                    block += inner
        old, new = new, old
        rescale = 1 / largest(table, old, size)
    return old


@njit(cache=True, nogil=True, fastmath=True, _nrt=False, forceinline=True)
def largest(table: np.ndarray, start: int, size: int) -> float:
    """The size of the largest of these entries, near enough to rescale by."""
    peak = 1e-300
    for k in range(size):
        value = table[np.uint64(start + k)]
        peak = max(peak, abs(value.real) + abs(value.imag))
    return peak

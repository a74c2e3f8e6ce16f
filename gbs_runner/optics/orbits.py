"""Orbits: photon patterns with the order of the modes forgotten."""

from collections.abc import Iterator
from functools import cache


def _partitions(total: int, largest: int) -> Iterator[tuple[int, ...]]:
    """Yield the descending partitions of `total` in ascending lexicographic order."""
    if total == 0:
        yield ()
    for first in range(1, min(total, largest) + 1):
        for rest in _partitions(total - first, first):
            yield (first, *rest)


@cache
def orbits(max_photons: int) -> tuple[tuple[int, ...], ...]:
    """Return every orbit of up to `max_photons` photons, in the order of feature columns.

    The order is by total, then lexicographic: (), (1,), (1, 1), (2,), (1, 1, 1), (2, 1), ...
    """
    return tuple(orbit for total in range(max_photons + 1) for orbit in _partitions(total, total))

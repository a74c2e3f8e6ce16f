"""Sorting shots into the bins of orbits and events. The first bin is the vacuum, and the last the overflow."""

from functools import cache

import numpy as np
from numba import njit

from gbs_runner.optics.orbits import orbits
from gbs_runner.optics.shots import Shots


def count_orbits(shots: Shots, max_photons: int) -> np.ndarray:
    return _count_orbits(shots.starts, shots.counts, _orbit_steps(max_photons))


@cache
def _orbit_steps(max_photons: int) -> np.ndarray:
    """`steps[orbit, count]` is the bin after one more mode has clicked with `count` photons."""
    index = {orbit: place for place, orbit in enumerate(orbits(max_photons))}
    steps = np.full((len(index) + 1, max_photons + 2), len(index), np.uint32)
    for orbit, place in index.items():
        for count in range(1, max_photons - sum(orbit) + 1):
            steps[place, count] = index[tuple(sorted((*orbit, count), reverse=True))]
    return steps


@njit(cache=True, nogil=True)
def _count_orbits(starts: np.ndarray, counts: np.ndarray, steps: np.ndarray) -> np.ndarray:
    found = np.zeros(len(steps), np.int64)
    for shot in range(len(starts) - 1):
        orbit = np.uint32(0)
        for entry in range(np.uint64(starts[shot]), np.uint64(starts[shot + 1])):
            orbit = steps[orbit, np.uint32(min(counts[entry], steps.shape[1] - 1))]
        found[orbit] += 1
    return found


@njit(cache=True, nogil=True)
def count_events(starts: np.ndarray, counts: np.ndarray, max_photons: int, max_per_mode: int) -> np.ndarray:
    found = np.zeros(max_photons + 2, np.int64)
    for shot in range(len(starts) - 1):
        total = 0
        for entry in range(starts[shot], starts[shot + 1]):
            total += counts[entry] if counts[entry] <= max_per_mode else max_photons + 1
        found[min(total, max_photons + 1)] += 1
    return found

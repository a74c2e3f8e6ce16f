"""Histograms of the totals and of the orbits, and how loss and dark counts move them.

Both sort a shot by a key that is a sum over its modes. So one photon more or less changes the key by a known amount,
and simulated shots give the derivatives that no closed form does.
"""

from dataclasses import dataclass, replace

import numpy as np

from gbs_runner.optics.orbits import orbits
from gbs_runner.optics.shots import Shots

MAX_BINS = 32
_LEAST_EXPECTED = 5
_ORBIT_CODES = np.random.default_rng(0).integers(2**40, size=1024) * (np.arange(1024) > 0)


@dataclass(frozen=True, eq=False)
class Histogram:
    """Bin b takes the keys from `starts[b]` up to `stops[b]`, and a last bin takes the rest.

    Attributes:
        by_orbit: Whether a key stands for an orbit. Otherwise it is the total.
    """

    by_orbit: bool
    max_count: int | None
    starts: np.ndarray
    stops: np.ndarray
    labels: list[str]

    @classmethod
    def of_totals(cls, pilot: np.ndarray, shots: int, max_count: int | None) -> Histogram:
        """Bins for so many shots, as far as those of the `pilot` reach. The last is open at the top."""
        totals = np.sort(_keys(pilot, False, max_count))
        tail = min(round(_LEAST_EXPECTED * len(pilot) / shots) + 1, len(pilot) // 2)
        low, high = totals[tail - 1], totals[-tail]
        high = max(high, low + 1)
        edges = np.arange(low, high + 1, -((low - high) // MAX_BINS))
        starts, stops = np.concatenate([[0], edges[1:-1]]), edges[1:]
        labels = [f"{start}" + f"–{stop - 1}" * (stop > start + 1) for start, stop in np.c_[starts, stops].tolist()]
        return cls(False, max_count, starts, stops, [*labels, f"{stops[-1]}+"])

    @classmethod
    def of_orbits(cls, pilot: np.ndarray, shots: int, max_count: int | None) -> Histogram:
        """A bin for each of the commonest orbits."""
        keys, examples, found = np.unique(_keys(pilot, True, max_count), return_index=True, return_counts=True)
        common = np.argsort(-found, kind="stable")[:MAX_BINS]
        common = np.sort(common[: max(1, (found * shots >= _LEAST_EXPECTED * len(pilot)).sum())])
        patterns = _codes(pilot[examples[common]], False, max_count)
        labels = [f"({','.join(map(str, sorted(pattern[pattern > 0], reverse=True)))})" for pattern in patterns]
        return cls(True, max_count, keys[common], keys[common] + 1, [*labels, "other"])

    def count(self, counts: np.ndarray) -> np.ndarray:
        return np.bincount(self._bins(_keys(counts, self.by_orbit, self.max_count)), minlength=len(self.labels))

    def slopes(self, pilot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How the bins' chances move as a mode's counts are scaled up, and as dark counts are added to it.

        Args:
            pilot: Shots before saturation.

        Returns:
            Two arrays of shape (bins, modes).
        """
        shot, mode = np.nonzero(pilot)
        keys, count = _keys(pilot, self.by_orbit, self.max_count), pilot[shot, mode]
        size, modes = len(self.labels), pilot.shape[1]

        def code(own: np.ndarray) -> np.ndarray:
            return _codes(own, self.by_orbit, self.max_count)

        def tally(own: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
            return np.bincount(self._bins(own) * modes + mode, weights, size * modes).reshape(size, modes)

        others, one = keys[shot] - code(count), code(np.ones(1, int))
        scaled = tally(keys[shot], count) - tally(others + code(count - 1), count)
        # As if every mode of every shot were empty, and then put right for those that are not.
        anywhere = np.bincount(self._bins(keys + one), minlength=size) - np.bincount(self._bins(keys), minlength=size)
        added = anywhere[:, None] + tally(others + code(count + 1)) - tally(keys[shot] + one)
        return scaled / len(pilot), added / len(pilot)

    def _bins(self, keys: np.ndarray) -> np.ndarray:
        bins = np.searchsorted(self.starts, keys, side="right") - 1
        return np.where((bins >= 0) & (keys < self.stops[bins]), bins, len(self.starts))


def count_orbits(shots: Shots, max_photons: int) -> np.ndarray:
    """The shots in each of `orbits(max_photons)`, and then those with more photons."""
    keys, found = np.unique(replace(shots, counts=_codes(shots.counts, True, None)).totals(), return_counts=True)
    by_key = dict(zip(keys.tolist(), found.tolist(), strict=True))
    counts = [by_key.get(int(_ORBIT_CODES[list(orbit)].sum()), 0) for orbit in orbits(max_photons)]
    return np.array([*counts, len(shots) - sum(counts)])


def _codes(counts: np.ndarray, by_orbit: bool, max_count: int | None) -> np.ndarray:
    counts = counts if max_count is None else np.minimum(counts, max_count)
    return _ORBIT_CODES.take(counts, mode="clip") if by_orbit else counts


def _keys(counts: np.ndarray, by_orbit: bool, max_count: int | None) -> np.ndarray:
    return np.einsum("sm->s", _codes(counts, by_orbit, max_count), dtype=np.int64)

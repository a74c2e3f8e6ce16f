"""Events: a shot's total of photons."""

import numpy as np
from pydantic import Field

from gbs_runner.features.series import PhotonHistogram
from gbs_runner.features.table import Tallies, Tally
from gbs_runner.graphs.graph import Graph
from gbs_runner.optics.orbits import orbits
from gbs_runner.settings import Count
lazy from gbs_runner.features.counting import count_events
lazy from gbs_runner.optics.shots import Shots


class Events(PhotonHistogram):
    """The probability of each total of photons."""

    kind: str = "events"
    max_per_mode: Count | None = Field(None, ge=1)
    """A shot with more photons in one mode overflows too."""

    def columns(self) -> dict[str, int]:
        return {f"{total} photons": total for total in range(self.max_photons + 1)}

    def count(self, graph: Graph, shots: Shots) -> Tallies:
        bound = self.max_per_mode or self.max_photons
        return [Tally.of_bins(count_events(shots.starts, shots.counts, self.max_photons, bound))]

    def log_bins(self, log_orbits: np.ndarray) -> np.ndarray:
        listed = orbits(self.max_photons)
        totals = np.array([sum(orbit) for orbit in listed])
        allowed = np.array([max(orbit, default=0) <= (self.max_per_mode or np.inf) for orbit in listed])
        events = [log_orbits[:, allowed & (totals == total)] for total in range(self.max_photons + 1)]
        return np.column_stack([np.logaddexp.reduce(event, axis=1, initial=-np.inf) for event in events])

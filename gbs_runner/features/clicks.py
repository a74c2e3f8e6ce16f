"""Clicks: how many modes saw light."""

from typing import ClassVar

import numpy as np

from gbs_runner.features.histograms import Histogram
from gbs_runner.features.table import Tallies, Tally
from gbs_runner.graphs.graph import Graph
lazy from gbs_runner.optics.shots import Shots


class Clicks(Histogram):
    """How often each number of modes clicked."""

    reads_clicks: ClassVar[bool] = True
    kind: str = "clicks"

    def columns(self) -> dict[str, int]:
        return {f"{count} clicks": count for count in range(self.max_photons + 1)}

    def count(self, graph: Graph, shots: Shots) -> Tallies:
        return [Tally.of_bins(np.bincount(np.minimum(np.diff(shots.starts), self.max_photons + 1)))]

"""Labelled features: click clusters, read with the graph's labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from gbs_runner.embedding import Embedded
from gbs_runner.features.kind import FeatureKind
from gbs_runner.features.table import Features, Tallies
from gbs_runner.graphs.graph import Graph
lazy from gbs_runner.features.format1 import Format1Labelled
lazy from gbs_runner.optics.shots import Shots


class Labelled(FeatureKind):
    """How often each labelled fragment clicks."""

    reads_clicks: ClassVar[bool] = True
    kind: str = "labelled"

    def count(self, graph: Graph, shots: Shots) -> Tallies:
        return Format1Labelled(max_photons=self.max_photons).count(graph, shots)

    def from_counts(self, embedded: Embedded, counts: Sequence[Tallies]) -> Features:
        return replace(Format1Labelled(max_photons=self.max_photons).from_counts(embedded, counts), kind=self)

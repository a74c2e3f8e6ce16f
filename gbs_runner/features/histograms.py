"""What the kinds that are histograms share. The first bin is the vacuum, and the last the overflow."""

import math
from collections.abc import Sequence

import numpy as np

from gbs_runner.embedding import Embedded
from gbs_runner.features.kind import FeatureKind
from gbs_runner.features.table import Block, Features, Tallies


def shots_needed(bin_count: int, epsilon: float, delta: float) -> int:
    """The shots that bring a histogram within L1 distance ε of the truth, with probability at least 1 - δ."""
    return math.ceil(2 * (bin_count * math.log(2) + math.log(1 / delta)) / epsilon**2)


class Histogram(FeatureKind):
    """Each shot falls in one bin."""

    def columns(self) -> dict[str, int]:
        """The name of each bin below the overflow, and its photons."""
        raise NotImplementedError

    def bins(self) -> int:
        return len(self.columns()) + 1

    def block(self, values: np.ndarray) -> Block:
        columns = self.columns() | {"overflow": -1}
        return Block(self.kind, values, np.array(list(columns)), np.array(list(columns.values())))

    def from_counts(self, embedded: Embedded, counts: Sequence[Tallies]) -> Features:
        values = np.zeros((len(counts), self.bins()))
        for row, tallies in zip(values, counts, strict=True):
            row[tallies[0].keys] = tallies[0].counts
        block = self.block(values / values.sum(axis=1, keepdims=True).clip(min=1))
        return Features([block], self, block)

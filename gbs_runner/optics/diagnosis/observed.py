"""Samples, dealt at random into blocks whose spread gives every standard error."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gbs_runner.optics.diagnosis.moments import Moments

BLOCKS = 64


def deal(counts: np.ndarray, generator: np.random.Generator) -> list[np.ndarray]:
    """Blocks of nearly one size. The order of the shots, which may be sorted or drift, then has no say."""
    places = np.array_split(generator.permutation(len(counts)), min(BLOCKS, len(counts)))
    return [counts.take(own, axis=0) for own in places]


@dataclass(frozen=True, eq=False)
class Observed:
    """The moments of the samples."""

    blocks: list[np.ndarray]
    moments: Moments

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([len(block) for block in self.blocks])

    @property
    def shots(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def centre(self) -> np.ndarray:
        """Each mode's mean reading."""
        return np.sum([np.ones(len(block)) @ self.moments.reading(block) for block in self.blocks], axis=0) / self.shots

    @cached_property
    def sums(self) -> np.ndarray:
        """Shape (blocks, statistics)."""
        return np.array([self.moments.sums(block, self.centre) for block in self.blocks])

    @cached_property
    def values(self) -> np.ndarray:
        return self.sums.sum(axis=0) / self.shots

    @cached_property
    def deviations(self) -> np.ndarray:
        """What each block adds to the error of `values`."""
        return (self.sums - np.outer(self.sizes, self.values)) / self.shots

    def error_of(self, combination: np.ndarray) -> float:
        """The standard error of `values @ combination`."""
        return float(np.linalg.norm(self.deviations @ combination))

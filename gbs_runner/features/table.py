"""Feature matrices, and the additive counts that they are made from."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

lazy from gbs_runner.features.kind import FeatureKind

# Aliases are read late, so naming these types imports nothing.
type Matrix = np.ndarray | sparse.csr_array
type _Kind = FeatureKind

_ROWS_AT_ONCE = 2_000


def run_starts(ascending: np.ndarray) -> np.ndarray:
    """Where each value first stands."""
    return np.flatnonzero(np.concatenate([ascending[:1] == ascending[:1], ascending[1:] != ascending[:-1]]))


def _distinct(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """As `np.unique` of them all, whose hash table is several times slower than this sort."""
    ascending = np.sort(np.concatenate(arrays))
    return ascending[run_starts(ascending)]


class Tally(NamedTuple):
    """How often each key was seen. Keys are distinct uint64 in ascending order."""

    keys: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, counts: np.ndarray) -> Tally:
        """From keys that may repeat."""
        distinct, places = np.unique(keys, return_inverse=True)
        return cls(distinct, np.bincount(places, counts, len(distinct)).astype(np.int64))

    @classmethod
    def of_bins(cls, counts: np.ndarray) -> Tally:
        filled = np.flatnonzero(counts)
        return cls(filled.astype(np.uint64), counts[filled])


type Tallies = list[Tally]
"""All that is counted for one graph. The first holds each shot once: a histogram, for most kinds."""


def shots_in(tallies: Tallies) -> int:
    return int(tallies[0].counts.sum())


def add(first: Tallies | None, second: Tallies) -> Tallies:
    if first is None:
        return second
    return [Tally.of(*map(np.concatenate, zip(*pair, strict=True))) for pair in zip(first, second, strict=True)]


def pack(tallies: Tallies) -> bytes:
    buffer = io.BytesIO()
    for tally in tallies:
        np.save(buffer, np.stack([tally.keys, tally.counts.astype(np.uint64)]))
    return buffer.getvalue()


def unpack(data: bytes) -> Tallies:
    buffer, tallies = io.BytesIO(data), []
    while buffer.tell() < len(data):
        keys, counts = np.load(buffer)
        tallies.append(Tally(keys, counts.astype(np.int64)))
    return tallies


@dataclass(frozen=True, eq=False)
class Block:
    """Features of one sort, one row for each graph.

    Attributes:
        columns: The names of a dense block's columns, or the ascending uint64 keys of a sparse block's.
        photons: The photons that each dense column stands for. It is -1 for the overflow bin.
        weight: The block's share in a sum of kernels.
        kernels: Those that suit the values. They share the weight equally.
    """

    name: str
    values: Matrix
    columns: np.ndarray
    photons: np.ndarray | None = None
    weight: float = 1.0
    kernels: tuple[str, ...] = ("rbf",)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    @classmethod
    def of_rows(cls, name: str, keys: Sequence[np.ndarray], values: Sequence[np.ndarray]) -> Block:
        """A sparse block, from each graph's ascending keys and their values."""
        starts = np.cumsum([0, *map(len, keys)])
        groups = list(batched(keys, _ROWS_AT_ONCE, strict=False))  # so that the keys are never all copied
        columns = _distinct([_distinct(group) for group in groups])
        places = np.concatenate([columns.searchsorted(np.concatenate(group)).astype(np.int32) for group in groups])
        starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
        matrix = sparse.csr_array((np.concatenate(values), places, starts), (len(keys), len(columns)))
        return cls(name, matrix, columns, kernels=("minmax", "rbf"))

    def in_columns_of(self, known: np.ndarray) -> Block:
        """The same values with the `known` columns first, and the unseen ones after them."""
        if isinstance(self.values, np.ndarray):
            return self
        unseen = ~np.isin(self.columns, known)
        places = np.where(unseen, len(known) + np.cumsum(unseen) - 1, np.searchsorted(known, self.columns))
        columns = np.concatenate([known, self.columns[unseen]])
        entries = self.values.data.copy(), places[self.values.indices].astype(np.int32), self.values.indptr
        matrix = sparse.csr_array(entries, (self.values.shape[0], len(columns)))
        matrix.sort_indices()
        return replace(self, values=matrix, columns=columns)


@dataclass(frozen=True, eq=False)
class Features:
    """What is learnt from, and the plain histogram beside it.

    Attributes:
        kind: As finally fitted. New graphs go through this one.
        histogram: Probabilities from the vacuum to the overflow bin, for the kinds that have them.
        notes: What only the values showed, for the result to say.
    """

    blocks: list[Block]
    kind: _Kind
    histogram: Block | None = None
    notes: tuple[str, ...] = ()

    def mean_shares(self) -> tuple[float | None, float | None]:
        """The shares of vacuum and of overflow shots, over all graphs."""
        if self.histogram is None:
            return None, None
        return float(self.histogram.values[:, 0].mean()), float(self.histogram.values[:, -1].mean())

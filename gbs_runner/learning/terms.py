"""Kernels on single feature blocks, and their weighted sum."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gbs_runner.parallel import THREADS, Executor
lazy from gbs_runner.learning import overlaps

KINDS = ("linear", "rbf", "minmax", "dot")
_ROWS_A_CHUNK = 128

type Adder = Callable[[int, np.ndarray], None]


@dataclass(frozen=True, eq=False)
class Term:
    """One kernel on one block.

    Attributes:
        kind: "linear", "rbf", "minmax" or "dot". On sparse values the first two act on rows of unit length. "dot" is
            the inner product of the values as they are.
        gamma: The RBF kernel's inverse squared width. By default 1 / (features · variance), as in scikit-learn,
            and 1 on sparse values.
    """

    block: str
    values: Any
    kind: str
    standardise: bool = True
    gamma: float | None = None
    weight: float = 1.0

    @property
    def learns(self) -> bool:
        """Whether the kernel depends on the training graphs."""
        return self.kind in ("linear", "rbf") and not sparse.issparse(self.values)

    def fit(self, train: np.ndarray, support: np.ndarray) -> FittedTerm:
        """Learn from the `train` rows a kernel that compares graphs with the `support` rows."""
        centre, factor, variance = np.zeros(0), np.zeros(0), 1.0
        if self.learns:
            rows = self.values[train]
            if self.standardise:
                centre, spread = rows.mean(axis=0), rows.std(axis=0)
                varies = spread > 1e-10 * np.abs(centre)  # anything less is rounding
                factor, variance = varies / np.where(varies, spread, 1), float(varies.sum())
            else:
                centre, factor = np.zeros(rows.shape[1]), np.ones(rows.shape[1])
                variance = rows.shape[1] * float(rows.var())
        is_all = np.array_equal(support, np.arange(self.values.shape[0]))
        values, gamma = self.values if is_all else self.values[support], self.gamma or 1 / (variance or 1)
        return FittedTerm(self.block, self.kind, values, centre, factor, gamma, self.weight)


@dataclass(frozen=True, eq=False)
class FittedTerm:
    """A term that compares any graphs with its support. Their sparse values may have unseen columns after its own."""

    block: str
    kind: str
    support: Any
    centre: np.ndarray
    factor: np.ndarray
    gamma: float
    weight: float

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """Dense values as the kernel sees them."""
        return (values - self.centre) * self.factor if len(self.centre) else np.asarray(values, float)

    def diagonal(self, values: Any) -> np.ndarray:
        """Each graph's weighted kernel value with itself."""
        if self.kind == "dot" and sparse.issparse(values):
            return self.weight * values.astype(np.float32).astype(float).power(2).sum(axis=1)
        if self.kind in ("rbf", "minmax") or sparse.issparse(values):
            return np.full(values.shape[0], self.weight)
        return self.weight * (self.scaled(values) ** 2).sum(axis=1)

    def adder(self, values: Any) -> Adder:
        """A function `(start, out)` that adds to `out` the kernel of the rows from `start` with the first supports."""
        if self.kind == "minmax" or sparse.issparse(values):
            return self._sparse_adder(values)
        left, right = self.scaled(values), self.scaled(self.support)
        if self.kind == "rbf":  # -γ|x - y|² as one matrix product
            left = np.column_stack([left, (left**2).sum(axis=1), np.ones(len(left))])
            right = -self.gamma * np.column_stack([-2 * right, np.ones(len(right)), (right**2).sum(axis=1)])

        def add(start: int, out: np.ndarray) -> None:
            products = left[start : start + len(out)] @ right[: out.shape[1]].T
            if self.kind == "rbf":
                np.exp(products, out=products)
            out += products if self.weight == 1 else self.weight * products

        return add

    def _sparse_adder(self, values: Any) -> Adder:
        rule = {"minmax": overlaps.MINMAX, "dot": overlaps.DOT}.get(self.kind, overlaps.COSINE)
        indexed = overlaps.Overlaps(values, self.support, rule)
        if self.kind != "rbf":
            return lambda start, out: indexed.add(start, self.weight, out)

        def add(start: int, out: np.ndarray) -> None:
            exponents = np.full(out.shape, -2.0 * self.gamma)
            indexed.add(start, 2 * self.gamma, exponents)
            out += self.weight * np.exp(exponents, out=exponents)

        return add


def summed_gram(
    terms: Sequence[FittedTerm], values: Sequence[Any], executor: Executor = THREADS, dtype: type = np.float64
) -> np.ndarray:
    """The weighted sum of the terms' kernels, each on its own values, of shape (graphs, support graphs).

    A few rows at a time pass through all the terms while they are in the cache. Where the values are the support
    itself, only one triangle is computed.
    """
    threads = Executor(min(executor.workers, THREADS.workers))  # they write to one array, so no cluster will do
    pairs = list(zip(terms, values, strict=True))
    adders = list(threads.map(lambda _, pair: pair[0].adder(pair[1]), None, pairs))
    symmetric = all(own is term.support for term, own in pairs)
    gram: np.ndarray = np.empty((values[0].shape[0], terms[0].support.shape[0]), dtype)

    def fill(_: None, start: int) -> None:
        stop = min(start + _ROWS_A_CHUNK, len(gram))
        total = np.zeros((stop - start, stop if symmetric else gram.shape[1]))
        for add in adders:
            add(start, total)
        gram[start:stop, : total.shape[1]] = total
        if symmetric:
            gram[:start, start:stop] = total[:, :start].T

    list(threads.map(fill, None, range(0, len(gram), _ROWS_A_CHUNK)))
    return gram


def summed_diagonal(terms: Sequence[FittedTerm], values: Sequence[Any]) -> np.ndarray:
    """Each graph's kernel value with itself."""
    return np.sum([term.diagonal(own) for term, own in zip(terms, values, strict=True)], axis=0)

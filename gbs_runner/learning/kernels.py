"""Kernels on feature blocks, and their sums. What a kernel learns from data, it learns from training graphs alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gbs_runner.errors import InputError
from gbs_runner.features.table import Block
from gbs_runner.learning.overlaps import cosine_kernel, minmax_kernel

MAX_GRAM_GRAPHS = 6_000
LANDMARKS = 512


@dataclass(frozen=True, eq=False)
class Term:
    """One kernel on one block.

    Attributes:
        kind: "linear", "rbf" or "minmax". On sparse values the first two act on rows of unit length.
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
        return self.kind != "minmax" and not sparse.issparse(self.values)

    def fit(self, train: np.ndarray, support: np.ndarray) -> FittedTerm:
        """Learn from the `train` rows a kernel that compares graphs with the `support` rows."""
        if not self.learns:
            return FittedTerm(
                self.block, self.kind, self.values[support], np.zeros(0), np.zeros(0), self.gamma or 1.0, self.weight
            )
        rows = self.values[train]
        centre, factor = np.zeros(rows.shape[1]), np.ones(rows.shape[1])
        if self.standardise:
            centre, spread = rows.mean(axis=0), rows.std(axis=0)
            varies = spread > 1e-10 * np.abs(centre)  # anything less is rounding
            factor = varies / np.where(varies, spread, 1)
            variance = float(varies.sum())
        else:
            variance = rows.shape[1] * float(rows.var())
        return FittedTerm(
            self.block, self.kind, self.values[support], centre, factor, self.gamma or 1 / (variance or 1), self.weight
        )


@dataclass(frozen=True, eq=False)
class FittedTerm:
    block: str
    kind: str
    support: Any
    centre: np.ndarray
    factor: np.ndarray
    gamma: float
    weight: float

    def diagonal(self, values: Any) -> np.ndarray:
        """Each graph's weighted kernel value with itself."""
        if self.kind != "linear" or sparse.issparse(values):
            return np.full(values.shape[0], self.weight)
        return self.weight * (((values - self.centre) * self.factor) ** 2).sum(axis=1)

    def gram(self, values: Any) -> np.ndarray:
        """Shape (these graphs, support graphs). Sparse values may have unseen columns after the known ones."""
        support = self.support
        if sparse.issparse(support):
            support = sparse.csr_array(
                (support.data, support.indices, support.indptr), (support.shape[0], values.shape[1])
            )
        if self.kind == "minmax":
            return minmax_kernel(values, support)
        if sparse.issparse(values):
            cosines = cosine_kernel(values, support)
            if self.kind == "rbf":
                cosines -= 1
                cosines *= 2 * self.gamma
                np.exp(cosines, out=cosines)
            return cosines
        values, support = (values - self.centre) * self.factor, (support - self.centre) * self.factor
        if self.kind == "linear":
            return values @ support.T
        # -γ|x - y|² as one matrix product, so that the large array is passed over only twice.
        left = np.column_stack([values, (values**2).sum(axis=1), np.ones(len(values))])
        right = np.column_stack([-2 * support, np.ones(len(support)), (support**2).sum(axis=1)])
        exponents = left @ (-self.gamma * right).T
        return np.exp(exponents, out=exponents)


def make_terms(
    blocks: Sequence[Block], kinds: str | Sequence[str] | None, standardise: bool = True, gamma: float | None = None
) -> list[Term]:
    """Each kind on each block. By default dense blocks get the RBF kernel, and sparse ones min-max and RBF."""
    terms = []
    for block in blocks:
        own = [kinds] if isinstance(kinds, str) else kinds or (["minmax", "rbf"] if block.is_sparse else ["rbf"])
        for kind in own:
            if kind == "minmax" and block.name == "cumulants":
                raise InputError("The min-max kernel needs values of one sign, and cumulants have both. Use rbf.")
            terms.append(Term(block.name, block.values, kind, standardise, gamma, block.weight / len(own)))
    return terms


def summed_gram(terms: Sequence[FittedTerm], values: Sequence[Any]) -> np.ndarray:
    """The weighted sum of the terms' kernels, each on its own values."""
    total = None
    for term, own in zip(terms, values, strict=True):
        gram = term.gram(own)
        if term.weight != 1:
            gram *= term.weight
        total = gram if total is None else np.add(total, gram, out=total)
    assert total is not None
    return total


class Grams(NamedTuple):
    """A fold's kernel values. Their columns are the training graphs, or else landmarks with the Gram matrix `basis`."""

    train: np.ndarray
    test: np.ndarray
    basis: np.ndarray | None = None


class Kernel:
    """The sum of some terms, on a dataset. Terms that learn nothing are computed once, for all folds.

    Attributes:
        landmarks: For a dataset too large for a Gram matrix, the graphs that all others are compared with.
    """

    def __init__(self, terms: Sequence[Term], seed: int = 0, gram: np.ndarray | None = None) -> None:
        self.terms = list(terms)
        self.landmarks: np.ndarray | None = None
        self._fixed = gram
        if terms:
            graphs = terms[0].values.shape[0]
            everything = support = np.arange(graphs)
            if graphs > MAX_GRAM_GRAPHS:
                self.landmarks = support = np.sort(np.random.default_rng(seed).choice(graphs, LANDMARKS, replace=False))
            if fixed := [term for term in terms if not term.learns]:
                fitted = [term.fit(everything, support) for term in fixed]
                self._fixed = summed_gram(fitted, [term.values for term in fixed])

    def support(self, train: np.ndarray) -> np.ndarray:
        return train if self.landmarks is None else self.landmarks

    def among(self, graphs: np.ndarray) -> np.ndarray:
        """The Gram matrix of these graphs, fitted on them: for looking at, not for scoring."""
        if self.landmarks is None:
            return self.grams(graphs, graphs[:0]).train
        return summed_gram(
            [term.fit(graphs, graphs) for term in self.terms], [term.values[graphs] for term in self.terms]
        )

    def grams(self, train: np.ndarray, test: np.ndarray) -> Grams:
        support = self.support(train)
        rows = np.concatenate([train, test] if self.landmarks is None else [train, test, support])
        gram = None if self._fixed is None else self._fixed[rows]
        if gram is not None and self.landmarks is None:
            gram = gram.take(train, axis=1)
        if learning := [term for term in self.terms if term.learns]:
            learnt = summed_gram(
                [term.fit(train, support) for term in learning], [term.values[rows] for term in learning]
            )
            gram = learnt if gram is None else np.add(learnt, gram, out=learnt)
        assert gram is not None
        train_gram, test_gram, basis = np.split(gram, [len(train), len(train) + len(test)])
        return Grams(train_gram, test_gram, None if self.landmarks is None else basis)

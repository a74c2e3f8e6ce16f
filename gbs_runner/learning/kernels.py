"""A sum of terms on a whole dataset, made once for all its folds and tasks."""

from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
lazy from scipy import linalg

from gbs_runner.errors import InputError
from gbs_runner.features.table import Block
from gbs_runner.learning.limits import REFITTED_GRAPHS, usual_landmarks
from gbs_runner.learning.machine import submatrix
from gbs_runner.learning.terms import FittedTerm, Term, summed_gram
from gbs_runner.parallel import THREADS, Executor
lazy from gbs_runner.learning.feature_space import FeatureMap

_INLINE = Executor(1)  # a fold is already one of several that run side by side
_ROWS_A_SOLVE = 2_048
_NEGLIGIBLE = 1e-6  # a landmark that the others span to this share of its length adds only rounding


def make_terms(
    blocks: Sequence[Block], kinds: str | Sequence[str] | None, standardise: bool = True, gamma: float | None = None
) -> list[Term]:
    """Each of the kinds on each block, or by default the kernels that each block names."""
    terms = []
    for block in blocks:
        own = [kinds] if isinstance(kinds, str) else kinds or block.kernels
        if "minmax" in own and block.values.size and block.values.min() < 0:
            raise InputError(
                f"The min-max kernel needs values of one sign, and {block.name} have both. Set model.kernel: rbf."
            )
        terms += [Term(block.name, block.values, kind, standardise, gamma, block.weight / len(own)) for kind in own]
    return terms


class Grams(NamedTuple):
    """A fold's kernel values. Their columns are the training graphs."""

    train: np.ndarray
    test: np.ndarray


class Kernel:
    """Terms that learn nothing are computed once, and the others on each fold's training graphs.

    On a large dataset those too are fitted once, on all its graphs. No label has a part in that.

    Args:
        landmarks: How many to use. By default none, unless the dataset is too large for a Gram matrix.

    Attributes:
        landmarks: If any, the graphs whose span in feature space stands in for the whole of it (Nyström's method).
    """

    def __init__(
        self, terms: Sequence[Term], seed: int = 0, executor: Executor = THREADS, *, landmarks: int | None = None
    ) -> None:
        self.terms = list(terms)
        self.landmarks: np.ndarray | None = None
        self._all = np.arange(terms[0].values.shape[0])
        graphs = len(self._all)
        landmarks = landmarks or usual_landmarks(graphs, dense=not any(sparse.issparse(own.values) for own in terms))
        self._learnt_from = self._all if landmarks or graphs > REFITTED_GRAPHS else None
        self._refitted = [term for term in terms if term.learns and self._learnt_from is None]
        fixed = [term for term in terms if term not in self._refitted]
        self._values = np.zeros((0, 0))
        if landmarks:
            self._span(np.sort(np.random.default_rng(seed).choice(graphs, landmarks, replace=False)), executor)
        elif fixed:
            dtype = np.float32 if graphs > REFITTED_GRAPHS else np.float64
            self._values = _gram(fixed, self._all, self._all, None, executor, dtype)

    @property
    def is_fixed(self) -> bool:
        """Whether every fold has the same kernel."""
        return not self._refitted

    @property
    def notes(self) -> list[str]:
        if self.landmarks is None:
            return []
        return [
            f"There are too many graphs for a Gram matrix, so {len(self.landmarks):,} landmarks stand in (Nyström)."
        ]

    def fixed_on(self, train: np.ndarray, dtype: type = np.float64) -> Self:
        """The kernel that these graphs fit, for all graphs."""
        if self.is_fixed:
            return self
        fixed = copy(self)
        fixed._values = _gram(self._refitted, train, self._all, None, _INLINE, dtype)
        fixed._values += self._values if self._values.size else 0
        fixed._learnt_from, fixed._refitted = train, []
        return fixed

    def support(self, train: np.ndarray) -> np.ndarray:
        """The graphs that a machine has weights on, if it is fitted on these."""
        return train if self.landmarks is None else self.landmarks

    def fitted_terms(self, train: np.ndarray) -> list[FittedTerm]:
        """The terms that compare new graphs with the support of these."""
        learnt_from = train if self._learnt_from is None else self._learnt_from
        return [term.fit(learnt_from, self.support(train)) for term in self.terms]

    def among(self, graphs: np.ndarray) -> np.ndarray:
        """The Gram matrix of these graphs, fitted on them: for looking at, not for scoring."""
        if self.landmarks is None:
            return self.grams(graphs, graphs[:0]).train
        return _gram(self.terms, graphs, graphs, graphs, THREADS)

    def grams(self, train: np.ndarray, test: np.ndarray) -> Grams:
        rows = np.concatenate([train, test])
        if self.landmarks is not None:
            gram = self._values[rows] @ self._values[train].T
        elif self.is_fixed:
            gram = submatrix(self._values, rows, train)
        else:
            gram = _gram(self._refitted, train, train, rows, _INLINE)
            if self._values.size:
                gram += submatrix(self._values, rows, train)
        return Grams(gram[: len(train)], gram[len(train) :])

    @property
    def precision(self) -> np.dtype:
        return self._values.dtype

    def diagonal(self) -> np.ndarray:
        """That of a fixed kernel's Gram matrix."""
        return self._values.diagonal() if self.landmarks is None else np.vecdot(self._values, self._values)

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """Rows with an entry for each graph, times a fixed kernel's Gram matrix."""
        products = vectors.astype(self.precision, copy=False) @ self._values
        return products if self.landmarks is None else products @ self._values.T

    def on_support(self, weights: Any, graphs: np.ndarray, train: np.ndarray) -> Any:
        """A machine's weights on `graphs`, as weights on the support of the ascending `train`, which includes them."""
        if self.landmarks is None:
            entries = np.ones(len(graphs)), (np.searchsorted(train, graphs), np.arange(len(graphs)))
            return sparse.csr_array(entries, (len(train), len(graphs))) @ weights
        spread = np.zeros((weights.shape[1], len(self._all)), self.precision)
        spread[:, graphs] = (weights.toarray() if sparse.issparse(weights) else weights).T
        return linalg.solve_triangular(self._triangle, (spread @ self._values).T.astype(float), lower=True, trans="T")

    def _span(self, candidates: np.ndarray, executor: Executor) -> None:
        """Keep each graph's coordinates in an orthonormal basis of the landmarks' span."""
        gram = _gram(self.terms, self._all, candidates, candidates, executor)
        features = FeatureMap(gram, _NEGLIGIBLE * gram.diagonal().mean())
        self.landmarks, self._triangle = candidates[features.basis], features.triangle
        del gram, features
        self._values = _gram(self.terms, self._all, self.landmarks, None, executor, np.float32)
        whiten = linalg.lapack.dtrtri(self._triangle, lower=True)[0].T.astype(np.float32)
        for start in range(0, len(self._all), _ROWS_A_SOLVE):
            self._values[start : start + _ROWS_A_SOLVE] @= whiten


def _gram(
    terms: Sequence[Term],
    train: np.ndarray,
    support: np.ndarray,
    rows: np.ndarray | None,
    executor: Executor,
    dtype: type = np.float64,
) -> np.ndarray:
    """The kernel, as fitted on `train`, between these rows (None for all) and the support."""
    fitted = [term.fit(train, support) for term in terms]
    if rows is support:
        return summed_gram(fitted, [term.support for term in fitted], executor, dtype)
    return summed_gram(fitted, [term.values if rows is None else term.values[rows] for term in terms], executor, dtype)

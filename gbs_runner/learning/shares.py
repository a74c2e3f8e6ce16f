"""One graph's decision value, split over its features.

Min-max, linear and dot kernels are sums over columns, so their split is exact. An RBF kernel is the exponential of
such a sum: its change from a featureless graph is shared out in proportion to the terms of the sum, which is what
integrating the gradient along a straight line in the exponent gives.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from gbs_runner.learning.terms import FittedTerm


def column_shares(
    terms: Sequence[FittedTerm], weights: np.ndarray, rows: Sequence[Any]
) -> tuple[float, dict[str, tuple[np.ndarray, np.ndarray]]]:
    """A constant, and each block's column indices and shares. Together they add up to `gram @ weights`.

    Args:
        weights: One for each support graph.
        rows: For each term, the graph's values, of shape (1, columns). Of sparse ones, only those it has get a share.
    """
    constant, shares = 0.0, dict[str, tuple[np.ndarray, np.ndarray]]()
    for term, row in zip(terms, rows, strict=True):
        columns = row.indices if sparse.issparse(row) else np.arange(row.shape[1])
        floor, parts = _parts(term, row, columns)
        constant += term.weight * float(floor @ weights)
        before = shares[term.block][1] if term.block in shares else 0
        shares[term.block] = columns, before + term.weight * (weights @ parts)
    return constant, shares


def _parts(term: FittedTerm, row: Any, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The kernel value with each support graph, as a floor plus a part for each column."""
    if term.kind != "minmax" and not sparse.issparse(row):
        ours, theirs = term.scaled(row), term.scaled(term.support)
        if term.kind != "rbf":
            return np.zeros(len(theirs)), ours * theirs
        return _exponential(-term.gamma * (theirs**2).sum(axis=1), term.gamma * ours * (2 * theirs - ours))

    # These kernels see their values in single precision.
    ours = (row.data if sparse.issparse(row) else row[0]).astype(np.float32).astype(float)
    support = sparse.csr_array(term.support, dtype=np.float32).astype(float)
    support.resize((support.shape[0], row.shape[1]))
    theirs = support[:, columns].toarray()
    if term.kind == "dot":
        return np.zeros(len(theirs)), ours * theirs
    if term.kind == "minmax":
        parts, own, others = np.minimum(ours, theirs), ours.sum(), support.sum(axis=1)
        wholes = own + others - parts.sum(axis=1)
    else:
        parts, own, others = ours * theirs, ours @ ours, support.power(2).sum(axis=1)
        wholes = np.sqrt(own * others)
    floor, parts = 1.0 * ((own == 0) & (others == 0)), parts / np.where(wholes > 0, wholes, 1)[:, None]
    return _exponential(2 * term.gamma * (floor - 1), 2 * term.gamma * parts) if term.kind == "rbf" else (floor, parts)


def _exponential(start: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """exp(start + Σ steps), as exp(start) plus a part for each step."""
    change = steps.sum(axis=1)
    size = np.maximum(np.abs(change), 1e-300)
    mean_slope = np.exp(np.maximum(start, start + change)) * -np.expm1(-size) / size
    return np.exp(start), steps * mean_slope[:, None]

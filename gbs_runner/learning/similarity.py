"""How alike graphs are, where there is no label to learn a kernel for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from gbs_runner.features.table import Block
from gbs_runner.learning.terms import Term, summed_gram


def similarity(blocks: Sequence[Block], rows: np.ndarray | None = None, copies: np.ndarray | None = None) -> np.ndarray:
    """Σ min / Σ max of each pair's features, averaged over the blocks: 1 for equal ones, and 0 for nothing in common.

    Nothing is fitted, so a pair's value does not depend on the other graphs.

    Args:
        rows: The graphs to compare. By default, all.
        copies: Equal for graphs that are the same. They get 1, though their sampled features differ by shot noise.
    """
    rows = np.arange(blocks[0].values.shape[0]) if rows is None else rows
    total, each = sum(block.weight for block in blocks), np.arange(len(rows))
    terms = [Term(own.name, _sizes(own, rows), "minmax", weight=own.weight / total).fit(each, each) for own in blocks]
    gram = summed_gram(terms, [term.support for term in terms])
    gram.round(12, out=gram)
    if copies is not None:
        gram[copies[rows, None] == copies[rows]] = 1
    return gram


def _sizes(block: Block, rows: np.ndarray) -> Any:
    """Values of one sign: positive and negative parts get columns of their own."""
    values = block.values[rows]
    if block.photons is not None:
        values = values[:, block.photons != 0]  # all graphs share the vacuum, which would hide their differences
    values = sparse.csr_array(values)
    return sparse.hstack([values.maximum(0), (-values).maximum(0)], format="csr") if (values.data < 0).any() else values

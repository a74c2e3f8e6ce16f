"""What the probabilities of clusters cost, in steps of about a nanosecond. Plain arithmetic, for quick plans."""

import math
from functools import lru_cache
from typing import Any

SECONDS_A_STEP = 1e-9


def set_steps(size: int, reach: Any) -> Any:
    """For one connected set, which with its neighbours has `reach` nodes. It may be an array of them."""
    return 250.0 + 5.0 * (1 << size) + 1.5 * reach * reach + 0.08 * reach * reach * reach


def inversion_steps(nodes: int) -> float:
    return 0.15 * nodes**3


@lru_cache(maxsize=4096)
def most_steps(nodes: int, degree: int, largest: int) -> float:
    """An upper bound for all sets of up to `largest` nodes, where no node has more than `degree` neighbours."""
    steps, branching = nodes * set_steps(1, min(nodes, degree + 1)), degree - 1
    for size in range(2, largest + 1 if degree else 0):
        # No more than the subtrees of the infinite tree of that degree, which the Fuss-Catalan numbers count.
        through_a_node = degree * math.comb(branching * size, size - 2) / (size - 1)
        sets = min(math.comb(nodes, size), nodes * through_a_node / size)
        steps += sets * set_steps(size, min(nodes, branching * size + 2))
    return steps

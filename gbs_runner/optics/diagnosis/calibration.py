"""One p-value from many statistics, by replicates of them all."""

import numpy as np


def joint_p_value(statistics: np.ndarray) -> float:
    """How often a replicate's most unusual statistic is as unusual as that of the samples.

    Args:
        statistics: Shape (1 + replicates, statistics), large for a bad fit. Row 0 is of the samples.
    """
    ordered = np.sort(statistics, axis=0)
    below = np.max([np.searchsorted(column, own) for column, own in zip(ordered.T, statistics.T, strict=True)], axis=0)
    # Each statistic has a row that tops it. Their sizes settle the order among those rows.
    middle, high = ordered[len(ordered) // 2], ordered[-1 - len(ordered) // 100]
    size = ((statistics - high) / (1 + high - middle)).max(axis=1)
    return float(np.mean((below > below[0]) | ((below == below[0]) & (size >= size[0]))))


def combined_p_value(p_values: np.ndarray, generator: np.random.Generator, replicates: int = 9_999) -> float:
    """Of independent tests. It heeds both one very small p-value, and many that are smallish."""
    if len(p_values) == 1:
        return float(p_values[0])
    rows = np.vstack([p_values, 1 - generator.random((replicates, len(p_values)))])
    return joint_p_value(np.column_stack([-np.log(rows.min(axis=1)), -np.log(10 * rows).clip(max=0).sum(axis=1)]))

"""Rejection sampling in batches, where a shot is still decided by its index alone."""

from collections.abc import Callable

import numpy as np

from gbs_runner.optics.shots import Shots

_SPACING = np.uint64(0xD1342543DE82EF95)  # odd, so the attempts of different shots get different indices
_FEW = 64  # attempts that cost no more than the call that draws them


def first_accepted(
    propose: Callable[[np.ndarray], tuple[Shots, np.ndarray]], indices: np.ndarray, acceptance: float, at_once: int
) -> Shots:
    """For each index, the first of its own endless sequence of attempts that is accepted.

    Args:
        propose: From indices to their shots, and whether each is accepted.
        acceptance: About the share that is accepted. Like `at_once`, it decides only how the attempts are batched.
        at_once: The most attempts to hold in memory, unless there are more indices.
    """
    waiting, tried = np.arange(len(indices)), 0
    parts: list[Shots] = []
    rows, held = np.empty(len(indices), np.int64), 0
    while len(waiting) or not parts:
        count = max(len(waiting), 1)
        each = max(1, min(int(0.25 / acceptance + _FEW / count), at_once // count))
        attempts = indices[waiting, None] * _SPACING + np.arange(tried, tried + each, dtype=np.uint64)
        shots, accepted = propose(attempts.ravel())
        chosen = np.flatnonzero(accepted)
        if each > 1:
            chosen = chosen[np.unique(chosen // each, return_index=True)[1]]
        done = chosen // each
        if 2 * len(chosen) < len(shots):  # otherwise the rejected ones take less room than copying takes time
            shots, chosen = shots.take(chosen), np.arange(len(chosen))
        parts.append(shots)
        rows[waiting[done]] = held + chosen
        waiting, tried, held = np.delete(waiting, done), tried + each, held + len(shots)
    return Shots.join(parts).take(rows)

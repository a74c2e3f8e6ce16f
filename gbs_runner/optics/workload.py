"""What the hafnians of a state's shots will cost, known before any shot is drawn, and without numba.

Rare bright shots dominate the cost. The law of the total photon number says how rare they are, and planning a few
made-up patterns of each brightness says what they take.
"""

import hashlib
import heapq
from dataclasses import dataclass

import numpy as np

from gbs_runner.optics.limits import MAX_COUNT, MAX_ENTRIES, MAX_WORK, WORK_LIMITS, WORK_REMEDY, LimitError
from gbs_runner.optics.state import GaussianState

_LEVELS = 10.0 ** -np.array([0, 0.5, *range(1, 11)])
_PATTERNS_PER_LEVEL = 3
_TILTS = 1 - np.geomspace(1, 1 / 256, 64)  # as shares of the largest, near which the totals grow fastest
_LOG_MAX_ENTRIES = float(np.log(MAX_ENTRIES))
_LITTLE_WORK = 500  # a level's share of the bound that is below this is not worth tightening
_REMEMBERED_MODES = 2**20


@dataclass(frozen=True, eq=False)
class Workload:
    """The forecast for one state.

    Attributes:
        brightness: The mean photons of each mode.
        work: The mean operations to eliminate the occupied modes of a shot once.
        limit_chance: The chance of a shot that passes the work limit.
        limit_photons: The photons of the dimmest such shot.
    """

    brightness: np.ndarray
    work: float
    limit_chance: float = 0.0
    limit_photons: int = 0

    def check(self, shots: float) -> None:
        """Refuse so many shots if one of them may well pass the work limit."""
        if self.limit_chance * shots > 0.1:
            raise LimitError(
                f"it is too bright and dense for the general sampler: about 1 shot in {1 / self.limit_chance:,.0f} "
                f"would hold {self.limit_photons:,} photons or more, and pass the work limit ({WORK_LIMITS}). "
                f"{WORK_REMEDY}"
            )


class _Forecasts(dict[bytes, Workload]):
    """By a digest of the state. Each is wanted twice, to plan and to draw, and can take as long as 1,000 shots."""

    modes = 0

    def keep(self, key: bytes, workload: Workload) -> Workload:
        self.modes += len(workload.brightness)
        if self.modes > _REMEMBERED_MODES:
            self.clear()
            self.modes = 0
        self[key] = workload
        return workload


FORECASTS = _Forecasts()


def forecast(state: GaussianState) -> Workload:
    """The workload of the state's shots, down to those of 1 in 10¹⁰."""
    digest = hashlib.sha256()
    for part in (state.matrix, state.amplitudes) + (() if state.noise is None else (state.noise,)):
        digest.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
    return FORECASTS.get(digest.digest()) or FORECASTS.keep(digest.digest(), _forecast(state))


def _forecast(state: GaussianState) -> Workload:
    brightness, chances, patterns = _trial_patterns(*state.principal_quadratures())
    joined = (state.matrix != 0) & ~np.eye(state.modes, dtype=bool)
    shares = chances - np.append(chances[1:], 0)

    # One order for all the patterns gives a quick bound, which settles small and narrow graphs.
    work = _work(joined, patterns.reshape(-1, state.modes)).reshape(len(chances), -1).mean(axis=1)
    for level in np.flatnonzero((work == np.inf) | (shares * work.clip(max=MAX_WORK) > _LITTLE_WORK)).tolist():
        trials = patterns[level]
        own = np.array([_work_alone(joined, pattern) for pattern in trials])
        if np.isfinite(own).mean() < 0.5:
            mean = float(shares[:level] @ work[:level]) if level else MAX_WORK
            return Workload(brightness, mean, max(float(chances[level]), 1e-300), int(trials[0].sum()))
        work[level] = own.clip(max=MAX_WORK).mean()
    return Workload(brightness, float(shares @ work))


def _trial_patterns(excess: np.ndarray, shifts: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, ...]:
    """The modes' means; tail chances; and for each a few patterns that bright: shape (levels, patterns, modes)."""
    modes = len(excess) // 2
    # Weighting each shot by tilt^photons makes bright shots typical, and gives their saddle-point probability.
    log_tilts = _TILTS * min(np.log1p(1 / max(excess.max(), 1e-9)), 8)
    tilts = np.exp(log_tilts)
    response = 1 / (1 - np.outer(tilts - 1, excess))
    squares = response**2
    totals = tilts * (response @ excess / 2 + squares @ shifts**2)
    log_generating = np.log(response).sum(axis=1) / 2 + (tilts - 1) * (response @ shifts**2)
    variances = totals + tilts**2 * (squares @ excess**2 / 2 + 2 * (squares * response) @ (excess * shifts**2))
    spread = np.sqrt(2 * np.pi * np.abs(variances))
    tails = np.exp(log_generating - totals * log_tilts) / (1 + spread * log_tilts)

    found = np.searchsorted(-tails, -_LEVELS * (1 + 1e-9))
    chosen = sorted(set(np.minimum(found, len(tails) - 1).tolist()))
    response = response[chosen]
    per_quadrature = (response * excess / 2) @ (axes**2).T + ((response * shifts) @ axes.T) ** 2
    per_mode = np.maximum(per_quadrature[:, :modes] + per_quadrature[:, modes:], 1e-300)
    patterns = np.random.default_rng(0).multinomial(
        np.rint(totals[chosen].clip(0, 1e15)).astype(np.int64)[:, None],
        (per_mode / per_mode.sum(axis=1, keepdims=True))[:, None],
        size=(len(chosen), _PATTERNS_PER_LEVEL),
    )
    return per_mode[0].copy(), tails[chosen], patterns


def _work_alone(joined: np.ndarray, pattern: np.ndarray) -> float:
    """The work of one pattern, in an order of its own."""
    occupied = np.flatnonzero(pattern)
    if len(occupied) == 0:
        return 0.0
    if (joined[:, occupied] @ pattern[occupied]).max() > MAX_COUNT:
        return np.inf
    return float(_work(joined[np.ix_(occupied, occupied)], pattern[None, occupied])[0])


def _work(joined: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """The operations of each pattern, in the order that suits the last. They are infinite past a limit."""
    counts = patterns.astype(float)
    logs = np.log1p(counts)
    order = _elimination_order(joined, logs[-_PATTERNS_PER_LEVEL:].mean(axis=0).tolist())
    if order is None:
        return np.full(len(patterns), np.inf)
    joined, counts, logs = joined[order][:, order], counts[:, order], logs[:, order]
    # After a step, the table spans the later nodes that have a neighbour in the steps so far.
    spanned = np.triu(np.logical_or.accumulate(joined), 1)
    tables = np.exp(np.minimum(logs @ spanned.T, 100))
    work = ((counts + (counts > 0)) * (tables * (np.triu(joined).sum(axis=1) + 2) / 2 + 20)).sum(axis=1)
    busiest = np.maximum(counts, counts @ joined).max(axis=1)
    return np.where((work > MAX_WORK) | (3 * tables.max(axis=1) > MAX_ENTRIES) | (busiest > MAX_COUNT), np.inf, work)


def _elimination_order(joined: np.ndarray, weights: list[float]) -> list[int] | None:
    """Cluster by cluster, the node that leaves the smallest table comes next. None once the table is hopeless."""
    neighbours = [row.nonzero()[0].tolist() for row in joined]
    growth = (joined @ weights).tolist()  # of the table's logarithm, if the node came next
    seen, touched, done = ([False] * len(weights) for _ in range(3))
    order: list[int] = []
    for start in range(len(weights)):
        if seen[start]:
            continue
        cluster, seen[start], size = [start], True, 0.0
        for node in cluster:
            for other in neighbours[node]:
                if not seen[other]:
                    seen[other] = True
                    cluster.append(other)
        queue = sorted((growth[node], node) for node in cluster)
        while queue:
            change, node = heapq.heappop(queue)
            if done[node]:
                continue
            if (size := size + change) > _LOG_MAX_ENTRIES:
                return None
            done[node] = True
            order.append(node)
            for joining in (node, *neighbours[node]):
                if not touched[joining]:
                    touched[joining] = True
                    for other in (joining, *neighbours[joining]):
                        if not done[other]:
                            growth[other] -= weights[joining]
                            heapq.heappush(queue, (growth[other], other))
    return order

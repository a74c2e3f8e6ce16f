"""Which sampler draws a state, what that costs and what is refused.

Choosing needs no numba, unless an acceptance has no closed form and is measured by a pilot run.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gbs_runner.optics.embedding import mean_photons
from gbs_runner.optics.limits import MAX_MEAN_PHOTONS, MAX_SIGNED_MODES, LimitError, check_modes
from gbs_runner.optics.noise import Noise, PerMode, per_mode
from gbs_runner.optics.sampler import Sampler, Source
from gbs_runner.optics.signs import envelope, without_signs
from gbs_runner.optics.state import GaussianState, graph_state
lazy from gbs_runner.optics.chain_sampler import ChainSampler
lazy from gbs_runner.optics.fixed_total_sampler import FixedTotalSampler
lazy from gbs_runner.optics.signed_sampler import SignedSampler
lazy from gbs_runner.optics.sparse_spectrum import rule, sparse_matrix
lazy from gbs_runner.optics.totals import total_law, walk_lengths
lazy from gbs_runner.optics.walk_sampler import WalkSampler
lazy from gbs_runner.optics.workload import Workload, forecast

_MIN_ACCEPTANCE = 1e-6
_DENSE_MODES = 1_000  # past this, cubic work takes longer than the sampling that it would inform
_MAX_FIXED_TOTAL = 1_000
_MAX_REACH_ENTRIES = 2**25
_MIN_SIGNED_ACCEPTANCE = 0.05
_NO_RISK = 1e-9
_PILOT_HITS = 200
_PILOT_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class _Method:
    """One way to draw a state's photons. `loss` is what it leaves to apply, and `rounds` its proposals for a shot."""

    build: Callable[[], Source]
    seconds_per_shot: float
    photons: float
    loss: np.ndarray
    workload: Workload | None = None
    rounds: float = 1.0

    @property
    def risk(self) -> float:
        """The chance that a shot passes the work limit, but no less than what is as good as none."""
        return max(self.workload.limit_chance * self.rounds if self.workload else 0.0, _NO_RISK)

    def check(self, shots: float) -> None:
        if self.workload:
            self.workload.check(shots * self.rounds)


@dataclass(frozen=True, eq=False)
class Choice:
    """A sampler that is not built yet. The attributes are as those of `Sampler`."""

    method: _Method
    dark_counts: np.ndarray
    max_count: int | None
    total: int | None = None
    acceptance: float = 1.0

    @property
    def seconds_per_attempt(self) -> float:
        return self.method.seconds_per_shot + 3e-8 * float(self.dark_counts.sum())

    def sampler(self) -> Sampler:
        photons = self.method.photons + float(self.dark_counts.sum()) if self.total is None else self.total
        noise = self.method.loss, self.dark_counts, self.max_count
        return Sampler(self.method.build(), *noise, self.seconds_per_attempt, photons, self.total, self.acceptance)


def choose_for_graph(
    modes: int,
    edges: np.ndarray,
    weights: np.ndarray,
    displacement: PerMode,
    noise: Noise,
    photons: int | None,
    shots: int,
) -> Choice:
    """As `choose`, for the state whose matrix B has these entries."""
    check_modes(modes)
    state = partial(graph_state, modes, edges, weights, displacement)
    is_plain = (
        photons is None and weights.min(initial=0) >= 0 and not per_mode(displacement, modes, "displacement").any()
    )
    if modes <= _DENSE_MODES or not is_plain:
        return choose(state(), shots, noise, photons)
    # A large graph is priced without its dense matrix.
    loss, spectrum = per_mode(noise.loss, modes, "loss"), rule(sparse_matrix(modes, edges, weights))
    return Choice(_walks(state, _squeezed_photons(*spectrum), loss), _dark_counts(noise, modes), noise.max_count)


def choose(state: GaussianState, shots: int, noise: Noise, photons: int | None) -> Choice:
    """The fastest sampler. `shots` decides only whether the state is refused."""
    check_modes(state.modes)
    loss, dark_counts = per_mode(noise.loss, state.modes, "loss"), _dark_counts(noise, state.modes)
    max_count = noise.max_count
    if photons is not None:
        _check_total(photons, state.modes, max_count)
        if max_count is not None and max_count > photons:
            max_count = None  # a saturated detector alone would pass the total

    positive, fixed = without_signs(state), None
    if positive is not None and photons is not None and max_count is None and not dark_counts.any():
        fixed = _fixed_total(positive, photons, loss)
    if positive is None:
        method = _general(state, loss)
    else:
        method = fixed or _walks(lambda: positive, _mean_photons(positive), loss)
    choice = Choice(method, dark_counts, max_count)
    method.check(shots)
    if photons is None or fixed:
        return choice

    if max_count is None and state.modes <= _DENSE_MODES:
        law = total_law(*state.moments(noise.loss), photons, float(dark_counts.sum()))
        acceptance, least = min(float(law[-1]), 1.0), _MIN_ACCEPTANCE
    else:
        acceptance, least = _pilot_acceptance(choice.sampler(), photons)
    if not acceptance >= least:
        raise LimitError(
            f"fewer than 1 shot in {1 / least:,.0f} would have exactly {photons:,} photons. Choose a scale whose "
            "mean photons are near that, or another total: with no loss or displacement, totals are even."
        )
    method.check(shots / acceptance)
    return replace(choice, total=photons, acceptance=acceptance)


def _dark_counts(noise: Noise, modes: int) -> np.ndarray:
    dark_counts = per_mode(noise.dark_counts, modes, "dark_counts")
    if (total := dark_counts.sum()) > MAX_MEAN_PHOTONS:
        raise LimitError(
            f"it would have {total:.3g} dark counts a shot on average, and the sampler's limit is "
            f"{MAX_MEAN_PHOTONS:,}. Lower dark_counts."
        )
    return dark_counts


def _check_total(photons: int, modes: int, max_count: int | None) -> None:
    if not 0 <= photons <= MAX_MEAN_PHOTONS:
        raise LimitError(f"photons is {photons:,}. Give a total from 0 to {MAX_MEAN_PHOTONS:,}.")
    if max_count is not None and photons > modes * max_count:
        raise LimitError(
            f"photons is {photons:,}, and its {modes:,} detectors count at most {max_count:,} each. "
            f"Ask for {modes * max_count:,} or fewer."
        )


def _mean_photons(state: GaussianState) -> float:
    """Of a real, pure state."""
    if state.modes <= _DENSE_MODES:
        eigenvalues, shares = np.linalg.eigvalsh(state.matrix), np.ones(1)
    else:
        edges = np.argwhere(state.matrix)
        edges = edges[edges[:, 0] <= edges[:, 1]]
        eigenvalues, shares = rule(sparse_matrix(state.modes, edges, state.matrix[*edges.T]))
    return _squeezed_photons(eigenvalues, shares) + float(state.amplitudes @ state.amplitudes)


def _squeezed_photons(eigenvalues: np.ndarray, shares: np.ndarray) -> float:
    _check_radius(eigenvalues)
    return mean_photons(eigenvalues, shares)


def _check_radius(eigenvalues: np.ndarray) -> None:
    if not np.abs(eigenvalues).max() < 1:
        raise LimitError("its matrix has an eigenvalue of 1 or more. Use a smaller scale.")


def _walk_seconds(photons: float, modes: int) -> float:
    return 2e-8 + photons * (1.6e-8 if modes < 200 else 4e-8)


def _walks(state: Callable[[], GaussianState], photons: float, loss: np.ndarray) -> _Method:
    if photons > MAX_MEAN_PHOTONS:
        raise LimitError(
            f"it would hold {photons:.3g} photons a shot on average, and the sampler's limit is "
            f"{MAX_MEAN_PHOTONS:,}. Use a dimmer scale (such as fraction: 0.9), or exact features."
        )
    return _Method(lambda: WalkSampler(state()), _walk_seconds(photons, len(loss)), photons, loss)


def _fixed_total(state: GaussianState, photons: int, loss: np.ndarray) -> _Method | None:
    if state.modes > _DENSE_MODES or loss.min() < loss.max():
        return None
    _check_radius(state.eigenmodes[0])
    law = walk_lengths(state, photons, float(loss[0]), min(_MAX_FIXED_TOTAL, _MAX_REACH_ENTRIES // state.modes**2))
    if law is None:
        return None
    steps = float(law.totals @ np.arange(len(law.totals)))
    seconds = 3e-8 + steps * (2e-8 + 1.5e-9 * np.count_nonzero(state.matrix) / state.modes)
    return _Method(lambda: FixedTotalSampler(state, photons, law), seconds, photons, np.zeros_like(loss))


def _general(state: GaussianState, loss: np.ndarray) -> _Method:
    if state.modes > MAX_SIGNED_MODES:
        raise LimitError(
            f"it has {state.modes:,} nodes, and with negative weights or this displacement the sampler's limit "
            f"is {MAX_SIGNED_MODES:,}. Use exact features."
        )
    if state.is_real:
        _check_radius(state.eigenmodes[0])
    signed = _signed(state, loss)
    if (
        signed
        and signed.seconds_per_shot < 2 * _chain_overhead(state.modes, signed.photons)
        and signed.risk == _NO_RISK
    ):
        return signed
    methods = [_chain(state, loss)]
    if loss.any():
        # Taking the loss into the state leaves fewer photons to draw, but a denser matrix.
        mixed = GaussianState.from_covariance(*state.moments(tuple(loss.tolist())))
        methods.append(_chain(mixed, np.zeros_like(loss)))
    if signed:
        methods.append(signed)
    return min(methods, key=lambda method: (method.risk, method.seconds_per_shot))


def _signed(state: GaussianState, loss: np.ndarray) -> _Method | None:
    bound, acceptance = envelope(state) or (state, 0.0)
    if acceptance < _MIN_SIGNED_ACCEPTANCE:
        return None
    workload = forecast(bound)
    photons = float(workload.brightness.sum())
    seconds = (_walk_seconds(photons, state.modes) + 4e-8 * photons + 1.2e-9 * workload.work) / acceptance
    return _Method(lambda: SignedSampler(state, bound, acceptance), seconds, photons, loss, workload, 1 / acceptance)


def _chain_overhead(modes: int, photons: float) -> float:
    """The seconds of a shot, apart from large clusters."""
    return 2e-8 * modes + 2e-10 * modes**2 + 1.5e-7 * photons


def _chain(state: GaussianState, loss: np.ndarray) -> _Method:
    workload = forecast(state)
    photons = float(workload.brightness.sum())
    seconds = _chain_overhead(state.modes, photons) + 6e-9 * workload.work
    return _Method(lambda: ChainSampler(state, workload.brightness), seconds, photons, loss, workload)


def _pilot_acceptance(sampler: Sampler, photons: int) -> tuple[float, float]:
    """The share of a fixed run of shots that have this total, and the least share that it could have found."""
    hits, drawn, size = 0, 0, min(sampler.batch_size, 256)
    while hits < _PILOT_HITS and drawn < np.clip(_PILOT_SECONDS / sampler.seconds_per_shot, 256, 1 / _MIN_ACCEPTANCE):
        hits += int((sampler.draw(0, drawn, size).totals() == photons).sum())
        drawn, size = drawn + size, min(2 * size, sampler.batch_size)
    return hits / drawn, 1 / drawn

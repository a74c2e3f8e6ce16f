"""What sampling a graph will cost, and what is refused, known before any shot is drawn."""

from dataclasses import dataclass

import numpy as np

from gbs_runner.optics.embedding import mean_photons, spectrum
from gbs_runner.optics.limits import MAX_MEAN_PHOTONS, LimitError, check_brightness, check_modes
from gbs_runner.optics.noise import Noise, PerMode, per_mode
from gbs_runner.optics.state import GaussianState, graph_state
from gbs_runner.optics.totals import total_law
lazy from gbs_runner.optics.sampling import make_sampler

MIN_ACCEPTANCE = 1e-6
_LAW_MODES = 1_000


@dataclass(frozen=True)
class Cost:
    """The rough time of a kept shot on one core, and the share of shots that post-selection keeps."""

    seconds_per_shot: float
    acceptance: float = 1.0


def graph_cost(
    modes: int,
    edges: np.ndarray,
    weights: np.ndarray,
    displacement: PerMode,
    noise: Noise,
    photons: int | None,
    shots: int,
) -> Cost:
    """The cost of `graph_sampler` with these arguments, or the LimitError that it would raise."""
    check_noise(noise, modes, photons)
    state = graph_state(modes, edges, weights, displacement)
    if photons is None and modes <= _LAW_MODES and has_positive_walks(state):
        eigenvalues = spectrum(modes, edges, weights)
        if eigenvalues[-1] < 1:
            mean = mean_photons(eigenvalues) + float(state.amplitudes @ state.amplitudes)
            check_brightness(mean)
            return Cost(2e-8 + 2e-8 * mean)
    sampler = make_sampler(state, shots, noise, photons)
    return Cost(sampler.seconds_per_shot, sampler.acceptance)


def has_positive_walks(state: GaussianState) -> bool:
    """Whether the walk sampler applies. The overall sign of γ does not matter: a walk has two ends."""
    if state.noise is not None or np.iscomplexobj(state.matrix) or (state.matrix < 0).any():
        return False
    loops = state.loop_weights()
    return not np.iscomplexobj(loops) and bool((loops >= 0).all() or (loops <= 0).all())


def check_noise(noise: Noise, modes: int, photons: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The loss and the dark counts of each mode."""
    check_modes(modes)
    loss, dark_counts = per_mode(noise.loss, modes, "loss"), per_mode(noise.dark_counts, modes, "dark_counts")
    if dark_counts.sum() > MAX_MEAN_PHOTONS:
        raise LimitError(f"it would have {dark_counts.sum():.3g} dark counts a shot. Lower dark_counts.")
    if photons is not None:
        most = min(MAX_MEAN_PHOTONS, modes * (noise.max_count or MAX_MEAN_PHOTONS))
        if not 0 <= photons <= most:
            raise LimitError(f"photons is {photons:,}, and its shots can be given 0 to {most:,}. Ask for fewer.")
    return loss, dark_counts


def known_acceptance(state: GaussianState, noise: Noise, photons: int) -> float | None:
    """The chance of this total, where it has a closed form."""
    if state.modes > _LAW_MODES or (noise.max_count is not None and noise.max_count <= photons):
        return None
    dark = float(per_mode(noise.dark_counts, state.modes, "dark_counts").sum())
    return check_acceptance(float(total_law(*state.moments(noise.loss), photons, dark)[-1]), photons, MIN_ACCEPTANCE)


def check_acceptance(acceptance: float, photons: int, least: float) -> float:
    if not acceptance >= least:
        raise LimitError(
            f"fewer than 1 shot in {1 / least:,.0f} would have exactly {photons:,} photons. Choose a scale whose "
            "mean photons are near that, or another total: with no loss or displacement, totals are even."
        )
    return acceptance

"""A few figures of one graph's samples, cheap enough for every graph of a large experiment."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import brentq

from gbs_runner.devices.program import Program
from gbs_runner.lab.diagnosis.records import GraphSummary
from gbs_runner.optics import exact
from gbs_runner.optics.diagnosis.histograms import count_orbits
from gbs_runner.optics.diagnosis.light import GaussianLight
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.shots import Shots
from gbs_runner.optics.state import GaussianState, graph_state

_ORBIT_PHOTONS = 6


def state_of(program: Program) -> GaussianState:
    return graph_state(program.modes, program.edges, program.weights * program.scale, program.displacement)


def summarise(name: str, program: Program, batches: Iterable[Shots], stated_loss: float | None) -> GraphSummary:
    """Fit one transmission to the mean count, and set the odd totals and the orbits against the model's at it."""
    shots, odd, squares, per_mode, by_orbit = 0, 0, 0.0, np.zeros(program.modes), np.zeros(1)
    for batch in batches:
        totals = batch.totals()
        shots, odd, squares = shots + len(batch), odd + int((totals % 2).sum()), squares + totals @ totals.astype(float)
        per_mode += np.bincount(batch.clicked, batch.counts, program.modes)
        by_orbit = by_orbit + count_orbits(batch, _ORBIT_PHOTONS)
    light, counting = GaussianLight(*state_of(program).moments()), program.detector == "pnr"
    mean, ones = per_mode.sum() / shots, np.ones(program.modes)

    def expected(transmission: float) -> float:
        if counting:
            return transmission * light.means.sum()
        return -np.expm1(light.log_dark(np.arange(program.modes)[:, None], transmission * ones[:, None])).sum()

    transmission = None
    if (lossless := expected(1.0)) > 1e-12:
        transmission = mean / lossless if counting or mean >= lossless else brentq(lambda x: expected(x) - mean, 0, 1)
    figures = {}
    if counting:
        fitted = 1.0 if transmission is None else min(transmission, 1.0)
        # Near no loss, the fit's own noise would make right samples look wrong.
        error = np.sqrt(max(squares / shots - mean**2, 0) / shots)
        if stated_loss is not None and abs(expected(1 - stated_loss) - mean) < 4 * error:
            fitted = 1 - stated_loss
        figures = {"odd_fraction": odd / shots, "model_odd_fraction": max(light.odd_fraction(fitted * ones), 0)}
        if (model := _orbit_law(program, 1 - fitted)) is not None:
            figures["orbit_distance"] = np.abs(by_orbit / shots - model).sum() / 2
            figures["shot_noise"] = np.sqrt(model * (1 - model).clip(0) / (2 * np.pi * shots)).sum()
    return GraphSummary(
        graph=name,
        mean_photons=mean,
        lossless_mean_photons=lossless,
        transmission=transmission,
        mode_means=(per_mode / shots).tolist(),
        **figures,
    )


def _orbit_law(program: Program, loss: float) -> np.ndarray | None:
    """With the overflow last. None where there are no exact probabilities."""
    if isinstance(program.displacement, tuple):
        return None
    scaled = program.modes, program.edges, program.weights * program.scale
    try:
        law = exact.orbit_probabilities([scaled], _ORBIT_PHOTONS, program.displacement, loss)[0]
    except LimitError:
        return None
    return np.append(law, max(1 - law.sum(), 0))

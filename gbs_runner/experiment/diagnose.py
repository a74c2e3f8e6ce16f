"""How stored samples compare with the model of their device."""

from typing import Any

import numpy as np
from scipy.optimize import brentq

from gbs_runner.config.models import Config
from gbs_runner.embedding import naming
from gbs_runner.errors import InputError
from gbs_runner.experiment import featuring
from gbs_runner.experiment.workload import Workload, make_workload
from gbs_runner.experiment.workspace import Workspace
from gbs_runner.features.histograms import count_bins, histogram
from gbs_runner.features.settings import FeatureSettings
from gbs_runner.features.table import Tallies, add
from gbs_runner.optics import exact
from gbs_runner.optics.photon_laws import PhotonLaws

_ORBITS = FeatureSettings(max_photons=6)


def diagnose(config: Config, workspace: Workspace) -> dict[str, Any]:
    """Fit each graph's transmission to its mean count, and compare the rest with the model at that transmission."""
    if config.features.exact or not config.sampling.keep_samples:
        raise InputError(
            "This experiment stores no samples. Set features.exact: false and sampling.keep_samples: true."
        )
    workload = make_workload(config, workspace)
    complete = [index for index, have in enumerate(workload.stored()) if have >= workload.shots]
    if not complete:
        raise InputError(
            f"The store has no graph's {workload.shots:,} shots from {workload.connection.label}. Run first."
        )
    if len(complete) < len(workload.tasks):
        workspace.note(f"{len(workload.tasks) - len(complete):,} graphs lack shots, and are left out.")
    rows = []
    with workspace.progress.stage("Comparing", len(complete)) as advance:
        for index in complete:
            with naming(workload.dataset.graphs[index]):
                rows.append(_compare(workload, index))
            advance(1)
    loss = workload.connection.profile.loss
    means = {
        key: float(np.mean(values)) if (values := [row[key] for row in rows if row[key] is not None]) else None
        for key in rows[0]
        if key not in ("graph", "mode_means")
    }
    return {
        "device": workload.connection.label,
        "shots_per_graph": workload.shots,
        "stated_transmission": None if loss is None else 1 - loss,
        **means,
        "graphs": rows,
        "notes": workspace.notes,
    }


def _compare(workload: Workload, index: int) -> dict[str, Any]:
    task = workload.tasks[index]
    program, counting = task.program, task.program.detector == "pnr"
    odd, squares, per_mode = 0, 0.0, np.zeros(program.modes)
    tallies: Tallies | None = None
    for shots in featuring.shots_of(workload, index):
        totals = shots.totals().astype(float)
        odd, squares = odd + int((totals % 2).sum()), squares + totals @ totals
        per_mode += np.bincount(shots.clicked, shots.counts, program.modes)
        tallies = add(tallies, [count_bins(shots, _ORBITS)])
    assert tallies is not None
    laws, mean = PhotonLaws(program.matrix(), program.displacement), per_mode.sum() / workload.shots
    expected = laws.mean_photons if counting else laws.mean_clicks
    if (lossless := expected(1.0)) < 1e-12:
        transmission = None
    else:
        transmission = (
            mean / lossless if counting or mean >= lossless else brentq(lambda own: expected(own) - mean, 0, 1)
        )
    row = {"graph": task.name, "mean_photons": mean, "lossless_mean_photons": lossless, "transmission": transmission}
    row |= dict.fromkeys(("odd_fraction", "model_odd_fraction", "orbit_distance", "shot_noise"))
    if counting:
        fitted = 1.0 if transmission is None else min(transmission, 1.0)
        # Near no loss, the fit's own noise would make right samples look wrong.
        loss = workload.connection.profile.loss
        error = np.sqrt(max(squares / workload.shots - mean**2, 0) / workload.shots)
        if loss is not None and abs(expected(1 - loss) - mean) < 4 * error:
            fitted = 1 - loss
        scaled = program.modes, program.edges, program.weights * program.scale
        model = exact.orbit_probabilities([scaled], _ORBITS.max_photons, program.displacement, 1 - fitted)[0]
        model = np.append(model, max(1 - model.sum(), 0))
        row |= {
            "odd_fraction": odd / workload.shots,
            "model_odd_fraction": laws.odd_fraction(fitted),
            "orbit_distance": np.abs(histogram(tallies, _ORBITS).values[0] - model).sum() / 2,
            "shot_noise": np.sqrt(model * (1 - model) / (2 * np.pi * workload.shots)).sum(),
        }
    return row | {"mode_means": per_mode / workload.shots}

"""A diagnosis, and the comparison of two graphs, for a terminal."""

import numpy as np

from gbs_runner.report.terminal import say, show_notes, show_table
lazy from gbs_runner.lab.diagnosis.records import Diagnosis, ExperimentDiagnosis, Judgement
lazy from gbs_runner.lab.distinguish import Distinction

_GRAPHS_SHOWN = 10
_COLUMNS = {
    "p_value": "p",
    "mean_photons": "photons",
    "lossless_mean_photons": "lossless",
    "transmission": "transmission",
    "odd_fraction": "odd",
    "model_odd_fraction": "model odd",
    "orbit_distance": "distance",
    "shot_noise": "noise",
}


def show_diagnosis(result: Diagnosis) -> None:
    say(f"{result.shots:,} shots of {len(result.modes):,} modes", "bold")
    show_table(["test", "p on its own"], [(name, f"{p_value:.2g}") for name, p_value in result.tests.items()])
    _show_judgement(result)


def show_experiment(result: ExperimentDiagnosis) -> None:
    stated = result.stated_transmission
    claim = "" if stated is None else f", whose stated transmission is {stated:.3g}"
    say(f"{result.shots_per_graph:,} shots a graph from {result.device}{claim}", "bold")
    rows = [(f"all {len(result.graphs):,}", result.model_dump(include=set(_COLUMNS)))] * (len(result.graphs) > 1)
    rows += [(row.graph[:30], row.model_dump()) for row in result.least_consistent(_GRAPHS_SHOWN)]
    cells = ([name, *("-" if row[key] is None else f"{row[key]:.4f}" for key in _COLUMNS)] for name, row in rows)
    show_table(["graph", *_COLUMNS.values()], cells, bold=0)
    _show_judgement(result)


def _show_judgement(result: Judgement) -> None:
    colour = "green" if result.verdict == "consistent" else "red"
    say(f"Verdict: {result.verdict} (p = {result.p_value:.2g}, at the level {result.level:g})", f"bold {colour}")
    for finding in result.findings:
        say(finding)
    device = result.fitted_device
    saturation = f", saturation at {device.max_count}" if device.max_count else ""
    say(f"Fitted: loss {_span(device.loss)}, dark counts {_span(device.dark_counts)}{saturation}")
    show_notes(result.notes)
    if result.page:
        say(f"Wrote {result.page}, and the fitted noise as {result.device_file}")


def _span(values: float | list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{end:.3g}" for end in (np.min(values), np.max(values))))


def show_distinction(result: Distinction) -> None:
    say(result.conclusion, "bold")
    if result.orbit is not None:
        say(f"Orbit: ({', '.join(map(str, result.orbit))}), the clearest of {len(result.orbits or ())} that differ")
    if result.probabilities is not None:
        first, second = result.probabilities
        say(f"Its probabilities at scale {result.scale:.4g} and loss {result.loss:g}: {first:.10g} and {second:.10g}")
    if result.shots is not None:
        alone = "" if result.shots_by_orbit is None else f", or {_shots(result.shots_by_orbit)} from that orbit alone"
        say(f"Shots: {_shots(result.shots)} from all orbits of up to {result.photons} photons{alone}")
    show_notes(result.notes)


def _shots(shots: int) -> str:
    return f"{shots:,}" if shots < 10**6 else f"{shots:.2g}"

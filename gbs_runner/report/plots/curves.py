"""The score against a swept setting, and against the size of the training set."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist

from gbs_runner.pipeline.result import Result
from gbs_runner.report.page_data import PageData
from gbs_runner.report.plots.canvas import (
    COLOURS,
    INK,
    MARKERS,
    MUTED,
    Plot,
    is_share,
    metric_name,
    numbers,
    short,
    tick_text,
)
from gbs_runner.report.plots.scores import score_name
from gbs_runner.text import score_text, setting_text

_AXIS_NAMES = {
    "sampling.shots": "shots per graph",
    "device.loss": "photon loss",
    "embedding.displacement": "displacement",
    "embedding.scale": "scale",
    "embedding.mean_photons": "mean photons",
    "features.max_photons": "photons counted",
}
_MOST_CURVES = 12
_MOST_TICKS = 8
_NONE = None, None


def _pen(index: int, dashed: bool = False) -> dict[str, Any]:
    colours = *COLOURS, INK
    colour, dashes = colours[index % len(colours)], "--" if dashed or index >= len(colours) else "-"
    return {"color": colour, "ls": dashes, "marker": MARKERS[index % len(MARKERS)], "mec": "white", "mew": 0.8}


def sweep(data: PageData) -> Plot | None:
    result = data.result
    if not result.sweep:
        return None
    keys, points, metric = result.sweep.keys, result.sweep.points, result.metric
    values = {key: {setting_text(own.values[key]): own.values[key] for own in points} for key in keys}
    numeric = {key: all(type(value) in (int, float) for value in values[key].values()) for key in keys}
    counts = {key: len(values[key]) for key in keys}
    along = max(
        keys, key=lambda key: (counts[key] > 1, numeric[key], key == "sampling.shots" and counts[key] > 2, counts[key])
    )
    place: dict[str, Any] = values[along] if numeric[along] else {text: at for at, text in enumerate(values[along])}
    curves = _sweep_curves(result, along, place)
    if not curves:
        return None
    # The baselines were scored on the run's own folds, so they say nothing of points that have others.
    means = {key: result.scores[key].mean for key in ("size", "majority") if key in result.scores}
    baselines = {key: mean for key, mean in means.items() if mean is not None and result.sweep.model_point}

    shown, axis_name = list(curves)[:_MOST_CURVES], _AXIS_NAMES.get(along, along)
    measure = metric_name(metric) if metric else "Share of the shots"
    caption = (
        "Each point is cross-validated by itself, with its 95% interval." if metric else "The mean over all graphs."
    )
    if len(shown) < len(curves):
        caption += f" The first {len(shown)} of {len(curves)} curves: the table has them all."
    legend = [*shown, *(f"{score_name(key, result)} baseline" for key in baselines)]
    title = f"{short(result.dataset.name, 20)}: {measure if metric and not is_share(metric) else measure.lower()}"
    plot = Plot(f"{title} against {short(axis_name, 26)}", caption, width=6.8, height=3.1, right=0.4, legend=legend)
    handles: list[Artist] = []
    for index, name in enumerate(shown):
        x, mean, low, high = numbers(sorted(curves[name], key=lambda row: row[0])).T
        pen = _pen(index)
        if numeric[along] and len(x) > 1:
            plot.axes.fill_between(x, low, high, color=pen["color"], alpha=0.16 / len(shown) ** 0.5, linewidth=0)
        else:
            x = x if numeric[along] else x + 0.5 * ((index + 0.5) / len(shown) - 0.5)
            plot.axes.vlines(x, low, high, color=pen["color"], alpha=0.3, linewidth=5, capstyle="round")
            pen["ls"] = "none"
        handles += plot.axes.plot(x, mean, linewidth=2, ms=7, zorder=3, **pen)
        if metric and numeric[along] and len(shown) == 1 and len(x) <= _MOST_TICKS:
            for at in zip(x, mean, strict=True):
                plot.axes.annotate(
                    score_text(metric, at[1]), at, (0, 8), textcoords="offset points", ha="center", size=8.5
                )
    for key, mean in baselines.items():
        handles.append(plot.axes.axhline(mean, color=MUTED, linewidth=1.2, ls="--" if key == "size" else ":"))
    if baselines:
        plot.axes.update_datalim([(0, mean) for mean in baselines.values()], updatex=False)
        plot.axes.margins(y=0.07)
    plot.scale("y", share=metric is None or is_share(metric))
    log = _sweep_axis(plot, along, place, numeric[along])
    plot.label(
        x=(axis_name.capitalize() if along in _AXIS_NAMES else along) + " (log scale)" * log,
        y=measure + ", with its 95% interval" * bool(metric),
    )
    plot.legend(handles)
    return plot


def _sweep_curves(result: Result, along: str, place: dict[str, float]) -> dict[str, list[list[Any]]]:
    """Rows of (x, mean, low, high) for each combination of the other keys. Without labels, of the two shares."""
    curves: dict[str, list[list[Any]]] = {}
    for point in result.sweep.points if result.sweep else ():
        settings = {key: setting_text(value) for key, value in point.values.items()}
        x = place[settings.pop(along)]
        others = [f"{key.rpartition('.')[2]} {text}" for key, text in settings.items()]
        if result.metric:
            score = point.score and point.score.metrics.get(result.metric)
            found = {", ".join(others) or "GBS kernel": [score.mean, *(score.interval or _NONE)] if score else [None]}
        else:
            found = {", ".join([share, *others]): [getattr(point, share), *_NONE] for share in ("vacuum", "overflow")}
        for name, figures in found.items():
            if figures[0] is not None:
                curves.setdefault(name, []).append([x, *figures])
    return curves


def _sweep_axis(plot: Plot, key: str, place: dict[str, float], numeric: bool) -> bool:
    """Lay out the x axis, and say whether it is logarithmic."""
    plot.axes.spines["left"].set_visible(False)
    if not numeric:
        named = list(place)[:: -(-len(place) // _MOST_TICKS)]
        plot.axes.set_xticks([place[text] for text in named], [short(text, 64 // len(named)) for text in named])
        plot.axes.set_xlim(-0.5, len(place) - 0.5)
        return False
    xs = np.unique(list(place.values()))
    log = bool(xs[0] > 0 and (key == "sampling.shots" or xs[-1] >= 100 * xs[0]))
    plot.scale("x", share=key == "device.loss", log=log, grid=False)
    gaps = np.diff(np.log(xs) if log else xs)
    if len(xs) == 1 or gaps.min() >= gaps.sum() / 10:
        plot.axes.set_xticks(xs)
    elif log and xs[-1] < 100 * xs[0]:
        plot.axes.set_xticks(ticks := np.geomspace(xs[0], xs[-1], 4).round(), [tick_text(tick) for tick in ticks])
    return log


def learning_curves(data: PageData) -> Plot | None:
    curves = {kind: own.curve for kind, own in data.result.learners.items()}
    if not curves or not data.result.metric:
        return None
    metric, names = data.result.metric, [score_name(kind, data.result) for kind in curves]
    caption = "The held-out score when each learner sees only part of the training graphs, with its setting unchanged."
    plot = Plot("Learning curves", caption, legend=names)
    families, handles = list(dict.fromkeys(kind.removeprefix("quantum_") for kind in curves)), []
    for kind, curve in curves.items():  # a quantum learner is dashed, in the colour of its classical twin
        pen = _pen(families.index(kind.removeprefix("quantum_")), dashed=kind.startswith("quantum_"))
        handles += plot.axes.plot(curve.graphs, numbers(curve.mean), linewidth=1.5, **pen)
    plot.scale("x", grid=False)
    plot.scale("y", share=is_share(metric))
    plot.label(x="Training graphs", y=metric_name(metric))
    plot.legend(handles)
    return plot

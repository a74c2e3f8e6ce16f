"""Where the shots fall, and which bins the learner leans on."""

import re
from itertools import groupby

import numpy as np

from gbs_runner.learning.records import Loss
from gbs_runner.report.page_data import PageData
from gbs_runner.report.plots.canvas import (
    COLOURS,
    INK,
    MARKERS,
    MUTED,
    OTHER,
    ROW,
    Plot,
    groups,
    is_share,
    numbers,
    room_for,
    short,
)
from gbs_runner.text import ERRORS, METRIC_NAMES

_MOST_ROWS = 14


def bin_name(name: str) -> str:
    """An orbit as people read it: the empty one is the vacuum, and a long one counts its repeats."""
    if len(name) > 15 and re.fullmatch(r"\([\d,]+\)", name):
        runs = [(count, len(list(run))) for count, run in groupby(name[1:-1].split(","))]
        name = f"({','.join(count if times == 1 else f'{count}×{times}' for count, times in runs)})"
    return "vacuum" if name == "()" else short(name)


def histogram(data: PageData) -> Plot | None:
    if data.histogram is None:
        return None
    values, (group_of, names, colours) = data.histogram.values, groups(data)
    overall = values.mean(axis=0)
    kept = np.sort(np.argsort(-overall, kind="stable")[: min(_MOST_ROWS, np.count_nonzero(overall > 1e-9))])
    labels, values = [bin_name(str(name)) for name in data.histogram.columns[kept]], values[:, kept]
    what = {"events": "Photon numbers", "clicks": "Click counts"}.get(data.histogram.name, "Orbits")
    by = {"classification": " by class", "regression": " by value"}.get(data.task, "")
    caption = (
        f"The mean probability of the {len(kept)} likeliest of {len(overall):,} bins, which hold "
        f"{overall[kept].sum():.1%} of the shots."
    )
    if what == "Orbits":
        caption += " The orbit (2,1,1) is two photons in one mode and one in each of two others."
    height = max(ROW * len(kept), 2.2)
    plot = Plot(what + by, caption, height=height, left=room_for(labels), legend=names * (len(names) > 1))
    handles = []
    for group, colour in enumerate(colours):
        own = values[group_of == group]
        means = own.sum(axis=0) / max(len(own), 1)
        marker = MARKERS[group % len(MARKERS)]
        means = np.where(means > 1e-12, means, np.nan)
        handles += plot.axes.plot(means, range(len(kept)), marker, color=colour, alpha=0.85, mew=0, ms=6)
    plot.rows(labels)
    plot.axes.yaxis.grid(True)
    plot.scale("x", share=True, log=True)
    plot.axes.set_xlim(min(plot.axes.dataLim.x0 / 1.5, 0.08), 1.15)
    plot.label(x="Share of the shots (log scale)")
    plot.legend(handles)
    return plot


def overflow(data: PageData) -> Plot | None:
    if data.histogram is None:
        return None
    vacuum, over = data.histogram.values[:, 0], data.histogram.values[:, -1]
    caption = "Shots with no photon, or with more than the features count, say little about a graph."
    for name, shares in (("overflow", over), ("vacuum", vacuum)):
        if shares.max() > 0:
            caption += f" Most {name}: {short(data.names[shares.argmax()], 40)}, with {shares.max():.1%}."
    plot = Plot("Vacuum and overflow mass", caption, legend=["vacuum", "overflow"])
    handles = [
        plot.axes.stairs(*np.histogram(shares.clip(0, 1), 40, (0, 1)), fill=True, color=colour, alpha=0.7)
        for shares, colour in ((vacuum, MUTED), (over, COLOURS[1]))
    ]
    plot.axes.set_xlim(0, 1)
    plot.scale("x", share=True, grid=False)
    plot.scale("y")
    plot.axes.locator_params("y", integer=True)
    plot.label(x="Share of a graph's shots", y="Graphs")
    plot.legend(handles)
    return plot


def importance_by_feature(data: PageData) -> Plot | None:
    rows = sorted(_measured(data, "by_feature"), key=lambda row: -row.mean)
    what = "orbit" if rows and rows[0].name.startswith("(") else "feature"
    caption = f"The held-out score lost when one {what} is shuffled among the test graphs, with one standard error."
    if len(rows) > _MOST_ROWS:
        caption += f" The top {_MOST_ROWS} of the {len(rows)} measured."
    return _losses(f"Importance by {what}", caption, rows[:_MOST_ROWS], data.result.metric)


def importance_by_photons(data: PageData) -> Plot | None:
    rows = _measured(data, "by_photons")
    least = sorted(row.mean for row in rows)[-_MOST_ROWS:][:1]
    kept = [row for row in rows if row.mean >= least[0]][:_MOST_ROWS]
    what = "click" if data.histogram and data.histogram.name == "clicks" else "photon"
    caption = (
        f"The held-out score lost when all features of one {what} number are shuffled together. "
        "Features that carry the same information hide each other's importance."
    )
    if len(kept) < len(rows):
        caption += f" The top {len(kept)} of the {len(rows)} measured."
    return _losses(f"Importance by {what} number", caption, kept, data.result.metric)


def _measured(data: PageData, key: str) -> list[Loss]:
    return [row for row in getattr(data.result.importance, key, []) if row.mean is not None]


def _losses(title: str, caption: str, rows: list[Loss], metric: str | None) -> Plot | None:
    if not rows or not metric:
        return None
    labels, unit = [bin_name(row.name) for row in rows], 100 if is_share(metric) else 1
    means, errors = (unit * numbers([getattr(row, key) for row in rows]) for key in ("mean", "error"))
    plot = Plot(title, caption, height=max(ROW * len(rows), 2.2), left=room_for(labels))
    places, colours = np.arange(len(rows)), [COLOURS[0] if mean > 0 else OTHER for mean in means]
    plot.axes.hlines(places, 0, means, colors=colours, linewidth=9)
    plot.axes.hlines(places, means - errors, means + errors, colors=INK, linewidth=0.9)
    plot.axes.axvline(0, color=OTHER, linewidth=0.8)
    plot.rows(labels)
    plot.scale("x")
    lost = f"Points of {METRIC_NAMES[metric]} lost" if unit == 100 else f"{METRIC_NAMES[metric]} lost"
    plot.label(x=f"{METRIC_NAMES[metric]} added" if metric in ERRORS else lost)
    return plot

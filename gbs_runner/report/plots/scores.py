"""How well the held-out graphs were predicted."""

from collections.abc import Mapping

import numpy as np

from gbs_runner.learning.records import Score
from gbs_runner.pipeline.result import Result
from gbs_runner.report.page_data import PageData
from gbs_runner.report.plots.canvas import (
    BLUES,
    COLOURS,
    INK,
    MARKERS,
    MUTED,
    OTHER,
    ROW,
    Plot,
    is_share,
    metric_name,
    numbers,
    room_for,
    short,
)
from gbs_runner.text import ERRORS, score_text

_SCORE_NAMES = {
    "gbs": "GBS kernel",
    "majority": "majority class",
    "size": "graph size",
    "wl": "Weisfeiler-Lehman",
    "wl_minmax": "WL min-max",
    "svm": "SVM",
    "bayes_point": "Bayes point",
    "control": "no-photon control",
    "morgan": "Morgan fingerprint",
    "descriptors": "descriptor forest",
}
_MOST_NAMED_CLASSES = 16
_MOST_NUMBERED_CLASSES = 8
_MOST_POINTS = 2_000
_MOST_TASKS = 30


def score_name(key: str, result: Result) -> str:
    if key == "majority" and result.task == "regression":
        return "training mean"
    return _SCORE_NAMES.get(key, key.replace("_", " "))


def against_baselines(data: PageData) -> Plot | None:
    return _intervals("Against the baselines", data.result, data.result.scores, "gbs")


def by_task(data: PageData) -> Plot | None:
    tasks, metric = data.result.tasks, data.result.metric
    if len(tasks) < 2 or not metric or any(task.metric != metric for task in tasks.values()):
        return None
    methods = [key for key, score in data.result.scores.items() if key != "majority" and score.mean is not None]
    shown = list(tasks.items())[:_MOST_TASKS]
    labels, names = [short(name) for name, _ in shown], [score_name(key, data.result) for key in methods]
    caption = "Each label's mean over the outer folds" + f", for the first {len(shown)}" * (len(shown) < len(tasks))
    plot = Plot("Task by task", caption + ".", height=max(ROW * len(shown), 2.4), left=room_for(labels), legend=names)
    handles = []
    for index, key in enumerate(methods):
        means, marker = numbers([task.scores[key].mean for _, task in shown]), MARKERS[index % len(MARKERS)]
        colour, layer = COLOURS[index % len(COLOURS)], 3 + (key == "gbs")
        handles += plot.axes.plot(means, range(len(shown)), marker, color=colour, alpha=0.85, mew=0, ms=6, zorder=layer)
    plot.rows(labels)
    plot.axes.yaxis.grid(True)
    plot.scale("x", share=is_share(metric))
    plot.label(x=metric_name(metric))
    plot.legend(handles)
    return plot


def calibration(data: PageData) -> Plot | None:
    trust = data.result.trust
    if not trust or not trust.reliability or data.classes is None:
        return None
    of = f"class {short(data.classes[1])}" if len(data.classes) == 2 else "the likeliest class"
    caption = (
        f"Held-out graphs, binned by the probability given to {of}. A dot's area is its share of the graphs, and on "
        f"the line a probability means what it says. The expected calibration error is {trust.ece:.3f}."
    )
    plot = Plot("Calibration", caption)
    given, seen, graphs = numbers([(own.predicted, own.observed, own.graphs) for own in trust.reliability]).T
    plot.axes.plot([0, 1], [0, 1], color=OTHER, linewidth=1, zorder=1)
    plot.axes.plot(given, seen, color=COLOURS[0], linewidth=1, alpha=0.5)
    plot.axes.scatter(given, seen, s=8 + 400 * graphs / graphs.sum(), color=COLOURS[0], linewidths=0, zorder=3)
    plot.scale("x", share=True)
    plot.scale("y", share=True)
    plot.label(x="Predicted probability", y="Observed share")
    return plot


def learners(data: PageData) -> Plot | None:
    own = data.result.evaluation.learner if data.result.evaluation else ""
    return _intervals("Learners on the same kernel", data.result, data.result.learners, own)


def _intervals(title: str, result: Result, scores: Mapping[str, Score], leader: str) -> Plot | None:
    scores = {key: score for key, score in scores.items() if score.mean is not None}
    if not scores or not result.metric:
        return None
    metric, labels = result.metric, [short(score_name(key, result), 26) for key in scores]
    caption = "Each dot is the mean over the outer folds, and each line its 95% interval."
    plot = Plot(title, caption, height=max(0.26 * len(scores), 2.7), left=room_for(labels), right=0.75)
    rows, means = np.arange(len(scores)), numbers([score.mean for score in scores.values()])
    bounds = numbers([score.interval or (None, None) for score in scores.values()])
    colours = [COLOURS[0] if key == leader else MUTED for key in scores]
    plot.axes.hlines(rows, bounds[:, 0], bounds[:, 1], colors=colours, linewidth=5, alpha=0.3, capstyle="round")
    plot.axes.scatter(means, rows, c=colours, s=34, zorder=3)
    for row, (mean, colour) in enumerate(zip(means, colours, strict=True)):
        place = plot.axes.get_yaxis_transform()
        plot.axes.text(1.03, row, score_text(metric, mean), transform=place, va="center", color=colour)
    plot.rows(labels)
    plot.scale("x", share=is_share(metric))
    plot.label(x=metric_name(metric) + (" (lower is better)" if metric in ERRORS else ""))
    return plot


def confusion(data: PageData) -> Plot | None:
    if not data.result.confusion:
        return None
    counts, classes = numbers(data.result.confusion.counts), data.result.confusion.classes
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
    named = np.unique(np.linspace(0, len(classes) - 1, _MOST_NAMED_CLASSES).round().astype(int))
    labels = [short(classes[index], 16) for index in named]
    left = max(room_for(labels) + 0.25, 0.9)
    upright = room_for(labels) * len(labels) > 4.8 - left
    caption = "Held-out graphs, as a mean over the repeats. The shade is the share of the true class."
    bottom = room_for(labels) + 0.25 if upright else 0.55
    plot = Plot("Confusion matrix", caption, height=2.9, left=left, right=0.75, bottom=bottom)
    image = plot.axes.imshow(shares, cmap=BLUES, vmin=0, vmax=1, aspect="auto", interpolation="none")
    plot.axes.set_xticks(named, labels, rotation=90 if upright else 0)
    plot.axes.set_yticks(named, labels)
    plot.axes.spines[:].set_visible(False)
    if len(classes) <= _MOST_NUMBERED_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            text = f"{count:,.0f}" if count >= 1_000 else f"{round(count, 1):g}"
            text += f"\n{shares[row, column]:.0%}" if len(classes) <= 4 else ""
            colour, size = "white" if shares[row, column] > 0.55 else INK, 11 if len(classes) <= 4 else 8
            plot.axes.text(column, row, text if count else "", ha="center", va="center", color=colour, size=size)
    plot.colour_bar(image, share=True)
    plot.label(x="Predicted class", y="True class")
    return plot


def predicted(data: PageData) -> Plot | None:
    if data.task != "regression" or data.targets is None or data.held_out is None:
        return None
    tested = np.flatnonzero(np.isfinite(data.held_out))
    drawn = np.random.default_rng(0).permutation(tested)[:_MOST_POINTS]
    which = "Each dot is a graph" if len(drawn) == len(tested) else f"A random {len(drawn):,} of {len(tested):,} graphs"
    caption = f"{which}, held out in the first repeat. The line is a perfect prediction."
    trust = data.result.trust
    if trust and trust.width is not None and trust.coverage is not None:
        caption += f" The band has the mean width of the {trust.level:.0%} intervals, which hold {trust.coverage:.1%}."
    plot = Plot("Predicted against measured", caption)
    truth, guess = data.targets[drawn], data.held_out[drawn]
    plot.axes.plot(truth, guess, "o", color=COLOURS[0], alpha=0.5, mew=0, ms=5 if len(drawn) < 500 else 3)
    ends = data.targets.min(), data.targets.max()
    plot.axes.plot(ends, ends, color=OTHER, linewidth=1, zorder=1)
    if trust and trust.width is not None:
        edges = np.add.outer([-trust.width / 2, trust.width / 2], ends)
        plot.axes.fill_between(ends, *edges, color=OTHER, alpha=0.2, linewidth=0, zorder=0)
    plot.scale("x")
    plot.scale("y")
    plot.label(x=f"Measured {short(data.label, 40)}", y="Predicted")
    return plot

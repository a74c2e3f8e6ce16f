"""The plots of a diagnosis. Samples are blue, the fitted model is dark, and what is at fault is orange."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from gbs_runner.lab.diagnosis.records import Bin, Diagnosis
from gbs_runner.report.plots import Picture, render, style
from gbs_runner.report.plots.canvas import COLOURS, INK, OTHER, Plot, numbers, room_for

_SEEN, _FAULT = COLOURS[:2]
_GAPS = LinearSegmentedColormap.from_list("gaps", [_SEEN, "#f7f7f7", "#f7f7f7", _FAULT])
_STANDS_OUT = 4.0
_MOST_LABELS = 16


def draw_diagnosis(result: Diagnosis) -> list[Picture]:
    with style():
        plots = [
            _histogram("Totals", "The share of shots with each total.", result.totals),
            _histogram("Orbits", "The share of shots in each of the commonest orbits.", result.orbits),
            _means(result),
            _transmissions(result),
            *((_correlations(result), _gaps(result)) if result.pairs else ()),
        ]
        return [render(plot) for plot in plots if plot is not None]


def _beside_model(plot: Plot, observed: np.ndarray, expected: np.ndarray, faulty: np.ndarray) -> None:
    places = np.arange(len(observed))
    bars = plot.axes.bar(places, observed, 0.75, color=np.where(faulty, _FAULT, _SEEN).tolist())
    marks = plot.axes.hlines(expected, places - 0.45, places + 0.45, color=INK, linewidth=1.4)
    plot.legend([bars[int(faulty.argmin())], marks])


def _histogram(title: str, caption: str, bins: list[Bin]) -> Plot | None:
    if not bins:
        return None
    bins = sorted(bins, key=lambda own: -own.expected) if title == "Orbits" else bins
    labels = [own.label if len(own.label) < 18 else f"{own.label[:15]}…)" for own in bins]
    upright = len(bins) * room_for(labels) > 6.5
    caption += f" An orange bar is over {_STANDS_OUT:g} standard errors from the model."
    plot = Plot(
        title, caption, bottom=0.2 + upright * room_for(labels) * 0.8 + 0.15, legend=["samples", "fitted model"]
    )
    observed, expected, scores = numbers([(own.observed, own.expected, own.score) for own in bins]).T
    _beside_model(plot, observed, expected, np.abs(scores) > _STANDS_OUT)
    plot.scale("y", log=True)
    shown = np.concatenate([observed, expected])
    plot.axes.set_ylim(min(shown[shown > 0].min() / 2, 0.05), 1.2)
    plot.axes.set_xticks(range(len(bins)), labels, rotation=90 * upright, fontsize=7.5 if upright else None)
    return plot


def _by_mode(plot: Plot) -> None:
    plot.axes.xaxis.set_major_locator(MaxNLocator(_MOST_LABELS, integer=True, min_n_ticks=1))
    plot.label(x="mode")


def _at_fault(result: Diagnosis) -> np.ndarray:
    return np.isin(np.arange(len(result.modes)), result.modes_at_fault)


def _means(result: Diagnosis) -> Plot:
    title = "Chance of a click" if result.reads_clicks else "Mean counts"
    caption = "The fit is free to match these, so the correlations usually show a fault first."
    plot = Plot(
        title, caption + " Orange modes are at fault." * bool(result.modes_at_fault), legend=["samples", "fitted model"]
    )
    observed, expected = numbers([(own.observed, own.expected) for own in result.modes]).T
    _beside_model(plot, observed, expected, _at_fault(result))
    plot.scale("y")
    plot.axes.set_xlim(-0.6, len(observed) - 0.4)
    _by_mode(plot)
    return plot


def _transmissions(result: Diagnosis) -> Plot:
    caption = "The share of each mode's light that is counted" + ", with the swap undone" * bool(result.swaps) + "."
    plot, values = Plot("Fitted transmissions", caption), numbers(result.transmissions)
    plot.axes.bar(range(len(values)), values, 0.75, color=np.where(values > 1, _FAULT, _SEEN).tolist())
    plot.axes.axhline(1, color=OTHER, linewidth=1)
    plot.scale("y")
    plot.axes.set(xlim=(-0.6, len(values) - 0.4), ylim=(0, 1.05 * np.nanmax([1, *values])))
    _by_mode(plot)
    return plot


def _correlations(result: Diagnosis) -> Plot:
    caption = f"A point for each pair of modes. Orange ones are over {_STANDS_OUT:g} standard errors from the line."
    plot = Plot("Correlations", caption)
    observed, expected, scores = numbers([(own.observed, own.expected, own.score) for own in result.pairs]).T
    span = np.array([min(observed.min(), expected.min(), 0), max(observed.max(), expected.max(), 0.01)])
    plot.axes.plot(span, span, color=OTHER, linewidth=1, zorder=1)
    many = len(observed) > 1_000
    for chosen, colour in ((np.abs(scores) <= _STANDS_OUT, _SEEN), (np.abs(scores) > _STANDS_OUT, _FAULT)):
        plot.axes.scatter(expected[chosen], observed[chosen], 4 if many else 22, colour, linewidths=0, rasterized=many)
    plot.scale("x")
    plot.scale("y")
    plot.label(x="fitted model", y="samples")
    return plot


def _gaps(result: Diagnosis) -> Plot:
    caption = "Each pair's covariance less the model's, in standard errors. A swap shows in two rows and columns."
    plot, gaps = (
        Plot("Where the correlations differ", caption, left=1.25, right=1.25),
        np.zeros((len(result.modes),) * 2),
    )
    first, second = np.array([own.modes for own in result.pairs]).T
    gaps[first, second] = gaps[second, first] = [own.score for own in result.pairs]
    reach = min(max(np.ceil(np.abs(gaps).max()), 6), 10)
    plot.colour_bar(plot.axes.imshow(gaps, cmap=_GAPS, vmin=-reach, vmax=reach, aspect="auto", interpolation="none"))
    _by_mode(plot)
    plot.axes.yaxis.set_major_locator(MaxNLocator(_MOST_LABELS, integer=True))
    return plot

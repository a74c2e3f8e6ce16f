"""The kernel, as a map and as a matrix."""

import numpy as np

from gbs_runner.report.page_data import PageData
from gbs_runner.report.plots.canvas import BLUES, INK, MARKERS, Plot, groups, room_for, short

_MOST_PIXELS = 200
_MOST_NAMED = 16


def principal_components(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Kernel PCA: two coordinates for each graph, and the share of the variance along each.

    Subspace iteration costs a few thin products, where a full decomposition is cubic in the graphs.
    """
    size, means = len(kernel), kernel.mean(axis=0)
    centred = kernel - means - means[:, None] + means.mean()
    basis = np.random.default_rng(0).normal(size=(size, min(size, 12)))
    for _ in range(12):
        basis = np.linalg.qr(centred @ basis)[0]
    values, vectors = np.linalg.eigh(basis.T @ centred @ basis)
    values, vectors = values[:-3:-1], basis @ vectors[:, :-3:-1]
    values = np.where(values > 1e-12 * np.trace(kernel), values, 0)  # rounding is not structure
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))])
    return vectors * signs * np.sqrt(values), values / (np.trace(centred) if values.any() else 1)


def _which(data: PageData) -> str:
    return "" if len(data.shown) == len(data.names) else f" A random {len(data.shown):,} of {len(data.names):,} graphs."


def graph_map(data: PageData) -> Plot | None:
    if len(data.shown) < 3:
        return None
    places, shares = principal_components(data.gram)
    group_of, names, colours = groups(data)
    caption = "Kernel PCA: graphs that the kernel finds alike lie close together. Labels give only the colours."
    plot = Plot("Map of the graphs", caption + _which(data), left=0.4, bottom=0.35, legend=names * (len(names) > 1))
    handles = []
    for group, colour in enumerate(colours):
        own = places[group_of[data.shown] == group]
        size, layer = 5 if len(places) < 400 else 3.5, 3 - len(own) / len(places)  # small groups lie on top
        marker = MARKERS[group % len(MARKERS)]
        handles += plot.axes.plot(*own.T, marker, color=colour, alpha=0.7, mew=0, ms=size, zorder=layer)
    plot.axes.set(xticks=[], yticks=[])
    plot.label(x=f"First component ({shares[0]:.0%} of the variance)", y=f"Second ({shares[1]:.0%})")
    plot.legend(handles)
    return plot


def gram(data: PageData) -> Plot | None:
    size, task = len(data.shown), data.task
    if size < 2:
        return None
    targets = np.zeros(size) if data.targets is None else data.targets[data.shown]
    order = np.lexsort((principal_components(data.gram)[0][:, 0], targets))
    starts = np.unique(np.linspace(0, size, _MOST_PIXELS, endpoint=False).astype(int))
    widths = np.diff(starts, append=size)
    pixels = np.add.reduceat(np.add.reduceat(data.gram[np.ix_(order, order)], starts), starts, axis=1)
    pixels = pixels / np.outer(widths, widths)

    ticks, borders = _row_names(data, order, targets[order])
    by = {"classification": "class, then from left to right on the map", "regression": "value"}.get(
        task, "their place on the map"
    )
    caption = f"The kernel value of each pair of graphs, ordered by {by}. Darker is more alike."
    left = max(room_for(list(ticks.values())), 0.9)
    plot = Plot("Gram matrix", caption + _which(data), height=3.2, left=left, right=max(2 - left, 0.75), bottom=0.15)
    low, high = np.quantile(pixels, [0.01, 0.99])  # one outlier must not bleach the rest
    extent = 0, size, size, 0
    image = plot.axes.imshow(
        pixels, cmap=BLUES, vmin=low, vmax=high, extent=extent, aspect="auto", interpolation="none"
    )
    plot.axes.hlines(borders, 0, size, colors=INK, linewidth=0.7)
    plot.axes.vlines(borders, 0, size, colors=INK, linewidth=0.7)
    plot.axes.set_yticks(list(ticks), list(ticks.values()))
    plot.axes.set(xticks=[], xlim=(0, size), ylim=(size, 0))
    plot.axes.spines[:].set_visible(False)
    plot.colour_bar(image)
    return plot


def _row_names(data: PageData, order: np.ndarray, targets: np.ndarray) -> tuple[dict[float, str], np.ndarray]:
    """Labels by their place down the matrix, and the places where the class changes."""
    size, none = len(order), np.empty(0)
    if data.task == "regression":
        return {row + 0.5: f"{targets[row]:.3g}" for row in np.linspace(0, size - 1, 5).astype(int)}, none
    if data.classes is None:
        named = order if size <= _MOST_NAMED else order[:0]
        return {row + 0.5: short(data.names[data.shown[index]], 16) for row, index in enumerate(named)}, none
    present, starts, sizes = np.unique(targets.astype(int), return_index=True, return_counts=True)
    ticks, last = {}, -np.inf
    for index, middle in zip(present, starts + sizes / 2, strict=True):
        if middle - last >= size / (_MOST_NAMED + 4):
            ticks[middle], last = short(data.classes[index], 16), middle
    return ticks, starts[1:] if len(present) <= _MOST_NAMED else none

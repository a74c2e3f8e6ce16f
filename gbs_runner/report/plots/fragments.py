"""The most telling fragments, each as a small labelled graph."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from gbs_runner.report.page_data import PageData
from gbs_runner.report.plots.canvas import COLOURS, INK, MUTED, OTHER, Plot, short

_MOST_FRAGMENTS = 12
_COLUMNS = 4
_CELL = 1.7  # inches
_EDGE_PENS = [(colour, dashes) for dashes in ("-", ":") for colour in (INK, *COLOURS[:5])]
_NODE_TINTS = ("#eceff3", "#cfe6f5", "#fbdcc4", "#c9eee1", "#f3dbe8", "#fcefc0")


def layout(nodes: int, edges: Iterable[Sequence[Any]]) -> np.ndarray:
    """Places in the plane whose distances follow those in the graph (stress majorisation), longest side level."""
    distance = np.where(np.eye(nodes), 0, np.inf)
    for first, second, *_ in edges:
        distance[first, second] = distance[second, first] = first != second
    for via in range(nodes):
        distance = np.minimum(distance, distance[:, [via]] + distance[via])
    distance[np.isinf(distance)] = distance[np.isfinite(distance)].max() + 1
    distance **= 0.85  # bends chains a little, and rounds rings
    centring = np.eye(nodes) - 1 / nodes
    values, vectors = np.linalg.eigh(-centring @ distance**2 @ centring / 2)
    # The noise parts nodes that the graph's symmetry would leave on one spot.
    places = np.random.default_rng(0).normal(0, 0.05, (nodes, 2)) + (vectors * np.sqrt(values.clip(0)))[:, :-3:-1]
    for _ in range(60):
        offsets = places[:, None] - places
        places = (offsets * (distance / np.linalg.norm(offsets, axis=2).clip(1e-9))[..., None]).mean(axis=1)
    places = places @ np.linalg.eigh(places.T @ places)[1][:, ::-1]
    return places - (places.max(axis=0) + places.min(axis=0)) / 2


def fragments(data: PageData) -> Plot | None:
    listed = data.result.fragments[:_MOST_FRAGMENTS]
    if not listed:
        return None
    node_labels = [str(label) for fragment in listed for label in fragment.nodes]
    edge_labels = [str(label) for fragment in listed for *_, label in fragment.edges]
    tints = dict(zip(_commonest(node_labels), _NODE_TINTS, strict=False))
    pens = dict(zip(filter(None, _commonest(edge_labels)), _EDGE_PENS, strict=False))
    caption = (
        "The fragments whose features correlate most with the label. This describes the graphs "
        "that the saved model learnt from: it is not a held-out result, and not a cause."
    )
    rows, legend = math.ceil(len(listed) / _COLUMNS), [f"edge {label}" for label in pens]
    width, height = _CELL * _COLUMNS, _CELL * rows
    plot = Plot("Telling fragments", caption, width=width, height=height, left=0, right=0, bottom=0, legend=legend)
    axes, lines, dots = plot.axes, [], []
    for index, fragment in enumerate(listed):
        x, y = index % _COLUMNS + 0.5, index // _COLUMNS + 0.36
        places = layout(len(fragment.nodes), fragment.edges)
        places = (x, y) + places * min(0.3, *(np.array([0.38, 0.26]) / np.abs(places).max(axis=0).clip(1e-9)))
        lines += [places[[first, second]] for first, second, _ in fragment.edges]
        dots += list(places)
        facts = f"r = {fragment.correlation:.2f}, {fragment.graphs:,} graphs"
        axes.text(x, y + 0.43, f"{index + 1}. towards {short(fragment.towards, 12)}", size=8.5, ha="center")
        axes.text(x, y + 0.53, facts, size=7.5, ha="center", c=MUTED)
    for (x, y), label in zip(dots, node_labels, strict=True):
        axes.text(x, y, short(label, 5), size=8 if len(label) < 3 else 5.5, ha="center", va="center_baseline", zorder=4)
    if lines:
        colours, dashes = zip(*(pens.get(label, (OTHER, "-")) for label in edge_labels), strict=True)
        axes.add_collection(LineCollection(lines, colors=colours, linestyles=list(dashes), linewidths=2, zorder=1))
    fills = [tints.get(label, "white") for label in node_labels]
    across, down = np.transpose(dots)
    axes.scatter(across, down, s=220, c=fills, edgecolors=MUTED, linewidths=0.7, zorder=3)
    axes.set(xlim=(0, _COLUMNS), ylim=(rows, 0))
    axes.set_axis_off()
    plot.legend([Line2D([], [], color=colour, ls=style, linewidth=2) for colour, style in pens.values()])
    return plot


def _commonest(labels: list[str]) -> list[str]:
    return [label for label, _ in Counter(labels).most_common()]

"""What the plots share: one style, fixed margins (no layout pass), and users' text made fit for a label."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from gbs_runner.report.page_data import PageData
from gbs_runner.text import METRIC_NAMES

INK, MUTED, FAINT = "#1c2430", "#5d6878", "#e6e9ee"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
OTHER = "#a3abb8"
MARKERS = "os^Dv"
BLUES = LinearSegmentedColormap.from_list("blues", ["#f5f9fd", "#8cc1e3", COLOURS[0], "#062c4d"])
STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "gbs-runner",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": INK,
    "axes.edgecolor": OTHER,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # set, so that no pass looks for its place
    "grid.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "ytick.major.pad": 5,
    "lines.markersize": 5,
}
WIDTH = 5.2
ROW = 0.2
_LETTER = 0.078  # inches


def short(text: object, most: int = 22) -> str:
    """One printable line. A long one loses its middle, since names often differ only at their end."""
    line = "".join(sign if sign.isprintable() else " " for sign in str(text))
    return line if len(line) <= most else f"{line[: most // 2]}…{line[-((most - 1) // 2) :]}"


def room_for(labels: Sequence[str]) -> float:
    """The inches that the longest label needs."""
    return 0.2 + _LETTER * max(map(len, labels), default=0)


def numbers(values: Any) -> np.ndarray:
    """Floats, with NaN for null."""
    return np.array(values, dtype=float)


def metric_name(metric: str) -> str:
    return METRIC_NAMES[metric][0].upper() + METRIC_NAMES[metric][1:]


def is_share(metric: str | None) -> bool:
    return metric in ("accuracy", "balanced_accuracy")


def groups(data: PageData) -> tuple[np.ndarray, list[str], list[str]]:
    """Each graph's group, and the groups' names and colours: the largest classes, or thirds by value."""
    if data.targets is None:
        return np.zeros(len(data.names), int), ["all graphs"], [COLOURS[0]]
    if data.classes is None:
        edges = np.unique(np.quantile(data.targets, [1 / 3, 2 / 3], method="lower"))
        names = [f"≤ {edges[0]:.3g}", *[f"{edges[0]:.3g} to {edges[-1]:.3g}"] * (len(edges) - 1), f"> {edges[-1]:.3g}"]
        return np.searchsorted(edges, data.targets), names, [COLOURS[0], OTHER, COLOURS[1]][:: 3 - len(edges)]
    classes, targets = data.classes, data.targets.astype(int)
    if max(map(len, classes)) <= 2:  # a bare "1" explains nothing in a legend
        classes = [f"class {name}" for name in classes]
    if len(classes) <= len(COLOURS):
        return targets, classes, list(COLOURS[: len(classes)])
    largest = np.sort(np.argsort(-np.bincount(targets), kind="stable")[: len(COLOURS) - 1])
    group_of = np.full(len(classes), len(largest))
    group_of[largest] = np.arange(len(largest))
    names = [*(classes[index] for index in largest), f"{len(classes) - len(largest)} other classes"]
    return group_of[targets], names, [*COLOURS[: len(largest)], OTHER]


class Plot:
    """A titled figure with one pair of axes. Sizes are in inches, and `height` is that of the axes."""

    def __init__(
        self,
        title: str,
        caption: str,
        *,
        height: float = 2.7,
        width: float = WIDTH,
        left: float = 0.8,
        right: float = 0.3,
        bottom: float = 0.55,
        legend: Sequence[str] = (),
    ) -> None:
        self.title, self.caption, self._width, self._left, self._bottom = title, caption, width, left, bottom
        self._legend = [short(label, 30 if width <= WIDTH else 40) for label in legend]
        self._columns = max(1, min(len(legend), int((width - 0.1) // (room_for(self._legend) + 0.2))))
        self._height = bottom + height + 0.48 + ROW * math.ceil(len(legend) / self._columns)
        self.figure = Figure((width, self._height))
        self.figure.text(0.12 / width, 1 - 0.27 / self._height, title, size=10.5, weight="bold")
        box = left / width, bottom / self._height, 1 - (left + right) / width, height / self._height
        self.axes = self.figure.add_axes(box)
        self.label(x="", y="")

    def label(self, x: str | None = None, y: str | None = None) -> None:
        """Name the axes, at fixed places: matplotlib would otherwise measure every tick to find one."""
        if x is not None:
            self.axes.set_xlabel(x, verticalalignment="bottom")
            centre = sum(self.axes.get_position().intervalx) / 2
            self.axes.xaxis.set_label_coords(centre, 0.1 / self._height, self.figure.transFigure)
        if y is not None:
            self.axes.set_ylabel(y, verticalalignment="top")
            centre = sum(self.axes.get_position().intervaly) / 2
            self.axes.yaxis.set_label_coords(0.12 / self._width, centre, self.figure.transFigure)

    def scale(self, which: str, *, share: bool = False, log: bool = False, grid: bool = True) -> None:
        """A few plainly written ticks on the "x" or the "y" axis."""
        axis = getattr(self.axes, f"{which}axis")
        if log:
            getattr(self.axes, f"set_{which}scale")("log")
            axis.set_minor_locator(NullLocator())
        axis.set_major_locator(LogLocator(numticks=6) if log else MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value * 100:.4g}%" if share else tick_text(value)))
        axis.grid(grid)

    def rows(self, labels: Sequence[str]) -> None:
        """Name the rows 0, 1, ... from the top."""
        self.axes.set_yticks(range(len(labels)), labels)
        self.axes.set_ylim(len(labels) - 0.4, -0.6)
        self.axes.spines["left"].set_visible(False)

    def legend(self, handles: Sequence[Artist]) -> None:
        """Show the names that were given as `legend`, under the title."""
        if self._legend:
            self.figure.legend(
                handles,
                [f"\N{NO-BREAK SPACE}{label}" for label in self._legend],  # a leading underscore would hide the entry
                loc="upper left",
                bbox_to_anchor=(0.12 / self._width, 1 - 0.39 / self._height),
                ncols=self._columns,
                frameon=False,
                borderpad=0,
                borderaxespad=0,
                handlelength=2,
                handletextpad=0.25,
                columnspacing=1.2,
            )

    def colour_bar(self, image: AxesImage, *, share: bool = False) -> None:
        box, (low, high) = self.axes.get_position(), image.get_clim()
        bar = self.figure.add_axes((box.x1 + 0.12 / self._width, box.y0, 0.1 / self._width, box.height))
        bar.imshow(np.linspace(1, 0, 64)[:, None], cmap=image.get_cmap(), aspect="auto", interpolation="none")
        bar.set_axis_off()
        for place, value, align in ((0, low, "bottom"), (1, high, "top")):
            text = f"{value:.0%}" if share else f"{value:.2g}"
            bar.text(1.5, place, text, transform=bar.transAxes, va=align, color=MUTED)


def tick_text(value: float) -> str:
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e7 and value == round(value) else f"{value + 0:.5g}"

"""The report's plots. Each is a function from `PageData` to a `Plot`, or to None where it does not apply."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib

from gbs_runner.report.page_data import PageData
from gbs_runner.report.plots import curves, features, fragments, scores, similarity
from gbs_runner.report.plots.canvas import STYLE, Plot

PLOTS = {
    "scores": scores.against_baselines,
    "tasks": scores.by_task,
    "confusion": scores.confusion,
    "predicted": scores.predicted,
    "calibration": scores.calibration,
    "histogram": features.histogram,
    "map": similarity.graph_map,
    "gram": similarity.gram,
    "importance": features.importance_by_feature,
    "importance_photons": features.importance_by_photons,
    "fragments": fragments.fragments,
    "overflow": features.overflow,
    "sweep": curves.sweep,
    "learners": scores.learners,
    "learning_curves": curves.learning_curves,
}
_PNG_DPI = 150
_GLOBAL_STYLE = threading.Lock()  # matplotlib's settings belong to the whole process


@dataclass(frozen=True)
class Picture:
    svg: bytes
    png: bytes
    title: str
    caption: str


@contextmanager
def style() -> Iterator[None]:
    """Our look, whatever the caller's matplotlib settings are. Those are left as they were."""
    defaults: Any = {key: value for key, value in dict.items(matplotlib.rcParamsDefault) if key != "backend"}
    with _GLOBAL_STYLE, matplotlib.rc_context(defaults | STYLE), warnings.catch_warnings():
        # The SVG keeps text as text, so the browser finds a font for any script.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def render(plot: Plot) -> Picture:
    svg, png = io.BytesIO(), io.BytesIO()
    plot.figure.savefig(svg, format="svg", dpi=_PNG_DPI, metadata={"Date": None, "Creator": None})
    plot.figure.savefig(png, format="png", dpi=_PNG_DPI, pil_kwargs={"compress_level": 1})
    return Picture(svg.getvalue(), png.getvalue(), plot.title, plot.caption)


def draw_all(data: PageData) -> dict[str, Picture]:
    """Every plot that applies."""
    with style():
        return {name: render(plot) for name, draw in PLOTS.items() if (plot := draw(data)) is not None}

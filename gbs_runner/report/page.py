"""A run's report: one HTML page that needs no network and no script, and its plots as files."""

import base64
import json
import math
from functools import cache
from pathlib import Path

import jinja2
import yaml

from gbs_runner.files import write_durably
from gbs_runner.learning.records import Score
from gbs_runner.pipeline.result import Result
from gbs_runner.pipeline.run import REPORT_FILE
from gbs_runner.report.page_data import PageData
from gbs_runner.report.plots import PLOTS, draw_all
from gbs_runner.report.plots.scores import score_name
from gbs_runner.text import ERRORS, METRIC_NAMES, duration_text, interval_text, score_text, setting_text

SIGNIFICANCE = 0.05
_CLAUSES = {
    "better": "beats {}",
    "no clear difference": "cannot be told apart from {}",
    "worse": "is worse than {}",
    "not tested": "could not be tested against {}",
}


def write_page(data: PageData, folder: Path) -> None:
    """Write `report.html`, and each plot as `plots/NAME.svg` and `plots/NAME.png`, in a run's folder."""
    result, pictures = data.result, draw_all(data)
    (folder / "plots").mkdir(parents=True, exist_ok=True)
    for name in PLOTS:
        svg, png = (folder / "plots" / f"{name}.{suffix}" for suffix in ("svg", "png"))
        if name in pictures:
            svg.write_bytes(pictures[name].svg)
            png.write_bytes(pictures[name].png)
        else:
            svg.unlink(missing_ok=True)
            png.unlink(missing_ok=True)
    standings = {key: standing(result, score) for key, score in result.scores.items() if key != "gbs"}
    page = (
        templates()
        .get_template("report.html")
        .render(
            result=result,
            label=data.label,
            pictures=pictures,
            standings=standings,
            verdict=verdict(result, standings),
            config=yaml.safe_dump(result.config, sort_keys=False, default_flow_style=None, allow_unicode=True),
        )
    )
    write_durably(folder / REPORT_FILE, page.encode(errors="replace"))


def standing(result: Result, baseline: Score) -> str:
    """How the GBS kernel fares against a baseline, by the paired test alone."""
    ours, theirs, p_value = result.scores["gbs"].mean, baseline.mean, baseline.p_value
    if ours is None or theirs is None or p_value is None:
        return "not tested"
    if p_value >= SIGNIFICANCE or ours == theirs:
        return "no clear difference"
    return "better" if (ours > theirs) != (result.metric in ERRORS) else "worse"


def verdict(result: Result, standings: dict[str, str]) -> list[str]:
    """One sentence for each standing, so that every baseline is named and a loss is as plain as a win."""
    sentences: list[str] = []
    for kind, clause in _CLAUSES.items():
        named = [_with_evidence(result, key) for key, own in standings.items() if own == kind]
        if named:
            listed = " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))
            sentences.append(f"{'It' if sentences else 'The GBS kernel'} {clause.format(listed)}.")
    return sentences


def _with_evidence(result: Result, key: str) -> str:
    score = result.scores[key]
    facts = [score.status or score_text(result.metric, score.mean)]
    if score.p_value is not None:
        facts.append(f"p {'' if score.p_value < 0.001 else '= '}{_p_text(score.p_value)}")
    return f"the {score_name(key, result)} baseline ({', '.join(facts)})"


def _p_text(value: float | None) -> str:
    if value is None:
        return "-"
    return "< 0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def _number_text(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "-"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def _share_text(value: float | None) -> str:
    return "< 0.1%" if value and value < 0.0005 else score_text("accuracy", value)


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gbs_runner.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "score_text": score_text,
        "interval_text": interval_text,
        "score_name": score_name,
        "metric_names": METRIC_NAMES,
        "significance": SIGNIFICANCE,
    }
    environment.filters |= {
        "base64": lambda content: base64.b64encode(content).decode(),
        "duration": lambda seconds: "-" if seconds is None else duration_text(seconds),
        "json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
        "number": _number_text,
        "p": _p_text,
        "setting": setting_text,
        "share": _share_text,
    }
    return environment

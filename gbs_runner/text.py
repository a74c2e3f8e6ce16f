"""Values and tables as text. Users' text stays text in every format."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

METRIC_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}
ERRORS = ("rmse", "mae")
"""The metrics of which lower is better."""
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_LATEX = {**{sign: f"\\{sign}" for sign in "&%$#_{}"}, "\\": r"\textbackslash{}", "~": r"\textasciitilde{}"}
_LATEX |= {"^": r"\textasciicircum{}", "±": r"$\pm$", "×": r"$\times$", "²": "$^2$", "<": "$<$", ">": "$>$"}


def score_text(metric: str | None, value: float | None) -> str:
    if value is None or math.isnan(value):
        return "-"
    return f"{value:.1%}" if metric in ("accuracy", "balanced_accuracy") else f"{value:#.3g}".rstrip(".")


def interval_text(metric: str | None, bounds: Sequence[float | None] | None) -> str:
    return "-" if bounds is None else " to ".join(score_text(metric, bound) for bound in bounds)


def setting_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def graphs_text(count: int) -> str:
    return f"{count:,} graph{'s' * (count != 1)}"


def size_text(size: float) -> str:
    power = min(int(math.log10(max(size, 1)) // 3), 4)
    return f"{size / 1000**power:.3g} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def duration_text(seconds: float) -> str:
    units = ((86_400, "days"), (3_600, "h"), (60, "min"), (1, "s"), (1e-3, "ms"), (1e-6, "µs"))
    unit, name = next((own for own in units if seconds >= own[0] * (1 if own[0] <= 1 else 2)), units[-1])
    return f"{seconds / unit:.3g} {name}"


def printable(text: object) -> str:
    """Without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", str(text))


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    """A spreadsheet would run a cell that starts with = + - or @, so such text gets a leading apostrophe."""

    def cell(value: Any) -> Any:
        risky = isinstance(value, str) and (value.lstrip()[:1] in tuple("=+-@") or value[:1] in ("\t", "\r"))
        return f"'{value}" if risky and not _NUMBER.fullmatch(value) else value

    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([cell(value) for value in row] for row in rows)
    return buffer.getvalue()


def as_markdown(rows: Sequence[Sequence[str]]) -> str:
    lines = [[re.sub(r"([\\|*`<>\[\]])", r"\\\1", " ".join(cell.split())) for cell in row] for row in rows]
    lines.insert(1, ["---", *["--:"] * (len(rows[0]) - 1)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_latex(rows: Sequence[Sequence[str]]) -> str:
    head, *body = ("{}" + " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in rows)
    columns = "l" + "r" * (len(rows[0]) - 1)
    return "\n".join(
        [rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline", "\\end{tabular}\n"]
    )

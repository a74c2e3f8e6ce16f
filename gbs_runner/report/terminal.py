"""Results as tables for a terminal. Everything printed is plain text: no markup or control character is obeyed."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gbs_runner.text import METRIC_NAMES, duration_text, graphs_text, interval_text, printable, score_text

Result = Mapping[str, Any]


def say(text: object = "", style: str = "", *, stderr: bool = False) -> None:
    Console(stderr=stderr, soft_wrap=True).print(Text(printable(text), style))


def show_table(head: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1, bold: int | None = None) -> None:
    """The first `left` columns are text, and the others numbers. Row `bold` stands out."""
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1))
    for index, name in enumerate(head):
        table.add_column(Text(printable(name)), justify="left" if index < left else "right", overflow="fold")
    for index, row in enumerate(rows):
        cells = (f"{cell:,}" if type(cell) is int else printable(cell) for cell in row)
        table.add_row(*map(Text, cells), style="bold" if index == bold else None)
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


def show_notes(notes: Iterable[str], *, stderr: bool = False) -> None:
    for note in notes:
        say(f"Note: {note}", "yellow", stderr=stderr)


def show_excluded(excluded: Sequence[Result], *, most: int = 3, stderr: bool = False) -> None:
    for reason, count in Counter(own["reason"] for own in excluded).items():
        named = [f"{own['name'][:40]} ({own['place']})" for own in excluded if own["reason"] == reason]
        more = f" and {count - most:,} more" if count > most else ""
        say(f"Excluded {count:,}, {reason}: {', '.join(named[:most])}{more}", stderr=stderr)


def show_title(dataset: Result) -> None:
    copies = f", with {dataset['duplicates']:,} repeating another" if dataset["duplicates"] else ""
    say(f"{dataset['name']}: {graphs_text(dataset['graphs'])}{copies}", "bold")


def show_result(result: Result) -> None:
    data, features = result["dataset"], result["features"]
    show_title(data)
    show_excluded(data["excluded"])
    per_graph, loss = result["sampling"]["shots_per_graph"], result["sampling"]["loss"]
    drawn = "exact probabilities" if features["exact"] else f"{per_graph:,} shots a graph, {result['new_shots']:,} new"
    say(f"Device: {result['device']}{f', loss {loss:.0%}' if loss else ''}; {drawn}")
    if retries := result["sampling"]["retries"]:
        say(f"Retries: {', '.join(f'{step} {count:,}' for step, count in retries.items())}")
    shares = "" if result["vacuum"] is None else f"; vacuum {result['vacuum']:.1%}, overflow {result['overflow']:.1%}"
    say(f"Features: {features['kind']}, up to {features['max_photons']} photons{shares}")
    if result["sweep"]:
        _show_sweep(result)
    if result["scores"]:
        _show_scores(result)
    if "learners" in result:
        _show_learners(result)
    show_notes([*data["notes"], *result["notes"]])
    if not result["scores"]:
        say("The graphs have no labels, so there is no score. The run holds their features and similarities.")
    say(f"Saved in {result['run']}")
    if result["report"]:
        say(f"Report: {result['report']}")


def _show_scores(result: Result) -> None:
    metric, protocol = result["metric"], result["evaluation"]
    others = [name for name in result["scores"]["gbs"]["metrics"] if name != metric]
    folds = f"{protocol['repeats']} × {protocol['folds']} nested folds" if protocol["folds"] > 1 else "your own split"
    say(f"Learner: {protocol['learner']}, {protocol['kernel']} kernel; {folds}")
    rows = []
    for name, score in result["scores"].items():
        p_value = score.get("p_value")
        rows.append(
            [
                name,
                score.get("status") or score_text(metric, score["mean"]),
                interval_text(metric, score["interval"]),
                "" if p_value is None else f"{p_value:.2g}" if p_value >= 0.001 else "<0.001",
                *(score_text(other, score.get("metrics", {}).get(other, {}).get("mean")) for other in others),
            ]
        )
    short = [METRIC_NAMES[other].removesuffix(" accuracy") for other in others]
    show_table(["", METRIC_NAMES[metric], "95% interval", "p vs gbs", *short], rows, bold=0)


def _show_sweep(result: Result) -> None:
    def share(value: float | None) -> str:
        return "-" if value is None else f"{value:.1%}"

    metric, sweep, rows = result["metric"] or "accuracy", result["sweep"], []
    for point in sweep["points"]:
        score = point["score"] or {"mean": None, "interval": None}
        shown = score_text(metric, score["mean"]), interval_text(metric, score["interval"])
        rows.append([*point["values"].values(), *shown, share(point["vacuum"]), share(point["overflow"])])
    show_table([*sweep["keys"], METRIC_NAMES[metric], "95% interval", "vacuum", "overflow"], rows, left=0)


def _show_learners(result: Result) -> None:
    metric, rows = result["metric"], []
    for name, score in result["learners"].items():
        costs = score["costs"]
        rows.append(
            [
                name,
                score_text(metric, score["mean"]),
                interval_text(metric, score["interval"]),
                duration_text(costs["train_seconds"]),
                duration_text(costs["test_seconds"]),
                *(round(costs[key]) if key in costs else "-" for key in ("train_queries", "test_queries")),
                f"{costs['separated']:.0%}" if "separated" in costs else "-",
            ]
        )
    head = [
        "learner",
        METRIC_NAMES[metric],
        "95% interval",
        "train",
        "test",
        "train queries",
        "test queries",
        "separated",
    ]
    show_table(head, rows)
    for name, score in result["learners"].items():
        if "success_probability" in (costs := score["costs"]):
            chance, repetitions = costs["success_probability"], costs.get("repetitions", 0)
            say(f"{name}: success probability {chance:.2g}, {repetitions:,.0f} repetitions")
    say("Testing is for one graph. The quantum learners are classical simulations: compare their queries, not times.")


def score_table(rows: Sequence[Result], *, split_cells: bool = False) -> list[list[str]]:
    """The cells of `gbs-runner table`, the header first. `split_cells` gives each number a column of its own."""
    columns = list(dict.fromkeys(name for row in rows for name in row["scores"]))
    parts = ("", " std", " low", " high") if split_cells else ("",)

    def cells(row: Result, score: Result | None) -> list[str]:
        if score is None or score["mean"] is None:
            return [(score or {}).get("status", ""), *[""] * (len(parts) - 1)]
        percent = row["metric"] in ("accuracy", "balanced_accuracy")
        numbers = ["" if own is None else f"{100 * own:.1f}" if percent else f"{own:.3f}"
                   for own in (score["mean"], score["std"], *score["interval"])]  # fmt: skip
        return numbers if split_cells else [" ± ".join(numbers[: 1 + (row["repeats"] > 1)])]

    head = ["dataset", "graphs", "folds", "metric", "device", *(name + part for name in columns for part in parts)]
    body = [
        [
            row["dataset"],
            str(row["graphs"]),
            f"{row['repeats']}×{row['folds']}",
            METRIC_NAMES.get(row["metric"], ""),
            row["device"],
        ]
        + [cell for name in columns for cell in cells(row, row["scores"].get(name))]
        for row in rows
    ]
    if len(rows) > 1 and len({row["metric"] for row in rows}) == 1:
        means: list[list[Any]] = [[(row["scores"].get(name) or {}).get("mean") for row in rows] for name in columns]
        blank = {"std": None, "interval": [None, None]}
        overall = [None if None in own else {"mean": sum(own) / len(own), **blank} for own in means]
        body.append(
            ["mean", "", "", "", "", *(cell for own in overall for cell in cells({**rows[0], "repeats": 1}, own))]
        )
    # The metric and the device get a column only where they are not the usual ones.
    usual = {3: ("accuracy", ""), 4: ("gaussian", "")}
    kept = [
        index for index in range(len(head)) if index not in usual or any(row[index] not in usual[index] for row in body)
    ]
    return [[row[index] for index in kept] for row in (head, *body)]

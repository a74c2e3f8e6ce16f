"""Commands that use saved runs."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gbs_runner.cli.common import BARS, JOBS, AsJson, JobsDir, Overrides, PayAgain, emit
from gbs_runner.cli.data import refuse_overwriting
from gbs_runner.text import as_csv
lazy from gbs_runner.files import require_replaceable, write_file
lazy from gbs_runner.pipeline import explain as explaining
lazy from gbs_runner.pipeline.gate import Consent
lazy from gbs_runner.pipeline.predict import PredictionList, apply_model
lazy from gbs_runner.pipeline.runs import latest_of, list_runs
lazy from gbs_runner.pipeline.study import only_graph
lazy from gbs_runner.report.explanation import explanation_page, show_explanation
lazy from gbs_runner.report.results import show_runs
lazy from gbs_runner.report.terminal import say, show_excluded, show_notes, show_table

Run = Annotated[
    list[str],
    typer.Argument(metavar="RUN", help="An experiment's name for its latest run, a run's folder, or a model."),
]
OwnJobsDir = Annotated[
    Path | None, typer.Option(help="Where runs are looked for and shots stored.  [default: the run's own, or jobs]")
]
Pay = Annotated[bool, typer.Option("--pay", help="Buy the shots, where the model's device is paid for.")]
_ROWS_SHOWN = 30


def _find(references: list[str], jobs_dir: Path | None) -> Path:
    return latest_of(references, jobs_dir or Path(os.environ.get("GBS_RUNNER_JOBS") or JOBS))


def predict(
    run: Run,
    file: Annotated[str, typer.Argument(help="The new graphs, or one SMILES.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write every prediction to this CSV file.")
    ] = None,
    jobs_dir: OwnJobsDir = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
    pay: Pay = False,
    pay_again: PayAgain = False,
) -> None:
    """Score new graphs with a run's model, scale and features."""
    path, consent = _find(run, jobs_dir), Consent(pay=pay or pay_again, pay_again=pay_again)
    refuse_overwriting(output, file)
    if output:
        require_replaceable(output, "predictions")
    applied = apply_model(path, file, jobs_dir, overrides or (), consent, progress=BARS)
    if output:
        write_file(output, as_csv(applied.table()), "predictions")

    def show(result: PredictionList) -> None:
        if not output and not sys.stdout.isatty():
            typer.echo(as_csv(applied.table()), nl=False)
        elif not output:
            _show_first_rows(applied.table())
        where = f"Written to {output}." if output else "--output FILE.csv saves them."
        say(
            f"{result.graphs:,} prediction{'s' * (result.graphs != 1)} by {path}, device {result.device}. {where}",
            stderr=True,
        )
        show_excluded(result.excluded, most=20, stderr=True)
        show_notes(result.notes, stderr=True)

    emit(applied.listed(), as_json, show)


def _show_first_rows(table: list[list[object]]) -> None:
    """Without the input's own columns, and those that would crowd the screen."""
    head, first = list(map(str, table[0])), table[0].index("graph")
    crowding = ("score_", "nearest", "scale_capped", "reason")
    kept = [place for place in range(first, len(head)) if not head[place].startswith(crowding)]
    cells = (
        [f"{cell:.3g}" if isinstance(cell, float) else "" if cell is None else str(cell)[:50] for cell in cells]
        for cells in ([row[place] for place in kept] for row in table[1 : _ROWS_SHOWN + 1])
    )
    show_table([head[place] for place in kept], cells)


def explain(
    run: Run,
    source: Annotated[str, typer.Argument(metavar="GRAPH", help="A SMILES, or a file.")],
    graph: Annotated[str | None, typer.Option(help="Which graph of the file, by name or by number from 1.")] = None,
    task: Annotated[str | None, typer.Option(help="Which label, where the model has several.")] = None,
    towards: Annotated[str | None, typer.Option(help="The class to explain.  [default: the predicted one]")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to draw.")] = Path("explanation.html"),
    jobs_dir: OwnJobsDir = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
    pay: Pay = False,
) -> None:
    """Explain one graph's prediction: each node's share, the fragments, and the nearest training graphs."""
    path, in_file = _find(run, jobs_dir), graph is not None or os.path.exists(source)  # noqa: PTH110  (any text)
    require_replaceable(output, "an explanation")
    applied = apply_model(
        *(path, source if in_file else [source], jobs_dir, overrides or (), Consent(pay=pay)),
        progress=BARS,
        choose=partial(only_graph, wanted=graph),
    )
    explained = explaining.explain(applied, task, towards)
    write_file(output, explanation_page(explained), "an explanation")
    emit(explained.explanation.model_copy(update={"page": str(output)}), as_json, show_explanation)


def runs(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN]...", help="Runs to compare.  [default: list all]")
    ] = None,
    jobs_dir: JobsDir = JOBS,
    as_json: AsJson = False,
) -> None:
    """List the saved runs, or compare the named ones."""
    emit(list_runs(names or (), jobs_dir), as_json, show_runs)

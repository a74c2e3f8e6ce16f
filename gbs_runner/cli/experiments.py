"""Commands that give scores."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gbs_runner.cli.common import BARS, JOBS, AsJson, ConfigFile, JobsDir, Overrides, PayAgain, emit, experiment
from gbs_runner.text import as_csv, as_latex, as_markdown
lazy from gbs_runner.pipeline.gate import Consent
lazy from gbs_runner.pipeline.run import RunOptions, run_study
lazy from gbs_runner.pipeline.table import Table, make_table
lazy from gbs_runner.report.results import show_result
lazy from gbs_runner.report.tables import score_table
lazy from gbs_runner.report.terminal import say, show_table
lazy from gbs_runner.report.writer import write_report

Report = Annotated[bool, typer.Option(help="Write the HTML page and its plots.")]


def run(
    config: ConfigFile,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
    pay_again: PayAgain = False,
    report: Report = True,
) -> None:
    """Run an experiment: sample, count, score and report. Running it again resumes."""
    _run(config, jobs_dir, overrides, as_json, pay_again, report, compare=False)


def compare(
    config: ConfigFile,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
    pay_again: PayAgain = False,
    report: Report = True,
) -> None:
    """Compare classical and simulated quantum learners on the same features and folds."""
    _run(config, jobs_dir, overrides, as_json, pay_again, report, compare=True)


def _run(
    path: Path, jobs_dir: Path, overrides: list[str] | None, as_json: bool, pay_again: bool, report: bool, compare: bool
) -> None:
    with experiment(path, jobs_dir, overrides) as opened:
        options = RunOptions(Consent(pay_again=pay_again), write_report if report else None, compare)
        result = run_study(*opened, BARS, options)
    emit(result, as_json, show_result)


class TableFormat(StrEnum):
    terminal = "terminal"
    markdown = "markdown"
    latex = "latex"
    csv = "csv"


def table(
    configs: Annotated[list[Path], typer.Argument(help="Experiment files, or folders of them.")],
    data_dir: Annotated[Path | None, typer.Option(help="The folder of the named datasets (dataset.folder).")] = None,
    displacement: Annotated[
        list[float] | None, typer.Option(help="One for each GBS column.  [default: 0, 0.25]")
    ] = None,
    style: Annotated[TableFormat, typer.Option("--format", case_sensitive=False)] = TableFormat.terminal,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
    pay_again: PayAgain = False,
) -> None:
    """Run several experiments, and print one table. Finished cells are kept, so it resumes."""
    files = [own for path in configs for own in (sorted(path.glob("*.y*ml")) or [path])]
    settings = [*([f"dataset.folder={json.dumps(str(data_dir))}"] if data_dir else []), *(overrides or ())]

    def show(table: Table) -> None:
        match style:
            case TableFormat.terminal:
                head, *body = score_table(table.rows, "spread")
                show_table(head, body)
                say(
                    "Folds are repeats × outer folds. ± is the spread over repeats; --format csv has the 95% intervals."
                )
            case TableFormat.markdown:
                typer.echo(as_markdown(score_table(table.rows, "spread")), nl=False)
            case TableFormat.latex:
                typer.echo(
                    f"% Means, with 95% intervals in brackets\n{as_latex(score_table(table.rows, 'interval'))}",
                    nl=False,
                )
            case TableFormat.csv:
                typer.echo(as_csv(score_table(table.rows, "columns")), nl=False)

    consent = Consent(pay_again=pay_again)
    emit(make_table(files, jobs_dir, settings, displacement or (0.0, 0.25), BARS, consent), as_json, show)

"""Commands that give scores and predictions."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from gbs_runner.cli.common import JOBS, AsJson, Bars, ConfigFile, JobsDir, Overrides, PayAgain, emit, experiment

Report = Annotated[bool, typer.Option(help="Write the HTML page and its plots.")]
_ROWS_SHOWN = 30


def run(
    config: ConfigFile,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
    pay_again: PayAgain = False,
    report: Report = True,
) -> None:
    """Run an experiment: sample, count, score and report. Running it again resumes."""
    _run(config, jobs_dir, overrides, as_json, pay_again, report=report)


def compare(
    config: ConfigFile,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
    pay_again: PayAgain = False,
    report: Report = True,
) -> None:
    """Compare classical and simulated quantum learners on the same features and folds."""
    _run(config, jobs_dir, overrides, as_json, pay_again, report=report, compare=True)


def _run(
    path: Path, jobs_dir: Path, overrides: list[str] | None, as_json: bool, pay_again: bool, **options: bool
) -> None:
    with experiment(path, jobs_dir, overrides, pay_again=pay_again) as (config, workspace):
        from gbs_runner.experiment.run import run_experiment
        from gbs_runner.report.terminal import show_result

        result = run_experiment(config, workspace, **options)
    emit(result, as_json, show_result)


def predict(
    run: Annotated[Path, typer.Argument(help="A run's folder, or its model.npz.")],
    file: Annotated[str, typer.Argument(help="The new graphs.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write every prediction to this CSV file.")
    ] = None,
    jobs_dir: Annotated[Path | None, typer.Option(help="The job store to use. By default the run's own.")] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Score new graphs with a run's model, scale and features."""
    import sys

    from gbs_runner import text as formats
    from gbs_runner.cli.data import refuse_overwriting
    from gbs_runner.experiment import predict as predicting
    from gbs_runner.report import terminal

    refuse_overwriting(output, file)
    result = predicting.predict(run, file, jobs_dir, overrides or (), Bars())
    head, rows = list(result["predictions"][0]), [list(row.values()) for row in result["predictions"]]
    if output:
        output.write_text(formats.as_csv([head, *rows]), encoding="utf-8")

    def show(result: dict[str, Any]) -> None:
        if not output and not sys.stdout.isatty():
            typer.echo(formats.as_csv([head, *rows]), nl=False)
        elif not output:
            cells = (
                [f"{cell:.4g}" if isinstance(cell, float) else str(cell)[:50] for cell in row]
                for row in rows[:_ROWS_SHOWN]
            )
            terminal.show_table(head, cells)
        where = f"written to {output}" if output else "of which --output FILE.csv keeps all"
        terminal.say(f"{len(rows):,} predictions from {result['device']}, {where}", stderr=True)
        terminal.show_excluded(result["excluded"], most=20, stderr=True)
        terminal.show_notes(result["notes"], stderr=True)

    emit(result, as_json, show)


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
) -> None:
    """Run several experiments, and print one table. Finished cells are kept, so it resumes."""
    import json

    from gbs_runner import text as formats
    from gbs_runner.experiment.table import make_table
    from gbs_runner.report import terminal

    files = [own for path in configs for own in (sorted(path.glob("*.y*ml")) or [path])]
    settings = [*([f"dataset.folder={json.dumps(str(data_dir))}"] if data_dir else []), *(overrides or ())]
    rows = make_table(files, jobs_dir, settings, displacement or (0.0, 0.25), Bars())

    def show(_: object) -> None:
        cells = terminal.score_table(rows, split_cells=style == "csv")
        if style == "terminal":
            terminal.show_table(cells[0], cells[1:])
            terminal.say(
                "Folds are repeats × outer folds. ± is the spread over repeats; --format csv has the 95% intervals."
            )
        else:
            writers = {"markdown": formats.as_markdown, "latex": formats.as_latex, "csv": formats.as_csv}
            typer.echo(writers[style](cells), nl=False)  # type: ignore[operator]

    emit({"rows": rows}, as_json, show)

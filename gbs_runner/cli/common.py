"""Options and set-up that several commands share."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
lazy from rich import progress
lazy from rich.console import Console

from gbs_runner.progress import Progress
lazy from gbs_runner.config.loading import load_config
lazy from gbs_runner.parallel import Executor
lazy from gbs_runner.pipeline.session import open_session
lazy from gbs_runner.pipeline.study import Study, prepare
lazy from gbs_runner.queue.store import Store
lazy from gbs_runner.report.terminal import say
lazy from gbs_runner.settings import Record

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="An experiment file.", show_default=False)]
JobsDir = Annotated[Path, typer.Option(help="The folder of the job store and the results.", envvar="GBS_RUNNER_JOBS")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY.PATH=VALUE", help="Change a setting. May be repeated.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
PayAgain = Annotated[
    bool, typer.Option("--pay-again", help="Go on even if graphs already sampled on hardware are paid for again.")
]
JOBS = Path("jobs")


class _Bars(Progress):
    """Progress on stderr: a bar on a terminal, and in a log a line for each stage that takes a while."""

    @contextmanager
    def stage(self, label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        if not sys.stderr.isatty():
            yield _logger(label, total)
            return
        columns = [progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False)]
        if total:
            columns += [progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()]
        with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bars:
            task = bars.add_task(label, total=total)
            yield lambda amount: bars.advance(task, amount)

    def warn(self, text: str) -> None:
        say(text, "yellow", stderr=True)


def _logger(label: str, total: int | None) -> Callable[[int], None]:
    done, due = 0, time.monotonic() + 5

    def advance(amount: int) -> None:
        nonlocal done, due
        done += amount
        if total and time.monotonic() > due:
            due = time.monotonic() + 10
            say(f"{label}: {done / total:.0%}", stderr=True)

    return advance


BARS = _Bars()


def study_of(path: Path, overrides: list[str] | None, *, folds: bool = True) -> Study:
    """The experiment in a file. `folds=False` is for commands that only sample."""
    return prepare(load_config(path, overrides or ()), path.stem, str(path.resolve()), folds=folds, progress=BARS)


@contextmanager
def experiment(
    path: Path, jobs_dir: Path, overrides: list[str] | None, *, folds: bool = True, parallel: bool = True
) -> Iterator[tuple[Study, Store, Executor]]:
    """`parallel=False` is for commands with no work for a cluster."""
    study = study_of(path, overrides, folds=folds)
    with open_session(study.config, jobs_dir, parallel=parallel) as (store, executor):
        yield study, store, executor


def emit[Shown: Record](record: Shown, as_json: bool, show: Callable[[Shown], object]) -> None:
    if as_json:
        typer.echo(record.model_dump_json(indent=2, ensure_ascii=True))
    else:
        show(record)

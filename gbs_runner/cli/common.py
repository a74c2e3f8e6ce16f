"""Options and set-up that several commands share."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gbs_runner.progress import Progress

if TYPE_CHECKING:
    from gbs_runner.config.models import Config
    from gbs_runner.experiment.workspace import Workspace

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


class Bars(Progress):
    """Progress on stderr: a bar on a terminal, and in a log a line for each stage that takes a while."""

    @contextmanager
    def stage(self, label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        columns = [progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False)]
        if total:
            columns += [progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()]
        with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
            task, logged = bars.add_task(label, total=total), time.monotonic() - 5

            def advance(amount: int) -> None:
                nonlocal logged
                bars.advance(task, amount)
                if not console.is_terminal and time.monotonic() > logged + 10:
                    logged = time.monotonic()
                    console.out(f"{label}: {bars.tasks[0].percentage:.0f}%", highlight=False)

            yield advance

    def warn(self, text: str) -> None:
        from gbs_runner.report.terminal import say

        say(text, "yellow", stderr=True)


@contextmanager
def experiment(
    path: Path, jobs_dir: Path, overrides: list[str] | None, **options: bool
) -> Iterator[tuple[Config, Workspace]]:
    from gbs_runner.config.loading import load_config

    config = load_config(path, overrides or ())
    from gbs_runner.experiment.workspace import open_workspace  # a mistake in the config need not wait for this

    with open_workspace(config, path.stem, jobs_dir, Bars(), **options) as workspace:
        yield config, workspace


def emit(value: Any, as_json: bool, show: Callable[[Any], None]) -> None:
    from gbs_runner import text as formats

    if as_json:
        typer.echo(formats.as_json(value))
    else:
        show(value)

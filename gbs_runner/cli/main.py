"""The `gbs-runner` command: its subcommands, and the exit code of each way of ending."""

import os
import signal
import sys
from typing import Annotated

import typer

from gbs_runner.cli import data, devices, diagnosis, emulate, exchange, experiments, jobs, models, store
from gbs_runner.errors import IncompleteRunError, InputError
from gbs_runner.version import __version__
lazy from gbs_runner.report.terminal import say

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(data.inspect, data.init, data.sample),
    *(experiments.run, experiments.compare, experiments.table),
    *(models.predict, models.explain, models.runs),
    *(jobs.plan, jobs.submit, jobs.status, jobs.collect, jobs.retry, jobs.cancel),
    *(exchange.export, exchange.import_, diagnosis.diagnose, diagnosis.distinguish),
    *(devices.devices, emulate.emulate, store.clean, data.schema),
):
    first_sentence = (command.__doc__ or "").partition(". ")[0].rstrip(".")
    app.command(command.__name__.rstrip("_"), short_help=first_sentence)(command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"gbs-runner {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Gaussian boson sampling for graphs: from a file to click samples to a score.

    Start with `gbs-runner init MUTAG`, or with your own file in place of MUTAG.
    """


def _interrupt(*_: object) -> None:
    os.write(2, b"\nInterrupted. Finished work is kept, and submitted jobs go on. Run the command again to resume.\n")
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))  # a second Ctrl-C does not wait for compiled code
    raise KeyboardInterrupt


def invoke(arguments: list[str] | None = None) -> int:
    """Run a command, and return 0 if it is done, 1 if it is incomplete, 2 for bad input, or 130 if interrupted."""
    try:
        app(arguments, prog_name="gbs-runner")
    except SystemExit as ending:
        return int(ending.code or 0)
    except (InputError, IncompleteRunError, OSError, MemoryError) as error:
        text = str(error)
        if isinstance(error, OSError):
            text = f"{error.filename or 'A file'}: {error.strerror or error}. Check its path, permissions and disk."
        elif isinstance(error, MemoryError):
            text = "Out of memory. Finished work is kept. Use fewer workers, graphs or shots: see `gbs-runner plan`."
        say(f"Error: {text}", "red", stderr=True)
        return 2 if isinstance(error, InputError) else 1
    return 0


def main() -> None:
    signal.signal(signal.SIGINT, _interrupt)
    sys.exit(invoke())

"""The `gbs-runner` command: its subcommands, and the exit code of each way of ending."""

import gc
import importlib
import os
import signal
import sys
from typing import Annotated

import typer

from gbs_runner.errors import IncompleteRunError, InputError
from gbs_runner.version import __version__
lazy from gbs_runner.report.terminal import say

# Each command's module, in the order of --help.
_COMMANDS = {
    **dict.fromkeys(("inspect", "init", "sample"), "data"),
    **dict.fromkeys(("run", "compare", "table"), "experiments"),
    **dict.fromkeys(("predict", "explain", "runs"), "models"),
    **dict.fromkeys(("plan", "submit", "status", "collect", "retry", "cancel"), "jobs"),
    **dict.fromkeys(("export", "import_"), "exchange"),
    **dict.fromkeys(("diagnose", "distinguish"), "diagnosis"),
    **{"devices": "devices", "emulate": "emulate", "clean": "store", "schema": "data"},
}


def _make_app(wanted: list[str]) -> typer.Typer:
    """With only the command that is wanted, if it is one, since setting each up takes time."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})(_root)
    for name in [name for name in _COMMANDS if name.rstrip("_") in wanted] or _COMMANDS:
        command = getattr(importlib.import_module(f"gbs_runner.cli.{_COMMANDS[name]}"), name)
        app.command(name.rstrip("_"), short_help=command.__doc__.partition(". ")[0].rstrip("."))(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"gbs-runner {__version__}")
        raise typer.Exit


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


def invoke(arguments: list[str]) -> int:
    """Run a command, and return 0 if it is done, 1 if it is incomplete, 2 for bad input, or 130 if interrupted."""
    try:
        _make_app(arguments[:1])(arguments, prog_name="gbs-runner")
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
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # looking for them reads every installed package
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    code = invoke(sys.argv[1:])
    gc.freeze()  # so that none of them is searched again on the way out
    sys.exit(code)

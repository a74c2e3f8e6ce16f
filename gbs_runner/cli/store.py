"""The command for the store's disk space."""

import sys
from typing import Annotated

import typer

from gbs_runner.cli.common import JOBS, AsJson, JobsDir, emit
from gbs_runner.errors import InputError
lazy from gbs_runner.queue import cleaning
lazy from gbs_runner.queue.store import Store
lazy from gbs_runner.report.terminal import say, show_notes, show_table
lazy from gbs_runner.text import size_text


def clean(
    simulated: Annotated[bool, typer.Option("--simulated", help="Delete all simulated samples.")] = False,
    experiment: Annotated[
        list[str] | None, typer.Option(help="Delete the simulated samples of this experiment: its name or its file.")
    ] = None,
    hardware: Annotated[
        list[str] | None,
        typer.Option(help="Delete this experiment's hardware, emulator and imported samples, for good. Asks first."),
    ] = None,
    runs: Annotated[bool, typer.Option("--runs", help="Delete saved results, models and reports.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before deleting what --hardware names.")] = False,
    jobs_dir: JobsDir = JOBS,
    as_json: AsJson = False,
) -> None:
    """Show the store's disk use, and free what you name. Samples that another experiment uses stay."""
    with Store.existing(jobs_dir) if experiment or hardware else Store(jobs_dir) as store:
        if not store.exists:
            usage = cleaning.Usage(samples=[], runs_bytes=0, notes=[f"There is no job store in {jobs_dir}."])
        elif simulated or experiment or hardware or runs:
            usage = cleaning.clean(
                store,
                simulated=simulated,
                experiments=experiment or (),
                paid=hardware or (),
                runs=runs,
                confirm=lambda samples: _confirm(samples, yes),
            )
        else:
            usage = cleaning.usage(store)
    emit(usage, as_json, _show_usage)


def _confirm(samples: list[cleaning.Samples], yes: bool) -> None:
    shared = "Other experiments use all of those shots, so they stay until the last of them is cleaned."
    say("These shots cannot be drawn again:" if samples else shared, "bold", stderr=True)
    for own in samples:
        whose = f"{own.experiment} ({own.config})" if own.config else own.experiment
        say(
            f"  {whose}: {own.shots:,} {own.source} shots of {own.graphs:,} graphs, {size_text(own.bytes)}", stderr=True
        )
    question = "Delete them for good?" if samples else "Give up this experiment's hold on them?"
    if not yes and not (sys.stdin and sys.stdin.isatty() and typer.confirm(question, err=True)):
        raise InputError("Nothing was deleted. To go on, add --yes.")


def _show_usage(usage: cleaning.Usage) -> None:
    rows = [[own.experiment, own.config or "", own.source, own.graphs, size_text(own.bytes)] for own in usage.samples]
    rows.append(["saved runs", "", "", "", size_text(usage.runs_bytes)])
    show_table(["experiment", "file", "source", "tasks", "size"], rows, left=3)
    if usage.freed_bytes is None:
        say("Nothing was deleted. --simulated frees the samples that can be drawn again; --help has the rest.")
    else:
        say(f"Freed {size_text(usage.freed_bytes)}.")
    show_notes(usage.notes)

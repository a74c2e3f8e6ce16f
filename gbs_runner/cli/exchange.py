"""Commands that move programs and samples in and out."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from gbs_runner.cli.common import JOBS, AsJson, ConfigFile, JobsDir, Overrides, emit
from gbs_runner.cli.jobs import sampling
lazy from gbs_runner.lab import exporting, importing
lazy from gbs_runner.queue.task import SIMULATED
lazy from gbs_runner.report.terminal import say, show_notes


class SampleFormat(StrEnum):
    npz = "npz"
    npy = "npy"
    csv = "csv"


def export(
    config: ConfigFile,
    folder: Annotated[Path, typer.Argument(help="Where the files and their manifest go.")],
    programs: Annotated[bool, typer.Option("--programs", help="Blackbird scripts.")] = False,
    samples: Annotated[bool, typer.Option("--samples", help="Photon counts, one file for each graph.")] = False,
    features: Annotated[bool, typer.Option("--features", help="The feature matrix.")] = False,
    gram: Annotated[bool, typer.Option("--gram", help="The Gram matrix, standardised over all graphs.")] = False,
    style: Annotated[SampleFormat, typer.Option("--format", case_sensitive=False)] = SampleFormat.npz,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Write programs, samples, features and the Gram matrix. By default, all that need no paid shots."""
    asked = {"programs": programs, "samples": samples, "features": features, "gram": gram}
    with sampling(config, jobs_dir, overrides, parallel=True) as opened:
        result = exporting.export(*opened, folder, [name for name in asked if asked[name]], style.value)
    emit(result, as_json, _show_export)


def _show_export(result: exporting.Exported) -> None:
    say(f"Wrote the {', '.join(result.parts)} of {result.graphs:,} graphs, with a manifest, to {result.folder}")
    show_notes(result.notes)


def import_(
    config: ConfigFile,
    source: Annotated[
        Path, typer.Argument(help="An exported folder or its manifest, or one CSV, CSV.gz, npy or npz file.")
    ],
    graph: Annotated[
        str | None, typer.Option(help="The graph that a single file is of: its name, or its number from 1.")
    ] = None,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Store samples that were recorded on another machine."""
    with sampling(config, jobs_dir, overrides) as opened:
        result = importing.import_samples(*opened, source, graph)
    emit(result, as_json, _show_import)


def _show_import(result: importing.Imported) -> None:
    shots = "simulated shots" if result.source in SIMULATED else "shots"
    say(
        f"Imported {result.new_shots:,} {shots} from {result.files:,} files. "
        f"{result.graphs - result.graphs_without_samples:,} of {result.graphs:,} graphs have samples."
    )
    show_notes(result.notes)

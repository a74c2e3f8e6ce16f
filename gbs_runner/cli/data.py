"""Commands that need no experiment file."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from gbs_runner.cli.common import AsJson, Overrides, emit
from gbs_runner.cli.reading import Source, read_source, with_reader_flags
from gbs_runner.errors import InputError
lazy from gbs_runner.api import one_graph
lazy from gbs_runner.config import reference
lazy from gbs_runner.files import write_file
lazy from gbs_runner.graphs.columns import AmbiguousLabelError
lazy from gbs_runner.graphs.duplicates import duplicate_groups
lazy from gbs_runner.marks import marked_csv
lazy from gbs_runner.pipeline import facts, starter
lazy from gbs_runner.pipeline.study import only_graph
lazy from gbs_runner.queue.count_files import counts_as_csv, write_counts
lazy from gbs_runner.report.datasets import show_inspection
lazy from gbs_runner.report.terminal import say, show_notes

_PER_MODE = "One number, or one for each mode, with commas between."


def refuse_overwriting(output: Path | None, source: str) -> None:
    if output and output.exists() and Path(source).exists() and output.samefile(source):
        raise InputError(f"--output {output} is the input file. Name another.")


def _refuse_other_blocks(overrides: list[str]) -> None:
    if overrides:
        raise InputError(f"--set {overrides[0]}: this command takes only the keys of a config's dataset block.")


@with_reader_flags
def inspect(file: Source, options: dict[str, Any], overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Show what is read from a file: graphs, labels, and what is left out."""
    try:
        data, _, others = read_source(file, overrides, **options)
    except AmbiguousLabelError as error:  # the graphs can be shown all the same
        data, _, others = read_source(file, overrides, labelled=False, **options)
        data.notes.append(f"{error} Here that is --label.")
    _refuse_other_blocks(others)
    emit(facts.inspect(data, duplicate_groups(data.graphs)), as_json, show_inspection)


@with_reader_flags
def init(
    file: Source,
    options: dict[str, Any],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The config to write.  [default: NAME.yaml]")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the config if it exists.")] = False,
    overrides: Overrides = None,
) -> None:
    """Write a commented config that runs on a file."""
    try:
        data, block, others = read_source(file, overrides, **options)
    except AmbiguousLabelError as error:
        raise InputError(f"{error} Here that is --label.") from None
    target = output or Path(f"{data.name.lower()}.yaml")
    refuse_overwriting(target, file)
    if force and target.exists() and target.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--force replaces only a config, and {target} is not called like one. Name another file.")
    if target.exists() and not force:
        raise InputError(f"{target} exists. Name another file with --output, or replace it with --force.")
    copies = duplicate_groups(data.graphs)
    inspection = facts.inspect(data, copies)
    write_file(target, starter.starter_config(data, copies, inspection, block, others, target), "a config", force=force)
    with suppress(InputError):  # it only helps an editor, so one that we did not write may stay
        write_file(target.with_name(starter.SCHEMA_FILE), starter.SCHEMA.read_text(encoding="utf-8"), "the schema")
    show_inspection(inspection)
    say(f"\nWrote {target}. Next: gbs-runner run {shlex.quote(str(target))}", "bold")


def sample(
    file: Source,
    shots: Annotated[int, typer.Option(help="How many to draw.")] = 1000,
    scale: Annotated[float | None, typer.Option(help="The c in B = cA.")] = None,
    mean_photons: Annotated[float | None, typer.Option(help="In place of --scale.  [default: --photons, or 4]")] = None,
    photons: Annotated[int | None, typer.Option(help="Draw only shots with exactly so many photons.")] = None,
    displacement: Annotated[str, typer.Option(help=f"The coherent amplitude. {_PER_MODE}")] = "0",
    loss: Annotated[str, typer.Option(help=f"The fraction of photons lost. {_PER_MODE}")] = "0",
    dark_counts: Annotated[str, typer.Option(help=f"The mean false counts in a mode and shot. {_PER_MODE}")] = "0",
    max_count: Annotated[int | None, typer.Option(help="The count at which a detector saturates.")] = None,
    detector: Annotated[str, typer.Option(help="pnr or threshold.")] = "pnr",
    seed: int = 0,
    graph: Annotated[str | None, typer.Option(help="Which graph of the file, by name or by number from 1.")] = None,
    weight: Annotated[str | None, typer.Option(help="The edge attribute that holds the weights.")] = None,
    node_weight: Annotated[str | None, typer.Option(help="The attribute that weights the nodes.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A CSV, npy or npz file.  [default: stdout]")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Draw clicks from one graph: a row for each shot, a column for each node."""
    refuse_overwriting(output, file)
    data, _, others = read_source(file, overrides, labelled=False, weight=weight, node_weight=node_weight)
    _refuse_other_blocks(others)
    (chosen,) = only_graph(data, graph).graphs
    counts = one_graph.sample(
        chosen,
        shots,
        scale=scale,
        mean_photons=4.0 if (scale, mean_photons, photons) == (None, None, None) else mean_photons,
        photons=photons,
        displacement=_per_mode(displacement),
        loss=_per_mode(loss),
        dark_counts=_per_mode(dark_counts),
        max_count=max_count,
        detector=detector,
        seed=seed,
    )
    if output:
        write_counts(output, counts)
    else:
        # Output that is redirected into a file could be imported later, so it is marked as --output's is.
        typer.echo(marked_csv(counts_as_csv(counts)) if sys.stdout.seekable() else counts_as_csv(counts), nl=False)
    mean = counts.sum() / max(shots, 1)
    say(f"{shots:,} shots of {chosen.nodes:,} nodes from the simulator, with a mean count of {mean:.3g}", stderr=True)
    show_notes(data.notes, stderr=True)


def _per_mode(text: str) -> str | list[str]:
    return text.strip("[] ").split(",") if "," in text else text


def schema(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the reference page instead.")] = False,
) -> None:
    """Print the JSON schema of experiment files, for editors."""
    typer.echo(reference.markdown() if markdown else reference.json_schema(), nl=False)

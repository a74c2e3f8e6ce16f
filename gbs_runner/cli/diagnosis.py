"""Commands that test samples against a model, and two graphs against each other."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from gbs_runner.cli.common import BARS, JOBS, AsJson, JobsDir, Overrides, emit
from gbs_runner.cli.reading import read_source
from gbs_runner.errors import InputError
lazy from gbs_runner.api.diagnosis import subject_of
lazy from gbs_runner.config.arguments import checked
lazy from gbs_runner.config.loading import load_config
lazy from gbs_runner.graphs.graph import Graph
lazy from gbs_runner.lab import distinguish as comparing
lazy from gbs_runner.lab.diagnosis.experiment import diagnose_experiment
lazy from gbs_runner.lab.diagnosis.samples import Options, diagnose_samples
lazy from gbs_runner.pipeline.session import open_session
lazy from gbs_runner.pipeline.study import only_graph, prepare
lazy from gbs_runner.report.diagnosis import require_writable, write_diagnosis
lazy from gbs_runner.report.diagnosis_terminal import show_diagnosis, show_distinction, show_experiment

_SAMPLE_SUFFIXES = {".csv", ".tsv", ".gz", ".npy", ".npz"}

Scale = Annotated[float | None, typer.Option(help="The c in B = cA.")]
MeanPhotons = Annotated[float | None, typer.Option(help="In place of --scale.")]
Weight = Annotated[str | None, typer.Option(help="The edge attribute that holds the weights.")]


def diagnose(
    file: Annotated[
        Path, typer.Argument(metavar="CONFIG|SAMPLES", help="An experiment file, or samples as CSV, npy or npz.")
    ],
    graph: Annotated[str | None, typer.Option(metavar="FILE", help="The graph that the samples are of.")] = None,
    scale: Scale = None,
    mean_photons: MeanPhotons = None,
    displacement: Annotated[float | None, typer.Option(help="The coherent amplitude of every mode.")] = None,
    weight: Weight = None,
    squeezing: Annotated[
        str | None, typer.Option(metavar="R,R,...|FILE", help="In place of --graph: the r of each input.")
    ] = None,
    transfer: Annotated[Path | None, typer.Option(help="The matrix from those inputs to the detectors.")] = None,
    covariance: Annotated[Path | None, typer.Option(help="In place of --graph: in xxpp order, at hbar = 2.")] = None,
    means: Annotated[Path | None, typer.Option(help="The means of the quadratures.")] = None,
    blackbird: Annotated[Path | None, typer.Option(help="In place of --graph: the circuit.")] = None,
    detector: Annotated[str | None, typer.Option(help="pnr or threshold, for a file of samples.")] = None,
    max_count: Annotated[int | None, typer.Option(help="Where the detectors are known to saturate.")] = None,
    dark_counts: Annotated[
        float | None, typer.Option(help="The known mean of a mode and shot, if they outnumber the photons.")
    ] = None,
    level: Annotated[float, typer.Option(help="The chance that a true model is called inconsistent.")] = 0.01,
    seed: Annotated[int, typer.Option(help="Of the simulation that calibrates the p-value.")] = 0,
    graphs: Annotated[
        int | None, typer.Option(min=1, max=1000, help="How many of an experiment's graphs to test.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The folder of the page.  [default: JOBS/diagnoses/NAME]")
    ] = None,
    report: Annotated[bool, typer.Option(help="Write the page and the fitted device block.")] = True,
    jobs_dir: JobsDir = JOBS,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Test samples against the model, and name what is wrong. Loss and dark counts are fitted mode by mode.

    Give an experiment file, or a file of samples with one of --graph, --squeezing, --covariance and --blackbird.
    """
    known = {"detector": detector, "max_count": max_count, "dark_counts": dark_counts or 0.0}
    options = checked(Options, "diagnose", level=level, seed=seed, **known)
    state: dict[str, Any] = {"scale": scale, "mean_photons": mean_photons, "displacement": displacement, "means": means}
    state |= {"squeezing": _amounts(squeezing), "transfer": transfer, "covariance": covariance, "blackbird": blackbird}
    folder = output or jobs_dir / "diagnoses" / (file.stem.strip(".") or "samples")
    if report:
        require_writable(folder)
    if file.suffix.lower() in _SAMPLE_SUFFIXES or any((graph, squeezing, covariance, blackbird)):
        _refuse("this file of samples", graphs=graphs, **({} if graph else {"weight": weight, "set": overrides}))
        subject = subject_of(graph=graph and _one_graph(graph, weight, overrides), **state)
        with BARS.stage("Testing"):
            result = diagnose_samples(file, subject, options)
        emit(write_diagnosis(result, file.name, folder) if report else result, as_json, show_diagnosis)
        return
    _refuse("an experiment file, which says it all", detector=detector, dark_counts=dark_counts, weight=weight, **state)
    config = load_config(file, overrides or ()).model_copy(update={"sweep": {}})
    study = prepare(config, file.stem, str(file.resolve()), folds=False, progress=BARS)
    with open_session(config, jobs_dir, parallel=False) as (store, _):
        found = diagnose_experiment(study, store, options, graphs, BARS)
    emit(write_diagnosis(found, file.stem, folder) if report else found, as_json, show_experiment)


def _refuse(place: str, **options: Any) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise InputError(f"--{given[0].replace('_', '-')} means nothing with {place}. Leave it out.")


def _amounts(text: str | None) -> list[complex] | str | None:
    """Numbers, if that is what the text lists. Otherwise it is a path."""
    try:
        return [complex(word) for word in re.split(r"[,\s]+", text.strip(", "))] if text else text
    except ValueError:
        return text


def _one_graph(source: str, weight: str | None, overrides: list[str] | None) -> Graph:
    """`FILE:NAME` or `FILE:NUMBER` picks one graph of many. `--set` takes the keys of a config's dataset block."""
    path, _, pick = (source, "", "") if Path(source).exists() or ":" not in source else source.rpartition(":")
    data, _, others = read_source(path, overrides, labelled=False, weight=weight)
    if others:
        raise InputError(f"--set {others[0]} is no option of a graph's reader. Leave it out.")
    try:
        return only_graph(data, pick or None).graphs[0]
    except InputError:
        raise InputError(
            f"{source} does not name one graph: {path} has {len(data):,}. Add its name or number, as in {path}:1."
        ) from None


def distinguish(
    first: Annotated[str, typer.Argument(metavar="A", help="A graph's file, or FILE:NAME for one graph of many.")],
    second: Annotated[str, typer.Argument(metavar="B", help="The other graph.")],
    max_photons: Annotated[int, typer.Option(help="How far to look.")] = 8,
    loss: Annotated[float, typer.Option(help="The fraction of photons that the device loses.")] = 0.0,
    scale: Scale = None,
    mean_photons: MeanPhotons = None,
    displacement: Annotated[float, typer.Option(help="The coherent amplitude of every mode.")] = 0.0,
    weight: Weight = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Find the fewest photons that tell two graphs apart. Agreement is no proof that they are isomorphic."""
    question = checked(
        comparing.Question,
        "distinguish",
        max_photons=max_photons,
        scale=scale,
        mean_photons=mean_photons,
        displacement=displacement,
        loss=loss,
    )
    pair = _one_graph(first, weight, overrides), _one_graph(second, weight, overrides)
    with BARS.stage("Comparing"):
        result = comparing.distinguish(*pair, question)
    emit(result, as_json, show_distinction)

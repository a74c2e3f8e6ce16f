"""Whole experiments from Python."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gbs_runner.config.loading import load_config
from gbs_runner.errors import InputError
from gbs_runner.pipeline.gate import Consent
from gbs_runner.pipeline.run import RunOptions, run_study
from gbs_runner.pipeline.runs import find_run
from gbs_runner.pipeline.session import open_session
from gbs_runner.pipeline.study import prepare
from gbs_runner.progress import SILENT
lazy from gbs_runner.files import write_file
lazy from gbs_runner.pipeline import explain as explaining
lazy from gbs_runner.pipeline.predict import apply_model
lazy from gbs_runner.report.explanation import explanation_page
lazy from gbs_runner.report.writer import write_report

type PathLike = str | os.PathLike
type Run = PathLike | Mapping[str, Any]

_JOBS = Path("jobs")


def run(
    config: PathLike | Mapping[str, Any] | None = None,
    jobs_dir: PathLike = _JOBS,
    *,
    graphs: Any = None,
    labels: Any = None,
    name: str | None = None,
    overrides: Sequence[str] = (),
    report: bool = True,
    pay_again: bool = False,
) -> dict[str, Any]:
    """As `gbs-runner run --json`.

    Args:
        config: An experiment file, or the same as a dict. With `graphs` it needs no `dataset.source`.
        graphs: In place of the config's source: a sequence of graphs or SMILES, a `Dataset`, or a table.
        labels: One for each of `graphs`.
        name: What the run is called. By default the config's file, or else its dataset.
        overrides: Like `--set`: `["sampling.shots=1000"]`.
    """
    if graphs is None and (config is None or labels is not None):
        raise InputError("run() needs a config that names a dataset, or graphs=... with their labels=...")
    settings = load_config({} if config is None else config, overrides, graphs=None if graphs is None else "graphs")
    file = None if config is None or isinstance(config, Mapping) else Path(config)
    name = name or (file or Path(settings.dataset.source)).stem
    study = prepare(settings, name, str(file.resolve()) if file else None, source=graphs, labels=labels)
    options = RunOptions(Consent(pay_again=pay_again), write_report if report else None)
    with open_session(settings, jobs_dir) as (store, executor):
        return json.loads(run_study(study, store, executor, SILENT, options).model_dump_json())


def predict(
    run: Run,
    graphs: Any,
    jobs_dir: PathLike | None = None,
    *,
    overrides: Sequence[str] = (),
    pay: bool = False,
    pay_again: bool = False,
) -> dict[str, Any]:
    """As `gbs-runner predict --json`, with one row in `predictions` for each of the input.

    Args:
        run: A run's result, its folder, its model file, or the name of its experiment.
        graphs: A file, a table, one SMILES, or a sequence of graphs or SMILES.
        jobs_dir: By default the run's own.
        pay: Buy shots, where the model's device is paid for.
    """
    path, consent = _found(run, jobs_dir), Consent(pay=pay or pay_again, pay_again=pay_again)
    return apply_model(path, graphs, _folder(jobs_dir), overrides, consent).listed().model_dump()


def explain(
    run: Run,
    graph: Any,
    jobs_dir: PathLike | None = None,
    *,
    task: str | None = None,
    towards: Any = None,
    page: PathLike | None = None,
    overrides: Sequence[str] = (),
    pay: bool = False,
) -> dict[str, Any]:
    """As `gbs-runner explain --json`, for one graph or SMILES.

    Args:
        task: Which label, where the model has several.
        towards: The class to explain. By default the predicted one.
        page: Where to write the drawing, as HTML.
    """
    applied = apply_model(_found(run, jobs_dir), [graph], _folder(jobs_dir), overrides, Consent(pay=pay))
    explained = explaining.explain(applied, task, None if towards is None else str(towards))
    if page is not None:
        write_file(Path(page), explanation_page(explained), "an explanation")
    return explained.explanation.model_dump() | {"page": None if page is None else str(page)}


def _folder(jobs_dir: PathLike | None) -> Path | None:
    return None if jobs_dir is None else Path(jobs_dir)


def _found(run: Run, jobs_dir: PathLike | None) -> Path:
    return find_run(run["run"] if isinstance(run, Mapping) else run, _folder(jobs_dir) or _JOBS)

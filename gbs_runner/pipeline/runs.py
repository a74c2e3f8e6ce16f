"""The saved runs of a jobs folder: listing them, comparing them, and finding one by its name."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gbs_runner.errors import InputError, nearest
from gbs_runner.settings import Record

RESULT_FILE = "result.json"
MODEL_FILE = "model.npz"


class _Score(Record):
    mean: float | None = None
    interval: list[float | None] | None = None


class _Features(Record):
    kind: str
    exact: bool


class SavedRun(Record):
    """The part of a `result.json` that every format has."""

    name: str
    run: str
    created: str
    graphs: int
    device: str
    features: _Features
    metric: str | None
    scores: dict[str, _Score]
    config: dict[str, Any]


class RunList(Record):
    """Attributes:
    differences: Where runs were named, each setting in which they differ, with each run's value.
    """

    runs: list[SavedRun]
    differences: dict[str, list[Any]] = {}
    notes: list[str] = []


def _read(folder: Path) -> SavedRun | None:
    try:
        saved = SavedRun.model_validate_json((folder / RESULT_FILE).read_bytes())
    except OSError, ValidationError:
        return None
    return saved.model_copy(update={"run": str(folder)})  # it may have been moved


def _oldest_first(runs: Iterator[SavedRun | None]) -> list[SavedRun]:
    return sorted(filter(None, runs), key=lambda run: (run.created, Path(run.run, RESULT_FILE).stat().st_mtime_ns))


def _saved_in(jobs_dir: Path) -> list[SavedRun]:
    return _oldest_first(_read(file.parent) for file in jobs_dir.glob(f"runs/*/{RESULT_FILE}"))


def find_run(reference: str | os.PathLike, jobs_dir: Path) -> Path:
    """A run's folder or model file, from its path, its folder's name, or its experiment's name: the latest."""
    path = Path(reference)
    if (path.is_file() and path.suffix.lower() not in (".yaml", ".yml")) or _is_run(path):
        return path
    if _is_run(jobs_dir / "runs" / path):
        return jobs_dir / "runs" / path
    name, saved = path.stem if path.is_file() else str(reference), _saved_in(jobs_dir)
    if named := [run for run in saved if run.name == name]:
        return Path(named[-1].run)
    guess = nearest(name, [run.name for run in saved])
    remedy = f"Did you mean {guess}?" if guess else "`gbs-runner runs` lists them, and --jobs-dir names another folder."
    raise InputError(f"There is no run or model {name!r}, neither as a path nor in {jobs_dir / 'runs'}. {remedy}")


def _is_run(folder: Path) -> bool:
    return (folder / RESULT_FILE).is_file() or (folder / MODEL_FILE).is_file()


def latest_of(references: Sequence[str], jobs_dir: Path) -> Path:
    """The one run that is meant, where a shell has made several of `jobs/runs/NAME-*`."""
    paths = [find_run(reference, jobs_dir) for reference in references]
    if len(paths) == 1:
        return paths[0]
    runs = _oldest_first(map(_read, paths))
    if len(runs) < len(paths) or len({run.name for run in runs}) > 1:
        raise InputError(
            f"{len(paths)} runs of different experiments are given ({', '.join(path.name for path in paths[:4])}). "
            "Give one, or an experiment's name for its latest run."
        )
    return Path(runs[-1].run)


def list_runs(references: Sequence[str], jobs_dir: Path) -> RunList:
    """All the saved runs, or the named ones with their differences."""
    if not references:
        saved = _saved_in(jobs_dir)
        unread = sum(1 for _ in jobs_dir.glob(f"runs/*/{RESULT_FILE}")) - len(saved)
        return RunList(runs=saved, notes=[f"{unread:,} damaged {RESULT_FILE} files are left out."] * bool(unread))
    runs = []
    for reference in references:
        path = find_run(reference, jobs_dir)
        if (run := _read(path if path.is_dir() else path.parent)) is None:
            raise InputError(f"{path} has no whole {RESULT_FILE} to compare. Run its experiment again.")
        runs.append(run)
    settings = [dict(_flattened(run.config)) for run in runs]
    values = {key: [own.get(key) for own in settings] for key in dict.fromkeys(key for own in settings for key in own)}
    differences = {key: own for key, own in values.items() if any(value != own[0] for value in own)}
    apart = [key for key in differences if key.partition(".")[0] in ("dataset", "evaluation", "seed")]
    note = f"The runs differ in {', '.join(apart)}, so their graphs or folds may differ too."
    return RunList(runs=runs, differences=differences, notes=[note] * bool(apart))


def _flattened(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value

"""Several experiments as one table."""

from collections.abc import Sequence
from pathlib import Path

from gbs_runner.config.loading import changed, load_config
from gbs_runner.learning.records import Score
from gbs_runner.pipeline.gate import Consent
from gbs_runner.pipeline.result import Result
from gbs_runner.pipeline.run import RunOptions, run_study
from gbs_runner.pipeline.session import open_session
from gbs_runner.pipeline.study import prepare
from gbs_runner.progress import Progress
from gbs_runner.settings import Record


class TableRow(Record):
    dataset: str
    graphs: int
    device: str
    metric: str | None
    folds: int | None
    repeats: int | None
    scores: dict[str, Score | None]
    runs: list[str]


class Table(Record):
    rows: list[TableRow]


def make_table(
    paths: Sequence[Path], jobs_dir: Path, overrides: Sequence[str], displacements: Sequence[float], progress: Progress
) -> Table:
    """A row for each config, with a GBS score for each displacement. Finished cells are read back from their runs."""
    loaded = [(path, load_config(path, overrides)) for path in paths]  # every file is checked before any runs
    rows = []
    for path, config in loaded:
        cells: dict[str, Result] = {}
        with open_session(config, jobs_dir) as (store, executor):
            for displacement in dict.fromkeys(displacements):
                # The baselines ignore the embedding, so they run with the first cell alone.
                once = {"evaluation.baselines": ["majority", "size"]} if cells else {}
                own = changed(config, {"embedding.displacement": displacement, **once}, str(path))
                study = prepare(own, path.stem, str(path.resolve()), progress=progress)
                cells[f"gbs d={displacement:g}"] = run_study(study, store, executor, progress, RunOptions(Consent()))
        rows.append(_row(cells))
    return Table(rows=rows)


def _row(cells: dict[str, Result]) -> TableRow:
    first = next(iter(cells.values()))
    baselines = {name: score for name, score in first.scores.items() if name != "gbs"}
    return TableRow(
        dataset=first.dataset.name,
        graphs=first.graphs,
        device=first.device,
        metric=first.metric,
        folds=first.evaluation and first.evaluation.folds,
        repeats=first.evaluation and first.evaluation.repeats,
        scores={name: cell.scores.get("gbs") for name, cell in cells.items()} | baselines,
        runs=[cell.run for cell in cells.values()],
    )

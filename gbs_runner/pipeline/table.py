"""Several experiments as one table."""

from collections.abc import Sequence
from pathlib import Path

from gbs_runner.config.loading import changed, load_config
from gbs_runner.learning.records import Score
from gbs_runner.pipeline.gate import Consent
from gbs_runner.pipeline.plan import plan
from gbs_runner.pipeline.result import Result
from gbs_runner.pipeline.run import RunOptions, run_study
from gbs_runner.pipeline.session import open_session
from gbs_runner.pipeline.sources import Queued
from gbs_runner.pipeline.study import Study, prepare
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
    paths: Sequence[Path],
    jobs_dir: Path,
    overrides: Sequence[str],
    displacements: Sequence[float],
    progress: Progress,
    consent: Consent,
) -> Table:
    """A row for each config, with a GBS score for each displacement. Finished cells are read back from their runs."""
    loaded = [(path, load_config(path, overrides)) for path in paths]  # every file is checked before any runs
    rows = []
    for path, config in loaded:
        studies: dict[str, Study] = {}
        for displacement in dict.fromkeys(displacements):
            # The baselines ignore the embedding, so they run with the first cell alone.
            once = {"evaluation.baselines": ["majority", "size"]} if studies else {}
            own = changed(config, {"embedding.displacement": displacement, **once}, str(path))
            studies[f"gbs d={displacement:g}"] = prepare(own, path.stem, str(path.resolve()), progress=progress)
        with open_session(config, jobs_dir) as (store, executor):
            if config.queue.shot_budget is not None or not config.device.simulates:
                # The cells pass the gate together, so that they share one budget.
                points = [point for study in studies.values() for point in study.points]
                whole = plan(Study(path.stem, config, points, str(path.resolve())), store, executor=executor)
                whole.refuse()
                Queued(store, executor, progress, consent).work(whole).enqueue()
            options = RunOptions(consent)
            rows.append(_row({key: run_study(own, store, executor, progress, options) for key, own in studies.items()}))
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

"""Several experiments as one table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gbs_runner.config.loading import changed, load_config
from gbs_runner.experiment.run import cached_result
from gbs_runner.experiment.workspace import open_workspace
from gbs_runner.progress import Progress


def make_table(
    configs: Sequence[Path],
    jobs_dir: Path,
    overrides: Sequence[str],
    displacements: Sequence[float],
    progress: Progress,
) -> list[dict[str, Any]]:
    """A row for each config, with a GBS score for each displacement. Finished cells are read back from their runs."""
    loaded = [(path, load_config(path, overrides)) for path in configs]  # every file is checked before any runs
    rows = []
    for path, config in loaded:
        with open_workspace(config, path.stem, jobs_dir, progress) as workspace:
            cells: dict[str, Any] = {}
            for displacement in dict.fromkeys(displacements):
                # The baselines ignore the embedding, so they run with the first cell alone.
                once = {"evaluation.baselines": ["majority", "size"]} if cells else {}
                own = changed(config, {"embedding.displacement": displacement, **once}, str(path))
                cells[f"d={displacement:g}"] = cached_result(own, workspace)
        first = next(iter(cells.values()))
        baselines = {name: score for name, score in first["scores"].items() if name != "gbs"}
        rows.append(
            {
                "dataset": first["dataset"]["name"],
                **{key: first[key] for key in ("graphs", "device", "metric")},
                **{key: first.get("evaluation", {}).get(key) for key in ("folds", "repeats")},
                "scores": {f"gbs {name}": cell["scores"].get("gbs") for name, cell in cells.items()} | baselines,
                "runs": [cell["run"] for cell in cells.values()],
            }
        )
    return rows

"""The labelled recipe beside its control, Morgan counts and a forest on descriptors, on folds given by scaffold.

python -m benchmarks.molecules FOLDER [NAME ...]

FOLDER has esol.csv, freesolv.csv, lipo.csv and bbbp.csv, each with the columns `smiles`, a label and `fold`.
RMSE is pooled over the folds, and ROC AUC is their mean.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gbs_runner as gbs
from benchmarks.timing import scratch
from gbs_runner.text import as_markdown

SETS = {"esol": "rmse", "freesolv": "rmse", "lipo": "rmse", "bbbp": "roc_auc"}
RIVALS = ("control", "morgan", "descriptors")


def experiment(table: Path, metric: str, rivals: Sequence[str] = ()) -> dict[str, Any]:
    """The inner folds, which choose the penalty, go by scaffold too."""
    return {
        "dataset": {"source": str(table), "split": "fold"},
        "features": {"kind": "labelled"},
        "evaluation": {"split": "scaffold", "metric": metric, "baselines": list(rivals)},
    }


def figure(score: Mapping[str, Any], metric: str) -> float:
    return score["pooled_rmse" if metric == "rmse" else "mean"]


def scores(table: Path, metric: str, rivals: Sequence[str] = RIVALS) -> dict[str, float]:
    found = gbs.run(experiment(table, metric, rivals), scratch(), report=False)["scores"]
    return {name: figure(found[name], metric) for name in ("gbs", *rivals)}


def main(folder: Path, names: Sequence[str]) -> None:
    columns = {f"{name}, {SETS[name]}": scores(folder / f"{name}.csv", SETS[name]) for name in names}
    rows = [[model, *(f"{own[model]:.3f}" for own in columns.values())] for model in ("gbs", *RIVALS)]
    print(as_markdown([["Model", *columns], *rows]), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(SETS))

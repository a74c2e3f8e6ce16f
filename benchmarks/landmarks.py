"""What landmarks lose against the full kernel: Tox21's mean ROC AUC over its tasks, on the same scaffold folds.

python -m benchmarks.landmarks MOLECULES_FOLDER [LANDMARKS ...]

The folder has tox21.csv. It is small enough for the full kernel, so only this script gives it landmarks.
"""

import sys
from pathlib import Path

import polars as pl

from benchmarks.timing import scratch
from gbs_runner.config.loading import load_config
from gbs_runner.learning.kernels import Kernel, make_terms
from gbs_runner.learning.limits import LANDMARKS
from gbs_runner.learning.scores import summarise_tasks
from gbs_runner.learning.validation import cross_validate
from gbs_runner.pipeline.plan import plan
from gbs_runner.pipeline.session import open_session
from gbs_runner.pipeline.study import prepare


def main(folder: str, *counts: str) -> None:
    path = Path(folder, "tox21.csv")
    labels = pl.read_csv(path).drop("mol_id", "smiles").columns
    dataset, evaluation = {"source": str(path), "label": labels}, {"split": "scaffold", "folds": 5}
    config = load_config({"dataset": dataset, "features": {"kind": "labelled"}, "evaluation": evaluation})
    with open_session(config, scratch()) as (store, executor):
        (part,) = plan(prepare(config, "tox21"), store, executor=executor).parts
        terms = make_terms(part.kind.compute(part.embedded, part.noise, executor).blocks, None)
        tasks, full = list(zip(part.point.learners, part.point.problems, strict=True)), None
        print("| Landmarks | Mean ROC AUC | Loss |\n|---|--:|--:|")
        for count in [None, *map(int, counts or [LANDMARKS, LANDMARKS // 4])]:
            kernel = Kernel(terms, config.seed, executor, landmarks=count)
            outcomes = [cross_validate(kernel, *task, executor) for task in tasks]
            mean = summarise_tasks(outcomes, part.point.problems).mean.mean
            full = full or mean
            cells = [f"{count:,}", f"{mean:.4f}", f"{full - mean:.4f}"] if count else ["None", f"{mean:.4f}", ""]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""How often 90% intervals hold the measured value, and how far probabilities are from what happens.

python -m benchmarks.calibration MOLECULES_FOLDER

The folder has esol.csv, lipo.csv and bbbp.csv, each with a column of SMILES and then one of labels.
"""

import sys
from pathlib import Path

import polars as pl

import gbs_runner as gbs
from benchmarks.timing import scratch
from gbs_runner.text import as_markdown

SETS = {"ESOL": "esol.csv", "Lipophilicity": "lipo.csv", "BBBP": "bbbp.csv"}


def trust_text(path: Path, split: str) -> str:
    config = {
        "dataset": {"source": str(path), "label": pl.read_csv(path).columns[1]},
        "features": {"kind": "labelled"},
        "evaluation": {"split": split, "folds": 5, "repeats": 1},
    }
    trust = gbs.run(config, scratch(), report=False)["trust"]
    if trust["ece"] is not None:
        return f"calibration error {trust['ece']:.3f}"
    return f"{trust['coverage']:.1%} covered, ± {trust['width'] / 2:.2f}"


def main(folder: str) -> None:
    rows = [["Set", "Random folds", "Unseen scaffolds"]]
    for name, file in SETS.items():
        rows.append([name, *(trust_text(Path(folder, file), split) for split in ("random", "scaffold"))])
    print(as_markdown(rows), end="")


if __name__ == "__main__":
    main(sys.argv[1])

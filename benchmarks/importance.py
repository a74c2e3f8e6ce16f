"""Do orbits of few photons matter most? The accuracy lost when all orbits of one photon number are shuffled.

python -m benchmarks.importance TU_FOLDER
"""

import sys

import numpy as np

import gbs_runner as gbs
from benchmarks.timing import scratch
from gbs_runner.text import as_markdown
from tests.experiments import CONFIGS

PHOTONS = [*map(str, range(7)), "overflow"]


def main(folder: str) -> None:
    rows = [["Displacement", *PHOTONS]]
    for displacement in (0, 0.25):
        settings = f"dataset.folder={folder}", f"embedding.displacement={displacement}"
        losses = []
        for config in sorted((CONFIGS / "paper").glob("*.yaml")):
            result = gbs.run(
                config, scratch(), overrides=[*settings, "evaluation.baselines=[]", "evaluation.repeats=3"]
            )
            found = {row["name"]: 100 * row["mean"] for row in result["importance"]["by_photons"]}
            losses.append([found.get(name, 0) for name in PHOTONS])
        firsts = np.bincount(np.argmax(losses, axis=1), minlength=len(PHOTONS))
        cells = (f"{loss:.1f} ({first})" for loss, first in zip(np.mean(losses, axis=0), firsts, strict=True))
        rows.append([str(displacement), *cells])
    print(as_markdown(rows), end="")


if __name__ == "__main__":
    main(sys.argv[1])

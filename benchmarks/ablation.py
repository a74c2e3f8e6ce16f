"""What each part of the labelled recipe is worth, on the sets and folds of `benchmarks.molecules`.

python -m benchmarks.ablation FOLDER
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gbs_runner as gbs
from benchmarks.molecules import SETS, experiment, figure
from gbs_runner.config.loading import load_config
from gbs_runner.embedding import embed
from gbs_runner.features import recipe
from gbs_runner.features.labelled import Labelled
from gbs_runner.features.table import Block
from gbs_runner.learning.kernels import Kernel, make_terms
from gbs_runner.learning.scores import summarise
from gbs_runner.learning.validation import cross_validate
from gbs_runner.optics.noise import Noise
from gbs_runner.parallel import THREADS
from gbs_runner.pipeline.study import Point, prepare
from gbs_runner.text import as_markdown


def _variants(point: Point) -> Iterator[tuple[str, list[Block]]]:
    graphs = point.dataset.graphs

    def blocks(**changes: Any) -> list[Block]:
        return gbs.GBSFeatures(kind="labelled", **changes).fit_features(graphs).blocks

    whole = blocks()
    yield "The recipe", whole
    yield "No linear kernels", [own for own in whole if not own.name.startswith("linear")]
    yield "Linear kernels alone", [own for own in whole if own.name.startswith("linear")]
    for colouring in recipe.MOLECULE_COLOURINGS:
        alone = [own for own in whole if own.name.startswith(colouring.name)]
        yield f"Min-max kernels of {colouring.name} alone", alone
    yield "Single nodes alone", [own for own in whole if own.name.endswith("nodes")]
    embedded = embed(graphs, point.config.embedding)
    for size in (3, 8):
        yield (
            f"Clusters of up to {size} nodes",
            Labelled(exact=True, max_nodes=size).compute(embedded, Noise(), THREADS).blocks,
        )
    yield "Half of the photons lost", blocks(loss=0.5)
    yield "Sampled, 10,000 shots", blocks(shots=10_000)


def main(folder: Path) -> None:
    rows = defaultdict(list)
    for name, metric in SETS.items():
        (point,) = prepare(load_config(experiment(folder / f"{name}.csv", metric)), name).points
        (problem,), (learner,) = point.problems, point.learners
        for variant, blocks in _variants(point):
            score = summarise(cross_validate(Kernel(make_terms(blocks, None)), learner, problem), problem)
            rows[variant].append(f"{figure(dict(score), metric):.3f}")
    header = ["Variant", *(f"{name}, {metric}" for name, metric in SETS.items())]
    print(as_markdown([header, *([variant, *own] for variant, own in rows.items())]), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""What each part of the labelled recipe is worth, on the five sets that it was developed on.

python -m benchmarks.ablation TU_FOLDER
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import gbs_runner as gbs
from gbs_runner.config.loading import load_config
from gbs_runner.experiment.starter import LABELLED_EMBEDDING, LABELLED_MAX_PHOTONS, LABELLED_SHOTS
from gbs_runner.features.table import Block
from gbs_runner.learning import validation
from gbs_runner.learning.kernels import Kernel, Term, make_terms
from gbs_runner.learning.problem import make_problem
from gbs_runner.learning.trainers import make_trainer
from gbs_runner.queue import executors
from gbs_runner.text import as_markdown
from tests.experiments import CONFIGS

DEVELOPMENT = ("MUTAG", "BZR_MD", "ENZYMES", "PTC_FM", "NCI1")


def _blocks(graphs: list[gbs.Graph], **changes: object) -> list[Block]:
    recipe = LABELLED_EMBEDDING.model_dump(exclude_unset=True) | {"shots": LABELLED_SHOTS} | changes
    return gbs.GBSFeatures(LABELLED_MAX_PHOTONS, kind="labelled", **recipe).fit_features(graphs).blocks


def _variants(graphs: list[gbs.Graph]) -> Iterator[tuple[str, list[Term]]]:
    whole = _blocks(graphs)
    yield "The recipe", make_terms(whole, None)
    yield "Clusters alone", make_terms([replace(whole[0], weight=1)], None)
    yield "Coloured orbits alone", make_terms([replace(whole[1], weight=1)], None)
    yield "No edge labels", make_terms(_blocks([replace(graph, edge_labels=None) for graph in graphs]), None)
    yield "Frequencies, not their roots", make_terms([replace(own, values=own.values.power(2)) for own in whole], None)
    yield "Min-max kernel alone", make_terms(whole, "minmax")
    yield "RBF kernel alone", make_terms(whole, "rbf")
    yield "3 photons for the median graph", make_terms(_blocks(graphs, auto_photons=3), None)
    yield "10,000 shots", make_terms(_blocks(graphs, shots=10_000), None)


def main(folder: str) -> None:
    scores = defaultdict(list)
    for name in DEVELOPMENT:
        config = load_config(CONFIGS / "paper" / f"{name.lower().replace('_', '-')}.yaml")
        data = gbs.load_dataset(name, **config.dataset.model_dump(exclude={"source"}) | {"folder": folder})
        problem = make_problem(data, config.evaluation, config.seed, np.arange(len(data)))
        trainer = make_trainer(config.model, problem)
        for variant, terms in _variants(data.graphs):
            with executors.threads() as executor:
                outcomes = list(validation.cross_validate(Kernel(terms), trainer, problem, executor.map))
            scores[variant].append(100 * validation.per_fold("accuracy", outcomes, problem).mean())
    rows = [[variant, *(f"{score:.1f}" for score in (*own, np.mean(own)))] for variant, own in scores.items()]
    print(as_markdown([["Variant", *DEVELOPMENT, "Mean"], *rows]), end="")


if __name__ == "__main__":
    main(sys.argv[1])

"""The fourth stage: features from the counts or, where they are exact, straight from the graphs."""

from collections.abc import Iterator

from gbs_runner.config.models import Config
from gbs_runner.features.table import Features
from gbs_runner.parallel import THREADS, Executor
from gbs_runner.pipeline.plan import Part, Plan
from gbs_runner.pipeline.sources import Counts
from gbs_runner.progress import SILENT, Progress
lazy from gbs_runner.learning.kernels import Kernel, make_terms


def featurize(part: Part, counts: Counts, executor: Executor = THREADS) -> Features:
    tallies = counts.of(part)
    if tallies is None:
        return part.kind.compute(part.embedded, part.noise, executor)
    return part.kind.from_counts(part.embedded, tallies)


def featurize_all(
    plan: Plan, counts: Counts, executor: Executor = THREADS, progress: Progress = SILENT
) -> Iterator[tuple[Part, Features]]:
    """One part at a time. Neighbours in a sweep that differ only in how they learn share their features."""
    latest: tuple[str, Features] | None = None
    for part in plan.parts:
        key = part.point.config.model_dump_json(exclude={"model", "evaluation", "sweep"})
        if latest is None or latest[0] != key:
            with progress.stage("Making features"):
                latest = key, featurize(part, counts, executor)
        yield part, latest[1]


def gbs_kernel(features: Features, config: Config, executor: Executor = THREADS) -> Kernel:
    model = config.model
    return Kernel(make_terms(features.blocks, model.kernel, model.standardise, model.gamma), config.seed, executor)

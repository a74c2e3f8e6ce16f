"""From what the stages found to the result."""

import numpy as np

from gbs_runner.parallel import Executor
from gbs_runner.pipeline.evaluate import Evaluated
from gbs_runner.pipeline.facts import dataset_facts, task_kind
from gbs_runner.pipeline.insights import importance, telling_fragments
from gbs_runner.pipeline.plan import Plan
from gbs_runner.pipeline.result import EmbeddingFacts, FeatureFacts, Result, SamplingFacts
from gbs_runner.pipeline.sources import Counts

_MOSTLY = 0.9


def describe(plan: Plan, counts: Counts, evaluated: Evaluated, executor: Executor, *, explained: bool) -> Result:
    """`explained` adds what only the report draws."""
    best, config = evaluated.best, plan.study.config
    part, features, point = best.part, best.features, best.part.point
    embedded, connection, provenance = part.embedded, part.connection, counts.provenance(part)
    vacuum, overflow = features.mean_shares()
    notes = [*plan.notes, *counts.notes, *features.notes, *evaluated.notes]
    if not part.kind.exact and not part.kind.has_fragments and max(vacuum or 0, overflow or 0) > _MOSTLY:
        notes.append(
            f"Over {_MOSTLY:.0%} of the shots are {'vacuum' if (vacuum or 0) > _MOSTLY else 'overflow'}, and say "
            "little of the graphs. `embedding: {scale: auto}` chooses a scale that suits most of them."
        )
    first = next(iter(evaluated.tasks.values()), None)
    assert point.copies is not None
    return Result(
        name=plan.study.name,
        graphs=len(point.dataset),
        device=connection.label,
        source=connection.source,
        fallback=connection.fallback,
        shots=part.shots * len(point.dataset),
        new_shots=counts.new_shots,
        vacuum=vacuum,
        overflow=overflow,
        dataset=dataset_facts(point.dataset, point.copies),
        embedding=EmbeddingFacts(
            scale=embedded.shared,
            scale_range=(embedded.scales.min(), embedded.scales.max()),
            displacement=embedded.displacement,
            capped=[embedded.graphs[index].name for index in np.flatnonzero(embedded.capped)],
        ),
        sampling=SamplingFacts(
            shots_per_graph=part.shots,
            loss=connection.profile.loss,
            detector=point.config.device.detector,
            photons=point.config.sampling.photons,
            retries=provenance.retries,
            certificates=provenance.certificates,
        ),
        features=FeatureFacts(
            kind=part.kind.kind,
            exact=part.kind.exact,
            max_photons=part.kind.max_photons,
            conditional=bool(getattr(features.kind, "conditional", False)),
            columns={block.name: len(block.columns) for block in features.blocks},
        ),
        task=task_kind([problem.classes is None for problem in point.problems]),
        metric=first and first.metric,
        scores=evaluated.scores,
        tasks=evaluated.tasks,
        evaluation=first and first.evaluation,
        confusion=first and first.confusion,
        trust=first and first.trust,
        importance=importance(best, executor) if explained else None,
        fragments=telling_fragments(best) if explained else [],
        sweep=evaluated.sweep,
        learners=evaluated.learners,
        notes=list(dict.fromkeys(notes)),
        config=config.model_dump(mode="json"),
        seed=config.seed,
    )

"""The last stage: cross-validation of the features beside the baselines, and the model that is saved."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from statistics import fmean

from gbs_runner.config.loading import value_at
from gbs_runner.features.table import Features
from gbs_runner.learning import held_out, scores, validation
from gbs_runner.learning.baselines import score_baselines
from gbs_runner.learning.kernels import Kernel
from gbs_runner.learning.learner import Learner, comparable, make_learner
from gbs_runner.learning.predictor import Predictor, fit_predictor
from gbs_runner.learning.records import Score
from gbs_runner.learning.validation import Outcome
from gbs_runner.parallel import Executor
from gbs_runner.pipeline.facts import task_kind
from gbs_runner.pipeline.featurize import gbs_kernel
from gbs_runner.pipeline.plan import Part
from gbs_runner.pipeline.result import LearnerScore, Sweep, SweepPoint, TaskResult
from gbs_runner.pipeline.study import Study
from gbs_runner.progress import Progress


@dataclass(frozen=True, eq=False)
class Scored:
    """One point, taken through its outer folds. `outcomes` has those of each label."""

    part: Part
    features: Features
    kernel: Kernel
    outcomes: list[list[Outcome]]

    @property
    def merit(self) -> float:
        """As the inner folds judge it."""
        return fmean(outcome.merit for own in self.outcomes for outcome in own)


@dataclass(frozen=True, eq=False)
class Evaluated:
    """Attributes:
    best: The point of the saved model and features, with the outcomes that are reported.
    scores: The means over the tasks.
    """

    best: Scored
    sweep: Sweep | None
    notes: list[str]
    scores: dict[str, Score] = field(default_factory=dict)
    tasks: dict[str, TaskResult] = field(default_factory=dict)
    learners: dict[str, LearnerScore] = field(default_factory=dict)
    predictor: Predictor | None = None


def evaluate(
    featurized: Iterable[tuple[Part, Features]],
    study: Study,
    executor: Executor,
    progress: Progress,
    *,
    compare: bool = False,
) -> Evaluated:
    """`compare` also scores the other learners."""
    choosing = bool(study.config.sweep) and study.unswept is None
    points = (_score(part, features, executor, progress, choosing) for part, features in featurized)
    found = _sweep(points, study) if study.config.sweep else Evaluated(next(points), None, [])
    best, point = found.best, found.best.part.point
    if not point.problems:
        return found

    config, part = point.config, best.part
    by_method = {"gbs": scores.summarise_tasks(best.outcomes, point.problems)} | score_baselines(
        *(point.dataset, point.problems, best.outcomes, config.model, config.evaluation, config.seed),
        control=lambda: best.features.kind.control(part.embedded, part.noise, executor),
        usual_learner=part.kind.learner,
        executor=executor,
        progress=progress,
    )
    tasks, notes = {}, list(found.notes)
    for index, (problem, learner, outcomes) in enumerate(
        zip(point.problems, point.learners, best.outcomes, strict=True)
    ):
        notes += [*problem.notes, *scores.learner_notes(best.kernel, learner, outcomes)]
        tasks[problem.name] = TaskResult(
            task=task_kind([problem.classes is None]),
            graphs=len(problem.graphs),
            metric=problem.metric,
            scores={method: own.tasks[index] for method, own in by_method.items()},
            evaluation=scores.describe(best.kernel, learner, problem, outcomes),
            confusion=held_out.confusion(outcomes, problem),
            trust=held_out.trust(outcomes, problem),
        )
    with progress.stage("Fitting the model"):
        predictor = fit_predictor(best.features.blocks, best.kernel, point.learners, point.problems, executor)
    return replace(
        found,
        notes=notes + list(predictor.notes),
        scores={method: own.mean for method, own in by_method.items()},
        tasks=tasks,
        learners=_compare(best, executor, progress) if compare else {},
        predictor=predictor,
    )


def _score(part: Part, features: Features, executor: Executor, progress: Progress, need_merit: bool) -> Scored:
    point = part.point
    with progress.stage("Computing the kernel"):
        kernel = gbs_kernel(features, point.config, executor)
    outcomes = [
        validation.cross_validate(
            *(kernel, learner, problem, executor, progress),
            label=problem.name if len(point.problems) > 1 else "gbs",
            need_merit=need_merit,
            calibrate=True,
        )
        for learner, problem in zip(point.learners, point.problems, strict=True)
    ]
    return Scored(part, features, kernel, outcomes)


def _sweep(points: Iterable[Scored], study: Study) -> Evaluated:
    """If the points share their folds, each outer fold's inner folds choose the point that counts."""
    keys, best, candidates = list(study.config.sweep), None, []
    rows: list[SweepPoint] = []
    for scored in points:
        point = scored.part.point
        if point is study.unswept:
            note = "The sweep's points share no folds, so the result is that of the config without its sweep."
            return Evaluated(scored, Sweep(keys=keys, points=rows), [note])
        vacuum, overflow = scored.features.mean_shares()
        score = scores.summarise_tasks(scored.outcomes, point.problems).mean if point.problems else None
        values = {key: value_at(point.config, key) for key in keys}
        rows.append(SweepPoint(values=values, score=score, vacuum=vacuum, overflow=overflow))
        if study.unswept is None:
            candidates.append(scored.outcomes)
            best = scored if best is None or scored.merit > best.merit else best
    assert best is not None
    outcomes, winners = zip(*map(validation.best_of, zip(*candidates, strict=True)), strict=True)
    rows = [
        row.model_copy(update={"chosen": sum(own.count(index) for own in winners)}) for index, row in enumerate(rows)
    ]
    chosen = {key: value_at(best.part.point.config, key) for key in keys}
    note = (
        f"The score is that of choosing among the sweep's {len(rows)} points in the inner folds. "
        f"The saved model and features have {', '.join(f'{key} = {value}' for key, value in chosen.items())}."
    )
    return Evaluated(replace(best, outcomes=list(outcomes)), Sweep(keys=keys, points=rows, model_point=chosen), [note])


def _compare(best: Scored, executor: Executor, progress: Progress) -> dict[str, LearnerScore]:
    """Each learner's score, costs and learning curve, on the same kernel and folds."""
    point, compared = best.part.point, {}
    config, problem, usual = point.config, point.problems[0], point.learners[0]
    usual_outcomes = None if config.sweep else best.outcomes[0]
    usual_outcomes = usual_outcomes or validation.cross_validate(best.kernel, usual, problem, executor, progress)
    for kind in dict.fromkeys(config.evaluation.learners or comparable(problem)):
        same = kind == (config.model.kind or usual.name)
        learner: Learner = usual
        outcomes = usual_outcomes
        if not same:
            learner = make_learner(config.model.model_copy(update={"kind": kind, "grid": None}), problem)
            outcomes = validation.cross_validate(best.kernel, learner, problem, executor, progress, label=kind)
        with progress.stage(f"Learning curve of {kind}"):
            curve = validation.learning_curve(best.kernel, learner, problem, outcomes, executor)
        score = scores.summarise(outcomes, problem, None if same else usual_outcomes)
        compared[kind] = LearnerScore(**dict(score), costs=validation.mean_costs(outcomes), curve=curve)
    return compared

"""An experiment from its config to its saved result."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from gbs_runner.config.loading import sweep_points, value_at
from gbs_runner.config.models import Config
from gbs_runner.errors import InputError
from gbs_runner.experiment import describe, results
from gbs_runner.experiment.estimate import refuse_if_too_large
from gbs_runner.experiment.featuring import make_features
from gbs_runner.experiment.fragments import telling_fragments
from gbs_runner.experiment.model import fit_model, save_model
from gbs_runner.experiment.scoring import Scorer, gbs_kernel, prepare
from gbs_runner.experiment.workload import Workload, make_workload
from gbs_runner.experiment.workspace import Workspace
from gbs_runner.features.table import Features
from gbs_runner.learning import validation
from gbs_runner.learning.importance import permutation_importance
from gbs_runner.learning.kernels import Kernel
from gbs_runner.learning.problem import Problem
from gbs_runner.learning.settings import ModelKind
from gbs_runner.learning.trainers import make_trainer
from gbs_runner.learning.validation import Outcome


@dataclass(frozen=True, eq=False)
class Point:
    """One config, taken as far as its outer folds."""

    workload: Workload
    features: Features
    kernel: Kernel
    problem: Problem | None
    outcomes: list[Outcome]

    @property
    def merit(self) -> float:
        return float(np.mean([outcome.merit for outcome in self.outcomes]))


def run_experiment(
    config: Config, workspace: Workspace, *, report: bool = True, compare: bool = False
) -> dict[str, Any]:
    """Sample, count, score and save. Returns the result as it stands in `result.json`."""
    if compare and prepare(config, workspace)[1] is None:
        raise InputError(f"{config.dataset.source} has no labels to compare learners on. Name them in dataset.label.")
    point, outcomes, sweep = _sweep(config, workspace) if config.sweep else (_point(config, workspace), None, None)
    own, problem = point.workload.config, point.problem
    outcomes = outcomes or point.outcomes
    folder = results.folder_for(config, point.workload, "compare" if compare else "")
    result = describe.sampling(point.workload, point.features, prepare(own, workspace)[0])
    result |= {"scores": {}, "task": "unlabelled", "metric": None, "sweep": sweep}
    files = results.Files(folder)
    if problem is not None:
        trainer = make_trainer(own.model, problem)
        result |= describe.evaluation(problem, trainer, point.kernel, outcomes, workspace)
        result["scores"] = Scorer(workspace, problem).with_baselines(outcomes, own, point.workload.shots)
        if compare:
            result["learners"] = _compare(point, problem)
        with workspace.progress.stage("Fitting the model"):
            result |= _explain(point, problem) if report else {}
            save_model(fit_model(point.workload, point.features, point.kernel, trainer, problem), files)
    result |= describe.provenance(config, workspace, folder, "compare" if compare else "run")
    with workspace.progress.stage("Writing the result"):
        return results.save(
            files, result, config, point.workload, point.features, point.kernel, problem, outcomes, report
        )


def _point(config: Config, workspace: Workspace, *, need_merit: bool = False) -> Point:
    problem = prepare(config, workspace)[1]  # first, so that bad labels are refused before any shot is paid for
    trainer = None if problem is None else make_trainer(config.model, problem)

    def sample() -> tuple[Workload, Features]:
        workload = make_workload(config, workspace)
        refuse_if_too_large(workload, problem)
        return workload, make_features(workload)

    key = config.model_dump_json(exclude={"model", "evaluation"})
    workload, features = workspace.reuse("features", key, sample)
    if workload.config is not config:
        workload = Workload(config, workspace, workload.dataset, workload.connection, workload.embedded)
    with workspace.progress.stage("Computing the kernel"):
        kernel = gbs_kernel(features, config)
    if problem is None or trainer is None:
        return Point(workload, features, kernel, None, [])
    outcomes = Scorer(workspace, problem).outcomes("gbs", kernel, trainer, need_merit=need_merit)
    return Point(workload, features, kernel, problem, outcomes)


def _sweep(config: Config, workspace: Workspace) -> tuple[Point, list[Outcome] | None, dict[str, Any]]:
    """Score every point. If they share their folds, each outer fold's inner folds choose the point that counts."""
    keys = list(config.sweep)
    same_folds = not any(key.split(".")[0] in ("dataset", "evaluation", "seed") for key in keys)
    best, rows, candidates = None, [], []
    for own in sweep_points(config):
        point = _point(own, workspace, need_merit=same_folds)
        vacuum, overflow = point.features.mean_shares()
        score = None if point.problem is None else validation.summarise(point.outcomes, point.problem)
        values = {key: value_at(own, key) for key in keys}
        rows.append({"values": values, "score": score, "vacuum": vacuum, "overflow": overflow, "chosen": None})
        if same_folds and point.outcomes:
            candidates.append(point.outcomes)
            best = point if best is None or point.merit > best.merit else best
    sweep: dict[str, Any] = {"keys": keys, "points": rows, "model_point": None}
    if best is None:
        workspace.note("The sweep's points share no folds, so the result is that of the config without its sweep.")
        return _point(config, workspace), None, sweep
    outcomes, chosen = validation.best_of(candidates)
    for index, row in enumerate(rows):
        row["chosen"] = chosen.count(index)
    sweep["model_point"] = {key: value_at(best.workload.config, key) for key in keys}
    described = ", ".join(f"{key} = {value}" for key, value in sweep["model_point"].items())
    workspace.note(
        f"The score is that of choosing among the sweep's {len(rows)} points in the inner folds. "
        f"The saved model and features have {described}."
    )
    return best, outcomes, sweep


def _explain(point: Point, problem: Problem) -> dict[str, Any]:
    workload, first = point.workload, point.features.blocks[0]
    if workload.config.features.kind == "labelled":
        return {"fragments": telling_fragments(workload, first, problem)}
    trainer, parallel_map = make_trainer(workload.config.model, problem), workload.workspace.executor.map
    return {"importance": permutation_importance(first, point.kernel, trainer, problem, point.outcomes, parallel_map)}


def _compare(point: Point, problem: Problem) -> dict[str, Any]:
    """Each learner's score, costs and learning curve, on the same kernel and folds."""
    config, workspace = point.workload.config, point.workload.workspace
    fitting = problem.classes is not None and point.kernel.landmarks is None
    compared = {}
    for kind in dict.fromkeys(
        config.evaluation.learners or (get_args(ModelKind) if fitting else ("svm", "least_squares"))
    ):
        same = kind == config.model.kind
        trainer = make_trainer(
            config.model if same else config.model.model_copy(update={"kind": kind, "grid": None}), problem
        )
        outcomes = point.outcomes if same else Scorer(workspace, problem).outcomes(kind, point.kernel, trainer)
        names = dict.fromkeys(name for outcome in outcomes for name in outcome.costs)
        costs = {name: np.mean([own.costs[name] for own in outcomes if name in own.costs]) for name in names}
        with workspace.progress.stage(f"Learning curve of {kind}"):
            curve = validation.learning_curve(point.kernel, trainer, problem, outcomes, workspace.executor.map)
        score = validation.summarise(outcomes, problem, None if same else point.outcomes)
        compared[kind] = {**score, "costs": costs, "curve": curve}
    return compared


def cached_result(config: Config, workspace: Workspace) -> dict[str, Any]:
    """The saved result of this config on these graphs from this version, or else a new one, with no report."""
    folder: Path = results.folder_for(config, make_workload(config, workspace))
    return results.load_current(folder) or run_experiment(config, workspace, report=False)

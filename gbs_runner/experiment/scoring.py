"""A dataset's folds, and the GBS kernel and the baselines on them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gbs_runner.config.models import Config
from gbs_runner.experiment.workspace import Workspace
from gbs_runner.features.table import Features
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.graphs.duplicates import duplicate_groups
from gbs_runner.learning import validation
from gbs_runner.learning.kernels import MAX_GRAM_GRAPHS, Kernel, Term, make_terms
from gbs_runner.learning.problem import Problem, make_problem
from gbs_runner.learning.settings import ModelSettings
from gbs_runner.learning.trainers import Trainer, make_trainer
from gbs_runner.learning.validation import Outcome

WL_DEPTH = 4


class _SkippedError(Exception):
    """A baseline has no score. The text says why, in a few words."""


def prepare(config: Config, workspace: Workspace) -> tuple[np.ndarray, Problem | None]:
    """Which graphs are copies of each other, and the task, if the graphs have labels."""
    dataset = workspace.dataset(config.dataset)

    def make() -> tuple[np.ndarray, Problem | None]:
        copies = duplicate_groups(dataset.graphs)
        return copies, None if dataset.labels is None else make_problem(dataset, config.evaluation, config.seed, copies)

    return workspace.reuse("problem", repr((config.dataset, config.evaluation, config.seed)), make)


def gbs_kernel(features: Features, config: Config) -> Kernel:
    model = config.model
    return Kernel(make_terms(features.blocks, model.kernel, model.standardise, model.gamma), config.seed)


@dataclass(frozen=True)
class Scorer:
    workspace: Workspace
    problem: Problem

    def outcomes(
        self, label: str, kernel: Kernel, trainer: Trainer, *, need_merit: bool = False, deadline: float = np.inf
    ) -> list[Outcome]:
        parallel_map, found = self.workspace.executor.map, []
        with self.workspace.progress.stage(f"Cross-validating {label}", len(self.problem.folds)) as advance:
            for outcome in validation.cross_validate(
                kernel, trainer, self.problem, parallel_map, need_merit=need_merit
            ):
                if time.monotonic() > deadline:
                    raise _SkippedError("out of time")
                found.append(outcome)
                advance(1)
        return found

    def with_baselines(self, gbs: list[Outcome], config: Config, shots: int) -> dict[str, Any]:
        """The scores of the GBS kernel and of each baseline, with a paired test against the former."""
        problem, dataset = self.problem, self.workspace.dataset(config.dataset)
        scores = {"gbs": validation.summarise(gbs, problem)}
        scores["majority"] = validation.summarise(self._constant(), problem, gbs)
        trainer = make_trainer(ModelSettings(class_weight=config.model.class_weight), problem)
        for name in dict.fromkeys(["size", *config.evaluation.baselines]):
            if name == "majority":
                continue
            deadline = np.inf if name == "size" else time.monotonic() + config.evaluation.baseline_seconds
            try:
                candidates = [
                    self.outcomes(name, kernel, trainer, need_merit=True, deadline=deadline)
                    for kernel in BASELINES[name](_Setting(name, dataset, config, shots, deadline))
                ]
                scores[name] = validation.summarise(validation.best_of(candidates)[0], problem, gbs)
            except _SkippedError as skipped:
                scores[name] = {"mean": None, "std": None, "interval": None, "status": str(skipped)}
        return scores

    def _constant(self) -> list[Outcome]:
        """Always the training graphs' most common class, or their mean."""
        problem, outcomes = self.problem, []
        for fold in problem.folds:
            seen = problem.targets[fold.train]
            answer = seen.mean() if problem.classes is None else np.bincount(seen, minlength=len(problem.classes))
            outcomes.append(Outcome(np.broadcast_to(answer, (len(fold.test), *np.shape(answer)))))
        return outcomes


@dataclass(frozen=True)
class _Setting:
    name: str
    dataset: Dataset
    config: Config
    shots: int
    deadline: float


def _size(setting: _Setting) -> Iterator[Kernel]:
    sizes = np.array([(graph.nodes, len(graph.edges)) for graph in setting.dataset.graphs], float)
    yield Kernel([Term("size", sizes, "rbf")], setting.config.seed)


def _weisfeiler_lehman(setting: _Setting) -> Iterator[Kernel]:
    from gbs_runner.learning.graph_kernels import wl_counts

    rounds = wl_counts(setting.dataset.graphs, WL_DEPTH)
    for depth in range(1, WL_DEPTH + 1):
        counts = sparse.hstack(rounds[: depth + 1], format="csr")
        yield Kernel([Term("wl", counts, "minmax" if setting.name == "wl_minmax" else "linear")], setting.config.seed)


def _classical(setting: _Setting) -> Iterator[Kernel]:
    from gbs_runner.learning.graph_kernels import classical_gram

    if len(setting.dataset) > MAX_GRAM_GRAPHS:
        raise _SkippedError("too many graphs")
    seconds = setting.deadline - time.monotonic()
    gram = classical_gram(setting.name, setting.dataset.graphs, setting.config.seed, seconds)
    if gram is None:
        raise _SkippedError("out of time")
    yield Kernel([], gram=gram)


def _control(setting: _Setting) -> Iterator[Kernel]:
    from gbs_runner.features.control import control_features

    yield gbs_kernel(control_features(setting.dataset.graphs, setting.shots, setting.config.seed), setting.config)


# Each gives candidate kernels, among which the inner folds choose.
BASELINES: dict[str, Callable[[_Setting], Iterator[Kernel]]] = {
    "size": _size,
    "wl": _weisfeiler_lehman,
    "wl_minmax": _weisfeiler_lehman,
    "graphlet": _classical,
    "random_walk": _classical,
    "subgraph_matching": _classical,
    "control": _control,
}

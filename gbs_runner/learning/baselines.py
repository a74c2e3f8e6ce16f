"""The baselines, on the folds of the GBS kernel. Each makes its features and kernel once, for all tasks."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from gbs_runner.features.table import Features
from gbs_runner.graphs.dataset import Dataset
from gbs_runner.learning.baseline_registry import BASELINES
from gbs_runner.learning.kernels import Kernel, make_terms
from gbs_runner.learning.learner import make_learner
from gbs_runner.learning.limits import SIZE_SVM_GRAPHS
from gbs_runner.learning.problem import Problem
from gbs_runner.learning.records import Score, Scores
from gbs_runner.learning.scores import summarise_tasks
from gbs_runner.learning.settings import EvaluationSettings, ModelSettings
from gbs_runner.learning.terms import Term
from gbs_runner.learning.validation import Outcome, best_of, each_outcome
from gbs_runner.parallel import THREADS, Executor
from gbs_runner.progress import SILENT, Progress
lazy from gbs_runner.learning.graph_kernels.classical import classical_features
lazy from gbs_runner.learning.graph_kernels.weisfeiler_lehman import wl_counts

WL_DEPTH = 4
_SIZE_LANDMARKS = 1_000

type TaskOutcomes = list[list[Outcome]]


class OutOfTimeError(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Contest:
    """What a baseline is given. `model` and `usual_learner` are the experiment's own."""

    name: str
    dataset: Dataset
    problems: Sequence[Problem]
    model: ModelSettings
    usual_learner: str
    seed: int
    control: Callable[[], Features]
    executor: Executor
    progress: Progress
    deadline: float = np.inf

    def collect[Result](self, label: str, total: int, results: Iterable[Result]) -> list[Result]:
        """Wait for the results, for as long as the baseline may take."""
        found = []
        with self.progress.stage(f"{label} {self.name}", total) as advance:
            for result in results:
                if time.monotonic() > self.deadline:
                    raise OutOfTimeError
                found.append(result)
                advance(1)
        return found

    def on_kernels(
        self, candidates: Iterable[list[Term]], model: ModelSettings | None = None, landmarks: int | None = None
    ) -> TaskOutcomes:
        """The outcomes when the inner folds choose among these kernels.

        By default the learner is the experiment's if that is least squares, and otherwise the SVM.
        """
        if model is None:
            ours = make_learner(self.model, self.problems[0], self.usual_learner)
            kind = "least_squares" if ours.name == "least_squares" else "svm"
            model = ModelSettings(kind=kind, class_weight=self.model.class_weight)
        rivals = [
            self._on_kernel(Kernel(terms, self.seed, self.executor, landmarks=landmarks), model) for terms in candidates
        ]
        return [best_of(own)[0] for own in zip(*rivals, strict=True)]

    def _on_kernel(self, kernel: Kernel, model: ModelSettings) -> TaskOutcomes:
        found = []
        for problem in self.problems:
            learner = make_learner(model, problem, self.usual_learner)
            outcomes = each_outcome(kernel, learner, problem, self.executor, need_merit=False)
            found.append(self.collect("Cross-validating", len(problem.folds), outcomes))
        return found


def score_baselines(
    dataset: Dataset,
    problems: Sequence[Problem],
    gbs: Sequence[Sequence[Outcome]],
    model: ModelSettings,
    evaluation: EvaluationSettings,
    seed: int,
    *,
    control: Callable[[], Features],
    usual_learner: str = "svm",
    executor: Executor = THREADS,
    progress: Progress = SILENT,
) -> dict[str, Scores]:
    """Each baseline's scores, with a paired test against the outcomes `gbs`. `control` makes the control's features."""
    scores = {}
    for name in dict.fromkeys([*(name for name, own in BASELINES.items() if own.always), *evaluation.baselines]):
        contest = Contest(name, dataset, problems, model, usual_learner, seed, control, executor, progress)
        if not BASELINES[name].always:
            contest = replace(contest, deadline=time.monotonic() + evaluation.baseline_seconds * len(problems))
        try:
            scores[name] = summarise_tasks(BASELINES[name].run(contest), problems, gbs)
        except OutOfTimeError:
            scores[name] = Scores(tasks=[Score(status="out of time")] * len(problems), mean=Score(status="out of time"))
    return scores


def majority(contest: Contest) -> TaskOutcomes:
    """Always the training graphs' most common class, or their mean."""

    def constant(problem: Problem, train: np.ndarray, test: np.ndarray) -> Outcome:
        seen = problem.targets[train]
        answer = seen.mean() if problem.classes is None else np.bincount(seen, minlength=len(problem.classes))
        return Outcome(np.broadcast_to(answer, (len(test), *np.shape(answer))))

    return [[constant(problem, fold.train, fold.test) for fold in problem.folds] for problem in contest.problems]


def size(contest: Contest) -> TaskOutcomes:
    sizes = np.array([(graph.nodes, len(graph.edges)) for graph in contest.dataset.graphs], float)
    kernel = [Term("size", sizes, "rbf")]
    if len(sizes) <= SIZE_SVM_GRAPHS:
        return contest.on_kernels([kernel])
    # The SVM is at its slowest where classes overlap in few dimensions, and would take longer than the experiment.
    model = ModelSettings(kind="least_squares", class_weight=contest.model.class_weight)
    return contest.on_kernels([kernel], model, _SIZE_LANDMARKS)


def weisfeiler_lehman(contest: Contest, kind: str) -> TaskOutcomes:
    rounds = wl_counts(contest.dataset.graphs, WL_DEPTH)
    counts = (sparse.hstack(rounds[: depth + 1], format="csr") for depth in range(1, WL_DEPTH + 1))
    return contest.on_kernels([Term("wl", own, kind)] for own in counts)


def classical(contest: Contest, name: str) -> TaskOutcomes:
    features = classical_features(name, contest.dataset.graphs, contest.seed, contest.deadline - time.monotonic())
    if features is None:
        raise OutOfTimeError
    return contest.on_kernels([[Term(name, features, "dot")]])


def control(contest: Contest) -> TaskOutcomes:
    model = contest.model
    return contest.on_kernels(
        [make_terms(contest.control().blocks, model.kernel, model.standardise, model.gamma)], model
    )

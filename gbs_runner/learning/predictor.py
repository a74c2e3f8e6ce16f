"""A fitted model of every task: what it predicts for new graphs, how sure it is, and why."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from gbs_runner.features.table import Block
from gbs_runner.learning.calibration import Calibration
from gbs_runner.learning.kernels import Kernel
from gbs_runner.learning.learner import Learner
from gbs_runner.learning.machine import KernelMachine
from gbs_runner.learning.problem import Fold, Problem
from gbs_runner.learning.shares import column_shares
from gbs_runner.learning.terms import FittedTerm, summed_diagonal, summed_gram
from gbs_runner.learning.validation import choose
from gbs_runner.parallel import THREADS, Executor

OUTSIDE_SHARE = 0.05  # of training graphs, if each were new
_DOMAIN_GRAPHS = 1_000
_ENTRIES_A_BLOCK = 2**24


@dataclass(frozen=True, eq=False)
class Task:
    """Attributes:
    labels: For each reference graph, its value or its class's index. NaN where this task was not trained on it.
    """

    name: str
    classes: np.ndarray | None
    machine: KernelMachine
    calibration: Calibration | None
    labels: np.ndarray


class Answers(NamedTuple):
    """One task's answers. A calibrated task has `probabilities` of shape (graphs, classes), or else `intervals`."""

    prediction: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray | None
    intervals: np.ndarray | None


class Predictions(NamedTuple):
    """Attributes:
    nearest: Shape (graphs, neighbours): indices of reference graphs, the most similar first.
    nearest_similarity: The normalised kernel value with each of them.
    outside: Whether a graph is less like the training graphs than 95% of them are like each other.
    """

    tasks: list[Answers]
    nearest: np.ndarray
    nearest_similarity: np.ndarray
    outside: np.ndarray | None

    @property
    def similarity(self) -> np.ndarray:
        return self.nearest_similarity[:, 0]


class Explanation(NamedTuple):
    """`value` is `base` plus all the shares. It is a regression's answer, or how much the class `towards` leads.

    Attributes:
        shares: For each block, column keys and their shares.
    """

    value: float
    base: float
    towards: int | None
    shares: dict[str, tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Predictor:
    """The tasks share the terms, whose support is the reference graphs: all training graphs, or else the landmarks.

    Attributes:
        columns: Each block's training columns.
        graphs: The dataset's rows of the reference graphs, if they are known.
        trained: Which reference graphs are training graphs. A landmark need not be one.
        domain: The similarity below which a graph is outside the training domain, if it is known.
    """

    terms: list[FittedTerm]
    columns: dict[str, np.ndarray]
    tasks: list[Task]
    graphs: np.ndarray | None
    trained: np.ndarray
    domain: float | None = None
    notes: list[str] = field(default_factory=list)

    def predict(self, blocks: Sequence[Block], nearest: int = 5, executor: Executor = THREADS) -> Predictions:
        aligned = self._aligned(blocks)
        scores: list[list[np.ndarray]] = [[] for _ in self.tasks]
        indices, closeness = [], []
        size, count = max(_ENTRIES_A_BLOCK // len(self.trained), 1), min(max(nearest, 1), int(self.trained.sum()))
        for start in range(0, blocks[0].values.shape[0], size):
            values = [aligned[term.block].values[start : start + size] for term in self.terms]
            gram = summed_gram(self.terms, values, executor)
            for task, own in zip(self.tasks, scores, strict=True):
                own.append(task.machine.scores(gram))
            self._normalise(gram, values)
            some = np.argpartition(gram, -count, axis=1)[:, -count:]
            indices.append(np.take_along_axis(some, np.argsort(-np.take_along_axis(gram, some, 1), axis=1), 1))
            closeness.append(np.take_along_axis(gram, indices[-1], 1))
        answers = [_answers(task, np.concatenate(own)) for task, own in zip(self.tasks, scores, strict=True)]
        similar = np.concatenate(closeness)
        outside = None if self.domain is None else similar[:, 0] < self.domain
        return Predictions(answers, np.concatenate(indices), similar, outside)

    def explain(self, blocks: Sequence[Block], row: int, task: int = 0, towards: int | None = None) -> Explanation:
        """Split one graph's value over its features. For classes it is, by default, the predicted one's lead."""
        aligned, machine = self._aligned(blocks), self.tasks[task].machine
        values = [aligned[term.block].values[row : row + 1] for term in self.terms]
        outputs = summed_gram(self.terms, values) @ machine.weights + machine.offsets
        combination = np.ones(1)
        if machine.rule != "value":
            towards = int(machine.decode(outputs).argmax()) if towards is None else towards
            combination = machine.leaning(outputs[0], towards)
        constant, shares = column_shares(self.terms, machine.weights @ combination, values)
        keyed = {name: (np.asarray(aligned[name].columns)[places], own) for name, (places, own) in shares.items()}
        base = constant + float(machine.offsets @ combination)
        return Explanation(float(outputs[0] @ combination), base, None if machine.rule == "value" else towards, keyed)

    def _aligned(self, blocks: Sequence[Block]) -> dict[str, Block]:
        return {own.name: own.in_columns_of(self.columns[own.name]) for own in blocks if own.name in self.columns}

    def _normalise(self, gram: np.ndarray, values: Sequence[Any]) -> None:
        """Turn kernel values into cosines in place, with -inf for references that are not training graphs."""
        theirs = summed_diagonal(self.terms, [term.support for term in self.terms])
        gram /= np.sqrt(np.maximum(summed_diagonal(self.terms, values), 1e-300))[:, None]
        gram /= np.sqrt(np.maximum(theirs, 1e-300))
        gram.round(12, out=gram)  # so that a copy gets exactly 1
        gram[:, ~self.trained] = -np.inf


def _answers(task: Task, scores: np.ndarray) -> Answers:
    prediction = scores if task.classes is None else task.classes[scores.argmax(axis=1)]
    if task.calibration is None:
        return Answers(prediction, scores, None, None)
    return Answers(prediction, scores, task.calibration.probabilities(scores), task.calibration.intervals(scores))


def fit_predictor(
    blocks: Sequence[Block],
    kernel: Kernel,
    learners: Sequence[Learner],
    problems: Sequence[Problem],
    executor: Executor = THREADS,
) -> Predictor:
    """Fit each task on its training graphs, with the value and the calibration that folds within them give."""
    train = np.unique(np.concatenate([problem.graphs[problem.training] for problem in problems]))
    support = kernel.support(train)
    fitted = list(executor.map(_fit_task, (kernel, train), zip(learners, problems, strict=True)))
    predictor = Predictor(
        terms=kernel.fitted_terms(train),
        columns={block.name: np.asarray(block.columns) for block in blocks},
        tasks=[task for task, _ in fitted],
        graphs=support,
        trained=np.isin(support, train),
        notes=list(dict.fromkeys(note for _, notes in fitted for note in notes)),
    )
    return replace(predictor, domain=_domain(predictor, kernel, problems, train, executor))


def _fit_task(shared: tuple[Kernel, np.ndarray], item: tuple[Learner, Problem]) -> tuple[Task, list[str]]:
    (kernel, train), (learner, problem) = shared, item
    (choice,) = choose(kernel, learner, problem, [len(problem.folds)], calibrate=True)
    everything = Fold(0, 0, problem.training, problem.training[:0])
    (fit,) = learner.fits(kernel.fixed_on(train), problem, [everything], [choice.value])
    rows, labels = problem.graphs[problem.training], np.full(problem.dataset_size, np.nan)
    labels[rows] = problem.targets[problem.training]
    machine = replace(fit.machine, weights=kernel.on_support(fit.machine.weights, rows, train))
    task = Task(problem.name, problem.classes, machine, choice.calibration, labels[kernel.support(train)])
    return task, [] if fit.converged else [learner.stall_note("for the saved model")]


def _domain(
    predictor: Predictor, kernel: Kernel, problems: Sequence[Problem], train: np.ndarray, executor: Executor
) -> float | None:
    """A low quantile of the training graphs' similarity to the nearest reference outside their own group."""
    groups = np.full(problems[0].dataset_size, -1)
    for problem in problems:
        groups[problem.graphs] = problem.groups
    some = np.sort(np.random.default_rng([problems[0].seed, 6]).permutation(train)[:_DOMAIN_GRAPHS])
    values = [term.values[some] for term in kernel.terms]
    gram = summed_gram(predictor.terms, values, executor)
    predictor._normalise(gram, values)
    gram[groups[some, None] == groups[predictor.graphs]] = -np.inf
    nearest = gram.max(axis=1)
    return float(np.quantile(nearest[np.isfinite(nearest)], OUTSIDE_SHARE)) if np.isfinite(nearest).any() else None

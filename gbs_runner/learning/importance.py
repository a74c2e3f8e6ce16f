"""Which features matter: by the held-out score that shuffling them loses, or by their correlation with the label."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from gbs_runner.features.table import Block
from gbs_runner.learning import metrics
from gbs_runner.learning.kernels import Kernel
from gbs_runner.learning.learner import Learner, widened
from gbs_runner.learning.problem import Problem
from gbs_runner.learning.records import Importance, Loss, Telling
from gbs_runner.learning.terms import summed_gram
from gbs_runner.learning.uncertainty import over_folds
from gbs_runner.learning.validation import Outcome
from gbs_runner.parallel import THREADS, Executor

_REPEATS = 3
_MOST_TEST_GRAPHS = 500
_MOST_COLUMNS = 70
_LISTED = 12
_CANDIDATES = 400
_ALIKE = 0.9  # a feature that correlates so with a listed one says nothing new


def permutation_importance(
    block: Block,
    kernel: Kernel,
    learner: Learner,
    problem: Problem,
    outcomes: Sequence[Outcome],
    executor: Executor = THREADS,
) -> Importance:
    """The mean loss of score and its standard error, by feature and by photon number, for a lone dense block."""
    assert block.photons is not None
    varying = np.flatnonzero(np.ptp(np.asarray(block.values), axis=0) > 0)
    singles = {str(block.columns[column]): [column] for column in varying[:_MOST_COLUMNS]}
    sectors = {
        str(photons) if photons >= 0 else "overflow": varying[block.photons[varying] == photons].tolist()
        for photons in list(dict.fromkeys(block.photons[varying].tolist()))[:_MOST_COLUMNS]
    }
    items = [(index, outcomes[index].value) for index, fold in enumerate(problem.folds) if fold.repeat < _REPEATS]
    shared = kernel, learner, problem, [*singles.values(), *sectors.values()]
    losses = np.nan_to_num(list(executor.map(_fold_losses, shared, items)), posinf=0, neginf=0)
    overlap = problem.overlap
    rows = [
        Loss(name=name, mean=own.mean(), error=None if overlap is None else over_folds(own, overlap).error)
        for name, own in zip([*singles, *sectors], losses.T, strict=True)
    ]
    return Importance(by_feature=rows[: len(singles)], by_photons=rows[len(singles) :])


def _fold_losses(shared: tuple[Kernel, Learner, Problem, list[list[int]]], item: tuple[int, Any]) -> list[float]:
    (kernel, learner, problem, column_sets), (index, value) = shared, item
    fold, rng = problem.folds[index], np.random.default_rng([problem.seed, 4, index])
    train, test = problem.graphs[fold.train], rng.permutation(fold.test)[:_MOST_TEST_GRAPHS]
    (fit,) = learner.fits(kernel, problem, [fold._replace(test=test[:0])], [value])
    machine = replace(fit.machine, weights=kernel.on_support(fit.machine.weights, train, train))
    terms, inline = kernel.fitted_terms(train), Executor(1)
    values, shuffles = kernel.terms[0].values[problem.graphs[test]], max(1, 100 // len(test))

    def merit(columns: list[int]) -> float:
        copies = np.tile(values, (shuffles, 1, 1))
        for copy in copies:
            copy[:, columns] = values[:, columns][rng.permutation(len(test))]
        scores = widened(
            machine.scores(summed_gram(terms, [np.concatenate(copies)] * len(terms), inline)), problem, fold
        )
        measured = problem.measure(problem.metric, test, np.stack(np.split(scores, shuffles)))
        return float(metrics.merit(problem.metric, measured.mean()))

    intact = merit([])
    return [intact - merit(columns) for columns in column_sets]


def telling_columns(block: Block, problem: Problem) -> list[Telling]:
    """By correlation with the label over the training graphs, with each class or direction taking its turn."""
    rows, targets = problem.graphs[problem.training], problem.targets[problem.training]
    values = sparse.csc_array(block.values[rows], dtype=float)
    if problem.classes is None:
        wanted, names = np.column_stack([targets, -targets]), ["higher", "lower"]
    else:
        wanted, names = np.eye(len(problem.classes))[targets], list(map(str, problem.classes.tolist()))
    wanted = (wanted - wanted.mean(axis=0)) / wanted.std(axis=0)
    squares = values.power(2).sum(axis=0) / len(rows)
    variances = squares - (values.sum(axis=0) / len(rows)) ** 2
    spreads = np.sqrt(np.where(variances > 1e-10 * squares, variances, np.inf))
    correlations = values.T @ wanted / len(rows) / spreads[:, None]
    rankings = [iter(np.argsort(-own)[:_CANDIDATES].tolist()) for own in correlations.T]

    listed: list[Telling] = []
    shown: list[np.ndarray] = []
    for turn in range(_LISTED):
        towards = turn % len(names)
        for column in rankings[towards]:
            if (correlation := correlations[column, towards]) <= 0:
                break
            own = values[:, [column]].toarray()[:, 0]
            if all(np.corrcoef(own, other)[0, 1] <= _ALIKE for other in shown):
                shown.append(own)
                graph, graphs = int(rows[own.argmax()]), int(np.count_nonzero(own))
                listed.append(
                    Telling(column=column, graph=graph, graphs=graphs, correlation=correlation, towards=names[towards])
                )
                break
    return listed

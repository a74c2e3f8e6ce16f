"""Kernels, and nested cross-validation against `GridSearchCV` on the same folds and the same grid."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gbs_runner as gbs
from benchmarks.inputs import molecules_like, smiles_table
from benchmarks.timing import Case, scratch
from gbs_runner.learning.kernels import Kernel, Term
from gbs_runner.learning.learner import make_learner
from gbs_runner.learning.molecule_baselines import RADIUS, morgan_counts
from gbs_runner.learning.problem import Problem
from gbs_runner.learning.settings import EvaluationSettings, ModelSettings
from gbs_runner.learning.splits import make_problems
from gbs_runner.learning.validation import cross_validate

_SVM, _LEAST_SQUARES = ModelSettings(kind="svm"), ModelSettings(kind="least_squares")


def _problem(data: gbs.Dataset, folds: int, metric: str) -> Problem:
    settings = EvaluationSettings(metric=metric, repeats=max(folds // 10, 1))
    (problem,) = make_problems(data, settings, 0, np.arange(len(data)))
    return replace(problem, folds=problem.folds[:folds])


def _ours(term: Term, problem: Problem, model: ModelSettings) -> object:
    return cross_validate(Kernel([term]), make_learner(model, problem), problem)


def _searches(estimator: object, grid: dict, problem: Problem) -> Iterator[tuple[GridSearchCV, np.ndarray, np.ndarray]]:
    for index, (_, _, train, test) in enumerate(problem.folds):
        inner = [[np.searchsorted(train, part) for part in (own.train, own.test)] for own in problem.inner(index)]
        yield GridSearchCV(estimator, grid, cv=inner), train, test


def _svm_search(values: np.ndarray, problem: Problem) -> None:
    grid = {"svc__C": make_learner(_SVM, problem).grid}
    for search, train, test in _searches(make_pipeline(StandardScaler(), SVC()), grid, problem):
        search.fit(values[train], problem.targets[train]).predict(values[test])


def _ridge_search(term: Term, problem: Problem) -> None:
    """scikit-learn has no min-max kernel, so it is given ours."""
    gram = Kernel([term]).among(problem.graphs)
    grid = {"alpha": make_learner(_LEAST_SQUARES, problem).grid}
    for search, train, test in _searches(KernelRidge(kernel="precomputed"), grid, problem):
        search.fit(gram[np.ix_(train, train)], problem.targets[train]).predict(gram[np.ix_(test, train)])


def _svm_case(name: str, data: gbs.Dataset, values: np.ndarray, folds: int) -> Case:
    problem = _problem(data, folds, "accuracy")
    ours, peer = partial(_ours, Term("x", values, "rbf"), problem, _SVM), partial(_svm_search, values, problem)
    return Case(f"Nested SVM, {name}, {folds} outer fold{'s' * (folds > 1)}", ours, "GridSearchCV", peer)


def _molecule_cases(count: int) -> Iterator[Case]:
    data = gbs.load_dataset(smiles_table(scratch() / "molecules.csv", count), label="active")
    term = Term("morgan", morgan_counts(data.graphs).values, "minmax")

    @cache
    def fingerprints() -> list:
        generator = rdFingerprintGenerator.GetMorganGenerator(radius=RADIUS)
        return [generator.GetSparseCountFingerprint(Chem.MolFromSmiles(graph.smiles)) for graph in data.graphs]

    def tanimoto() -> None:
        for index in range(0, count, 20):
            DataStructs.BulkTanimotoSimilarity(fingerprints()[index], fingerprints()[: index + 1])

    name = f"Min-max kernel of {count:,} Morgan fingerprints"
    yield Case(name, partial(Kernel, [term]), "RDKit", tanimoto, peer_share=1 / 20, prepare=fingerprints)
    problem = _problem(data, 10, "rmse")
    ours = partial(_ours, term, problem, _LEAST_SQUARES)
    peer = partial(_ridge_search, term, replace(problem, folds=problem.folds[:1]))
    yield Case(f"Nested kernel ridge, {count:,} molecules, 10 outer folds", ours, "GridSearchCV", peer, 1 / 10)


def cases() -> Iterator[Case]:
    mutag = gbs.load_dataset("MUTAG", nodes=(6, 25))
    yield _svm_case("MUTAG's orbits", mutag, gbs.GBSFeatures().fit_transform(mutag.graphs), 100)
    for count, folds in ((500, 10), (2_000, 2), (5_000, 1)):
        graphs = gbs.load_dataset(molecules_like(count)).graphs
        sizes = np.array([(graph.nodes, len(graph.edges)) for graph in graphs], float)
        labels = (sizes[:, 0] + np.random.default_rng(0).normal(0, 20, count) > 30).astype(int)
        data, orbits = gbs.Dataset("generated", graphs, labels), gbs.GBSFeatures(scale="auto").fit_transform(graphs)
        yield _svm_case(f"orbits of {count:,} graphs", data, orbits, folds)
        yield _svm_case(f"sizes of {count:,} graphs", data, sizes, folds)
    for count in (400, 4_000):
        yield from _molecule_cases(count)

"""What a chemist would try first: Morgan fingerprints, and a random forest on RDKit's descriptors."""

from collections.abc import Sequence

import numpy as np
from rdkit import rdBase
from rdkit.Chem import rdFingerprintGenerator
lazy from rdkit.Chem import Descriptors
lazy from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from gbs_runner.features.table import Block
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.molecules import to_molecule
from gbs_runner.learning.baselines import Contest, TaskOutcomes
from gbs_runner.learning.learner import make_learner, widened
from gbs_runner.learning.problem import Fold, Problem
from gbs_runner.learning.terms import Term
from gbs_runner.learning.validation import Outcome

RADIUS = 2
TREES = 100
_LARGEST = 1e30  # some descriptors overflow the single precision that trees work in


def morgan_counts(graphs: Sequence[Graph]) -> Block:
    """How often each atom environment occurs. They are not folded into a fixed length, so none collide."""
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=RADIUS)
    rows = [
        sorted(generator.GetSparseCountFingerprint(to_molecule(own)).GetNonzeroElements().items()) for own in graphs
    ]
    keys, counts = zip(*(np.array(row, np.uint64).reshape(-1, 2).T for row in rows), strict=True)
    return Block.of_rows("morgan", keys, [own.astype(np.float32) for own in counts])


def morgan(contest: Contest) -> TaskOutcomes:
    return contest.on_kernels([[Term("morgan", morgan_counts(contest.dataset.graphs).values, "minmax")]])


def descriptors(contest: Contest) -> TaskOutcomes:
    graphs, executor = contest.dataset.graphs, contest.executor
    with rdBase.BlockLogs():
        rows = map(_described, graphs)
        table = np.array(contest.collect("Computing", len(graphs), rows))
    tasks = [(own, make_learner(contest.model, own, contest.usual_learner).balanced) for own in contest.problems]
    # The folds of all tasks go out together, so that no worker waits for the last fold of each.
    jobs = [(task, fold) for task, problem in enumerate(contest.problems) for fold in problem.folds]
    outcomes = iter(contest.collect("Cross-validating", len(jobs), executor.map(_forest, (table, tasks), jobs)))
    return [[next(outcomes) for _ in problem.folds] for problem in contest.problems]


def _described(graph: Graph) -> np.ndarray:
    """Every descriptor, with 0 for any that the molecule does not have."""
    values = np.array(list(Descriptors.CalcMolDescriptors(to_molecule(graph), missingVal=0).values()), float)
    return np.nan_to_num(values).clip(-_LARGEST, _LARGEST).astype(np.float32)


def _forest(shared: tuple[np.ndarray, list[tuple[Problem, bool]]], job: tuple[int, Fold]) -> Outcome:
    """Breiman's settings: a third of the descriptors at each split of a regression, and their root for classes."""
    (table, tasks), (task, fold) = shared, job
    problem, balanced = tasks[task]
    train, test, targets = (
        table[problem.graphs[fold.train]],
        table[problem.graphs[fold.test]],
        problem.targets[fold.train],
    )
    if problem.classes is None:
        forest = RandomForestRegressor(TREES, max_features=1 / 3, random_state=problem.seed)
        return Outcome(forest.fit(train, targets).predict(test))
    chances = RandomForestClassifier(TREES, random_state=problem.seed).fit(train, targets).predict_proba(test)
    if balanced:  # class weights barely move trees that are grown until they are pure
        chances /= np.unique(targets, return_counts=True)[1]
        chances /= chances.sum(axis=1, keepdims=True)
    return Outcome(widened(chances, problem, fold))

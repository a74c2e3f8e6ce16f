import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from gbs_runner.errors import InputError
from gbs_runner.graphs.load import load_dataset
from gbs_runner.learning.settings import EvaluationSettings
from gbs_runner.learning.splits import enough_scaffolds, make_problems
from tests.learning.problems import problem_of, problems_of

RINGS = [f"C1{'C' * size}{atom}1" for size in range(1, 7) for atom in "CNO"]
MOLECULES = [side + ring for ring in RINGS for side in ("", "C", "OC")] + ["C" * size + "O" for size in range(1, 25)]


def every_fold(problem):
    """The outer folds, their inner ones, and those of the saved model."""
    return [*problem.folds, *(fold for index in range(len(problem.folds) + 1) for fold in problem.inner(index))]


def assert_kept_together(problem, groups):
    for fold in every_fold(problem):
        assert len(fold.train) and len(fold.test)
        assert not set(groups[fold.train]) & set(groups[fold.test])


@given(st.lists(st.integers(5, 30), min_size=2, max_size=5), st.integers(2, 5))
def test_folds_are_stratified_partitions_that_keep_copies_together(sizes, folds):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    plain = problem_of(labels, folds=folds, repeats=1)
    assert sorted(np.concatenate([fold.test for fold in plain.folds])) == list(range(len(labels)))
    assert np.ptp([np.bincount(labels[fold.test]) for fold in plain.folds], axis=0).max() <= 1
    for index, fold in enumerate(plain.folds):
        assert sorted(np.concatenate([own.test for own in plain.inner(index)])) == list(fold.train)
    copies = np.arange(len(labels)).repeat(2)
    assert_kept_together(problem_of(labels.repeat(2), copies=copies, folds=folds, repeats=2), copies)


def test_a_scaffold_stays_in_one_fold_and_molecules_with_no_ring_do_not():
    dataset = load_dataset(MOLECULES, labels=np.arange(len(MOLECULES)) % 2)
    settings = EvaluationSettings(split="scaffold", folds=4, inner_folds=3)
    (problem,) = make_problems(dataset, settings, 0, np.arange(len(dataset)))
    assert_kept_together(problem, np.array([MurckoScaffoldSmiles(own) or own for own in MOLECULES]))
    assert all((fold.test >= 3 * len(RINGS)).any() for fold in problem.folds)
    assert np.ptp([len(fold.test) for fold in problem.folds]) <= 3


def test_scaffolds_are_enough_when_each_fold_gets_several():
    dataset = load_dataset(MOLECULES, labels=np.linspace(0, 1, len(MOLECULES)))
    copies = np.arange(len(dataset))
    assert enough_scaffolds(dataset, copies, EvaluationSettings(folds=5))
    assert not enough_scaffolds(dataset, copies, EvaluationSettings(folds=10))


def test_empty_groups_are_groups_of_their_own_and_copies_link_groups(tmp_path):
    families = ["a", "a", "b", "b", "c", "c", *[""] * 12]
    rows = [f"{'C' * size}N,{size / 7},{family}" for size, family in enumerate(families, 1)]
    (tmp_path / "amines.csv").write_text("\n".join(["smiles,value,family", *rows]))
    dataset = load_dataset(tmp_path / "amines.csv", label="value", group="family")
    copies = np.array([0, 1, 1, *range(3, 18)])
    (problem,) = make_problems(dataset, EvaluationSettings(folds=3, repeats=2), 0, copies)
    assert sorted(np.unique(problem.groups, return_counts=True)[1]) == [1] * 12 + [2, 4]
    assert_kept_together(problem, np.array([0, 0, 0, 0, 1, 1, *range(2, 14)]))


@pytest.mark.parametrize("settings", [{"split": "scaffold"}, {"baselines": ["morgan"]}])
def test_what_needs_molecules_says_so(settings):
    with pytest.raises(InputError, match="needs molecules"):
        problem_of([0, 1] * 20, **settings)


def test_a_missing_label_drops_a_graph_from_that_task_alone():
    rng = np.random.default_rng(0)
    full = np.arange(120) % 2.0
    rare = np.where(rng.random(120) < 0.5, np.nan, rng.random(120) < 0.15)
    first, second = problems_of({"full": full, "rare": rare}, folds=4, repeats=1)
    assert len(first.graphs) == 120 and np.array_equal(second.graphs, np.flatnonzero(~np.isnan(rare)))
    assert first.metric == second.metric == "roc_auc"
    for ours, theirs in zip(first.folds, second.folds, strict=True):
        assert set(second.graphs[theirs.test]) == set(ours.test) & set(second.graphs)
        assert set(rare[second.graphs[theirs.test]]) == {0, 1}


def test_a_given_split_is_kept_whatever_its_words():
    problem = problem_of([0, 1] * 10, given=["Training"] * 12 + ["val"] * 4 + ["TEST"] * 4)
    ((_, _, train, test),), ((_, _, fitted, valid),) = problem.folds, problem.inner(0)
    assert [list(own) for own in (train, fitted, problem.training)] == [list(range(12))] * 3
    assert (list(valid), list(test)) == ([12, 13, 14, 15], [16, 17, 18, 19])
    assert "12 train graphs" in problem.fitted_on and "4 valid graphs chose" in problem.fitted_on


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        (["common"] * 30 + ["rare"] * 4, {}, r"Class 'rare' has 4 graphs.*evaluation\.folds"),
        ([1, 2, 3] * 12 + [5], {}, "evaluation.task: regression"),
        ([1] * 30, {}, "is '1' for every graph"),
        (["a", "b"] * 15, {"task": "regression"}, "a regression needs numbers"),
        ([0, 1] * 15, {"task": "classification", "metric": "mae"}, "takes accuracy"),
        ([0, 1] * 15, {"given": ["train", "tset"] * 15}, "tset.*Use train and test"),
        ([0, 1] * 15, {"given": ["train", "test"] * 15}, "for every training graph"),
    ],
)
def test_labels_that_cannot_be_scored_are_named(labels, settings, message):
    with pytest.raises(InputError, match=message):
        problem_of(labels, **settings)


def test_imbalance_and_numbers_choose_the_metric():
    assert problem_of([0] * 20 + [1] * 15).metric == "accuracy"
    assert problem_of([0] * 50 + [1] * 15).metric == "balanced_accuracy"
    assert problem_of(np.linspace(0, 1, 40)).metric == "rmse"

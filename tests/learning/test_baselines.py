import numpy as np
import pytest
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

from gbs_runner.graphs.load import load_dataset
from gbs_runner.learning import baselines
from gbs_runner.learning.molecule_baselines import morgan_counts
from gbs_runner.learning.settings import EvaluationSettings, ModelSettings
from gbs_runner.learning.similarity import similarity
from gbs_runner.learning.splits import make_problems
from gbs_runner.learning.validation import Outcome
from tests.learning.problems import INLINE

CHAINS = ["C" * size + end for size in range(1, 16) for end in "NO"]
SIZES, ALCOHOLS = np.arange(30) // 2, np.arange(30) % 2


def scored(labels, **settings):
    """The baselines' scores on the chains, against a learner that is always right."""
    dataset, evaluation = load_dataset(CHAINS, labels=labels), EvaluationSettings(folds=3, repeats=1, **settings)
    (problem,) = make_problems(dataset, evaluation, 0, np.arange(30))
    answers = problem.targets if problem.classes is None else np.eye(2)[problem.targets]
    right = [[Outcome(answers[fold.test]) for fold in problem.folds]]
    found = baselines.score_baselines(
        dataset, [problem], right, ModelSettings(), evaluation, 0, control=None, executor=INLINE
    )
    return {name: own.mean for name, own in found.items()}


def test_morgans_kernel_is_rdkits_tanimoto_similarity_of_counts():
    smiles = ["CC(=O)Oc1ccccc1C(=O)O", "Cn1cnc2c1c(=O)n(C)c(=O)n2C", "c1cc[nH]c1", "[Na+].[O-]c1ccccc1", "C", "CCCCCC"]
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2)
    prints = [generator.GetSparseCountFingerprint(Chem.MolFromSmiles(own)) for own in smiles]
    expected = [DataStructs.BulkTanimotoSimilarity(own, prints) for own in prints]
    np.testing.assert_allclose(similarity([morgan_counts(load_dataset(smiles).graphs)]), expected, atol=1e-9)


def test_only_the_baselines_that_see_atoms_tell_alcohols_from_amines():
    found = scored(ALCOHOLS, baselines=["morgan", "descriptors", "wl", "wl_minmax"])
    assert found.pop("majority").mean == 0.5 and found.pop("size").mean <= 0.5
    assert all(own.mean > 0.9 and own.p_value > 0.05 for own in found.values())


@pytest.mark.parametrize("many", [False, True])
def test_size_predicts_what_follows_size(many, monkeypatch):
    if many:
        monkeypatch.setattr(baselines, "SIZE_SVM_GRAPHS", 0)
        monkeypatch.setattr(baselines, "_SIZE_LANDMARKS", 20)
    found = scored(SIZES + 0.5, baselines=["descriptors"])
    assert found["majority"].mean == pytest.approx(SIZES.std(), rel=0.05)
    assert found["size"].mean < 0.4 and found["descriptors"].mean < 1


def test_a_baseline_out_of_time_leaves_the_others():
    found = scored(ALCOHOLS, baselines=["descriptors", "graphlet"], baseline_seconds=1e-9)
    assert [own.status for own in found.values()] == [None, None, "out of time", "out of time"]

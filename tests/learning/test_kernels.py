import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel
from sklearn.preprocessing import StandardScaler

from gbs_runner.errors import InputError
from gbs_runner.features.table import Block
from gbs_runner.learning.kernels import Kernel, Term, make_terms
from gbs_runner.learning.similarity import similarity
from gbs_runner.learning.terms import summed_diagonal, summed_gram


def minmax(values):
    low, high = (bound(values[:, None], values).sum(axis=2) for bound in (np.minimum, np.maximum))
    return np.divide(low, high, out=np.ones_like(low), where=high > 0)


def counts(graphs):
    """Some columns that most graphs have, and many that few do."""
    return np.random.default_rng(0).poisson(np.geomspace(2, 0.01, 40), (graphs, 40)).astype(float)


@given(arrays(np.float64, (40, 9), elements=st.sampled_from([0, 0.25, 1, 7]), fill=st.just(0)), st.integers(1, 40))
def test_the_sparse_kernels_are_their_definitions(values, split):
    empty = ~values.any(axis=1)
    cosine = cosine_similarity(values) + np.outer(empty, empty)
    kernels = {"minmax": minmax(values), "linear": cosine, "rbf": np.exp(2 * cosine - 2), "dot": values @ values.T}
    rows, support = sparse.csr_array(values), np.arange(split)
    for kind, expected in kernels.items():
        term = Term("x", rows, kind, weight=0.5).fit(support, support)
        np.testing.assert_allclose(summed_gram([term], [rows]), expected[:, :split] / 2, atol=1e-12)
        np.testing.assert_allclose(summed_diagonal([term], [rows]), expected.diagonal() / 2, atol=1e-12)


def test_a_fold_gets_the_sum_of_fixed_terms_and_of_those_fitted_on_its_training_graphs():
    fragments, dense = counts(300), np.random.default_rng(1).normal(5, [1, 100, 0], (300, 3))
    kernel = Kernel([Term("a", sparse.csr_array(fragments), "minmax", weight=2), Term("b", dense, "rbf")])
    train, test = np.arange(0, 300, 2), np.arange(1, 300, 2)
    scaled = StandardScaler().fit(dense[train]).transform(dense)
    expected = 2 * minmax(fragments) + rbf_kernel(scaled, gamma=1 / (3 * scaled[train].var()))
    for grams in (kernel.grams(train, test), kernel.fixed_on(train).grams(train, test)):
        np.testing.assert_allclose(grams.train, expected[np.ix_(train, train)], atol=1e-12)
        np.testing.assert_allclose(grams.test, expected[np.ix_(test, train)], atol=1e-12)


def test_landmarks_give_nystroms_approximation():
    values = counts(100)
    kernel, full = Kernel([Term("x", sparse.csr_array(values), "minmax")], landmarks=30), minmax(values)
    across, everything = full[:, kernel.landmarks], np.arange(100)
    expected = across @ np.linalg.solve(across[kernel.landmarks], across.T)
    np.testing.assert_allclose(kernel.grams(everything, everything[:0]).train, expected, atol=1e-5)
    weights = np.random.default_rng(0).normal(size=(100, 2))
    np.testing.assert_allclose(
        across @ kernel.on_support(weights, everything, everything), expected @ weights, atol=1e-4
    )


def test_min_max_refuses_values_of_both_signs():
    with pytest.raises(InputError, match=r"cumulants have both.*model\.kernel: rbf"):
        make_terms([Block("cumulants", np.array([[1.0], [-1.0]]), np.arange(1))], "minmax")


def test_a_pairs_similarity_is_its_own_and_copies_get_1():
    values = counts(8) * np.resize([1, -1, 1], (8, 40))
    values[7] = values[0]
    blocks = [Block("x", values, np.arange(40))]
    whole = similarity(blocks)
    assert whole[0, 7] == 1 and 0 < whole[1, 4] < 1
    assert similarity([Block("x", values[[1, 4]], np.arange(40))])[0, 1] == whole[1, 4]
    assert similarity(blocks, copies=np.array([0, 1, 2, 3, 1, 5, 6, 0]))[1, 4] == 1

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gbs_runner.optics.shots import Shots


@given(
    arrays(np.int32, st.tuples(st.integers(0, 12), st.just(4)), elements=st.integers(0, 3)), st.permutations(range(4))
)
def test_sparse_shots_behave_as_the_dense_array(counts, order):
    shots = Shots.from_dense(counts)
    assert np.array_equal(shots.in_order(order).to_dense(), counts[:, order])
    assert np.array_equal(shots.saturated(2).to_dense(), counts.clip(max=2))
    for total in range(13):
        assert np.array_equal(shots.with_total(total).to_dense(), counts[counts.sum(axis=1) == total])

import functools
import itertools
import zlib

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats
from thewalrus import quantum, symplectic

from gbs_runner.optics import signs
from gbs_runner.optics.chain_sampler import ChainSampler
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.narrow_clusters import judge_narrow, new_tree, new_weights
from gbs_runner.optics.noise import Noise
from gbs_runner.optics.sampling import make_sampler
from gbs_runner.optics.shots import Shots
from gbs_runner.optics.signed_sampler import SignedSampler
from gbs_runner.optics.state import GaussianState
from gbs_runner.optics.streams import fill_normal
from gbs_runner.optics.walk_sampler import WalkSampler
from tests.optics.references import (
    LOOPED,
    PAW,
    SHOTS,
    SIGNED,
    WEIGHTED,
    assert_fits,
    assert_follows,
    assert_moments,
    reference_moments,
    scaled,
)

POSITIVE = {
    "plain": (scaled(PAW, 0.7), 0.0),
    "weighted": (scaled(WEIGHTED, 0.7), 0.0),
    "self-loops": (scaled(LOOPED, 0.7), 0.0),
    "displaced": (scaled(PAW, 0.7), 0.4),
    "negative displacement": (scaled(PAW, 0.7), -0.4),
}
GENERAL = {
    "signed": (scaled(SIGNED, 0.7), 0.0),
    "signed, displaced": (scaled(SIGNED, 0.6), 0.4),
    "a negative loop weight": (scaled(PAW, 0.8), 0.4),
    "displaced mode by mode": (scaled(WEIGHTED, 0.5), np.array([0.5, -0.2, 0, 0.4])),
}


def chain(state):
    return ChainSampler(state, np.zeros(state.modes))


def signed(state):
    return SignedSampler(state, *signs.envelope(state))


def draw(source, stream, shots):
    return source.draw(stream, np.arange(shots, dtype=np.uint64))


@pytest.mark.parametrize(
    ("kind", "case"),
    [*itertools.product([WalkSampler, chain], POSITIVE), *itertools.product([signed, chain], GENERAL)],
)
def test_patterns_and_clicks_follow_thewalrus(kind, case):
    matrix, displacement = (POSITIVE | GENERAL)[case]
    shots = draw(kind(GaussianState(matrix, np.full(4, displacement))), 1, SHOTS)
    means, covariance = reference_moments(matrix, displacement)
    assert_follows(shots.to_dense(), means, covariance)

    def dark(modes):
        reduced = quantum.reduced_gaussian(means, covariance, modes) if modes else None
        return quantum.density_matrix_element(*reduced, [0] * len(modes), [0] * len(modes)).real if modes else 1.0

    patterns = list(itertools.product((0, 1), repeat=4))
    none_outside = np.array([dark([mode for mode in range(4) if not lit[mode]]) for lit in patterns]).reshape((2,) * 4)
    for axis in range(4):  # inclusion and exclusion
        none_outside = np.diff(none_outside, axis=axis, prepend=0)
    clicks = shots.thresholded().to_dense() @ [8, 4, 2, 1]
    assert_fits(np.bincount(clicks, minlength=16), none_outside.ravel(), SHOTS)


@pytest.mark.parametrize("thermal", [0.0, 0.3])
def test_complex_and_mixed_states_follow_thewalrus(thermal):
    unitary = stats.unitary_group.rvs(3, random_state=2)
    gates = symplectic.interferometer(unitary) @ symplectic.squeezing(np.array([0.7, 0.4, 0.4]), np.array([0.3, 2, 1]))
    covariance = gates @ np.diag(np.tile([1 + thermal, 1, 1 + 2 * thermal], 2)) @ gates.T
    means = np.array([0.5, -0.3, 0.0, 0.8, 0.1, -0.6])
    state = GaussianState.from_covariance(covariance, means)
    assert (state.noise is None) == (thermal == 0)
    assert np.allclose(state.moments()[0], covariance)
    assert_follows(make_sampler(state, SHOTS).draw(3, 0, SHOTS).to_dense(), means, covariance, cutoff=6)


def test_heavy_loss_is_taken_into_the_state():
    block = stats.ortho_group.rvs(4, random_state=0)
    matrix = np.tanh(1) * np.block([[0 * block, block], [block.T, 0 * block]])
    sampler = make_sampler(GaussianState(matrix, np.zeros(8)), SHOTS, Noise(0.85))
    assert not sampler.loss.any()
    assert_moments(sampler.draw(1, 0, SHOTS).to_dense(), *reference_moments(matrix, loss=0.85))


@pytest.mark.parametrize("kind", [WalkSampler, chain])
def test_one_bright_edge_has_a_geometric_tail(kind):
    matrix = np.sqrt(0.75) * np.array([[0, 1], [1, 0.0]])  # 6 mean photons
    counts = draw(kind(GaussianState(matrix, np.zeros(2))), 5, SHOTS).to_dense()
    assert (counts[:, 0] == counts[:, 1]).all()
    assert (counts[:, 0] >= 5).mean() == pytest.approx(0.237, abs=0.004)
    assert_fits(np.bincount(counts[:, 0], minlength=80)[:80], 0.25 * 0.75 ** np.arange(80), SHOTS)


@pytest.mark.parametrize(
    ("graph", "fraction", "displacement"),
    [(nx.ladder_graph(7), 0.9, 0.3), (nx.balanced_tree(2, 3), 0.93, 0.25), (nx.complete_graph(3), 0.96, 2.0)],
)
def test_bright_clusters_keep_their_moments(graph, fraction, displacement):
    matrix = nx.to_numpy_array(graph)
    matrix[0, 1] = matrix[1, 0] = -1
    matrix[2, 2] = 0.4
    matrix = scaled(matrix, fraction)
    counts = draw(chain(GaussianState(matrix, np.full(len(matrix), displacement))), 2, 30_000).to_dense()
    assert_moments(counts, *reference_moments(matrix, displacement))


@pytest.mark.parametrize(
    ("graph", "fraction", "displacement"),
    [(nx.hexagonal_lattice_graph(2, 2), 0.9, 0.25), (nx.gnm_random_graph(12, 24, seed=1), 0.8, 0.0)],
)
def test_rejection_keeps_the_moments_of_bright_clusters(graph, fraction, displacement):
    matrix = scaled(nx.to_numpy_array(graph), fraction)
    first, second = np.argwhere(matrix)[0]
    matrix[first, second] = matrix[second, first] = matrix[first, second] * (1 if displacement else -1)
    state = GaussianState(matrix, np.full(len(matrix), displacement))
    assert signs.envelope(state)[1] < 0.97
    assert_moments(draw(signed(state), 2, 200_000).to_dense(), *reference_moments(matrix, displacement))


def test_rejection_is_exact_for_shots_of_over_64_clicks():
    matrix = linalg.block_diag(*[np.zeros((1, 1))] * 70, scaled(SIGNED, 0.6))
    displacement = np.append(np.full(70, 1.5), np.full(4, 0.4))
    shots = draw(signed(GaussianState(matrix, displacement)), 1, 50_000)
    assert 0.2 < (np.diff(shots.starts) > 64).mean() < 0.8
    assert_follows(shots.to_dense()[:, 70:], *reference_moments(scaled(SIGNED, 0.6), 0.4))


@pytest.mark.parametrize(
    ("graph", "scale", "displacement", "loss", "checksum"),
    [
        (nx.petersen_graph(), 0.3, 0.0, 0.0, 3218855577),
        (nx.lollipop_graph(4, 3), 0.2, 0.3, 0.4, 2112988196),
        (nx.complete_graph(70), 0.01, 0.0, 0.0, 1926513413),
    ],
)
def test_seeded_walks_are_those_that_stores_of_format_1_hold(graph, scale, displacement, loss, checksum):
    state = GaussianState(scale * nx.to_numpy_array(graph), np.full(len(graph), displacement))
    counts = make_sampler(state, 1, Noise(loss)).draw(7, 100, 2000).to_dense()
    assert zlib.crc32(counts.astype("<i4").tobytes()) == checksum


def test_a_graph_too_large_for_alias_tables_keeps_its_moments():
    matrix = scaled(nx.to_numpy_array(nx.gnp_random_graph(130, 0.2, seed=1)), 0.5) + 0.02 * np.eye(130)
    sampler = WalkSampler(GaussianState(matrix, np.full(130, 0.2)))
    assert sampler._tables[-1] is None
    assert_moments(draw(sampler, 1, 100_000).to_dense(), *reference_moments(matrix, 0.2))


def test_shots_longer_than_the_first_buffer_stay_whole():
    counts = draw(WalkSampler(GaussianState(0.9998 * (1 - np.eye(2)), np.zeros(2))), 1, 1500).to_dense()
    assert (counts[:, 0] == counts[:, 1]).all()
    assert stats.kstest(counts[:, 0] + 0.5, stats.expon(scale=-1 / np.log(0.9998**2)).cdf).pvalue > 1e-3


@given(
    st.integers(0, 2**64 - 1),
    st.integers(0, 700),
    st.sampled_from([*POSITIVE.values(), *GENERAL.values(), (scaled(SIGNED, 0.9), 1.0)]),
    st.sampled_from([Noise(), Noise(0.3), Noise((0.1, 0.9, 0, 0.5), 0.2, 2)]),
    st.sampled_from([None, 4]),
)
def test_a_shot_does_not_depend_on_its_batch(stream, cut, case, noise, photons):
    state = GaussianState(case[0], np.full(4, case[1]))
    sampler = make_sampler(state, 1, noise, photons)
    pieces = Shots.join([sampler.draw(stream, 0, cut), sampler.draw(stream, cut, 700 - cut)])
    assert np.array_equal(pieces.to_dense(), make_sampler(state, 700, noise, photons).draw(stream, 0, 700).to_dense())


def test_long_runs_absorb_rounding():
    sampler = chain(GaussianState(0.45 * (1 - np.eye(3)), np.zeros(3)))
    for seed in range(20):
        assert (draw(sampler, seed, 20_000).totals() % 2 == 0).all()


def chosen(matrix, displacement=0.0):
    return type(make_sampler(GaussianState(matrix, np.full(len(matrix), displacement)), 10).source)


def test_the_sampler_is_chosen_by_the_signs():
    assert chosen(scaled(PAW, 0.6), 0.3) is WalkSampler
    assert chosen(-scaled(LOOPED, 0.6)) is WalkSampler
    assert chosen(scaled(PAW, 0.8), 0.3) is SignedSampler  # c · degree > 1 makes a loop weight negative
    assert chosen(scaled(SIGNED, 0.6)) is SignedSampler
    assert chosen(scaled(linalg.hadamard(4), 0.6)) is ChainSampler  # |B| is past the limit
    recovered = GaussianState.from_covariance(*reversed(reference_moments(scaled(PAW, 0.9))))
    assert type(make_sampler(recovered, 10).source) is WalkSampler


@given(st.lists(st.sampled_from([-1.0, 1.0]), min_size=8, max_size=8), st.sampled_from([0.0, 0.3]))
def test_flipping_the_signs_of_nodes_changes_no_shot(flips, displacement):
    matrix, flips = linalg.block_diag(scaled(LOOPED, 0.5), scaled(PAW, 0.5)), np.array(flips)
    amplitudes = np.repeat([0, displacement], 4)
    plain, flipped = (
        GaussianState(matrix, amplitudes),
        GaussianState(np.outer(flips, flips) * matrix, flips * amplitudes),
    )
    assert np.array_equal(*(make_sampler(state, 1).draw(1, 0, 200).to_dense() for state in (plain, flipped)))


def loop_hafnian(matrix, loops, pattern):
    """By its definition: the first photon is alone, or paired with one of the others."""

    @functools.cache
    def summed(photons):
        if not photons:
            return 1.0
        first, rest = photons[0], photons[1:]
        pairs = (matrix[first, other] * summed(rest[:at] + rest[at + 1 :]) for at, other in enumerate(rest))
        return loops[first] * summed(rest) + sum(pairs)

    return summed(tuple(np.repeat(range(len(pattern)), pattern).tolist()))


@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_both_ways_to_judge_a_proposal_give_the_ratio_of_hafnians(seed, displaced, looped):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.uniform(-0.15, 0.15, (7, 7)) * (rng.random((7, 7)) < 0.5), 0 if looped else 1)
    state = GaussianState(upper + upper.T, rng.normal(size=7) * displaced)
    loops, pattern = state.loop_weights, rng.integers(0, 4, 7)
    while not displaced and abs(loop_hafnian(abs(state.matrix), abs(loops), pattern)) < 1e-14:
        pattern[rng.choice(np.flatnonzero(pattern))] -= 1
    unsigned = loop_hafnian(abs(state.matrix), abs(loops), pattern)
    expected = abs(loop_hafnian(state.matrix, loops, pattern) / unsigned) ** 2

    shots = Shots.from_dense(pattern[None])
    arrays, by_table, by_tree = (shots.starts, shots.clicked, shots.counts), np.full(1, 1e-30), np.full(1, 1e-30)
    SignedSampler(state, GaussianState(np.zeros((7, 7)), np.zeros(7)), 1)._judge(arrays, np.zeros(1, int), by_table)
    assert 1e-30 / by_table[0] == pytest.approx(expected, rel=1e-6, abs=1e-9)
    weights = new_weights(state)
    is_too_wide = judge_narrow(*arrays, weights, new_tree(weights), by_tree, np.empty(1, int))
    assert is_too_wide or 1e-30 / by_tree[0] == pytest.approx(expected, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("kind", [chain, signed])
def test_a_shot_past_the_work_limit_is_an_error(kind):
    sampler = kind(GaussianState(np.array([[-0.001, 0.998], [0.998, 0.001]]), np.zeros(2)))
    with pytest.raises(LimitError, match="work limit"):
        draw(sampler, 0, 1000)


def test_normal_numbers_are_normal():
    normals = np.empty((500_000, 8))
    fill_normal(normals, np.uint64(7), np.arange(len(normals), dtype=np.uint64))
    edges = np.linspace(-5, 5, 201)
    assert_fits(np.histogram(normals, edges)[0], np.diff(stats.norm.cdf(edges)), normals.size)
    assert np.abs(np.corrcoef(np.hstack([normals[1:], normals[:-1]]).T) - np.eye(16)).max() < 0.007

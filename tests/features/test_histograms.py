from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import gbs_runner as gbs
from gbs_runner.features.histograms import shots_needed
from gbs_runner.features.kind import FeatureKind
from gbs_runner.features.orbits import orbit_name
from gbs_runner.optics.shots import Shots

COUNTS = arrays(
    np.int32, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.sampled_from([0, 0, 0, 1, 1, 2, 3, 40])
)


def plain_bin(shot, kind, most):
    clicks = sorted(filter(None, shot), reverse=True)
    if kind == "clicks":
        return f"{len(clicks)} clicks" if len(clicks) <= most else "overflow"
    if sum(clicks) > most or (kind == "events" and max(shot) > 2):
        return "overflow"
    return orbit_name(clicks) if kind == "orbits" else f"{sum(clicks)} photons"


@given(COUNTS, st.sampled_from(["orbits", "events", "clicks"]), st.integers(1, 9))
def test_histograms_match_counting_by_hand(counts, kind, most):
    own = FeatureKind.of({"kind": kind, "max_photons": most, "max_per_mode": 2 if kind == "events" else None})
    (block,) = own.from_counts(None, [own.count(None, Shots.from_dense(counts))]).blocks
    expected = Counter(plain_bin(shot, kind, most) for shot in counts.tolist())
    assert block.values[0].tolist() == [expected[name] / len(counts) for name in block.columns]


def test_the_shot_bound_is_the_papers():
    assert shots_needed(67, 0.05, 0.05) == 39_550


@pytest.mark.parametrize("kind", ["orbits", "events"])
@pytest.mark.parametrize("physics", [{}, {"displacement": 0.25, "loss": 0.3}])
def test_sampled_histograms_meet_the_bound_around_exact_ones(kind, physics):
    graphs = gbs.load_dataset("MUTAG").graphs[:40]
    exact = gbs.GBSFeatures(kind=kind, **physics).fit_transform(graphs)
    shots = shots_needed(exact.shape[1], 0.05, 0.05)
    errors = np.abs(gbs.GBSFeatures(kind=kind, shots=shots, **physics).fit_transform(graphs) - exact).sum(axis=1)
    assert errors.min() > 0 and (errors > 0.05).mean() <= 0.05


def test_orbits_separate_graphs_that_events_cannot():
    graphs = [nx.cycle_graph(4), nx.star_graph(3)]
    events, orbits = (
        gbs.GBSFeatures(4, kind=kind, mean_photons=2).fit_transform(graphs) for kind in ("events", "orbits")
    )
    assert np.allclose(*events) and not np.allclose(*orbits)


def test_large_bright_graphs_keep_useful_features():
    graphs = [nx.cycle_graph(3000), nx.circular_ladder_graph(1500)]
    rows = gbs.GBSFeatures(4).fit_transform(graphs)[:, :-1]
    assert np.allclose(rows.sum(axis=1), 1) and not np.allclose(*rows, rtol=1e-2, atol=0)

"""`gbs.diagnose` on true samples and on faulty ones. benchmarks/verdicts.py does the same with many more."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse, stats

import gbs_runner as gbs
from benchmarks import verdicts
from gbs_runner.api.diagnosis import subject_of
from gbs_runner.errors import InputError
from gbs_runner.lab.diagnosis.samples import diagnose_counts
from gbs_runner.optics.diagnosis.examination import Procedure

KITE = nx.to_numpy_array(nx.krackhardt_kite_graph())
SCALE = 0.18
DETECTORS = ["pnr", "threshold"]


def kite(shots=10_000, scale=SCALE, loss=0.5, seed=1, **settings):
    return gbs.sample(KITE, shots, scale=scale, loss=loss, seed=seed, **settings)


def diagnosed(counts, **settings):
    return gbs.diagnose(counts, KITE, scale=SCALE, **settings)


def said(report):
    return " ".join(report["findings"])


def test_true_samples_have_uniform_p_values():
    graph, p_values = nx.bull_graph(), []
    for seed in range(40):
        known = {"scale": 0.3, "detector": DETECTORS[seed % 2], "displacement": 0.2 * (seed % 3 == 0)}
        counts = gbs.sample(graph, 1500, loss=0.5, dark_counts=0.02 * (seed % 5 < 2), seed=seed, **known)
        p_values.append(gbs.diagnose(counts, graph, **known)["p_value"])
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    assert sum(p_value <= 0.05 for p_value in p_values) <= 5


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize("fault", verdicts.FAULTS)
def test_each_fault_is_rejected_and_its_cause_named(fault, detector):
    if (fault, detector) == ("coin flips", "pnr"):
        assert "set detector to threshold" in said(verdicts.faulty(verdicts.coin_flips, "pnr", 7))
        return
    report = verdicts.faulty(verdicts.FAULTS[fault], detector, 7)
    assert report["verdict"] == "inconsistent" and verdicts.names_the_cause(report, fault)


@pytest.mark.parametrize("detector", DETECTORS)
def test_the_noise_is_fitted_mode_by_mode_and_the_model_beats_every_rival(detector):
    loss = np.linspace(0.3, 0.7, 10)
    report = diagnosed(kite(100_000, loss=loss, dark_counts=0.03, detector=detector), detector=detector)
    assert report["verdict"] == "consistent" and not report["modes_at_fault"]
    np.testing.assert_allclose(report["transmissions"], 1 - loss, atol=0.07)
    np.testing.assert_allclose(report["dark_counts"], 0.03, atol=0.004)
    assert {name: rival["preferred"] for name, rival in report["rivals"].items()} == dict.fromkeys(
        verdicts.RIVALS, "model"
    )


def test_few_shots_cannot_tell_the_rivals_and_say_how_many_would():
    report = diagnosed(kite(100))
    assert report["rivals"]["squashed"]["preferred"] == "undecided" and "too few shots" in said(report)
    enough = 2 * report["rivals"]["squashed"]["shots_needed"]
    assert diagnosed(kite(enough))["rivals"]["squashed"]["preferred"] == "model"


@pytest.mark.parametrize("detector", DETECTORS)
def test_swapped_modes_are_named(detector):
    report = diagnosed(kite(detector=detector)[:, [0, 1, 7, 3, 4, 5, 6, 2, 8, 9]], detector=detector)
    assert (report["verdict"], report["swaps"], report["modes_at_fault"]) == ("inconsistent", [(2, 7)], [2, 7])
    np.testing.assert_allclose(report["transmissions"], 0.5, atol=0.15)


def test_two_swaps_are_both_found():
    report = diagnosed(kite(30_000)[:, [8, 1, 7, 3, 4, 5, 6, 2, 0, 9]])
    assert sorted(report["swaps"]) == [(0, 8), (2, 7)]


def test_a_detector_that_counts_twice_is_named():
    counts = kite(30_000)
    counts[:, 4] += np.random.default_rng(0).binomial(counts[:, 4], 0.3)
    report = diagnosed(counts)
    assert (report["verdict"], report["modes_at_fault"], report["swaps"]) == ("inconsistent", [4], [])


def test_a_dead_detector_is_named_though_loss_explains_it():
    assert "transmission of mode 3 is below a quarter" in said(diagnosed(kite() * (np.arange(10) != 3)))


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_transmission_above_one_is_inconsistent(detector):
    counts = gbs.sample(nx.path_graph(2), 10_000, scale=0.45, detector=detector, seed=1)
    report = gbs.diagnose(counts, nx.path_graph(2), scale=0.4, detector=detector)
    assert report["verdict"] == "inconsistent" and "transmission is above 1" in said(report)
    assert min(report["transmissions"]) > 1.05 and report["fitted_device"]["loss"] == [0, 0]


def test_shots_that_a_cutoff_dropped_are_reported_as_a_cut_and_not_as_loss():
    counts = gbs.sample(nx.complete_graph(4), 6000, mean_photons=4, seed=1)
    report = gbs.diagnose(counts[counts.max(axis=1) <= 5], nx.complete_graph(4), mean_photons=4)
    assert report["verdict"] == "inconsistent" and "cut at 5 photons a mode" in report["findings"][0]
    assert not report["cut"]["saturates"] and min(report["transmissions"]) > 0.98


def test_a_cut_of_the_far_tail_leaves_the_fit_and_the_rivals_alone():
    counts = gbs.sample(nx.path_graph(2), 400_000, scale=0.8, loss=[0.5, 0.7], seed=1)
    report = gbs.diagnose(counts[counts.max(axis=1) <= 10], nx.path_graph(2), scale=0.8)
    assert (report["verdict"], report["cut"]["count"]) == ("inconsistent", 10) and "too few to move" in said(report)
    np.testing.assert_allclose(report["transmissions"], [0.5, 0.3], atol=0.01)
    assert report["rivals"]["squashed"]["preferred"] == "model"


def test_a_limit_on_the_total_is_reported_as_a_cut():
    counts = kite()
    report = diagnosed(counts[counts.sum(axis=1) <= 6])
    assert (report["verdict"], report["cut"]["of"], report["cut"]["count"]) == ("inconsistent", "shot", 6)
    np.testing.assert_allclose(report["transmissions"], 0.5, atol=0.04)


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize(("least", "most"), [(1, 99), (4, 4)])
def test_samples_that_were_selected_by_their_total_are_said_to_be(least, most, detector):
    counts = kite(20_000, detector=detector)
    report = diagnosed(counts[(least <= counts.sum(axis=1)) & (counts.sum(axis=1) <= most)], detector=detector)
    assert report["verdict"] == "inconsistent" and "selected by their total" in report["findings"][0]
    assert not (report["modes_at_fault"] or report["swaps"] or report["rivals"])


def test_dark_counts_that_drown_the_light_pass_only_if_they_are_stated():
    counts = kite(2000, loss=0.9, dark_counts=0.3)
    assert "give dark_counts" in said(diagnosed(counts))
    assert diagnosed(counts, dark_counts=np.full(10, 0.3))["verdict"] == "consistent"


def test_saturation_is_found_and_is_no_fault():
    report = diagnosed(kite(max_count=2))
    assert (report["verdict"], report["fitted_device"]["max_count"]) == ("consistent", 2)
    np.testing.assert_allclose(report["transmissions"], 0.5, atol=0.1)


def test_node_weights_and_a_displacement_for_each_mode_are_part_of_the_state():
    state = {"scale": 0.3, "node_weights": [1, 0.5, 1.2, 1, 0.7], "displacement": [0.3, 0, 0.1, 0, 0.2]}
    counts = gbs.sample(nx.cycle_graph(5), 20_000, loss=0.3, seed=1, **state)
    assert gbs.diagnose(counts, nx.cycle_graph(5), **state)["verdict"] == "consistent"
    assert gbs.diagnose(counts, nx.cycle_graph(5), **state | {"node_weights": None})["verdict"] == "inconsistent"


def test_every_form_of_the_samples_gives_one_report(tmp_path):
    counts = kite(500)
    np.savetxt(tmp_path / "counts.csv", counts, "%d", ",")
    expected = diagnosed(counts)
    for form in (counts.tolist(), counts.astype(float), sparse.csr_array(counts), tmp_path / "counts.csv"):
        assert diagnosed(form) == expected


@pytest.mark.parametrize(
    "counts",
    [np.eye(10, dtype=int)[:1], np.eye(10, dtype=int)[:2], np.ones((50, 10), int), np.full((3, 10), 1000)],
    ids=["one shot", "two shots", "constant", "blinding"],
)
def test_degenerate_samples_get_a_verdict(counts):
    report = diagnosed(counts)
    assert 0 < report["p_value"] <= 1 and report["findings"]
    assert len(counts) < 50 or report["verdict"] == "inconsistent"


@pytest.mark.parametrize(
    ("counts", "settings", "message"),
    [
        (np.ones((10, 30)), {}, r"shape \(10, 30\), and the state has 10 modes"),
        (np.zeros((5, 10)), {}, "holds no counts"),
        (np.zeros((0, 10)), {}, "holds no counts"),
        (np.full((5, 10), 0.5), {}, r"samples\[0, 0\] is 0.5"),
        (np.full((5, 10), np.nan), {}, "is nan"),
        (-np.ones((5, 10), int), {}, "is -1"),
        ([[1, 2], [3]], {}, "different lengths"),
        (np.full((5, 10), 2), {"detector": "threshold"}, "count of 2, and detector is threshold"),
        (np.full((5, 10), 4), {"max_count": 3}, "max_count is 3"),
        (np.ones((5, 10)), {"dark_counts": [0.1, 0.2]}, "2 values, for 10 modes"),
        (np.ones((5, 10)), {"level": 0}, "level"),
        (np.ones((5, 10)), {"mean_photons": 2}, "exactly one of scale and mean_photons"),
        (np.ones((5, 10)), {"covariance": np.eye(20)}, "as graph and covariance"),
        (np.ones((5, 10)), {"transfer": np.eye(10)}, "transfer means nothing with graph"),
    ],
)
def test_bad_input_is_refused_with_its_cause(counts, settings, message):
    with pytest.raises(InputError, match=message):
        diagnosed(counts, **settings)


def test_a_state_that_cannot_be_simulated_is_still_tested_by_its_moments():
    subject, counts, hurried = subject_of(graph=KITE, scale=SCALE), kite(20_000), Procedure(seconds=0)
    report = diagnose_counts(counts, subject, "pnr", hurried)
    assert (report.verdict, report.simulated_shots) == ("consistent", 0) and "too hard" in report.notes[0]
    assert diagnose_counts(counts[:, [0, 1, 7, 3, 4, 5, 6, 2, 8, 9]], subject, "pnr", hurried).swaps == [(2, 7)]

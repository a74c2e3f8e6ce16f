"""A new kind of feature is one class and one registration."""

import networkx as nx
import numpy as np
import pytest

import gbs_runner as gbs
from gbs_runner.features.histograms import Histogram
from gbs_runner.features.registry import KINDS
from gbs_runner.features.table import Tally
from tests.experiments import features_of, two_classes, write_experiment


class Brightest(Histogram):
    """The most photons in any one mode."""

    kind: str = "brightest"

    def columns(self):
        return {f"at most {count}": count for count in range(self.max_photons + 1)}

    def count(self, graph, shots):
        return [Tally.of_bins(np.bincount(shots.to_dense().max(axis=1).clip(max=self.max_photons + 1)))]


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(KINDS, "brightest", Brightest)


def test_it_is_planned_run_reported_and_predicted_with(cli, tmp_path):
    config = write_experiment(tmp_path, features={"kind": "brightest", "max_photons": 3})
    assert cli("plan", config, "--json")["shots"] == 12 * 500
    result = cli("run", config, "--json")
    assert features_of(result, "brightest").sum(axis=1) == pytest.approx(np.ones(12))
    graphs, labels = two_classes()
    predictions = gbs.predict(result["run"], graphs)["predictions"]
    assert [int(row["prediction"]) for row in predictions] == labels.tolist()


def test_it_is_a_transformer_with_the_right_values():
    """One edge is a two-mode squeezed state, with n photons in each mode at a chance of (1 - c²) c²ⁿ."""
    row = gbs.GBSFeatures(2, kind="brightest", scale=0.5, shots=50_000).fit_transform([nx.path_graph(2)])[0]
    assert row[:3] == pytest.approx(0.75 * 0.25 ** np.arange(3), abs=0.01)

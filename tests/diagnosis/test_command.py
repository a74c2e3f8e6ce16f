"""`gbs-runner diagnose`, of a file and of an experiment, and the files that it writes."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import yaml

import gbs_runner as gbs
from tests.browser import SELF_CONTAINED, in_chromium
from tests.experiments import two_classes, write_experiment

HOUSE = nx.to_numpy_array(nx.house_graph())
LOSS = [0.2, 0.3, 0.4, 0.5, 0.6]
OF_HOUSE = ["diagnose", "counts.csv", "--graph", "house.npy", "--scale", "0.3"]


def record(order=slice(None), shots=20_000, **noise):
    np.save("house.npy", HOUSE)
    counts = gbs.sample(HOUSE, shots, scale=0.3, loss=LOSS, seed=1, **noise)[:, order]
    np.savetxt("counts.csv", counts, "%d", ",")
    return counts


def test_the_fitted_block_simulates_the_lab(cli, tmp_path):
    counts = record(dark_counts=0.05, max_count=3)
    report = cli(*OF_HOUSE, "--json")
    block = yaml.safe_load(Path(report["device_file"]).read_text())["device"]
    assert (report["verdict"], block["max_count"]) == ("consistent", 3)
    config = write_experiment(tmp_path, [HOUSE], device=block, embedding={"scale": 0.3}, sampling={"shots": 20_000})
    cli("run", config, "--set=features.kind=clicks")
    simulated = cli("diagnose", config, "--json", "--no-report")
    assert simulated["verdict"] == "consistent"
    np.testing.assert_allclose(simulated["graphs"][0]["mode_means"], counts.mean(axis=0), atol=0.02)


def test_the_page_stands_alone_and_keeps_names_as_text(cli, tmp_path):
    record([0, 4, 2, 3, 1])
    nx.write_graphml(nx.relabel_nodes(nx.house_graph(), {1: "<script>x</script>"}), "house.graphml")
    assert "Swapping modes 1 (<script>x</script>) and 4" in cli(*OF_HOUSE, "--graph=house.graphml", "-o", "out")
    page = tmp_path / "out" / "diagnosis.html"
    assert "Inconsistent" in page.read_text(encoding="utf-8")
    for shown in in_chromium(page, tmp_path):
        assert shown == SELF_CONTAINED | {"title": "counts.csv", "drawn": 6}


def test_a_file_of_the_users_is_not_replaced(cli):
    record(shots=100)
    Path("device.yaml").write_text("mine")
    assert "device.yaml" in cli(*OF_HOUSE, "-o", ".", code=2)
    assert Path("device.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["counts.csv"], "Give one of graph"),
        (["counts.csv", "--graph=house.npy"], "exactly one of scale and mean_photons"),
        (["counts.csv", "--squeezing=0.5,0.5"], "the state has 2 modes"),
        (["counts.csv", "--squeezing=0.5", "--graphs=2"], "--graphs means nothing"),
        (["absent.csv", "--squeezing=0.5"], "absent.csv"),
        (["small.yaml", "--scale=0.2"], "--scale means nothing"),
        (["small.yaml"], "Run first"),
        (["small.yaml", "--set=features.exact=true"], "stores no samples"),
    ],
)
def test_a_wrong_command_is_refused(cli, tmp_path, arguments, message):
    record(shots=10)
    write_experiment(tmp_path)
    assert message in " ".join(cli("diagnose", *arguments, code=2).split())


def test_an_experiment_gets_one_verdict_beside_the_figures_of_each_graph(cli, tmp_path):
    config = write_experiment(tmp_path, *two_classes(6), device={"loss": 0.4}, sampling={"shots": 3000})
    cli("submit", config)
    cli("collect", config)
    report = cli("diagnose", config, "--json", "--graphs=3")
    assert (report["verdict"], report["shots_per_graph"]) == ("consistent", 3000)
    assert report["stated_transmission"] == pytest.approx(0.6) == pytest.approx(report["transmission"], abs=0.03)
    assert report["odd_fraction"] == pytest.approx(report["model_odd_fraction"], abs=0.01)
    assert report["orbit_distance"] < 2 * report["shot_noise"]
    assert report["mean_photons"] == pytest.approx(0.6 * report["lossless_mean_photons"], rel=0.05)
    assert [row["p_value"] is None for row in report["graphs"]].count(False) == 3
    assert "The least consistent graphs" in Path(report["page"]).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "blocks",
    [
        {"device": {"detector": "threshold", "loss": 0.3}, "features": {"kind": "clicks"}},
        {"embedding": {"displacement": 0.2}, "device": {"loss": 0.3, "dark_counts": [0.01, 0.02, 0.03]}},
        {"sampling": {"shots": 1}},
        {"device": {"loss": 1}},
    ],
    ids=["clicks", "displaced", "one shot", "no light"],
)
def test_an_experiment_with_an_edgeless_graph_is_diagnosed(cli, tmp_path, blocks):
    config = write_experiment(tmp_path, [nx.empty_graph(3), nx.path_graph(3)], **blocks)
    cli("run", config, "--no-report")
    report = cli("diagnose", config, "--json", "--no-report")
    assert report["verdict"] == "consistent" and len(report["graphs"]) == 2


def test_one_miswired_graph_among_imported_ones_is_named(cli, tmp_path):
    graphs = [HOUSE, nx.to_numpy_array(nx.path_graph(5)), nx.to_numpy_array(nx.bull_graph())]
    config = write_experiment(tmp_path, graphs, device={"kind": "imported"}, embedding={"scale": 0.3}, sampling={})
    for number, graph in enumerate(graphs, 1):
        counts = gbs.sample(graph, 5000, scale=0.3, loss=0.5, seed=number)
        np.savetxt(f"{number}.csv", counts[:, [2, 1, 0, 3, 4]] if number == 2 else counts, "%d", ",")
        cli("import", config, f"{number}.csv", "--graph", number)
    printed = " ".join(cli("diagnose", config, "--no-report").split())
    assert "Verdict: inconsistent" in printed and "Graph small-2: Swapping modes 0 and 2" in printed

"""No shot is bought twice, or beyond what was agreed."""

import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from gbs_runner.devices.emulator.api import Api, RefusalError
from gbs_runner.errors import InputError
from gbs_runner.pipeline.gate import Consent
from gbs_runner.pipeline.plan import plan
from gbs_runner.pipeline.sources import Queued, execute
from gbs_runner.queue.store import Store
from tests.emulation import emulated
from tests.experiments import QUICK_QUEUE, features_of, query, write_experiment
from tests.queue.named_graphs import REMOTE, shots_by_name, study_of, write_named

GRAPHS = [nx.path_graph(4), nx.cycle_graph(4), nx.star_graph(3)]


def remote(folder, graphs=GRAPHS, sweep=None, **queue):
    blocks = {"device": REMOTE, "sampling": {"shots": 100}, "queue": QUICK_QUEUE | {"shots_per_job": 50} | queue}
    return write_experiment(folder, graphs, sweep=sweep or {}, **blocks)


def run(cli, config, *more):
    return cli("run", config, "--json", "--no-report", *more)


@pytest.mark.parametrize("embedding", [{"scale": 0.25}, {"mean_photons": 2}])
def test_reordered_rows_find_their_shots_and_jobs(cli, monkeypatch, tmp_path, embedding):
    config = write_named(tmp_path, ["kite", "star", "twin"], 0, embedding=embedding)
    with emulated(monkeypatch) as emulator:
        assert run(cli, config)["new_shots"] == 180
        before = shots_by_name(config, "jobs")
        cli("submit", config, "--set=sampling.shots=90")
        jobs = len(emulator.jobs)
        for order in (1, 2, 3):
            write_named(tmp_path, ["kite", "star", "twin"], order, embedding=embedding)
            assert cli("collect", config, "--json", "--set=sampling.shots=90")["missing_shots"] == 0
            assert run(cli, config)["new_shots"] == 0 and len(emulator.jobs) == jobs
            assert shots_by_name(config, "jobs") == before
        cli("run", config, "--set=sampling.shots=400", "--no-report")
        # A star's photons come in pairs with one at the hub, also in shots that were bought after the reordering.
        star = shots_by_name(config, "jobs", "sampling.shots=400")["star"]
        assert sum(star["hub"]) > 50 and np.array_equal(2 * np.array(star["hub"]), np.sum([*star.values()], axis=0))
        write_named(tmp_path, ["kite", "star", "twin"], 4, embedding={"scale": 0.1})
        assert "3 graphs" in cli("run", config, code=2)


@pytest.mark.parametrize("loss", ["deleted", "emptied", "zeroed", "older"])
def test_a_lost_database_is_rebuilt_with_its_jobs_in_flight(cli, monkeypatch, tmp_path, loss):
    config, database = remote(tmp_path), tmp_path / "jobs" / "store.sqlite"
    with emulated(monkeypatch) as emulator:
        cli("submit", config)
        shutil.copy(database, "older")
        before = run(cli, config)
        files = {path: path.read_bytes() for path in tmp_path.rglob("*.shots")}
        assert cli("submit", config, "--json", "--set=sampling.shots=200")["batches"] == {"done": 6, "submitted": 6}
        contents = {"emptied": b"", "zeroed": bytes(database.stat().st_size), "older": Path("older").read_bytes()}
        database.write_bytes(contents[loss]) if loss in contents else database.unlink()
        after = run(cli, config)
        assert after["new_shots"] == 0 and np.array_equal(features_of(before), features_of(after))
        assert after["sampling"]["certificates"] == before["sampling"]["certificates"]
        assert run(cli, config, "--set=sampling.shots=200")["new_shots"] == 300 and len(emulator.jobs) == 12
        assert "--pay-again" in cli("run", config, "--set=embedding.scale=0.1", code=2)
    assert all(path.read_bytes() == data for path, data in files.items())


def test_sample_files_alone_are_enough_even_with_no_device(cli, monkeypatch, tmp_path):
    config = remote(tmp_path, connect_seconds=0.05)
    with emulated(monkeypatch):
        before = features_of(run(cli, config))
    for path in [Path("jobs/store.sqlite"), *tmp_path.rglob("*.job")]:
        path.unlink()
    assert [(row["experiment"], row["source"], row["shots"]) for row in cli("clean", "--json")["samples"]] == [
        ("small", "emulator", 300)
    ]
    assert np.array_equal(features_of(run(cli, config)), before)


def test_a_file_that_is_lost_with_the_database_is_downloaded_again(cli, monkeypatch, tmp_path):
    config = remote(tmp_path)
    with emulated(monkeypatch) as emulator:
        before = features_of(run(cli, config))
        gone, zeroed = sorted(tmp_path.rglob("*.shots"))[:2]
        gone.unlink()
        zeroed.write_bytes(bytes(100))
        Path("jobs/store.sqlite").unlink()
        assert np.array_equal(features_of(run(cli, config)), before) and len(emulator.jobs) == 6


@pytest.mark.parametrize("status", [400, 404])
def test_a_refused_download_fetches_the_same_job_until_told_to_pay_again(cli, monkeypatch, tmp_path, status):
    config, serve, refusing = remote(tmp_path, in_flight=2), Api._result, [True]

    async def result(api, request):
        if refusing:
            raise RefusalError(status, "No such result.")
        return await serve(api, request)

    monkeypatch.setattr(Api, "_result", result)
    with emulated(monkeypatch) as emulator:
        assert "6 batches are unfetched" in cli("run", config, code=1)
        assert "--pay-again" in cli("retry", config)
        stuck = cli("collect", config, "--json", code=1)
        assert stuck["batches"] == {"unfetched": 6} and len(emulator.jobs) == 6
        released = cli("retry", config, "--json", "--pay-again", "--batch", stuck["problems"][0]["batch"])
        assert released["batches"] == {"unfetched": 5, "queued": 1}
        refusing.clear()
        assert run(cli, config)["new_shots"] == 300 and len(emulator.jobs) == 7


def test_a_sweep_has_one_budget_and_needs_no_consent_for_its_own_scales(cli, monkeypatch, tmp_path):
    sweep = {"embedding.scale": [0.1, 0.2], "sampling.shots": [50, 100]}
    with emulated(monkeypatch) as emulator:
        config = remote(tmp_path, sweep=sweep, shot_budget=899)
        assert "900 shots in all" in cli("plan", config, "--json")["obstacles"][0]
        for command in ("run", "submit"):
            assert "900 shots in all" in cli(command, config, code=2) and not emulator.jobs
        assert run(cli, remote(tmp_path, sweep=sweep, shot_budget=900))["new_shots"] == 900


def test_new_graphs_are_bought_only_with_consent_and_known_ones_never(cli, monkeypatch, tmp_path):
    with emulated(monkeypatch) as emulator:
        run(cli, write_named(tmp_path, ["kite"], 0))

        def predict(graphs, pay):
            with Store(tmp_path / "jobs") as store:
                found = plan(study_of(write_named(tmp_path, graphs, 1)), store, fresh=True)
                return execute(found, Queued(store, consent=Consent(pay=pay))).new_shots

        assert predict(["kite", "twin"], pay=False) == 0
        with pytest.raises(InputError, match=r"would buy 60 shots on xanadu gaussian \(emulator\)"):
            predict(["kite", "star"], pay=False)
        assert cli("collect", "e.yaml", "--json", code=1)["new_shots"] == 0 and len(emulator.jobs) == 2
        assert predict(["kite", "star"], pay=True) == 60


def test_predict_says_the_cost_and_waits_for_consent(cli, monkeypatch, tmp_path):
    config = write_experiment(tmp_path, device=REMOTE, sampling={"shots": 40}, queue=QUICK_QUEUE)
    np.save("new.npy", nx.to_numpy_array(nx.path_graph(5)))
    with emulated(monkeypatch) as emulator:
        folder = run(cli, config)["run"]
        assert "would buy 40 shots" in cli("predict", folder, "new.npy", code=2) and len(emulator.jobs) == 12
        assert cli("predict", folder, "new.npy", "--pay", "--json")["new_shots"] == 40
        assert cli("predict", folder, "new.npy", "--json")["new_shots"] == 0 and len(emulator.jobs) == 13


def test_tasks_with_no_node_names_stored_are_found_or_stop_the_run(cli, monkeypatch, tmp_path):
    """As those of format 1 are."""
    with emulated(monkeypatch) as emulator:
        run(cli, write_named(tmp_path, ["kite"], 0))
        query("jobs", "DELETE FROM anchors")
        assert "order of nodes" in cli("run", write_named(tmp_path, ["kite"], 1), code=2)
        for order in (0, 1):
            assert run(cli, write_named(tmp_path, ["kite"], order))["new_shots"] == 0
        assert len(emulator.jobs) == 2


def test_paid_shots_are_filtered_by_their_total(cli, monkeypatch, tmp_path):
    config = write_named(tmp_path, ["star"], 0)
    with emulated(monkeypatch):
        run(cli, config)
        totals = np.sum([*shots_by_name(config, "jobs")["star"].values()], axis=0)
        result = run(cli, config, "--set=sampling.photons=2")
        assert result["new_shots"] == 0 and features_of(result).tolist() == [np.eye(31)[2].tolist()]
        assert any(f"{(totals == 2).sum()} have exactly 2" in note for note in result["notes"])
        assert "None of the 60 shots" in cli("run", config, "--set=sampling.photons=3", code=2)

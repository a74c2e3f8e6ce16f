import json
import subprocess
import sys
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gbs_runner.config.loading import load_config
from gbs_runner.devices.gaussian import GaussianDevice
from gbs_runner.errors import InputError
from gbs_runner.features.table import pack, shots_in
from gbs_runner.optics.shots import Shots
from gbs_runner.parallel import Executor
from gbs_runner.pipeline.plan import plan
from gbs_runner.pipeline.sources import InMemory, Queued, execute
from gbs_runner.pipeline.study import prepare
from gbs_runner.queue.store import Store
from tests.experiments import write_experiment

GRAPHS = [nx.path_graph(4), nx.cycle_graph(4), nx.cycle_graph(4)]
CHOICES = {
    "seed": [0, 1, 2],
    "sampling.shots": [1, 20, 45, 70],
    "sampling.keep_samples": [True, False],
    "sampling.photons": [None, 2],
    "embedding.scale": [0.2, 0.3],
    "features.kind": ["orbits", "events"],
    "queue.shots_per_job": [7, 30, 1000],
    "device.loss": [0, 0.3],
}


@pytest.fixture
def drawn(monkeypatch):
    """The size of every batch that the simulator is asked for."""
    sizes, draw = [], GaussianDevice.draw
    monkeypatch.setattr(GaussianDevice, "draw", lambda device, job: sizes.append(job.shots) or draw(device, job))
    return sizes


def study_of(graphs=GRAPHS, *overrides, **blocks):
    config = load_config(
        {"dataset": "MUTAG", "sampling": {"shots": 50}, "embedding": {"scale": 0.3}} | blocks, overrides
    )
    return prepare(config, "test", source=graphs, folds=False)


@st.composite
def studies(draw):
    overrides = [f"{key}={draw(st.sampled_from(own))}".replace("None", "null") for key, own in CHOICES.items()]
    keys = draw(st.lists(st.sampled_from(list(CHOICES)), max_size=2, unique=True))
    sweep = {key: draw(st.lists(st.sampled_from(CHOICES[key]), min_size=1, max_size=2, unique=True)) for key in keys}
    return study_of(GRAPHS[: draw(st.integers(1, 3))], *overrides, sweep=sweep)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(studies(), st.sampled_from(["run", "submit", "lose a file"])), max_size=3), studies())
def test_a_run_draws_exactly_what_its_plan_said(drawn, history, study):
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        for earlier, action in [*history, (study, "run"), (study, "run")]:
            drawn.clear()
            found, source = plan(earlier, store), Queued(store, Executor(2))
            assert not drawn
            if action == "submit":
                source.work(found).enqueue()
                continue
            counts = execute(found, source)
            assert sum(drawn) == found.summary().new_shots == counts.new_shots
            assert found.fingerprint(store) is not None
            for file in sorted(Path(folder).rglob("*.shots"))[: action == "lose a file"]:
                file.unlink()
        assert counts.new_shots == 0
    drawn.clear()
    alone = plan(study, None)
    in_memory = execute(alone, InMemory())
    assert sum(drawn) == alone.summary().new_shots == in_memory.new_shots
    for stored, part in zip(found.parts, alone.parts, strict=True):
        assert [shots_in(own) for own in counts.of(stored)] == [part.shots] * len(part.tasks)
        assert list(map(pack, counts.of(stored))) == list(map(pack, in_memory.of(part)))


def test_the_commands_agree_on_a_sweep_of_seeds_and_shots(cli, tmp_path, drawn):
    config = write_experiment(tmp_path, sweep={"seed": [1, 2], "sampling.shots": [100, 200]})
    planned = cli("plan", config, "--json")
    assert not drawn and not (tmp_path / "jobs").exists()
    # Each seed's 100 shots are among its 200, and the score is that of the config without its sweep.
    assert planned["new_shots"] == 12 * (200 + 200 + 500) == cli("run", config, "--json", "--no-report")["new_shots"]
    assert sum(drawn) == planned["new_shots"] and len(drawn) == planned["jobs"]


@pytest.mark.parametrize(
    ("blocks", "reason"),
    [
        ({"sweep": {"embedding.scale": [0.1, 0.9]}}, "scale"),
        ({"sweep": {"sampling.photons": [2, 3]}}, "exactly 3 photons"),
        ({"sweep": {"device.target": ["gaussian", "X8"]}}, "cannot run"),
        ({"sweep": {"seed": [0, 1]}, "queue": {"shot_budget": 299}}, "300 shots in all"),
    ],
)
def test_what_is_known_to_fail_at_any_point_is_refused_before_the_first_shot(tmp_path, drawn, blocks, reason):
    with Store(tmp_path / "jobs") as store, pytest.raises(InputError, match=reason):
        execute(plan(study_of(**blocks), store), Queued(store))
    assert not drawn and not (tmp_path / "jobs").exists()


@pytest.mark.parametrize(
    ("target", "value", "reason"),
    [("shutil.disk_usage", {"free": 1e8}, "of disk"), ("psutil.virtual_memory", {"total": 1e8}, "of memory")],
)
def test_a_run_that_the_machine_cannot_hold_is_refused(tmp_path, monkeypatch, drawn, target, value, reason):
    monkeypatch.setattr(target, lambda *_: type("Room", (), value))
    study = study_of(GRAPHS, f"sampling.shots={10**8 if 'disk' in reason else 10}")
    with Store(tmp_path) as store:
        found = plan(study, store)
        assert reason in found.summary().obstacles[0]
        with pytest.raises(InputError, match=reason):
            execute(found, Queued(store))
    assert not drawn


def test_a_graph_past_the_work_limit_is_refused_before_any_other_is_sampled(cli, tmp_path, drawn):
    signs = np.triu(np.random.default_rng(0).choice([-1.0, 1.0], (40, 40)), 1)
    graphs = [nx.to_numpy_array(nx.path_graph(40)), signs + signs.T]
    config = write_experiment(tmp_path, graphs, embedding={"mean_photons": 60})
    assert cli("plan", config, "--json")["fit"] == 1
    for command in ("run", "submit"):
        assert "Graph small-2" in cli(command, config, code=2)
    assert not drawn and not (tmp_path / "jobs").exists()


def test_each_kind_of_noise_is_a_task_of_its_own_and_none_is_format_1s():
    def task(**device):
        return plan(study_of(device=device), None).parts[0].tasks[0]

    plain = task(loss=0.5)
    assert json.loads(plain.identity)["device"] == {"kind": "gaussian", "loss": "0.5", "seed": 0, "source": "simulator"}
    assert task(loss=[0.5] * 4, dark_counts=0).id == plain.id
    noises = [{"loss": [0.5, 0.5, 0.5, 0.6]}, {"dark_counts": 0.01}, {"dark_counts": [0.01, 0, 0, 0]}, {"max_count": 2}]
    assert len({plain.id, *(task(**{"loss": 0.5} | noise).id for noise in noises)}) == 5


def test_both_sources_give_the_same_shots_from_a_store_with_holes(tmp_path):
    with Store(tmp_path) as store:
        execute(plan(study_of(GRAPHS, "queue.shots_per_job=10"), store), Queued(store))
        (part,) = plan(study_of(GRAPHS, "sampling.shots=75"), store).parts
        store.files.path(part.tasks[0].id, 20).write_bytes(b"damaged")
        queued, in_memory = (Shots.join(list(own.shots(part, 0))).to_dense() for own in (Queued(store), InMemory()))
    assert queued.shape == (75, 4) and np.array_equal(queued, in_memory)


def test_fresh_shots_depend_on_no_other_graph_and_are_not_those_of_training():
    def counted(graphs, fresh):
        found = plan(study_of(graphs, "sampling.shots=500"), None, fresh=fresh)
        return list(map(pack, execute(found, InMemory()).of(found.parts[0])))

    training, batch = counted(GRAPHS, fresh=False), counted(GRAPHS, fresh=True)
    assert batch[1] == batch[2] == counted(GRAPHS[2:], fresh=True)[0]
    assert len({*training, *batch}) == 5


def test_the_fingerprint_follows_the_stored_shots(tmp_path):
    with Store(tmp_path / "jobs") as store:
        found = plan(study_of(), store)
        assert found.fingerprint(store) is None
        execute(found, Queued(store))
        first = found.fingerprint(store)
        more = plan(study_of(GRAPHS, "sampling.shots=60"), store)
        assert more.fingerprint(store) is None
        execute(more, Queued(store))
        assert plan(study_of(), store).fingerprint(store) == first != more.fingerprint(store)
        store.files.path(found.parts[0].tasks[0].id, 0).unlink()
        assert found.fingerprint(store) is None


def test_a_plan_says_what_rejection_costs(cli, tmp_path):
    config = write_experiment(tmp_path, [nx.path_graph(2)], sampling={"photons": 1}, device={"loss": [0.5, 0.8]})
    # Each half of a pair state is thermal, so the chance of one photon in all follows from its generating function.
    square = 0.9**2
    chance = (1 - square) * square * (0.5 * 0.8 + 0.2 * 0.5) / (1 - square * 0.5 * 0.8) ** 2
    assert f"about {1 / chance:.1f} draws" in " ".join(cli("plan", config, "--json")["notes"])


def test_planning_loads_no_compiler(tmp_path):
    script = "import sys; from gbs_runner.cli.main import invoke; invoke(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "plan", write_experiment(tmp_path, executor={"kind": "dask"})]
    printed = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path).stdout.split()
    heavy = {"numba", "scipy", "sklearn", "requests", "aiohttp", "distributed", "filelock", "tenacity"}
    assert "6,000" in printed and not heavy & set(printed)

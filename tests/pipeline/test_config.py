import json

import pytest

from gbs_runner.config.loading import load_config, sweep_points
from gbs_runner.errors import InputError
from gbs_runner.pipeline.starter import SCHEMA
from tests.experiments import CONFIGS, ROOT

CLEAN = "dataset: {source: MUTAG}\nsampling:\n  shots: 1000\nfeatures: {kind: events}\n"


def load(tmp_path, text, *overrides):
    (tmp_path / "c.yaml").write_bytes(text.encode())
    return load_config(tmp_path / "c.yaml", overrides)


@pytest.mark.parametrize("path", sorted(CONFIGS.rglob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_configs_load(path):
    assert sweep_points(load_config(path))[0].dataset.source


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.upper(),
        "---\n# A title\n" + CLEAN + "model:\n",
        CLEAN.replace("1000", "1e3"),
        CLEAN.replace("1000", "1_000"),
        CLEAN.replace("{source: MUTAG}", "MUTAG"),
    ],
)
def test_a_file_as_people_type_it(tmp_path, text):
    assert load(tmp_path, text) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("sampling:\n  shot: 5000", ["line 3", "shots"]),
        ("device:\n  shots: 5000", ["line 3", "sampling.shots"]),
        ("shots: 5000", ["line 2", "sampling.shots"]),
        ("sampling: {shots: -1}", ["line 2", "-1"]),
        ("sampling: {shots: true}", ["shots"]),
        ("seed: 1\nseed: 2", ["line 3", "seed"]),
        ("features: {kind: orbit}", ["orbits"]),
        ("device: {detector: threshold}", ["clicks"]),
        ("embedding: {scale: 0.1, mean_photons: 2}", ["only one"]),
        ("embedding: {displacement: .nan}", ["displacement"]),
        ("sweep: {sampling.shot: [1, 2]}", ["sweep", "shots"]),
        ("device: {kind: gaussian, fallback: gaussian, port: 1}", ["device.fallback", "device.port", "xanadu"]),
        ("device: {kind: gausian}", ["line 2", "Did you mean gaussian"]),
        ("features: {kind: orbits, max_per_mode: 2}", ["events"]),
        ("sweep: {embedding.fraction: [0.5, 2]}", ["sweep", "fraction"]),
        ("model:\n\tkind: svm", ["line 3"]),
        ("seed: !!python/object/apply:os.getpid []", ["line 2"]),
    ],
)
def test_mistakes_name_their_place_and_remedy(tmp_path, more, words):
    with pytest.raises(InputError) as error:
        load(tmp_path, f"dataset: {{source: MUTAG}}\n{more}\n")
    assert all(word in str(error.value) for word in words), error.value


def test_a_token_in_a_file_is_refused_and_not_echoed(tmp_path):
    with pytest.raises(InputError, match="token") as error:
        load(tmp_path, CLEAN + "device: {kind: xanadu, token: hush-hush}")
    assert "hush-hush" not in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40)),
        "dataset: &a [*a]",
        "dataset: " + "[" * 50_000 + "]" * 50_000,
        CLEAN + "#" * 300_000,
        CLEAN + f"sweep: {{seed: {list(range(99))}, sampling.shots: {list(range(1, 99))}}}",
    ],
    ids=["aliases", "cycle", "nesting", "size", "sweep"],
)
def test_bombs_are_refused(tmp_path, text):
    with pytest.raises(InputError):
        load(tmp_path, text)


def test_overrides_replace_what_they_contradict_and_paths_follow_the_file(tmp_path):
    config = load(tmp_path, CLEAN.replace("MUTAG", "data/own.csv"), "sampling.epsilon=0.1")
    assert (config.sampling.shots, config.sampling.epsilon) == (None, 0.1)
    assert config.dataset.source == str(tmp_path / "data" / "own.csv")
    with pytest.raises(InputError, match=r"--set sampling\.shot"):
        load(tmp_path, CLEAN, "sampling.shot=3")


def test_the_reference_page_and_the_schema_come_from_the_models(cli):
    assert cli("schema", "--markdown") == (ROOT / "docs" / "config.md").read_text(encoding="utf-8")
    assert cli("schema") == SCHEMA.read_text(encoding="utf-8"), "run `make generated`"
    schema = json.loads(cli("schema"))
    assert schema["required"] == ["dataset"]
    assert "seed of simulated shots" in schema["properties"]["seed"]["description"]


@pytest.mark.parametrize(
    "address",
    [
        "tcp://lab.invalid:8786",
        "lab.invalid",
        "tcp://127.0.0.1@lab.invalid:1",
        "ws://localhost.invalid",
        "127.0.0.1.invalid",
    ],
)
def test_only_the_user_can_name_a_scheduler_elsewhere(tmp_path, monkeypatch, address):
    text = CLEAN + f"executor: {{kind: dask, address: '{address}'}}"  # loading dials nothing
    for overrides in ((), ("executor.workers=2",), ("sweep.executor.address=[a]",)):
        with pytest.raises(InputError, match=r"executor\.address"):
            load(tmp_path, text, *overrides)
    assert load(tmp_path, text, f"executor.address={address}").executor.address == address
    monkeypatch.setenv("GBS_RUNNER_SCHEDULER", address)
    assert load(tmp_path, text).executor.address == address


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:8786", "localhost:8786", "tls://[::1]:8786"])
def test_a_file_may_name_a_scheduler_on_loopback(tmp_path, address):
    assert load(tmp_path, CLEAN + f"executor: {{kind: dask, address: '{address}'}}").executor.address == address


def test_another_kind_drops_the_keys_and_the_recipe_of_the_former(tmp_path):
    assert load_config(CONFIGS / "x8.yaml", ["device.kind=imported"]).device.target == "X8_01"
    text = "dataset: MUTAG\nfeatures: {kind: labelled}\nsweep: {features.kind: [orbits, labelled]}"
    orbits, labelled = sweep_points(load(tmp_path, text))
    assert (orbits.embedding.scale, orbits.features.exact) == (None, False)
    assert labelled.embedding.scale is not None and labelled.features.exact

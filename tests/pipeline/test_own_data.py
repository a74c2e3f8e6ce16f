import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gbs_runner.cli.reading import FLAGS
from gbs_runner.config.loading import load_config
from gbs_runner.embedding import EmbeddingSettings
from gbs_runner.graphs.options import DatasetOptions
from tests.experiments import write_experiment

FEW = "--set=evaluation={folds: 3, inner_folds: 2, repeats: 1}", "--set=dataset.nodes=[1, 20]", "--no-report"


@pytest.mark.parametrize(
    ("name", "label"),
    [("BBBP.csv", None), ("clintox.csv", "CT_TOX"), ("logBB.sdf", "logBB_class"), ("logBB.sdf", "logBB")],
)
def test_real_files_go_from_init_to_predict(cli, shared_data, name, label):
    file = shared_data / "formats" / name
    cli("init", file, "-o", "own.yaml", *(["--label", label] if label else []))
    result = cli("run", "own.yaml", "--json", *FEW)
    assert result["features"]["kind"] == "labelled" and result["features"]["exact"] and result["shots"] == 0
    score, constant = (result["scores"][own]["mean"] for own in ("gbs", "majority"))
    assert score < constant if label == "logBB" else score > constant + 0.05
    predicted = cli("predict", "own", file, "--json", "--set=dataset.nodes=[1, 20]")
    assert predicted["graphs"] == result["graphs"] and predicted["new_shots"] == 0


def test_init_keeps_an_existing_config(cli):
    assert "188 graphs" in cli("inspect", "MUTAG")
    cli("init", "MUTAG")
    assert "--force" in cli("init", "MUTAG", code=2)


def test_init_takes_settings_of_any_block(cli):
    cli("init", "MUTAG", "--set=sampling.shots=1000", "--set=nodes=[10, 12]", "--set=seed=3")
    config = load_config("mutag.yaml")
    assert (config.sampling.shots, config.features.exact, config.dataset.nodes, config.seed) == (
        1000,
        False,
        (10, 12),
        3,
    )
    assert "shots" in cli("init", "MUTAG", "--force", "--set=sampling.shot=1000", code=2)
    assert load_config("mutag.yaml") == config


def test_init_writes_the_recipe_that_the_kind_gives_alone(cli):
    cli("init", "MUTAG")
    written, bare = load_config("mutag.yaml"), load_config({"dataset": "MUTAG", "features": {"kind": "labelled"}})
    assert written.features.exact and written.features.model_dump() == bare.features.model_dump()
    assert written.embedding.model_dump() == bare.embedding.model_dump() != EmbeddingSettings().model_dump()
    assert load_config({"dataset": "MUTAG"}).features.kind == "orbits"


def test_init_splits_molecules_by_scaffold_where_there_are_enough(cli, shared_data):
    cli("init", shared_data / "formats" / "logBB.sdf", "--label=logBB")
    evaluation = load_config("logbb.yaml").evaluation
    assert evaluation.split == "scaffold" and {"morgan", "descriptors"} <= set(evaluation.baselines)
    Path("rings.csv").write_text("smiles,y\n" + "".join(f"{'C' * n}c1ccccc1,{n % 2}\n" for n in range(40)))
    cli("init", "rings.csv")
    assert load_config("rings.yaml").evaluation.split == "random"


def test_inspect_and_init_take_every_reader_option(cli):
    assert FLAGS.keys() == DatasetOptions.model_fields.keys()
    Path("few.g6").write_text("Bw\nBg\nBw\nBg\nC~\nCh\n")
    Path("classes.csv").write_text("cyclic\nyes\nno\nyes\nno\nyes\nno\n")
    flags = "--labels", "classes.csv", "--nodes", 3, 3
    assert cli("inspect", "few.g6", *flags, "--json")["classes"] == {"no": 2, "yes": 2}
    cli("init", "few.g6", *flags, "-o", "in/few.yaml")
    assert load_config("in/few.yaml").dataset.labels == str(Path("classes.csv").absolute())


@pytest.mark.parametrize("command", ["inspect MUTAG", "init MUTAG", "plan mutag.yaml", "run mutag.yaml"])
def test_quick_commands_import_no_heavy_library(cli, command):
    Path("mutag.yaml").write_text("dataset: {source: MUTAG, nodes: [10, 14]}\nevaluation: {folds: 3, repeats: 1}")
    if command.startswith("run"):
        cli(*command.split())  # so that the next one is unchanged
    script = (
        "import sys; from gbs_runner.cli.main import invoke; assert invoke(sys.argv[1:]) == 0;"
        "heavy = {'numba', 'scipy', 'sklearn', 'matplotlib', 'networkx', 'polars'} & set(sys.modules);"
        "assert not heavy, heavy"
    )
    more = ["--force"] * command.startswith("init")
    ended = subprocess.run([sys.executable, "-c", script, *command.split(), *more], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr


def test_a_model_runs_no_code_and_states_its_version(cli, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    model = Path(cli("run", write_experiment(tmp_path), "--json", "--no-report")["run"]) / "model.npz"
    with np.load(model) as loaded:
        arrays = dict(loaded)
    np.savez(model, **arrays | {"manifest": np.array([Trap()])})
    assert "not a whole" in cli("predict", model, "small.npz", code=2) and not (tmp_path / "sprung").exists()
    np.savez(model, **arrays | {"format": 99})
    assert "Upgrade" in cli("predict", model, "small.npz", code=2)


def test_names_stay_text_in_every_csv_and_in_the_page(cli, tmp_path):
    names = ["=1+1", "<script>alert(1)</script>", "@SUM(A1)", *map("m{}".format, range(9))]
    rows = [f"{name},{'C' * (2 + n)}{'O' * (n % 2)},{'=yes' if n % 2 else 'no'}" for n, name in enumerate(names)]
    Path("own.csv").write_text("\n".join(["name,smiles,label", *rows]))
    Path("own.yaml").write_text("dataset: own.csv\nsampling: {shots: 99}\nevaluation: {folds: 3, repeats: 1}")
    result = cli("run", "own.yaml", "--json")
    cli("predict", result["run"], "own.csv", "-o", "predicted.csv")
    cli("export", "own.yaml", "out", "--features", "--gram", "--format=csv")
    for path in (result["held_out"], "predicted.csv", "out/features.csv", "out/gram.csv"):
        cells = [cell for row in csv.reader(Path(path).read_text().splitlines()) for cell in row]
        assert "'=1+1" in cells and not any(cell.startswith(("=", "@")) for cell in cells)
    assert "<script>alert" not in Path(result["report"]).read_text()

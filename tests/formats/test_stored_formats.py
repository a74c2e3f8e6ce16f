"""What users stored must open in every later release. Each folder was written by its format, and never changes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import gbs_runner as gbs
from tests.experiments import query

HERE = Path(__file__).parent
STORES, MODELS = (sorted(file.parent for file in HERE.glob(f"*/{name}")) for name in ("jobs.zip", "model.npz"))


def unpacked(folder, jobs):
    shutil.unpack_archive(folder / "jobs.zip", jobs)
    return json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("lose_database", [False, True])
@pytest.mark.parametrize("folder", STORES, ids=lambda folder: folder.name)
def test_a_store_and_its_samples_open_whole(folder, tmp_path, lose_database):
    expected = unpacked(folder, tmp_path)
    if lose_database:
        (tmp_path / "store.sqlite").unlink()
    result = gbs.run(folder / "experiment.yaml", tmp_path, report=False)
    assert result["new_shots"] == 0 and result["vacuum"] == pytest.approx(expected["vacuum"])


def test_a_download_that_failed_in_format_1_is_not_up_for_buying_again(cli):
    unpacked(HERE / "1", "jobs")
    query("jobs", "UPDATE tasks SET source = 'hardware'")
    for batch, error in ((1, "job j1 failed on the chip"), (2, "404 Not Found")):
        query("jobs", f"UPDATE batches SET state = 'failed', job_id = 'j{batch}', error = '{error}' WHERE id = {batch}")
    assert [row["state"] for row in cli("status", "--json")["problems"]] == ["failed", "unfetched"]


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: folder.name)
def test_a_model_predicts_as_it_did(folder, tmp_path):
    expected = unpacked(folder, tmp_path)
    predicted = gbs.predict(folder / "model.npz", "MUTAG", tmp_path, overrides=["dataset.nodes=[14, 15]"])
    assert [row["score_1"] for row in predicted["predictions"]] == pytest.approx(expected["scores"], abs=1e-5)


@pytest.mark.parametrize("lose_database", [False, True])
def test_a_recording_of_format_2_opens_whole_and_counts_once(cli, lose_database):
    folder = HERE / "2"
    unpacked(folder, "jobs")
    if lose_database:
        Path("jobs/store.sqlite").unlink()
    cli("export", folder / "lab.yaml", "out", "--samples", "--format=npy")
    assert np.array_equal(np.load(*Path("out/samples").iterdir()), np.loadtxt(folder / "lab.csv", delimiter=","))
    assert cli("import", folder / "lab.yaml", folder / "lab.csv", "--json")["new_shots"] == 0


def test_an_exact_model_of_molecules_predicts_as_it_did(tmp_path):
    expected = json.loads((HERE / "2" / "expected.json").read_text())["molecules"]
    rows = gbs.predict(HERE / "2" / "molecules.npz", list(expected), tmp_path)["predictions"]
    for row, values in zip(rows, expected.values(), strict=True):
        assert [row["prediction"], *row["interval"], row["similarity"]] == pytest.approx(values, abs=1e-5)

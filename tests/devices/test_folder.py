"""The folder device under kills, half-written files and a lab's mistakes."""

import itertools
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from gbs_runner.devices.device import DeviceError, Job, JobStatus, TransientError, UnavailableError
from gbs_runner.devices.folder.device import VARIABLE
from gbs_runner.devices.settings import DeviceSettings
from gbs_runner.errors import InputError
from gbs_runner.queue.count_files import write_counts
from tests.emulation import program_of

PATH = program_of([[0, 1, 0], [1, 0, 2], [0, 2, 0]], 0.25, displacement=(0.5, 0, -1))
JOB = Job("job_1", PATH, 200)
COUNTS = np.random.default_rng(0).poisson(1, (200, 3))
TEXT = "".join(f"{a},{b},{c}\n" for a, b, c in COUNTS.tolist())
HANDED_OVER = {"job.json", "circuit.xbb", "matrix.csv"}


def device_of(**block):
    return DeviceSettings.of({"kind": "folder", "path": "lab"} | block).build(0)


@pytest.fixture
def lab(monkeypatch, tmp_path):
    monkeypatch.delenv(VARIABLE, raising=False)
    (tmp_path / "work" / "lab").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work" / "lab"


@pytest.fixture
def job(lab):
    return lab / device_of().submit(JOB)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_job_tells_the_lab_all_that_it_needs(job):
    order = json.loads((job / "job.json").read_text())
    assert (order["shots"], order["modes"], order["displacement"]) == (200, 3, [0.5, 0, -1])
    assert np.array_equal(np.loadtxt(job / "matrix.csv", delimiter=","), PATH.matrix())
    assert "(shots=200)" in (job / "circuit.xbb").read_text()
    assert device_of().profile().source == "hardware"
    assert device_of(path=".", loss=0.5).profile().identity == device_of().profile().identity
    assert device_of(name="other").profile().identity != device_of().profile().identity


def test_a_chips_modes_map_back_as_they_were_handed_over(lab):
    edge = Job("edge", program_of([[0, 1], [1, 0]]), 2)
    job = lab / device_of(target="X8").submit(edge)
    assert np.argwhere(np.loadtxt(job / "matrix.csv", delimiter=",")).tolist() == [[0, 4], [4, 0]]
    np.save(job / "samples.npy", np.arange(16).reshape(2, 8))
    (job / "job.json").unlink()
    assert device_of().fetch(edge, "edge").to_dense().tolist() == [[0, 4], [8, 12]]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("failure", [Killed(), OSError(28, "No space left on device")], ids=["killed", "disk full"])
def test_a_hand_over_that_stops_at_any_step_is_listed_exactly_if_the_lab_can_see_it(lab, monkeypatch, failure):
    sync, outcomes = os.fsync, set()
    for last in itertools.count():
        steps, name, effect = itertools.count(), f"job_{last}", None

        def stop(descriptor, steps=steps, last=last):
            if next(steps) == last:
                raise failure
            sync(descriptor)

        monkeypatch.setattr(os, "fsync", stop)
        try:
            device_of().submit(Job(name, PATH, 5))
            break
        except TransientError as error:
            effect = error.effect
        except Killed:
            pass
        is_visible = (lab / name).exists()
        if is_visible:
            assert contents(lab / name).keys() == HANDED_OVER and effect != "none"
            shutil.rmtree(lab / name)  # the lab takes it away before the runner comes back
        assert ((name, name) in device_of().list_jobs().jobs) == is_visible
        assert not list(lab.glob("*/job.json"))
        outcomes.add(is_visible)
    assert outcomes == {True, False}


def test_a_name_is_handed_over_once(job):
    before = contents(job)
    with pytest.raises(DeviceError, match="has had a job named job_1"):
        device_of().submit(JOB)
    assert contents(job) == before


@pytest.mark.parametrize("marker", ["done", "DONE.txt"])
def test_samples_count_only_once_the_lab_says_done(job, marker):
    for text in ("", TEXT[:301], TEXT):
        (job / "samples.csv").write_text(text)
        assert device_of().poll(job.name).state == "waiting"
    (job / marker).touch()
    assert device_of().poll(job.name).state == "complete"
    assert np.array_equal(device_of().fetch(JOB, job.name).to_dense(), COUNTS)


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({}, "has none"),
        ({"samples.csv": ""}, r"samples\.csv"),
        ({"samples.csv": TEXT[:600]}, "100 shots of 3 modes, and its job asked for 200 of 3"),
        ({"samples.csv": TEXT[:-3]}, "line 200"),
        ({"samples.csv": TEXT + "0,0,0\n"}, "201 shots"),
        ({"samples.csv": TEXT.replace("\n", ",0\n")}, "of 4 modes"),
        ({"samples.csv": TEXT[:-6] + "0,-1,0\n"}, "-1 is not a photon count"),
        ({"samples.npz": "PK\x03\x04"}, r"samples\.npz"),
        ({"samples.csv": TEXT, "samples.txt": TEXT}, r"samples\.csv and samples\.txt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_result_is_left_as_it_is_and_can_be_mended(job, files, problem):
    for name, text in (files | {"done": ""}).items():
        (job / name).write_text(text)
    before = contents(job)
    with pytest.raises(DeviceError, match=problem) as raised:
        device_of().fetch(JOB, job.name)
    assert type(raised.value) is DeviceError and contents(job) == before
    for name in files:
        (job / name).unlink()
    (job / "samples.csv").write_text(TEXT)
    assert np.array_equal(device_of().fetch(JOB, job.name).to_dense(), COUNTS)


@pytest.mark.parametrize("name", ["samples.csv", "samples.npz"])
def test_exported_simulated_shots_do_not_pass_as_hardware(job, name):
    write_counts(job / name, COUNTS, "simulator")
    with pytest.raises(DeviceError, match="simulated"):
        device_of().fetch(JOB, job.name)


def test_one_recording_cannot_serve_two_jobs_unless_chance_explains_it(lab):
    def deliver(name, text):
        job = Job(name, PATH, 200)
        (lab / device_of().submit(job) / "samples.csv").write_text(text)
        return device_of().fetch(job, name)

    deliver("first", TEXT), deliver("vacuum", "0,0,0\n" * 200), deliver("vacuum_too", "0,0,0\n" * 200)
    with pytest.raises(DeviceError, match="very shots that job first delivered"):
        deliver("second", TEXT)


@pytest.mark.parametrize(
    ("files", "before", "after"),
    [
        ({}, JobStatus("waiting"), "cancelled"),
        ({"started": ""}, JobStatus("waiting", "started"), "waiting"),
        ({"samples.csv": "0,"}, JobStatus("waiting", "started"), "waiting"),
        ({"started": "", "failed.txt": "laser\x1b off\n"}, JobStatus("failed", "laser  off"), "failed"),
        ({"failed": "", "done": ""}, JobStatus("complete"), "complete"),
    ],
)
def test_only_a_job_that_has_not_begun_is_cancelled(job, files, before, after):
    for name, text in files.items():
        (job / name).write_text(text)
    assert device_of().poll(job.name) == before
    device_of().cancel(job.name)
    assert device_of().poll(job.name).state == after


def test_a_folder_that_is_gone_is_not_taken_for_an_empty_one(job, lab):
    lab.rename("unmounted")
    for call in (device_of().list_jobs, device_of().profile, lambda: device_of().submit(JOB)):
        with pytest.raises(UnavailableError, match="does not exist"):
            call()
    assert not lab.exists()


@pytest.mark.parametrize("path", ["/srv/lab", "../lab", "a/../../b", "~/lab", r"\\host\share", "C:lab", r"a\..\.."])
def test_an_experiment_file_names_no_folder_outside(path):
    with pytest.raises(ValidationError, match=VARIABLE):
        device_of(path=path)


def test_only_the_users_own_variable_leads_outside(lab, monkeypatch, tmp_path):
    (tmp_path / "share").mkdir()
    Path("link").symlink_to(tmp_path / "share")
    with pytest.raises(InputError, match="through a link"):
        device_of(path="link").submit(JOB)
    with pytest.raises(UnavailableError, match=r"Set device\.path"):
        device_of(path=None).submit(JOB)
    assert not any((tmp_path / "share").iterdir())
    monkeypatch.setenv(VARIABLE, "link")
    assert contents(tmp_path / "share" / device_of(path=None).submit(JOB)).keys() == HANDED_OVER

"""configs/x8.yaml as a user runs it, on the emulator and on a lab's folder, with the runner killed on the way."""

import subprocess
import sys
import time
from pathlib import Path

from tests.emulation import TOKEN, emulated, work_as_a_lab

ROOT = Path(__file__).parents[2]
X8 = [ROOT / "configs" / "x8.yaml", "--set=evaluation.repeats=1", "--set=sampling.shots=5000"]
GRAPHS = 80


def kill_once(has_happened, *arguments):
    """Start a command in a process of its own, and kill it with SIGKILL."""
    deadline = time.monotonic() + 600
    with subprocess.Popen([sys.executable, "-m", "gbs_runner", *arguments], stdout=subprocess.DEVNULL) as runner:
        try:
            while not has_happened():
                assert runner.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
        finally:
            runner.kill()


def test_the_emulator_sees_each_job_once_though_the_runner_is_killed(cli, monkeypatch):
    command = ["run", *X8, "--set=queue.settle_seconds=0.5"]
    with emulated(monkeypatch) as emulator:
        kill_once(lambda: len(emulator.jobs) >= 10, *command)
        assert len(emulator.jobs) < GRAPHS
        result = cli(*command, "--json")
        assert [job.shots for job in emulator.jobs] == [5000] * GRAPHS
    assert (result["source"], result["fallback"]) == ("emulator", None)
    assert not any(TOKEN.encode() in path.read_bytes() for path in Path("jobs").rglob("*") if path.is_file())


def test_a_lab_gets_each_job_once_through_a_kill_and_a_half_written_file(cli):
    lab = Path("lab")
    lab.mkdir()
    options = [*X8, "--set=device.kind=folder", "--set=device.path=lab", f"--set=queue.in_flight={GRAPHS}"]
    options += ["--set=queue.settle_seconds=0.5", "--set=queue.fetch.first_wait=0"]
    kill_once(lambda: len(list(lab.glob("gbs_*"))) >= 10, "run", *options)
    cli("submit", *options)
    assert work_as_a_lab(lab) == GRAPHS

    samples = next(lab.glob("*/samples.csv"))
    whole = samples.read_bytes()
    samples.write_bytes(whole[: len(whole) // 2])
    assert samples.parent.name in cli("run", *options, code=1)
    cli("retry", *options)
    samples.write_bytes(whole)
    recorded = {path: path.read_bytes() for path in lab.glob("gbs_*/*")}
    result = cli("run", *options, "--json")
    assert (result["source"], result["new_shots"]) == ("hardware", 5000)
    assert {path: path.read_bytes() for path in lab.glob("gbs_*/*")} == recorded


def test_the_example_script_plays_the_labs_part(cli):
    Path("lab").mkdir()
    Path("edge.csv").write_text("0,1\n")
    Path("e.yaml").write_text("dataset: edge.csv\ndevice: {kind: folder, path: lab}\nsampling: {shots: 3}\n")

    def operate(command):
        subprocess.run(["sh", ROOT / "examples" / "run-jobs.sh", "lab", "sh", "-c", command], check=True)

    cli("submit", "e.yaml")
    operate("echo 9,9; exit 7")
    cli("collect", "e.yaml", "--no-wait", code=1)
    cli("submit", "e.yaml")
    operate("test -f $0/circuit.xbb && printf '1,0\\n0,0\\n2,3\\n'")
    operate("echo never")
    cli("collect", "e.yaml")
    cli("export", "e.yaml", "out", "--samples")
    assert [path.read_text() for path in Path("lab").glob("*/failed")] == ["sh exited with 7\n"]

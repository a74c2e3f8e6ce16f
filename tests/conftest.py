import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

# One thread each: the test workers already fill the cores.
for variable in ("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Public datasets that the repository does not carry."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public datasets are not in ../shared/data")
    return folder


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path_factory):
    """No test may reach a real host, or read the user's own token or cache."""
    home = tmp_path_factory.getbasetemp()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.setenv("XANADU_CLOUD_HOST", "127.0.0.1")
    monkeypatch.setenv("XANADU_CLOUD_PORT", "9")
    monkeypatch.setenv("XANADU_CLOUD_TLS", "false")
    for name in ("XANADU_CLOUD_REFRESH_TOKEN", "XANADU_CLOUD_ACCESS_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name in ("JOBS", "SCHEDULER", "DEVICE_FOLDER"):
        monkeypatch.delenv(f"GBS_RUNNER_{name}", raising=False)
    monkeypatch.setenv("GBS_RUNNER_DATA", str(home / "datasets"))
    monkeypatch.setenv("GBS_RUNNER_DATA_URL", "http://127.0.0.1:9")


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command in this process, in an empty folder, and check its exit code."""
    from gbs_runner.cli.main import invoke

    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        capsys.readouterr()
        ended = invoke([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert ended == code, out + err
        return json.loads(out) if "--json" in arguments and out else out + err

    return run

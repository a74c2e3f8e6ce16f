"""The client and the emulator over TLS on loopback, with certificates from a test authority."""

import datetime

import pytest
import trustme

from gbs_runner.devices.device import Job, TransientError, UnavailableError
from gbs_runner.devices.emulator import Options, running
from gbs_runner.devices.xanadu import XanaduDevice
from gbs_runner.errors import InputError
from tests.emulation import TOKEN, emulated, program_of, run_job


@pytest.fixture
def issue(tmp_path, monkeypatch):
    """Make the emulator's options for a certificate from an authority that the client trusts."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority.pem"))
    monkeypatch.delenv("CURL_CA_BUNDLE", raising=False)

    def options(host="127.0.0.1", **fields):
        issued = authority.issue_cert(host, **fields)
        issued.cert_chain_pems[0].write_to_path(tmp_path / "server.pem")
        issued.private_key_pem.write_to_path(tmp_path / "server.key")
        return {"tls_certificate": tmp_path / "server.pem", "tls_key": tmp_path / "server.key"}

    return options


def test_a_job_runs_over_tls(issue, monkeypatch):
    with emulated(monkeypatch, **issue()) as emulator:
        shots = run_job(XanaduDevice("X8"), Job("secure", program_of([[0, 1], [1, 0]]), 500))
        assert (len(shots), shots.modes) == (500, 2) and shots.counts.any()
        assert [job.name for job in emulator.jobs] == ["secure"]
        with pytest.raises(TransientError, match="XANADU_CLOUD_TLS=true"):
            XanaduDevice(tls=False).profile()


@pytest.mark.parametrize(
    ("fields", "is_trusted", "reason"),
    [
        ({}, False, "unable to get local issuer"),
        ({"host": "localhost"}, True, "mismatch"),
        ({"not_after": datetime.datetime(2020, 1, 1)}, True, "expired"),
    ],
)
def test_no_token_goes_to_a_server_that_cannot_be_verified(issue, monkeypatch, fields, is_trusted, reason):
    if not is_trusted:
        monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    with emulated(monkeypatch, **issue(**fields)) as emulator:
        with pytest.raises(UnavailableError, match=f"{reason}.*REQUESTS_CA_BUNDLE") as raised:
            XanaduDevice().profile()
        assert TOKEN not in str(raised.value) and not emulator.faults.total()


def test_a_plain_server_is_told_from_a_secure_one(issue, monkeypatch):
    with emulated(monkeypatch), pytest.raises(UnavailableError, match="does not speak TLS"):
        XanaduDevice(tls=True).profile()


def test_unusable_files_are_named(issue, monkeypatch, tmp_path):
    files = issue()
    for changes, problem in [
        ({"tls_key": None}, "no certificate with its key"),
        ({"tls_key": tmp_path / "absent.key"}, r"absent\.key: No such file"),
        ({"tls_certificate": None}, "--tls-certificate"),
    ]:
        with pytest.raises(InputError, match=problem), running(Options(**files | changes)):
            pass
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(files["tls_key"]))
    with emulated(monkeypatch, **files), pytest.raises(InputError, match=r"REQUESTS_CA_BUNDLE is .*server\.key"):
        XanaduDevice().profile()

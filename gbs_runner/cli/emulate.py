"""`gbs-runner emulate`: a local stand-in for Xanadu's cloud."""

import contextlib
import signal
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from gbs_runner.errors import InputError
lazy from gbs_runner.devices.credentials import is_loopback
lazy from gbs_runner.devices.emulator import Options, running
lazy from gbs_runner.devices.targets import TARGETS


def _fault(text: str) -> Any:
    return typer.Option(help=f"Fault: {text}")


def _noise(text: str, default: str | bool) -> Any:
    return typer.Option(help=f"{text} One number, or one for each mode.", metavar="X[,X...]", show_default=default)


def emulate(
    port: Annotated[int, typer.Option(help="The port to listen on; 0 takes any free one.")] = 8765,
    token: Annotated[
        str, typer.Option(help="Any word, which clients must present.", envvar="XANADU_CLOUD_REFRESH_TOKEN")
    ] = "",
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    seed: Annotated[int, typer.Option(help="Decides the faults and the shots.")] = 0,
    tls_certificate: Annotated[Path | None, typer.Option(help="Serve TLS with this PEM certificate chain.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its private key, if that is in a file of its own.")] = None,
    loss: Annotated[str | None, _noise("The fraction of photons lost.", "the target's")] = None,
    dark_counts: Annotated[str, _noise("The mean false counts in a mode and shot.", True)] = "0",
    max_count: Annotated[int | None, typer.Option(help="The count at which a detector saturates.")] = None,
    list_cap: Annotated[int | None, typer.Option(help="The most jobs that a list shows.", show_default="all")] = None,
    list_order: Annotated[str, typer.Option(help="Which jobs a list starts with: newest, oldest, random.")] = "newest",
    latency: Annotated[float, typer.Option(help="Seconds by which each reply is held back.")] = 0.0,
    job_seconds: Annotated[float, typer.Option(help="The least time that a job takes.")] = 0.0,
    fault_rate: Annotated[float, _fault("The share of requests that meet one of the next six faults.")] = 0.0,
    throttle_rate: Annotated[float, _fault("429, with Retry-After.")] = 0.0,
    error_before_rate: Annotated[float, _fault("5xx, with nothing done.")] = 0.0,
    error_after_rate: Annotated[float, _fault("5xx, after the request took effect.")] = 0.0,
    dropped_reply_rate: Annotated[float, _fault("No reply, after the request took effect.")] = 0.0,
    expired_token_rate: Annotated[float, _fault("The access token stops working.")] = 0.0,
    cut_off_rate: Annotated[float, _fault("A result ends early.")] = 0.0,
    failed_job_rate: Annotated[float, _fault("The share of jobs that fail.")] = 0.0,
    retry_after: Annotated[int, _fault("The seconds that a 429 asks for.")] = 1,
    downtime: Annotated[float, _fault("Seconds offline at the start of each period.")] = 0.0,
    downtime_period: Annotated[float, _fault("Seconds from one downtime to the next.")] = 60.0,
) -> None:
    """Serve Xanadu's cloud protocol on this machine, with a simulated X8 and a general Gaussian target."""
    settings = dict(locals())  # the parameters are the fields of Options
    if not token:
        raise InputError("The emulator needs a token. Give any word as --token, or set XANADU_CLOUD_REFRESH_TOKEN.")

    settings |= {key: tuple(text.split(",")) for key in ("loss", "dark_counts") if "," in (text := settings[key] or "")}
    with running(Options(**settings)) as emulator, contextlib.suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        address = f"[{host}]" if ":" in host else host
        scheme, tls = ("https", "true") if tls_certificate else ("http", "false")
        typer.echo(
            f"Emulating {' and '.join(TARGETS)} at {scheme}://{address}:{emulator.port}\n"
            "Stop with Ctrl-C; jobs are then forgotten. In the terminal where you run experiments:\n\n"
            f"  export XANADU_CLOUD_HOST={host} XANADU_CLOUD_PORT={emulator.port} XANADU_CLOUD_TLS={tls}\n"
            "  export XANADU_CLOUD_REFRESH_TOKEN=...  # the one given to this command\n"
        )
        if not (tls_certificate or is_loopback(host)):
            typer.echo(f"{host} may be open to other machines, and is not encrypted. Give --tls-certificate.", err=True)
        while True:
            time.sleep(3600)

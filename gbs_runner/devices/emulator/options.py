"""How an emulator behaves, and misbehaves."""

import math
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from gbs_runner.devices.gaussian import GaussianSettings
from gbs_runner.devices.targets import GENERAL, Target
from gbs_runner.errors import InputError
from gbs_runner.optics.noise import Noise, PerMode

# The faults that strike a request. Each has an option of its name followed by _rate.
REQUEST_FAULTS = ("throttle", "error_before", "error_after", "dropped_reply", "expired_token", "cut_off")


@dataclass(frozen=True)
class Options:
    """An emulator's settings. Times are in seconds, and rates are probabilities.

    Attributes:
        token: The refresh token that clients must present.
        port: 0 takes any free one.
        seed: Decides the faults and, with a job's name and circuit, its shots.
        tls_certificate: A PEM file of the server's certificate chain. With it, the emulator speaks only TLS.
        tls_key: The PEM file of its private key, if the certificate's file does not hold it.
        loss: The fraction of photons lost, for all of a circuit's modes or for each. By default the target's own.
        dark_counts: The mean number of false counts in a mode and shot, likewise.
        max_count: The count at which a detector saturates.
        list_cap: The most jobs that a list shows. With None it shows all, and the certificate promises so.
        list_order: Which jobs a list starts with: "newest", "oldest" or "random".
        latency: How long each reply is held back, after its request has taken effect.
        job_seconds: The least time from a job's creation to its end.
        fault_rate: The share of requests that meet a fault, spread evenly over those of the next six that can apply.
        throttle_rate: 429, with a Retry-After of `retry_after`.
        error_before_rate: A 5xx, with nothing done.
        error_after_rate: A 5xx after the request took effect: a job is created all the same.
        dropped_reply_rate: The request takes effect, and the connection closes with no reply.
        expired_token_rate: The access token stops working.
        cut_off_rate: A result ends early.
        failed_job_rate: The share of jobs that end as failed.
        downtime: The targets are offline, and refuse jobs, for this long at the start of every `downtime_period`.
    """

    token: str = field(default_factory=secrets.token_hex, repr=False)
    host: str = "127.0.0.1"
    port: int = 0
    seed: int = 0
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    loss: PerMode | None = None
    dark_counts: PerMode = 0.0
    max_count: int | None = None
    list_cap: int | None = None
    list_order: str = "newest"
    latency: float = 0.0
    job_seconds: float = 0.0
    fault_rate: float = 0.0
    throttle_rate: float = 0.0
    error_before_rate: float = 0.0
    error_after_rate: float = 0.0
    dropped_reply_rate: float = 0.0
    expired_token_rate: float = 0.0
    cut_off_rate: float = 0.0
    failed_job_rate: float = 0.0
    retry_after: int = 1
    downtime: float = 0.0
    downtime_period: float = 60.0

    def noise(self, target: Target) -> Noise:
        """What the target's shots suffer."""
        stated = {"loss": self.loss, "dark_counts": self.dark_counts, "max_count": self.max_count}
        try:
            return GaussianSettings.model_validate(stated | {"target": target.name}).noise()
        except ValidationError as error:
            fault = error.errors()[0]
            name, remedy = str(fault["loc"][0]), fault["msg"].removeprefix("Value error, ").capitalize()
            raise InputError(f"The emulator's {name.replace('_', ' ')} is {stated[name]}. {remedy}.") from None

    def __post_init__(self) -> None:
        self.noise(GENERAL)
        if self.tls_key and not self.tls_certificate:
            raise InputError("The emulator has a TLS key and no certificate. Give --tls-certificate too.")
        if not re.fullmatch(r"[!-~]+", self.token):
            raise InputError("The emulator's token must be ASCII letters, digits and punctuation, with no spaces.")
        if not self.host:  # a server would take that for every interface
            raise InputError("The emulator's host is empty. Give an address, such as 127.0.0.1.")
        if self.list_order not in ("newest", "oldest", "random"):
            raise InputError(f"The emulator's list order is {self.list_order!r}. Choose newest, oldest or random.")
        request_rates = [f"{fault}_rate" for fault in ("fault", *REQUEST_FAULTS)]
        highest = {
            **dict.fromkeys([*request_rates, "failed_job_rate"], 1.0),
            **dict.fromkeys(["list_cap", "latency", "job_seconds", "retry_after", "downtime_period"], math.inf),
            "downtime": self.downtime_period,
            "port": 65535,
        }
        for name, limit in highest.items():
            value = getattr(self, name) or 0
            if not (0 <= value <= limit and math.isfinite(value)):
                allowed = "of 0 or more" if limit == math.inf else f"from 0 to {limit:g}"
                raise InputError(f"The emulator's {name.replace('_', ' ')} is {value}. Give a number {allowed}.")
        total = sum(getattr(self, name) for name in request_rates)
        if total > 1 + 1e-9:
            raise InputError(f"The emulator's request fault rates add up to {total:g}. Keep their sum within 1.")

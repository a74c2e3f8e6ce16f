"""Where the cloud client connects, with which token, and what a shared experiment file may change about that."""

import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

lazy import xcc.settings
lazy from dotenv import dotenv_values

from gbs_runner.devices.device import UnavailableError
from gbs_runner.errors import InputError

PREFIX = "XANADU_CLOUD_"
CLOUD_HOST = "platform.xanadu.ai"
CLOSED = (
    "Xanadu's cloud has closed. Start a local stand-in with `gbs-runner emulate`, "
    "or add `fallback: gaussian` to the experiment's device."
)

_TOKENS = ("REFRESH_TOKEN", "ACCESS_TOKEN")
_BOOLEANS = {
    **dict.fromkeys(("1", "on", "t", "true", "y", "yes"), True),
    **dict.fromkeys(("0", "off", "f", "false", "n", "no"), False),
}


@dataclass(frozen=True)
class Endpoint:
    """A server, and the tokens that may be sent to it."""

    host: str
    port: int
    tls: bool
    refresh_token: str | None = field(repr=False)
    access_token: str | None = field(repr=False)


def is_loopback(host: str) -> bool:
    """Whether the name can only mean this machine. Nothing is looked up."""
    try:
        return "%" not in host and ipaddress.ip_address(host).is_loopback  # an IPv6 scope may hold any text
    except ValueError:
        return host.lower() == "localhost"


def require_loopback(host: str | None) -> None:
    """Refuse a host from an experiment file, unless it is this machine."""
    if host is not None and not is_loopback(host):
        raise InputError(
            f"device.host is {host!r}, and an experiment file may name only this machine (127.0.0.1, ::1 or "
            f"localhost), since your token is sent there. Set {PREFIX}HOST to use another host."
        )


def load_endpoint(host: str | None = None, port: int | None = None, tls: bool | None = None) -> Endpoint:
    """Resolve the endpoint from the environment and from what `xcc config set` has saved, and from nowhere else."""
    # xcc.Settings would merge the two sources, and quote its input, tokens included, when it finds a fault.
    path = xcc.settings.get_path_to_env_file()
    try:
        saved = dotenv_values(path)
    except (OSError, UnicodeError) as error:
        problem = type(error).__name__
    else:
        return resolve_endpoint(os.environ, saved, host, port, tls)
    raise InputError(f"The cloud client's settings in {path} cannot be read ({problem}). Mend or remove the file.")


def resolve_endpoint(
    environment: Mapping[str, str | None],
    saved: Mapping[str, str | None],
    host: str | None = None,
    port: int | None = None,
    tls: bool | None = None,
) -> Endpoint:
    """Combine the user's own settings with the `host`, `port` and `tls` of an experiment file. Opens no connection.

    Raises:
        InputError: A setting is malformed, or would send a token where it was not meant to go.
        UnavailableError: There is no token.
    """
    require_loopback(host)
    exported, stored = _settings(environment), _settings(saved)
    settings = stored | exported
    # Both tokens come from one source, so that a saved one never rides along with one exported for another server.
    token_source = exported if exported.keys() & _TOKENS else stored
    refresh_token, access_token = (_token(token_source, key) for key in _TOKENS)
    if not (refresh_token or access_token):
        raise UnavailableError(f"There is no token: {PREFIX}REFRESH_TOKEN is not set. {CLOSED}")

    # A token that was exported with no host is tied to none, and may follow the file to this machine.
    follows_file = host is not None and token_source is exported
    own_host = settings.get("HOST", host if follows_file and host else CLOUD_HOST)
    own_port = _port(settings.get("PORT", "443"), f"{PREFIX}PORT")
    own_tls = _tls(settings["TLS"]) if "TLS" in settings else None
    if is_loopback(own_host):
        port = own_port if port is None else _port(str(port), "device.port")
        tls = next(choice for choice in (tls, own_tls, port == 443) if choice is not None)
        return Endpoint(host or own_host, port, tls, refresh_token, access_token)

    if not re.fullmatch(r"[\w.-]+|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*", own_host, re.ASCII):
        raise InputError(f"{PREFIX}HOST must be a bare host name or address, with no scheme, user, port or path.")
    if host is not None or port not in (None, own_port) or tls is False:
        raise InputError(
            f"Your token is meant for {own_host}, and an experiment file may not change its host, port or TLS. "
            f"Remove them from the file's device, or for an emulator set {PREFIX}HOST=127.0.0.1 and its token."
        )
    if own_tls is False:
        raise InputError(f"{PREFIX}TLS is off, so your token would reach {own_host} unencrypted. Set it to true.")
    return Endpoint(own_host, own_port, True, refresh_token, access_token)


def _settings(variables: Mapping[str, str | None]) -> dict[str, str]:
    """An empty variable counts as unset, which is how CI passes a secret that it does not have."""
    values = {key: (variables.get(PREFIX + key) or "").strip() for key in (*_TOKENS, "HOST", "PORT", "TLS")}
    return {key: value for key, value in values.items() if value}


def _token(settings: dict[str, str], key: str) -> str | None:
    token = settings.get(key)
    if token and not (token.isascii() and token.isprintable()):
        raise InputError(f"{PREFIX}{key} holds a line break or another character that no token has. Set it again.")
    return token


def _port(text: str, place: str) -> int:
    if not (re.fullmatch(r"[0-9]{1,5}", text) and 0 < int(text) < 65536):
        raise InputError(f"{place} is {text[:8]!r}. Give a port from 1 to 65535.")
    return int(text)


def _tls(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise InputError(f"{PREFIX}TLS is {text[:8]!r}. Give true or false.")
    return _BOOLEANS[text.lower()]

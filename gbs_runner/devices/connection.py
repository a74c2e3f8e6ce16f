"""The cloud client's connection, made safe for tokens and precise about what went wrong."""

import contextlib
import email.utils
import json
import math
import os
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, quote_plus

import requests
import urllib3
import xcc

from gbs_runner.devices.credentials import CLOSED, PREFIX, Endpoint, is_loopback
from gbs_runner.devices.device import DeviceError, TransientError, UnavailableError
from gbs_runner.errors import InputError

CA_VARIABLE = "REQUESTS_CA_BUNDLE"
_LONGEST_QUOTE = 400  # characters of a server's text in a message
_CONNECT_SECONDS = 5.0


class Connection(xcc.Connection):
    """Follows no redirect, keeps loopback traffic away from proxies, and fails only with DeviceError."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        host = f"[{endpoint.host}]" if ":" in endpoint.host else endpoint.host
        super().__init__(endpoint.refresh_token, endpoint.access_token, host, endpoint.port, endpoint.tls)
        self.address = f"{host}:{endpoint.port}"
        self._is_loopback = is_loopback(endpoint.host)
        self._timeout = timeout
        self._authorities = _own_authorities() if endpoint.tls else None
        self._signing_in = threading.Lock()
        self._tokens = {endpoint.refresh_token, endpoint.access_token}

    def __repr__(self) -> str:
        return f"<Connection: {self.url()}>"

    def attempt[T](self, call: Callable[[], T]) -> T:
        """Make a call through the client, and turn whatever it raises into one clean DeviceError."""
        try:
            if self.access_token is None:
                with self._signing_in:
                    if self.access_token is None:
                        self.update_access_token()
            return call()
        except Exception as error:
            failure = self._classify(error)
        # The library's exceptions hold the request, and with it the token: none may stay attached.
        failure.__cause__ = failure.__context__ = None
        raise failure

    def update_access_token(self) -> None:
        """Trade the refresh token for an access token. If that fails, the call that needed it has had no effect."""
        if self.refresh_token is None:
            raise UnavailableError(f"{self.address} refused the access token. Set {PREFIX}REFRESH_TOKEN.")
        try:
            super().update_access_token()
        except Exception as error:
            failure = self._classify(error)
        else:
            self._tokens.add(str(self.access_token))
            return
        if isinstance(failure, TransientError):
            raise TransientError(str(failure), "none", failure.retry_after)
        raise UnavailableError(f"Signing in failed; check {PREFIX}REFRESH_TOKEN and the host. {failure}")

    def _request(self, method: str, url: str, **options: Any) -> requests.Response:
        # A new connection each time: on a stale one, a job that was never sent would look as if it might have been.
        with requests.Session() as session:
            session.trust_env = not self._is_loopback  # elsewhere TLS runs through any proxy, end to end
            response = session.request(
                method,
                url,
                timeout=(min(self._timeout, _CONNECT_SECONDS), self._timeout),
                allow_redirects=False,
                verify=self._authorities or True,
                auth=lambda request: request,  # or ~/.netrc would replace the token
                **options,
            )
        if response.status_code >= 300 and response.status_code != 401:  # on 401 the client signs in again
            raise requests.HTTPError(response=response)
        return response

    def redact(self, value: Any) -> Any:
        """Return a server's text or JSON without any token that it echoes."""
        if isinstance(value, dict):
            return {self.redact(key): self.redact(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redact(item) for item in value]
        if isinstance(value, str):
            for token in sorted(filter(None, self._tokens.copy()), key=len, reverse=True):
                for form in {token, quote_plus(token), quote(token)}:
                    value = value.replace(form, "[token]")
        return value

    def quote(self, value: Any) -> str:
        """Return a server's text or JSON as one short line that is safe to show and store."""
        value = self.redact(value)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return "".join(letter if letter.isprintable() else " " for letter in text[:_LONGEST_QUOTE])

    def _classify(self, error: Exception) -> DeviceError:
        if isinstance(error, DeviceError):
            return error
        if isinstance(error, requests.HTTPError) and error.response is not None:
            return self._refusal(error.response)
        if not isinstance(error, OSError) or isinstance(error, requests.JSONDecodeError):
            return TransientError(f"{self.address} sent a reply that does not follow the cloud protocol.")

        def caused_by(*kinds: type[BaseException]) -> bool:
            return any(isinstance(cause, kinds) for cause in _causes(error))

        if unverified := [cause for cause in _causes(error) if isinstance(cause, ssl.SSLCertVerificationError)]:
            reason = getattr(unverified[-1], "verify_message", "it is for another host")
            return UnavailableError(
                f"The TLS certificate of {self.address} cannot be verified: {reason.rstrip('.')}. "
                f"If an authority of your own signed it, set {CA_VARIABLE} to that authority's certificate. {CLOSED}"
            )
        if any(getattr(cause, "reason", None) == "WRONG_VERSION_NUMBER" for cause in _causes(error)):
            return UnavailableError(f"{self.address} does not speak TLS. For an emulator, set {PREFIX}TLS=false.")
        if caused_by(urllib3.exceptions.ConnectTimeoutError):  # urllib3 files refusals and DNS failures under it too
            return TransientError(f"{self.address} cannot be reached. {CLOSED}", "none")
        if caused_by(requests.Timeout, TimeoutError):
            return TransientError(f"{self.address} did not answer within {self._timeout:g} s. {CLOSED}", "pending")
        if caused_by(requests.exceptions.ProxyError, ssl.SSLError):
            return TransientError(f"The secure connection to {self.address} failed. {CLOSED}")
        hint = "" if self.tls else f" If it speaks TLS, set {PREFIX}TLS=true."
        return TransientError(f"{self.address} dropped the connection before its reply was whole.{hint}")

    def _refusal(self, response: requests.Response) -> DeviceError:
        status = response.status_code
        message = f"{self.address} answered {status}"
        with response, contextlib.suppress(OSError, ValueError, AttributeError, RecursionError):
            body = response.json()
            if explanation := body.get("meta") or body.get("detail") or body.get("error"):
                message += f": {self.quote(explanation).rstrip('.')}"
        message += "."
        # A 401 gets this far only when a token that has just been issued is already out of date.
        if status >= 500 or status in (408, 409, 425, 429) or (status == 401 and "/auth/" not in response.url):
            effect: Literal["none", "unknown", "pending"] = "unknown" if status >= 500 or status == 409 else "none"
            wait = _seconds_to_wait(response.headers.get("Retry-After", ""))
            return TransientError(message, "pending" if status == 504 else effect, wait)
        if status < 400:
            return UnavailableError(f"{message} Redirects are not followed, as they would carry the token. {CLOSED}")
        if status in (402, 403):
            return UnavailableError(f"{message} The token does not give access to this.")
        if status in (404, 410) and response.request.path_url.startswith("/devices/"):
            return UnavailableError(f"{message} It has no such target; `gbs-runner devices` lists those it has.")
        return DeviceError(message)


def _own_authorities() -> str | None:
    """The certificates that requests takes from the environment, which a loopback session otherwise ignores."""
    for variable in (CA_VARIABLE, "CURL_CA_BUNDLE"):
        if path := os.environ.get(variable):
            try:
                if not Path(path).is_dir():
                    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
            except OSError:
                raise InputError(f"{variable} is {path!r}, which is no PEM file of certificates. Name one.") from None
            return path
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _seconds_to_wait(retry_after: str) -> float | None:
    """Read a Retry-After header, which holds seconds or a date."""
    try:
        date = email.utils.parsedate_tz(retry_after)
        seconds = email.utils.mktime_tz(date) - time.time() if date else float(retry_after)
    except ValueError, OverflowError:
        return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None

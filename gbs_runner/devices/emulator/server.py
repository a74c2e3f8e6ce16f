"""Starting and stopping an emulator."""

import asyncio
import logging
import socket
import ssl
import threading
from collections import Counter
from collections.abc import Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from gbs_runner.devices.credentials import PREFIX
from gbs_runner.devices.emulator.api import Api
from gbs_runner.devices.emulator.jobs import JobRecord
from gbs_runner.devices.emulator.options import Options
from gbs_runner.errors import InputError

# A client that is killed mid-request is routine here, and the report of a malformed one would quote its headers.
_LOG = logging.getLogger(__name__)
_LOG.addFilter(
    lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | ConnectionError))
)


class Emulator:
    """A running emulator, as seen from the process that started it."""

    def __init__(self, api: Api, port: int) -> None:
        self._api = api
        self.host = api.options.host
        self.port = port

    @property
    def options(self) -> Options:
        return self._api.options

    @property
    def jobs(self) -> list[JobRecord]:
        """Every job that was created, oldest first."""
        return list(self._api.jobs.records.values())

    @property
    def faults(self) -> Counter[str]:
        """How many requests met each fault. Those that met none are under "none"."""
        return self._api.faults.counts.copy()

    def configure(self, **changes: Any) -> None:
        """Change options, such as fault rates, for the requests to come."""
        self._api.options = replace(self.options, **changes)

    def environment(self) -> dict[str, str]:
        """The variables that point a client here. One of them is the token."""
        tls = "true" if self.options.tls_certificate else "false"
        settings = {"HOST": self.host, "PORT": str(self.port), "TLS": tls, "REFRESH_TOKEN": self.options.token}
        return {PREFIX + key: value for key, value in settings.items()}


def _tls_context(options: Options) -> ssl.SSLContext | None:
    if options.tls_certificate is None:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        # With no password given, OpenSSL would stop to ask for that of an encrypted key.
        context.load_cert_chain(options.tls_certificate, options.tls_key, password="")
    except OSError as error:
        files = " and ".join(str(path) for path in (options.tls_certificate, options.tls_key) if path)
        problem = "no certificate with its key was found" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(
            f"The emulator cannot serve TLS from {files}: {problem}. Give PEM files, with a key that is not encrypted."
        ) from None
    return context


@contextmanager
def running(options: Options | None = None) -> Iterator[Emulator]:
    """Serve on a background thread until the block ends."""
    options = options or Options()
    tls = _tls_context(options)
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except OSError as error:
        raise InputError(
            f"The emulator cannot listen on {options.host}, port {options.port}: {error.strerror}. "
            "Choose another port, or 0 for any free one."
        ) from None

    api = Api(options)
    runner = web.AppRunner(api.application(), access_log=None, logger=_LOG, shutdown_timeout=0.2)
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="emulator", daemon=True)

    def wait_for(step: Coroutine) -> None:
        asyncio.run_coroutine_threadsafe(step, loop).result()

    with listener, ExitStack() as shutdown:  # its callbacks run last first
        thread.start()
        shutdown.callback(loop.close)
        shutdown.callback(thread.join)
        shutdown.callback(loop.call_soon_threadsafe, loop.stop)
        shutdown.callback(api.jobs.close)
        wait_for(runner.setup())
        shutdown.callback(lambda: wait_for(runner.cleanup()))
        wait_for(web.SockSite(runner, listener, ssl_context=tls).start())
        yield Emulator(api, listener.getsockname()[1])

"""The cloud protocol's routes."""

import asyncio
import hmac
import json
import math
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import Any
from urllib.parse import parse_qs

from aiohttp import web
from cachetools import LRUCache

from gbs_runner.devices.emulator.faults import Faults
from gbs_runner.devices.emulator.jobs import JobRecord, Jobs
from gbs_runner.devices.emulator.options import Options
from gbs_runner.devices.gates import CircuitError
from gbs_runner.devices.targets import TARGETS, Target

TOKEN_PATH = "/auth/realms/platform/protocol/openid-connect/token"
MAX_BODY_BYTES = 32 << 20
_MAX_SIGN_IN_BYTES = 1 << 16
_MAX_NAME = 255
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

type Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class RefusalError(Exception):
    """Ends a request with an error in the form that the cloud client reads."""

    def __init__(self, status: int, detail: str, retry_after: int | None = None, **fields: Any) -> None:
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        self.response = web.json_response({"detail": detail, **fields}, status=status, headers=headers)


def _invalid(field: str, problem: str) -> RefusalError:
    return RefusalError(400, problem, code="validation-error", meta={field: [problem]})


class Api:
    """The state of one emulator, and its handlers, which all run on one event loop."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.jobs = Jobs()
        self.faults = Faults(options.seed)
        self._access_tokens: LRUCache[str, bool] = LRUCache(10_000)

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._serve], client_max_size=MAX_BODY_BYTES)
        application.add_routes(
            [
                web.post(TOKEN_PATH, self._sign_in),
                web.get("/healthz", self._health),
                web.get("/devices", self._list_devices),
                web.get("/devices/{target}", self._device),
                web.get("/devices/{target}/specifications", self._specification),
                web.get("/devices/{target}/certificate", self._certificate),
                web.post("/jobs", self._create_job),
                web.get("/jobs", self._list_jobs),
                web.get("/jobs/{id}", self._job),
                web.patch("/jobs/{id}", self._cancel_job),
                web.get("/jobs/{id}/circuit", self._circuit),
                web.get("/jobs/{id}/result", self._result),
            ]
        )
        return application

    @web.middleware
    async def _serve(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Check the token, and wrap the handler in this request's fault."""
        options, needs_token = self.options, request.path != TOKEN_PATH
        fault = self.faults.draw(options, has_token=needs_token, is_result=request.path.endswith("/result"))
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if fault == "expired_token":
            self._access_tokens.pop(token, None)
        try:
            if fault == "throttle":
                raise RefusalError(429, "Too many requests.", options.retry_after)
            if fault == "error_before":
                raise self._server_error()
            if needs_token and not self._access_tokens.get(token):
                raise RefusalError(401, "The access token is missing, unknown or out of date.")
            response = await handler(request)
        except RefusalError as refusal:
            response = refusal.response
        if options.latency:
            await asyncio.sleep(options.latency)
        if fault == "error_after":
            return self._server_error().response
        if fault == "dropped_reply" and request.transport:
            request.transport.abort()
        if fault == "cut_off" and isinstance(response, web.Response) and response.status == 200:
            assert isinstance(response.body, bytes)
            response.body = response.body[: self.faults.random.randrange(len(response.body))]
        return response

    def _server_error(self) -> RefusalError:
        return RefusalError(self.faults.random.choice((500, 502, 503)), "The emulator failed on purpose.")

    async def _sign_in(self, request: web.Request) -> web.Response:
        body = await request.clone(client_max_size=_MAX_SIGN_IN_BYTES).read()
        form = parse_qs(body.decode("latin-1"))
        offered = form.get("refresh_token", [""])[0].encode()
        if form.get("grant_type") != ["refresh_token"] or not hmac.compare_digest(offered, self.options.token.encode()):
            raise RefusalError(400, "The refresh token is not the emulator's.", error="invalid_grant")
        token = secrets.token_hex()
        self._access_tokens[token] = True
        return web.json_response({"access_token": token, "token_type": "Bearer"})

    async def _health(self, request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    def _target(self, request: web.Request) -> Target:
        if request.match_info["target"] not in TARGETS:
            raise RefusalError(404, f"The emulator's targets are {' and '.join(TARGETS)}.")
        return TARGETS[request.match_info["target"]]

    def _overview(self, target: Target) -> dict[str, Any]:
        return {
            "target": target.name,
            "status": "offline" if self.faults.downtime_left(self.options) else "online",
            "expected_uptime": dict.fromkeys(_WEEKDAYS, ("00:00:00+00:00", "23:59:59+00:00")),
        }

    async def _list_devices(self, request: web.Request) -> web.Response:
        return web.json_response({"data": [self._overview(target) for target in TARGETS.values()]})

    async def _device(self, request: web.Request) -> web.Response:
        return web.json_response(self._overview(self._target(request)))

    async def _specification(self, request: web.Request) -> web.Response:
        return web.json_response(self._target(request).spec)

    async def _certificate(self, request: web.Request) -> web.Response:
        target = self._target(request)
        certificate = {
            "target": target.name,
            "emulator": True,
            "note": "Simulated by gbs-runner. No photons were involved.",
            **asdict(self.options.noise(target)),
        }
        if self.options.list_cap is None:  # a capped list says nothing, like the real cloud
            certificate["job_list"] = "uncapped"
        return web.json_response(certificate)

    async def _create_job(self, request: web.Request) -> web.Response:
        payload = await _json_object(request)
        if seconds := self.faults.downtime_left(self.options):
            raise RefusalError(503, "The target is offline.", math.ceil(seconds))
        name, target, circuit = payload.get("name"), payload.get("target"), payload.get("circuit")
        if not (name is None or (isinstance(name, str) and len(name) <= _MAX_NAME)):
            raise _invalid("name", f"The name must be text of up to {_MAX_NAME} characters.")
        if not (isinstance(target, str) and target in TARGETS):
            raise _invalid("target", f"The target must be {' or '.join(TARGETS)}.")
        if payload.get("language") != "blackbird:1.0":
            raise _invalid("language", "The language must be blackbird:1.0.")
        if not isinstance(circuit, str):
            raise _invalid("circuit", "The circuit must be a Blackbird script.")
        try:
            # Nothing is awaited from here on, so any list that is asked for later holds this job.
            job = self.jobs.create(name, TARGETS[target], circuit, self.options)
        except (CircuitError, UnicodeError) as error:
            raise _invalid("circuit", str(error)) from None
        return web.json_response(job.describe(), status=201)

    async def _list_jobs(self, request: web.Request) -> web.Response:
        size, status = request.query.get("size", "5"), request.query.get("status")
        if not (size.isdecimal() and len(size) < 19):
            raise _invalid("size", "The size must be a whole number.")
        ids = set(request.query.getall("id", ()))
        jobs = [
            job for job in self.jobs.records.values() if (not ids or job.id in ids) and status in (None, job.status)
        ]
        if self.options.list_order == "newest":
            jobs.reverse()
        elif self.options.list_order == "random":
            self.faults.random.shuffle(jobs)
        return web.json_response({"data": [job.describe() for job in jobs[: int(size)][: self.options.list_cap]]})

    def _record(self, request: web.Request) -> JobRecord:
        if request.match_info["id"] not in self.jobs.records:
            raise RefusalError(404, "There is no such job. The emulator forgets its jobs when it stops.")
        return self.jobs.records[request.match_info["id"]]

    async def _job(self, request: web.Request) -> web.Response:
        return web.json_response(self._record(request).describe())

    async def _cancel_job(self, request: web.Request) -> web.Response:
        job = self._record(request)
        if (await _json_object(request)).get("status") != "cancelled":
            raise _invalid("status", "A job's status can only be set to cancelled.")
        if job.status == "queued":
            job.cancelled = True
        return web.json_response(job.describe())

    async def _circuit(self, request: web.Request) -> web.Response:
        return web.json_response({"circuit": self._record(request).circuit})

    async def _result(self, request: web.Request) -> web.Response:
        job = self._record(request)
        if job.status != "complete":
            raise RefusalError(409 if job.status == "queued" else 404, f"The job is {job.status}, and has no result.")
        archive = await asyncio.to_thread(self.jobs.result, job)
        if archive is None:
            raise RefusalError(503, "The emulator is stopping.")
        return web.Response(body=archive, content_type="application/x-npz")


async def _json_object(request: web.Request) -> dict[str, Any]:
    try:
        payload = json.loads(await request.read())
    except ValueError, RecursionError:
        payload = None
    if not isinstance(payload, dict):
        raise _invalid("body", "The body must be a JSON object.")
    return payload

"""The emulator's jobs. One thread runs them in order, as one machine would."""

import hashlib
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from cachetools import LRUCache

from gbs_runner.devices.blackbird import split_script
from gbs_runner.devices.emulator.options import Options
from gbs_runner.devices.emulator.simulation import MAX_COUNTS, MAX_SHOTS, Prepared, digest, prepare, simulate
from gbs_runner.devices.gates import CircuitError
from gbs_runner.devices.targets import Target
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.noise import Noise

MAX_JOBS = 500_000
MAX_CIRCUIT_BYTES = 512 << 20  # of all jobs together, compressed
_RESULT_CACHE_BYTES = 256 << 20


@dataclass(eq=False, slots=True)
class JobRecord:
    """A job. Its samples are not kept with it: `stream` draws the same ones again."""

    id: str
    name: str | None
    shots: int
    header: str
    prepared: Prepared
    noise: Noise
    stream: int
    created: float
    due: float
    started: float | None = None
    finished: float | None = None
    cancelled: bool = False
    failure: str = ""

    @property
    def target(self) -> str:
        return self.prepared.target.name

    @property
    def circuit(self) -> str:
        return self.header + self.prepared.body

    @property
    def status(self) -> str:
        if self.cancelled:
            return "cancelled"
        if self.finished is None or time.time() < self.due:
            return "queued"
        return "failed" if self.failure else "complete"

    def describe(self) -> dict[str, Any]:
        """The record as the protocol serves it."""
        status = self.status
        end = max(self.finished, self.due) if self.finished and status in ("complete", "failed") else None
        return {
            "id": self.id,
            "name": self.name,
            "status": status,
            "target": self.target,
            "language": "blackbird:1.0",
            "created_at": _timestamp(self.created),
            "started_at": _timestamp(self.started),
            "finished_at": _timestamp(end),
            "running_time": end - self.started if end and self.started else None,
            "meta": {"error-code": "job-failed", "error-detail": self.failure} if status == "failed" else {},
        }


def _timestamp(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat()


class Jobs:
    """Every job since the emulator started."""

    def __init__(self) -> None:
        self.records: dict[str, JobRecord] = {}
        self._circuits: dict[bytes, Prepared] = {}
        self._circuit_bytes = 0
        self._name_uses: Counter[str | None] = Counter()
        self._results: LRUCache[str, bytes] = LRUCache(_RESULT_CACHE_BYTES, getsizeof=len)
        self._results_lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="emulator-jobs")
        self._closed = False

    def create(self, name: str | None, target: Target, circuit: str, options: Options) -> JobRecord:
        """Queue a job, or raise CircuitError. As on the real cloud, a name that is sent twice makes two jobs."""
        if len(self.records) >= MAX_JOBS or self._circuit_bytes > MAX_CIRCUIT_BYTES:
            raise CircuitError("The emulator holds as many jobs as it can. Collect them, and start it again.")
        script = split_script(circuit)
        if script.target != target.name:
            raise CircuitError(f"The circuit's header must have the line 'target {target.name} (shots=N)'.")
        key = digest(target, script.body)
        prepared = self._circuits.get(key) or prepare(target, script.body, script.first_line)
        most = min(MAX_SHOTS, MAX_COUNTS // prepared.modes)
        if not script.shots or script.shots > most:
            raise CircuitError(f"The header asks for {script.shots or 0:,} shots. This circuit may have 1 to {most:,}.")
        noise = options.noise(target)
        for name_of_list, values in (("loss", noise.loss), ("dark counts", noise.dark_counts)):
            if isinstance(values, tuple) and len(values) != prepared.modes:
                raise CircuitError(
                    f"The circuit has {prepared.modes} modes, and the emulator has {name_of_list} for {len(values)}."
                )
        header = circuit[: len(circuit) - len(script.body)]
        self._circuit_bytes += len(header) + (0 if key in self._circuits else len(prepared.packed_body))
        self._circuits[key] = prepared

        # Keyed by name rather than arrival, so that neither a restart nor a race repeats another job's shots.
        self._name_uses[name] += 1
        chance = hashlib.sha256(repr((options.seed, name, self._name_uses[name], key)).encode()).digest()
        now = time.time()
        stream, due = int.from_bytes(chance[:8]), now + options.job_seconds
        job = JobRecord(str(uuid.uuid4()), name, script.shots, header, prepared, noise, stream, now, due)
        if int.from_bytes(chance[8:12]) < options.failed_job_rate * 2**32:
            job.failure = "The emulator failed this job on purpose."
        self.records[job.id] = job
        self._worker.submit(self._run, job)
        return job

    def _run(self, job: JobRecord) -> None:
        job.started = time.time()
        try:
            if not (job.failure or job.cancelled):
                self.result(job)
        except LimitError as error:
            job.failure = f"The state cannot be sampled: {error}"
        except Exception as error:  # a job must end, or its client would poll for ever
            job.failure = f"The simulation failed: {type(error).__name__}: {error}"
        job.finished = time.time()

    def result(self, job: JobRecord) -> bytes | None:
        """The job's npz, drawn again if it has left the cache. None if the job or the emulator has been stopped."""
        with self._results_lock:
            archive = self._results.get(job.id)
        if archive is None:
            archive = simulate(job.prepared, job.noise, job.shots, job.stream, lambda: job.cancelled or self._closed)
            if archive and len(archive) <= _RESULT_CACHE_BYTES:
                with self._results_lock:
                    self._results[job.id] = archive
        return archive

    def close(self) -> None:
        """Drop the work that is still waiting."""
        self._closed = True
        self._worker.shutdown(cancel_futures=True)

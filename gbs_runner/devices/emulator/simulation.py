"""From the text of a circuit to its samples. The emulator knows nothing of the graph that the gates came from."""

import hashlib
import io
import threading
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache, cached

from gbs_runner.devices.blackbird import read_gates
from gbs_runner.devices.gates import MEASUREMENTS, CircuitError, replay
from gbs_runner.devices.specification import read_specification
from gbs_runner.devices.targets import Target
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.noise import Noise
from gbs_runner.optics.sampling import Sampler, make_sampler
from gbs_runner.optics.state import GaussianState

MAX_SHOTS = 10_000_000
MAX_COUNTS = 1 << 27  # shots × modes in one result
MAX_LINES = 600_000  # a full mesh on the general target has 524,000 gates
MAX_JOB_SECONDS = 3600.0
_MAX_VARIANCE = 1e8  # beyond it, rounding swamps the squeezed quadrature
_COUNTS_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class Prepared:
    """A circuit's gates that a target has accepted, kept once for all the jobs that send them."""

    target: Target
    digest: bytes
    packed_body: bytes
    modes: int
    measured: tuple[int, ...]
    threshold: bool

    @property
    def body(self) -> str:
        return zlib.decompress(self.packed_body).decode()


def digest(target: Target, body: str) -> bytes:
    """What identifies a circuit's distribution."""
    return hashlib.sha256(f"{target.name}\n{body}".encode()).digest()


def prepare(target: Target, body: str, first_line: int) -> Prepared:
    """Check the gates against the target's specification, or raise CircuitError."""
    if body.count("\n") > MAX_LINES:
        raise CircuitError(f"The circuit has more than {MAX_LINES:,} lines.")
    gates = read_gates(body, first_line)
    measured: set[int] = set()
    detectors = set()
    for gate in gates:
        if not measured.isdisjoint(gate.modes):
            raise CircuitError(f"{gate.name} acts on a mode that has been measured. Put the measurements last.")
        if gate.name in MEASUREMENTS:
            measured.update(gate.modes)
            detectors.add(gate.name)
    if len(detectors) != 1:
        raise CircuitError(f"The circuit must end in either {' or '.join(MEASUREMENTS)}.")
    read_specification(target.spec).arrange(gates)
    return Prepared(
        target,
        digest(target, body),
        zlib.compress(body.encode(), 1),
        modes=1 + max(max(gate.modes) for gate in gates),
        measured=tuple(sorted(measured)),
        threshold="MeasureThreshold" in detectors,
    )


@cached(
    LRUCache(128 << 20, getsizeof=lambda entry: 64 * entry[0] ** 2 + 16384),
    key=lambda prepared, noise: (prepared.digest, noise),
    lock=threading.Lock(),
)
def _sampler(prepared: Prepared, noise: Noise) -> tuple[int, Sampler]:
    with np.errstate(all="ignore"):
        covariance, means = replay(read_gates(prepared.body), prepared.modes)
    if not max(np.abs(covariance).max(), np.abs(means).max()) < _MAX_VARIANCE or np.isnan(means).any():
        raise LimitError("it is squeezed or displaced too far to simulate. Use smaller parameters.")
    return prepared.modes, make_sampler(GaussianState.from_covariance(covariance, means), 1, noise)


def simulate(prepared: Prepared, noise: Noise, shots: int, stream: int, abandoned: Callable[[], bool]) -> bytes | None:
    """Return a job's result as an npz, the same every time, or None once the job is abandoned.

    Raises:
        LimitError: The state is too bright or dense.
    """
    _, sampler = _sampler(prepared, noise)
    seconds = sampler.seconds_per_shot * shots
    if seconds > MAX_JOB_SECONDS:
        raise LimitError(
            f"its shots would take about {seconds:,.0f} s, and a job may take {MAX_JOB_SECONDS:,.0f} s. "
            "Ask for fewer shots in a job, or use a dimmer scale."
        )
    # Pieces of about a second bound both the memory and the wait for a cancellation.
    piece = max(1, min(_COUNTS_AT_ONCE // prepared.modes, int(shots / max(seconds, 1))))
    parts = []
    for first in range(0, shots, piece):
        if abandoned():
            return None
        drawn = sampler.draw(stream, first, min(piece, shots - first))
        drawn = drawn.thresholded() if prepared.threshold else drawn
        counts = drawn.to_dense(np.zeros((len(drawn), drawn.modes), np.min_scalar_type(drawn.counts.max(initial=0))))
        parts.append(counts if len(prepared.measured) == prepared.modes else counts[:, prepared.measured])
    archive = io.BytesIO()
    np.savez(archive, np.concatenate(parts))
    return archive.getvalue()

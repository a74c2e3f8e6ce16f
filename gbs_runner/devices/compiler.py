"""From an embedding to gates: squeezers, an interferometer, displacements and a measurement."""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from gbs_runner.devices.blackbird import NAME, read_gates, write_gates, write_header
from gbs_runner.devices.device import Device, DoesNotFitError
from gbs_runner.devices.gates import MEASUREMENTS, CircuitError, Gate
from gbs_runner.devices.placement import Placement, place
from gbs_runner.devices.program import Program
from gbs_runner.devices.specification import Specification, read_specification
from gbs_runner.devices.strawberry import strawberryfields
from gbs_runner.devices.targets import GENERAL
from gbs_runner.errors import InputError
from gbs_runner.optics.noise import PerMode
lazy from gbs_runner.optics.shots import Shots

_CACHE_BYTES = 128 << 20
_NEGLIGIBLE = 1e-15  # an entry of an orthogonal matrix that needs no beamsplitter


@dataclass(frozen=True, eq=False)
class Circuit:
    """A program, compiled for a device.

    Attributes:
        modes: How many modes are measured, padding included.
        node_modes: The device mode of each node.
        squeezing: The r of each squeezer: one for each mode, or on an X-series chip for each pair of modes.
        body: The gates, as Blackbird. It always counts photons; `to_nodes` turns counts into clicks.
    """

    target: str
    modes: int
    node_modes: tuple[int, ...]
    squeezing: tuple[float, ...]
    body: str
    detector: str = "pnr"
    name: str = "gbs"
    shots: int = 1

    @property
    def blackbird(self) -> str:
        """The whole script, as a device receives it."""
        return write_header(self.name, self.target, self.shots) + self.body

    def gates(self) -> list[Gate]:
        """The gates, in order, with the measurement last."""
        return read_gates(self.body)

    def to_strawberryfields(self, measure: bool = True) -> Any:
        """The gates as a `strawberryfields.Program`."""
        sf = strawberryfields()
        program = sf.Program(self.modes, name=self.name)
        for name, parameters, modes in self.gates():
            if measure or name not in MEASUREMENTS:
                program.append(getattr(sf.ops, name)(*parameters), modes)
        return program

    def to_nodes(self, counts: np.ndarray) -> Shots:
        """Turn the device's counts, of shape (shots, modes), into the program's. Padding modes are dropped."""
        return to_nodes(counts, self.node_modes, self.detector)


def to_nodes(counts: np.ndarray, node_modes: tuple[int, ...], detector: str) -> Shots:
    """The shots in which node i has the counts of column `node_modes[i]`, as the detector sees them."""
    if node_modes != tuple(range(counts.shape[1])):
        counts = counts[:, node_modes]
    shots = Shots.from_dense(counts)
    return shots.thresholded() if detector == "threshold" else shots


def compile_program(
    program: Program, spec: Mapping[str, Any] | None = None, *, name: str = "gbs", shots: int = 1
) -> Circuit:
    """Compile a program for the specification that a device serves, or for the general Gaussian target.

    The gates are remembered, so further jobs of the same program cost only a new header.

    Raises:
        DoesNotFitError: The device cannot run the program.
    """
    if not NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a circuit. Use letters, digits and _, starting with a letter.")
    program.require_modes()
    device = read_specification(GENERAL.spec if spec is None else spec)
    return replace(_compile(program, device), detector=program.detector, name=name, shots=shots)


def compile_for(device: Device, program: Program, *, name: str = "gbs", shots: int = 1) -> Circuit:
    """Compile for a device's `specification`, or for the general target if it has none."""
    return compile_program(program, getattr(device, "specification", None), name=name, shots=shots)


@cached(
    LRUCache(_CACHE_BYTES, getsizeof=lambda circuit: len(circuit.body) + 64 * circuit.modes + 1024),
    key=lambda program, device: (device, program.scale, repr(program.describe())),
    condition=threading.Condition(),  # threads that want the same program wait for the first
)
def _compile(program: Program, device: Specification) -> Circuit:
    placement = place(program, device)
    modes = device.modes if device.layout else program.modes
    gates = _chip_gates(placement) if device.layout else _general_gates(placement, program.displacement)
    try:
        gates = device.arrange([*gates, Gate("MeasureFock", (), tuple(range(modes)))])
    except CircuitError as error:
        raise DoesNotFitError(f"its gates break the device's specification. {error}") from None
    node_modes, squeezing = tuple(placement.node_modes.tolist()), tuple(placement.squeezing.tolist())
    return Circuit(device.target, modes, node_modes, squeezing, write_gates(gates))


def _chip_gates(placement: Placement) -> list[Gate]:
    """Two-mode squeezers across the halves, then the same Mach-Zehnder mesh on each."""
    half = len(placement.basis)
    unitary = placement.basis * np.where(placement.signs < 0, 1j, 1)  # U Uᵀ then has the negative eigenvalues
    mesh, phases, _ = strawberryfields().decompositions.rectangular_symmetric(unitary)
    gates = [Gate("S2gate", (r, 0.0), (mode, mode + half)) for mode, r in enumerate(placement.squeezing.tolist())]
    for offset in (0, half):
        for first, second, inner, outer, _ in mesh:
            angles = (float(inner % math.tau), float(outer % math.tau))
            gates.append(Gate("MZgate", angles, (int(first) + offset, int(second) + offset)))
        for mode, angle in enumerate((np.angle(phases) % math.tau).tolist()):
            gates.append(Gate("Rgate", (angle,), (mode + offset,)))
    return gates


def _general_gates(placement: Placement, displacement: PerMode) -> list[Gate]:
    """The squeezers' phases carry the eigenvalues' signs, so the interferometer is real and needs no phase gates."""
    gates = [
        Gate("Sgate", (r, math.pi if sign > 0 else 0.0), (mode,))
        for mode, (r, sign) in enumerate(zip(placement.squeezing.tolist(), placement.signs, strict=True))
    ]
    gates += [Gate("BSgate", (angle, 0.0), (mode, mode + 1)) for mode, angle in _rectangular_mesh(placement.basis)]
    for mode, amplitude in enumerate(np.broadcast_to(displacement, len(placement.basis)).tolist()):
        if amplitude:
            gates.append(Gate("Dgate", (abs(float(amplitude)), 0.0 if amplitude > 0 else math.pi), (mode,)))
    return gates


def _rotation(angle: float) -> np.ndarray:
    cosine, sine = math.cos(angle), math.sin(angle)
    return np.array([[cosine, -sine], [sine, cosine]])


def _rectangular_mesh(orthogonal: np.ndarray) -> list[tuple[int, float]]:
    """Beamsplitters (mode, angle) on neighbouring modes whose product is the matrix, up to its columns' signs.

    This is the rectangular mesh of Strawberry Fields, for real matrices. Each step updates two rows or columns
    rather than multiplying whole matrices, which takes the cost from modes⁵ to modes³.
    """
    matrix, size = orthogonal.copy(), len(orthogonal)
    early, late = [], []
    for diagonal in range(size - 1):
        for step in range(diagonal + 1):
            if diagonal % 2 == 0:
                row, column = size - 1 - step, diagonal - step
                if abs(matrix[row, column]) > _NEGLIGIBLE:
                    angle = math.atan2(matrix[row, column], matrix[row, column + 1])
                    matrix[:, column : column + 2] = matrix[:, column : column + 2] @ _rotation(-angle)
                    early.append((column, angle))
            else:
                row, column = size - 1 - diagonal + step, step
                if abs(matrix[row, column]) > _NEGLIGIBLE:
                    angle = math.atan2(matrix[row, column], matrix[row - 1, column])
                    matrix[row - 1 : row + 1] = _rotation(-angle) @ matrix[row - 1 : row + 1]
                    late.append((row - 1, angle))
    # Only signs remain. Moved to the input, they turn some angles round, and squeezed vacuum does not feel them.
    signs = np.sign(matrix.diagonal()).tolist()
    return [(mode, angle * signs[mode] * signs[mode + 1]) for mode, angle in early] + late[::-1]

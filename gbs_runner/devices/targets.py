"""The targets whose facts are published, so that a program can be checked with no server."""

import math
from dataclasses import dataclass
from typing import Any

from gbs_runner.devices.blackbird import write_gates, write_header
from gbs_runner.devices.gates import Gate
from gbs_runner.devices.program import Program
from gbs_runner.errors import InputError
lazy from gbs_runner.devices.placement import fixed_scale, place
lazy from gbs_runner.devices.specification import read_specification

PULSE_RATE = 100_000.0  # X8's shots a second, which also stands in for a target that publishes none

_ALIASES = {"x8": "X8_01", "x8_01": "X8_01", "x12": "X12_02", "gaussian": "gaussian"}


@dataclass(frozen=True, eq=False)
class Target:
    """A machine as it is described.

    Attributes:
        spec: Its specification, in the form that the cloud protocol serves.
        loss: The fraction of photons that it loses.
    """

    name: str
    spec: dict[str, Any]
    loss: float
    shots_per_second: float = PULSE_RATE

    def fixed_scale(self, program: Program) -> float | None:
        """The scale that fixed squeezers dictate, or None if the scale is free. `check` tells whether it fits."""
        return fixed_scale(program, read_specification(self.spec))

    def check(self, program: Program, shots: int = 0) -> float:
        """Return the seconds that the machine needs for the shots, or raise DoesNotFitError."""
        place(program, read_specification(self.spec))
        return shots / self.shots_per_second


class OnTarget:
    """For a device that takes its scale and its circuits from a published target, if it has one."""

    chip: Target | None

    @property
    def specification(self) -> dict[str, Any] | None:
        return self.chip.spec if self.chip else None

    def fixed_scale(self, program: Program) -> float | None:
        return self.chip.fixed_scale(program) if self.chip else None


def _x8_specification() -> dict[str, Any]:
    """Four two-mode squeezers that are on or off, one mesh repeated on both halves, and a phase on every mode."""
    gates = [Gate("S2gate", (f"{{squeezing_amplitude_{pair}}}", 0.0), (pair, pair + 4)) for pair in range(4)]
    for offset in (0, 4):
        for index, mode in enumerate((0, 2, 1, 0, 2, 1)):
            phases = (f"{{phase_{2 * index}}}", f"{{phase_{2 * index + 1}}}")
            gates.append(Gate("MZgate", phases, (offset + mode, offset + mode + 1)))
    gates += [Gate("Rgate", (f"{{final_phase_{mode}}}",), (mode,)) for mode in range(8)]
    gates.append(Gate("MeasureFock", (), tuple(range(8))))
    any_phase = [0, [0, math.tau]]
    return {
        "target": "X8_01",
        "modes": 8,
        "compiler": [],
        "layout": write_header("x8_template", "X8_01", 1) + write_gates(gates),
        "gate_parameters": {
            **{f"squeezing_amplitude_{pair}": [0, 1] for pair in range(4)},
            **{f"phase_{index}": any_phase for index in range(12)},
            **{f"final_phase_{mode}": any_phase for mode in range(8)},
        },
    }


# About 15% of X8's photons are detected: Arrazola et al., Nature 591, 54.
X8 = Target("X8_01", _x8_specification(), loss=0.85)
GENERAL = Target(
    "gaussian",
    {"target": "gaussian", "modes": 1024, "compiler": ["gaussian"], "layout": None, "gate_parameters": None},
    loss=0.0,
)
TARGETS = {target.name: target for target in (X8, GENERAL)}


def canonical_name(target: str) -> str:
    """The name that a server knows the target by: X8 is X8_01."""
    return _ALIASES.get(target.lower(), target)


def published(target: str) -> Target:
    """Look a target up by name, or raise InputError."""
    if (name := canonical_name(target)) not in TARGETS:
        raise InputError(f"No specification is known for the target {target!r}. Choose {' or '.join(TARGETS)}.")
    return TARGETS[name]

"""What a device says it can run, and the check of a circuit against that."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from gbs_runner.devices.blackbird import NAME, read_gates, split_script
from gbs_runner.devices.gates import CircuitError, Gate
from gbs_runner.errors import InputError

TOLERANCE = 1e-5  # on a gate's parameter, as in Strawberry Fields
LARGEST_X_CHIP = 12  # modes; the search for a node order grows with the factorial of half of them

type Intervals = tuple[tuple[float, float], ...]


@dataclass(frozen=True, eq=False)
class Specification:
    """A general Gaussian device, or an X-series chip.

    Attributes:
        layout: The chip's fixed gates. A general device has none.
        allowed: The values that each free parameter of the layout may take.
        squeezing: The r of a squeezer that is switched on, or None if squeezing is free.
    """

    target: str
    modes: int
    layout: tuple[Gate, ...]
    allowed: Mapping[str, Intervals]
    squeezing: float | None

    def arrange(self, gates: Sequence[Gate]) -> list[Gate]:
        """Return the gates in the layout's order, or raise CircuitError if the device cannot run them."""
        highest = max(max(gate.modes) for gate in gates)
        if highest >= self.modes:
            raise CircuitError(f"The circuit uses mode {highest}, and {self.target} has {self.modes} modes.")
        if not self.layout:
            return list(gates)
        given, slots = _by_position(gates), _by_position(self.layout)
        for problem, these, those in (("has no place for", given, slots), ("also needs", slots, given)):
            if odd := next((gate for position, gate in these.items() if position not in those), None):
                raise CircuitError(f"The layout of {self.target} {problem} {odd.name} on modes {list(odd.modes)}.")
        values: dict[str, float] = {}
        for position, slot in slots.items():
            for wanted, value in zip(slot.parameters, given[position].parameters, strict=True):
                self._check_parameter(slot, wanted, value, values)
        return [given[position] for position in slots]

    def _check_parameter(self, slot: Gate, wanted: str | float, value: float, values: dict[str, float]) -> None:
        if isinstance(wanted, str):
            intervals = self.allowed[wanted]
            if not any(low - TOLERANCE <= value <= high + TOLERANCE for low, high in intervals):
                choices = " or ".join(f"{low:g}" if low == high else f"{low:g} to {high:g}" for low, high in intervals)
                raise CircuitError(f"{wanted} is {value:g}, and {self.target} allows only {choices}.")
            wanted = values.setdefault(wanted, value)  # one setting drives both halves of the chip
        if abs(value - wanted) > TOLERANCE:
            raise CircuitError(
                f"{slot.name} on modes {list(slot.modes)} has {value:g} where the layout of {self.target} needs "
                f"{wanted:g}."
            )


def _by_position(gates: Iterable[Gate]) -> dict[tuple, Gate]:
    """Key each gate by how many came before it on its own modes: gates on separate modes may come in any order."""
    depth: Counter[int] = Counter()
    keyed = {}
    for gate in gates:
        keyed[gate.name, gate.modes, tuple(depth[mode] for mode in gate.modes)] = gate
        depth.update(gate.modes)
    return keyed


def read_specification(spec: Mapping[str, Any]) -> Specification:
    """Read a specification as the cloud protocol serves it. Equal ones give the same object.

    Raises:
        InputError: It describes neither an X-series chip nor a general Gaussian device.
    """
    return _read(json.dumps(spec, sort_keys=True))


@lru_cache(maxsize=32)
def _read(text: str) -> Specification:
    try:
        return _interpret(json.loads(text))
    except AttributeError, LookupError, TypeError, ValueError:
        raise InputError(
            "The device's specification describes neither a general Gaussian device nor an X-series chip of up to "
            f"{LARGEST_X_CHIP} modes, so graphs cannot be compiled for it. Choose another target, such as X8_01."
        ) from None


def _interpret(spec: dict[str, Any]) -> Specification:
    target, modes = spec["target"], spec["modes"]
    modes = int(modes["pnr_max"] if isinstance(modes, dict) else modes)
    if not NAME.fullmatch(target):
        raise ValueError("the target is not a name")
    if not spec["layout"] and "gaussian" in spec["compiler"]:
        return Specification(target, modes, (), {}, None)

    layout = tuple(read_gates(split_script(spec["layout"]).body, free_parameters=True))
    free = {name for gate in layout for name in gate.parameters if isinstance(name, str)}
    allowed = {name: tuple(map(_interval, spec["gate_parameters"][name])) for name in free}
    squeezers = [gate for gate in layout if gate.name == "S2gate"]
    if modes > LARGEST_X_CHIP or 2 * len(squeezers) != modes:
        raise ValueError("not an X-series layout")
    squeezing = min(max(high for _, high in allowed[gate.parameters[0]]) for gate in squeezers)
    if not squeezing > 0:
        raise ValueError("the squeezers cannot be switched on")
    return Specification(target, modes, layout, allowed, squeezing)


def _interval(entry: float | list[float]) -> tuple[float, float]:
    """A bare number is one allowed point, and a pair is a range."""
    return (float(entry[0]), float(entry[-1])) if isinstance(entry, list) else (float(entry), float(entry))

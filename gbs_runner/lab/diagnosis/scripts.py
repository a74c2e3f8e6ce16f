"""The light that a Blackbird script sends to its detectors."""

import re
import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gbs_runner.devices.blackbird import read_gates, split_script
from gbs_runner.devices.gates import MEASUREMENTS, CircuitError, replay
from gbs_runner.optics.diagnosis.examination import check_size
from gbs_runner.optics.diagnosis.light import GaussianLight
lazy from gbs_runner.devices.strawberry import strawberryfields

_MAX_CHARACTERS = 1_000_000  # an interferometer of about 150 modes, with every digit
_MAX_MODES = 150  # Strawberry Fields makes modes² gates of an interferometer, and runs them one by one
# The stock parser would open an included file and unroll any loop, and sympy evaluates a string as Python.
_NOT_RUN = {
    r'"': "an include or a string",
    r"for\s+\w+\s+\w+\s+in": "a loop",
    r"\{": "a free parameter",
    r"\btype\s+tdm\b": "a time-domain program",
}


class Measured(NamedTuple):
    """The light in the measured `modes`, which are in ascending order."""

    light: GaussianLight
    modes: list[int]
    detector: str


def run_script(text: str) -> Measured:
    """A flat list of gates is replayed at once. Arrays, variables and other operations need Strawberry Fields.

    Raises:
        CircuitError: The script cannot be run.
        LimitError: It has too many modes.
    """
    script = split_script(text)
    try:
        gates = read_gates(script.body, script.first_line)
    except CircuitError as error:
        return _in_strawberry_fields(text, str(error))
    measured, detector = _measurement((gate.name, gate.modes) for gate in gates)
    check_size(modes := 1 + max(max(gate.modes) for gate in gates))
    with np.errstate(all="ignore"):  # an overflow is refused later, as too bright
        return Measured(GaussianLight(*replay(gates, modes)).of_modes(np.array(measured)), measured, detector)


def _measurement(operations: Iterable[tuple[str, Sequence[int]]]) -> tuple[list[int], str]:
    measured: dict[int, str] = {}
    for name, modes in operations:
        if spent := measured.keys() & modes:
            raise CircuitError(f"{name} acts on mode {min(spent)} after its measurement. Measure last.")
        if name.startswith("Measure"):
            measured |= dict.fromkeys(modes, name)
    if len(kinds := set(measured.values())) != 1 or not kinds <= set(MEASUREMENTS):
        raise CircuitError(f"It needs one kind of measurement. End it with {' or '.join(MEASUREMENTS)}.")
    return sorted(measured), "threshold" if "MeasureThreshold" in kinds else "pnr"


def _in_strawberry_fields(text: str, not_plain: str) -> Measured:
    _require_runnable(text)
    sf = strawberryfields()
    try:
        with warnings.catch_warnings(action="ignore"):
            script = sf.io.blackbird_io.blackbird.loads(text + "\n")
            measured, detector = _measurement((step["op"], step["modes"]) for step in script.operations)
            if max(script.modes) >= _MAX_MODES:
                raise CircuitError(f"It has over {_MAX_MODES} modes. Write it as plain gates, or give its covariance.")
            whole = sf.io.to_program(script)
            program = sf.Program(whole.num_subsystems)
            for command in whole.circuit:
                if not isinstance(command.op, sf.ops.Measurement):
                    program.append(command.op, [register.ind for register in command.reg])
                elif command.op.select is not None:
                    raise CircuitError("Its measurement is post-selected. Diagnose all the shots, with no select.")
            state = sf.Engine("gaussian").run(program, compile_options={"warn_connected": False}).state
            light = GaussianLight(state.cov() * (2 / state.hbar), state.means() * np.sqrt(2 / state.hbar))
    except CircuitError:
        raise
    except KeyError:  # how Blackbird's own report of some syntax errors fails
        raise CircuitError(f"It has a syntax error, here or further on. {not_plain.partition(';')[0]}") from None
    except Exception as error:  # the two libraries raise a dozen kinds for a wrong script
        reason = " ".join(str(error).split())[:300].rstrip(".")
        raise CircuitError(f"Strawberry Fields cannot run it: {reason}. Correct it, or give its covariance.") from None
    return Measured(light.of_modes(np.array(measured)), measured, detector)


def _require_runnable(text: str) -> None:
    if len(text) > _MAX_CHARACTERS:
        raise CircuitError(
            f"It has over {_MAX_CHARACTERS:,} characters. Write it as plain gates, or give its covariance."
        )
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), start=1):
        for pattern, what in _NOT_RUN.items():
            if re.search(pattern, line.partition("#")[0]):
                raise CircuitError(f"Line {number} has {what}, which is not run. Write the gates out, with numbers.")

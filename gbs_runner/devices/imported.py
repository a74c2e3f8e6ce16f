"""Machines that cannot be asked for shots: one whose samples come through `import`, or one that does not answer."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from gbs_runner.devices.device import Profile
from gbs_runner.devices.program import Program
from gbs_runner.devices.settings import NoisySettings
from gbs_runner.devices.targets import OnTarget, Target


@dataclass(frozen=True)
class AbsentDevice(OnTarget):
    """The shots that the store has of it can still be used."""

    described: Profile
    chip: Target | None = None

    def profile(self) -> Profile:
        return self.described

    def check(self, program: Program, shots: int) -> float:
        return self.chip.check(program, shots) if self.chip else 0.0


class ImportedSettings(NoisySettings):
    """Samples from `import`. The noise is what you know of the machine, and changes no sample."""

    draws: ClassVar[bool] = False

    kind: Literal["imported"] = "imported"
    name: str = "imported"
    """The machine that recorded the samples. Samples under different names are kept apart."""

    def label(self) -> str:
        return self.kind if self.name == "imported" else f"imported ({self.name})"

    def presumed_profile(self) -> Profile:
        return Profile.of("imported", {"kind": "imported", "name": self.name}, self.known_noise())

    def build(self, seed: int) -> AbsentDevice:
        return AbsentDevice(self.presumed_profile(), self.chip())

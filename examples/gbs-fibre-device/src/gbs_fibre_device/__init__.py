"""A simulated sampler in which each mode runs through more fibre than the one before it."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import Field

from gbs_runner.devices.device import Job, Profile
from gbs_runner.devices.gaussian import GaussianDevice
from gbs_runner.devices.program import Program
from gbs_runner.devices.settings import DeviceSettings
from gbs_runner.optics.noise import Noise
from gbs_runner.optics.shots import Shots


class FibreSettings(DeviceSettings):
    """A simulated sampler whose modes run through fibres."""

    simulates: ClassVar[bool] = True

    kind: Literal["fibre"] = "fibre"
    metres_per_mode: float = Field(100, ge=0)
    """Mode i, counted from 0, runs through i times this length."""
    db_per_km: float = Field(0.2, ge=0)
    """The fibre's attenuation."""
    efficiency: float = Field(0.9, gt=0, le=1)
    """The share of the arriving photons that a detector sees."""

    def build(self, seed: int) -> FibreDevice:
        return FibreDevice(self.metres_per_mode / 1000 * self.db_per_km, self.efficiency, seed)


@dataclass(frozen=True)
class FibreDevice:
    db_per_mode: float
    efficiency: float
    seed: int

    def profile(self) -> Profile:
        # The identity holds all that decides the shots. The loss depends on the graph's size, so none is stated.
        identity = {"kind": "fibre", "db_per_mode": self.db_per_mode, "efficiency": self.efficiency, "seed": self.seed}
        return Profile("simulator", identity)

    def fixed_scale(self, program: Program) -> None:
        return None

    def check(self, program: Program, shots: int) -> float:
        return self._simulator(program).check(program, shots)

    def draw(self, job: Job) -> Shots:
        return self._simulator(job.program).draw(job)

    def _simulator(self, program: Program) -> GaussianDevice:
        kept = (self.efficiency * 10 ** (-mode * self.db_per_mode / 10) for mode in range(program.modes))
        return GaussianDevice(Noise(loss=tuple(1 - share for share in kept)))

"""The local simulator, alone or standing in for a Xanadu target."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gbs_runner.devices.device import DoesNotFitError, Job, Profile
from gbs_runner.devices.program import Program
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.sampling import Sampler, graph_state, make_sampler
from gbs_runner.optics.shots import Shots
from gbs_runner.optics.state import GaussianState

if TYPE_CHECKING:
    from gbs_runner.devices.targets import Target


@dataclass(frozen=True)
class GaussianDevice:
    """Exact sampling on this machine.

    Attributes:
        target: A Xanadu target whose scale and fit check apply, when the simulator stands in for it.
    """

    loss: float = 0.0
    seed: int = 0
    target: Target | None = None

    def profile(self) -> Profile:
        return Profile("simulator", {"kind": "gaussian", "loss": f"{self.loss:.12g}", "seed": self.seed}, self.loss)

    def fixed_scale(self, program: Program) -> float | None:
        return self.target.fixed_scale(program) if self.target else None

    def check(self, program: Program, shots: int) -> float:
        if self.target:
            self.target.check(program)
        try:
            return shots * make_sampler(_state(program, self.loss), shots).seconds_per_shot
        except LimitError as error:
            raise DoesNotFitError(str(error)) from None

    def draw(self, job: Job) -> Shots:
        try:
            shots = _sampler(job.program, self.loss).draw(job.stream, job.first_shot, job.shots)
        except LimitError as error:
            raise DoesNotFitError(str(error)) from None
        return shots.thresholded() if job.program.detector == "threshold" else shots


def _state(program: Program, loss: float) -> GaussianState:
    return graph_state(program.modes, program.edges, program.weights * program.scale, program.displacement, loss)


@functools.lru_cache(maxsize=2)  # a large graph takes longer to prepare than one batch takes to draw
def _sampler(program: Program, loss: float) -> Sampler:
    return make_sampler(_state(program, loss), 1)

"""The local simulator, alone or standing in for a Xanadu target."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

import numpy as np

from gbs_runner.devices.device import DoesNotFitError, Job, Profile, describe_noise
from gbs_runner.devices.program import Program
from gbs_runner.devices.settings import NoisySettings
from gbs_runner.devices.targets import OnTarget, Target
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.noise import Noise, PerMode
lazy from gbs_runner.optics.cost import Cost, graph_cost
lazy from gbs_runner.optics.sampling import Sampler, graph_sampler
lazy from gbs_runner.optics.shots import Shots


class GaussianSettings(NoisySettings):
    """The local simulator, which samples exactly."""

    simulates: ClassVar[bool] = True
    allows_exact: ClassVar[bool] = True

    kind: Literal["gaussian"] = "gaussian"

    def build(self, seed: int) -> GaussianDevice:
        return GaussianDevice(self.noise(), seed, self.chip())


@dataclass(frozen=True)
class GaussianDevice(OnTarget):
    """Exact sampling on this machine."""

    noise: Noise = field(default_factory=Noise)
    seed: int = 0
    chip: Target | None = None

    def profile(self) -> Profile:
        identity = {"kind": "gaussian", **describe_noise(self.noise), "seed": self.seed}
        return Profile.of("simulator", identity, self.noise)

    def cost(self, program: Program, shots: int) -> Cost:
        """The seconds a shot, and the share of shots that post-selection keeps. Raises DoesNotFitError."""
        program.require_modes(self.noise)
        if self.chip:
            self.chip.check(program)
        with _as_misfit():
            return graph_cost(*_sampler_arguments(program, self.noise), shots)

    def check(self, program: Program, shots: int) -> float:
        return shots * self.cost(program, shots).seconds_per_shot

    def draw(self, job: Job) -> Shots:
        job.program.require_modes(self.noise)
        with _as_misfit():
            return _sampler(job.program, self.noise).draw(job.stream, job.first_shot, job.shots)


@contextmanager
def _as_misfit() -> Iterator[None]:
    try:
        yield
    except LimitError as error:
        raise DoesNotFitError(str(error)) from None


def _sampler_arguments(
    program: Program, noise: Noise
) -> tuple[int, np.ndarray, np.ndarray, PerMode, Noise, int | None]:
    # The sampler must know of a threshold detector, since post-selection then counts clicks.
    noise = replace(noise, max_count=1) if program.detector == "threshold" else noise
    return program.modes, program.edges, program.weights * program.scale, program.displacement, noise, program.photons


@functools.lru_cache(maxsize=2)  # a large graph takes longer to prepare than one batch takes to draw
def _sampler(program: Program, noise: Noise) -> Sampler:
    return graph_sampler(*_sampler_arguments(program, noise), 1)

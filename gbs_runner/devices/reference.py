"""A slow, independent check on the fast path: compiled gates in Strawberry Fields, sampled by thewalrus."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal
lazy import logging

import numpy as np
lazy from thewalrus.samples import hafnian_sample_state

from gbs_runner.devices.device import DoesNotFitError, Job, Profile, describe_noise
from gbs_runner.devices.gates import replay
from gbs_runner.devices.program import Program
from gbs_runner.devices.settings import NoisySettings
from gbs_runner.devices.targets import OnTarget, Target
from gbs_runner.optics.noise import Noise
lazy from gbs_runner.devices.compiler import compile_program
lazy from gbs_runner.devices.strawberry import strawberryfields
lazy from gbs_runner.devices.trials import ONE_EDGE, Trial
lazy from gbs_runner.optics.shots import Shots

TAIL = 1e-6  # the probability, over all modes, of a count that reaches the cutoff
MAX_MODES = 64
MAX_MEAN_PHOTONS = 12.0
MAX_CUTOFF = 40
MAX_SECONDS = 6 * 3600.0

_COUNTS = 512  # photon numbers whose probabilities are worked out
_REMEDY = "Use a dimmer scale, or `kind: gaussian`, which is exact and far faster."
_SAMPLING = threading.Lock()  # thewalrus draws from NumPy's one global generator


@dataclass(frozen=True)
class Limits:
    """What thewalrus is told for one state. Its defaults, 5 and 30, would bias bright states."""

    cutoff: int
    max_photons: int
    seconds_per_shot: float


class ReferenceSettings(NoisySettings):
    """A slow, independent check: the compiled gates in Strawberry Fields, sampled by thewalrus."""

    simulates: ClassVar[bool] = True

    kind: Literal["strawberryfields"] = "strawberryfields"

    def build(self, seed: int) -> StrawberryFieldsDevice:
        return StrawberryFieldsDevice(self.noise(), seed, self.chip())

    @classmethod
    def trials(cls, kind: str) -> list[Trial]:
        """No shot is drawn, since thewalrus would first compile itself for a minute."""
        StrawberryFieldsDevice().state(ONE_EDGE)
        return [Trial(kind=kind, status="ready", source="simulator", tried="ran a circuit in Strawberry Fields")]


@dataclass(frozen=True)
class StrawberryFieldsDevice(OnTarget):
    """A LocalDevice that shares no sampling code with the `gaussian` one."""

    noise: Noise = field(default_factory=Noise)
    seed: int = 0
    chip: Target | None = None

    def profile(self) -> Profile:
        """The certificate holds the rule for the limits. `limits_for` gives what the rule comes to."""
        identity = {"kind": "strawberryfields", **describe_noise(self.noise), "seed": self.seed}
        if isinstance(identity["loss"], str):  # format 1 has this device's loss as a number, with all its digits
            identity["loss"] = float(np.ravel(self.noise.loss)[0])
        certificate = {
            "sampler": "thewalrus.samples.hafnian_sample_state",
            "probability_past_cutoff": TAIL,
            "max_photons": "modes * cutoff",
        }
        return Profile.of("simulator", identity, self.noise, certificate)

    def limits_for(self, programs: Iterable[Program]) -> dict[str, Any]:
        return {"largest_cutoff": max((self.limits(program).cutoff for program in programs), default=0)}

    def _transmissions(self, program: Program) -> np.ndarray:
        return 1 - np.broadcast_to(self.noise.loss, program.modes)

    def limits(self, program: Program) -> Limits:
        """Size the sampler's limits to the state, or raise DoesNotFitError."""
        modes = program.modes
        program.require_modes(self.noise)
        program.require_no_post_selection("the reference")
        if modes > MAX_MODES:
            raise DoesNotFitError(f"it has {modes} nodes, and the reference takes {MAX_MODES}. Use `kind: gaussian`.")
        covariance, means = replay(compile_program(program).gates(), modes)
        kept = np.tile(np.sqrt(self._transmissions(program)), 2)
        excess, means = np.outer(kept, kept) * (covariance - np.eye(2 * modes)), kept * means
        photons = (excess.trace() + means @ means) / 4
        if photons > MAX_MEAN_PHOTONS:
            raise DoesNotFitError(
                f"it has {photons:.3g} photons on average, and the reference takes {MAX_MEAN_PHOTONS:g}. {_REMEDY}"
            )
        pairs = ([mode, mode + modes] for mode in range(modes))
        by_mode = sum(_photon_law(excess[np.ix_(pair, pair)], means[pair]) for pair in pairs)
        cutoff = max(2, int((np.cumsum(np.flip(by_mode)) > TAIL).sum()))
        if cutoff > MAX_CUTOFF:
            raise DoesNotFitError(
                f"a mode can hold {cutoff} photons, and the reference is accurate up to {MAX_CUTOFF}. {_REMEDY}"
            )
        return Limits(cutoff, modes * cutoff, _seconds_per_shot(_photon_law(excess, means), modes, cutoff))

    def check(self, program: Program, shots: int) -> float:
        if self.chip:
            self.chip.check(program)
        seconds = shots * self.limits(program).seconds_per_shot
        if seconds > MAX_SECONDS:
            raise DoesNotFitError(
                f"its {shots:,} shots would take the reference about {seconds / 3600:.3g} hours, and the limit is "
                f"{MAX_SECONDS / 3600:g}. {_REMEDY}"
            )
        return seconds

    def state(self, program: Program) -> tuple[np.ndarray, np.ndarray]:
        """The covariance and means that Strawberry Fields' Gaussian backend finds, loss included, at ħ = 2."""
        sf = strawberryfields()
        gates = compile_program(program).to_strawberryfields(measure=False)
        for mode, transmission in enumerate(self._transmissions(program).tolist()):
            if transmission < 1:
                gates.append(sf.ops.LossChannel(transmission), [mode])
        state = sf.Engine("gaussian").run(gates, compile_options={"warn_connected": False}).state
        return state.cov() * (2 / state.hbar), state.means() * np.sqrt(2 / state.hbar)

    def draw(self, job: Job) -> Shots:
        limits = self.limits(job.program)
        logging.getLogger(__name__).info(
            "%s: cutoff %d, at most %d photons", job.name, limits.cutoff, limits.max_photons
        )
        covariance, means = self.state(job.program)
        options: dict[str, Any] = {"mean": means, "cutoff": limits.cutoff, "max_photons": limits.max_photons}
        counts = np.empty((job.shots, job.program.modes), np.int32)
        with _SAMPLING:
            callers_state = np.random.get_state()  # noqa: NPY002
            try:
                for row in range(job.shots):
                    # A seed for each shot, so that how the shots are cut into jobs does not matter.
                    seed = np.random.SeedSequence([job.stream, job.first_shot + row])
                    np.random.seed(seed.generate_state(4))  # noqa: NPY002
                    counts[row] = hafnian_sample_state(covariance, 1, **options)
                    counts[row] += np.random.poisson(self.noise.dark_counts, job.program.modes)  # noqa: NPY002
            finally:
                np.random.set_state(callers_state)  # noqa: NPY002
        shots = Shots.from_dense(counts.clip(0, self.noise.max_count))
        return shots.thresholded() if job.program.detector == "threshold" else shots


def _photon_law(excess: np.ndarray, means: np.ndarray) -> np.ndarray:
    """The probability of each total count, from its generating function on the unit circle.

    `excess` is the covariance less the vacuum's.
    """
    values, axes = np.linalg.eigh(excess)
    gap = 1 - np.exp(2j * np.pi * np.arange(_COUNTS) / _COUNTS)[:, None]
    spread = 1 + gap * values / 2
    generating = np.exp(-(np.log(spread) / 2 + gap * (means @ axes) ** 2 / (4 * spread)).sum(axis=1))
    return np.fft.fft(generating).real / _COUNTS


def _seconds_per_shot(law: np.ndarray, modes: int, cutoff: int) -> float:
    """A rough operation count: thewalrus sums over the subsets of photon pairs, with a cubic step for each."""
    pairs = np.arange(_COUNTS) / 2
    kinds = np.clip(pairs, 1, modes)
    terms = (1 + pairs / kinds) ** kinds * (cutoff / 2 + 1)
    seconds = terms * (1e-5 + 1e-8 * (2 * kinds + 2) ** 3)
    likely = law > TAIL
    return modes * 3e-4 + min(modes, 4) * float(law[likely] @ seconds[likely])

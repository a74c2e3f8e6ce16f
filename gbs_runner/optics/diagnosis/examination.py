"""From samples and a state to a fit and a p-value."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from gbs_runner.optics.diagnosis import ceilings
from gbs_runner.optics.diagnosis.ceilings import Ceiling
from gbs_runner.optics.diagnosis.comparison import Comparison, compare
from gbs_runner.optics.diagnosis.fit import Fit, Fitter
from gbs_runner.optics.diagnosis.light import GaussianLight, rivals_of
from gbs_runner.optics.diagnosis.moments import Detectors, Moments
from gbs_runner.optics.diagnosis.observed import Observed, deal
from gbs_runner.optics.diagnosis.reference import Reference, simulate
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.noise import PerMode, per_mode
from gbs_runner.optics.state import GaussianState

MAX_MODES = 1_000
REPLICATES = 1_999
_PAIRS_SEEN = 10
_LEAST_P_VALUE = 1e-6  # the chance of a cut is only rough


@dataclass(frozen=True)
class Procedure:
    """How samples are examined.

    Attributes:
        max_count: Where the detectors are known to saturate. Otherwise the samples decide.
        dark_counts: Those that the detectors are known to have. They are fitted all the same.
        seconds: About the longest that simulating the model may take.
    """

    max_count: int | None = None
    dark_counts: PerMode = 0.0
    level: float = 0.01
    seed: int = 0
    replicates: int = REPLICATES
    seconds: float = 20.0


@dataclass(frozen=True, eq=False)
class Examination:
    """The fitted model, and how the samples compare with it.

    Attributes:
        full: The fit with free dark counts in every mode. `detectors` has them only where they are needed.
        simulated: The shots drawn from the model: 0 if it is too hard to sample.
        is_bent: Whether so many shots were cut that the rest follow neither the model nor a rival.
    """

    light: GaussianLight
    fitter: Fitter
    full: Fit
    detectors: Detectors
    ceiling: Ceiling | None
    comparison: Comparison
    simulated: int
    is_bent: bool

    @property
    def p_value(self) -> float:
        return min(self.comparison.p_value, self.p_values.get("cut", 1.0))

    @property
    def p_values(self) -> dict[str, float]:
        """A cut is declared only when its chance is far below what replicates resolve, so it costs no level."""
        if self.ceiling is None or self.ceiling.saturates:
            return self.comparison.p_values
        return self.comparison.p_values | {"cut": max(self.ceiling.p_value, _LEAST_P_VALUE)}


def check_size(modes: int) -> None:
    if modes > MAX_MODES:
        raise LimitError(
            f"it has {modes:,} modes, and a diagnosis takes at most {MAX_MODES:,}. Give some of the columns, with the "
            "rows and columns of the covariance that belong to them."
        )


def examine(counts: np.ndarray, state: GaussianState, procedure: Procedure) -> Examination:
    """Fit the detectors to counts of shape (shots, modes), and test the fit."""
    totals = counts.sum(axis=1, dtype=np.int64)
    # The level holds on average over simulations. One that served all samples alike would bring its quirks to them all.
    generator = np.random.default_rng([procedure.seed, zlib.crc32(totals.astype("<i8").tobytes())])
    light, blocks = GaussianLight(*state.moments()), deal(counts, generator)

    def fitted(max_count: int | None) -> tuple[Fitter, Fit, Detectors]:
        fitter = Fitter(Observed(blocks, Moments.of(light, max_count)), light)
        full = fitter.fit(light)
        if max_count != 1 and _is_lossless(totals, light):
            return fitter, full, _uniform(1.0, light)
        return fitter, full, fitter.simplest(full).detectors

    def simulated() -> Reference | None:
        return simulate(state, detectors, fitter.observed, int(generator.integers(2**63)), procedure.seconds)

    stated = procedure.max_count
    fitter, full, detectors = fitted(stated if stated in (1, counts.max()) else None)
    ceiling = None if fitter.moments.max_count else ceilings.mode_ceiling(counts, light, detectors)
    if ceiling is not None and ceiling.count > 1:
        # The ceiling has bent that fit. One that reads clicks tells better what became of the missing counts.
        fitter, full, detectors = fitted(ceiling.count)
        ceiling = ceilings.mode_ceiling(counts, light, detectors) or replace(ceiling, saturates=True, p_value=1.0)
    elif ceiling is not None:  # a detector that was said to count photons, and never counts two
        ceiling = replace(ceiling, saturates=False, p_value=np.exp(-ceiling.missing))

    reference = simulated()
    are_clicks = ceiling is not None and ceiling.count == 1 and totals.min() < totals.max()
    if reference is not None and not are_clicks:
        pilot = reference.pilot.clip(0, fitter.moments.max_count or stated).sum(axis=1)
        ceiling = ceilings.shot_floor(totals, pilot) or ceilings.shot_ceiling(totals, pilot) or ceiling
    is_bent = ceiling is not None and ceiling.bends(len(counts))
    if ceiling is not None and is_bent and ceiling.of != "floor" and ceiling.count > 1 and stated != 1:
        # Missing shots would pass for loss.
        fitter, full, _ = fitted(None)
        detectors = _uniform(ceilings.transmission_below(totals, light, ceiling.count), light)
        reference = simulated()

    known = per_mode(procedure.dark_counts, light.modes, "dark_counts")
    rivals = rivals_of(light).values()
    comparison = compare(fitter, detectors, reference, rivals, known, generator, procedure.replicates, procedure.level)
    shots = int(reference.sizes.sum()) if reference else 0
    return Examination(light, fitter, full, detectors, ceiling, comparison, shots, is_bent)


def _uniform(transmission: float, light: GaussianLight) -> Detectors:
    return Detectors(np.full(light.modes, transmission), np.zeros(light.modes))


def _is_lossless(totals: np.ndarray, light: GaussianLight) -> bool:
    """Photons that come in pairs, and never an odd total, show the absence of loss better than any moment can."""
    is_paired = light.odd_fraction(np.ones(light.modes)) < 1e-9
    return bool(is_paired and np.count_nonzero(totals) >= _PAIRS_SEEN and not (totals % 2).any())

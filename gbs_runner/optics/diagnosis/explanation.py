"""What is behind a verdict. A suspect is named only if the samples pass without it."""

from dataclasses import dataclass, field, replace

import numpy as np

from gbs_runner.optics.diagnosis import suspects
from gbs_runner.optics.diagnosis.examination import Examination, Procedure, examine
from gbs_runner.optics.noise import per_mode
from gbs_runner.optics.state import GaussianState

# The closed forms of clicks hold up to a transmission of 2, and those of counts for any.
_LOOSE_FOR_CLICKS, _LOOSE_FOR_COUNTS = 1.9, 1e3
_ROUNDS_OF_BLAME = 3


@dataclass(frozen=True, eq=False)
class Explanation:
    """The rivals, and the causes of a misfit.

    Attributes:
        transmission: As fitted once the swaps are undone, and above 1 if the samples demand it.
        modes: Those that the swaps move, or those without which the samples are consistent.
        swapped: The examination of the samples once the `swaps` of columns are undone.
    """

    contests: dict[str, suspects.Contest]
    transmission: np.ndarray
    modes: list[int] = field(default_factory=list)
    swaps: list[tuple[int, int]] = field(default_factory=list)
    swapped: Examination | None = None


def explain(counts: np.ndarray, state: GaussianState, procedure: Procedure, found: Examination) -> Explanation:
    """Set the model against its rivals, and if it fails, look for the cause."""
    fitter, light, transmission = found.fitter, found.light, found.detectors.transmission
    contests = against_rivals(found, procedure.level)
    if found.comparison.p_value > procedure.level or found.is_bent:
        return Explanation(contests, transmission)

    swaps, order, misfit = suspects.find_swaps(fitter, light, found.full)
    # Swaps can bring the model a little nearer to other light, too.
    if swaps and misfit < min(contest.misfit for contest in contests.values()):
        swapped = examine(counts[:, np.argsort(order)], state, procedure)
        if swapped.p_value > procedure.level or swapped.full.misfit < found.full.misfit / 4:
            moved = np.flatnonzero(order != np.arange(light.modes)).tolist()
            return Explanation(
                against_rivals(swapped, procedure.level), swapped.detectors.transmission, moved, swaps, swapped
            )
    if found.p_values["transmission"] <= procedure.level:
        loose = _LOOSE_FOR_COUNTS if fitter.moments.max_count is None else _LOOSE_FOR_CLICKS
        transmission = fitter.simplest(fitter.fit(light, most=loose), loose).detectors.transmission
    is_other_light = any(contest.score < 0 for contest in contests.values())
    return Explanation(contests, transmission, [] if is_other_light else _culprits(counts, procedure, found))


def against_rivals(found: Examination, level: float) -> dict[str, suspects.Contest]:
    """Empty for samples that were cut, which follow neither the model nor a rival."""
    if found.is_bent:
        return {}
    # A model that was fitted by putting its light out is no longer the model.
    detectors = found.fitter.matched(found.light) if found.p_values["light"] <= level else found.full.detectors
    return suspects.contests(found.fitter, found.light, detectors)


def _culprits(counts: np.ndarray, procedure: Procedure, found: Examination) -> list[int]:
    """Leave out the modes that the scores point to until the rest pass. None, if that takes over half of them."""
    light = found.light
    kept, dark_counts = np.arange(light.modes), per_mode(procedure.dark_counts, light.modes, "dark_counts")
    for _ in range(_ROUNDS_OF_BLAME):
        blamed = suspects.modes_at_fault(found.fitter.moments, found.comparison)
        kept = np.delete(kept, blamed)
        if not blamed or len(kept) < max(light.modes / 2, 2):
            break
        rest = light.of_modes(kept)
        state = GaussianState.from_covariance(rest.covariance, rest.centre)
        found = examine(counts[:, kept], state, replace(procedure, dark_counts=tuple(dark_counts[kept])))
        if found.p_value > procedure.level:
            return np.setdiff1d(np.arange(light.modes), kept).tolist()
    return []

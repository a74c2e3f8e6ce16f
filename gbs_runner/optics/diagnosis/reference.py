"""Shots simulated from the fitted model, for the samples to be set beside."""

from dataclasses import dataclass

import numpy as np

from gbs_runner.optics.diagnosis.histograms import Histogram
from gbs_runner.optics.diagnosis.moments import Detectors
from gbs_runner.optics.diagnosis.observed import Observed
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.noise import Noise
from gbs_runner.optics.sampling import make_sampler
from gbs_runner.optics.state import GaussianState

# Shots simulated for each one observed. More of them sharpen the tests, by less and less.
_MOST_RATIO, _USUAL_RATIO, _LEAST_RATIO = 8, 2, 0.25
_SECONDS_FOR_MORE, _SECONDS_FOR_MORE_A_SHOT = 0.15, 3e-6
_PILOT_ENTRIES = 4_000_000
_SECONDS_PER_ENTRY = 2e-8


@dataclass(frozen=True, eq=False)
class Reference:
    """Simulated blocks of the same sizes as the observed ones.

    Attributes:
        pilot: Further shots, before saturation, that choose the bins and give their slopes.
        sums: Shape (blocks, statistics): the moments, and then the bins of each histogram.
    """

    pilot: np.ndarray
    histograms: dict[str, Histogram]
    sizes: np.ndarray
    sums: np.ndarray


def simulate(
    state: GaussianState, detectors: Detectors, observed: Observed, stream: int, seconds: float
) -> Reference | None:
    """None if too few shots can be drawn in about so many seconds. They are estimated, so no clock has a say."""
    moments, shots = observed.moments, observed.shots
    noise = Noise(tuple(1 - detectors.transmission), tuple(detectors.dark_counts))
    try:
        sampler = make_sampler(state, (_MOST_RATIO + 2) * shots, noise)
        each = shots * (sampler.seconds_per_shot + _SECONDS_PER_ENTRY * moments.modes)
        spare = max(_SECONDS_FOR_MORE, _SECONDS_FOR_MORE_A_SHOT * (shots - 100_000))
        ratio = min(np.clip(spare / each, _USUAL_RATIO, _MOST_RATIO), seconds / each / 1.5)
        if ratio < _LEAST_RATIO:
            return None
        drawn = int(min(ratio * shots / 2, _PILOT_ENTRIES // moments.modes))
        pilot = sampler.draw(stream, 0, drawn).to_dense()
        histograms = {"totals": Histogram.of_totals(pilot, shots, moments.max_count)}
        if moments.max_count != 1:  # the orbit of a click pattern is its total
            histograms["orbits"] = Histogram.of_orbits(pilot, shots, moments.max_count)
        sizes, sums = np.resize(observed.sizes, int(ratio * len(observed.sizes))), []
        for size in sizes.tolist():
            block = sampler.draw(stream, drawn, size).to_dense()
            parts = [moments.sums(block, observed.centre), *(own.count(block) for own in histograms.values())]
            sums.append(np.concatenate(parts))
            drawn += size
    except LimitError:
        return None
    return Reference(pilot, histograms, sizes, np.array(sums))

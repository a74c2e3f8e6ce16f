"""Cumulants: the logarithm of the orbits' series, which adds up over a graph's components."""

from functools import partial

import numpy as np

from gbs_runner.embedding import Embedded
from gbs_runner.features.kind import FeatureKind
from gbs_runner.features.orbits import OrbitPhotons, orbit_name
from gbs_runner.features.series import check_series, evaluate, series_seconds
from gbs_runner.features.table import Block, Features
from gbs_runner.optics.noise import Noise, PerMode
from gbs_runner.optics.orbits import orbits
from gbs_runner.parallel import Executor
lazy from gbs_runner.optics import exact


class Cumulants(FeatureKind):
    """The coefficients of the logarithm of the orbits' series."""

    kind: str = "cumulants"
    max_photons: OrbitPhotons = 6
    """The most photons of a coefficient."""

    def check(self, noise: Noise, detector: str, displacement: PerMode, photons: int | None) -> None:
        super().check(noise, detector, displacement, photons)
        check_series(self.kind, self.max_photons, noise, displacement)

    def bins(self) -> int:
        return len(orbits(self.max_photons)) + 1

    def seconds(self, embedded: Embedded, noise: Noise, shots: int) -> float:
        return series_seconds(embedded, noise, self.max_photons)

    def compute(self, embedded: Embedded, noise: Noise, executor: Executor) -> Features:
        check_series(self.kind, self.max_photons, noise, embedded.displacement)
        values = evaluate(partial(exact.cumulants, vacuum=False), self.max_photons, embedded, noise, executor)
        listed = orbits(self.max_photons)[1:]
        names, photons = np.array([orbit_name(orbit) for orbit in listed]), np.array([sum(orbit) for orbit in listed])
        return Features([Block(self.kind, values[:, 1:], names, photons)], self)

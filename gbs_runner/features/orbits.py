"""Orbits: a shot's photon counts, with the order of the modes forgotten."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from gbs_runner.features.series import PhotonHistogram
from gbs_runner.features.table import Tallies, Tally
from gbs_runner.graphs.graph import Graph
from gbs_runner.optics.orbits import orbits
from gbs_runner.settings import Count
lazy from gbs_runner.features.counting import count_orbits
lazy from gbs_runner.optics.shots import Shots

MAX_ORBIT_PHOTONS = 30


def _listable(photons: int) -> int:
    if photons > MAX_ORBIT_PHOTONS:
        raise ValueError(f"orbits are listed up to {MAX_ORBIT_PHOTONS} photons. Lower it, or use kind: events")
    return photons


OrbitPhotons = Annotated[Count, Field(ge=1), AfterValidator(_listable)]


def orbit_name(orbit: Sequence[int]) -> str:
    return f"({','.join(map(str, orbit))})"


class Orbits(PhotonHistogram):
    """The probability of each sorted pattern of photon counts, such as (2,1,1)."""

    kind: str = "orbits"
    max_photons: OrbitPhotons = 6
    """Shots with more photons fill the overflow bin."""

    def columns(self) -> dict[str, int]:
        return {orbit_name(orbit): sum(orbit) for orbit in orbits(self.max_photons)}

    def count(self, graph: Graph, shots: Shots) -> Tallies:
        return [Tally.of_bins(count_orbits(shots, self.max_photons))]

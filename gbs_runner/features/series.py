"""What exact orbits, events and cumulants share: all are read from the series of the orbits' probabilities."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gbs_runner.embedding import Embedded, short_name
from gbs_runner.errors import InputError
from gbs_runner.features.histograms import Histogram
from gbs_runner.features.kind import fitted_field
from gbs_runner.features.table import Features
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.noise import Noise, PerMode
from gbs_runner.parallel import Executor
lazy from gbs_runner.optics import exact

_GRAPHS_A_CHUNK = 256
# Where a quarter of the graphs have less than this below the overflow, their rows would all read (0, ..., 0, 1).
_VANISHING_MASS = 1e-4

type Series = Callable[..., np.ndarray]
"""A function of `optics.exact`, of (graphs, max_photons, displacement, loss)."""


def check_series(kind: str, max_photons: int, noise: Noise, displacement: PerMode) -> None:
    """The series treats all modes alike, and its detectors are perfect."""
    unsupported = {
        "a loss for each mode": np.ptp(noise.loss) > 0,
        "a displacement for each mode": np.ptp(displacement) > 0,
        "dark_counts": np.any(noise.dark_counts),
        f"max_count: {noise.max_count}": noise.max_count is not None and noise.max_count <= max_photons,
    }
    if found := [name for name, given in unsupported.items() if given]:
        raise InputError(
            f"Exact {kind} cannot be computed with {' or '.join(found)}. "
            "Sample orbits with features.exact: false, or use features.kind: labelled"
        )


def series_seconds(embedded: Embedded, noise: Noise, max_photons: int) -> float:
    nodes, edges = np.array([(graph.nodes, len(graph.edges)) for graph in embedded.graphs], float).T
    steps = nodes**3 / 10 if np.any(noise.loss) else edges**2 / nodes.clip(min=1)
    diagrams = 2.0 ** (max_photons - 6) * (10 if np.any(embedded.displacement) else 1)
    return float((2e-5 + 3e-7 * diagrams * steps).sum())


def evaluate(series: Series, max_photons: int, embedded: Embedded, noise: Noise, executor: Executor) -> np.ndarray:
    """One row for each graph."""
    everything = range(len(embedded.graphs))
    chunks = (embedded.take(everything[start : start + _GRAPHS_A_CHUNK]) for start in everything[::_GRAPHS_A_CHUNK])
    return np.concatenate(list(executor.map(_evaluate, (series, max_photons, float(np.max(noise.loss))), chunks)))


def _evaluate(shared: tuple[Series, int, float], embedded: Embedded) -> np.ndarray:
    series, max_photons, loss = shared
    pairs = zip(embedded.graphs, embedded.scales.tolist(), strict=True)
    scaled = [(graph.nodes, graph.edges, graph.weights * scale) for graph, scale in pairs]
    try:
        return series(scaled, max_photons, float(np.max(embedded.displacement)), loss)
    except LimitError as error:
        index = getattr(error, "index", None)
        where = "" if index is None else f"Graph {short_name(embedded.graphs[index])}: "
        raise InputError(f"{where}{error}") from None


class PhotonHistogram(Histogram):
    """A histogram whose bins are unions of orbits, and so can be computed."""

    conditional: bool | None = fitted_field()
    """Whether exact probabilities are given no overflow. By default, only if the plain ones vanish."""

    def log_bins(self, log_orbits: np.ndarray) -> np.ndarray:
        """From the logarithms of the orbits' probabilities to those of the bins below the overflow."""
        return log_orbits

    def check(self, noise: Noise, detector: str, displacement: PerMode, photons: int | None) -> None:
        super().check(noise, detector, displacement, photons)
        if self.exact:
            check_series(self.kind, self.max_photons, noise, displacement)

    def seconds(self, embedded: Embedded, noise: Noise, shots: int) -> float:
        if self.exact:
            return series_seconds(embedded, noise, self.max_photons)
        return super().seconds(embedded, noise, shots)

    def compute(self, embedded: Embedded, noise: Noise, executor: Executor) -> Features:
        check_series(self.kind, self.max_photons, noise, embedded.displacement)
        logs = self.log_bins(evaluate(exact.log_orbit_probabilities, self.max_photons, embedded, noise, executor))
        log_mass = np.logaddexp.reduce(logs, axis=1, keepdims=True)
        overflow = -np.expm1(log_mass)
        overflow[overflow < 1e-13] = 0  # mere rounding, which standardising would blow up
        plain = self.block(np.hstack([np.exp(logs), overflow]))
        conditional = self.conditional
        if conditional is None:
            conditional = bool((log_mass < np.log(_VANISHING_MASS)).mean() >= 0.25)
        fitted = self.model_copy(update={"conditional": conditional})
        if not conditional:
            return Features([plain], fitted, plain)
        note = (
            f"The graphs are so bright that shots of up to {self.max_photons} photons all but vanish, "
            "so the features are probabilities given such a shot."
        )
        return Features([replace(plain, values=np.hstack([np.exp(logs - log_mass), overflow]))], fitted, plain, (note,))

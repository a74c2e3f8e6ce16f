"""Functions of one graph or state."""

from typing import Any

import numpy as np
import psutil

from gbs_runner.api.arguments import Drawing, checked, stream_of
from gbs_runner.cores import on_all_cores
from gbs_runner.devices.settings import DeviceSettings
from gbs_runner.embedding import Embedded, EmbeddingSettings, embed, naming
from gbs_runner.errors import InputError
from gbs_runner.features.settings import MAX_ORBIT_PHOTONS
from gbs_runner.graphs.convert import as_graph
from gbs_runner.optics import exact
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.orbits import orbits
from gbs_runner.optics.sampling import Sampler, graph_state, make_sampler
from gbs_runner.optics.shots import Shots
from gbs_runner.optics.state import GaussianState


def sample(
    graph: Any,
    shots: int,
    *,
    scale: float | None = None,
    mean_photons: float | None = None,
    displacement: float = 0.0,
    loss: float = 0.0,
    detector: str = "pnr",
    seed: Any = None,
    sparse: bool = False,
) -> Any:
    """Draw exact samples from a graph, on all cores.

    Args:
        graph: A networkx graph, a dense or sparse adjacency matrix, an RDKit molecule or a `Graph`.
        shots: How many to draw. With one seed, more shots begin with the same ones.
        scale: The c in B = cA. Give this or `mean_photons`.
        mean_photons: The mean total from squeezing, before loss. An edgeless graph stays dark.
        displacement: The coherent amplitude of every mode.
        loss: The fraction of photons lost.
        detector: "pnr" counts photons, and "threshold" reports 0 or 1.
        seed: An integer or a NumPy generator. By default every call differs.
        sparse: Return a SciPy CSR array, which suits large graphs.

    Returns:
        int32 counts of shape (shots, nodes).

    Examples:
        >>> import numpy as np
        >>> sample(np.ones((3, 3)) - np.eye(3), 1000, mean_photons=2, seed=1).shape
        (1000, 3)
    """
    device = checked(DeviceSettings, "sample", loss=loss, detector=detector)
    shots = checked(Drawing, "sample", shots=shots).shots
    embedded = _embedded("sample", graph, scale, mean_photons, displacement)
    own = embedded.graphs[0]
    with naming(own):
        state = graph_state(own.nodes, own.edges, own.weights * embedded.scales[0], displacement, device.loss or 0.0)
        return _draw(make_sampler(state, shots), shots, device.detector, seed, sparse)


def sample_state(
    covariance: Any, shots: int, *, means: Any = None, detector: str = "pnr", seed: Any = None, sparse: bool = False
) -> Any:
    """As `sample`, for any Gaussian state, pure or mixed: its covariance and means in xxpp order, at ħ = 2."""
    device = checked(DeviceSettings, "sample_state", detector=detector)
    shots = checked(Drawing, "sample_state", shots=shots).shots
    matrix = np.asarray(covariance, float)
    centre = np.zeros(len(matrix)) if means is None else np.asarray(means, float)
    size = len(centre)
    if size == 0 or size % 2 or centre.shape != (size,) or matrix.shape != (size, size):
        raise InputError(f"The covariance has shape {matrix.shape}, the means {centre.shape}. Give (2n, 2n) and (2n,).")
    if not (np.isfinite(matrix).all() and np.isfinite(centre).all() and np.allclose(matrix, matrix.T)):
        raise InputError("The covariance must be symmetric, and it and the means finite. Check how they were made.")
    try:
        sampler = make_sampler(GaussianState.from_covariance(matrix, centre), shots)
        return _draw(sampler, shots, device.detector, seed, sparse)
    except LimitError as error:
        raise InputError(f"The state: {error}") from None


def _draw(sampler: Sampler, shots: int, detector: str, seed: Any, sparse: bool) -> Any:
    modes, stream, size = sampler.source.modes, stream_of(seed), sampler.batch_size
    needed = shots * (16 + 16 * min(sampler.source.photons, modes) if sparse else 4 * modes)
    if needed > psutil.virtual_memory().total:
        raise InputError(
            f"{shots:,} shots of {modes:,} modes take {needed / 1e9:,.0f} GB, more than this machine has. "
            "Draw fewer, pass sparse=True, or run an experiment, which streams them."
        )
    dense = np.zeros((0 if sparse else shots, modes), np.int32)

    def draw(first: int) -> Shots | None:
        drawn = sampler.draw(stream, first, min(size, shots - first))
        drawn = drawn.thresholded() if detector == "threshold" else drawn
        if sparse:
            return drawn
        drawn.to_dense(dense[first : first + size])
        return None

    parts = on_all_cores(draw, range(0, max(shots, 1), size))
    if not sparse:
        return dense
    from scipy.sparse import csr_array

    joined = Shots.join([part for part in parts if part is not None])
    return csr_array((joined.counts, joined.clicked, joined.starts), (shots, modes))


def orbit_probabilities(
    graph: Any,
    max_photons: int,
    *,
    scale: float | None = None,
    mean_photons: float | None = None,
    displacement: float = 0.0,
    loss: float = 0.0,
) -> dict[tuple[int, ...], float]:
    """The exact probability of every orbit of up to `max_photons` photons. The other arguments are as in `sample`.

    Examples:
        >>> import numpy as np
        >>> round(orbit_probabilities(np.ones((4, 4)) - np.eye(4), 6, scale=0.2)[(1, 1)], 8)
        0.18059598
    """
    if not isinstance(max_photons, int | np.integer) or not 0 <= max_photons <= MAX_ORBIT_PHOTONS:
        raise InputError(f"max_photons is {max_photons!r}. Give a whole number from 0 to {MAX_ORBIT_PHOTONS}.")
    device = checked(DeviceSettings, "orbit_probabilities", loss=loss)
    embedded = _embedded("orbit_probabilities", graph, scale, mean_photons, displacement)
    own = embedded.graphs[0]
    with naming(own):
        scaled = own.nodes, own.edges, own.weights * embedded.scales[0]
        values = exact.orbit_probabilities([scaled], int(max_photons), embedded.displacement, device.loss or 0.0)
    return dict(zip(orbits(int(max_photons)), values[0].tolist(), strict=True))


def matching_counts(graph: Any, max_edges: int | None = None) -> np.ndarray:
    """The numbers of matchings of 0, 1, 2, ... edges: the matching polynomial's coefficients, without their signs."""
    own = as_graph(graph, "1")
    with naming(own):
        return exact.matching_counts(own.nodes, own.edges, own.weights, max_edges)


def _embedded(
    caller: str, graph: Any, scale: float | None, mean_photons: float | None, displacement: float
) -> Embedded:
    if (scale is None) == (mean_photons is None):
        raise InputError(f"{caller}: give exactly one of scale and mean_photons, such as mean_photons=4.")
    settings = checked(EmbeddingSettings, caller, scale=scale, mean_photons=mean_photons, displacement=displacement)
    return embed([as_graph(graph, "1")], settings)

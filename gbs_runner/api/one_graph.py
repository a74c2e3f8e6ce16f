"""Functions of one graph or state."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field
lazy import psutil
lazy from scipy.sparse import csr_array

from gbs_runner.config.arguments import checked
from gbs_runner.devices.gaussian import GaussianSettings
from gbs_runner.embedding import EmbeddingSettings, embed, naming
from gbs_runner.errors import InputError
from gbs_runner.features.orbits import MAX_ORBIT_PHOTONS
from gbs_runner.graphs.convert import as_graph
from gbs_runner.graphs.graph import Graph
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.orbits import orbits
from gbs_runner.optics.shots import Shots
from gbs_runner.optics.state import GaussianState
from gbs_runner.parallel import THREADS
from gbs_runner.settings import Count, Settings
lazy from gbs_runner.api.in_memory import plan_for, stream_of
lazy from gbs_runner.config.models import Config, SamplingSettings
lazy from gbs_runner.optics import exact
lazy from gbs_runner.optics.sampling import make_sampler
lazy from gbs_runner.pipeline.sources import InMemory


class _Drawing(Settings):
    shots: Count = Field(ge=0, le=10**10)


def sample(
    graph: Any,
    shots: int,
    *,
    scale: float | None = None,
    mean_photons: float | None = None,
    photons: int | None = None,
    displacement: Any = 0.0,
    node_weights: Any = None,
    loss: Any = 0.0,
    dark_counts: Any = 0.0,
    max_count: int | None = None,
    detector: str = "pnr",
    seed: Any = None,
    sparse: bool = False,
) -> Any:
    """Draw exact samples from a graph, on all cores.

    Args:
        graph: A networkx graph, a dense or sparse adjacency matrix, an RDKit molecule, a SMILES or a `Graph`.
        shots: How many to draw. With one seed, more shots begin with the same ones.
        scale: The c in B = cA. Give this or `mean_photons`.
        mean_photons: The mean total from squeezing, before loss. An edgeless graph stays dark.
        photons: Draw only shots with exactly so many detected photons. It is also the default of `mean_photons`.
        displacement: The coherent amplitude: one for all modes, or one each.
        node_weights: One for each node. Each edge's weight is multiplied by those of its ends.
        loss: The fraction of photons lost: one for all modes, or one each.
        dark_counts: The mean false counts in a mode and shot: one for all modes, or one each.
        max_count: The count at which a detector saturates.
        detector: "pnr" counts photons, and "threshold" reports 0 or 1.
        seed: An integer or a NumPy generator. By default every call differs.
        sparse: Return a SciPy CSR array, which suits large graphs.

    Returns:
        int32 counts of shape (shots, nodes).

    Examples:
        >>> import numpy as np
        >>> sample(np.ones((3, 3)) - np.eye(3), 1000, mean_photons=2, seed=1).shape
        (1000, 3)
        >>> set(sample("c1ccccc1", 1000, photons=4, seed=1).sum(axis=1).tolist())
        {4}
    """
    shots = checked(_Drawing, "sample", shots=shots).shots
    sampling = checked(SamplingSettings, "sample", shots=max(shots, 1), photons=photons)
    if scale is None and mean_photons is None:
        mean_photons = sampling.photons
    noise = {"loss": loss, "dark_counts": dark_counts, "max_count": max_count}
    config = checked(
        *(Config, "sample"),
        dataset="sample",
        embedding=_embedding("sample", scale, mean_photons, displacement),
        device=checked(GaussianSettings, "sample", detector=detector, **noise),
        sampling=sampling,
        features={"kind": "clicks"},
    )
    own, stream = with_node_weights(graph, node_weights), stream_of(seed)
    _require_memory(shots, own.nodes, sparse)
    planned = plan_for([own], config)
    planned.refuse_misfits()
    (part,) = planned.parts
    # The seed alone names the stream, so that calls which differ only in their noise thin the same photons.
    task = replace(part.tasks[0], id=f"{stream:016x}")
    part = replace(part, paces={task.id: part.paces[part.tasks[0].id]})
    return _collect(InMemory().between(part, task, 0, shots), shots, own.nodes, sparse)


def sample_state(
    covariance: Any,
    shots: int,
    *,
    means: Any = None,
    photons: int | None = None,
    loss: Any = 0.0,
    dark_counts: Any = 0.0,
    max_count: int | None = None,
    detector: str = "pnr",
    seed: Any = None,
    sparse: bool = False,
) -> Any:
    """As `sample`, for any Gaussian state, pure or mixed: its covariance and means in xxpp order, at ħ = 2."""
    device = checked(
        GaussianSettings, "sample_state", detector=detector, loss=loss, dark_counts=dark_counts, max_count=max_count
    )
    noise = replace(device.noise(), max_count=1) if device.detector == "threshold" else device.noise()
    shots = checked(_Drawing, "sample_state", shots=shots).shots
    photons = checked(SamplingSettings, "sample_state", photons=photons).photons
    matrix = np.asarray(covariance, float)
    centre = np.zeros(len(matrix)) if means is None else np.asarray(means, float)
    size, stream = len(centre), stream_of(seed)
    if size == 0 or size % 2 or centre.shape != (size,) or matrix.shape != (size, size):
        raise InputError(f"The covariance has shape {matrix.shape}, the means {centre.shape}. Give (2n, 2n) and (2n,).")
    if not (np.isfinite(matrix).all() and np.isfinite(centre).all() and np.allclose(matrix, matrix.T)):
        raise InputError("The covariance must be symmetric, and it and the means finite. Check how they were made.")
    _require_memory(shots, size // 2, sparse)
    try:
        sampler = make_sampler(GaussianState.from_covariance(matrix, centre), shots, noise, photons)
        batches = THREADS.map(
            lambda most, first: sampler.draw(stream, first, min(most, shots - first)),
            sampler.batch_size,
            range(0, shots, sampler.batch_size),
        )
        return _collect(batches, shots, size // 2, sparse)
    except LimitError as error:
        raise InputError(f"The state: {error}") from None


def _require_memory(shots: int, modes: int, sparse: bool) -> None:
    if (needed := shots * (32 if sparse else 4 * modes)) > 1e9 and needed > psutil.virtual_memory().total:
        raise InputError(
            f"{shots:,} shots of {modes:,} modes take {needed / 1e9:,.0f} GB, more than this machine has. "
            "Draw fewer, pass sparse=True, or run an experiment, which streams them."
        )


def _collect(batches: Iterable[Shots], shots: int, modes: int, sparse: bool) -> Any:
    if sparse:
        joined = Shots.join([Shots.from_dense(np.zeros((0, modes), np.int32)), *batches])
        return csr_array((joined.counts, joined.clicked, joined.starts), (shots, modes))
    dense, first = np.zeros((shots, modes), np.int32), 0
    for batch in batches:
        batch.to_dense(dense[first : first + len(batch)])
        first += len(batch)
    return dense


def orbit_probabilities(
    graph: Any,
    max_photons: int,
    *,
    scale: float | None = None,
    mean_photons: float | None = None,
    displacement: float = 0.0,
    node_weights: Any = None,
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
    lost = checked(GaussianSettings, "orbit_probabilities", loss=loss).noise().loss
    settings = _embedding("orbit_probabilities", scale, mean_photons, displacement)
    if isinstance(lost, tuple) or isinstance(settings.displacement, tuple):
        raise InputError("Exact orbits take one loss and one displacement for all modes. For a list, use sample().")
    embedded = embed([with_node_weights(graph, node_weights)], settings)
    (own,) = embedded.graphs
    with naming(own):
        scaled = own.nodes, own.edges, own.weights * embedded.scales[0]
        values = exact.orbit_probabilities([scaled], int(max_photons), settings.displacement, lost)
    return dict(zip(orbits(int(max_photons)), values[0].tolist(), strict=True))


def matching_counts(graph: Any, max_edges: int | None = None) -> np.ndarray:
    """The numbers of matchings of 0, 1, 2, ... edges: the matching polynomial's coefficients, without their signs."""
    own = as_graph(graph, "1")
    with naming(own):
        return exact.matching_counts(own.nodes, own.edges, own.weights, max_edges)


def _embedding(caller: str, scale: float | None, mean_photons: float | None, displacement: Any) -> EmbeddingSettings:
    if (scale is None) == (mean_photons is None):
        raise InputError(f"{caller}: give exactly one of scale and mean_photons, such as mean_photons=4.")
    return checked(EmbeddingSettings, caller, scale=scale, mean_photons=mean_photons, displacement=displacement)


class _NodeWeights(Settings):
    node_weights: list[float]


def with_node_weights(graph: Any, node_weights: Any) -> Graph:
    own = as_graph(graph, "1")
    if node_weights is None:
        return own
    weights = checked(_NodeWeights, "The graph", node_weights=node_weights).node_weights
    if len(weights) != own.nodes:
        raise InputError(f"node_weights has {len(weights):,} values, and the graph {own.nodes:,} nodes. Give one each.")
    return replace(own, node_weights=np.array(weights))

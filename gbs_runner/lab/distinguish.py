"""Whether Gaussian boson sampling tells two graphs apart."""

import numpy as np
from pydantic import Field

from gbs_runner.embedding import EmbeddingSettings, embed
from gbs_runner.errors import InputError
from gbs_runner.graphs.graph import Graph
from gbs_runner.optics import exact
from gbs_runner.optics.distinguish import ERROR, first_difference, shots_to_tell
from gbs_runner.optics.exact.states import ScaledGraph
from gbs_runner.optics.limits import LimitError
from gbs_runner.optics.orbits import orbits
from gbs_runner.settings import Count, Record, Settings

_SEARCH = EmbeddingSettings(scale="dataset", fraction=0.7)


class Question(Settings):
    """`scale` or `mean_photons` is that of the device, and `mean_photons` is of the brighter graph."""

    max_photons: Count = Field(8, ge=1, le=16)
    scale: float | None = Field(None, gt=0)
    mean_photons: float | None = Field(None, gt=0)
    displacement: float = Field(0.0, ge=-100, le=100)
    loss: float = Field(0.0, ge=0, le=1)


class Distinction(Record):
    """Where two graphs first differ. If they do not, all from `photons` to `shots_by_orbit` is None.

    Attributes:
        orbit: Of the `orbits` that differ, the one that takes the fewest shots.
        probabilities: Of that orbit in each graph, after loss.
        shots: Enough to tell which graph a device holds, from all orbits of up to `photons` photons.
        shots_by_orbit: The same, from `orbit` alone.
    """

    photons: int | None = None
    orbit: tuple[int, ...] | None = None
    orbits: list[tuple[int, ...]] | None = None
    probabilities: tuple[float, float] | None = None
    shots: int | None = None
    shots_by_orbit: int | None = None
    max_photons: int
    scale: float
    displacement: float
    loss: float
    conclusion: str
    notes: list[str]


def distinguish(first: Graph, second: Graph, question: Question) -> Distinction:
    """Compare the graphs at one scale, since a scale for each would hide a difference or make one."""
    if question.scale is not None and question.mean_photons is not None:
        raise InputError("distinguish: scale and mean_photons each decide the brightness. Give only one of them.")
    pair, notes = [first, second], []
    if any(graph.node_labels is not None or graph.edge_labels is not None for graph in pair):
        notes.append("Labels, such as elements and bond types, are not compared: only edges and weights are.")
    scale, scaled = _at_one_scale(pair, question, None)
    try:
        found = first_difference(scaled, question.max_photons, question.displacement)
    except LimitError as error:
        raise InputError(f"{first.name} and {second.name} cannot be compared: {error}") from None
    asked = {"max_photons": question.max_photons, "displacement": question.displacement, "loss": question.loss}
    if found is None:
        if first.nodes != second.nodes:
            notes.append(
                f"They have {first.nodes:,} and {second.nodes:,} nodes, so they are not isomorphic. A node with no "
                "edge stays dark unless there is a displacement."
            )
        conclusion = (
            f"No orbit of up to {question.max_photons} photons tells the graphs apart. That is no proof that they are "
            "isomorphic: they may differ at more photons, or by less than rounding error."
        )
        return Distinction(scale=scale, conclusion=conclusion, notes=notes, **asked)

    scale, scaled = _at_one_scale(pair, question, found.photons)
    answer = Distinction(
        photons=found.photons,
        orbit=found.orbits[0],
        orbits=found.orbits,
        scale=scale,
        conclusion=f"The graphs are not isomorphic: they first differ at {found.photons} "
        f"photon{'s' * (found.photons > 1)}.",
        notes=notes,
        **asked,
    )
    try:
        laws = exact.orbit_probabilities(scaled, found.photons, question.displacement, question.loss)
    except LimitError as error:
        return answer.model_copy(update={"notes": [*notes, f"The shots are not known: {error}"]})
    columns = {orbit: laws[:, [orbits(found.photons).index(orbit)]] for orbit in found.orbits}
    orbit = min(columns, key=lambda own: shots_to_tell(*columns[own]) or np.inf)
    shots = shots_to_tell(*laws)
    if shots is None:
        notes.append("At this brightness and loss the difference is below rounding error. Lower the loss.")
    else:
        notes.append(f"With so many shots, the likelier graph is the wrong one at most {ERROR:.0%} of the time.")
    known = {"orbit": orbit, "probabilities": tuple(columns[orbit].ravel().tolist()), "notes": notes}
    return answer.model_copy(update=known | {"shots": shots, "shots_by_orbit": shots_to_tell(*columns[orbit])})


def _at_one_scale(pair: list[Graph], question: Question, photons: int | None) -> tuple[float, list[ScaledGraph]]:
    """The scale that was asked for, or else one at which the brighter graph has about so many photons."""
    scale, brightness = question.scale, question.mean_photons or photons
    if scale is None and brightness is not None:
        scales = embed(pair, EmbeddingSettings(mean_photons=brightness)).scales
        scale = float(scales[scales > 0].min()) if scales.any() else None
    embedded = embed(pair, _SEARCH if scale is None else EmbeddingSettings(scale=scale))
    scale = float(embedded.scales[0])
    return scale, [(graph.nodes, graph.edges, graph.weights * scale) for graph in embedded.graphs]

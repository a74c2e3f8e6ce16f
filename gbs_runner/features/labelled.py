"""Labelled features: how often each labelled fragment of a graph is a cluster of clicks."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gbs_runner.embedding import Embedded, short_name
from gbs_runner.errors import InputError
from gbs_runner.features import recipe
from gbs_runner.features.attributes import Standard, attribute_block, shared_attributes, standard_of
from gbs_runner.features.cluster_size import MAX_EXACT_NODES, affordable_size, computable_size, typical_work
from gbs_runner.features.colourings import Colouring, paint
from gbs_runner.features.fragments import Fragment
from gbs_runner.features.kind import Attribution, FeatureKind, Needs, Shares, fitted_field
from gbs_runner.features.needs import needs_of, require
from gbs_runner.features.orbits import OrbitPhotons, Orbits
from gbs_runner.features.table import Block, Features, Tallies, shots_in
from gbs_runner.graphs.graph import Graph
from gbs_runner.optics.clusters.work import SECONDS_A_STEP, inversion_steps
from gbs_runner.optics.noise import Noise
from gbs_runner.parallel import Executor
from gbs_runner.settings import Count, Record
lazy from gbs_runner.features.cluster_table import Clusters, Row, linear_blocks
lazy from gbs_runner.features.explanation import attribute, find_fragments
lazy from gbs_runner.optics.shots import Shots

_SECONDS_A_GRAPH = 2e-4
_SECONDS_A_SHOT = 1e-7
_ENTRIES_A_SET = 0.3  # of each colouring, as many sets are alike
_LEAST_PROBABILITY = 1e-11  # an alternating sum of terms near 1 has lost all but a few digits by then


class Choices(Record):
    """What is decided once for a dataset, from its graphs and from no label.

    Attributes:
        largest: The nodes of the largest cluster.
        gave_up: Exact features were asked for, and would take too long at any size.
        lengths: For each block under the linear kernel, the root mean square length of its rows, once it is known.
    """

    molecules: bool
    largest: int
    gave_up: bool
    standard: Standard
    lengths: dict[str, float] = Field(default_factory=dict)


class Labelled(FeatureKind):
    """How often each labelled fragment is a cluster of clicks, in several colourings."""

    prefers_exact: ClassVar[bool] = True
    embedding: ClassVar[dict[str, Any]] = recipe.EMBEDDING
    learner: ClassVar[str] = "least_squares"
    reads_clicks: ClassVar[bool] = True
    has_fragments: ClassVar[bool] = True

    kind: str = "labelled"
    max_photons: OrbitPhotons = 6
    """The bound of the histogram beside sampled features. It changes no feature."""
    max_nodes: Count = Field(recipe.CLUSTER_NODES, ge=2, le=10)
    """The nodes of the largest cluster. It is lowered for a dataset that is too dense."""
    attributes: bool = True
    """Use the nodes' continuous attributes, where the graphs have them."""
    choices: Choices | None = fitted_field()

    def fitted(self, embedded: Embedded, noise: Noise) -> Self:
        graphs = embedded.graphs
        if self.choices is not None:
            for graph in graphs:
                if reason := self.refusal(graph):
                    raise InputError(f"Graph {short_name(graph)}: {reason}.")
            return self
        # Sampled features are lowered alike, so that they have the columns of exact ones and of the control.
        largest = affordable_size(graphs, self.max_nodes)
        gave_up = self.exact and (largest < 2 or max(graph.nodes for graph in graphs) > MAX_EXACT_NODES)
        choices = Choices(
            molecules=all(graph.atoms is not None for graph in graphs),
            largest=largest if largest > 1 else self.max_nodes,
            gave_up=gave_up,
            standard=standard_of(graphs) if self.attributes else (),
        )
        return self.model_copy(update={"choices": choices, "exact": self.exact and not gave_up})

    @property
    def _chosen(self) -> Choices:
        assert self.choices is not None, "fitted() comes first"
        return self.choices

    @property
    def _colourings(self) -> tuple[Colouring, ...]:
        return recipe.MOLECULE_COLOURINGS if self._chosen.molecules else recipe.GRAPH_COLOURINGS

    @property
    def _clusters(self) -> Clusters:
        return Clusters(self._colourings, self._chosen.largest)

    @property
    def _orbits(self) -> Orbits:
        return Orbits(max_photons=self.max_photons)

    def bins(self) -> int:
        return self._orbits.bins()

    def usual_shots(self) -> int:
        return recipe.SHOTS

    def notes(self, graphs: Sequence[Graph]) -> list[str]:
        notes = []
        if self._chosen.gave_up and not self.exact:
            notes.append("The graphs are too large or too dense for exact labelled features, so they are sampled.")
        if self._chosen.largest < self.max_nodes:
            notes.append(
                f"Clusters have at most {self._chosen.largest} nodes, as the graphs have too many connected sets "
                f"for features.max_nodes: {self.max_nodes}."
            )
        if any(graph.node_attributes is not None for graph in graphs) and not self._chosen.standard:
            if not self.attributes:
                notes.append("The nodes' attributes are not used, as features.attributes is false.")
            elif not shared_attributes(graphs):
                notes.append("The nodes' attributes are not used, as the graphs do not all have the same ones.")
        return notes

    def refusal(self, graph: Graph) -> str | None:
        largest = self._chosen.largest
        if not self.exact or computable_size(graph, largest, lit=True) >= largest:
            return None
        return (
            f"{graph.nodes:,} nodes and {len(graph.edges):,} edges are too many to compute clusters of up to {largest} "
            "nodes. Sample them with sampling.shots: 100000, or train with a lower features.max_nodes"
        )

    def seconds(self, embedded: Embedded, noise: Noise, shots: int) -> float:
        graphs = embedded.graphs
        if not self.exact:
            return len(graphs) * (_SECONDS_A_GRAPH + shots * _SECONDS_A_SHOT)
        steps = typical_work(graphs, self._chosen.largest)[1] + sum(inversion_steps(graph.nodes) for graph in graphs)
        return len(graphs) * _SECONDS_A_GRAPH + steps * SECONDS_A_STEP

    def entries(self, embedded: Embedded) -> float:
        graphs = embedded.graphs
        clusters = _ENTRIES_A_SET * len(self._colourings) * typical_work(graphs, self._chosen.largest)[0]
        if not self.exact:  # a graph's shots show only so many
            clusters = min(clusters, len(graphs) * recipe.SHOTS)
        return clusters + len(graphs) * 2 * recipe.ATTRIBUTE_WAVES * bool(self._chosen.standard)

    def count(self, graph: Graph, shots: Shots) -> Tallies:
        return [*self._orbits.count(graph, shots), self._clusters.count(graph, shots)]

    def key(self, graph: Graph, shots: int) -> str:
        settings = repr(("clusters", self.max_photons, self._chosen.largest, shots)).encode()
        colours = [own.tobytes() for own in paint(graph, self._colourings)]
        return hashlib.sha256(b"".join([settings, *colours])).hexdigest()[:32]

    def from_counts(self, embedded: Embedded, counts: Sequence[Tallies]) -> Features:
        clusters = self._clusters
        rows = [clusters.sampled(embedded, index, own[1], shots_in(own)) for index, own in enumerate(counts)]
        histogram = self._orbits.from_counts(embedded, counts).histogram
        return replace(self._features(embedded, clusters, rows), histogram=histogram)

    def compute(self, embedded: Embedded, noise: Noise, executor: Executor) -> Features:
        kind = self.fitted(embedded, noise)
        features = kind._features(embedded, kind._clusters, kind._clusters.computed(embedded, noise, executor))
        return replace(features, notes=_rounding_notes(embedded, noise, kind._chosen.largest))

    def control(self, embedded: Embedded, noise: Noise, executor: Executor) -> Features:
        """Every connected set counts once, in place of its probability."""
        kind = self.fitted(embedded, noise)._choosing(lengths={})
        clusters = replace(kind._clusters, largest=max(affordable_size(embedded.graphs, kind._chosen.largest), 2))
        features = kind._features(embedded, clusters, clusters.computed(embedded, None, executor))
        if clusters.largest == kind._chosen.largest:
            return features
        return replace(
            features, notes=(f"The graphs are so dense that the control stops at {clusters.largest} nodes.",)
        )

    def _features(self, embedded: Embedded, clusters: Clusters, rows: Sequence[Row]) -> Features:
        blocks, chosen = clusters.blocks(rows), self._chosen
        linear, lengths = linear_blocks(blocks, chosen.lengths)
        blocks += linear
        if chosen.standard:
            blocks.append(attribute_block(embedded.graphs, chosen.standard))
        total = sum(block.weight for block in blocks)
        blocks = [replace(block, weight=block.weight / total) for block in blocks]
        return Features(blocks, self._choosing(lengths=lengths))

    def _choosing(self, **changes: Any) -> Self:
        return self.model_copy(update={"choices": self._chosen.model_copy(update=changes)})

    def needs(self, graphs: Sequence[Graph]) -> Needs:
        read = {"atoms": self._chosen.molecules, "node_attributes": bool(self._chosen.standard)}
        return needs_of(graphs, ["node_labels", "edge_labels", *(field for field, used in read.items() if used)])

    def require_like(self, trained: Needs, graphs: Sequence[Graph]) -> None:
        require(trained, graphs)

    def fragment_blocks(self, features: Features) -> list[Block]:
        return [block for block in features.blocks if block.is_sparse]

    def fragments(
        self, embedded: Embedded, features: Features, wanted: Sequence[tuple[str, int]]
    ) -> list[Fragment | None]:
        return find_fragments(self._clusters, embedded, self.fragment_blocks(features), wanted)

    def attribute(self, embedded: Embedded, noise: Noise, shares: Shares) -> Attribution:
        return attribute(self._clusters, embedded, noise, shares)


def _rounding_notes(embedded: Embedded, noise: Noise, largest: int) -> tuple[str, ...]:
    """A cluster of k nodes has a probability of about the k-th power of an edge's strength after loss."""
    pairs = zip(embedded.graphs, embedded.scales.tolist(), strict=True)
    strengths = [scale * np.abs(graph.weights).max() for graph, scale in pairs if len(graph.edges)]
    if not strengths or np.any(embedded.displacement) or np.any(noise.dark_counts):
        return ()
    if (np.median(strengths) * (1 - np.mean(noise.loss))) ** largest >= _LEAST_PROBABILITY:
        return ()
    return (
        f"The light is so faint that clusters of {largest} nodes are lost in rounding, and may count as 0. "
        "Raise embedding.scale, or lower features.max_nodes.",
    )

"""What every kind of feature gives. The `features:` block of an experiment file is one of these."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from gbs_runner.embedding import Embedded
from gbs_runner.errors import InputError
from gbs_runner.features.table import Block, Features, Tallies
from gbs_runner.graphs.graph import Graph
from gbs_runner.optics.noise import Noise, PerMode
from gbs_runner.parallel import Executor
from gbs_runner.settings import Count, Variant
lazy from gbs_runner.features.fragments import Fragment
lazy from gbs_runner.features.labelled import Labelled
lazy from gbs_runner.features.registry import KINDS
lazy from gbs_runner.optics.shots import Shots

type Needs = dict[str, int]
"""What the training graphs had, of all that a kind reads besides their edges."""

type Shares = Mapping[str, tuple[np.ndarray, np.ndarray]]
"""For each block, some of its columns and what each adds to a prediction."""

FITTED: dict[str, Any] = {"fitted": True}
"""The `json_schema_extra` of a field that fitting fills in, and that users need not know of."""


@dataclass(frozen=True)
class Attribution:
    """Attributes:
    nodes: Each node's share. They add up to the columns' shares.
    fragments: Those with the largest shares, from the largest down.
    """

    nodes: np.ndarray
    fragments: list[tuple[Fragment, float]]


def fitted_field() -> Any:
    """It is None until fitting, and till then no part of `model_dump`."""
    return Field(None, json_schema_extra=FITTED, exclude_if=lambda value: value is None)


class FeatureKind(Variant):
    """What is read from the photons."""

    # A sampled kind gives `count` and `from_counts`, and an exact one `compute`. The rest has defaults.
    usual_kind: ClassVar[str] = "orbits"
    prefers_exact: ClassVar[bool] = False
    """On a plain simulator, a config that asks for no shots gets `exact: true`."""
    embedding: ClassVar[dict[str, Any]] = {}
    """The embedding keys of a config that sets neither a scale nor mean photons."""
    learner: ClassVar[str] = "svm"
    """The learner of a config that names none."""
    reads_clicks: ClassVar[bool] = False
    """Whether a threshold detector is enough."""
    has_fragments: ClassVar[bool] = False
    """Whether columns stand for pieces of graphs, so that `fragments` finds them."""

    kind: str = "orbits"
    """See [features](features.md)."""
    max_photons: Count = Field(6, ge=1, le=10_000)
    """Shots with more photons, or for `clicks` more clicks, fill the overflow bin."""
    exact: bool = False
    """Compute probabilities, and draw no shots. Cumulants are always exact."""

    @classmethod
    def kinds(cls) -> Mapping[str, Any]:
        return KINDS

    @model_validator(mode="before")
    @classmethod
    def _without_unset_bound(cls, values: Any) -> Any:
        """Format 1 saved `max_per_mode: null` for every kind."""
        if not isinstance(values, dict) or "max_per_mode" in cls.model_fields:
            return values
        if values.get("max_per_mode") is not None:
            raise ValueError("max_per_mode bounds events. Use kind: events, or leave it out")
        return {key: value for key, value in values.items() if key != "max_per_mode"}

    @classmethod
    def can_sample(cls) -> bool:
        return cls.count is not FeatureKind.count

    @classmethod
    def can_compute(cls) -> bool:
        return cls.compute is not FeatureKind.compute

    @model_validator(mode="before")
    @classmethod
    def _exact_unless_sampled(cls, values: Any) -> Any:
        return {"exact": True, **values} if isinstance(values, dict) and not cls.can_sample() else values

    @model_validator(mode="after")
    def _can_be_had(self) -> Self:
        if self.exact and not self.can_compute():
            raise ValueError(f"{self.kind} are only sampled. Set exact: false, or use kind: events")
        if not self.exact and not self.can_sample():
            raise ValueError(f"{self.kind} are computed, not sampled. Set exact: true, or use kind: orbits")
        return self

    def check(self, noise: Noise, detector: str, displacement: PerMode, photons: int | None) -> None:
        """Refuse, by name, what this kind cannot do."""
        if detector == "threshold" and not self.reads_clicks:
            raise InputError(
                f"{self.kind} need photon counts, and a threshold detector only clicks. "
                "Use features of kind clicks or labelled, or detector: pnr"
            )
        if self.exact and photons is not None:
            raise InputError(
                f"sampling.photons keeps the shots of {photons} photons, and exact features have no shots. "
                "Set features.exact: false, or leave sampling.photons out"
            )

    def bins(self) -> int:
        """The D of the rule for shots."""
        return self.max_photons + 2

    def usual_shots(self) -> int | None:
        """The shots of a config that gives neither shots nor an error bound, if that rule does not suit the kind."""
        return None

    def fitted(self, embedded: Embedded, noise: Noise) -> Self:
        """With the choices that hold for a whole dataset. A kind that has made them is not changed."""
        return self

    def notes(self, graphs: Sequence[Graph]) -> list[str]:
        """What the plan and the result must say."""
        fields = {"node_labels": "node labels", "edge_labels": "edge labels", "node_attributes": "node attributes"}
        unused = [name for key, name in fields.items() if any(getattr(graph, key) is not None for graph in graphs)]
        if not unused:
            return []
        return [f"The graphs have {' and '.join(unused)}, which {self.kind} ignore. features.kind: labelled uses them."]

    def refusal(self, graph: Graph) -> str | None:
        """Why a fitted kind cannot take this new graph, if it cannot."""
        return None

    def seconds(self, embedded: Embedded, noise: Noise, shots: int) -> float:
        """Roughly what one core needs for all the graphs' features, besides drawing their shots."""
        return len(embedded.graphs) * (1e-4 + shots * 2e-8)

    def entries(self, embedded: Embedded) -> float:
        """Roughly how many values all the graphs have."""
        return len(embedded.graphs) * self.bins()

    def count(self, graph: Graph, shots: Shots) -> Tallies:
        """What one batch of shots shows. Batches add up."""
        raise NotImplementedError

    def key(self, graph: Graph, shots: int) -> str:
        """The name of a task's stored counts: a hash of all that decides them, besides the task."""
        format_1 = {"max_per_mode": None} | self.model_dump(mode="json")
        text = json.dumps([format_1, shots, 1], sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def from_counts(self, embedded: Embedded, counts: Sequence[Tallies]) -> Features:
        """Sampled features. The graphs may have unequal numbers of shots, or none."""
        raise NotImplementedError

    def compute(self, embedded: Embedded, noise: Noise, executor: Executor) -> Features:
        """Exact features."""
        raise NotImplementedError

    def needs(self, graphs: Sequence[Graph]) -> Needs:
        """For a model to store, and to give to `require_like`."""
        return {}

    def require_like(self, trained: Needs, graphs: Sequence[Graph]) -> None:
        """Refuse new graphs that lack labels or attributes that training had."""

    def control(self, embedded: Embedded, noise: Noise, executor: Executor) -> Features:
        """The `control` baseline: labelled features that no photon chose."""
        return Labelled(exact=True).control(embedded, noise, executor)

    def fragment_blocks(self, features: Features) -> list[Block]:
        """Those whose columns stand for pieces of graphs."""
        return []

    def fragments(
        self, embedded: Embedded, features: Features, wanted: Sequence[tuple[str, int]]
    ) -> list[Fragment | None]:
        """The piece of a graph that each (block, column key) stands for, if it stands for one."""
        raise InputError(f"{self.kind} stand for no fragments of a graph. Use features.kind: labelled.")

    def attribute(self, embedded: Embedded, noise: Noise, shares: Shares) -> Attribution:
        """The columns' shares of one graph's prediction, handed on to its nodes and its fragments."""
        raise InputError(f"{self.kind} describe a whole graph, and not its nodes. Use features.kind: labelled.")

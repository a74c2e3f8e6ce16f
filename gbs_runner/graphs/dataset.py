"""A list of graphs with their labels, and an account of what was left out."""

from dataclasses import dataclass, field

import numpy as np

from gbs_runner.graphs.graph import Graph


@dataclass(frozen=True, slots=True)
class Excluded:
    """A graph or row that is not used.

    Attributes:
        name: The graph's name.
        place: Where it stands in the source, such as "line 61".
        reason: Why, in words that graphs excluded for one cause share, so that they can be counted together.
        detail: What is particular to this graph, such as "28 nodes".
        row: Its position among all the source's graphs or rows, from 0.
    """

    name: str
    place: str
    reason: str
    detail: str = ""
    row: int = -1


@dataclass(frozen=True, eq=False)
class Target:
    """One thing to predict: `values[k]` is the class or number of graph `graphs[k]`. The other graphs lack it."""

    name: str
    graphs: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Dataset:
    """Graphs in the order of their source.

    Attributes:
        labels: One class or number for each graph. None if there is no label, or there are several.
        label_name: The column or property that the labels came from.
        groups: Graphs that share a value stay in one fold.
        split: The user's own split, one value for each graph.
        notes: Choices that the reader made, such as which column held the SMILES.
        several: Each label, where there are several.
        rows: Each graph's position among all the source's graphs or rows, the excluded ones included.
        columns: The source's own columns or properties, as text, for all those rows.
    """

    name: str
    graphs: list[Graph]
    labels: np.ndarray | None = None
    label_name: str | None = None
    groups: np.ndarray | None = None
    split: np.ndarray | None = None
    excluded: list[Excluded] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    several: list[Target] = field(default_factory=list)
    rows: np.ndarray | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)

    @property
    def targets(self) -> list[Target]:
        """All that there is to predict: nothing, one label, or several."""
        if self.labels is None:
            return self.several
        return [Target(self.label_name or "label", np.arange(len(self.graphs)), self.labels)]

    def __len__(self) -> int:
        return len(self.graphs)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {len(self.graphs)} graphs, {len(self.excluded)} excluded)"

"""The piece of a graph that a labelled feature stands for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fragment:
    """A click cluster, or a coloured orbit, which has no edges.

    Attributes:
        nodes: The colour of each node. In an orbit, "C×2" is a node that saw two photons.
        edges: Two places in `nodes`, and the edge's label.
    """

    nodes: list[str]
    edges: list[tuple[int, int, str]]
    smarts: str | None = None

    def __str__(self) -> str:
        if not self.edges:
            return " ".join(self.nodes)
        names = [f"{colour}#{place + 1}" for place, colour in enumerate(self.nodes)]
        return ", ".join(f"{names[i]} -{f'{label}-' if label else ''} {names[j]}" for i, j, label in self.edges)

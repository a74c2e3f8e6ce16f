"""Generated inputs, so that nothing is timed only on data that it was tuned to."""

import itertools
from pathlib import Path

import networkx as nx
import numpy as np

# Joined a few at a time, these give molecules of about the size of a drug.
_FRAGMENTS = (
    *("c1ccc(Cl)cc1", "C(=O)N[C@@H](C)C(=O)O", "C1CCN(C)CC1", "c1ccc2ncccc2c1", "OCC(O)CN", "c1nc(N)sc1"),
    *("S(=O)(=O)NCC", "C(F)(F)CC(=O)N", "c1cc(OC)c(OC)cc1", "N1CCN(CC1)C(=O)"),
)
SMILES = ["C" + "".join(parts) for parts in itertools.product(_FRAGMENTS, repeat=3)]


def smiles_table(path: Path, count: int, seed: int = 0) -> Path:
    """Mostly different molecules. A molecule is active if it has two rings in a row, with a fifth of labels random."""
    rng, lines = np.random.default_rng(seed), ["smiles,active"]
    linkers = ("", "C", "CC", "CCC", "CC(C)", "CC(O)", "COC")
    for _ in range(count):
        parts = [_FRAGMENTS[pick] for pick in rng.integers(len(_FRAGMENTS), size=3)]
        smiles = "C" + "".join(part + linkers[rng.integers(len(linkers))] for part in parts)
        active = rng.integers(2) if rng.random() < 0.2 else int("1" in parts[1] and "1" in parts[0] + parts[2])
        lines.append(f"{smiles},{active}")
    path.write_text("\n".join(lines) + "\n")
    return path


def molecule_like(rng: np.random.Generator) -> nx.Graph:
    """A labelled, branched chain with a few rings, of 30 nodes and 32 edges on average, like NCI1's molecules."""
    nodes = int(rng.integers(10, 51))
    graph = nx.Graph((node, max(0, node - int(rng.integers(1, 4)))) for node in range(1, nodes))
    graph.add_edges_from((start, start + 5) for start in rng.integers(0, nodes - 5, 3).tolist())
    nx.set_node_attributes(graph, dict(enumerate(rng.choice(list("CCCCCNO"), nodes).tolist())), "label")
    return graph


def molecules_like(count: int) -> list[nx.Graph]:
    rng = np.random.default_rng(0)
    return [molecule_like(rng) for _ in range(count)]

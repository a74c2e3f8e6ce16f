"""The readers against the libraries that people would otherwise use, on small and large inputs.

Cases whose name says "wraps" call the peer themselves, so the aim there is to add little. The others parse the text
on their own.
"""

import contextlib
import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
from grakel.datasets.base import read_data
from rdkit import Chem

from benchmarks.inputs import SMILES
from benchmarks.timing import Case, scratch
from gbs_runner.graphs.duplicates import duplicate_groups
from gbs_runner.graphs.load import load_dataset
from gbs_runner.graphs.named import BUNDLED
from gbs_runner.graphs.readers.clicks import read_clicks


def cases() -> Iterator[Case]:
    """Each case's name, our call, the peer's name and the peer's call."""
    for make in (_tu, _molecules, _networks, _large_edge_lists, _clicks, _duplicates):
        yield from make()


def _tu() -> Iterator[Case]:
    # GraKeL reads only the names it knows, so the large set is MUTAG many times over under the same name.
    copies, large = 30, scratch()
    (large / "MUTAG").mkdir()
    steps = {"A": 3371, "graph_indicator": 188, "graph_labels": 0, "node_labels": 0, "edge_labels": 0}
    for part, step in steps.items():
        values = np.loadtxt(BUNDLED / "MUTAG" / f"MUTAG_{part}.txt", int, delimiter=",")
        repeated = np.concatenate([values + copy * step for copy in range(copies)])
        np.savetxt(large / "MUTAG" / f"MUTAG_{part}.txt", repeated, "%d", ", ")

    def grakel(parent: Path) -> object:
        with contextlib.chdir(parent):
            return read_data("MUTAG")

    for graphs, parent in ((188, BUNDLED), (188 * copies, large)):
        ours = partial(load_dataset, parent / "MUTAG")
        yield Case(f"TU folder, {graphs:,} graphs", ours, "GraKeL read_data", partial(grakel, parent))


def _molecules() -> Iterator[Case]:
    def rdkit_table(path: Path) -> object:
        with path.open() as file:
            return [(Chem.MolFromSmiles(row["smiles"]), int(row["active"])) for row in csv.DictReader(file)]

    def rdkit_sdf(path: Path) -> object:
        return [(molecule, int(molecule.GetProp("active"))) for molecule in Chem.SDMolSupplier(str(path))]

    folder = scratch()
    blocks = [Chem.MolToMolBlock(Chem.MolFromSmiles(text)) for text in SMILES]
    for count in (200, 5_000):
        picks = np.random.default_rng(0).integers(len(SMILES), size=count).tolist()
        table, sdf = folder / f"{count}.csv", folder / f"{count}.sdf"
        table.write_text("smiles,active\n" + "".join(f"{SMILES[pick]},{pick % 2}\n" for pick in picks))
        sdf.write_text("".join(f"{blocks[pick]}> <active>\n{pick % 2}\n\n$$$$\n" for pick in picks))
        for kind, path, peer in (("SMILES table", table, rdkit_table), ("SDF", sdf, rdkit_sdf)):
            name = f"{kind}, {count:,} molecules (wraps RDKit)"
            yield Case(name, partial(load_dataset, path), "RDKit", partial(peer, path))


def _networks() -> Iterator[Case]:
    folder = scratch()
    for edges in (2_000, 40_000):
        graph = nx.gnm_random_graph(edges // 5, edges, seed=0)
        named = nx.relabel_nodes(graph, "n{}".format)
        bare = partial(nx.write_edgelist, data=False)
        formats = (
            ("Edge list", "edgelist", graph, bare, nx.read_edgelist),
            ("Edge list with names", "edges", named, bare, nx.read_edgelist),
            ("GraphML", "graphml", graph, nx.write_graphml, nx.read_graphml),
            ("GML (wraps networkx)", "gml", graph, nx.write_gml, nx.read_gml),
        )
        for kind, suffix, content, write, read in formats:
            path = folder / f"{edges}.{suffix}"
            write(content, path)
            yield Case(f"{kind}, {edges:,} edges", partial(load_dataset, path), "networkx", partial(read, path))
    for count in (100, 3_000):
        path = folder / f"{count}.g6"
        graphs = (nx.gnm_random_graph(20, 30, seed) for seed in range(count))
        path.write_bytes(b"".join(nx.to_graph6_bytes(graph, header=False) for graph in graphs))
        name = f"graph6, {count:,} graphs (wraps networkx)"
        yield Case(name, partial(load_dataset, path), "networkx", partial(nx.read_graph6, path))


def _large_edge_lists() -> Iterator[Case]:
    folder = scratch()
    for edges in (100_000, 1_000_000):
        pairs = np.random.default_rng(0).integers(edges // 5, size=(edges, 2))
        for kind, row in (("numbered", "%d %d"), ("named", "n%d n%d")):
            path = folder / f"{kind}{edges}.edges"
            np.savetxt(path, pairs, row)
            ours, peer = partial(load_dataset, path, header=False), partial(nx.read_edgelist, path)
            yield Case(f"Edge list of {kind} nodes, {edges:,} edges", ours, "networkx", peer)


def _clicks() -> Iterator[Case]:
    folder = scratch()
    for shots in (20_000, 1_000_000):
        path = folder / f"{shots}.csv"
        np.savetxt(path, np.random.default_rng(0).geometric(0.7, (shots, 8)) - 1, "%d", ",")
        peer = partial(np.loadtxt, path, np.int32, delimiter=",")
        yield Case(f"Clicks in CSV, {shots:,} shots (wraps NumPy)", partial(read_clicks, path), "numpy.loadtxt", peer)


def _duplicates() -> Iterator[Case]:
    graphs = load_dataset(BUNDLED / "MUTAG").graphs
    converted = [graph.to_networkx() for graph in graphs]

    def networkx() -> object:
        return [nx.weisfeiler_lehman_graph_hash(graph, "label", "label") for graph in converted]

    yield Case("Duplicates among 188 graphs", partial(duplicate_groups, graphs), "networkx WL hash", networkx)

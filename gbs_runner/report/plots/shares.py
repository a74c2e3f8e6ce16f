"""A molecule or a network as SVG, with each node's share of a prediction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
lazy from rdkit import Chem
lazy from rdkit.Chem.Draw import rdMolDraw2D

from gbs_runner.graphs.graph import Graph
from gbs_runner.report.plots import render, style
from gbs_runner.report.plots.canvas import COLOURS, MUTED, OTHER, Plot, short
from gbs_runner.report.plots.fragments import layout
lazy from gbs_runner.graphs.molecules import to_molecule

MOST_NODES = 200
_MOST_NAMED = 40
_SHADES = LinearSegmentedColormap.from_list("shares", [COLOURS[1], "#ffffff", COLOURS[0]])


def draw_graph(graph: Graph, shares: Sequence[float] | None = None) -> bytes:
    """Blue nodes raise the value, and orange ones lower it. Without shares it is a small plain drawing."""
    values = np.zeros(graph.nodes) if shares is None else np.array(shares)
    colours = _SHADES(0.5 + 0.35 * values / (np.abs(values).max() or 1))
    if graph.smiles and graph.nodes <= MOST_NODES:
        return _molecule(graph, shares, colours)
    with style():
        return render(_network(graph, values, colours, large=shares is not None)).svg


def draw_matches(graph: Graph, smarts: str, raises: bool) -> bytes:
    """A small drawing of a molecule, with every match of the pattern marked."""
    molecule = to_molecule(graph)
    atoms = sorted({atom for match in molecule.GetSubstructMatches(Chem.MolFromSmarts(smarts)) for atom in match})
    drawer = rdMolDraw2D.MolDraw2DSVG(200, 130)
    options: Any = drawer.drawOptions()
    options.useBWAtomPalette()
    options.setHighlightColour(tuple(np.array(_SHADES(0.75 if raises else 0.25)).tolist()))
    drawer.DrawMolecule(molecule, highlightAtoms=atoms)
    drawer.FinishDrawing()
    return drawer.GetDrawingText().encode()


def _notes(shares: Sequence[float]) -> list[str]:
    """With the decimals that give the largest share two digits."""
    decimals = max(1 - int(np.floor(np.log10(max(map(abs, shares), default=0) or 1))), 0)
    return [f"{share:+z.{decimals}f}" for share in shares]


def _molecule(graph: Graph, shares: Sequence[float] | None, colours: np.ndarray) -> bytes:
    molecule = Chem.MolFromSmiles(graph.smiles) if shares is None else to_molecule(graph)
    drawer = rdMolDraw2D.MolDraw2DSVG(*((260, 180) if shares is None else (760, 420)))
    options: Any = drawer.drawOptions()  # its stubs give every attribute the type of the whole
    options.useBWAtomPalette()
    options.atomHighlightsAreCircles, options.highlightRadius, options.fixedBondLength = True, 0.42, 55
    tints = {}
    for index, note in enumerate(_notes(shares or ())):
        molecule.GetAtomWithIdx(index).SetProp("atomNote", note)
        tints[index] = tuple(colours[index, :3].tolist())
    if molecule is not None:
        drawer.DrawMolecule(molecule, highlightAtoms=list(tints), highlightAtomColors=tints, highlightBonds=[])
    drawer.FinishDrawing()
    return drawer.GetDrawingText().encode()


def _network(graph: Graph, values: np.ndarray, colours: np.ndarray, *, large: bool) -> Plot:
    kept = np.sort(np.argsort(-np.abs(values), kind="stable")[:MOST_NODES])
    edges = np.searchsorted(kept, graph.edges[np.isin(graph.edges, kept).all(axis=1)])
    title = f"{len(kept)} of {graph.nodes:,} nodes" if len(kept) < graph.nodes else ""
    width, height = (7.6, 4.0) if large else (2.6, 1.3)
    plot = Plot(title, "", width=width, height=height, left=0.05, right=0.05, bottom=0.05)
    places, axes, named = layout(len(kept), edges.tolist()), plot.axes, large and len(kept) <= _MOST_NAMED
    axes.add_collection(LineCollection(list(places[edges]), colors=OTHER, linewidths=1.5 if large else 1, zorder=1))
    size, notes = 420 if named else 60 if large else 20, _notes(values.tolist())
    axes.scatter(places[:, 0], places[:, 1], s=size, c=colours[kept], edgecolors=MUTED, linewidths=0.7, zorder=2)
    for node, place in zip(kept.tolist(), places, strict=True) if named else ():
        name = graph.node_names[node] if graph.node_names else node
        label = name if graph.node_labels is None else graph.node_labels[node]
        axes.text(place[0], place[1], short(label, 6), size=7.5, ha="center", va="center_baseline")
        axes.annotate(notes[node], place, (0, 12), textcoords="offset points", ha="center", size=7, c=MUTED)
    axes.margins(0.1)
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()
    return plot

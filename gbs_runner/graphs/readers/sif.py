"""Cytoscape's SIF: on each line a node, a kind of interaction, and the nodes that it leads to."""

from pathlib import Path

from gbs_runner.errors import InputError
from gbs_runner.graphs.networks import Edge, Network
from gbs_runner.graphs.readers.files import lines_of, read_text


def read(path: Path) -> list[Network]:
    """The kinds become the edges' labels. A line of one name is a node without edges."""
    text = read_text(path)
    separator = "\t" if "\t" in text else None  # the format's rule, so that names can hold spaces
    nodes: dict = {}
    edges: list[Edge] = []
    for number, line in enumerate(lines_of(text), 1):
        cells = list(map(str.strip, line.rstrip().split(separator))) if line.strip() else []
        if len(cells) == 2 or "" in cells:
            raise InputError(f"{path}, line {number}: {line.strip()[:60]!r} is incomplete. Write 'node kind node'.")
        nodes |= {node: {} for node in cells[:1] + cells[2:]}
        edges += [(cells[0], target, {"label": cells[1]}) for target in cells[2:]]
    return [Network(nodes, edges)]

"""GML, through networkx."""

import re
from pathlib import Path

import networkx as nx

from gbs_runner.graphs.networks import Network
from gbs_runner.graphs.readers.files import parsing, read_text

_TOKEN = re.compile(
    r'(?i)"[^"]*"|#[^\n]*|(?P<opening>\bgraph\s*\[)|(?P<key>\b(?!(?:id|label|source|target)\s+[a-z])[a-z]\w*+\s++)'
    r"(?:(?P<digits>[-+]?\d++)(?=e[-+]?\d)|(?P<sign>[-+]?)(?P<word>nan?|inf)(?:inity)?\b)"
)


def read(path: Path) -> list[Network]:
    """The file's graph. Nodes are known by their `id`, since many files give them no `label`."""
    with parsing(path, "valid GML"):
        graph = nx.parse_gml(_TOKEN.sub(_for_networkx, read_text(path)), label=None)
    graph.remove_nodes_from([node for node in nx.isolates(graph) if graph.nodes[node].get("isGroup")])  # yEd's boxes
    return [Network.of(graph, names_from=1)]


def _for_networkx(token: re.Match[str]) -> str:
    """networkx reads 5e-05 as 5, knows NaN and Inf only in capitals, and refuses repeated edges unless told."""
    if token["word"]:
        return token["key"] + (f"{token['sign'] or '+'}INF" if token["word"].lower() == "inf" else "NAN")
    return token[0] + (".0" if token["digits"] else " multigraph 1 " if token["opening"] else "")

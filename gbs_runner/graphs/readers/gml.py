"""GML, through networkx."""

import re
from pathlib import Path

import networkx as nx

from gbs_runner.errors import InputError
from gbs_runner.graphs.networks import Network
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import read_text
from gbs_runner.graphs.readers.reading import Reading, of_networks

_OPENING = re.compile(r'"[^"]*"|#[^\n]*|(\bgraph\s*\[)')


def read(path: Path, options: DatasetOptions) -> Reading:
    """The file's graph. Nodes are known by their `id`, since many files give them no `label`."""
    text = read_text(path)
    try:
        try:
            graph = nx.parse_gml(text, label=None)
        except nx.NetworkXError as error:
            if "is duplicated" not in str(error) or "edge" not in str(error):
                raise
            # networkx accepts repeated edges only in a file that announces them.
            start = next(match.end() for match in _OPENING.finditer(text) if match[1])
            graph = nx.parse_gml(f"{text[:start]} multigraph 1 {text[start:]}", label=None)
    except RecursionError:
        raise InputError(f"{path} nests its brackets hundreds deep, which no graph needs. Export it again.") from None
    except (nx.NetworkXError, ValueError, TypeError, AttributeError, IndexError) as error:
        raise InputError(f"{path} is not valid GML ({str(error)[:200]}). Correct it, or export it again.") from None
    network = Network(dict(graph.nodes(data=True)), list(graph.edges(data=True)), graph.graph, graph.is_directed(), 1)
    # In GML, `label` is the node's name unless a graph repeats one.
    return of_networks(path, [network])

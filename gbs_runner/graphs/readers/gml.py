"""GML, through networkx."""

import re
from pathlib import Path

import networkx as nx

from gbs_runner.errors import InputError
from gbs_runner.graphs.networks import Network
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import read_text
from gbs_runner.graphs.readers.reading import Reading, of_networks

_TOKEN = re.compile(
    r'"[^"]*"|#[^\n]*|(?P<opening>\bgraph\s*\[)|(?P<key>\b[a-z]\w*+\s++)'
    r"(?:(?P<digits>[-+]?\d++)(?=e[-+]?\d)|(?P<sign>[-+]?)(?P<word>nan|inf)(?:inity)?\b)",
    re.IGNORECASE,
)


def read(path: Path, options: DatasetOptions) -> Reading:
    """The file's graph. Nodes are known by their `id`, since many files give them no `label`."""
    text = _TOKEN.sub(_for_networkx, read_text(path))
    try:
        graph = nx.parse_gml(text, label=None)
    except RecursionError:
        raise InputError(f"{path} nests its brackets hundreds deep, which no graph needs. Export it again.") from None
    except (nx.NetworkXError, ValueError, TypeError, AttributeError, IndexError) as error:
        raise InputError(f"{path} is not valid GML ({str(error)[:200]}). Correct it, or export it again.") from None
    return of_networks(path, [Network.of(graph, names_from=1)], options)


def _for_networkx(token: re.Match[str]) -> str:
    """networkx reads 5e-05 as 5, knows NaN and Inf only in capitals, and refuses repeated edges unless told."""
    if token["word"]:
        return token["key"] + ("NAN" if token["word"].lower() == "nan" else f"{token['sign'] or '+'}INF")
    return token[0] + (".0" if token["digits"] else " multigraph 1 " if token["opening"] else "")

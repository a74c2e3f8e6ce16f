"""Node-link JSON, as networkx and D3 write it. networkx's own reader would add the node that a mistyped end names."""

import json
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from gbs_runner.errors import InputError
from gbs_runner.graphs.networks import Network
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import read_text
from gbs_runner.graphs.readers.reading import Reading, of_networks


def read(path: Path, options: DatasetOptions) -> Reading:
    """One graph, or a list of them."""
    text = read_text(path)
    try:
        content = json.loads(text)
        networks = [_network(own) for own in (content if isinstance(content, list) else [content])]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(
            f"{path} is not node-link JSON ({reason}). Give 'nodes', each with an 'id', and 'edges' or 'links', each "
            "with a 'source' and a 'target'."
        ) from None
    return of_networks(path, networks, options)


def _network(graph: dict[str, Any]) -> Network:
    links = graph["links" if "links" in graph and not graph.get("edges") else "edges"]
    edges = [(_name(own.pop("source")), _name(own.pop("target")), own) for own in links]
    nodes = {_name(own.pop("id", position)): {**own} for position, own in enumerate(graph["nodes"])}
    if len(nodes) < len(graph["nodes"]):
        raise ValueError("two nodes have the same id")
    return Network(nodes, edges, dict(graph.get("graph") or {}), bool(graph.get("directed")))


def _name(value: Any) -> Hashable:
    return json.dumps(value) if isinstance(value, list | dict | bool) else value

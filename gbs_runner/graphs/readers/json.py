"""Node-link JSON, as networkx and D3 write it. networkx's own reader would add the node that a mistyped end names."""

import json
from pathlib import Path
from typing import Any

from gbs_runner.graphs.networks import Network
from gbs_runner.graphs.readers.files import parsing, read_text


def read(path: Path) -> list[Network]:
    """One graph, or a list of them."""
    remedy = "Give 'nodes', each with an 'id', and 'edges' or 'links', each with a 'source' and a 'target'."
    with parsing(path, "node-link JSON", remedy):
        content = json.loads(read_text(path))
        return [_network(own) for own in (content if isinstance(content, list) else [content])]


def _network(graph: dict[str, Any]) -> Network:
    links = graph["links" if "links" in graph and not graph.get("edges") else "edges"]
    edges = [(_name(own.pop("source")), _name(own.pop("target")), own) for own in links]
    # Where nodes have no id, D3's links give their positions or their names.
    key = "name" if edges and isinstance(edges[0][0], str) and "id" not in graph["nodes"][0] else "id"
    nodes = {_name(own.pop(key, position)): {**own} for position, own in enumerate(graph["nodes"])}
    if len(nodes) < len(graph["nodes"]):
        raise ValueError("two nodes have the same id")
    return Network(nodes, edges, dict(graph.get("graph") or {}), bool(graph.get("directed")))


def _name(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list | dict | bool) else value

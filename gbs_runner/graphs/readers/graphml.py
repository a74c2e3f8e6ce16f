"""GraphML, with one graph or many.

ElementTree parses it. networkx's reader would drop the nodes of most nested graphs, keep yEd's group boxes, merge
edges that share an id, and refuse the file for a bad value in an attribute that nobody uses.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from gbs_runner.errors import InputError
from gbs_runner.graphs.networks import Network
from gbs_runner.graphs.readers.files import parsing, read_bytes

# A small molecule may have no element twice, but among this many nodes, distinct labels are names.
_NAMES_FROM = 10


def read(path: Path) -> list[Network]:
    """Each top-level graph of the file. The nodes of nested graphs belong to the graph around them."""
    with parsing(path, "valid GraphML"):
        return list(_networks(_parse(path)))


def _networks(root: ElementTree.Element) -> Iterator[Network]:
    namespace = root.tag.removesuffix("graphml")
    if namespace == root.tag:
        raise ValueError(f"it starts with <{root.tag[:80]}>")
    keys = {key.get("id"): key for key in root.iterfind(namespace + "key")}
    defaults: dict[str, dict[str, Any]] = {"graph": {}, "node": {}, "edge": {}}
    for key, kind in product(keys.values(), defaults):
        if key.get("for", "all") in (kind, "all"):
            defaults[kind] |= _value(key, key.findtext(namespace + "default"))

    def attributes(element: ElementTree.Element, kind: str) -> dict[str, Any]:
        values = dict(defaults[kind])
        for data in element.iterfind(namespace + "data"):
            values.update(_value(keys.get(data.get("key"), data), data.text))
            if drawn := len(data) and data.findtext(".//{*}NodeLabel", "").strip():  # yEd's name for the node
                values.setdefault("label", drawn)
        return values

    names_from = _NAMES_FROM if root.find(".//{*}NodeLabel") is None else 1
    for graph in root.iterfind(namespace + "graph"):
        if next(graph.iter(namespace + "hyperedge"), None) is not None:
            raise ValueError("it has a <hyperedge>, and an edge must join two nodes")
        links, boxes = graph.iter(namespace + "edge"), graph.iter(namespace + "node")
        edges = [(edge.attrib["source"], edge.attrib["target"], attributes(edge, "edge")) for edge in links]
        # A node that holds a graph is only the box around a group, unless an edge ends at it.
        ends = {end for edge in edges for end in edge[:2]}
        kept = [node for node in boxes if node.attrib["id"] in ends or node.find("{*}graph") is None]
        nodes: dict[Any, dict] = {node.get("id"): attributes(node, "node") for node in kept}
        if len(nodes) < len(kept):
            raise ValueError("two nodes of one graph have the same id")
        own = {"name": graph.get("id", ""), **attributes(graph, "graph")}
        yield Network(nodes, edges, own, graph.get("edgedefault") == "directed", names_from)


def _value(key: ElementTree.Element, text: str | None) -> dict[str, Any]:
    """An attribute's name and value. Only real numbers leave their text, as only they count as measurements."""
    value: Any = (text or "").strip()
    if key.get("attr.type") in ("float", "double"):
        with suppress(ValueError):
            value = float(value)
    return {} if value == "" else {key.get("attr.name") or key.get("id") or key.get("key", ""): value}


def _parse(path: Path) -> ElementTree.Element:
    def refuse(*_: object) -> None:
        raise InputError(f"{path} declares XML entities or defaults, which can expand without limit. Remove them.")

    content, check = read_bytes(path).lstrip(b" \t\r\n"), expat.ParserCreate()
    check.EntityDeclHandler = check.AttlistDeclHandler = refuse  # as defusedxml does, which then parses in Python
    check.Parse(content, True)
    return ElementTree.fromstring(content)

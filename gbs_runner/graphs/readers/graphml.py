"""GraphML, with one graph or many.

ElementTree parses it. networkx's reader would drop the nodes of most nested graphs, keep yEd's group boxes, merge
edges that share an id, and refuse the file for a bad value in an attribute that nobody uses.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn
from xml.etree import ElementTree
from xml.parsers import expat

from gbs_runner.errors import InputError
from gbs_runner.graphs.networks import Network
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import read_bytes
from gbs_runner.graphs.readers.reading import Reading, of_networks

# A small molecule may have no element twice, but among this many nodes, distinct labels are names.
_NAMES_FROM = 10


def read(path: Path, options: DatasetOptions) -> Reading:
    """Each top-level graph of the file. The nodes of nested graphs belong to the graph around them."""
    root = _parse(path)
    namespace = root.tag.removesuffix("graphml")
    if namespace == root.tag:
        raise InputError(f"{path} is XML but not GraphML: it starts with <{root.tag[:80]}>. Save it as GraphML.")
    keys = {key.get("id"): key for key in root.iterfind(namespace + "key")}
    defaults: dict[str, dict[str, Any]] = {"graph": {}, "node": {}, "edge": {}}
    for key in keys.values():
        for kind, values in defaults.items():
            if key.get("for", "all") in (kind, "all"):
                values.update(_value(key, key.findtext(namespace + "default")))

    def attributes(element: ElementTree.Element, kind: str) -> dict[str, Any]:
        values = dict(defaults[kind])
        for data in element.iterfind(namespace + "data"):
            values.update(_value(keys.get(data.get("key"), data), data.text))
            if drawn := len(data) and data.findtext(".//{*}NodeLabel", "").strip():  # yEd's name for the node
                values.setdefault("label", drawn)
        return values

    networks, names_from = [], _NAMES_FROM if root.find(".//{*}NodeLabel") is None else 1
    for graph in root.iterfind(namespace + "graph"):
        if next(graph.iter(namespace + "hyperedge"), None) is not None:
            raise InputError(f"{path} has a <hyperedge>. An edge must join two nodes: replace it by edges.")
        try:
            edges = [
                (edge.attrib["source"], edge.attrib["target"], attributes(edge, "edge"))
                for edge in graph.iter(namespace + "edge")
            ]
            # A node that holds a graph is only the box around a group, unless an edge ends at it.
            ends = {end for edge in edges for end in edge[:2]}
            kept = [
                own
                for own in graph.iter(namespace + "node")
                if own.attrib["id"] in ends or own.find("{*}graph") is None
            ]
        except KeyError as error:
            raise InputError(f"{path} has a node or edge without the attribute {error}. Add it.") from None
        nodes: dict[Any, dict] = {node.get("id"): attributes(node, "node") for node in kept}
        if len(nodes) < len(kept):
            raise InputError(f"{path} has two nodes with the same id in one graph. Give each its own.")
        own = {"name": graph.get("id", ""), **attributes(graph, "graph")}
        networks.append(Network(nodes, edges, own, graph.get("edgedefault") == "directed", names_from))
    return of_networks(path, networks, options)


def _value(key: ElementTree.Element, text: str | None) -> dict[str, Any]:
    """An attribute's name and value. Only real numbers leave their text, as only they count as measurements."""
    value: Any = (text or "").strip()
    if key.get("attr.type") in ("float", "double"):
        with suppress(ValueError):
            value = float(value)
    return {} if value == "" else {key.get("attr.name") or key.get("id") or key.get("key", ""): value}


class _RootReachedError(Exception):
    """Declarations stand only before the root element, so the check can stop there."""


def _parse(path: Path) -> ElementTree.Element:
    def refuse(*_: object) -> NoReturn:
        raise InputError(
            f"{path} declares XML entities or defaults, which can expand without limit. Remove its DOCTYPE."
        )

    def stop(*_: object) -> NoReturn:
        raise _RootReachedError

    content = read_bytes(path).lstrip(b" \t\r\n")
    # defusedxml does the same check, but then builds the whole tree in Python instead of C.
    prolog = expat.ParserCreate()
    prolog.EntityDeclHandler = prolog.AttlistDeclHandler = refuse
    prolog.StartElementHandler = stop
    try:
        with suppress(_RootReachedError):
            prolog.Parse(content, True)
        return ElementTree.fromstring(content)
    except InputError:
        raise
    except (expat.ExpatError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not well-formed XML ({error}). Correct it, or export it again.") from None

"""GraphML, with one graph or many."""

from contextlib import suppress
from pathlib import Path
from typing import NoReturn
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
    names: dict[str | None, str] = {}
    defaults: dict[str, dict[str, str]] = {"graph": {}, "node": {}, "edge": {}}
    for key in root.iterfind(namespace + "key"):
        name = names[key.get("id")] = key.get("attr.name") or key.get("id", "")
        if default := key.findtext(namespace + "default", "").strip():
            for kind, values in defaults.items():
                if key.get("for", "all") in (kind, "all"):
                    values[name] = default
    data_tag = namespace + "data"

    def attributes(element: ElementTree.Element, kind: str) -> dict[str, str]:
        values = dict(defaults[kind])
        for data in element:
            if data.tag == data_tag and data.text and (text := data.text.strip()):
                key = data.get("key", "")
                values[names.get(key, key)] = text
        return values

    networks = []
    for graph in root.iterfind(namespace + "graph"):
        if next(graph.iter(namespace + "hyperedge"), None) is not None:
            raise InputError(f"{path} has a <hyperedge>. An edge must join two nodes: replace it by edges.")
        try:
            nodes = {node.attrib["id"]: attributes(node, "node") for node in graph.iter(namespace + "node")}
            edges = [
                (edge.attrib["source"], edge.attrib["target"], attributes(edge, "edge"))
                for edge in graph.iter(namespace + "edge")
            ]
        except KeyError as error:
            raise InputError(f"{path} has a node or edge without the attribute {error}. Add it.") from None
        own = {"name": graph.get("id", ""), **attributes(graph, "graph")}
        networks.append(Network(nodes, edges, own, graph.get("edgedefault") == "directed", _NAMES_FROM))  # type: ignore[arg-type]
    return of_networks(path, networks)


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

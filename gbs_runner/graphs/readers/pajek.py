"""Pajek's .net. networkx would merge vertices that share a label, and drop an *Edges section that follows *Arcs."""

import re
from pathlib import Path

from gbs_runner.graphs.build import check_node_count
from gbs_runner.graphs.networks import Edge, Network
from gbs_runner.graphs.readers.files import lines_of, parsing, read_text
from gbs_runner.graphs.values import is_number

_WORD = re.compile(r'"((?:[^"\\]|\\.)*+)"(?!\S)|(\S+)')


def read(path: Path) -> list[Network]:
    """The file's one network. A vertex's label is its name, and the rest of its line is for drawing."""
    names: dict[int, str] = {}
    edges: list[Edge] = []
    sections, size = [""], 0
    for number, line in enumerate(map(str.strip, lines_of(read_text(path))), 1):
        words = [bare or re.sub(r'\\(["\\])', r"\1", quoted) for quoted, bare in _WORD.findall(line)]
        if not words or line.startswith("%"):
            continue
        with parsing(f"{path}, line {number}: {line[:60]!r}", "Pajek"):
            if words[0].startswith("*"):
                sections.append(words[0].lower())
                if sections[-1] == "*vertices" and not size and len(words) > 1:
                    size = _vertex(words[1], 10**12)
                    check_node_count(size, str(path))
                elif sections[-1] not in ("*network", "*edges", "*arcs", "*edgeslist", "*arcslist"):
                    raise ValueError("only one network of *Vertices, *Edges and *Arcs is read")
            elif sections[-1] == "*vertices":
                names[_vertex(words[0], size)] = words[len(words) > 1]
            elif sections[-1].endswith("list"):
                edges += [(_vertex(words[0], size), _vertex(word, size), {"weight": 1}) for word in words[1:]]
            elif sections[-1] in ("*edges", "*arcs") and len(words) > 1:
                weight = words[2] if len(words) > 2 and (is_number(words[2]) or len(words) % 2) else 1
                edges.append((_vertex(words[0], size), _vertex(words[1], size), {"weight": weight}))
            else:
                raise ValueError("this is neither a vertex nor an edge")
    nodes = {node: {"label": names.get(node, str(node))} for node in range(1, size + 1)}
    is_directed = any(section.startswith("*arcs") for section in sections)
    return [Network(nodes, edges, directed=is_directed, names_from=1)]  # type: ignore[arg-type]


def _vertex(word: str, size: int) -> int:
    if not (word.isdecimal() and len(word) < 14 and 1 <= int(word) <= size):
        raise ValueError(f"{word[:20]!r} is not a number from 1 to {size:,}")
    return int(word)

"""The file that ties exported programs and samples to their graphs."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, ValidationError

from gbs_runner.devices.program import Program
from gbs_runner.errors import InputError
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.readers.files import explained, read_text
from gbs_runner.queue.identity import permuted
from gbs_runner.settings import Record

MANIFEST = "manifest.json"


class Entry(Record):
    """One graph of a manifest. Column `node_modes[i]` of its samples, of `modes` columns, is node i."""

    index: int
    graph: str
    adjacency: str
    scale: float
    displacement: float | list[float]
    modes: int = Field(ge=1)
    node_modes: list[int]
    node_names: list[str] | None = None
    squeezing: list[float] | None = None
    program: str | None = None
    samples: str


class Manifest(Record):
    """Attributes:
    exported: What drew each set of samples that an export wrote to this folder, by the hash of its counts.
    """

    format: Literal[1, 2] = 2
    device: str
    source: str
    shots: int
    with_samples: bool = False
    exported: dict[str, str] = Field(default_factory=dict)
    graphs: list[Entry]


def read_manifest(path: Path) -> Manifest:
    try:
        with explained(path):
            text = read_text(path)
        return Manifest.model_validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the file"
        raise InputError(f"{path} is not a manifest from `gbs-runner export`: {where}: {problem['msg']}.") from None


def manifest_in(folder: Path) -> Manifest | None:
    try:
        return read_manifest(folder / MANIFEST) if (folder / MANIFEST).is_file() else None
    except InputError:  # another program's
        return None


def match_graphs(
    entries: Sequence[Entry], graphs: Sequence[Graph], programs: Sequence[Program], path: Path
) -> list[tuple[int, list[int]]]:
    """For each entry, its graph's index and the column of each node. The rows of the dataset may have moved since."""
    alike: dict[object, list[int]] = defaultdict(list)
    for index, (graph, program) in enumerate(zip(graphs, programs, strict=True)):
        for key in (program.describe()["adjacency"], frozenset(graph.node_names or ())):
            alike[key].append(index)
            alike[key, graph.name].append(index)

    def candidates(entry: Entry, by_name: bool) -> Iterator[int]:
        for key in (frozenset(entry.node_names), entry.adjacency) if entry.node_names else (entry.adjacency,):
            yield from alike.get((key, entry.graph) if by_name else key, ())

    found: dict[int, tuple[int, list[int]]] = {}
    taken = set()
    for by_name in (True, False):
        for number, entry in enumerate(entries):
            for index in () if number in found else candidates(entry, by_name):
                if index not in taken and (order := _order(entry, graphs[index], programs[index])) is not None:
                    _require_same(entry, permuted(programs[index], order), f"{path}, graph {entry.graph!r}")
                    found[number] = index, [entry.node_modes[place] for place in np.argsort(order)]
                    taken.add(index)
                    break
    for number, entry in enumerate(entries):
        if number not in found:
            raise InputError(
                f"{path}, graph {entry.graph!r}: the config has no such graph. Use the config that exported it."
            )
    return [found[number] for number in range(len(entries))]


def _order(entry: Entry, graph: Graph, program: Program) -> np.ndarray | None:
    """The graph's node for each of the entry's, if they are the same graph."""
    order, names = np.arange(graph.nodes), graph.node_names
    if entry.node_names and names and len(set(names)) == len(names) and sorted(entry.node_names) == sorted(names):
        places = {name: node for node, name in enumerate(names)}
        order = np.array([places[name] for name in entry.node_names])
    same = len(entry.node_modes) == graph.nodes and permuted(program, order).describe()["adjacency"] == entry.adjacency
    return order if same else None


def _require_same(entry: Entry, program: Program, place: str) -> None:
    fits = np.size(entry.displacement) in (1, program.modes) and np.allclose(
        entry.displacement, program.displacement, 1e-9, 0
    )
    if not (fits and math.isclose(program.scale, entry.scale, rel_tol=1e-9)):
        raise InputError(
            f"{place}: it was exported with scale {entry.scale:g} and displacement {entry.displacement}, and the "
            f"config gives {program.scale:g} and {program.displacement}. Use the config that exported it."
        )
    if len({mode for mode in entry.node_modes if 0 <= mode < entry.modes}) != program.modes:
        raise InputError(f"{place}: node_modes must give each of its {program.modes} nodes a mode of its own.")

"""What a reader returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gbs_runner.errors import InputError
from gbs_runner.graphs.dataset import Excluded
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.networks import Network
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import stem_of
from gbs_runner.graphs.values import Place, as_text, simplified

_OF_NETWORKS = ("weight", "node_label", "edge_label", "node_weight", "node_attributes")
_NAME_WORDS = ("name", "id", "identifier", "title", "file", "filename", "path", "index", "idx", "number", "num", "no")
_THINGS = ("", "mol", "molecule", "compound", "cmpd", "drug", "graph", "network", "sample", "chembl", "zinc", "row")
_NAME_COLUMNS = [
    *(thing + word for word in _NAME_WORDS for thing in _THINGS),
    *_THINGS,
    *("cid", "pubchemcid", "cmpdchemblid", "moleculechemblid", "iupac", "cas", "inchi", "inchikey", "unnamed0"),
]
_NAME_RANKS = {name: rank for rank, name in enumerate(_NAME_COLUMNS)}


def name_rank(column: str) -> int | None:
    """How well a column's title says that it names the graphs (0 is best), or None if it does not."""
    return _NAME_RANKS.get(simplified(column))


@dataclass
class Reading:
    """One graph for each row or record of a source, before labels are chosen and filters applied."""

    path: Path | str
    graphs: list[Graph] = field(default_factory=list)
    places: list[str] = field(default_factory=list)  # where each graph stands, such as "line 61"
    rejected: dict[int, tuple[str, str]] = field(default_factory=dict)  # why a row's graph is empty, and a detail
    networks: dict[int, Network] = field(default_factory=dict)  # wait for attributes to be chosen for all graphs
    columns: dict[str, list[str]] = field(default_factory=dict)  # labels, groups and a split are chosen from these
    column_places: dict[str, Place] = field(default_factory=dict)  # for columns that come from another file
    used: set[str] = field(default_factory=set)  # the columns that gave the graphs or their names
    added: set[str] = field(default_factory=set)  # the columns that are not the source's own
    labels: list[str] = field(default_factory=list)  # the columns that the format itself defines as labels
    strays: list[Excluded] = field(default_factory=list)  # the rows of a table of labels that have no graph
    notes: list[str] = field(default_factory=list)
    numbered: bool = False  # whether the graphs have only their position for a name

    def add(self, graph: Graph, place: str, reason: str = "", detail: str = "") -> None:
        """Add a row. With a reason, it is one that holds no usable graph."""
        if reason:
            self.rejected[len(self.graphs)] = reason, detail
        self.graphs.append(graph)
        self.places.append(place)

    def add_molecule(self, read: Callable[[Any, str], Graph], source: Any, name: str, place: str) -> None:
        """Add a row, which is rejected with RDKit's reason if `read` fails."""
        try:
            self.add(read(source, name), place)
        except InputError as error:
            self.add(Graph.empty(name), place, "not a valid molecule", str(error))

    def set_columns(self, records: list[dict[str, str]]) -> None:
        """Take the columns from one dict for each graph."""
        names = dict.fromkeys(name for record in records for name in record)
        if len(names) * len(records) > 100_000_000:
            raise InputError(f"{self.path} has {len(names):,} different properties. Keep those that you need.")
        self.columns = {name: [record.get(name, "") for record in records] for name in names}


def accept_options(options: DatasetOptions, path: object, kind: str, *accepted: str) -> None:
    """Stop where an option would be ignored."""
    for name in ("smiles", "ends", "graph", "bipartite", *_OF_NETWORKS):
        if name not in accepted and getattr(options, name):
            raise InputError(f"`{name}` does not apply to {path}, which holds {kind}. Leave it out.")


def of_networks(path: Path, networks: list[Network], options: DatasetOptions) -> Reading:
    """A file's networks, with their own attributes as columns."""
    accept_options(options, path, "a network", *_OF_NETWORKS)
    reading = Reading(path, networks=dict(enumerate(networks)), used={"name"}, numbered=len(networks) > 1)
    for number, network in enumerate(networks, 1):
        name = as_text(network.attributes.get("name")) or f"{stem_of(path)}-{number}"
        reading.add(Graph.empty(name if len(networks) > 1 else stem_of(path)), f"graph {number}")
    reading.set_columns([network.record() for network in networks])
    return reading

"""How to read and filter a dataset: the keywords of `load_dataset`, and the keys of a config's `dataset` block."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt, field_validator

Format = Literal[
    "tu", "smiles", "sdf", "graphml", "gml", "edgelist", "graph6", "matrix", "mtx", "sif", "pajek", "konect", "json"
]
NodeCount = Annotated[StrictInt, Field(ge=0)]


class DatasetOptions(BaseModel):
    """How to read and filter a dataset."""

    # A column may be called 2019, which YAML reads as a number.
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)

    nodes: tuple[NodeCount, NodeCount] | None = None
    """Keep graphs whose number of nodes is in this range, ends included."""
    classes: list[bool | int | float | str] | None = Field(default=None, min_length=1)
    """Keep graphs of these classes."""
    drop_edge_labels: list[int | float | str] = []
    """Remove the edges that carry one of these labels."""
    drop_isolated: bool = False
    """Remove the nodes that have no edge."""
    label: str | Annotated[list[str], Field(min_length=1)] | None = None
    """The column, SDF property or graph attribute to predict, or a list of them."""
    labels: str | None = None
    """The path of the table of labels for a folder or a file of many graphs."""
    id: str | None = None
    """The column that holds the graphs' names."""
    smiles: str | None = None
    """The column that holds the SMILES."""
    weight: str | None = None
    """The edge attribute that holds the weights. Without it, files other than matrices are unweighted."""
    node_label: str | None = None
    """The node attribute that holds the nodes' labels."""
    edge_label: str | None = None
    """The edge attribute that holds the edges' labels."""
    node_weight: str | None = None
    """The node attribute that holds the nodes' weights."""
    node_attributes: list[str] | None = None
    """The node attributes that hold measurements. Default: those of real numbers that every node has."""
    group: str | None = None
    """The column whose equal values keep graphs in one fold."""
    split: str | None = None
    """The column that holds your own split."""
    ends: tuple[str, str] | None = None
    """The two columns of an edge list that hold an edge's nodes."""
    graph: str | None = None
    """The column of an edge list that tells which graph a row belongs to."""
    bipartite: bool = False
    """The two columns of an edge list name different nodes, even where their names are equal."""
    ignore: list[str] = []
    """Columns or attributes that mean nothing here."""
    header: bool | None = None
    """Whether a table's first row is a header, where its content does not tell."""
    comments: bool | None = None
    """Whether lines that start with # or % are comments, where they could also be data."""
    separator: Literal[",", ";", "|", "\t", " "] | None = None
    """The sign between a table's cells, where several could be."""
    sheet: str | None = None
    """The sheet of a workbook, where several have content."""
    format: Format | None = None
    """The file's format, where its name and content do not tell."""
    folder: str | None = None
    """Where named TU datasets are looked for and cached. Default: $GBS_RUNNER_DATA, or the user's cache."""

    @property
    def label_columns(self) -> list[str]:
        """`label` as a list."""
        return [self.label] if isinstance(self.label, str) else self.label or []

    @field_validator("node_attributes", "ignore", mode="before")
    @classmethod
    def _one_is_a_list(cls, names: object) -> object:
        return [names] if isinstance(names, str) else names

    @field_validator("nodes")
    @classmethod
    def _ascending(cls, nodes: tuple[int, int] | None) -> tuple[int, int] | None:
        if nodes is not None and nodes[0] > nodes[1]:
            raise ValueError(f"the smaller number comes first: write [{nodes[1]}, {nodes[0]}]")
        return nodes

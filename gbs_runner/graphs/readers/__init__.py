"""One reader for each file format. A new format is a module with a function `read`, and an entry here."""

from importlib import import_module
from pathlib import Path

from gbs_runner.errors import InputError
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import BINARY_TABLES, explained, suffix_of
from gbs_runner.graphs.readers.reading import Reading, of_networks

# A module is imported when its format is first met, so that nobody waits for a library that they do not use.
# These have `read(path) -> list[Network]`, and the options then give the attributes their meaning.
_NETWORKS = {"graphml": ".graphml .xml", "gml": ".gml", "pajek": ".net .pajek", "json": ".json", "sif": ".sif"}
# These have `read(path, options) -> Reading`.
_OTHERS = {"tu": ".zip", "sdf": ".sdf .sd .mol", "graph6": ".g6 .graph6", "matrix": ".npy .npz", "mtx": ".mtx"}
# `tabular` opens these, and passes the table on.
_TABLES = {"smiles": ".smi .smiles .cxsmiles", "edgelist": ".edgelist .edges .el .ncol", "konect": ".konect"}
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", *BINARY_TABLES)
FORMAT_OF_SUFFIX = dict.fromkeys(TABLE_SUFFIXES, "tabular")
FORMAT_OF_SUFFIX |= {suffix: name for name, own in (_NETWORKS | _OTHERS | _TABLES).items() for suffix in own.split()}


def read_file(path: Path, options: DatasetOptions, kind: str | None = None) -> Reading:
    """Read one file, in the given format, or that of the options, or that of its extension."""
    by_name = "konect" if path.name.startswith("out.") else None
    if not (kind := kind or options.format or FORMAT_OF_SUFFIX.get(suffix_of(path), by_name)):
        if suffix_of(path) in (".pkl", ".pickle", ".gpickle", ".pt", ".joblib"):
            raise InputError(f"{path} is a pickle, which could run code on loading. Save it as GraphML or npz.")
        formats = ", ".join(sorted(_NETWORKS | _OTHERS | _TABLES))
        raise InputError(f"The name of {path} does not tell its format. Set `format` to one of {formats}.")
    if kind in _TABLES:
        kind, options = "tabular", options.model_copy(update={"format": kind})
    read = import_module(f"{__name__}.{kind}").read
    with explained(path):
        return of_networks(path, read(path), options) if kind in _NETWORKS else read(path, options)

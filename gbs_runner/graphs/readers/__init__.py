"""One reader for each file format. A new format is a module with `read(path, options) -> Reading`, and a line here."""

from importlib import import_module
from pathlib import Path

from gbs_runner.errors import InputError
from gbs_runner.graphs.options import DatasetOptions
from gbs_runner.graphs.readers.files import BINARY_TABLES, explained, suffix_of
from gbs_runner.graphs.readers.reading import Reading

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", *BINARY_TABLES)

# Each module is imported when its format is first met, so that nobody waits for a library that they do not use.
READERS = {
    "tu": (".zip",),
    "smiles": (".smi", ".smiles", ".cxsmiles"),
    "sdf": (".sdf", ".sd", ".mol"),
    "graphml": (".graphml", ".xml"),
    "gml": (".gml",),
    "pajek": (".net", ".pajek"),
    "json": (".json",),
    "sif": (".sif",),
    "edgelist": (".edgelist", ".edges", ".el", ".ncol", ".konect"),
    "graph6": (".g6", ".graph6"),
    "matrix": (".npy", ".npz"),
    "mtx": (".mtx",),
    "tabular": TABLE_SUFFIXES,  # looks inside, and passes the table to one of the readers above
}
FORMAT_OF_SUFFIX = {suffix: name for name, suffixes in READERS.items() for suffix in suffixes}


def read_file(path: Path, options: DatasetOptions, kind: str | None = None) -> Reading:
    """Read one file, in the given format, or that of the options, or that of its extension."""
    suffix = suffix_of(path)
    kind = kind or options.format or FORMAT_OF_SUFFIX.get(suffix)
    if kind == "konect" or (kind is None and path.name.startswith("out.")):  # KONECT's files are called out.NAME
        kind = "edgelist"
    if kind is None:
        if suffix in (".pkl", ".pickle", ".gpickle", ".pt", ".joblib"):
            raise InputError(f"{path} is a pickle, which could run code on loading. Save it as GraphML or npz.")
        formats = ", ".join(name for name in READERS if name != "tabular")
        raise InputError(f"The name of {path} does not tell its format. Set `format` to one of {formats}.")
    with explained(path):
        return import_module(f"{__name__}.{kind}").read(path, options)

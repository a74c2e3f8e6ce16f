"""The reader's options as flags, for the commands that take a file of graphs and no config."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

lazy from gbs_runner.config.loading import load_config
lazy from gbs_runner.config.models import Config
lazy from gbs_runner.graphs.dataset import Dataset
lazy from gbs_runner.graphs.load import load_dataset

Source = Annotated[str, typer.Argument(metavar="FILE", help="A file, a folder, or the name of a TU dataset.")]

# Every key of a config's dataset block. They are listed here so that `--help` need not import their model.
FLAGS: dict[str, tuple[Any, str]] = {
    "label": (list[str], "The column or property to predict. May be repeated."),
    "labels": (str, "A table of labels, for a folder or a file of many graphs."),
    "id": (str, "The column of the graphs' names."),
    "smiles": (str, "The column of SMILES."),
    "group": (str, "The column whose equal values stay in one fold."),
    "split": (str, "The column of your own split."),
    "weight": (str, "The edge attribute that holds the weights."),
    "node_label": (str, "The attribute that labels the nodes."),
    "edge_label": (str, "The attribute that labels the edges."),
    "node_weight": (str, "The attribute that weights the nodes."),
    "node_attributes": (list[str], "A node attribute that is a measurement. May be repeated."),
    "ends": (tuple[str, str], "The two columns of an edge's nodes."),
    "graph": (str, "The column that tells an edge's graph."),
    "bipartite": (bool, "The two columns name different nodes."),
    "ignore": (list[str], "A column that means nothing here. May be repeated."),
    "header": (bool, "Whether the first row is a header."),
    "comments": (bool, "Whether lines that start with # or % are comments."),
    "separator": (str, "The sign between the cells of a table."),
    "sheet": (str, "The sheet of a workbook."),
    "format": (str, "The file's format."),
    "folder": (str, "Where named datasets are kept."),
    "nodes": (tuple[int, int], "Keep graphs of this range of sizes."),
    "classes": (list[str], "Keep this class. May be repeated."),
    "drop_edge_labels": (list[str], "Remove the edges with this label. May be repeated."),
    "drop_isolated": (bool, "Remove the nodes that have no edge."),
}


def with_reader_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command every flag. It receives those that were used as the dict `options`."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {name: value for name in FLAGS if (value := arguments.pop(name)) not in (None, [], ())}
        if len(given.get("label", ())) == 1:
            given["label"] = given["label"][0]
        command(options=given, **arguments)

    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "options"]
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, typer.Option(help=text)],
        )
        for name, (kind, text) in FLAGS.items()
    ]
    wrapper.__signature__ = inspect.Signature(own + flags)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own + flags}
    return wrapper


def read_source(
    source: str, overrides: list[str] | None, *, labelled: bool = True, **options: Any
) -> tuple[Dataset, dict[str, Any], list[str]]:
    """The data, the dataset block that read it, and the `--set` options that are about other blocks.

    A `--set` key that names no block of a config is a key of its dataset block.
    """
    own, others = [], []
    for override in overrides or ():
        if override.partition("=")[0].partition(".")[0].strip().lower() in Config.model_fields.keys() - {"dataset"}:
            others.append(override)
        else:
            own.append(f"dataset.{override.removeprefix('dataset.')}")
    given = {"source": source, **{key: value for key, value in options.items() if value is not None}}
    block = load_config({"dataset": given}, own).dataset.model_dump(mode="json", exclude_unset=True, exclude={"source"})
    return load_dataset(source, labelled=labelled, **block), {"source": source} | block, others

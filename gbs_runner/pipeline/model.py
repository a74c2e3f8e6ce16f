"""A fitted model, and its file: plain arrays and JSON in an npz, so that loading it runs no code."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np

from gbs_runner.config.loading import changed, load_config
from gbs_runner.config.models import Config
from gbs_runner.errors import InputError
from gbs_runner.features.kind import FeatureKind, Needs
from gbs_runner.features.registry import released
from gbs_runner.graphs.graph import Graph
from gbs_runner.learning import predictor_arrays
from gbs_runner.learning.predictor import Predictor
from gbs_runner.pipeline.plan import Part
from gbs_runner.pipeline.result import FORMAT
from gbs_runner.pipeline.runs import MODEL_FILE

# What turns a file into graphs carries over. What chose the training graphs, or names their file's parts, does not.
_CARRIED_OVER = (
    *("weight", "node_label", "edge_label", "node_weight", "node_attributes"),
    *("drop_edge_labels", "drop_isolated"),
)


@dataclass(frozen=True, eq=False)
class Model:
    """All that new graphs need to take the path that training took.

    Attributes:
        settings: The training config as a tree, with its shots filled in, and without its features and its paths.
        kind: The features, as they were fitted.
        scale: The c that the training graphs shared, if they shared one.
        device: What drew the training shots.
        needs: Which labels and attributes the training graphs had.
        weighted: Whether they had weights. Format 1 does not say.
        references: The training graphs that new ones are compared with, to name and to draw. Format 1 has none.
    """

    settings: dict[str, Any]
    kind: FeatureKind
    scale: float | None
    device: str
    needs: Needs
    weighted: bool | None
    predictor: Predictor
    references: list[Graph]
    format: int = FORMAT


def make_model(part: Part, kind: FeatureKind, predictor: Predictor) -> Model:
    graphs, config = part.point.dataset.graphs, part.point.config
    config = changed(config, {"sampling.shots": part.shots}) if part.shots else config
    assert predictor.graphs is not None
    return Model(
        _settings_of(config),
        kind,
        part.embedded.shared,
        part.connection.label,
        kind.needs(graphs),
        has_weights(graphs),
        predictor,
        [graphs[row] for row in predictor.graphs.tolist()],
    )


def has_weights(graphs: list[Graph]) -> bool:
    return any((graph.weights != 1).any() for graph in graphs)


def _settings_of(config: Config) -> dict[str, Any]:
    tree = config.model_dump(mode="json", include={"embedding", "device", "sampling", "seed"})
    return _without_paths(tree | {"dataset": config.dataset.model_dump(mode="json", include=set(_CARRIED_OVER))})


def _without_paths(value: Any) -> Any:
    """A model is shared, so of an absolute path it keeps the last part alone."""
    if isinstance(value, dict):
        return {key: _without_paths(own) for key, own in value.items()}
    if isinstance(value, str):
        return next((path.name for path in (PurePosixPath(value), PureWindowsPath(value)) if path.is_absolute()), value)
    return value


def model_arrays(model: Model) -> dict[str, Any]:
    graphs = model.references
    manifest = {
        "config": model.settings | {"features": model.kind.model_dump(mode="json")},
        "scale": model.scale,
        "device": model.device,
        "needs": model.needs,
        "weighted": model.weighted,
        "references": [(graph.name, graph.smiles, graph.nodes, len(graph.edges)) for graph in graphs],
    }
    return predictor_arrays.to_arrays(model.predictor) | {
        "manifest": np.bytes_(json.dumps(manifest)),
        "reference_edges": np.concatenate([graph.edges for graph in graphs]),
    }


def load_model(run: Path) -> Model:
    """From a run's folder, or from its model file."""
    path = run / MODEL_FILE if run.is_dir() else run
    if not path.is_file():
        raise InputError(f"There is no model {path}. Only a run on graphs with labels saves one.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 100 * path.stat().st_size:
                raise ValueError("it unpacks to over 100 times its size")
        with np.load(path, allow_pickle=False) as arrays:
            if (version := int(arrays["format"])) > FORMAT:
                raise InputError(f"{path} has format {version}, which is newer than this gbs-runner. Upgrade it.")
            manifest = json.loads(arrays["manifest"].item())
            return _from_format_1(manifest, arrays) if version == 1 else _from_arrays(manifest, arrays)
    except InputError:
        raise
    except (
        *(OSError, ValueError, LookupError, TypeError, AttributeError, EOFError, MemoryError),
        *(zipfile.BadZipFile, zlib.error),
    ) as error:
        raise InputError(f"{path} is not a whole gbs-runner model ({error}). Run the experiment again.") from None


def _from_arrays(manifest: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Model:
    listed, edges = manifest["references"], arrays["reference_edges"]
    spans = pairwise(np.cumsum([0, *(size for *_, size in listed)]).tolist())
    references = [
        Graph(int(nodes), edges[start:end], np.ones(end - start), str(name), smiles=smiles)
        for (name, smiles, nodes, _), (start, end) in zip(listed, spans, strict=True)
    ]
    return Model(
        _checked(manifest["config"]),
        released(manifest["config"]["features"], FORMAT),
        predictor=predictor_arrays.from_arrays(arrays),
        references=references,
        **{key: manifest[key] for key in ("scale", "device", "needs", "weighted")},
    )


def _from_format_1(manifest: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Model:
    config = manifest["config"]
    kind = released(config["features"] | {"conditional": manifest["conditional"]}, 1)
    needs = dict(zip(("node_labels", "edge_labels"), map(int, manifest["labelled"]), strict=True))
    predictor = predictor_arrays.from_format_1(arrays, manifest, config["dataset"]["label"] or "label")
    return Model(_checked(config), kind, manifest["scale"], manifest["device"], needs, None, predictor, [], format=1)


def _checked(tree: dict[str, Any]) -> dict[str, Any]:
    """A model may be a stranger's, so it sets nothing that `make_model` would not have."""
    dataset = {key: value for key, value in tree["dataset"].items() if key in _CARRIED_OVER}
    blocks = {key: tree[key] for key in ("embedding", "device", "sampling", "seed")}
    # Clicks suit every detector.
    return _settings_of(load_config(blocks | {"dataset": dataset | {"source": "new"}, "features": {"kind": "clicks"}}))

"""Graphs from PyTorch Geometric's `Data`, which is known by its attributes so that torch is never imported."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.build import build_graphs, check_node_count, text_array
from gbs_runner.graphs.graph import Graph


def is_geometric(obj: object) -> bool:
    """Whether the object is one `Data`. PyTorch Geometric's datasets pass on its attributes, but can be counted."""
    return not hasattr(type(obj), "indices") and getattr(obj, "edge_index", None) is not None


def from_geometric(
    items: Sequence[Any], names: Sequence[str], notes: list[str]
) -> tuple[list[Graph], list[dict[str, str]]]:
    """The graphs, and each one's `y` as columns.

    `x` and `edge_attr` give labels if they are integers or one-hot. Any other `x`, and `pos`, are measurements.
    """
    if not items:
        return [], []
    pairs = [_pairs(item, name) for item, name in zip(items, names, strict=True)]
    sizes = [_size(item, own, name) for item, own, name in zip(items, pairs, names, strict=True)]
    starts, counts = np.cumsum([0, *sizes]), [len(own) for own in pairs]
    x, pos = (_joined(items, key, sizes, names) for key in ("x", "pos"))
    edge_attr, weights = (_joined(items, key, counts, names) for key in ("edge_attr", "edge_weight"))
    node_labels, edge_labels = _labels(x), _labels(edge_attr)
    if edge_attr is not None and edge_labels is None:
        notes.append("`edge_attr` holds measurements, and is not used. As `edge_weight`, one of them gives weights.")
    joined = np.concatenate([own + start for own, start in zip(pairs, starts[:-1], strict=True)])
    weights = None if weights is None else weights[:, 0]
    measured = [values for values in (x if node_labels is None else None, pos) if values is not None]
    values = np.hstack(measured, dtype=np.float64) if measured else None
    graphs = build_graphs(names, sizes, joined, weights, node_labels, edge_labels, None, notes, node_attributes=values)
    return graphs, [_targets(item) for item in items]


def _array(item: Any, key: str) -> np.ndarray | None:
    tensor = getattr(item, key, None)
    return None if tensor is None else np.asarray(tensor.detach().cpu() if hasattr(tensor, "detach") else tensor)


def _pairs(item: Any, name: str) -> np.ndarray:
    index, batch = np.asarray(_array(item, "edge_index")), _array(item, "batch")
    if batch is not None and batch.any():
        raise InputError(f"{name} is a batch of graphs. Pass batch.to_data_list().")
    if index.size and (index.ndim != 2 or len(index) != 2 or index.dtype.kind not in "iu" or index.min() < 0):
        raise InputError(f"{name}: edge_index is {index.dtype} of shape {index.shape}. Give (2, edges) node numbers.")
    return index.reshape(2, -1).T.astype(np.int64)


def _size(item: Any, pairs: np.ndarray, name: str) -> int:
    needed, x = int(pairs.max(initial=-1)) + 1, _array(item, "x")
    size = int(getattr(item, "num_nodes", None) or (needed if x is None else len(x)))
    if size < needed:
        raise InputError(f"{name} has {size:,} nodes, but an edge ends at node {needed - 1:,}. Correct edge_index.")
    check_node_count(size, name)
    return size


def _joined(items: Sequence[Any], key: str, lengths: list[int], names: Sequence[str]) -> np.ndarray | None:
    """An attribute of all graphs, with one row for each node or edge."""
    parts = []
    arrays = [_array(item, key) for item in items]
    if all(array is None or not array.size for array in arrays):
        return None
    for array, length, name in zip(arrays, lengths, names, strict=True):
        if not length:
            continue
        if (
            array is None
            or array.shape[:1] != (length,)
            or array.dtype.kind not in "biuf"
            or not np.isfinite(array).all()
        ):
            raise InputError(
                f"{name}: `{key}` is not {length:,} rows of finite numbers. Give it to all graphs, or none."
            )
        parts.append(array.reshape(length, -1))
        if parts[-1].shape[1] != parts[0].shape[1]:
            raise InputError(f"{name}: `{key}` has {parts[-1].shape[1]} columns, not {parts[0].shape[1]} as before it.")
    return np.concatenate(parts) if parts else None


def _labels(values: np.ndarray | None) -> np.ndarray | None:
    if values is None:
        return None
    if np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
        values = values.argmax(axis=1)[:, np.newaxis]
    if values.dtype.kind == "f":
        return None
    return text_array([",".join(map(str, row)) for row in values.tolist()], "The list of graphs")


def _targets(item: Any) -> dict[str, str]:
    y = _array(item, "y")
    if y is None or (y.size > 1 and len(y) > 1):  # one value for each node is no label of the graph
        return {}
    return {"y" if y.size == 1 else f"y{at}": str(value) for at, value in enumerate(y.ravel().tolist())}

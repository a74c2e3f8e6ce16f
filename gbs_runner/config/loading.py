"""From a YAML file, `--set` options and a sweep to checked configs."""

import copy
import itertools
import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gbs_runner.config import problems, yaml_tree
from gbs_runner.config.models import Config
from gbs_runner.config.yaml_tree import KeyPath
from gbs_runner.devices.credentials import is_loopback
from gbs_runner.errors import InputError, nearest
from gbs_runner.graphs.named import is_name
from gbs_runner.graphs.readers.files import explained, read_text

MAX_BYTES = 200_000
MAX_SWEEP_POINTS = 1_000
# Setting one of these keys from outside the file replaces the keys that would contradict it.
_REPLACES: dict[KeyPath, tuple[str, ...]] = {
    ("embedding", "scale"): ("mean_photons",),
    ("embedding", "mean_photons"): ("scale",),
    ("sampling", "shots"): ("epsilon", "delta"),
    ("sampling", "epsilon"): ("shots",),
    ("sampling", "delta"): ("shots",),
}
PATH_KEYS = ("source", "labels", "folder")
SCHEDULER_VARIABLE = "GBS_RUNNER_SCHEDULER"
_SCHEDULER = re.compile(r"(?:(?:tcp|tls)://)?(?:\[([0-9a-f:]+)\]|([\w.]+))(?::\d{1,5})?", re.ASCII)


def load_config(
    source: str | os.PathLike | Mapping[str, Any], overrides: Sequence[str] = (), *, graphs: str | None = None
) -> Config:
    """Read an experiment from a file or a dict, and apply `key.path=value` overrides.

    Paths in a file are relative to it. Those in a dict or an override are relative to the working folder.
    `graphs` is the name of graphs in memory, which take the place of `dataset.source`.
    """
    lines: dict[KeyPath, int] = {}
    if isinstance(source, Mapping):
        name, tree = "The config", copy.deepcopy(dict(source))
    else:
        name, tree, lines = str(source), *_read(Path(source))
        _anchor_paths(tree, Path(source).parent)
    places = {path: f"{name}, line {line}" for path, line in lines.items()}
    if isinstance(tree, dict):
        places |= apply_overrides(tree, overrides)
    _anchor_paths(tree, Path.cwd())
    if graphs and isinstance(tree, dict):
        _put(tree, ("dataset", "source"), graphs)
    config = _validate(tree, places, name)
    sweep_points(config, places)  # a bad point is refused now, and not after the good ones have run
    _check_scheduler(config.executor.address, overrides, places.get(("executor", "address"), name))
    return config


def apply_overrides(tree: dict[str, Any], overrides: Sequence[str]) -> dict[KeyPath, str]:
    """Put each `key.path=value` into the tree. Returns what errors should call each key's place."""
    places = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise InputError("--set needs key.path=value, such as --set sampling.shots=1000.")
        path = _split(key)
        path = ("sweep", ".".join(path[1:])) if path[0] == "sweep" and len(path) > 1 else path
        _put(tree, path, yaml_tree.parse(text, f"--set {key}")[0])
        places[path] = f"--set {key}"
    return places


def _check_scheduler(address: str | None, overrides: Sequence[str], place: str) -> None:
    """A Dask scheduler can run code on its client, and a config may be a stranger's."""
    if address is None or address == os.environ.get(SCHEDULER_VARIABLE):
        return
    own: dict[str, Any] = {}
    apply_overrides(own, overrides)
    parts = _SCHEDULER.fullmatch(address)
    if address != (own.get("executor") or {}).get("address") and not (parts and is_loopback(parts[1] or parts[2])):
        raise InputError(
            f"{place}: executor.address is {address[:80]!r}, and a config may name only this machine, since a "
            f"scheduler can run code on its clients. If you trust it, give it with --set executor.address=..., or "
            f"set {SCHEDULER_VARIABLE} to it."
        )


def _read(path: Path) -> tuple[Any, dict[KeyPath, int]]:
    if not path.is_file():
        guess = nearest(path.name, [file.name for file in path.parent.glob("*.y*ml")])
        remedy = f"Did you mean {guess}?" if guess else "Check the path, or write one with: gbs-runner init DATA"
        raise InputError(f"There is no config file {path}. {remedy}")
    with explained(path):
        if path.suffix.lower() in (".csv", ".sdf", ".smi", ".zip", ".npz") or path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path} is not a YAML config of up to {MAX_BYTES:,} bytes. If it is data, run: gbs-runner init {path}"
            )
    return yaml_tree.parse(read_text(path), str(path))


def _split(key: str) -> KeyPath:
    return tuple(key.strip().lower().split("."))


def _put(tree: dict[str, Any], path: KeyPath, value: Any) -> None:
    if path[0] == "dataset" and isinstance(tree.get("dataset"), str | os.PathLike):
        tree["dataset"] = {"source": tree["dataset"]}
    for key in path[:-1]:
        tree[key] = dict(tree[key]) if isinstance(tree.get(key), dict) else {}
        tree = tree[key]
    for rival in _rivals(tree, path, value) if value is not None else ():
        tree.pop(rival, None)
    tree[path[-1]] = value


def _rivals(block: dict[str, Any], path: KeyPath, value: Any) -> Sequence[str]:
    """The keys that the new value contradicts: for another kind, those that only the former kind has."""
    family = problems.family_of(Config.model_fields.get(path[0])) if path[1:] == ("kind",) else None
    former, new = (family.member(own) if family else None for own in (block.get("kind"), value))
    if former and new:
        return [key for key in former.model_fields if key not in new.model_fields]
    return _REPLACES.get(path, ())


def _anchor_paths(tree: Any, folder: Path) -> None:
    """Make the dataset's paths absolute, so that a saved config runs from anywhere."""
    if not isinstance(tree, dict):
        return

    def anchored(key: str, value: Any) -> Any:
        if not isinstance(value, str | os.PathLike) or not str(value):
            return value
        path = folder / os.path.expanduser(value)  # noqa: PTH111  (Path's own raises for a file called "~x")
        stays = not os.path.exists(path) and (key == "labels" or (key == "source" and is_name(str(value))))  # noqa: PTH110
        return str(value) if stays else os.path.abspath(path)  # noqa: PTH100  (links keep their names)

    if isinstance(tree.get("dataset"), str | os.PathLike):
        tree["dataset"] = {"source": tree["dataset"]}
    dataset, sweep = tree.get("dataset"), tree.get("sweep")
    for key in PATH_KEYS:
        if isinstance(dataset, dict) and key in dataset:
            dataset[key] = anchored(key, dataset[key])
        if isinstance(sweep, dict) and isinstance(sweep.get(f"dataset.{key}"), list):
            sweep[f"dataset.{key}"] = [anchored(key, value) for value in sweep[f"dataset.{key}"]]


def _validate(tree: Any, places: Mapping[KeyPath, str], name: str) -> Config:
    def place_of(path: KeyPath) -> str:
        within = [place for own, place in places.items() if path and own[: len(path)] == path]
        return within[0] if within else place_of(path[:-1]) if path else name

    if isinstance(tree, dict):
        tree = {key: value for key, value in tree.items() if value is not None or key not in Config.model_fields}
        if isinstance(tree.get("sweep"), dict):
            tree["sweep"] = _dotted_keys(tree["sweep"])
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        raise InputError(problems.explain(error, Config, place_of)) from None


def _dotted_keys(block: dict[str, Any]) -> dict[str, Any]:
    """A sweep may nest its keys as the rest of the file does."""
    flat: dict[str, Any] = {}
    for key, value in block.items():
        inner = _dotted_keys(value) if isinstance(value, dict) else {"": value}
        flat |= {f"{key}.{rest}".rstrip("."): own for rest, own in inner.items()}
    return flat


def changed(config: Config, changes: Mapping[str, Any], place: str = "The config") -> Config:
    """A checked copy, with values replaced by dotted key."""
    tree = config.model_dump(mode="json", exclude_unset=True)
    for key, value in changes.items():
        _put(tree, _split(key), value)
    return _validate(tree, {}, place)


def sweep_points(config: Config, places: Mapping[KeyPath, str] | None = None) -> list[Config]:
    """One config for each combination of the sweep's values, or the config itself if it has no sweep."""
    if not config.sweep:
        return [config]
    place = (places or {}).get(("sweep",), "The sweep")
    if (count := math.prod(map(len, config.sweep.values()))) > MAX_SWEEP_POINTS:
        raise InputError(f"{place}: the sweep has {count:,} points, and the limit is {MAX_SWEEP_POINTS:,}. Split it.")
    for key in config.sweep:
        if _split(key)[0] in ("sweep", "executor"):
            raise InputError(f"{place}: `{key}` changes no result, and cannot be swept. Take it out of the sweep.")
    return [
        changed(config, {"sweep": {}, **dict(zip(config.sweep, values, strict=True))}, f"{place}, in the sweep")
        for values in itertools.product(*config.sweep.values())
    ]


def value_at(config: Config, key: str) -> Any:
    value: Any = config.model_dump(mode="json")
    for part in _split(key):
        value = value.get(part)
    return value

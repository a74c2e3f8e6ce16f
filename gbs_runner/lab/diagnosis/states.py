"""The state as a lab knows it: squeezers and a transfer matrix, a covariance matrix, or a Blackbird script."""

import os
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gbs_runner.devices.gates import CircuitError
from gbs_runner.embedding import EmbeddingSettings, embed, naming
from gbs_runner.errors import InputError
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.readers import arrays
from gbs_runner.graphs.readers.files import explained, read_text, suffix_of
from gbs_runner.lab.diagnosis.scripts import run_script
from gbs_runner.optics.diagnosis.examination import check_size
from gbs_runner.optics.diagnosis.light import GaussianLight
from gbs_runner.optics.limits import MAX_MEAN_PHOTONS, LimitError
from gbs_runner.optics.state import GaussianState, graph_state

_FEW_DIGITS = 2e-3  # how far past what physics allows a matrix may be, for having been printed
_MAX_SQUEEZING = 5.0


class Subject(NamedTuple):
    """What the samples are said to be of, with the names of its modes and its detector where those are known."""

    state: GaussianState
    names: list[str] | None = None
    detector: str | None = None


def of_graph(graph: Graph, settings: EmbeddingSettings) -> Subject:
    with naming(graph):
        check_size(graph.nodes)
        embedded = embed([graph], settings)
        own = embedded.graphs[0]
        state = graph_state(own.nodes, own.edges, own.weights * embedded.scales[0], embedded.displacement)
    return Subject(state, names_of(graph))


def names_of(graph: Graph) -> list[str] | None:
    return None if graph.node_names is None else [str(name) for name in graph.node_names]


def of_covariance(covariance: Any, means: Any = None) -> Subject:
    """In xxpp order, at ħ = 2."""
    matrix = _numbers(covariance, "covariance", float)
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or len(matrix) % 2:
        raise InputError(f"The covariance has shape {matrix.shape}. Give (2n, 2n) for n modes, in xxpp order.")
    if np.abs(matrix - matrix.T).max() > _FEW_DIGITS * np.abs(matrix).max():
        raise InputError("The covariance is not symmetric. Check how it was made.")
    return Subject(_state(matrix, means, "The covariance"))


def of_squeezers(squeezing: Any, transfer: Any = None, means: Any = None) -> Subject:
    """Input k is Sgate(r, φ), for squeezing[k] = r e^(iφ), and reaches mode i with the amplitude transfer[i, k]."""
    amounts = _numbers(squeezing, "squeezing", complex).ravel()
    _check_size(len(amounts), "The squeezing")
    matrix = np.eye(len(amounts)) if transfer is None else np.atleast_2d(_numbers(transfer, "transfer matrix", complex))
    if matrix.ndim != 2 or len(amounts) not in (1, matrix.shape[1]):
        raise InputError(
            f"The transfer matrix has shape {matrix.shape}, and there are {len(amounts):,} squeezers. Give it a row "
            "for each detector and a column for each squeezer."
        )
    _check_size(max(matrix.shape), "The transfer matrix")
    if (largest := np.abs(amounts).max()) > _MAX_SQUEEZING:
        raise InputError(
            f"The squeezing reaches {largest:g}, and the limit is {_MAX_SQUEEZING:g}. Give r: decibels / 8.686."
        )
    if (gain := np.linalg.norm(matrix, 2)) > 1 + _FEW_DIGITS:
        raise InputError(
            f"The transfer matrix has the singular value {gain:.4g}, so it would amplify. Give amplitudes, with no "
            "singular value above 1."
        )
    sizes = np.abs(amounts)
    pairing = -np.exp(1j * np.angle(amounts)) / np.tanh(np.where(sizes > 1e-100, sizes, 1))
    light = GaussianLight.of_inputs(matrix / max(gain, 1) * np.sinh(sizes), pairing)
    return Subject(_state(light.covariance, means, "The circuit"))


def of_blackbird(source: Any) -> Subject:
    """A script's path, or its text. Its measured modes, in ascending order, are the columns of the samples."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"blackbird is of type {type(source).__name__}. Give a script's path, or its text.")
    if isinstance(source, str) and "\n" in source:
        place, text = "The Blackbird script", source
    else:
        with explained(Path(source)):
            place, text = str(source), read_text(Path(source))
    try:
        light, modes, detector = run_script(text)
    except (CircuitError, LimitError) as error:
        raise InputError(f"{place}: {error}") from None
    return Subject(_state(light.covariance, light.centre, place), [str(mode) for mode in modes], detector)


def _state(covariance: np.ndarray, means: Any, place: str) -> GaussianState:
    size = len(covariance)
    _check_size(size // 2, place)
    if not np.abs(covariance).max() < 4 * MAX_MEAN_PHOTONS:
        raise _too_bright(place)
    centre = np.zeros(size) if means is None else _numbers(means, "means", float).ravel()
    if len(centre) != size:
        raise InputError(f"There are {len(centre):,} means for {size // 2:,} modes. Give {size:,}: every x, then p.")
    if np.abs(centre).max() > 2 * np.sqrt(MAX_MEAN_PHOTONS):
        raise _too_bright(place)
    covariance = (covariance + covariance.T) / 2
    shortfall = -np.linalg.eigvalsh(covariance + 1j * np.kron([[0, 1], [-1, 0]], np.eye(size // 2)))[0]
    if shortfall > _FEW_DIGITS:
        raise InputError(
            f"{place} breaks the uncertainty principle, by {shortfall:.3g}. Give it in xxpp order, at ħ = 2, where "
            "the vacuum's is the identity."
        )
    try:
        return GaussianState.from_covariance(covariance + shortfall * (shortfall > 1e-10) * np.eye(size), centre)
    except LimitError as error:
        raise InputError(f"{place}: {error}") from None


def _too_bright(place: str) -> InputError:
    return InputError(f"{place} has over {MAX_MEAN_PHOTONS:,} photons in a mode, which is the limit. Check its units.")


def _check_size(modes: int, place: str) -> None:
    try:
        check_size(modes)
    except LimitError as error:
        raise InputError(f"{place}: {error}") from None


def _numbers(value: Any, name: str, kind: type) -> np.ndarray:
    """From an array, or from the path of a file that holds one."""
    place = f"The {name}"
    if isinstance(value, str | os.PathLike):
        place, value = f"{value}, the {name},", _read_numbers(Path(value), name)
    try:
        array = np.asarray(value, complex)
    except TypeError, ValueError, OverflowError:
        raise InputError(f"{place} is no array of numbers. Give one, or the path of an npy or a CSV file.") from None
    if not array.size or not np.isfinite(array).all():
        raise InputError(f"{place} is empty, or holds a value that is not finite. Check how it was made.")
    if kind is float and np.abs(array.imag).max() > 1e-9:
        raise InputError(f"{place} is complex. Give that of the quadratures x and p, which is real.")
    return array.real if kind is float else array


def _read_numbers(path: Path, name: str) -> np.ndarray:
    """An npz file may hold the whole circuit, with each array called as its argument is."""
    key = name.split()[0]
    with explained(path):
        if suffix_of(path) in arrays.SUFFIXES:
            found = arrays.read_arrays(path)
            if key not in found and len(found) != 1:
                raise InputError(f"{path} holds {len(found)} arrays, and none is called {key!r}. Call the {name} so.")
            return found.get(key, next(iter(found.values())))
        text = read_text(path)
    rows = [row for line in text.splitlines() if (row := line.partition("#")[0].rstrip(" \t,;").replace("i", "j"))]
    separator = next((mark for mark in ";\t," if any(mark in row for row in rows)), None)
    try:
        with warnings.catch_warnings(action="ignore"):  # of an empty file, which the caller refuses
            cells = [re.sub(" *([-+]) *", r"\1", row) for row in rows] if separator else rows  # "1 + 2j" is one cell
            return np.loadtxt(cells, complex, delimiter=separator, quotechar='"', ndmin=2)
    except ValueError as error:
        raise InputError(
            f"{path} is no table of numbers ({str(error)[:120]}). Give the {name} with no titles, with decimal "
            "points, and with complex numbers as 0.5-0.1j."
        ) from None

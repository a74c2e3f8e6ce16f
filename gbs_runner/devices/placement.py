"""Whether a program fits a device, and where its nodes go. Checking and compiling both start here."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from gbs_runner.devices.program import DoesNotFitError, Program
from gbs_runner.devices.specification import Specification
from gbs_runner.optics.embedding import dense_matrix

# Relative. Weights saved in single precision pass, and the state is still closer than a chip can be set.
TOLERANCE = 1e-6

_ELSEWHERE = "Run it on a general device (`kind: gaussian`)."


@dataclass(frozen=True, eq=False)
class Placement:
    """A program as squeezers and a real interferometer: basis · diag(signs · tanh(squeezing)) · basisᵀ.

    That product is B on a general device. On an X-series chip it is the block of B between the two halves.

    Attributes:
        node_modes: The device mode of each node.
    """

    node_modes: np.ndarray
    squeezing: np.ndarray
    signs: np.ndarray
    basis: np.ndarray


def fixed_scale(program: Program, device: Specification) -> float | None:
    """The scale that the device's squeezers dictate, if they do. It means nothing for a graph that `place` refuses."""
    if device.squeezing is None:
        return None
    if not len(program.weights):
        return math.tanh(device.squeezing)  # every scale gives the vacuum
    if program.modes > device.modes:  # a bound spares a graph of any size its decomposition
        radius = np.bincount(program.edges.ravel(), np.abs(program.weights).repeat(2)).max()
    else:
        radius = np.abs(np.linalg.eigvalsh(dense_matrix(program.modes, program.edges, program.weights))).max()
    return math.tanh(device.squeezing) / float(radius)


def place(program: Program, device: Specification) -> Placement:
    """Fit the program to the device, or raise DoesNotFitError with the first reason why it cannot be."""
    program.require_modes()
    if program.modes > device.modes:
        raise DoesNotFitError(
            f"it has {program.modes} nodes, and {device.target} has {device.modes} modes. "
            "Choose smaller graphs (`dataset.nodes`), or the local simulator (`kind: gaussian`)."
        )
    if device.squeezing is None:
        return _place_freely(program)
    return _place_on_chip(program, device, device.squeezing)


def _place_freely(program: Program) -> Placement:
    values, basis = np.linalg.eigh(program.matrix())
    radius = np.abs(values).max(initial=0)
    if radius >= 1:
        raise DoesNotFitError(
            f"the scale {program.scale:.6g} needs infinite squeezing. Choose one below {program.scale / radius:.6g}."
        )
    values[np.abs(values) < 1e-14 * radius] = 0
    return Placement(np.arange(program.modes), np.arctanh(np.abs(values)), np.sign(values), basis)


def _place_on_chip(program: Program, device: Specification, squeezing: float) -> Placement:
    half, target = device.modes // 2, device.target
    if displacement := max(np.atleast_1d(program.displacement), key=abs):
        raise DoesNotFitError(
            f"the displacement is {displacement:g}, and {target} cannot displace. Set `displacement: 0`."
        )
    adjacency = dense_matrix(program.modes, program.edges, program.weights)
    block = np.zeros((half, half))
    left: list[int] = []
    right: list[int] = []
    if adjacency.any():
        singular = np.linalg.svd(adjacency, compute_uv=False)
        adjacency /= singular[0]
        adjacency[np.abs(adjacency) < 1e-12] = 0  # rounding noise is no edge
        splits = _splits(adjacency, half, target)
        _require_equal(singular, target)
        left, right = _symmetric_order(adjacency, splits, target)
        _require_scale(program.scale, math.tanh(squeezing) / singular[0], squeezing, target)
        block[: len(left), : len(left)] = adjacency[np.ix_(left, right)]

    node_modes = np.full(program.modes, -1)
    node_modes[left] = np.arange(len(left))
    node_modes[right] = half + np.arange(len(right))
    isolated = node_modes < 0  # they go to modes that stay dark, on either side
    node_modes[isolated] = np.setdiff1d(np.arange(device.modes), node_modes)[: isolated.sum()]
    values, basis = np.linalg.eigh((block + block.T) / 2)
    signs = np.rint(values)
    return Placement(node_modes, squeezing * np.abs(signs), signs, basis)


def _components(adjacency: np.ndarray, target: str) -> list[tuple[list[int], list[int]]]:
    """The two sides of each component that has an edge."""
    if adjacency.diagonal().any():
        raise DoesNotFitError(f"it has a self-loop, and {target} takes only bipartite graphs. {_ELSEWHERE}")
    side: dict[int, int] = {}
    components = []
    for root in np.flatnonzero(adjacency.any(axis=0)).tolist():
        if root in side:
            continue
        side[root] = 0
        members = [root]
        for node in members:
            for neighbour in np.flatnonzero(adjacency[node]).tolist():
                if neighbour not in side:
                    side[neighbour] = 1 - side[node]
                    members.append(neighbour)
                elif side[neighbour] == side[node]:
                    raise DoesNotFitError(
                        f"it is not bipartite (it has a cycle of odd length), as {target} needs. {_ELSEWHERE}"
                    )
        components.append(([node for node in members if not side[node]], [node for node in members if side[node]]))
    return components


def _splits(adjacency: np.ndarray, half: int, target: str) -> list[tuple[list[int], list[int]]]:
    """Every way to turn the components so that the two sides fit the halves of the chip."""
    first, *others = _components(adjacency, target)
    splits = [first]
    for sides in others:
        splits = [(left + one, right + other) for left, right in splits for one, other in (sides, sides[::-1])]
    smaller, larger = max(sorted(map(len, split)) for split in splits)
    if larger > half:
        raise DoesNotFitError(
            f"its sides have {larger} and {smaller} nodes, and {target} has {half} modes a side. {_ELSEWHERE}"
        )
    return splits


def _require_equal(singular: np.ndarray, target: str) -> None:
    distinct = singular[::2]  # a bipartite graph has each of its block's singular values twice
    distinct = distinct[distinct > TOLERANCE * singular[0]]
    if distinct[-1] < (1 - TOLERANCE) * singular[0]:
        raise DoesNotFitError(
            f"its non-zero singular values differ ({', '.join(f'{value:.7g}' for value in distinct)}), "
            f"and the squeezers of {target} are all equal or off. {_ELSEWHERE}"
        )


def _symmetric_order(
    adjacency: np.ndarray, splits: list[tuple[list[int], list[int]]], target: str
) -> tuple[list[int], list[int]]:
    """The two sides, paired up so that the block between them is as symmetric as it can be."""
    candidates = []
    for left, right in splits:
        if len(left) == len(right):
            orders = np.array(list(itertools.permutations(right)))
            blocks = adjacency[orders][:, :, left]
            asymmetry = np.abs(blocks - blocks.transpose(0, 2, 1)).max(axis=(1, 2))
            candidates.append((asymmetry.min(), left, orders[asymmetry.argmin()].tolist()))
    if not candidates or min(candidates)[0] > TOLERANCE:
        raise DoesNotFitError(
            "no order of its nodes makes the block between its two sides symmetric, "
            f"and {target} applies one interferometer to both. {_ELSEWHERE}"
        )
    return min(candidates)[1:]


def _require_scale(scale: float, dictated: float, squeezing: float, target: str) -> None:
    if not math.isclose(scale, dictated, rel_tol=TOLERANCE):
        raise DoesNotFitError(
            f"the scale is {scale:.9g}, and the fixed squeezers of {target} dictate tanh({squeezing:g}) over the "
            f"singular value, which is {dictated:.9g}. Set `scale: device`."
        )

"""Workloads for the verdict on samples, and for telling two graphs apart."""

from collections.abc import Iterator
from functools import cache, partial

import networkx as nx
import numpy as np

import gbs_runner as gbs
from benchmarks import verdicts
from benchmarks.timing import Case


@cache
def _samples(draw: verdicts.Draw) -> np.ndarray:
    return draw(verdicts.random_graph(0), verdicts.SHOTS, np.random.default_rng(0))


def _diagnose(draw: verdicts.Draw) -> dict:
    return gbs.diagnose(_samples(draw), verdicts.random_graph(0), scale=verdicts.SCALE)


def rook_and_shrikhande() -> tuple[nx.Graph, nx.Graph]:
    """Strongly regular with the same parameters, so they share their spectrum and all refined colours."""
    cells = [(row, column) for row in range(4) for column in range(4)]
    steps = [(0, 1), (1, 0), (1, 1)]
    shrikhande = nx.Graph(((r, c), ((r + down) % 4, (c + right) % 4)) for r, c in cells for down, right in steps)
    return nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4)), shrikhande


def cases() -> Iterator[Case]:
    for name, draw in (("consistent", verdicts.model), ("two modes swapped", verdicts.swap)):
        name = f"diagnose 20,000 shots of 10 modes, {name}"
        yield Case(name, partial(_diagnose, draw), prepare=partial(_samples, draw))
    yield Case("distinguish the rook's and Shrikhande graphs", partial(gbs.distinguish, *rook_and_shrikhande()))

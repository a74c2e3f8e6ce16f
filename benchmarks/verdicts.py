"""How often `diagnose` rejects samples of the model itself, and samples of something else.

Run with `python -m benchmarks.verdicts [--datasets N] [--borealis FOLDER]`. It prints the tables of docs/diagnosis.md.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
from scipy.stats import unitary_group

import gbs_runner as gbs
from gbs_runner.api.diagnosis import subject_of
from gbs_runner.text import as_markdown

SHOTS, SCALE, LOSS = 20_000, 0.2, 0.6
LEVELS = (0.01, 0.05, 0.2)

type Draw = Callable[[np.ndarray, int, np.random.Generator], np.ndarray]


def random_graph(seed: int) -> np.ndarray:
    """The adjacency matrix of a connected graph with 10 nodes and 14 edges."""
    generator = np.random.default_rng(seed)
    while not nx.is_connected(graph := nx.gnm_random_graph(10, 14, seed=int(generator.integers(2**31)))):
        pass
    return nx.to_numpy_array(graph)


def _inputs(graph: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean photons of each squeezer, and the interferometer."""
    values, axes = np.linalg.eigh(SCALE * graph)
    return values**2 / (1 - values**2), axes * np.where(values < 0, 1j, 1)


def model(graph: np.ndarray, shots: int, generator: np.random.Generator) -> np.ndarray:
    return gbs.sample(graph, shots, scale=SCALE, loss=LOSS, seed=generator)


def _classical(graph: np.ndarray, fields: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    photons, unitary = _inputs(graph)
    return generator.poisson((1 - LOSS) * np.abs((fields * np.sqrt(photons)) @ unitary.T) ** 2)


def thermal(graph: np.ndarray, shots: int, generator: np.random.Generator) -> np.ndarray:
    return _classical(graph, generator.normal(size=(shots, len(graph), 2)) @ [1, 1j] / np.sqrt(2), generator)


def squashed(graph: np.ndarray, shots: int, generator: np.random.Generator) -> np.ndarray:
    return _classical(graph, generator.normal(size=(shots, len(graph))), generator)


def distinguishable(graph: np.ndarray, shots: int, generator: np.random.Generator) -> np.ndarray:
    photons, unitary = _inputs(graph)
    arriving = generator.binomial(
        2 * generator.negative_binomial(0.5, 1 / (1 + photons), (shots, len(graph))), 1 - LOSS
    )
    shares = np.abs(unitary.T) ** 2
    return generator.multinomial(arriving, shares / shares.sum(axis=1, keepdims=True)).sum(axis=1)


def independent(graph: np.ndarray, shots: int, generator: np.random.Generator) -> np.ndarray:
    return generator.permuted(model(graph, shots, generator), axis=0)


def coin_flips(graph: np.ndarray, shots: int, generator: np.random.Generator) -> np.ndarray:
    return generator.integers(2, size=(shots, len(graph)))


def swap(graph: np.ndarray, shots: int, generator: np.random.Generator) -> np.ndarray:
    """Of any two modes that are unlike: their other neighbours differ."""
    order = np.arange(len(graph))
    while (graph[np.ix_(order, order)] == graph).all():
        order, pair = np.arange(len(graph)), generator.choice(len(graph), 2, replace=False)
        order[pair] = pair[::-1]
    return model(graph, shots, generator)[:, order]


RIVALS: dict[str, Draw] = {draw.__name__: draw for draw in (thermal, squashed, distinguishable, independent)}
FAULTS: dict[str, Draw] = {"swap": swap, **RIVALS, "coin flips": coin_flips}


def faulty(draw: Draw, detector: str, seed: int) -> dict:
    graph = random_graph(seed)
    counts = draw(graph, SHOTS, np.random.default_rng(seed))
    return gbs.diagnose(
        counts.clip(max=1) if detector == "threshold" else counts, graph, scale=SCALE, detector=detector
    )


def true(seed: int, shots: int = SHOTS, state: dict | None = None, detector: str = "pnr", **noise: object) -> dict:
    graph, state = random_graph(seed), state or {"scale": SCALE}
    counts = gbs.sample(graph, shots, detector=detector, seed=seed, **state, **({"loss": LOSS} | noise))
    return gbs.diagnose(counts, graph, detector=detector, **state)


def true_circuit(seed: int) -> dict:
    """Three squeezers and a random interferometer of six modes."""
    circuit = {"squeezing": [0.8] * 3, "transfer": unitary_group.rvs(6, random_state=seed)[:, :3]}
    counts = gbs.sample_state(subject_of(**circuit).state.moments()[0], 2_000, loss=LOSS, seed=seed)
    return gbs.diagnose(counts, **circuit)


TRUE: dict[str, Callable[[int], dict]] = {
    "counts, 20,000 shots": true,
    "clicks, 20,000 shots": partial(true, detector="threshold"),
    "counts, 200 shots": partial(true, shots=200),
    "clicks, 100,000 shots": partial(true, shots=100_000, detector="threshold"),
    "no loss, 2,000 shots": partial(true, shots=2_000, loss=0.0),
    "8 mean photons, 2,000 shots": partial(true, shots=2_000, state={"mean_photons": 8}),
    "displacement 0.3, 2,000 shots": partial(true, shots=2_000, state={"scale": SCALE, "displacement": 0.3}),
    "uneven loss, dark counts of 0.02, saturation at 2, 5,000 shots": partial(
        true, shots=5_000, loss=np.linspace(0.3, 0.8, 10), dark_counts=0.02, max_count=2
    ),
    "3 squeezers into 6 modes, 2,000 shots": true_circuit,
}


def _levels(datasets: int) -> Iterator[list[str]]:
    yield [f"True samples, rejected of {datasets}", *(f"at {level}" for level in LEVELS)]
    yield ["expected", *(f"{level * datasets:g}" for level in LEVELS)]
    for row, (name, diagnose) in enumerate(TRUE.items()):
        p_values = np.array([diagnose(row * datasets + seed)["p_value"] for seed in range(datasets)])
        yield [name, *(str((p_values <= level).sum()) for level in LEVELS)]


def _powers(datasets: int) -> Iterator[list[str]]:
    yield [f"Of {datasets}", "counts rejected", "cause named", "clicks rejected", "cause named"]
    for name, draw in FAULTS.items():
        cells = []
        for detector in ("pnr", "threshold"):
            reports = [faulty(draw, detector, seed) for seed in range(datasets)]
            cells += [sum(report["verdict"] == "inconsistent" for report in reports)]
            cells += [sum(names_the_cause(report, name) for report in reports)]
        yield [name, *map(str, cells)]


def names_the_cause(report: dict, fault: str) -> bool:
    """One swap that makes the samples consistent; the right rival as the nearest; or a lack of the state's light."""
    if fault == "swap":
        return len(report["swaps"]) == 1 and report["p_value_after_swaps"] > report["level"]
    if fault in RIVALS:
        return report["rivals"].get(fault, {}).get("is_nearest", False)
    return report["tests"]["light"] <= report["level"]


def _borealis(folder: Path) -> Iterator[list[str]]:
    yield ["r", "shots", "verdict", "p", "p with seeds 0 to 4", "transmissions", "dark counts"]
    for path in sorted(folder.glob("QCS_SV_r*.csv*")):
        squeezing, counts = float(path.name[8:13]), np.loadtxt(path, int, delimiter=",")
        reports = [gbs.diagnose(counts, squeezing=[squeezing] * 2, seed=seed) for seed in range(5)]
        first, p_values = reports[0], [report["p_value"] for report in reports]
        noise = [", ".join(f"{own:.3f}" for own in first[key]) for key in ("transmissions", "dark_counts")]
        span = f"{min(p_values):.2g} to {max(p_values):.2g}"
        yield [str(squeezing), f"{len(counts):,}", first["verdict"], f"{p_values[0]:.2g}", span, *noise]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=200, help="true ones of each kind; half as many of each fault")
    parser.add_argument("--borealis", type=Path, help="diagnose the recordings in this folder instead")
    arguments = parser.parse_args()
    simulated = _levels(arguments.datasets), _powers(arguments.datasets // 2)
    for table in [_borealis(arguments.borealis)] if arguments.borealis else simulated:
        print(as_markdown(list(table)), flush=True)


if __name__ == "__main__":
    main()

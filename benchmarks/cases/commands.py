"""Whole experiments and the other commands. A time for `gbs-runner` includes starting the process."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import networkx as nx

import gbs_runner as gbs
from benchmarks.inputs import smiles_table
from benchmarks.timing import Case, Finished, command, scratch
from tests.experiments import CONFIGS, write_experiment

MUTAG = CONFIGS / "mutag.yaml"
_MUTAG_SHOTS = 179 * 39_550
_UNSCORED = "evaluation={folds: 2, inner_folds: 2, repeats: 1}"


def _fresh(*arguments: object, **environment: str) -> Finished:
    return command(*arguments, "--jobs-dir", scratch(), **environment)


@cache
def _queued(tasks: int) -> Path:
    folder = scratch()
    command("submit", write_experiment(folder, [nx.to_numpy_array(nx.path_graph(3))] * tasks), "--jobs-dir", folder)
    return folder


@cache
def _run_of(config: Path) -> Path:
    return Path(json.loads(command("run", config, "--json", "--jobs-dir", scratch()).output)["run"])


def _floor() -> None:
    """What any program on our two main libraries waits for."""
    subprocess.run([sys.executable, "-c", "import numpy, pydantic"], check=True)


def _molecules(count: int) -> Path:
    """A config for generated molecules, with the recipe and four folds."""
    folder = scratch()
    evaluation = {"folds": 4, "repeats": 1}
    settings = {"dataset": str(smiles_table(folder / "train.csv", count)), "features": {"kind": "labelled"}}
    (folder / "molecules.yaml").write_text(json.dumps(settings | {"evaluation": evaluation}))
    return folder / "molecules.yaml"


def _quick_commands() -> Iterator[Case]:
    folder, floor = scratch(), ("`import numpy, pydantic`", _floor)
    yield Case("`--help`", partial(command, "--help"), *floor)
    nx.write_edgelist(nx.karate_club_graph(), folder / "club.edgelist", data=False)
    sources = {"MUTAG": "MUTAG", "an edge list of 78 edges": folder / "club.edgelist"}
    sources |= {f"{count:,} SMILES": smiles_table(folder / f"{count}.csv", count) for count in (50, 5_000)}
    for name, source in sources.items():
        init = partial(command, "init", source, "--force", "-o", folder / "init.yaml")
        yield Case(f"`inspect`, {name}", partial(command, "inspect", source), *floor)
        yield Case(f"`init`, {name}", init, *floor)
        yield Case(f"`plan`, {name}", partial(_fresh, "plan", folder / "init.yaml"), *floor, prepare=init)
    for tasks in (10_000, 100_000):
        status = lambda tasks=tasks: command("status", "--jobs-dir", _queued(tasks))  # noqa: E731
        yield Case(f"`status`, {tasks:,} tasks", status, prepare=partial(_queued, tasks))


def _orbits() -> Iterator[Case]:
    yield Case("`run` MUTAG, first ever (compiles)", lambda: _fresh("run", MUTAG, NUMBA_CACHE_DIR=str(scratch())))
    yield Case("`run` MUTAG, empty store", partial(_fresh, "run", MUTAG), shots=_MUTAG_SHOTS)
    yield Case(
        "`run` MUTAG again",
        lambda: command("run", MUTAG, "--jobs-dir", _run_of(MUTAG).parents[1]),
        *("the same with an empty store", partial(_fresh, "run", MUTAG)),
        prepare=partial(_run_of, MUTAG),
    )
    for times in (1, 10):
        run = partial(
            _fresh, "run", MUTAG, "--no-report", f"--set={_UNSCORED}", f"--set=sampling.shots={39_550 * times}"
        )
        yield Case(f"`run` MUTAG, {39_550 * times:,} shots a graph, 2 folds", run, shots=_MUTAG_SHOTS * times)
    yield Case(
        "`gbs.run` MUTAG, 39,550 shots a graph, 2 folds",
        lambda: gbs.run(MUTAG, scratch(), overrides=[_UNSCORED], report=False),
        shots=_MUTAG_SHOTS,
    )
    yield Case("`compare` 11 learners on MUTAG", partial(_fresh, "compare", CONFIGS / "learners.yaml"))
    draw = partial(command, "sample", "MUTAG", "--graph=1", "--shots=1000000", "-o", scratch() / "clicks.csv")
    yield Case("`sample` to CSV", draw, shots=1_000_000)


def _models() -> Iterator[Case]:
    for count in (400, 4_000):
        config = _molecules(count)
        yield Case(f"`run` labelled, {count:,} SMILES, 4 folds", partial(_fresh, "run", config))
        in_python = lambda config=config: gbs.run(config, scratch(), report=False)  # noqa: E731
        yield Case(f"`gbs.run` labelled, {count:,} SMILES, 4 folds, no report", in_python)
    config, folder = _molecules(1_000), scratch()
    ready = partial(_run_of, config)
    for count in (1_000, 10_000):
        table = smiles_table(folder / f"{count}.csv", count, seed=1)
        for name, predict in (("predict", partial(command, "predict")), ("gbs.predict", gbs.predict)):
            work = lambda predict=predict, table=table: predict(ready(), table)  # noqa: E731
            yield Case(f"`{name}`, {count:,} SMILES against 1,000", work, prepare=ready)
    aspirin, page = "CC(=O)Oc1ccccc1C(=O)O", folder / "why.html"
    yield Case("`explain`, with its page", lambda: command("explain", ready(), aspirin, "-o", page), prepare=ready)
    yield Case("`gbs.explain`", lambda: gbs.explain(ready(), aspirin), prepare=ready)
    yield Case("`runs`", lambda: command("runs", "--jobs-dir", ready().parents[1]), prepare=ready)


def cases() -> Iterator[Case]:
    yield from _quick_commands()
    yield from _orbits()
    yield from _models()

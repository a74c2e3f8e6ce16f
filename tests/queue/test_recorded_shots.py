"""Whatever is done to a lab's store, no recorded shot is lost or counted twice, and none is bought unasked."""

import contextlib
import io
import json
import re
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from gbs_runner.cli.main import invoke
from gbs_runner.devices.xanadu import XanaduDevice
from gbs_runner.optics.shots import Shots
from gbs_runner.pipeline.plan import plan
from gbs_runner.queue import receipts, store
from gbs_runner.queue.sample_files import decode
from gbs_runner.queue.task import State
from tests.emulation import emulated
from tests.queue.named_graphs import EDGES, study_of, write_named

GRAPHS = {"a": ["kite", "star"], "b": ["star"]}  # two experiments, both called `e`
NODES = {graph: sorted({node for edge in EDGES[graph] for node in edge}) for graph in GRAPHS["a"]}
TAPES = {graph: np.random.default_rng(seed).poisson(0.7, (200, 4)) for seed, graph in enumerate(NODES)}
DEVICES = {"emulator": "device.kind=xanadu", "imported": "device={kind: imported}"}
experiments = st.sampled_from(list(GRAPHS))
fuses = st.none() | st.integers(0, 12)


class KilledError(Exception):
    pass


class Fuse:
    """Ends a command at a chosen step, before or after a durable write or a submission. No later step happens."""

    def __init__(self):
        self.steps = None

    def around(self, function):
        def guarded(*arguments):
            self.step()
            result = function(*arguments)
            self.step()
            return result

        return guarded

    def step(self):
        if self.steps is not None:
            self.steps -= 1
            if self.steps < 0:
                raise KilledError


class Lab(RuleBasedStateMachine):
    """A holding is the shots of one graph from one source, with the nodes in the order of their names."""

    def __init__(self, emulator, fuse):
        super().__init__()
        self.emulator, self.fuse, self.folder = emulator, fuse, Path(tempfile.mkdtemp())
        self.jobs, self.earlier_jobs = self.folder / "jobs", len(emulator.jobs)
        self.held = defaultdict(list)  # as last seen
        self.agreed = defaultdict(int)  # the highest target of each graph, since it was last cleaned
        self.offered = defaultdict(int)  # the rows of its longest imported file
        self.users = defaultdict(set)
        self.cleaned_shots = 0
        for name in GRAPHS:
            self.reorder(name, 0)

    def config(self, name):
        return self.folder / name / "e.yaml"

    def command(self, *arguments, fuse=None, codes=(0,)):
        """What it printed, or None if it was killed."""
        self.fuse.steps, out = fuse, io.StringIO()
        try:
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(out):
                code = invoke([*map(str, arguments), f"--jobs-dir={self.jobs}"])
        except KilledError:
            return None
        finally:
            self.fuse.steps = None
        assert code in codes, out.getvalue()
        return out.getvalue()

    def holdings(self, name, source):
        with store.Store(self.jobs) as opened:
            (part,) = plan(study_of(self.config(name), DEVICES[source]), opened).parts
            for task, graph in zip(part.tasks, part.point.dataset.graphs, strict=True):
                batches = opened.batches([task])[task.id] if opened.exists else []
                rows = {}
                for batch in (batch for batch in batches if batch.state == State.DONE):
                    shots: Shots = task.to_nodes(decode(opened.files.read(batch), batch, 4))
                    counts = shots.to_dense()[:, np.argsort(graph.node_names)].tolist()
                    places = range(batch.first_shot, batch.first_shot + batch.shots)
                    assert rows.keys().isdisjoint(places)
                    rows.update(zip(places, counts, strict=True))
                yield graph.name, sorted(rows.items())

    def bought(self):
        return sum(int(re.search(r"shots=(\d+)", job.circuit)[1]) for job in self.emulator.jobs[self.earlier_jobs :])

    def used(self, name, source):
        for graph, rows in self.holdings(name, source):
            self.users[source, graph] |= {name} if rows else set()

    @rule(name=experiments, order=st.integers(0, 50))
    def reorder(self, name, order):
        write_named(self.folder / name, GRAPHS[name], order)

    @rule(name=experiments, shots=st.sampled_from([20, 45, 60]), wait=st.booleans(), fuse=fuses, lossy=st.booleans())
    def buy(self, name, shots, wait, fuse, lossy):
        for graph in GRAPHS[name]:
            self.agreed[graph] = max(self.agreed[graph], shots)
        self.emulator.configure(dropped_reply_rate=0.3 * lossy)
        arguments = self.config(name), f"--set=sampling.shots={shots}"
        ended = (
            self.command("submit", *arguments, fuse=fuse) and wait and self.command("collect", *arguments, fuse=fuse)
        )
        self.emulator.configure(dropped_reply_rate=0)
        if ended:
            assert all(len(rows) >= shots for _, rows in self.holdings(name, "emulator"))
            self.used(name, "emulator")

    @rule(name=experiments, graph=st.integers(0, 1), rows=st.integers(30, 200), fuse=fuses)
    def import_a_growing_file(self, name, graph, rows, fuse):
        graph = GRAPHS[name][graph % len(GRAPHS[name])]
        (nodes,) = [own.node_names for own in study_of(self.config(name)).swept[0].dataset.graphs if own.name == graph]
        np.save(file := self.folder / f"{graph}.npy", TAPES[graph][:rows, [NODES[graph].index(own) for own in nodes]])
        self.offered[graph] = max(self.offered[graph], rows)
        if self.command("import", self.config(name), file, "--graph", graph, fuse=fuse):
            assert len(dict(self.holdings(name, "imported"))[graph]) >= rows
            self.used(name, "imported")

    @rule(
        name=experiments,
        source=st.sampled_from(list(DEVICES)),
        style=st.sampled_from(["csv", "npz"]),
        order=st.integers(0, 50),
    )
    def export_and_import_again(self, name, source, style, order):
        if not (shots := min(len(rows) for _, rows in self.holdings(name, source))):
            return
        out = tempfile.mkdtemp(dir=self.folder)
        options = f"--set={DEVICES[source]}", f"--set=sampling.shots={shots}", "--samples", "--format", style
        if "Wrote" in self.command("export", self.config(name), out, *options, codes=(0, 1)):
            self.reorder(name, order)
            apart = ["--set=device={kind: imported, name: copies}"] * (source == "emulator")
            result = json.loads(self.command("import", self.config(name), out, "--json", *apart))
            assert result["source"] == source and (result["new_shots"] == 0 or source == "emulator")

    @rule(name=experiments, yes=st.booleans())
    def clean(self, name, yes):
        if self.jobs.exists():
            self.command("clean", "--simulated", "--runs", codes=(0, 2))
        self.settle()
        printed = self.command("clean", "--hardware", self.config(name), *["--yes"] * yes, codes=(0, 2))
        if not yes or "Freed" not in printed:
            return
        for source in DEVICES:
            for graph, rows in self.holdings(name, source):
                self.users[source, graph].discard(name)
                if not rows and not self.users[source, graph]:
                    gone = self.held.pop((source, graph), ())
                    self.cleaned_shots += len(gone) * (source == "emulator")
                    (self.agreed if source == "emulator" else self.offered)[graph] = 0

    def settle(self):
        """Collect every job, so that all that was bought is held."""
        for graph, shots in self.agreed.items():
            if shots and graph == "star":
                self.command("collect", self.config("a"), "--set=sampling.shots=60", codes=(0, 1))
        self.nothing_is_lost_or_counted_twice()
        held = sum(len(self.held["emulator", graph]) for graph in NODES)
        assert self.bought() == held + self.cleaned_shots

    @rule(zeroed=st.booleans())
    def lose_the_database(self, zeroed):
        if (path := self.jobs / "store.sqlite").exists():
            path.write_bytes(bytes(path.stat().st_size)) if zeroed else path.unlink()

    @invariant()
    def nothing_is_lost_or_counted_twice(self):
        for source in DEVICES:
            for graph, rows in self.holdings("a", source):
                assert all(row in rows for row in self.held[source, graph]), (source, graph, len(rows), self.users)
                self.held[source, graph] = rows
                counts = [own for _, own in rows]
                if source == "imported":
                    assert len(rows) <= self.offered[graph] and counts == TAPES[graph][: len(rows)].tolist()
                elif graph == "star":  # each pair has one photon at the hub
                    assert all(2 * own[NODES[graph].index("hub")] == sum(own) for own in counts)
        assert self.bought() <= sum(self.agreed.values()) + self.cleaned_shots

    def teardown(self):
        try:
            self.settle()
        finally:
            shutil.rmtree(self.folder)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_any_history_keeps_every_recorded_shot_once(monkeypatch):
    fuse = Fuse()
    for owner, name in ((receipts, "write_durably"), (store, "write_durably"), (XanaduDevice, "submit")):
        monkeypatch.setattr(owner, name, fuse.around(getattr(owner, name)))
    with emulated(monkeypatch) as emulator:
        run_state_machine_as_test(
            lambda: Lab(emulator, fuse),
            settings=settings(phases=[Phase.generate], max_examples=8, stateful_step_count=15),
        )

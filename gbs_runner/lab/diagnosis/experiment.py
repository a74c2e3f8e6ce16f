"""One verdict on the stored samples of all the graphs of an experiment."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gbs_runner.devices.program import Program
from gbs_runner.embedding import naming
from gbs_runner.errors import InputError
from gbs_runner.lab.diagnosis import findings
from gbs_runner.lab.diagnosis.records import DeviceBlock, ExperimentDiagnosis, GraphSummary, Summary
from gbs_runner.lab.diagnosis.samples import Options, device_block, diagnose_counts, saturation
from gbs_runner.lab.diagnosis.states import Subject, names_of
from gbs_runner.lab.diagnosis.summary import state_of, summarise
from gbs_runner.optics.diagnosis.calibration import combined_p_value
from gbs_runner.optics.diagnosis.examination import MAX_MODES, Procedure, examine
from gbs_runner.optics.diagnosis.explanation import against_rivals
from gbs_runner.optics.diagnosis.moments import Detectors
from gbs_runner.optics.diagnosis.suspects import Contest
from gbs_runner.parallel import THREADS
from gbs_runner.pipeline.part import Part
from gbs_runner.pipeline.plan import plan
from gbs_runner.pipeline.sources import Queued
from gbs_runner.pipeline.study import Study
from gbs_runner.progress import SILENT, Progress
from gbs_runner.queue.store import Store
from gbs_runner.queue.task import State
from gbs_runner.text import graphs_text

_MAX_ENTRIES = 30_000_000  # of one graph's samples, shots times modes
_SECONDS = 20.0  # of one core, for all the graphs that are tested unasked
_REFINED = 3


class _Outcome(NamedTuple):
    """What is kept of a graph's examination. `light` is each mode's mean photons before loss."""

    p_value: float
    contests: dict[str, Contest]
    detectors: Detectors
    light: np.ndarray
    max_count: int | None


@dataclass(frozen=True, eq=False)
class _Stored:
    """An experiment's samples, and how they are examined."""

    part: Part
    programs: list[Program]
    source: Queued
    procedure: Procedure

    def shots_tested(self, index: int) -> int:
        return min(self.part.shots, _MAX_ENTRIES // self.part.embedded.graphs[index].nodes)

    def load(self, index: int) -> tuple[np.ndarray, Subject, Procedure]:
        graph, wanted = self.part.embedded.graphs[index], self.shots_tested(index)
        counts, filled = np.zeros((wanted, graph.nodes), np.int32), 0
        for batch in self.source.shots(self.part, index):
            batch = batch.between(0, min(len(batch), wanted - filled))
            batch.to_dense(counts[filled : filled + len(batch)])
            if (filled := filled + len(batch)) == wanted:
                break
        return counts, Subject(state_of(self.programs[index]), names_of(graph)), self.procedure


def _outcome(_: None, loaded: tuple[np.ndarray, Subject, Procedure]) -> _Outcome:
    counts, subject, procedure = loaded
    found = examine(counts, subject.state, procedure)
    contests = against_rivals(found, procedure.level)
    return _Outcome(found.p_value, contests, found.detectors, found.light.means, saturation(found, procedure))


def diagnose_experiment(
    study: Study, store: Store, options: Options, graphs: int | None = None, progress: Progress = SILENT
) -> ExperimentDiagnosis:
    """Summarise every graph that has its shots, and test `graphs` of them: by default, as many as are quick to."""
    part, complete, notes = _stored_part(study, store, progress)
    source, programs, profile = Queued(store), part.programs, part.connection.profile
    detector = part.point.config.device.detector
    dark_counts = float(np.mean(part.noise.dark_counts))  # a chip's list is by its own modes, and not by node
    stated = {"max_count": options.max_count or part.noise.max_count, "dark_counts": dark_counts}
    options = options.model_copy(update={"detector": detector, **stated})
    chosen = _choose(part, complete, graphs)
    procedure = replace(options.procedure(), seconds=max(_SECONDS / len(chosen), 1))
    stored = _Stored(part, programs, source, procedure)

    rows: dict[int, GraphSummary] = {}
    with progress.stage("Summarising", len(complete)) as advance:
        for index in complete:
            with naming(graph := part.embedded.graphs[index]):
                rows[index] = summarise(graph.name, programs[index], source.shots(part, index), profile.loss)
            advance(1)
    outcomes: dict[int, _Outcome] = {}
    with progress.stage("Testing", len(chosen)) as advance:
        for index, outcome in zip(chosen, THREADS.map(_outcome, None, map(stored.load, chosen)), strict=True):
            outcomes[index] = outcome
            advance(1)
    p_values, p_value = _combine(stored, {index: outcome.p_value for index, outcome in outcomes.items()})

    worst = min(p_values, key=p_values.__getitem__)
    counts, subject, own = stored.load(worst)
    diagnosis = diagnose_counts(counts, subject, detector, own)
    for index, own_p in p_values.items():
        rows[index] = rows[index].model_copy(update={"p_value": own_p})
    if len(chosen) < len(complete):
        notes.append(f"{len(chosen):,} of {len(complete):,} graphs are tested, evenly spaced. --graphs sets how many.")
    if any(stored.shots_tested(index) < part.shots for index in chosen):
        notes.append(f"The tests read a graph's first shots, up to {_MAX_ENTRIES:,} shots times modes.")

    sentences, rivals, block = diagnosis.findings, diagnosis.rivals, diagnosis.fitted_device
    if len(chosen) > 1:
        rivals = findings.judge_rivals(_pooled_contests(list(outcomes.values())), part.shots, options.level)
        block = _pooled_device(list(outcomes.values()), detector)
        sentences = findings.of_graphs(list(p_values.values()), p_value, options.level, rows[worst].graph, diagnosis)
        sentences += findings.of_rivals(rivals)
    means = {
        key: float(np.mean(values))
        for key in Summary.model_fields
        if (values := [value for row in rows.values() if (value := getattr(row, key)) is not None])
    }
    return ExperimentDiagnosis(
        verdict=findings.verdict(p_value, options.level),
        p_value=p_value,
        level=options.level,
        findings=sentences,
        rivals=rivals,
        fitted_device=block,
        notes=notes + diagnosis.notes,
        device=part.connection.label,
        shots_per_graph=part.shots,
        stated_transmission=None if profile.loss is None else 1 - profile.loss,
        graphs=list(rows.values()),
        worst_graph=rows[worst].graph,
        worst=diagnosis,
        **({"transmission": None} | means),
    )


def _stored_part(study: Study, store: Store, progress: Progress) -> tuple[Part, list[int], list[str]]:
    """The plan of the study's one point with no post-selection, the graphs that have their shots, and notes."""
    config = study.config
    planned = plan(study, store, progress=progress)
    part, notes = planned.parts[0], list(planned.notes)
    if not part.tasks or not config.sampling.keep_samples:
        raise InputError(
            "This experiment stores no samples. Set features.exact: false and sampling.keep_samples: true."
        )
    if config.sampling.photons is not None:
        if part.connection.simulates:
            raise InputError(
                f"sampling.photons is {config.sampling.photons}, so only such shots were drawn, and a diagnosis needs "
                "shots of every total. Run and diagnose without it."
            )
        whole = config.model_copy(update={"sampling": config.sampling.model_copy(update={"photons": None})})
        part = replace(part, point=replace(part.point, config=whole))
        notes.append("All stored shots are diagnosed, whatever sampling.photons selects.")
    batches = store.batches(part.tasks) if store.exists else {}
    done = [[batch for batch in batches.get(task.id, ()) if batch.state == State.DONE] for task in part.tasks]
    if not (config.device.draws or config.sampling.shots):  # a graph with no import must not hold the others to none
        part = replace(part, shots=min((sum(batch.shots for batch in own) for own in done if own), default=1))
    complete = [
        index for index, own in enumerate(done) if sum(batch.among_first(part.shots) for batch in own) >= part.shots
    ]
    if not complete:
        raise InputError(
            f"The store has no graph's {part.shots:,} shots from {part.connection.label}. "
            f"{'Run' if config.device.draws else 'Import them'} first."
        )
    if len(complete) < len(done):
        notes.append(f"{graphs_text(len(done) - len(complete))} left out, for lack of shots.")
    return part, complete, notes


def _choose(part: Part, complete: list[int], wanted: int | None) -> list[int]:
    """Evenly spaced graphs. What their samples hold has no say, or the verdict would lose its level."""
    sizes = {index: nodes for index in complete if 0 < (nodes := part.embedded.graphs[index].nodes) <= MAX_MODES}
    if not sizes:
        raise InputError(f"A diagnosis takes graphs of 1 to {MAX_MODES:,} nodes, and there is none. Try smaller ones.")
    if wanted is None:
        modes = np.array(list(sizes.values()), float)
        seconds = 0.2 + 1e-7 * np.minimum(part.shots * modes, _MAX_ENTRIES) + 1e-4 * modes**2
        wanted = max(int(_SECONDS / seconds.mean()), 1)
    places = np.linspace(0, len(sizes) - 1, min(wanted, len(sizes))).round().astype(int)
    return np.array(list(sizes))[places].tolist()


def _combine(stored: _Stored, p_values: dict[int, float]) -> tuple[dict[int, float], float]:
    """The graphs' p-values, and the one of them all.

    One bad graph among many needs a smaller p-value than the usual replicates can give, so it gets more of them.
    """
    procedure = stored.procedure

    def combined() -> float:
        return combined_p_value(np.array(list(p_values.values())), np.random.default_rng(procedure.seed))

    unresolved = [index for index, own in p_values.items() if own <= 1.5 / (1 + procedure.replicates)]
    for index in unresolved[:_REFINED]:
        if combined() > procedure.level:
            counts, subject, own = stored.load(index)
            finer = replace(own, replicates=max(round(4 * len(p_values) / procedure.level), own.replicates))
            p_values[index] = examine(counts, subject.state, finer).p_value
    return p_values, combined()


def _pooled_contests(outcomes: list[_Outcome]) -> dict[str, Contest]:
    """Each graph counts by how well it can tell the model from the rival."""
    pooled = {}
    for name in dict.fromkeys(name for outcome in outcomes for name in outcome.contests):
        scores, expected, misfits = np.array([outcome.contests[name] for outcome in outcomes if outcome.contests]).T
        size = float(np.linalg.norm(expected))
        pooled[name] = Contest(scores @ expected / max(size, 1e-300), size, misfits.sum())
    return pooled


def _pooled_device(outcomes: list[_Outcome], detector: str) -> DeviceBlock:
    """Mode by mode if all the graphs have one size, and otherwise one value for all modes."""
    columns = zip(*((*outcome.detectors, outcome.light) for outcome in outcomes), strict=True)
    is_alike = len({len(outcome.light) for outcome in outcomes}) == 1
    transmission, dark_counts, light = (np.array(own) if is_alike else np.concatenate(own)[:, None] for own in columns)
    with np.errstate(invalid="ignore"):
        transmission = (transmission * light).sum(axis=0) / light.sum(axis=0)
    saturations = [outcome.max_count for outcome in outcomes if outcome.max_count]
    return device_block(Detectors(transmission, dark_counts.mean(axis=0)), detector, max(saturations, default=None))

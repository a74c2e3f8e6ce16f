"""Scoring new graphs with a saved model. They take the same chain as the training graphs."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict

from gbs_runner.config.arguments import checked
from gbs_runner.config.loading import apply_overrides, load_config
from gbs_runner.config.models import Config
from gbs_runner.errors import InputError
from gbs_runner.features.table import Features
from gbs_runner.graphs.dataset import Dataset, Excluded
from gbs_runner.graphs.named import is_name
from gbs_runner.learning.predictor import Answers, Predictions
from gbs_runner.pipeline.featurize import featurize
from gbs_runner.pipeline.gate import Consent
from gbs_runner.pipeline.model import Model, has_weights, load_model
from gbs_runner.pipeline.plan import Part, Plan, plan
from gbs_runner.pipeline.rows import answer_columns, beside_input, input_order, reason_of
from gbs_runner.pipeline.session import open_session
from gbs_runner.pipeline.sources import Queued, execute
from gbs_runner.pipeline.study import Study, prepare
from gbs_runner.progress import SILENT, Progress
from gbs_runner.queue.database import FILE_NAME
from gbs_runner.settings import Record
from gbs_runner.text import graphs_text
lazy from gbs_runner.graphs.molecules import from_smiles

_MAY_CHANGE = ("dataset", "device", "sampling", "queue", "executor", "seed", "features.exact")
_REFUSED = "cannot be scored"

type Label = bool | int | float | str


class Prediction(Record):
    """One row of the input. With several labels, the first three values are dicts by label.

    A classifier's row also has `score_CLASS` for each class: they rank the classes, and are not probabilities.

    Attributes:
        interval: A regression's, which holds the true value 90% of the time.
        similarity: The kernel value with `nearest`, the most alike training graph.
        outside_domain: The graph is less like the training graphs than nearly all of those are like each other.
        reason: Why there is no prediction.
    """

    model_config = ConfigDict(extra="allow")

    graph: str
    prediction: Label | dict[str, Label] | None = None
    probability: dict[Label, Any] | None = None
    interval: list[float] | dict[str, list[float]] | None = None
    similarity: float | None = None
    nearest: str | None = None
    outside_domain: bool | None = None
    scale_capped: bool | None = None
    reason: str | None = None


class PredictionList(Record):
    """Attributes:
    graphs: How many were scored.
    """

    graphs: int
    device: str
    new_shots: int
    predictions: list[Prediction]
    excluded: list[Excluded]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Applied:
    """A model, and what it made of new graphs."""

    model: Model
    part: Part
    features: Features
    found: Predictions
    new_shots: int
    notes: list[str]

    def listed(self) -> PredictionList:
        data = self.part.point.dataset
        selected = self.part.point.config.dataset.nodes is not None
        rows = [
            Prediction(graph=own.name, reason=reason_of(own)) if isinstance(own, Excluded) else self.row(own)
            for own in input_order(data)
            if not (selected and isinstance(own, Excluded) and own.reason != _REFUSED)
        ]
        return PredictionList(
            graphs=len(data),
            device=self.part.connection.label,
            new_shots=self.new_shots,
            predictions=rows,
            excluded=data.excluded,
            notes=self.notes,
        )

    def row(self, index: int) -> Prediction:
        tasks, answers = self.model.predictor.tasks, dict[str, dict[str, Any]]()
        scores = {}
        for task, own in zip(tasks, self.found.tasks, strict=True):
            classes = [] if task.classes is None else task.classes.tolist()
            answers.setdefault("prediction", {})[task.name] = own.prediction[index].item()
            if own.probabilities is not None:
                chances = dict(zip(classes, own.probabilities[index].tolist(), strict=True))
                answers.setdefault("probability", {})[task.name] = chances
            if own.intervals is not None:
                answers.setdefault("interval", {})[task.name] = own.intervals[index].tolist()
            if len(tasks) == 1:
                scores = {f"score_{name}": float(own.scores[index, place]) for place, name in enumerate(classes)}
        return Prediction(
            graph=self.part.point.dataset.graphs[index].name,
            **{key: own if len(tasks) > 1 else own[tasks[0].name] for key, own in answers.items()},
            **scores,
            **self._trust(index),
        )

    def _trust(self, index: int) -> dict[str, Any]:
        found, references = self.found, self.model.references
        return {
            "similarity": float(found.similarity[index]),
            "nearest": references[found.nearest[index, 0]].name if references else None,
            "outside_domain": None if found.outside is None else bool(found.outside[index]),
            "scale_capped": bool(self.part.embedded.capped[index]),
        }

    def table(self) -> list[list[Any]]:
        """The cells of a prediction file."""
        tasks, data, columns = self.model.predictor.tasks, self.part.point.dataset, dict[str, list[Any]]()
        for task, own in zip(tasks, self.found.tasks, strict=True):
            classes = None if task.classes is None else task.classes.tolist()
            prefix = f"{task.name}_" if len(tasks) > 1 else ""
            columns |= answer_columns(prefix, classes, own.prediction, own.probabilities, own.intervals)
            if classes and len(tasks) == 1:
                columns |= dict(zip((f"score_{name}" for name in classes), own.scores.T.tolist(), strict=True))
        trust = [self._trust(index) for index in range(len(data))]
        return beside_input(data, columns | {key: [own[key] for own in trust] for key in trust[0]})


def apply_model(
    run: Path,
    source: object,
    jobs_dir: Path | None,
    overrides: Sequence[str],
    consent: Consent,
    *,
    progress: Progress = SILENT,
    choose: Callable[[Dataset], Dataset] = lambda data: data,
) -> Applied:
    """`source` is a path, a dataset's name, a table, or a sequence of graphs. `choose` keeps some of its graphs."""
    model = load_model(run)
    study = _new_study(model, source, overrides, progress)
    (point,) = study.points
    data = choose(point.dataset)
    data = _without(data, [point.config.features.refusal(graph) for graph in data.graphs])
    with open_session(study.config, jobs_dir or _store_of(run)) as (store, executor):

        def plan_for(data: Dataset) -> Plan:
            own = replace(study, swept=[replace(point, dataset=data)])
            fresh = model.format > 1  # format 1 gave a training graph its training shots again
            return plan(own, store, executor=executor, progress=progress, shared_scale=model.scale, fresh=fresh)

        planned = plan_for(data)
        if misfits := {demand.task.id: reason for demand, reason in planned.misfits}:
            planned = plan_for(_without(data, [misfits.get(task.id) for task in planned.parts[0].tasks]))
        (part,) = planned.parts
        counts = execute(planned, Queued(store, executor, progress, consent))
        with progress.stage("Predicting"):
            features = featurize(part, counts, executor)
            found = model.predictor.predict(features.blocks, executor=executor)
    notes = [*part.point.dataset.notes, *planned.notes, *counts.notes]
    trained_on, given = ("exact features" if own.exact else "shots" for own in (model.kind, part.kind))
    if (trained_on, model.device) != (given, part.connection.label):
        notes.append(
            f"The model learnt from {trained_on} of {model.device}, and these are {given} of {part.connection.label}."
        )
    if found.outside is not None and (outside := int(found.outside.sum())):
        notes.append(f"Too unlike the training graphs to be trusted: {graphs_text(outside)}. See `outside_domain`.")
    if any(_names_a_less_likely_class(own) for own in found.tasks):
        notes.append(
            "Some predictions are not the likeliest class. `prediction` is the decision that the run scored, which "
            "favours rare classes where they are weighted. Use the probabilities to set a threshold of your own."
        )
    return Applied(model, part, features, found, counts.new_shots, notes)


def _names_a_less_likely_class(answers: Answers) -> bool:
    chances = answers.probabilities
    return chances is not None and bool((chances.argmax(axis=1) != answers.scores.argmax(axis=1)).any())


def _without(data: Dataset, reasons: list[str | None]) -> Dataset:
    """Leave out the graphs that have a reason, so that one of them does not cost the others their predictions."""
    rows = np.arange(len(data)) if data.rows is None else data.rows
    refused = [
        Excluded(graph.name, f"row {row + 1}", _REFUSED, reason, row)
        for graph, row, reason in zip(data.graphs, rows.tolist(), reasons, strict=True)
        if reason
    ]
    if len(refused) == len(data):
        raise InputError(f"Graph {refused[0].name}: {refused[0].detail}")
    kept = np.array([reason is None for reason in reasons])
    return replace(data, graphs=list(compress(data.graphs, kept)), rows=rows[kept], excluded=data.excluded + refused)


def _store_of(run: Path) -> Path:
    """The jobs folder that the run was saved in, if it still stands in one."""
    home = (run if run.is_dir() else run.parent).absolute().parent.parent
    return home if (home / FILE_NAME).exists() or (home / "samples").is_dir() else Path("jobs")


def _is_one_smiles(model: Model, text: str) -> bool:
    """CCO could also name a dataset, and asking the download site for it would give the molecule away."""
    if os.path.exists(text) or not any(graph.smiles for graph in model.references):  # noqa: PTH110  (any text)
        return False
    try:
        from_smiles(text, text)
    except InputError:
        return is_name(text) and bool(model.needs.get("atoms"))  # a mistyped one, as no named dataset has atoms
    return True


def _new_study(model: Model, source: object, overrides: Sequence[str], progress: Progress) -> Study:
    source = [source] if isinstance(source, str) and _is_one_smiles(model, source) else source
    in_file = isinstance(source, str | os.PathLike)
    config = _new_config(model, os.fspath(source) if isinstance(source, str | os.PathLike) else "graphs", overrides)
    study = prepare(
        config, "predict", source=None if in_file else source, labelled=False, folds=False, progress=progress
    )
    (point,) = study.points
    model.kind.require_like(model.needs, point.dataset.graphs)
    data, weighted = point.dataset, has_weights(point.dataset.graphs)
    if weighted and model.weighted is False and config.dataset.weight is None:  # as a file's would not be read either
        graphs = [replace(graph, weights=np.ones_like(graph.weights)) for graph in data.graphs]
        notes = [*data.notes, "The model learnt from graphs with no weights, so these graphs' weights are left aside."]
        data = replace(data, graphs=graphs, notes=notes)
    elif model.weighted and not weighted:
        note = "The model learnt from weighted graphs, and these have only weights of 1. dataset.weight names a file's."
        data = replace(data, notes=[*data.notes, note])
    return replace(study, swept=[replace(point, dataset=data)])


def _new_config(model: Model, source: str, overrides: Sequence[str]) -> Config:
    for override in overrides:
        key = override.partition("=")[0].strip().lower()
        if key not in _MAY_CHANGE and key.partition(".")[0] not in _MAY_CHANGE:
            raise InputError(f"--set {key}: the model fixes that. Only {', '.join(_MAY_CHANGE)} may change here.")
    tree = model.settings | {"dataset": model.settings["dataset"] | {"source": source}}
    asked: dict[str, Any] = {}
    apply_overrides(asked, overrides)
    # Clicks suit every device, so the other blocks can be read before it is known whether shots are wanted.
    others = [own for own in overrides if not own.strip().lower().startswith("features")]
    device = load_config(tree | {"features": {"kind": "clicks"}}, others).device
    wants_shots = model.kind.can_sample() and ("sampling" in asked or not device.allows_exact)
    block = model.kind.model_dump() | {"exact": model.kind.exact and not wants_shots} | asked.get("features", {})
    return load_config(tree | {"features": checked(type(model.kind), "--set features", **block)}, others)

"""Why a model says what it does of one graph: its nodes, its fragments, and the training graphs most like it."""

from dataclasses import dataclass

import numpy as np

from gbs_runner.errors import InputError, nearest
from gbs_runner.graphs.graph import Graph
from gbs_runner.pipeline.predict import Applied, Label, Prediction
from gbs_runner.settings import Record

_FRAGMENTS_LISTED = 8


class NodeShare(Record):
    node: str
    label: str | None
    share: float


class FragmentShare(Record):
    """`smarts` is for molecules, and `text` for any graph."""

    smarts: str | None
    text: str
    share: float


class Neighbour(Record):
    """A training graph. `label` is None if it has none for this task."""

    graph: str
    smiles: str | None
    similarity: float
    label: Label | None


class Explanation(Record):
    """`base` and the nodes' shares add up to `value`: a regression's prediction, or the score of the class `towards`.

    Attributes:
        base: What the model gives a graph that has none of this one's features.
        fragments_for, fragments_against: Those that raise and lower the value most.
        page: Where it is drawn.
    """

    graph: str
    smiles: str | None
    task: str
    prediction: Prediction
    towards: Label | None
    value: float
    base: float
    nodes: list[NodeShare]
    fragments_for: list[FragmentShare]
    fragments_against: list[FragmentShare]
    nearest: list[Neighbour]
    notes: list[str]
    page: str | None = None


@dataclass(frozen=True)
class Explained:
    """An explanation, and the graphs to draw it on."""

    explanation: Explanation
    graph: Graph
    nearest: list[Graph]


def explain(applied: Applied, task_name: str | None = None, towards: str | None = None) -> Explained:
    """Explain the one graph that the model was applied to. By default towards the class that is predicted."""
    model, part, features = applied.model, applied.part, applied.features
    if not model.references:
        raise InputError("This model has format 1, which cannot be explained. Run its experiment again.")
    index = _choose("--task", task_name, [task.name for task in model.predictor.tasks])
    task, (graph,) = model.predictor.tasks[index], part.point.dataset.graphs
    classes = None if task.classes is None else task.classes.tolist()
    if towards is not None and classes is None:
        raise InputError(f"{task.name} is a regression, and has no class {towards!r}. Leave --towards out.")
    wanted = None if towards is None or classes is None else _choose("--towards", towards, list(map(str, classes)))
    split = model.predictor.explain(features.blocks, 0, index, wanted)
    shares = features.kind.attribute(part.embedded, part.noise, split.shares)
    fragments = [FragmentShare(smarts=own.smarts, text=str(own), share=share) for own, share in shares.fragments]

    places, similarities = applied.found.nearest[0].tolist(), applied.found.nearest_similarity[0].tolist()
    known = [None if np.isnan(own) else classes[int(own)] if classes else own for own in task.labels[places].tolist()]
    neighbours = [model.references[place] for place in places]
    names = graph.node_names or [str(node) for node in range(graph.nodes)]
    labels = [None] * graph.nodes if graph.node_labels is None else graph.node_labels.tolist()
    explanation = Explanation(
        graph=graph.name,
        smiles=graph.smiles,
        task=task.name,
        prediction=applied.row(0),
        towards=None if classes is None or split.towards is None else classes[split.towards],
        value=split.value,
        base=split.base,
        nodes=[
            NodeShare(node=name, label=label, share=share)
            for name, label, share in zip(names, labels, shares.nodes.tolist(), strict=True)
        ],
        fragments_for=[own for own in fragments if own.share > 0][:_FRAGMENTS_LISTED],
        fragments_against=[own for own in fragments if own.share < 0][:_FRAGMENTS_LISTED],
        nearest=[
            Neighbour(graph=own.name, smiles=own.smiles, similarity=similarity, label=label)
            for own, similarity, label in zip(neighbours, similarities, known, strict=True)
        ],
        notes=applied.notes,
    )
    return Explained(explanation, graph, neighbours)


def _choose(option: str, name: str | None, names: list[str]) -> int:
    if name in names:
        return names.index(name)
    if name is None and len(names) == 1:
        return 0
    guess = name and nearest(name, names)
    raise InputError(f"{f'Did you mean {guess}? ' if guess else ''}Give {option} as one of: {', '.join(names)}.")

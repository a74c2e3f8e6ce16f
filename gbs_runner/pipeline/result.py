"""The result of a run. `result.json`, the terminal and the page all show this one model."""

from typing import Any

from gbs_runner.learning.records import Confusion, Curve, Evaluation, Importance, Score, Trust
from gbs_runner.pipeline.facts import DatasetFacts, TaskKind
from gbs_runner.settings import Record

FORMAT = 2


class EmbeddingFacts(Record):
    """Attributes:
    scale: The c that the graphs share, if they share one.
    capped: The graphs that got less.
    """

    scale: float | None
    scale_range: tuple[float, float]
    displacement: float | tuple[float, ...]
    capped: list[str]


class SamplingFacts(Record):
    shots_per_graph: int
    loss: float | None
    detector: str
    photons: int | None
    retries: dict[str, int]
    certificates: list[dict[str, Any]]


class FeatureFacts(Record):
    """Attributes:
    conditional: The features are probabilities given that a shot does not overflow.
    columns: How many each block has.
    """

    kind: str
    exact: bool
    max_photons: int
    conditional: bool
    columns: dict[str, int]


class TellingFragment(Record):
    """A piece of a graph whose feature correlates with the label."""

    text: str
    smarts: str | None
    nodes: list[str]
    edges: list[tuple[int, int, str]]
    graphs: int
    correlation: float
    towards: str


class SweepPoint(Record):
    """Attributes:
    chosen: In how many outer folds the inner folds chose this point, where the points share their folds.
    """

    values: dict[str, Any]
    score: Score | None
    vacuum: float | None
    overflow: float | None
    chosen: int | None = None


class Sweep(Record):
    """Attributes:
    model_point: The values of the saved model, where the inner folds could choose.
    """

    keys: list[str]
    points: list[SweepPoint]
    model_point: dict[str, Any] | None = None


class LearnerScore(Score):
    costs: dict[str, float | None]
    curve: Curve


class TaskResult(Record):
    """One label's scores: those of `gbs`, and of each baseline."""

    task: TaskKind
    graphs: int
    metric: str
    scores: dict[str, Score]
    evaluation: Evaluation
    confusion: Confusion | None
    trust: Trust | None


class Result(Record):
    """With several labels, `scores` holds the means over `tasks`, and what fits only one label is the first one's.

    Attributes:
        shots, new_shots: Used in all, and drawn by this command.
        fingerprint: A hash of all that decided the result, by which an unchanged run is known.
    """

    format: int = FORMAT
    name: str
    graphs: int
    device: str
    source: str
    fallback: str | None
    shots: int
    new_shots: int
    vacuum: float | None
    overflow: float | None
    dataset: DatasetFacts
    embedding: EmbeddingFacts
    sampling: SamplingFacts
    features: FeatureFacts
    task: TaskKind = "unlabelled"
    metric: str | None = None
    scores: dict[str, Score] = {}
    tasks: dict[str, TaskResult] = {}
    evaluation: Evaluation | None = None
    confusion: Confusion | None = None
    trust: Trust | None = None
    importance: Importance | None = None
    fragments: list[TellingFragment] = []
    sweep: Sweep | None = None
    learners: dict[str, LearnerScore] = {}
    notes: list[str]
    config: dict[str, Any]
    seed: int
    versions: dict[str, str] = {}
    created: str = ""
    command: str = ""
    run: str = ""
    report: str | None = None
    held_out: str | None = None
    fingerprint: str | None = None

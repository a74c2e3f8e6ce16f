"""What learning adds to a result."""

from typing import Literal

from pydantic import Field

from gbs_runner.settings import Record


class Estimate(Record):
    """A metric's mean over the folds, the spread of that mean over repeats, and its 95% interval."""

    mean: float | None = None
    std: float | None = None
    interval: list[float] | None = None


class Score(Estimate):
    """The leading metric, with all the others.

    Attributes:
        p_value: Of the paired test against the learner that this one is compared with.
        status: Why there is no score, if there is none.
        pooled_rmse: The RMSE of all held-out predictions together, where `metrics` has the mean of the folds'.
    """

    metrics: dict[str, Estimate] = Field(default_factory=dict)
    p_value: float | None = None
    status: str | None = None
    pooled_rmse: float | None = None


class Scores(Record):
    """Each task's score, and their mean."""

    tasks: list[Score]
    mean: Score


class Evaluation(Record):
    """How a score was made.

    Attributes:
        chosen: How many outer folds chose each value of `parameter`.
        fitted_on: A sentence that says what was fitted on which graphs.
        positive: Of two classes, the one whose precision and recall `pr_auc` measures.
    """

    folds: int
    repeats: int
    inner_folds: int
    seed: int
    split: Literal["random", "scaffold", "given"]
    learner: str
    kernel: str
    balanced: bool
    parameter: str | None
    chosen: dict[str, int]
    fitted_on: str
    positive: str | None = None


class Confusion(Record):
    """`counts[true][predicted]`, for one repeat on average."""

    classes: list[str]
    counts: list[list[float]]


class Bin(Record):
    """Graphs that got about the same probability, and how often it came true."""

    predicted: float
    observed: float
    graphs: int


class Trust(Record):
    """How probabilities or intervals fared on graphs that they were not fitted on.

    Attributes:
        ece: The expected calibration error: the mean gap between `predicted` and `observed` in `reliability`.
        coverage: The share of values inside their intervals, which aim at `level` and have the mean `width`.
    """

    ece: float | None = None
    reliability: list[Bin] = Field(default_factory=list)
    level: float | None = None
    coverage: float | None = None
    width: float | None = None


class Curve(Record):
    """The held-out score against the number of training graphs."""

    graphs: list[int]
    mean: list[float | None]


class Loss(Record):
    """The score that is lost without some features, and its standard error."""

    name: str
    mean: float
    error: float | None


class Importance(Record):
    by_feature: list[Loss]
    by_photons: list[Loss]


class Telling(Record):
    """A column that correlates with the label.

    Attributes:
        column: Its index in the block.
        graph: The dataset's row that is richest in it.
        graphs: How many training graphs have it.
        towards: A class, or "higher" or "lower".
    """

    column: int
    graph: int
    graphs: int
    correlation: float
    towards: str

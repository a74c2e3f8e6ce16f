"""The `model:` and `evaluation:` blocks of an experiment file."""

from typing import Literal

from pydantic import Field, PositiveFloat

from gbs_runner.learning.baseline_registry import BASELINES
from gbs_runner.learning.learners.registry import LEARNERS
from gbs_runner.settings import Count, Settings

ModelKind = Literal[*LEARNERS]  # type: ignore[valid-type]
KernelKind = Literal["linear", "rbf", "minmax"]
Baseline = Literal[*BASELINES]  # type: ignore[valid-type]
Metric = Literal["accuracy", "balanced_accuracy", "roc_auc", "pr_auc", "rmse", "mae", "r2"]


class ModelSettings(Settings):
    """The learner and its kernel."""

    kind: ModelKind | None = None
    """See [learners](learners.md). A regression takes `svm` (SVR) or `least_squares` (kernel ridge). By default `svm`,
    or `least_squares` for labelled features and above 3,000 graphs. A `grid` with no kind is for `svm`."""
    kernel: KernelKind | list[KernelKind] | None = None
    """One kernel, or a list to average. By default `rbf`; labelled features have their own for each block."""
    standardise: bool = True
    """Give each dense feature mean 0 and variance 1, on the training graphs of each fold."""
    gamma: PositiveFloat | None = None
    """The RBF kernel's inverse squared width. By default 1 / (features · variance), or 1 for sparse features."""
    grid: list[PositiveFloat] | None = Field(None, min_length=1, max_length=100)
    """The values that the inner folds try for the learner's parameter. For the SVM: C, from 1e-4 to 1e3."""
    class_weight: Literal["auto", "balanced", "none"] = "auto"
    """`auto` balances the classes unless the leading metric is accuracy."""


class EvaluationSettings(Settings):
    """Repeated, stratified, nested cross-validation."""

    task: Literal["auto", "classification", "regression"] = "auto"
    """`auto` takes numbers for a regression if they are not all whole, or have over 20 values with few graphs each."""
    metric: Metric | None = None
    """What leads, and is tuned for. By default accuracy; balanced accuracy where one class is over twice as large as
    another; ROC AUC for several labels; RMSE for a regression."""
    split: Literal["random", "scaffold"] = "random"
    """`scaffold` keeps molecules with the same Bemis-Murcko scaffold in one fold, in the inner folds too."""
    folds: Count = Field(10, ge=2)
    """The outer folds, which give the score."""
    inner_folds: Count = Field(5, ge=2, le=100)
    """The folds within each training set, which choose the settings."""
    repeats: Count | None = Field(None, ge=1, le=1000)
    """By default 10, or 3 above 700 graphs, or 1 above 3,000. By scaffold: 3, or 1 above 700 graphs."""
    seed: Count | None = Field(None, ge=0, lt=2**32)
    """The seed of the folds, if it is not the experiment's."""
    duplicates: Literal["together", "apart"] = "together"
    """`together` keeps copies of one graph in one fold. `apart` treats them like any other graphs."""
    baselines: list[Baseline] = Field(default=["majority", "size"])
    """What runs on the same folds. Majority and size always do."""
    baseline_seconds: float = Field(600, gt=0)
    """The time that each further baseline may take for each label, before it is reported as out of time."""
    shuffle_labels: bool = False
    """Permute the labels, as a check that no score comes from a leak."""
    learners: list[ModelKind] | None = Field(None, min_length=1)
    """What `compare` runs. By default every learner that fits the task."""

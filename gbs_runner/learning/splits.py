"""A dataset's labels, checked and cut into folds."""

from dataclasses import replace
from itertools import count

import numpy as np

from gbs_runner.errors import InputError
from gbs_runner.graphs.dataset import Dataset, Target
from gbs_runner.graphs.values import listed
from gbs_runner.learning.baseline_registry import BASELINES
from gbs_runner.learning.metrics import REGRESSION
from gbs_runner.learning.problem import Fold, Problem, deal, folds_at
from gbs_runner.learning.settings import EvaluationSettings
lazy from gbs_runner.graphs.molecules import scaffolds

MAX_CLASSES = 100
_MAX_NAMED_FOLDS = 100
_GROUPS_A_FOLD = 5  # fewer make a fold's score mostly luck
_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "val", "validation", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def make_problems(dataset: Dataset, settings: EvaluationSettings, seed: int, copies: np.ndarray) -> list[Problem]:
    """One problem for each label, all on the same folds. `copies` is equal for graphs that are the same."""
    if not dataset.targets:
        return []
    _check_molecules(dataset, settings)
    seed = seed if settings.seed is None else settings.seed
    groups, roles = _groups(dataset, settings, copies), _roles(dataset.split)
    problems = [_unfolded(dataset, target, settings, seed, groups, roles) for target in dataset.targets]
    if dataset.split is not None:
        names = np.unique(dataset.split.astype(str), return_inverse=True)[1]
        return [_with_given_split(own, names[own.graphs], roles[own.graphs]) for own in problems]
    for problem in problems:
        _check_sizes(problem, settings.folds, several=len(problems) > 1)
    repeats = settings.repeats or _usual_repeats(len(dataset), settings.split)
    strata = [(problem.graphs, problem.strata(problem.training)) for problem in problems]
    cuts = [deal(groups, strata, settings.folds, np.random.default_rng([seed, 0, n])) for n in range(repeats)]
    return [
        replace(own, folds=[fold for n, cut in enumerate(cuts) for fold in folds_at(own.training, cut[own.graphs], n)])
        for own in problems
    ]


def _distinct(values: np.ndarray) -> int:
    return len(np.unique_counts(values).counts)  # a plain np.unique imports numpy.ma, which `plan` would wait for


def enough_scaffolds(dataset: Dataset, copies: np.ndarray, settings: EvaluationSettings | None = None) -> bool:
    """Whether scaffold folds would be possible, with several scaffolds in each and none with half the molecules."""
    settings = (settings or EvaluationSettings()).model_copy(update={"split": "scaffold", "repeats": 1})
    try:
        problems = make_problems(dataset, settings, 0, copies)
    except InputError:
        return False
    sizes = [np.unique(problem.groups, return_counts=True)[1] for problem in problems]
    return bool(sizes) and all(
        len(own) >= _GROUPS_A_FOLD * settings.folds and own.max() < own.sum() / 2 for own in sizes
    )


def is_regression(labels: np.ndarray, settings: EvaluationSettings) -> bool:
    if settings.task != "auto":
        return settings.task == "regression"
    if settings.metric is not None:
        return settings.metric in REGRESSION
    sizes = np.unique(labels, return_counts=True)[1]
    if labels.dtype.kind == "f":
        return len(sizes) > 2
    return labels.dtype.kind in "iu" and len(sizes) > 20 and bool(sizes.min() < settings.folds)


def _usual_repeats(graphs: int, split: str) -> int:
    if split == "scaffold":  # the large scaffolds fall alike each time, so a repeat adds less
        return 3 if graphs <= 700 else 1
    return 10 if graphs <= 700 else 3 if graphs <= 3_000 else 1


def _check_molecules(dataset: Dataset, settings: EvaluationSettings) -> None:
    needs = [f"The baseline {name}" for name in settings.baselines if BASELINES[name].needs_molecules]
    remedy = "Take it out of evaluation.baselines"
    if settings.split == "scaffold":
        needs, remedy = ["evaluation.split: scaffold"], "Use `random`, with dataset.group for any families of graphs"
    if needs and (other := next((graph for graph in dataset.graphs if graph.atoms is None), None)) is not None:
        raise InputError(
            f"{needs[0]} needs molecules from SMILES or an SDF file, and graph {other.name!r} of {dataset.name} is "
            f"not one. {remedy}."
        )


def _groups(dataset: Dataset, settings: EvaluationSettings, copies: np.ndarray) -> np.ndarray:
    """Numbers that are equal for graphs which are linked, at any remove, as copies or by a group or a scaffold."""
    ties = [copies] if settings.duplicates == "together" else []
    ties += [] if dataset.groups is None else [dataset.groups]
    if settings.split == "scaffold":
        known: dict[str, int] = {}
        loners = count(len(dataset))
        ties.append(
            np.array([known.setdefault(own, len(known)) if own else next(loners) for own in scaffolds(dataset.graphs)])
        )
    codes = [np.unique(values, return_inverse=True)[1] for values in ties] or [np.arange(len(dataset))]
    groups, before = codes[0], None
    while not np.array_equal(groups, before):  # type: ignore[arg-type]
        before = groups
        for own in codes:
            least = np.full(len(dataset), len(dataset))
            np.minimum.at(least, own, groups)
            groups = least[own]
    return groups


def _roles(split: np.ndarray | None) -> np.ndarray:
    """Each graph's "train", "valid" or "test", or "" where the values name folds."""
    if split is None:
        return np.zeros(0, str)
    names, codes = np.unique(split.astype(str), return_inverse=True)
    roles = np.array([_SPLIT_WORDS.get(name.lower(), "") for name in names.tolist()])
    names_folds = not any(roles) and 2 <= len(names) <= _MAX_NAMED_FOLDS
    if not names_folds and not (all(roles) and "train" in roles and len(set(roles)) > 1):
        raise InputError(
            f"dataset.split has the values {listed(names)}. Use train and test (and valid, if you like), "
            f"or the names of 2 to {_MAX_NAMED_FOLDS} folds."
        )
    return roles[codes]


def _unfolded(
    dataset: Dataset, target: Target, settings: EvaluationSettings, seed: int, groups: np.ndarray, roles: np.ndarray
) -> Problem:
    """The task, its classes and its metric, which the training labels alone decide."""
    labels, what = target.values, f"The label {target.name!r} of {dataset.name}"
    roles = roles[target.graphs] if len(roles) else np.full(len(labels), "")
    if settings.shuffle_labels:
        labels = labels.copy()
        for role in sorted(set(roles.tolist())):
            labels[roles == role] = np.random.default_rng([seed, 2]).permutation(labels[roles == role])
    training = np.flatnonzero(np.isin(roles, ["", "train"]))
    seen = labels[training]
    if len(seen) < len(labels) and seen.dtype.kind == "f" and (seen == seen.round().clip(-1e15, 1e15)).all():
        seen = seen.astype(np.int64)  # a fraction among the test labels must not make them a regression
    values, sizes = np.unique(seen, return_counts=True)
    if len(values) < 2:
        among = "graph" if len(seen) == len(labels) else "training graph"
        raise InputError(
            f"{what} is {listed(values) or 'missing'} for every {among}. Name another label, or widen the filters."
        )

    classes, positive = None, 1
    if is_regression(seen, settings):
        if labels.dtype.kind not in "iuf":
            raise InputError(f"{what} has text ({listed(values, 5)}), and a regression needs numbers. Classify it.")
        targets, usual = labels.astype(float), "rmse"
    elif len(values) > MAX_CLASSES:
        raise InputError(
            f"{what} has {len(values):,} classes ({listed(values, 5)}), and the limit is {MAX_CLASSES}. "
            "Name another label, or set evaluation.task: regression."
        )
    else:
        classes, targets = values, np.where(np.isin(labels, values), np.searchsorted(values, labels), len(values))
        positive = int(values.dtype.kind in "biuf" or sizes[1] <= sizes[0])
        usual = "balanced_accuracy" if sizes.max() > 2 * sizes.min() else "accuracy"
        usual = "roc_auc" if len(dataset.targets) > 1 else usual
    problem = Problem(
        name=target.name,
        graphs=target.graphs,
        dataset_size=len(dataset),
        targets=targets,
        classes=classes,
        positive=positive,
        metric=settings.metric or usual,
        groups=groups[target.graphs],
        split=settings.split,
        folds=[],
        training=training,
        validation=training[:0],
        inner_folds=settings.inner_folds,
        bands=max(min(10, len(training) // settings.folds), 1),
        seed=seed,
        fitted_on="Each fold's score is of a model that was fitted, and had its settings chosen, on the other folds. "
        f"The saved model is fitted on all {len(labels):,} graphs.",
    )
    if problem.metric not in problem.metrics:
        raise InputError(f"evaluation.metric is {problem.metric}. {what} takes {', '.join(problem.metrics)}.")
    return problem


def _check_sizes(problem: Problem, folds: int, several: bool) -> None:
    of_label = f" of {problem.name!r}" * several
    parts = {f"The label {problem.name!r}" if several else "The dataset": problem.groups}
    if problem.classes is not None:
        names = problem.classes.tolist()
        parts = {
            f"Class {name!r}{of_label}": problem.groups[problem.targets == code] for code, name in enumerate(names)
        }
    for name, groups in parts.items():
        distinct, needed = _distinct(groups), max(folds, 3)
        if distinct >= needed:
            continue
        ties, remedies = "", ["Lower evaluation.folds"]
        if distinct < len(groups):
            by_scaffold = problem.split == "scaffold"
            ties = f" in {distinct} {'scaffolds' if by_scaffold else 'groups or sets of copies'}"
            remedies.append("set evaluation.split: random" if by_scaffold else "set evaluation.duplicates: apart")
        if problem.classes is not None:
            remedies.append("leave that label out" if several else "leave a class out with dataset.classes")
        message = (
            f"{name} has {len(groups)} graphs{ties}, and {folds} nested folds need {needed}. {', or '.join(remedies)}."
        )
        if problem.classes is not None and len(problem.classes) > 2 and problem.classes.dtype.kind in "iuf":
            message += " If the labels are ratings or counts, set evaluation.task: regression."
        raise InputError(message)


def _with_given_split(problem: Problem, names: np.ndarray, roles: np.ndarray) -> Problem:
    """Values such as train, valid and test are one split. Any others name the folds."""
    problem = replace(problem, split="given")
    if not any(roles):
        problem = replace(problem, folds=folds_at(problem.training, names))
    else:
        train, valid, test = (np.flatnonzero(roles == role) for role in ("train", "valid", "test"))
        chooser = f"the {len(valid):,} valid graphs" if len(valid) and len(test) else "folds within them"
        scored = f"{len(test):,} test" if len(test) else f"{len(valid):,} valid"
        valid, test = (valid, test) if len(test) else (test, valid)
        if not len(test):
            raise InputError(f"dataset.split has no test graph with the label {problem.name!r}. Leave that label out.")
        fitted_on = (
            f"The model is fitted on the {len(train):,} train graphs, and {chooser} chose its settings and calibrated "
            f"it. The {scored} graphs gave only the score."
        )
        problem = replace(problem, folds=[Fold(0, 0, train, test)], validation=valid, fitted_on=fitted_on)
    for fold in problem.folds:
        if _distinct(problem.groups[fold.train]) < 3 or _distinct(problem.targets[fold.train]) < 2:
            raise InputError(
                f"dataset.split leaves {len(fold.train)} training graphs for {problem.name!r}, too few or all with "
                "one label. Move more graphs to the training set."
            )
    return problem

"""Problems on plain arrays, with graphs that only fill their places."""

import numpy as np

from gbs_runner.graphs.dataset import Dataset, Target
from gbs_runner.graphs.graph import Graph
from gbs_runner.learning.kernels import Kernel, Term
from gbs_runner.learning.learner import make_learner
from gbs_runner.learning.settings import EvaluationSettings, ModelSettings
from gbs_runner.learning.splits import make_problems
from gbs_runner.learning.validation import cross_validate
from gbs_runner.parallel import Executor

INLINE = Executor(1)
_EDGE = Graph(2, np.array([[0, 1]], np.int32), np.ones(1))


def problems_of(labels, copies=None, given=None, seed=0, **settings):
    """`labels` is a list of them, or a dict of such lists in which NaN is a gap. `given` is `dataset.split`."""
    if isinstance(labels, dict):
        several = [Target(name, np.flatnonzero(own == own), own[own == own]) for name, own in labels.items()]
        size, fields = len(next(iter(labels.values()))), {"several": several}
    else:
        size, fields = len(labels), {"labels": np.asarray(labels)}
    dataset = Dataset("test", [_EDGE] * size, split=None if given is None else np.asarray(given), **fields)
    return make_problems(dataset, EvaluationSettings(**settings), seed, np.arange(size) if copies is None else copies)


def problem_of(labels, **settings):
    (problem,) = problems_of(labels, **settings)
    return problem


def outcomes_of(values, problem, **model):
    kernel, learner = Kernel([Term("x", values, "rbf")]), make_learner(ModelSettings(**model), problem)
    return cross_validate(kernel, learner, problem, INLINE, calibrate=True)

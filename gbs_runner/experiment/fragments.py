"""The click clusters that tell most about the label."""

from typing import Any

import numpy as np
from scipy import sparse

from gbs_runner.experiment.featuring import shots_of
from gbs_runner.experiment.workload import Workload
from gbs_runner.features.fragments import find_fragment
from gbs_runner.features.table import Block
from gbs_runner.learning.problem import Problem

_LISTED = 12
_CANDIDATES = 400
_ALIKE = 0.9  # a feature that correlates so with a listed one says nothing new


def telling_fragments(workload: Workload, block: Block, problem: Problem) -> list[dict[str, Any]]:
    """By correlation with the label over all the graphs, with each class or direction taking its turn."""
    values = sparse.csc_array(block.values, dtype=float)
    graphs = values.shape[0]
    if problem.classes is None:
        wanted, names = np.column_stack([problem.targets, -problem.targets]), ["higher", "lower"]
    else:
        wanted, names = np.eye(len(problem.classes))[problem.targets], list(map(str, problem.classes.tolist()))
    wanted = (wanted - wanted.mean(axis=0)) / wanted.std(axis=0)
    variances = values.power(2).sum(axis=0) / graphs - (values.sum(axis=0) / graphs) ** 2
    correlations = values.T @ wanted / graphs / np.sqrt(np.where(variances > 1e-14, variances, np.inf))[:, None]
    rankings = [iter(np.argsort(-own)[:_CANDIDATES].tolist()) for own in correlations.T]

    listed: list[dict[str, Any]] = []
    shown: list[np.ndarray] = []
    for turn in range(_LISTED):
        towards = turn % len(names)
        for column in rankings[towards]:
            own, correlation = values[:, [column]].toarray()[:, 0], correlations[column, towards]
            if correlation <= 0 or any(np.corrcoef(own, other)[0, 1] > _ALIKE for other in shown):
                continue
            index, key = int(own.argmax()), int(block.columns[column])
            graph, settings = workload.dataset.graphs[index], workload.config.features
            fragment = find_fragment(graph, shots_of(workload, index), settings, block.name, key)
            assert fragment is not None
            shown.append(own)
            facts = {"graphs": np.count_nonzero(own), "correlation": correlation, "towards": names[towards]}
            listed.append({"text": str(fragment), "nodes": fragment.nodes, "edges": fragment.edges, **facts})
            break
    return listed

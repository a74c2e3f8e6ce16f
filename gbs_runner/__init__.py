"""Gaussian boson sampling for graphs: embed, sample, make features, learn."""

from gbs_runner.version import __version__ as __version__
lazy from gbs_runner.api.diagnosis import diagnose, distinguish
lazy from gbs_runner.api.experiments import explain, predict, run
lazy from gbs_runner.api.kernel import GBSKernel
lazy from gbs_runner.api.one_graph import matching_counts, orbit_probabilities, sample, sample_state
lazy from gbs_runner.api.transformer import GBSFeatures
lazy from gbs_runner.errors import IncompleteRunError, InputError
lazy from gbs_runner.graphs.dataset import Dataset
lazy from gbs_runner.graphs.graph import Graph
lazy from gbs_runner.graphs.load import load_dataset

__all__ = [
    "Dataset",
    "GBSFeatures",
    "GBSKernel",
    "Graph",
    "IncompleteRunError",
    "InputError",
    "diagnose",
    "distinguish",
    "explain",
    "load_dataset",
    "matching_counts",
    "orbit_probabilities",
    "predict",
    "run",
    "sample",
    "sample_state",
]

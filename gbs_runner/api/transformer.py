"""GBS features as a scikit-learn transformer."""

import hashlib
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gbs_runner.api.arguments import Drawing, checked, stream_of
from gbs_runner.cores import on_all_cores
from gbs_runner.devices.settings import DeviceSettings
from gbs_runner.embedding import Embedded, EmbeddingSettings, embed, naming
from gbs_runner.errors import InputError
from gbs_runner.features import labelled, sampled, table
from gbs_runner.features.exact import exact_features
from gbs_runner.features.fragments import Fragment, find_fragment
from gbs_runner.features.histograms import bins, shots_needed
from gbs_runner.features.settings import FeatureSettings
from gbs_runner.features.table import Features, Tallies
from gbs_runner.graphs.convert import as_graphs
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.values import listed
from gbs_runner.optics.sampling import graph_state, make_sampler


class GBSFeatures(TransformerMixin, BaseEstimator):
    """Turn a sequence of graphs into a matrix of GBS features.

    The arguments are those of an experiment file's `features`, `embedding` and `device` blocks.

    Args:
        kind: "orbits", "events", "cumulants", "clicks" or "labelled". The last gives a sparse matrix.
        shots: By default the features are exact. Clicks and labelled features are always sampled, by default with
            the shots for an L1 error of 0.05.
        scale: A number, or "dataset" (the default) or "auto", which are learnt in `fit`. A new graph that is too
            large for the fitted scale gets `fraction` over its own spectral radius, with a warning.
        random_state: The seed of the shots. A graph's shots do not depend on which other graphs come with it.
        n_jobs: Threads. By default one for each core.

    Attributes:
        scale_: The c that the graphs share, or None with `mean_photons`.
        conditional_: Whether the graphs were so bright that exact probabilities are given no overflow.

    Examples:
        >>> import networkx as nx
        >>> GBSFeatures(max_photons=4).fit_transform([nx.cycle_graph(4), nx.star_graph(3)]).shape
        (2, 13)
    """

    def __init__(
        self,
        max_photons: int = 6,
        *,
        kind: str = "orbits",
        shots: int | None = None,
        scale: float | str | None = None,
        fraction: float = 0.9,
        auto_photons: float = 3.0,
        mean_photons: float | None = None,
        displacement: float = 0.0,
        loss: float = 0.0,
        detector: str = "pnr",
        max_per_mode: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_photons = max_photons
        self.kind = kind
        self.shots = shots
        self.scale = scale
        self.fraction = fraction
        self.auto_photons = auto_photons
        self.mean_photons = mean_photons
        self.displacement = displacement
        self.loss = loss
        self.detector = detector
        self.max_per_mode = max_per_mode
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the scale and the columns. No label is used."""
        self.fit_features(X)
        return self

    def fit_transform(self, X: Any, y: Any = None, **_: Any) -> Any:
        return self._matrix(self.fit_features(X))

    def transform(self, X: Any) -> Any:
        return self._matrix(self.features(X))

    def fit_features(self, X: Any) -> Features:
        """As `fit_transform`, with the blocks kept apart."""
        given, name = self.get_params(), type(self).__name__

        def block(model: Any, **more: Any) -> Any:
            return checked(model, name, **{key: given[key] for key in model.model_fields if key in given} | more)

        exact = self.shots is None and self.kind not in ("clicks", "labelled")
        self._settings: FeatureSettings = block(FeatureSettings, exact=exact)
        self._embedding: EmbeddingSettings = block(EmbeddingSettings)
        self._device: DeviceSettings = block(DeviceSettings, kind="gaussian")
        self._settings.check_detector(self._device.detector)
        self._shots = (
            shots_needed(len(bins(self._settings)[0]), 0.05, 0.05) if self.shots is None else block(Drawing).shots
        )
        if self._shots < 1:
            raise InputError(f"{name}: shots is 0. Give 1 or more, or None for exact features.")
        self._stream = stream_of(self.random_state)
        embedded = embed(_graphs(X), self._embedding)
        features = self._compute(embedded, None)
        self.scale_, self.conditional_ = embedded.shared, features.conditional
        self.columns_ = {own.name: own.columns for own in features.blocks}
        self._graphs = embedded.graphs if self._settings.kind == "labelled" else []
        return features

    def features(self, X: Any) -> Features:
        """As `transform`, with the blocks kept apart."""
        check_is_fitted(self, "scale_")
        embedded = embed(_graphs(X), self._embedding, self.scale_)
        if embedded.capped.any() and self._embedding.scale != "auto":
            names = [embedded.graphs[index].name for index in np.flatnonzero(embedded.capped)]
            warnings.warn(
                f"The graphs {listed(names, 5)} got less than the fitted scale, which is too much for them.",
                stacklevel=2,
            )
        return self._compute(embedded, self.conditional_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Orbits are named like "(2,1,1)". Labelled features have a block and a hash: see `fragment`."""
        check_is_fitted(self, "scale_")
        names: list[str] = []
        for block, columns in self.columns_.items():
            hashed = columns.dtype == np.uint64
            names += (
                [*(f"{block}:{key:016x}" for key in columns.tolist()), f"{block}:unseen"]
                if hashed
                else columns.tolist()
            )
        return np.array(names, dtype=object)

    def fragment(self, name: str) -> Fragment:
        """The labelled piece of a training graph that a feature of this name stands for."""
        check_is_fitted(self, "scale_")
        block, _, key = name.partition(":")
        if block in labelled.BLOCKS and name in self.get_feature_names_out() and key != "unseen":
            embedded = embed(self._graphs, self._embedding, self.scale_)
            for index, stream in enumerate(self._streams(embedded)):
                batches = self._batches(embedded, index, stream)
                if found := find_fragment(embedded.graphs[index], batches, self._settings, block, int(key, 16)):
                    return found
        raise InputError(f"{name!r} stands for no fragment. Use a hashed name from get_feature_names_out().")

    def _compute(self, embedded: Embedded, conditional: bool | None) -> Features:
        workers = self.n_jobs if self.n_jobs and self.n_jobs > 0 else None

        def parallel_map(function: Callable[[Any, Any], Any], shared: Any, items: Iterable[Any]) -> list[Any]:
            return on_all_cores(lambda item: function(shared, item), items, workers)

        def count(item: tuple[int, int]) -> Tallies:
            total = None
            for shots in self._batches(embedded, *item):
                total = table.add(total, sampled.count(embedded.graphs[item[0]], shots, self._settings))
            assert total is not None
            return total

        if self._settings.exact:
            return exact_features(embedded, self._settings, self._device.loss or 0.0, parallel_map, conditional)
        return sampled.sampled_features(
            on_all_cores(count, enumerate(self._streams(embedded)), workers), self._settings
        )

    def _streams(self, embedded: Embedded) -> Iterable[int]:
        """A stream for each graph, from its content. Copies get different ones, so that they share no shot noise."""
        copies: Counter[bytes] = Counter()
        for graph in embedded.graphs:
            content = graph.edges.tobytes() + graph.weights.tobytes()
            copies[content] += 1
            key = hashlib.blake2b(content + repr((graph.nodes, copies[content], self._stream)).encode(), digest_size=8)
            yield int.from_bytes(key.digest())

    def _batches(self, embedded: Embedded, index: int, stream: int) -> Iterable[Any]:
        graph = embedded.graphs[index]
        with naming(graph):
            weights, loss = graph.weights * embedded.scales[index], self._device.loss or 0.0
            sampler = make_sampler(
                graph_state(graph.nodes, graph.edges, weights, embedded.displacement, loss), self._shots
            )
            for first in range(0, self._shots, sampler.batch_size):
                shots = sampler.draw(stream, first, min(sampler.batch_size, self._shots - first))
                yield shots.thresholded() if self._device.detector == "threshold" else shots

    def _matrix(self, features: Features) -> Any:
        if not features.blocks[0].is_sparse:
            return features.blocks[0].values
        parts = []
        for block in features.blocks:
            known = len(self.columns_[block.name])
            values = sparse.csr_array(block.in_columns_of(self.columns_[block.name]).values)
            # Unseen features share one column. No training graph has any there, so min-max kernels stay exact.
            unseen = sparse.csr_array(values[:, known:].sum(axis=1).reshape(-1, 1)) if block.is_sparse else None
            parts += [values] if unseen is None else [values[:, :known], unseen]
        return sparse.hstack(parts, format="csr")


def _graphs(X: Any) -> list[Graph]:
    if not (graphs := as_graphs(X)):
        raise InputError("The sequence of graphs is empty. Give at least one graph.")
    return graphs

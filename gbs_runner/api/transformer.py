"""GBS features as a scikit-learn transformer."""

import warnings
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gbs_runner.api.in_memory import plan_for, stream_of
from gbs_runner.config.arguments import checked
from gbs_runner.config.models import Config, SamplingSettings
from gbs_runner.devices.gaussian import GaussianSettings
from gbs_runner.embedding import Embedded, EmbeddingSettings
from gbs_runner.errors import InputError
from gbs_runner.features.fragments import Fragment
from gbs_runner.features.kind import FeatureKind
from gbs_runner.features.table import Features
from gbs_runner.graphs.convert import as_graphs
from gbs_runner.graphs.graph import Graph
from gbs_runner.graphs.values import listed
from gbs_runner.parallel import Executor
from gbs_runner.pipeline.featurize import featurize
from gbs_runner.pipeline.sources import InMemory, execute


class GBSFeatures(TransformerMixin, BaseEstimator):
    """Turn a sequence of graphs into a matrix of GBS features.

    The arguments are those of an experiment file's `features`, `embedding`, `device` and `sampling` blocks. One that
    is None has the default that it has there.

    Args:
        kind: "orbits", "events", "cumulants", "clicks" or "labelled". The last is a whole recipe, with its own
            embedding, and gives a sparse matrix.
        shots: By default the features are exact. Clicks and post-selected features are always sampled.
        scale: A number, or "dataset", "auto" or "edges", which are learnt in `fit`. A new graph that is too large for
            the fitted scale gets `fraction` over its own spectral radius, with a warning.
        random_state: The seed of the shots. `transform` draws others than `fit` did, and there a graph's shots do not
            depend on which other graphs come with it.
        n_jobs: Threads, counted as in scikit-learn. By default one for each core.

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
        photons: int | None = None,
        scale: float | str | None = None,
        fraction: float | None = None,
        auto_photons: float | None = None,
        edge_strength: float | None = None,
        mean_photons: float | None = None,
        displacement: Any = 0.0,
        loss: Any = 0.0,
        dark_counts: Any = 0.0,
        max_count: int | None = None,
        detector: str = "pnr",
        max_per_mode: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.max_photons = max_photons
        self.kind = kind
        self.shots = shots
        self.photons = photons
        self.scale = scale
        self.fraction = fraction
        self.auto_photons = auto_photons
        self.edge_strength = edge_strength
        self.mean_photons = mean_photons
        self.displacement = displacement
        self.loss = loss
        self.dark_counts = dark_counts
        self.max_count = max_count
        self.detector = detector
        self.max_per_mode = max_per_mode
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False  # the input is a sequence of graphs or SMILES, or a stack of matrices
        tags.input_tags.one_d_array = tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        tags.non_deterministic = not self._is_exact()  # `fit_transform` and `transform` see different shots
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
        graphs, config = as_graphs(X), self._make_config()
        embedded, features = self._compute(graphs, config)
        self._config = config.model_copy(update={"features": features.kind})
        self._needs = features.kind.needs(graphs)
        self._trained = (embedded, features) if features.kind.has_fragments else None
        self.scale_, self.conditional_ = embedded.shared, bool(getattr(features.kind, "conditional", False))
        self.columns_ = {block.name: block.columns for block in features.blocks}
        return features

    def features(self, X: Any) -> Features:
        """As `transform`, with the blocks kept apart."""
        check_is_fitted(self, "scale_")
        graphs = as_graphs(X)
        self._config.features.require_like(self._needs, graphs)
        embedded, features = self._compute(graphs, self._config, shared_scale=self.scale_, fresh=True)
        if embedded.capped.any() and not self._config.embedding.caps_routinely:
            names = [graphs[index].name for index in np.flatnonzero(embedded.capped)]
            warnings.warn(
                f"The graphs {listed(names, 5)} got less than the fitted scale, which is too much for them.",
                stacklevel=2,
            )
        return features

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Orbits are named like "(2,1,1)". Labelled features have a block and a hash: see `fragment`."""
        check_is_fitted(self, "scale_")
        names: list[str] = []
        for block, columns in self.columns_.items():
            if columns.dtype == np.uint64:
                names += [*(f"{block}:{key:016x}" for key in columns.tolist()), f"{block}:unseen"]
            else:
                names += [name if len(self.columns_) == 1 else f"{block}:{name}" for name in columns.tolist()]
        return np.array(names, dtype=object)

    def fragment(self, name: str) -> Fragment:
        """The labelled piece of a training graph that a feature of this name stands for."""
        check_is_fitted(self, "scale_")
        block, _, key = name.partition(":")
        hashed = block in self.columns_ and self.columns_[block].dtype == np.uint64 and key != "unseen"
        if self._trained and hashed and name in self.get_feature_names_out():
            (found,) = self._config.features.fragments(*self._trained, [(block, int(key, 16))])
            if found:
                return found
        raise InputError(f"{name!r} stands for no fragment. Use a hashed name from get_feature_names_out().")

    def executor(self) -> Executor:
        """The threads that `n_jobs` stands for."""
        try:
            return Executor(effective_n_jobs(self.n_jobs))
        except TypeError, ValueError:
            raise InputError(f"n_jobs is {self.n_jobs!r}. Give a number of threads, or -1 for all cores.") from None

    def _is_exact(self) -> bool:
        kind = FeatureKind.member(self.kind)
        return self.shots is None and self.photons is None and (kind is None or kind.can_compute())

    def _make_config(self) -> Config:
        given, name = self.get_params(), type(self).__name__

        def block(model: Any) -> Any:
            return checked(
                model, name, **{key: given[key] for key in model.model_fields if key in given.keys() - {"kind"}}
            )

        features = {key: given[key] for key in ("kind", "max_photons", "max_per_mode") if given[key] is not None}
        return checked(
            *(Config, name),
            dataset=name,
            embedding=block(EmbeddingSettings),
            device=block(GaussianSettings),
            sampling=block(SamplingSettings),
            features=features | {"exact": self._is_exact()},
            seed=stream_of(self.random_state) % 2**32,
        )

    def _compute(self, graphs: list[Graph], config: Config, **options: Any) -> tuple[Embedded, Features]:
        executor = self.executor()
        planned = plan_for(graphs, config, executor, **options)
        (part,) = planned.parts
        return part.embedded, featurize(part, execute(planned, InMemory(executor)), executor)

    def _matrix(self, features: Features) -> Any:
        if not any(block.is_sparse for block in features.blocks):
            return np.hstack([block.values for block in features.blocks])
        parts = []
        for block in features.blocks:
            known = len(self.columns_[block.name])
            values = sparse.csr_array(block.in_columns_of(self.columns_[block.name]).values)
            # Unseen features share one column. No training graph has any there, so min-max kernels stay exact.
            unseen = sparse.csr_array(values[:, known:].sum(axis=1).reshape(-1, 1)) if block.is_sparse else None
            parts += [values] if unseen is None else [values[:, :known], unseen]
        return sparse.hstack(parts, format="csr")

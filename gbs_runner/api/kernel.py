"""The GBS graph kernel, as GraKeL's kernels are used."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from gbs_runner.api.transformer import GBSFeatures
from gbs_runner.config.arguments import checked
from gbs_runner.learning.kernels import make_terms
from gbs_runner.learning.settings import ModelSettings
from gbs_runner.learning.terms import summed_diagonal, summed_gram


class GBSKernel(TransformerMixin, BaseEstimator):
    """Turn graphs into their kernel values against the training graphs, for `SVC(kernel="precomputed")`.

    Args:
        features: A `GBSFeatures`, by default the exact orbits. Its settings can be tuned as `features__<name>`.
        kernel: "linear", "rbf", "minmax", or a list to average. By default "rbf", and for labelled features
            those of their recipe.
        standardise: Give dense features mean 0 and variance 1 over the training graphs.
        gamma: The RBF kernel's inverse squared width. By default 1 / (features · variance), or 1 if labelled.
        normalize: Scale so that each graph's kernel value with itself is 1. It is spelt as in GraKeL.

    Examples:
        >>> import networkx as nx
        >>> kernel = GBSKernel().fit([nx.cycle_graph(4), nx.star_graph(3), nx.complete_graph(4)])
        >>> kernel.transform([nx.path_graph(9)]).shape
        (1, 3)
    """

    def __init__(
        self,
        features: GBSFeatures | None = None,
        *,
        kernel: str | list[str] | None = None,
        standardise: bool = True,
        gamma: float | None = None,
        normalize: bool = False,
    ) -> None:
        self.features = features
        self.kernel = kernel
        self.standardise = standardise
        self.gamma = gamma
        self.normalize = normalize

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.features or GBSFeatures())

    def set_params(self, **params: Any) -> Self:
        if self.features is None and any(name.startswith("features__") for name in params):
            self.features = GBSFeatures()
        return super().set_params(**params)

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None, **_: Any) -> np.ndarray:
        """The training graphs' Gram matrix."""
        self._fit(X)
        return self._gram([term.support for term in self.terms_])

    def transform(self, X: Any) -> np.ndarray:
        """Shape (these graphs, training graphs)."""
        check_is_fitted(self, "terms_")
        columns = self.features_.columns_
        blocks = {block.name: block.in_columns_of(columns[block.name]) for block in self.features_.features(X).blocks}
        return self._gram([blocks[term.block].values for term in self.terms_])

    def diagonal(self) -> np.ndarray:
        """Each training graph's kernel value with itself, before `normalize`."""
        check_is_fitted(self, "terms_")
        return summed_diagonal(self.terms_, [term.support for term in self.terms_])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"graph{index}" for index in range(len(self.diagonal()))], dtype=object)

    def _fit(self, X: Any) -> None:
        model = checked(ModelSettings, "GBSKernel", kernel=self.kernel, standardise=self.standardise, gamma=self.gamma)
        self.features_ = GBSFeatures() if self.features is None else clone(self.features)
        features = self.features_.fit_features(X)
        graphs = np.arange(features.blocks[0].values.shape[0])
        terms = make_terms(features.blocks, model.kernel, model.standardise, model.gamma)
        self.terms_ = [term.fit(graphs, graphs) for term in terms]

    def _gram(self, values: list[Any]) -> np.ndarray:
        gram = summed_gram(self.terms_, values, self.features_.executor())
        if self.normalize:
            lengths = np.sqrt(np.outer(summed_diagonal(self.terms_, values), self.diagonal()))
            gram /= np.where(lengths > 0, lengths, 1)
        return gram

"""Where in a graph a labelled feature comes from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from gbs_runner.embedding import Embedded
from gbs_runner.features.cluster_size import computable_size
from gbs_runner.features.cluster_table import Clusters, Occurrences
from gbs_runner.features.fragments import Fragment, describe
from gbs_runner.features.kind import Attribution, Shares
from gbs_runner.features.table import Block
from gbs_runner.optics.noise import Noise

_FRAGMENTS_DESCRIBED = 200


def _occurrences(clusters: Clusters, embedded: Embedded, index: int, noise: Noise | None) -> Occurrences:
    """All that can be listed of a graph, which may have been sampled for being too large or too dense."""
    graph = embedded.graphs[index]
    if noise is not None and computable_size(graph, clusters.largest, lit=True) < clusters.largest:
        noise = None
    listable = replace(clusters, largest=computable_size(graph, clusters.largest, lit=False))
    return listable.occurrences(embedded, index, noise)


def find_fragments(
    clusters: Clusters, embedded: Embedded, blocks: Sequence[Block], wanted: Sequence[tuple[str, int]]
) -> list[Fragment | None]:
    """Each column's fragment, from the graph with the fewest edges among those that have it."""
    by_name, asked = {block.name: block for block in blocks}, defaultdict(list)
    for place, (name, key) in enumerate(wanted):
        if name in by_name and (column := np.flatnonzero(by_name[name].columns == np.uint64(key))).size:
            having = sparse.csr_array(by_name[name].values)[:, column].nonzero()[0].tolist()
            asked[min(having, key=lambda index: len(embedded.graphs[index].edges))].append((place, key))
    found: list[Fragment | None] = [None] * len(wanted)
    for index, columns in asked.items():
        (members, sizes), _, keys = _occurrences(clusters, embedded, index, None)
        for place, key in columns:
            for colouring, row in np.argwhere(keys == np.uint64(key))[:1].tolist():
                nodes = np.sort(members[row, : sizes[row]])
                found[place] = describe(embedded.graphs[index], nodes, clusters.colourings[colouring])
    return found


def attribute(clusters: Clusters, embedded: Embedded, noise: Noise, shares: Shares) -> Attribution:
    """A column's share goes to its sets of nodes by their probabilities, and a set's to its nodes equally.

    What belongs to no set, such as the share of the continuous attributes, goes to all nodes equally. The colourings
    describe the same sets and partly cancel, so a fragment gets what its sets have from all of them.
    """
    (graph,) = embedded.graphs
    (members, sizes), amounts, keys = _occurrences(clusters, embedded, 0, noise)
    distinct, columns = np.unique(keys, return_inverse=True)
    # A device may show a cluster that the model rules out. Its sets then share equally.
    amounts = np.broadcast_to(amounts.clip(min=1e-100), keys.shape)
    of_columns, total = np.zeros(len(distinct)), 0.0
    for own_keys, own_shares in shares.values():
        total += float(np.sum(own_shares))
        if own_keys.dtype == np.uint64:
            known = np.isin(own_keys, distinct)
            np.add.at(of_columns, distinct.searchsorted(own_keys[known]), own_shares[known])
    rates = of_columns / np.bincount(columns.ravel(), amounts.ravel(), len(distinct))
    of_sets = (rates[columns] * amounts).sum(axis=0)
    inside = np.arange(members.shape[1]) < sizes[:, None]
    of_nodes = np.bincount(members[inside], np.repeat(of_sets / sizes, sizes), graph.nodes)

    shown = next(place for place, own in enumerate(clusters.colourings) if own.properties == ("label",))
    _, examples, alike = np.unique(keys[shown], return_index=True, return_inverse=True)
    of_fragments = np.bincount(alike, of_sets)
    ranked = np.argsort(-np.abs(of_fragments), kind="stable")[:_FRAGMENTS_DESCRIBED]
    fragments = [
        (describe(graph, np.sort(members[row, : sizes[row]]), clusters.colourings[shown]), share)
        for row, share in zip(examples[ranked].tolist(), of_fragments[ranked].tolist(), strict=True)
    ]
    return Attribution(of_nodes + (total - of_nodes.sum()) / max(graph.nodes, 1), fragments)

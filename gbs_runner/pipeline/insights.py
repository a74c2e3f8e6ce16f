"""Which features tell most about the first label, for the report."""

from dataclasses import replace

import numpy as np
lazy from scipy import sparse

from gbs_runner.learning.importance import permutation_importance, telling_columns
from gbs_runner.learning.records import Importance
from gbs_runner.parallel import Executor
from gbs_runner.pipeline.evaluate import Scored
from gbs_runner.pipeline.result import TellingFragment


def importance(best: Scored, executor: Executor) -> Importance | None:
    """Which bins of a histogram the learner leans on."""
    point, (block, *others) = best.part.point, best.features.blocks
    if not point.problems or block.photons is None or others:
        return None
    return permutation_importance(block, best.kernel, point.learners[0], point.problems[0], best.outcomes[0], executor)


def telling_fragments(best: Scored) -> list[TellingFragment]:
    part, features = best.part, best.features
    blocks = features.kind.fragment_blocks(features) if part.point.problems and features.kind.has_fragments else []
    if not blocks:
        return []
    keys = [(block.name, key) for block in blocks for key in block.columns.tolist()]
    values = sparse.hstack([block.values for block in blocks], format="csr")
    telling = telling_columns(replace(blocks[0], values=values, columns=np.arange(len(keys))), part.point.problems[0])
    fragments = features.kind.fragments(part.embedded, features, [keys[own.column] for own in telling])
    return [
        TellingFragment(
            text=str(fragment),
            smarts=fragment.smarts,
            nodes=fragment.nodes,
            edges=fragment.edges,
            graphs=own.graphs,
            correlation=own.correlation,
            towards=own.towards,
        )
        for own, fragment in zip(telling, fragments, strict=True)
        if fragment is not None
    ]

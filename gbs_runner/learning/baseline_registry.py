"""Each of `evaluation.baselines`. Their code is imported only when they run."""

from collections.abc import Callable
from typing import Any, NamedTuple

lazy from gbs_runner.learning import baselines, molecule_baselines


class Baseline(NamedTuple):
    """Attributes:
    run: From a `baselines.Contest` to each task's outcomes.
    always: It runs whether or not it is asked for, and with no limit on its time.
    """

    run: Callable[[Any], Any]
    always: bool = False
    needs_molecules: bool = False


BASELINES = {
    "majority": Baseline(lambda contest: baselines.majority(contest), always=True),
    "size": Baseline(lambda contest: baselines.size(contest), always=True),
    "wl": Baseline(lambda contest: baselines.weisfeiler_lehman(contest, "linear")),
    "wl_minmax": Baseline(lambda contest: baselines.weisfeiler_lehman(contest, "minmax")),
    "graphlet": Baseline(lambda contest: baselines.classical(contest, "graphlet")),
    "random_walk": Baseline(lambda contest: baselines.classical(contest, "random_walk")),
    "subgraph_matching": Baseline(lambda contest: baselines.classical(contest, "subgraph_matching")),
    "control": Baseline(lambda contest: baselines.control(contest)),
    "morgan": Baseline(lambda contest: molecule_baselines.morgan(contest), needs_molecules=True),
    "descriptors": Baseline(lambda contest: molecule_baselines.descriptors(contest), needs_molecules=True),
}

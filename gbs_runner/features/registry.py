"""The kinds of feature, by the name that a config gives them."""

from typing import Any

from gbs_runner.features.clicks import Clicks
from gbs_runner.features.cumulants import Cumulants
from gbs_runner.features.events import Events
from gbs_runner.features.kind import FeatureKind
from gbs_runner.features.labelled import Labelled
from gbs_runner.features.orbits import Orbits
lazy from gbs_runner.features.format1 import Format1Labelled

KINDS: dict[str, type[FeatureKind]] = {
    "orbits": Orbits,
    "events": Events,
    "clicks": Clicks,
    "cumulants": Cumulants,
    "labelled": Labelled,
}


def released(block: dict[str, Any], format: int) -> FeatureKind:
    """The kind that a model file of this format means by its `features` block."""
    if format == 1 and block.get("kind") == "labelled":
        return Format1Labelled.model_validate(block)
    return FeatureKind.of(block)

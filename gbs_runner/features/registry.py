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
    if format != 1:
        return FeatureKind.of(block)
    name = str(block.get("kind"))
    kind = Format1Labelled if name == "labelled" else KINDS.get(name, Orbits)
    # Format 1 recorded `conditional` whatever the kind.
    if "conditional" not in kind.model_fields or not block.get("exact"):
        block = {key: value for key, value in block.items() if key != "conditional"}
    return kind.model_validate(block) if kind is Format1Labelled else FeatureKind.of(block)

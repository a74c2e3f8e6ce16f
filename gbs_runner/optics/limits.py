"""The error for a state that cannot be embedded, sampled or computed, and the limits that the samplers share."""

MAX_MODES = 10_000
MAX_MEAN_PHOTONS = 10_000

# The limits of the samplers that compute hafnians.
MAX_SIGNED_MODES = 2_000
MAX_COUNT = 500  # past this, coefficients leave the range of a float
MAX_ENTRIES = 2**26
MAX_WORK = 2e10
WORK_LIMITS = f"{MAX_COUNT} photons at or beside one node, or a table of {MAX_ENTRIES * 16 // 2**30} GiB"
WORK_REMEDY = "Use a dimmer scale, or exact features."


class LimitError(ValueError):
    """The message gives the value, the limit and the remedy. Callers add the name of the graph."""


def check_modes(modes: int) -> None:
    if modes > MAX_MODES:
        raise LimitError(f"it has {modes:,} nodes, and the sampler's limit is {MAX_MODES:,}. Use exact features.")


def past_work_limit() -> LimitError:
    return LimitError(
        f"a shot passes the sampler's work limit ({WORK_LIMITS}), and no shot is ever dropped. {WORK_REMEDY}"
    )

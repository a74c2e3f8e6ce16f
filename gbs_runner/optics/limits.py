"""The error for a state that cannot be embedded, sampled or computed, and the limits that all samplers share."""

MAX_MODES = 10_000
MAX_MEAN_PHOTONS = 10_000


class LimitError(ValueError):
    """The message gives the value, the limit and the remedy. Callers add the name of the graph."""


def check_modes(modes: int) -> None:
    if modes > MAX_MODES:
        raise LimitError(f"it has {modes:,} nodes, and the sampler's limit is {MAX_MODES:,}. Use exact features.")


def check_brightness(photons: float) -> None:
    if photons > MAX_MEAN_PHOTONS:
        raise LimitError(
            f"it would hold {photons:.3g} photons a shot on average, and the sampler's limit is "
            f"{MAX_MEAN_PHOTONS:,}. Use a dimmer scale (such as fraction: 0.9), or exact features."
        )

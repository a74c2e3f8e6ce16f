"""Keyword arguments, checked by the same models as an experiment file."""

from typing import Any

import numpy as np
from pydantic import Field, ValidationError

from gbs_runner.config.problems import explain
from gbs_runner.errors import InputError
from gbs_runner.settings import Count, Settings


class Drawing(Settings):
    shots: Count = Field(ge=0, le=10**10)


def checked[Model: Settings](model: type[Model], caller: str, **arguments: Any) -> Model:
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in arguments.items()}
    try:
        return model.model_validate({name: value for name, value in plain.items() if value is not None})
    except ValidationError as error:
        raise InputError(explain(error, model, lambda path: caller)) from None


def stream_of(seed: Any) -> int:
    """A 64-bit key from an integer, a NumPy generator, or None for a fresh one."""
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31, size=4)
    try:
        return int(np.random.default_rng(seed).integers(2**64, dtype=np.uint64))
    except TypeError, ValueError:
        raise InputError(
            f"The seed is {seed!r}. Give a whole number of 0 or more, a NumPy generator, or None."
        ) from None

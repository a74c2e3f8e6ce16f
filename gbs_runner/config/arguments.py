"""Keyword arguments, checked by the same models as an experiment file."""

from typing import Any

import numpy as np
from pydantic import ValidationError

from gbs_runner.config.problems import explain
from gbs_runner.errors import InputError
from gbs_runner.settings import Settings


def checked[Model: Settings](model: type[Model], caller: str, /, **arguments: Any) -> Model:
    """An argument that is None takes its default."""
    plain = {name: own.tolist() if isinstance(own, np.generic | np.ndarray) else own for name, own in arguments.items()}
    try:
        return model.model_validate({name: value for name, value in plain.items() if value is not None})
    except ValidationError as error:
        raise InputError(explain(error, model, lambda path: caller)) from None

"""Validation errors, put as the place, the value and the remedy."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from gbs_runner.config.yaml_tree import KeyPath
from gbs_runner.errors import nearest
from gbs_runner.settings import Variant, choices_in

_SECRET = re.compile(r"token|secret|password|api_?key|credential|auth")
_MOST_PROBLEMS = 5


def family_of(field: FieldInfo | None) -> type[Variant] | None:
    """The base class of a block whose `kind` picks its keys."""
    model = field and field.annotation
    return model if isinstance(model, type) and issubclass(model, Variant) else None


def fields_of(model: type[BaseModel], prefix: KeyPath = ()) -> Iterator[tuple[KeyPath, FieldInfo]]:
    """Every key below the model, blocks included, of whichever kind."""
    for name, field in model.model_fields.items():
        yield (*prefix, name), field
        family = family_of(field)
        for inner in family.kinds().values() if family else [field.annotation]:
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from fields_of(inner, (*prefix, name))


def unknown_key(path: KeyPath, known: dict[KeyPath, FieldInfo]) -> str:
    key, block = path[-1], path[:-1]
    if _SECRET.search(key):
        return "an experiment file may be shared, so it holds no token. Set XANADU_CLOUD_REFRESH_TOKEN instead."
    if path in known and (family := family_of(known.get(block))):
        owners = [name for name, member in family.kinds().items() if key in member.model_fields]
        return (
            f"`{_dotted(path)}` means nothing for this kind: it is a key of {' and '.join(owners)}. "
            f"Leave it out, or change `{_dotted(block)}.kind`."
        )
    siblings = [own[-1] for own in known if own[:-1] == block]
    start = f"unknown key `{_dotted(path)[:60]}`."
    if homes := [own for own in known if own[-1] == key]:
        return f"{start} It belongs elsewhere: did you mean {' or '.join(f'`{_dotted(own)}`' for own in homes)}?"
    if key.isdigit():
        return f"{start} A comma starts a new key: write numbers as 39550 or 0.25."
    if ":" in key or "=" in key:
        return f"{start} Write `key: value`, with a colon and a space."
    if guess := nearest(key, siblings):
        return f"{start} Did you mean `{_dotted((*block, guess))}`?"
    if guess := nearest(key, [own[-1] for own in known]):
        return f"{start} Did you mean `{next(_dotted(own) for own in known if own[-1] == guess)}`?"
    return (
        f"{start} The keys here are {', '.join(siblings)}." if siblings else f"{start} `{_dotted(block)}` has no keys."
    )


def _dotted(path: KeyPath) -> str:
    return ".".join(path)


def explain(error: ValidationError, model: type[BaseModel], place_of: Callable[[KeyPath], str]) -> str:
    known = dict(fields_of(model))
    problems: dict[KeyPath, str] = {}
    # A misspelt key also makes the right one missing, so it goes first.
    for problem in sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden"):
        path = tuple(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            problems[path] = unknown_key(path, known)
        elif problem["type"] == "unknown_kind":
            path, given = (*path, "kind"), problem["ctx"]["given"]
            problems[path] = _cannot_be(path, given, _choices_text(given, problem["ctx"]["kinds"]))
        else:
            while path and path not in known:  # drop list positions and the members of a union
                path = path[:-1]
            if path not in problems and not (problem["type"] == "missing" and problems):
                problems[path] = _wrong_value(path, known.get(path), problem)
    return "\n".join(f"{place_of(path)}: {text}" for path, text in list(problems.items())[:_MOST_PROBLEMS])


def _wrong_value(path: KeyPath, field: FieldInfo | None, problem: Any) -> str:
    key, value, reason = _dotted(path), problem["input"], problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing" and len(problem["loc"]) == len(path):
        remedy = "The least that runs is: dataset: {source: MUTAG}"
        return f"`{key}` is missing. {remedy if path[0] == 'dataset' or not field else 'Give it a value.'}"
    if problem["type"] == "model_type":
        return (
            f"{f'`{key}`' if key else 'an experiment'} must hold `key: value` pairs, as in: dataset: {{source: MUTAG}}"
        )
    if isinstance(value, dict) or field is None:
        return f"{f'in `{key}`, ' if key else ''}{reason.rstrip('.')}."
    choices = choices_in(field.annotation)
    remedy = f"It {reason.removeprefix('Input ')}." if reason.startswith("Input ") else f"{reason}."
    if choices and problem["type"] in ("literal_error", "float_parsing", "list_type"):
        remedy = _choices_text(value, choices, ["a number"] * (problem["type"] == "float_parsing"))
    elif isinstance(value, str) and re.fullmatch(r"[\d. ]+[, %][\d, ]*", value):
        remedy += " Write numbers as 39550 or 0.25."
    elif key == "dataset.source" and value is not None:
        remedy = "It is a name or a path. Give graphs or a table in memory as run(config, graphs=...)."
    elif "list" in problem["type"] or "tuple" in problem["type"]:
        remedy = "It should be a list in brackets, such as [6, 25]."
    return _cannot_be(path, value, remedy)


def _cannot_be(path: KeyPath, value: object, remedy: str) -> str:
    return f"`{_dotted(path)}` cannot be {'empty' if value is None else repr(str(value)[:60])}. {remedy}"


def _choices_text(value: object, words: list[str], others: list[str] | None = None) -> str:
    guess, options = nearest(str(value), words), [*(others or ()), *dict.fromkeys(words)]
    return f"{f'Did you mean {guess}? ' if guess else ''}It can be {', '.join(options)}."

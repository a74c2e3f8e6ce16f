"""The bases of every block of settings, and of every result."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self, get_args, get_origin
lazy import ast
lazy import inspect
lazy import textwrap

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError


def _whole_number(value: Any) -> Any:
    """Accept 1e5 where a count is wanted, and refuse true."""
    if isinstance(value, bool):
        raise ValueError("a number is needed")
    return float(value) if isinstance(value, str) and value[:1].isdigit() and "e" in value.lower() else value


Count = Annotated[int, BeforeValidator(_whole_number)]


def _word(text: object) -> str:
    return str(text).lower().replace("-", "_")


def choices_in(annotation: Any) -> list[str]:
    """The fixed words that a type allows."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in choices_in(part)]


def meanings(model: type[BaseModel]) -> dict[str, str]:
    """What each key means, from the docstring under it.

    pydantic's `use_attribute_docstrings` would parse the sources at import, which costs a tenth of a quick command.
    """
    found = dict.fromkeys(model.model_fields, "")
    for base in reversed(model.__mro__):
        if issubclass(base, BaseModel) and base is not BaseModel:
            match ast.parse(textwrap.dedent(inspect.getsource(base))).body:
                case [ast.ClassDef(body=body)]:
                    for pair in pairwise(body):
                        match pair:
                            case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))) if key in found:
                                found[key] = inspect.cleandoc(text)
    return {key: model.model_fields[key].description or text for key, text in found.items()}


def _describe_keys(schema: dict[str, Any], model: type[BaseModel]) -> None:
    for key, text in meanings(model).items():
        if text and key in schema["properties"]:
            schema["properties"][key]["description"] = text


class Settings(BaseModel):
    """Unknown keys are errors. Fixed words may be written in any letter case."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        json_schema_extra=_describe_keys,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _fold_case(cls, value: Any, info: ValidationInfo) -> Any:
        choices = choices_in(cls.model_fields[str(info.field_name)].annotation)

        def fold(word: Any) -> Any:
            folded = _word(word) if isinstance(word, str) else None
            return folded if folded in choices else word

        return [fold(word) for word in value] if isinstance(value, list) else fold(value)


class Variant(Settings):
    """A block whose `kind` picks its class, so that each kind has only its own keys.

    The base of a family gives `kinds` and `usual_kind`. Each member gives `kind` a default: its name.
    """

    usual_kind: ClassVar[str]
    kind: str

    @classmethod
    def kinds(cls) -> Mapping[str, type[Self]]:
        raise NotImplementedError

    @classmethod
    def member(cls, kind: object) -> type[Self] | None:
        return cls.kinds().get(_word(kind or cls.usual_kind))

    @classmethod
    def of(cls, block: Any) -> Self:
        """The member that a dict describes. Raises ValidationError or ValueError."""
        if isinstance(block, cls):
            return block
        if not isinstance(block, dict):
            raise PydanticCustomError("model_type", "a block is needed")
        kind = _word(block.get("kind") or cls.usual_kind)
        if (member := cls.member(kind)) is None:
            context = {"given": block["kind"], "kinds": list(cls.kinds())}
            raise PydanticCustomError("unknown_kind", "there is no kind {given}", context)
        return member.model_validate(block | {"kind": kind})


class Record(BaseModel):
    """A part of a result. The terminal, the page and `--json` all read these."""

    model_config = ConfigDict(frozen=True, defer_build=True)

"""The JSON schema and the reference page, both made from the models."""

import json
from collections.abc import Collection

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic.json_schema import models_json_schema

from gbs_runner.config.models import Config
from gbs_runner.config.problems import family_of
from gbs_runner.features.kind import FITTED
from gbs_runner.queue.settings import RetryPolicy
from gbs_runner.settings import choices_in, meanings

_INTRODUCTION = """\
# Config reference

<!-- Made by `gbs-runner schema --markdown`. Edit the models, not this page. -->

An experiment is a YAML file, in which only `dataset.source` is required. Keys and fixed words may be in any letter
case. An unknown key is an error that names its line and the nearest valid key. A file may have up to 200 kB.

`--set key.path=value` changes one setting from the command line, and drops the keys that it contradicts: setting
`embedding.mean_photons` replaces `embedding.scale`, and another `kind` drops the keys that only the former one has.
`gbs-runner schema` prints a JSON schema for editors, and `gbs-runner init` saves it beside the config that it writes.
"""


def json_schema() -> str:
    families = {name: family.kinds() for name, own in Config.model_fields.items() if (family := family_of(own))}
    models: list[type[BaseModel]] = [Config, *(member for kinds in families.values() for member in kinds.values())]
    places, whole = models_json_schema([(model, "validation") for model in models])
    definitions = whole["$defs"]
    schema = definitions.pop("Config")
    for name, kinds in families.items():
        for kind, member in kinds.items():
            definitions[places[member, "validation"]["$ref"].rpartition("/")[2]]["properties"]["kind"] = {"const": kind}
        schema["properties"][name] = {"anyOf": [places[member, "validation"] for member in kinds.values()]}
    return json.dumps(schema | {"$defs": definitions}, indent=1) + "\n"


def _text(docstring: str | None) -> str:
    """Its first paragraph, on one line."""
    return " ".join((docstring or "").partition("\n\n")[0].split())


def _row(name: str, field: FieldInfo, meaning: str) -> str:
    value = field.get_default(call_default_factory=True)
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_unset=True)
    default = "required" if field.is_required() else "" if value in (None, [], (), {}) else f"`{json.dumps(value)}`"
    choices = ", ".join(f"`{choice}`" for choice in dict.fromkeys(choices_in(field.annotation)))
    meaning = _text(meaning) + (f" Words: {choices}." if choices else "")
    return f"| `{name}` | {default.replace('"', '')} | {meaning} |"


def _table(model: type[BaseModel], keys: Collection[str] | None = None) -> str:
    rows = [
        _row(key, model.model_fields[key], meaning)
        for key, meaning in meanings(model).items()
        if keys is None or key in keys
    ]
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows])


def markdown() -> str:
    parts = [_INTRODUCTION.rstrip(), "## Top level", _table(Config, ("seed", "sweep"))]
    for name, field in Config.model_fields.items():
        model = field.annotation
        if family := family_of(field):
            parts += [f"## {name}", f"`kind` decides which keys there are. By default it is `{family.usual_kind}`."]
            for kind, member in family.kinds().items():
                keys = {key for key, own in member.model_fields.items() if own.json_schema_extra != FITTED} - {"kind"}
                parts += [f"### {name}.kind: {kind}", _text(member.__doc__), _table(member, keys)]
        elif isinstance(model, type) and issubclass(model, BaseModel):
            parts += [f"## {name}", _text(model.__doc__), _table(model)]
    parts += ["## queue.submit, queue.poll, queue.fetch", _text(RetryPolicy.__doc__), _table(RetryPolicy)]
    return "\n\n".join(parts) + "\n"

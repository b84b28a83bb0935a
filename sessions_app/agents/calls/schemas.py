"""A tool's arguments as the model is told of them. Every request carries this, so it says only what guides a call."""

from functools import cache
from typing import Any, cast

from pydantic import BaseModel

# Limits on length and size are left to validation, whose message names the one that a call passed.
COPIED_KEYS = ("type", "enum", "description", "required", "additionalProperties")
NULL = {"type": "null"}
Schema = dict[str, Any]


def schema_of(arguments: type[BaseModel]) -> Schema:
    # mypy does not take a model class for hashable, though it takes a plain `type`.
    return _cached_schema(cast(type, arguments))


@cache
def _cached_schema(arguments: type[BaseModel]) -> Schema:
    whole = arguments.model_json_schema()
    return _slim(_without_docstring(whole), whole.get("$defs", {}))


def _slim(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    slim = {key: value for key, value in schema.items() if key in COPIED_KEYS}
    if "$ref" in schema:
        definition = definitions[schema["$ref"].rpartition("/")[2]]
        return _slim(_without_docstring(definition), definitions) | slim
    if "anyOf" in schema:
        # An optional argument is simply left out, so the model need not hear of null.
        choices = [_slim(choice, definitions) for choice in schema["anyOf"] if choice != NULL]
        if len(choices) == 1:
            return choices[0] | slim
        slim["anyOf"] = choices
    if "items" in schema:
        slim["items"] = _slim(schema["items"], definitions)
    if "properties" in schema:
        slim["properties"] = {name: _slim(inner, definitions) for name, inner in schema["properties"].items()}
    return slim


def _without_docstring(schema: Schema) -> Schema:
    """Drops the description that comes from a class's docstring, which is written for developers."""
    return {key: value for key, value in schema.items() if key != "description"}

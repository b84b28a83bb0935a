"""A tool's schema in a form that every provider takes. One that is refused would fail every request of every chat.

Nothing is lost by loosening it, since the server checks each call against its own.
"""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any

Schema = dict[str, Any]

NAME_CHARACTERS = 64
ALTERNATIVES = ("oneOf", "anyOf")
REFUSED_AT_THE_TOP = (*ALTERNATIVES, "allOf", "$ref", "not", "enum")


@dataclass(frozen=True)
class Adapted:
    schema: Schema
    advice: str
    """What the schema no longer says, for the tool's description."""
    real_names: dict[str, str]
    """The server's name for each argument, by the name that the model is given."""


def adapted(original: Schema) -> Adapted:
    flat = _flattened(original, original, followed=())
    offered_names = {name: allowed_name(name, also_allowed=".") for name in flat["properties"]}
    schema = {key: value for key, value in original.items() if key not in (*REFUSED_AT_THE_TOP, "required")}
    schema["type"] = "object"
    schema["properties"] = {offered_names[name]: shape for name, shape in flat["properties"].items()}
    if required := [offered_names[name] for name in flat["required"] if name in offered_names]:
        schema["required"] = required
    real_names = {offered: real for real, offered in offered_names.items()}
    return Adapted(schema, _advice(original, offered_names), real_names)


def allowed_name(name: str, also_allowed: str = "") -> str:
    """Providers take up to 64 letters, digits, underscores and hyphens. A hash keeps altered names apart."""
    altered = re.sub(rf"[^A-Za-z0-9_{also_allowed}-]", "_", name)
    if altered == name and 0 < len(name) <= NAME_CHARACTERS:
        return name
    suffix = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return f"{altered[: NAME_CHARACTERS - len(suffix) - 1]}_{suffix}"


def _flattened(schema: Schema, root: Schema, followed: tuple[str, ...]) -> Schema:
    """Every argument that any branch has. One is required only if no branch can do without it."""
    parts = [_flattened(part, root, followed) for part in _list(schema, "allOf", dict)]
    reference = schema.get("$ref")
    if isinstance(reference, str) and reference not in followed:
        parts.append(_flattened(_referenced(reference, root), root, (*followed, reference)))
    for keyword in ALTERNATIVES:
        if branches := [_flattened(branch, root, followed) for branch in _list(schema, keyword, dict)]:
            parts.append(_any_of(branches))

    own_properties = schema.get("properties")
    properties = dict(own_properties) if isinstance(own_properties, dict) else {}
    required = _list(schema, "required", str)
    for part in parts:
        for name, shape in part["properties"].items():
            properties.setdefault(name, shape)
        required += part["required"]
    return {"properties": properties, "required": list(dict.fromkeys(required))}


def _any_of(branches: list[Schema]) -> Schema:
    shapes_by_name: dict[str, dict[str, Any]] = {}
    for branch in branches:
        for name, shape in branch["properties"].items():
            shapes_by_name.setdefault(name, {})[json.dumps(shape, sort_keys=True)] = shape
    properties = {}
    for name, shapes in shapes_by_name.items():
        different = list(shapes.values())
        properties[name] = different[0] if len(different) == 1 else {"anyOf": different}
    required = [name for name in branches[0]["required"] if all(name in branch["required"] for branch in branches)]
    return {"properties": properties, "required": required}


def _advice(schema: Schema, offered_names: dict[str, str]) -> str:
    combinations = []
    for keyword in ALTERNATIVES:
        for branch in _list(schema, keyword, dict):
            required = _flattened(branch, schema, followed=())["required"]
            combinations.append(" and ".join(offered_names.get(name, name) for name in required))
    different = list(dict.fromkeys(combinations))
    if len(different) < 2 or "" in different:
        return ""
    return f"A call needs {', or '.join(different)}."


def _referenced(reference: str, root: Schema) -> Schema:
    found: Any = root
    for key in reference.split("/")[1:]:
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else {}


def _list(schema: Schema, keyword: str, item_type: type) -> list[Any]:
    items = schema.get(keyword)
    if not isinstance(items, list):
        return []
    return [item for item in items if isinstance(item, item_type)]

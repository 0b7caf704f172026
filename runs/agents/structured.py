"""Fitting any JSON Schema to what providers can enforce, and reading the JSON that comes back."""

import json
import re
from collections.abc import Callable
from typing import Any

_WRAPPER = "value"
_ENFORCED = {"type", "properties", "required", "additionalProperties", "items", "anyOf", "enum", "const"}
_ENFORCED |= {
    "$ref",
    "$defs",
    "title",
    "description",
    "pattern",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
}
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL)
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)
_DEEPEST = 30
_NO_SCHEMA: tuple[Any, ...] = (None, False, True, {})

Schema = dict[str, Any]


def as_object(schema: Schema) -> Schema:
    """Providers want an object at the root, so anything else becomes the one property of an object."""
    inner = {keyword: value for keyword, value in schema.items() if keyword != "$schema"}
    if schema.get("type") == "object":
        return inner
    # References start from the root, so their targets stay there.
    targets: Schema = {
        keyword: inner.pop(keyword) for keyword in ("$defs", "definitions") if keyword in inner
    }
    return {"type": "object", "properties": {_WRAPPER: inner}, "required": [_WRAPPER], **targets}


def closed(schema: Schema, *, strict: bool) -> Schema | None:
    """The schema with no room for unnamed properties, or None where that would change its meaning.

    `strict` adds OpenAI's rules: every property is required, and only some keywords may appear.
    """
    try:
        return _closed(schema, strict, 0)
    except (ValueError, TypeError, AttributeError):  # A model wrote the schema, so it may be anything.
        return None


def _closed(schema: Schema, strict: bool, depth: int) -> Schema:
    found = {keyword: value for keyword, value in schema.items() if keyword != "default"}
    types = found.get("type", ())
    properties = found.get("properties", {})
    is_typed = found.keys() & {"type", "anyOf", "$ref"} or (not strict and found.keys() & {"enum", "const"})
    is_open = "object" in types and (not properties or found.get("additionalProperties") not in _NO_SCHEMA)
    if depth > _DEEPEST or not is_typed or is_open or ("array" in types and "items" not in found):
        raise ValueError("free-form")
    if not found.get("$ref", "#/$defs/").startswith("#/$defs/"):
        raise ValueError("a reference that providers do not follow")
    if strict and (found.keys() - _ENFORCED or set(found.get("required", ())) != set(properties)):
        raise ValueError("not strict")

    for keyword in found.keys() & {"properties", "$defs"}:
        found[keyword] = {name: _closed(inner, strict, depth + 1) for name, inner in found[keyword].items()}
    if "anyOf" in found:
        found["anyOf"] = [_closed(inner, strict, depth + 1) for inner in found["anyOf"]]
    if "items" in found:
        found["items"] = _closed(found["items"], strict, depth + 1)
    if "object" in types:
        found["additionalProperties"] = False
    return found


def instruction(schema: Schema) -> str:
    """For servers that cannot enforce a schema, or that enforce it without showing it to the model."""
    return f"Reply with JSON alone, matching this JSON Schema:\n{json.dumps(schema, separators=(',', ':'))}"


def read_json(text: str, schema: Schema) -> Any:
    """The reply's JSON, also from a code fence or after some words. None where there is none."""
    fenced = _FENCED.search(text)
    # Only the first bracket counts: a later one may open a mere part of a reply that was cut off.
    bracket = re.search(r"[{\[]", text)
    attempts: list[tuple[Callable[[str], Any], str]] = [(_DECODER.decode, text)]
    if fenced:
        attempts.append((_DECODER.decode, fenced[1]))
    if bracket:
        attempts.append((lambda rest: _DECODER.raw_decode(rest)[0], text[bracket.start() :]))
    for decode, candidate in attempts:
        try:
            data = decode(candidate)
        except (ValueError, RecursionError):
            continue
        is_wrapped = schema.get("type") != "object" and isinstance(data, dict) and data.keys() == {_WRAPPER}
        return data[_WRAPPER] if is_wrapped else data
    return None

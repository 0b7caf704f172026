"""Stored JSON as a person would read it."""

import json
from typing import Any


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def call_summary(arguments: str) -> str:
    """A tool call's arguments on one line. A model may have sent anything at all."""
    try:
        parsed = json.loads(arguments)
    except (ValueError, RecursionError):
        return arguments
    if not isinstance(parsed, dict):
        return arguments
    # JSON can spell a lone surrogate, which no page can be encoded with.
    return " · ".join(map(as_text, parsed.values())).encode(errors="replace").decode()

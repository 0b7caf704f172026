"""Signs of typed and of finished code. Both scorings look for the same ones."""

import re

from verifiers.app_eval.base import Part
from verifiers.app_eval.layout import step

_SIGNALS = {
    "annotations": re.compile(r":\s*+(?:string|number|boolean|void|any|unknown|never)\b"),
    "generics": re.compile(r"<\s*+\w"),
    "named types": re.compile(r"\b(?:interface|type)\s++\w"),
    "arrow functions": re.compile("=>"),
    "const or let": re.compile(r"\b(?:const|let)\b"),
    "error handling": re.compile(r"\b(?:try|catch|throw|Error)\b"),
    "async": re.compile(r"\b(?:async|await)\b"),
    "exports": re.compile(r"\bexport\b"),
}
_FULL_SIGNALS = 4.8
_RETURN = re.compile(r"\breturn\b")
_DEFINITION = re.compile(r"\b(?:function|class)\s++\w")


def quality(code: str) -> Part:
    found = [name for name, pattern in _SIGNALS.items() if pattern.search(code)]
    return Part(min(len(found) / _FULL_SIGNALS, 1.0), ", ".join(found) or "no sign of TypeScript")


def completeness(code: str, *, has_arrow: bool, braces_in: str) -> Part:
    lines = sum(1 for line in code.split("\n") if line.strip())
    signs = {
        "returns a value": has_arrow or _RETURN.search(code),
        "defines a function or class": _DEFINITION.search(code),
        "balanced braces": "{" in code and abs(braces_in.count("{") - braces_in.count("}")) <= 1,
    }
    found = [name for name, present in signs.items() if present]
    points = len(found) + step(lines, [(10, 1), (5, 0.5)])
    return Part(min(points / 3, 1.0), ", ".join([*found, f"lines: {lines}"]))

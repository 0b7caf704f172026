"""Stored solutions: rules by which `baseline/reference` finds things in an accessibility tree."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter
from pydantic.dataclasses import dataclass

QUOTED = "<quoted>"
"""In a pattern, stands for the first text in double quotes in the instruction."""


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is not a regular expression ({error})") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class Find:
    """Patterns are regular expressions that match a whole line of the tree, such as `button: Save`."""

    pattern: Pattern = ".*"
    """In an extraction, its first group is the value. Without a group, the node's name is."""
    inside: Pattern = ""
    after: Pattern = ""
    having: Pattern = ""
    """Keep only nodes that have such a node among their descendants."""
    nth: int = 0
    every: bool = False

    method: str = "click"
    argument: str | None = None
    """By default, the quoted text of the instruction."""
    to: "Find | None" = None
    """Where a drag ends."""
    then: "Find | None" = None
    """The second step of one act, such as the option of a dropdown that the first step opened."""

    fields: "dict[str, Find]" = Field(default_factory=dict)
    """An object to extract, each field found inside the node."""


RULE = TypeAdapter(Find)


def stored(solution: Find | Mapping[str, Find] | None) -> list[dict[str, Any]]:
    """A case's solution as a task keeps it."""
    rules = {"": solution} if isinstance(solution, Find) else solution or {}
    if not isinstance(rules, Mapping) or not all(isinstance(rule, Find) for rule in rules.values()):
        raise ValueError("a solution is a Find, or a mapping from phrases to Finds.")
    return [
        {"when": when, "find": RULE.dump_python(rule, exclude_defaults=True)} for when, rule in rules.items()
    ]


def rule_for(instruction: str, solution: list[dict[str, Any]]) -> Find | None:
    steps = (step for step in solution if "find" in step and step.get("when", "") in instruction)
    step = next(steps, None)
    return RULE.validate_python(step["find"]) if step else None

"""YAML, built from the parser's events.

A loader would read `no` as false and `007` as 7, and would recurse and expand aliases without a limit.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from tasks_app.errors import BadInput
from tasks_app.files.limits import Allowance, check_depth
from tasks_app.files.values import Bare, Record, Rows, decoded, rows_of

_BARE = re.compile(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "map", "seq"))}


def rows(content: bytes) -> Rows:
    events = yaml.parse(decoded(content), yaml.CBaseLoader)
    builder = _Builder(events)
    try:
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                yield from rows_of(builder.build(event, depth=1), _line(event))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        raise BadInput(f"line {mark.line + 1 if mark else 1}: not YAML: {error.problem}.") from None
    except (yaml.YAMLError, UnicodeError):
        raise BadInput("not YAML: it holds a control character.") from None


def _line(event: Any) -> int:
    return event.start_mark.line + 1


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.allowance = Allowance()
        self.anchors: dict[str, Any] = {}

    def build(self, event: Any, depth: int) -> Any:
        line = _line(event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise BadInput(
                    f"line {line}: no finished entry is named *{event.anchor}. Put text in quotes."
                )
            self._count(self.anchors[event.anchor], depth, line)
            return self.anchors[event.anchor]
        if event.tag not in _TAGS:
            raise BadInput(f"line {line}: the tag {event.tag[:60]} is not supported. Put text in quotes.")
        if isinstance(event, yaml.ScalarEvent):
            self.allowance.spend(1, len(event.value))
            value = _scalar(event)
        else:
            self.allowance.spend(1)
            check_depth(depth, line)
            value = []
            while not isinstance(child := next(self.events), yaml.CollectionEndEvent):
                value.append(self.build(child, depth + 1))
            if isinstance(event, yaml.MappingStartEvent):
                value = _record(value[::2], value[1::2], line)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def _count(self, value: Any, depth: int, line: int) -> None:
        """An alias costs what a copy would."""
        self.allowance.spend(1, len(value) if isinstance(value, str) else 0)
        if isinstance(value, list | dict):
            check_depth(depth, line)
            for item in [*value, *value.values()] if isinstance(value, dict) else value:
                self._count(item, depth + 1, line)


def _scalar(event: yaml.ScalarEvent) -> Any:
    if event.style or event.tag == "tag:yaml.org,2002:str":
        return event.value
    if event.value in ("", "~", "null"):
        return None
    return Bare(event.value) if _BARE.fullmatch(event.value) else event.value


def _record(keys: list[Any], values: list[Any], line: int) -> Record:
    if not all(isinstance(key, str) for key in keys):
        raise BadInput(f"line {line}: a key is not text. Put text that starts with {{ or [ in quotes.")
    record = Record(zip(keys, values, strict=True), line)
    merged = record.pop("<<", [])
    for defaults in merged if isinstance(merged, list) else [merged]:
        if not isinstance(defaults, dict):
            raise BadInput(f"line {line}: << takes a mapping.")
        record.update({key: value for key, value in defaults.items() if key not in record})
    return record

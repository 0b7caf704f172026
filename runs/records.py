"""What a rollout produces, as plain data. Workers and importers both hand these to `runs.store`."""

from dataclasses import dataclass, field
from typing import Any, Literal

from runs.errors import ErrorKind
from runs.usage import Role, Usage
from verifiers.verdict import Verdict

EventKind = Literal[
    "system",  # text: the system prompt
    "user",  # text: the message
    "assistant",  # text: the reply; data: stop, usage, reasoning
    "tool_call",  # text: the arguments as JSON; data: id, name
    "tool_result",  # text: the result; data: id, name, seconds, failed, and the data of a page
    "page",  # data: url, screenshot, box (the element acted on: x, y, width, height, each from 0 to 1)
    "grounder",  # text: what it chose; data: request, answer, usage
    "judge",  # text: its reasoning; data: usage
    "note",  # text: a wait, a retry or the like
    "error",  # text: the message; data: kind
]

Stop = Literal["done", "max_turns", "length", "refusal", "context", "error"]


@dataclass(frozen=True, slots=True)
class EventRecord:
    kind: EventKind
    text: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    turn: int = 0
    at: float = 0.0


@dataclass(frozen=True, slots=True)
class Ticket:
    """Names one attempt at one rollout."""

    run_id: int
    rollout_id: int
    version_id: int
    attempt: int


@dataclass(slots=True)
class Outcome:
    """How an attempt ended. Passing and erroring are independent."""

    verdict: Verdict | None = None
    evidence: dict[str, Any] = field(default_factory=dict)
    stop: Stop = "done"
    error: ErrorKind | Literal[""] = ""
    failure_mode: str = ""
    turns: int = 0
    usage: dict[Role, Usage] = field(default_factory=dict)
    seconds: float | None = None
    browser_seconds: float = 0.0

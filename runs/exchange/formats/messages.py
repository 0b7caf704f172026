"""Chat messages, as verifiers and Inspect both keep them, turned into events."""

import hashlib
import json
import re
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

from runs.errors import ErrorKind
from runs.exchange.documents import as_text, parse

_TOOL_FAILURE = re.compile(r"Error\b|Failed:")
_ERROR_KINDS: dict[ErrorKind, re.Pattern[str]] = {
    "timeout": re.compile("Timeout|timed out"),
    "provider": re.compile(
        r"Model\w{0,20}Error|(API\w{0,20}|RateLimit|InternalServer|BadRequest|Overloaded)Error"
    ),
    "browser": re.compile("Browser|Stagehand|Playwright"),
}


class Foreign(BaseModel):
    """Another tool's record. It has more fields than are read here, and gains some with each release."""

    model_config = ConfigDict(allow_inf_nan=False, protected_namespaces=(), defer_build=True)


def _flat_call(call: Any) -> Any:
    """A call is an object or its JSON text, with the name and arguments at the top or under `function`."""
    call = parse(call.encode()) if isinstance(call, str) else call
    match call:
        case {"function": dict(function)}:
            return call | function
        case {"function": name}:
            return call | {"name": name}
    return call


class Call(Foreign):
    id: str | None = None
    name: str
    arguments: Any = None


class Message(Foreign):
    id: Any = None
    role: str
    content: str | list[str | dict[str, Any]] | None = None
    reasoning_content: str | None = None
    tool_calls: list[Annotated[Call, BeforeValidator(_flat_call)]] | None = None
    tool_call_id: Any = None
    error: Any = None

    @property
    def parts(self) -> list[dict[str, Any]]:
        content = [self.content] if isinstance(self.content, str) else self.content or []
        return [{"text": part} if isinstance(part, str) else part for part in content]

    @property
    def text(self) -> str:
        """An image or the like is named, and not kept."""
        shown = (part for part in self.parts if part.get("type") != "reasoning")
        return "\n".join(as_text(part.get("text", f"[{as_text(part.get('type'))}]")) for part in shown)

    @property
    def reasoning(self) -> str:
        thoughts = [p.get("summary" if p.get("redacted") else "reasoning") for p in self.parts]
        return "\n".join(map(as_text, filter(None, [self.reasoning_content, *thoughts])))


def messages_of(value: str | Sequence[Message] | None, role: str) -> Sequence[Message]:
    """A base model's prompt and completion are plain text."""
    return [Message(role=role, content=value)] if isinstance(value, str) else value or []


def question_of(prompt: Sequence[Message]) -> str:
    """A system prompt is part of how a model was set up, and so no part of the task."""
    asked = [m for m in prompt if m.role not in ("system", "developer")] or prompt
    return "\n\n".join(message.text.strip() for message in asked)


def shown_with(prompt: Sequence[Message]) -> dict[str, Any]:
    """Images and the like are not kept, but one question about two pictures is two tasks."""
    parts = [part for message in prompt for part in message.parts if "text" not in part]
    checksum = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
    return {"info": {"attachments": checksum}} if parts else {}


def events_of(messages: Sequence[Message], replies: Mapping[str, dict[str, Any]] | None = None) -> list[Any]:
    """`replies` holds more data for assistant messages, by id. Each call is followed by its result."""
    groups: list[list[dict[str, Any]]] = []
    waiting: deque[list[dict[str, Any]]] = deque()
    by_id: dict[str, list[dict[str, Any]]] = {}
    for message in messages:
        if message.role == "tool":
            while waiting and len(waiting[0]) > 1:
                waiting.popleft()
            # A result that names no call answers the oldest one that is open.
            group = by_id.pop(as_text(message.tool_call_id), None) or (waiting[0] if waiting else None)
            if group is None:
                groups.append([_result(message, {})])
            else:
                group.append(_result(message, group[0]["data"]))
        elif message.role == "assistant":
            data = {"reasoning": message.reasoning} if message.reasoning else {}
            data |= (replies or {}).get(as_text(message.id), {})
            waiting = deque([_call(call)] for call in message.tool_calls or ())
            by_id = {call_id: group for group in waiting if (call_id := group[0]["data"]["id"])}
            groups += [[{"kind": "assistant", "text": message.text, "data": data}], *waiting]
        else:
            kind = "system" if message.role in ("system", "developer") else "user"
            groups.append([{"kind": kind, "text": message.text}])
    return [event for group in groups for event in group]


def error_of(message: str) -> dict[str, str]:
    kind = next((kind for kind, pattern in _ERROR_KINDS.items() if pattern.search(message)), "agent")
    return {"kind": kind, "message": message}


def task_name(suite: str, example: str) -> str:
    return f"{suite[:100]}-{example[:99]}" if example.isdecimal() else example[:200] or suite[:200]


def _call(call: Call) -> dict[str, Any]:
    return {"kind": "tool_call", "text": as_text(call.arguments), "data": {"id": call.id, "name": call.name}}


def _result(message: Message, call: dict[str, Any]) -> dict[str, Any]:
    error = message.error.get("message") if isinstance(message.error, dict) else message.error
    text = message.text or as_text(error)
    failed = bool(message.error or _TOOL_FAILURE.match(text))
    return {"kind": "tool_result", "text": text, "data": call | {"failed": failed}}

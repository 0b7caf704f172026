"""A baseline's side of a conversation, written as a generator."""

import json
from collections.abc import Generator, Sequence
from typing import Any

from runs.agents.protocol import Reply, ToolCall, ToolResult
from runs.usage import Usage

FREE = Usage(calls=1)

Step = tuple[str, dict[str, Any]]
Script = Generator[Step, str, str]
"""Yields a tool's name and arguments, is sent that tool's result, and returns its last words."""


class ScriptedChat:
    def __init__(self, script: Script) -> None:
        self._script = script
        self._calls = 0

    async def send(self, message: str | Sequence[ToolResult]) -> Reply:
        try:
            step = next(self._script) if isinstance(message, str) else self._script.send(message[0].text)
        except StopIteration as end:
            return Reply(end.value or "", usage=FREE)
        self._calls += 1
        name, arguments = step
        call = ToolCall(f"call_{self._calls}", name, json.dumps(arguments, ensure_ascii=False))
        return Reply("", [call], usage=FREE)

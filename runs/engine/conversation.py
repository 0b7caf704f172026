"""The loop between a model and its tools."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

from runs.agents.protocol import Tool, ToolCall, ToolResult
from runs.engine.attempt import Attempt
from runs.errors import RolloutError


@dataclass(frozen=True)
class ToolOutput:
    text: str
    """What the model is told."""
    failed: bool = False
    page: dict[str, Any] = field(default_factory=dict)
    """For the replay only: `url`, `screenshot`, `box`."""


class Toolbox(Protocol):
    @property
    def tools(self) -> Sequence[Tool]: ...

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolOutput:
        """The name and the required arguments are checked. Raise RolloutError only to end the rollout."""


@asynccontextmanager
async def on_the_clock(attempt: Attempt) -> AsyncIterator[None]:
    """Time the model's part of a rollout, and hold it to the run's timeout."""
    limit = attempt.options.timeout_seconds
    attempt.start_clock()
    try:
        async with asyncio.timeout(limit) as attempt.deadline:
            yield
    except TimeoutError:
        raise RolloutError("timeout", f"The rollout took longer than {limit:g} s.") from None
    finally:
        attempt.deadline = None
        attempt.stop_clock()


async def converse(
    attempt: Attempt, *, system: str = "", prompt: str | None = None, toolbox: Toolbox | None = None
) -> None:
    """Let the model work until a reply calls no tool. That reply becomes the evidence's `answer`."""
    outcome = attempt.outcome
    tools = toolbox.tools if toolbox else ()
    chat = attempt.model.chat(task=attempt.task, system=system, tools=tools, on_wait=attempt.on_wait)
    if shown := "\n\n".join(filter(None, [system, attempt.entrant.model.system_prompt])):
        attempt.emit("system", shown)
    prompt = attempt.task.prompt if prompt is None else prompt
    attempt.emit("user", prompt)

    message: str | list[ToolResult] = prompt
    async with on_the_clock(attempt):
        while outcome.turns < attempt.options.max_turns:
            await attempt.before_call()
            reply = await chat.send(message)
            outcome.turns += 1
            reasoning = {"reasoning": reply.reasoning} if reply.reasoning else {}
            attempt.spend("agent", reply.usage, "assistant", reply.text, stop=reply.stop, **reasoning)
            if not (toolbox and reply.tool_calls):
                outcome.stop = reply.stop
                outcome.evidence.update(reply.evidence, answer=reply.text)
                return
            cut_off = reply.stop == "length"
            message = [await _use_tool(attempt, toolbox, call, cut_off) for call in reply.tool_calls]
        outcome.stop = "max_turns"
        outcome.evidence["answer"] = ""


async def _use_tool(attempt: Attempt, toolbox: Toolbox, call: ToolCall, cut_off: bool) -> ToolResult:
    attempt.emit("tool_call", call.arguments, id=call.id, name=call.name)
    began = time.monotonic()
    try:
        arguments = _arguments(call, toolbox.tools)
    except ValueError as error:
        hint = " The reply was cut off at the token limit." if cut_off else ""
        output = ToolOutput(f"Error: {error}{hint}", failed=True)
    else:
        output = await toolbox.call(call.name, arguments)
    details = {"seconds": time.monotonic() - began, "failed": output.failed, **output.page}
    attempt.emit("tool_result", output.text, id=call.id, name=call.name, **details)
    return ToolResult(call, output.text)


def _arguments(call: ToolCall, tools: Sequence[Tool]) -> dict[str, Any]:
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        raise ValueError(f"there is no tool named {call.name!r}. Use {', '.join(t.name for t in tools)}.")
    try:
        arguments = json.loads(call.arguments or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise ValueError("the arguments are not a JSON object.")
    if missing := [name for name in tool.parameters.get("required", ()) if name not in arguments]:
        raise ValueError(f"{call.name} needs the argument {', '.join(missing)}.")
    return arguments

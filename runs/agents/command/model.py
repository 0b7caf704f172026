"""The app-eval agent protocol: a task in, a result out, by one process a task or by a server."""

import asyncio
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from runs.agents.command.process import AgentProcess
from runs.agents.command.results import is_result
from runs.agents.command.settings import CommandSettings
from runs.agents.protocol import Model, ModelSpec
from runs.errors import FatalError, RolloutError

Message = dict[str, Any]
Listener = Callable[[Message], None]
"""Told each object that the agent prints for a task, its result included."""

_SHUTDOWN_SECONDS = 2


def why_it_cannot_start(spec: ModelSpec) -> str:
    """Empty if the program and its folder are there."""
    settings = CommandSettings.model_validate(spec.params)
    folder, program = Path(settings.cwd or "."), spec.command[0] if spec.command else ""
    if not folder.is_dir():
        return f"{spec.name} runs in {folder}, which is not a folder."
    if not shutil.which(folder.absolute() / program if "/" in program else program):
        missing = f"{spec.name} needs the program {program!r}, which was not found or is not executable."
        return missing if "/" in program else f"{missing} Install it, or add its folder to PATH."
    return ""


class CommandModel(Model):
    """A server takes one task at a time, so there are as many servers as tasks that run at once."""

    def __init__(self, spec: ModelSpec, *, exit_code_counts: bool = False) -> None:
        super().__init__(spec)
        self.settings = CommandSettings.model_validate(spec.params)
        self._exit_code_counts = exit_code_counts
        self._idle: dict[AgentProcess, set[str]] = {}
        """Servers that wait for a task, with the ids that each has answered."""

    @property
    def has_server(self) -> bool:
        """Whether the next task finds a server that has booted."""
        return bool(self._idle)

    async def ask(self, task: Message, listen: Listener = lambda message: None) -> Message:
        """Return the agent's result for `task`, or raise RolloutError. The caller sets the deadline."""
        process, answered = self._idle.popitem() if self._idle else (await self._start(), set())
        try:
            if self.settings.server:
                result = await _next_result(process, task, answered, listen)
                self._idle[process] = answered
                return result
            result = await _last_result(process, task, listen)
            if self._exit_code_counts and await process.exit_code():
                raise await _no_result(process)
        except BaseException as error:
            # A server that failed a task may be stuck or out of step, so it is never used again.
            await process.end()
            if not isinstance(error, RolloutError) and process.stderr:
                listen({"event": "note", "text": f"The end of the agent's stderr: {process.stderr}"})
            if isinstance(error, RolloutError) and answered and process.left_input_unread:
                # It broke between two tasks, and never saw this one.
                return await self.ask(task, listen)
            raise
        await process.end()
        return result

    async def aclose(self) -> None:
        servers, self._idle = self._idle, {}
        await asyncio.gather(*(server.end(patience=_SHUTDOWN_SECONDS) for server in servers))

    async def _start(self) -> AgentProcess:
        if reason := why_it_cannot_start(self.spec):
            raise FatalError("agent", reason)
        process = AgentProcess(self.spec.command, self.settings)
        try:
            await process.start()
        except BaseException:
            await process.end()
            raise
        return process


async def _next_result(server: AgentProcess, task: Message, answered: set[str], listen: Listener) -> Message:
    server.send(task, end="\n")
    while (message := await server.next_object()) is not None:
        if not is_result(message):
            listen(message)
        elif (given := str(message["id"])) == str(task["id"]):
            answered.add(given)
            listen(message)
            return message
        # A second reply to an earlier task is no fault of this one.
        elif given not in answered:
            raise _wrong_id(given, task)
    raise await _no_result(server)


async def _last_result(process: AgentProcess, task: Message, listen: Listener) -> Message:
    process.send(task)
    process.close_input()
    result = stray_id = None
    while (message := await process.next_object()) is not None:
        if is_result(message) and str(message["id"]) != str(task["id"]):
            stray_id = str(message["id"])
            continue
        listen(message)
        result = message if is_result(message) else result
    if result is None:
        raise await _no_result(process) if stray_id is None else _wrong_id(stray_id, task)
    return result


def _wrong_id(given: str, task: Message) -> RolloutError:
    return RolloutError("agent", f"The agent answered with the id {given[:200]!r}, not {task['id']!r}.")


async def _no_result(process: AgentProcess) -> RolloutError:
    if code := await process.exit_code():
        return RolloutError("agent", f"Process exited with code {code}. stderr: {process.stderr}")
    expected = 'Expected one line such as {"id": …, "response": …, "success": true}'
    return RolloutError("agent", f"No JSON result found in output. {expected}.")

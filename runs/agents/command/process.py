"""One running agent: text to its stdin, JSON objects from its stdout, and a sure end."""

import asyncio
import json
import os
import re
import select
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from runs.agents.command.settings import CommandSettings
from runs.errors import RolloutError

MAX_BYTES = 32 * 2**20
"""Of stdout, for one task."""
MAX_OBJECTS = 100_000
_CHUNK = 2**16
_STDERR_KEPT = 8192
_STDERR_SHOWN = 500
_END_SECONDS = 10
_KEEPER = Path(__file__).with_name("keeper.py")
_OBJECT_LINE = re.compile(rb"^[ \t\r]*+\{.*", re.MULTILINE)


class AgentProcess:
    def __init__(self, command: Sequence[str], settings: CommandSettings) -> None:
        self._command, self._settings = command, settings
        self._secrets: list[str] = []
        self._partial = bytearray()
        self._lines: deque[bytes] = deque()
        self._stderr = b""
        self._bytes = self._objects = 0
        self._process: asyncio.subprocess.Process | None = None
        self._stdin: asyncio.WriteTransport | None = None
        self._descriptors: dict[str, int] = {}
        self.left_input_unread = False
        """Known once it has ended."""

    async def start(self) -> None:
        """Call `end` afterwards, even if this raises."""
        loop = asyncio.get_running_loop()
        # We keep the reading end of its stdin too, to tell whether it died before or after reading a task.
        self._descriptors["stdin"], write_end = os.pipe()
        pipe = os.fdopen(write_end, "wb", buffering=0)
        self._stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, pipe)
        lifeline, self._descriptors["lifeline"] = os.pipe()
        try:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", str(_KEEPER), str(lifeline), *self._command),
                stdin=self._descriptors["stdin"],
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                pass_fds=[lifeline],
                cwd=self._settings.cwd,
                env=self._settings.environment(),
                start_new_session=True,
            )
        except OSError as error:
            raise RolloutError("agent", f"Cannot start {self._command[0]}: {error}") from None
        finally:
            os.close(lifeline)
        assert self._process.stdout
        assert self._process.stderr
        self._stdout = self._process.stdout
        self._draining = asyncio.create_task(self._drain(self._process.stderr))

    def send(self, task: dict[str, Any], end: str = "") -> None:
        """Begin a task. This never blocks, even on an agent that does not read."""
        self._bytes = self._objects = 0
        self._partial.clear()
        # A remote browser's address carries the key to it, and a client that cannot connect prints it.
        key = urlsplit(str(task.get("cdp_url", ""))).query
        self._secrets = [*self._settings.secrets(), *filter(None, [key])]
        if self._stdin:
            self._stdin.write((json.dumps(task) + end).encode())

    def close_input(self) -> None:
        if self._stdin:
            self._stdin.close()

    async def next_object(self) -> dict[str, Any] | None:
        """The next line of stdout that is a JSON object, or None at its end. Other lines are log noise."""
        while self._lines or await self._read_lines():
            self._objects += 1
            if self._objects > MAX_OBJECTS:
                raise RolloutError("agent", f"The agent printed over {MAX_OBJECTS:,} lines of JSON.")
            with suppress(ValueError, RecursionError):
                return json.loads(self._redacted(self._lines.popleft()))
        return None

    async def _read_lines(self) -> bool:
        while not self._lines:
            chunk = await self._stdout.read(_CHUNK)
            if not (chunk or self._partial):
                return False
            self._bytes += len(chunk)
            if self._bytes > MAX_BYTES:
                raise RolloutError("agent", f"The agent printed over {MAX_BYTES // 2**20} MB for one task.")
            finished, newline, rest = (chunk or b"\n").rpartition(b"\n")
            if newline:
                self._lines += _OBJECT_LINE.findall(bytes(self._partial) + finished)
                self._partial.clear()
            self._partial += rest
        return True

    async def _drain(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(_CHUNK):
            self._stderr = (self._stderr + chunk)[-_STDERR_KEPT:]

    def _redacted(self, output: bytes) -> str:
        text = output.decode(errors="replace")
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text

    @property
    def stderr(self) -> str:
        """Its end, where the cause of a crash is."""
        return self._redacted(self._stderr)[-_STDERR_SHOWN:]

    async def exit_code(self) -> int:
        """Ask once stdout has ended."""
        assert self._process
        await asyncio.shield(self._draining)
        return await self._process.wait()

    async def end(self, *, patience: float = 0) -> None:
        """End it, and all that it started. With `patience`, it first has that long to leave by itself."""
        try:
            if patience:
                self.close_input()
                await self._wait(patience)
        finally:
            self._let_go()
        await self._wait(_END_SECONDS)

    def _let_go(self) -> None:
        if (stdin := self._descriptors.get("stdin")) is not None:
            waiting = select.poll()
            waiting.register(stdin, select.POLLIN)
            self.left_input_unread = any(events & select.POLLIN for _, events in waiting.poll(0))
        if self._stdin and (self._stdin.get_write_buffer_size() or not self._stdin.is_closing()):
            self._stdin.abort()
        while self._descriptors:
            os.close(self._descriptors.popitem()[1])

    async def _wait(self, seconds: float) -> None:
        if self._process is None:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                # A process counts as ended only when its pipes have been read to their end.
                while await self._stdout.read(_CHUNK):
                    pass
                await self.exit_code()

"""The worker's side of `tasks_app.evals.child`."""

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, Error

import tasks_app
from runs.browser.session import Session
from runs.engine.resources import Resources
from runs.errors import ErrorKind, RolloutError
from tasks_app.evals import child
from tasks_app.evals.perform import Job
from tasks_app.evals.stagehand import Send

MAX_MESSAGE_BYTES = 5_000_000


def error_kind(module: str) -> ErrorKind:
    """For an exception that left an eval, by the module of its class."""
    return "browser" if module.startswith("playwright") else "agent"


class Endpoints:
    """Each browser's socket for other Playwright clients. A browser can be bound only once."""

    def __init__(self) -> None:
        self._bound: dict[Browser, str] = {}
        self._binding = asyncio.Lock()

    async def of(self, browser: Browser) -> str:
        async with self._binding:
            if browser not in self._bound:
                self._bound[browser] = (await browser.bind("evalsite"))["endpoint"]
                browser.on("disconnected", self._forget)
            return self._bound[browser]

    def _forget(self, browser: Browser) -> None:
        self._bound.pop(browser, None)

    async def aclose(self) -> None:
        for browser in list(self._bound):
            with suppress(Error):
                await browser.unbind()


async def perform_apart(job: Job, session: Session, send: Send, resources: Resources) -> dict[str, Any]:
    assert session.context.browser
    order = {
        "endpoint": await resources.shared(Endpoints, Endpoints).of(session.context.browser),
        "page": child.identity(session.page),
        "info": job.info.model_dump(),
        "expected": job.expected,
        "path": str(job.path),
    }
    paths = [os.environ.get("PYTHONPATH"), str(Path(tasks_app.__file__).parents[1])]
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-u", "-m", child.__name__),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths))},
        limit=MAX_MESSAGE_BYTES,
        start_new_session=True,
    )
    try:
        return await _serve(process, order, send)
    finally:
        # The whole group: Playwright's driver, and whatever the eval started.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await asyncio.shield(process.communicate())


async def _serve(process: asyncio.subprocess.Process, reply: dict[str, Any], send: Send) -> dict[str, Any]:
    assert process.stdin
    assert process.stdout
    while True:
        process.stdin.write(json.dumps(reply).encode() + b"\n")
        try:
            line = await process.stdout.readline()
        except ValueError:
            raise RolloutError(
                "agent", f"The eval's result is over {MAX_MESSAGE_BYTES // 10**6} MB."
            ) from None
        if not line.endswith(b"\n"):
            raise RolloutError(
                "agent", f"The eval's process ended early, with status {await process.wait()}."
            )
        method, arguments = json.loads(line)
        if method == "end":
            return arguments
        if method == "raised":
            raise RolloutError(error_kind(arguments["module"]), arguments["message"])
        reply = await send(method, arguments)

"""The process in which a user's eval runs, so that it can block, exit or crash and harm no other rollout.

It reads its job from stdin and joins the worker's Playwright connection, so the eval has a real page.
Then it writes one JSON line for each Stagehand call, and reads one in reply.
"""

import asyncio
import faulthandler
import json
import os
import sys
from pathlib import Path
from typing import Any

from playwright.async_api import Page, async_playwright

from tasks_app.evals.loader import EvalInfo
from tasks_app.evals.perform import Job, perform
from tasks_app.evals.source import explain

ORPHAN_SECONDS = 120


def identity(page: Page) -> str:
    """The same on every client of one Playwright server. No public name has that property."""
    return page._impl_obj._guid


class Worker:
    """The other end. It takes over stdin and stdout, so that the eval's `print` cannot get in the way."""

    def __init__(self) -> None:
        self._in = os.fdopen(os.dup(0), "rb")
        self._out = os.fdopen(os.dup(1), "w")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._turn = asyncio.Lock()

    def read(self) -> dict[str, Any]:
        if not (line := self._in.readline()):
            os._exit(1)
        return json.loads(line)

    def write(self, method: str, arguments: dict[str, Any]) -> None:
        print(json.dumps([method, arguments]), file=self._out, flush=True)

    async def ask(self, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
        async with self._turn:
            self.write(method, arguments)
            return await asyncio.to_thread(self.read)


async def main() -> None:
    worker = Worker()
    order = worker.read()
    job = Job(EvalInfo(**order["info"]), order["expected"], Path(order["path"]))
    # The worker kills this process. If the worker itself was killed, this timer does.
    faulthandler.dump_traceback_later(job.info.timeout + ORPHAN_SECONDS, exit=True)
    sys.path.append(str(job.path.parent))
    playwright = await async_playwright().start()
    browser = await playwright.chromium.connect(order["endpoint"])
    pages = (page for context in browser.contexts for page in context.pages)
    page = next(page for page in pages if identity(page) == order["page"])

    async def send(method: str, arguments: dict[str, Any]) -> dict[str, Any]:
        # An eval that gives up on a call must not take that call's reply for the next one's.
        reply = await asyncio.shield(worker.ask(method, arguments))
        # A round trip, after which Playwright has told this process of new tabs and addresses.
        await page.context.cookies()
        return reply

    await worker.ask("begin", {})
    try:
        ending = "end", await perform(job, page, send)
    except BaseException as error:
        ending = "raised", {"message": explain(error, job.path), "module": type(error).__module__}
    await worker.ask(*ending)


if __name__ == "__main__":
    asyncio.run(main())

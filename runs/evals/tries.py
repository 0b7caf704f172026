"""Playing an eval: a fresh browser for each try, a deadline, and another try only after an error."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.async_api import Error

from runs.browser.bounds import BLANK
from runs.browser.driving import show_last_page
from runs.browser.session import Session, open_session
from runs.engine.attempt import Attempt
from runs.errors import FatalError, RolloutError
from runs.evals.calls import Calls, OutOfTurns
from tasks_app.evals.stagehand import Send

START_SECONDS = 90
LOAD_SECONDS = 20


@dataclass(frozen=True)
class Script:
    perform: Callable[[Session, Send], Awaitable[dict[str, Any]]]
    """Gives the evidence. It sends `begin` as the eval's own code starts, and `ready` after its setup."""
    start_url: str
    hosts: Sequence[str] = ()
    timeout: float = float("inf")
    retries: int = 0


async def play_script(attempt: Attempt, script: Script) -> None:
    attempt.emit("user", attempt.task.prompt)
    for retry in range(1, script.retries + 2):
        try:
            await _Try(attempt, script).play()
            return
        except RolloutError as error:
            if isinstance(error, FatalError) or retry > script.retries:
                raise
            attempt.outcome.seconds = None
            attempt.emit("note", f"Retry {retry} of {script.retries}, after an error: {error}", retry=retry)


class _Try:
    def __init__(self, attempt: Attempt, script: Script) -> None:
        self.attempt = attempt
        self.script = script
        self.limit = min(script.timeout, attempt.options.timeout_seconds)
        self.deadline = asyncio.timeout(None)
        self.seconds_before = attempt.seconds if attempt.outcome.turns else 0.0
        self.browser_seconds_before = attempt.outcome.browser_seconds

    async def play(self) -> None:
        attempt, script = self.attempt, self.script
        async with open_session(attempt, start_url=script.start_url or BLANK, hosts=script.hosts) as session:
            try:
                evidence = await self._perform(session)
            finally:
                if attempt.outcome.turns:
                    attempt.stop_clock()
            attempt.outcome.evidence.update(evidence)
            await show_last_page(attempt, session)

    async def _perform(self, session: Session) -> dict[str, Any]:
        calls = Calls(self.attempt, session)

        async def send(method: str, arguments: dict[str, Any]) -> dict[str, Any]:
            if method == "begin":
                self._allow(self.limit)
            elif method == "ready":
                await self._start_clock(session)
            else:
                return await calls.send(method, arguments)
            return {}

        try:
            async with self.deadline:
                self._allow(START_SECONDS)
                return await self.script.perform(session, send)
        except TimeoutError:
            raise RolloutError("timeout", f"The eval took longer than {self.limit:g} s.") from None
        except RolloutError as error:
            if error.kind == "browser" and (refusals := session.watch.refusals):
                raise RolloutError(
                    "browser", f"{error} ({refusals[0]}: add it to the eval's hosts)"
                ) from None
            raise
        except OutOfTurns:
            self.attempt.outcome.stop = "max_turns"
            return {"failure": f"It needed more than {self.attempt.options.max_turns} Stagehand calls."}

    def _allow(self, seconds: float) -> None:
        self.deadline.reschedule(asyncio.get_running_loop().time() + seconds)

    async def _start_clock(self, session: Session) -> None:
        attempt = self.attempt
        # A quiet network does not mean that every frame has its document. The load event does.
        with suppress(Error):
            await session.page.wait_for_load_state("load", timeout=LOAD_SECONDS * 1000)
        if session.page.url != self.script.start_url:
            await session.settle()
            attempt.emit("page", **await session.snapshot())
        # Earlier tries count in the rollout's time. Setting up, in any try, does not.
        attempt.start_clock()
        attempt.waited -= self.seconds_before
        attempt.outcome.browser_seconds = self.browser_seconds_before

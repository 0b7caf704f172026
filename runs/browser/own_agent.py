"""A command agent drives a browser of its own, while we look on and take the screenshots."""

import asyncio
from contextlib import suppress

from runs.agents.command.rollout import hand_over
from runs.browser.session import Session
from runs.engine.attempt import Attempt
from runs.errors import RolloutError

GLANCE_SECONDS = 1.0
MAX_SCREENSHOTS = 300


async def drive(attempt: Attempt, session: Session) -> None:
    camera = _Camera(attempt, session)
    watching = asyncio.create_task(camera.watch())
    addresses = {"start_url": attempt.task.info["start_url"], "cdp_url": session.cdp_url}
    try:
        await hand_over(attempt, after_action=camera.wanted.set, redact=session.redact, **addresses)
    finally:
        watching.cancel()
        await asyncio.wait([watching])
        # That was our own looking. The agent's time in the browser is known only to the agent.
        attempt.outcome.browser_seconds = 0.0


class _Camera:
    def __init__(self, attempt: Attempt, session: Session) -> None:
        self.attempt, self.session = attempt, session
        self.wanted = asyncio.Event()
        self.last = attempt.events[-1].data if attempt.events else {}
        self.taken = 0

    async def watch(self) -> None:
        """Look after each action that the agent reports, and at intervals, since it may report none."""
        while self.taken < MAX_SCREENSHOTS:
            with suppress(TimeoutError):
                async with asyncio.timeout(GLANCE_SECONDS):
                    await self.wanted.wait()
            self.wanted.clear()
            await self.glance()

    async def glance(self) -> None:
        # The agent may be closing or replacing this very tab. Reading the cart will report a dead browser.
        with suppress(RolloutError):
            page = await self.session.snapshot()
            if page["screenshot"] and page != self.last:
                self.last, self.taken = page, self.taken + 1
                self.attempt.emit("page", **page)

"""What a rollout is lent, wherever its browser runs."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

from playwright.async_api import BrowserContext, Playwright, async_playwright

from runs.browser.guard import Guard
from runs.browser.link import Link

log = logging.getLogger(__name__)

START_SECONDS = 90
CLOSE_SECONDS = 15
WIDTH, HEIGHT = 1280, 800


@dataclass
class Seat:
    context: BrowserContext
    guard: Guard
    link: Link | None
    """None where the user's own agent drives the browser."""
    cdp_url: str
    retire: Callable[[], None] = lambda: None
    """Call it when the browser misbehaved, so that no later rollout gets it."""
    solves_captchas: bool = False
    may_minimise: bool = False
    """Nobody looks at its window."""


async def start_playwright(stack: AsyncExitStack) -> Playwright:
    # Otherwise Playwright is sent a copy of every CDP message of Stagehand's service worker.
    os.environ["PLAYWRIGHT_DISABLE_SERVICE_WORKER_NETWORK"] = "1"
    playwright = await async_playwright().start()
    stack.push_async_callback(close_quietly, playwright.stop)
    return playwright


async def close_quietly(close: Callable[[], Awaitable[object]]) -> None:
    """Closing must end, outlast a cancellation, and not hide why the rollout ended."""

    async def bounded() -> None:
        try:
            async with asyncio.timeout(CLOSE_SECONDS):
                await close()
        except Exception:
            log.debug("Could not finish %s", close, exc_info=True)

    await asyncio.shield(bounded())

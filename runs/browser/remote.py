"""A Browserbase session for each rollout."""

import asyncio
import os
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, TypeVar

from browserbase import APIError, APIStatusError, AsyncBrowserbase, omit
from browserbase.types import SessionCreateResponse
from playwright.async_api import Playwright
from stagehand import browserbase as stagehand_browsers
from stagehand.extension_assets import build_extension_archive

from runs.agents.protocol import OnWait
from runs.browser.bounds import Bounds
from runs.browser.errors import first_line
from runs.browser.guard import Guard
from runs.browser.link import Link
from runs.browser.placement import KEY_VAR, PROJECT_VAR, proxy_settings
from runs.browser.pool import Sites
from runs.browser.relay import SiteRelay
from runs.browser.seat import HEIGHT, START_SECONDS, WIDTH, Seat, close_quietly, start_playwright
from runs.engine.attempt import Attempt
from runs.errors import FatalError, RolloutError

T = TypeVar("T")

SESSION_PAGE = "https://www.browserbase.com/sessions/{id}"
CALL_SECONDS = 30
LONGEST_PAUSE = 60
"""The plans count creations by the minute."""
PATIENCE_SECONDS = 300.0
SERVER_ERROR_TRIES = 3
SPARE_SECONDS = 180
"""A session's life beyond the rollout's timeout: for setting up, and for reading the cart."""
MOST_SESSIONS = 1000


class Browserbase:
    def __init__(self, sites: Sites) -> None:
        self._key = os.environ.get(KEY_VAR, "").strip()
        if not self._key:
            raise FatalError("browser", f"Browserbase needs a key. Set {KEY_VAR} where the worker runs.")
        self._project = os.environ.get(PROJECT_VAR, "").strip()
        self._sites = sites
        self._client = AsyncBrowserbase(api_key=self._key, max_retries=0, timeout=CALL_SECONDS)
        self._stack = AsyncExitStack()
        self._stack.push_async_callback(self._client.close)
        self._starting: asyncio.Task[None] | None = None
        self._releases: set[asyncio.Task[None]] = set()

    _playwright: Playwright
    _relay: SiteRelay
    _slots: asyncio.Semaphore
    _extension: str

    @asynccontextmanager
    async def seat(self, attempt: Attempt, bounds: Bounds, *, stagehand: bool) -> AsyncIterator[Seat]:
        if self._starting is None or (self._starting.done() and self._starting.exception()):
            self._starting = asyncio.create_task(self._start(attempt.on_wait))
        await asyncio.shield(self._starting)
        if self._slots.locked():
            attempt.emit("note", "Waiting for a session: the Browserbase plan's are all in use.")
        async with self._slots, AsyncExitStack() as stack:
            session = await self._call(lambda: self._create(stack, attempt), attempt.on_wait)
            attempt.emit("note", "Browserbase session", link=SESSION_PAGE.format(id=session.id))
            try:
                async with asyncio.timeout(START_SECONDS):
                    seat = await self._connect(stack, session, bounds, stagehand=stagehand)
            except Exception as error:
                # The address to connect to holds a key.
                reason = first_line(error).replace(session.connect_url, "the session")
                message = f"Could not connect to Browserbase: {self._without_key(reason)}"
                raise RolloutError("browser", message) from None
            yield seat

    async def aclose(self) -> None:
        await asyncio.gather(*self._releases, *filter(None, [self._starting]), return_exceptions=True)
        await self._stack.aclose()

    async def _start(self, on_wait: OnWait) -> None:
        archive = ("stagehand-extension.zip", await asyncio.to_thread(build_extension_archive))
        self._extension = (await self._call(lambda: self._client.extensions.create(file=archive), on_wait)).id
        self._stack.push_async_callback(close_quietly, self._delete_extension)
        self._slots = asyncio.Semaphore(await self._plan_concurrency())
        self._relay = SiteRelay(await self._sites.port())
        self._stack.push_async_callback(self._relay.aclose)
        self._playwright = await start_playwright(self._stack)

    async def _plan_concurrency(self) -> int:
        # Without the figure, 429s still hold us to the plan, as they must when workers share it.
        with suppress(APIError):
            for project in await self._client.projects.list():
                if self._project in ("", project.id):
                    return project.concurrency or MOST_SESSIONS
        return MOST_SESSIONS

    async def _create(self, stack: AsyncExitStack, attempt: Attempt) -> SessionCreateResponse:
        creating = asyncio.create_task(
            self._client.sessions.create(
                project_id=self._project or omit,
                extension_id=self._extension,
                proxies=proxy_settings(attempt.options, attempt.task),
                browser_settings={"viewport": {"width": WIDTH, "height": HEIGHT}},
                # These two end the session of a worker that was killed before it could release it.
                keep_alive=False,
                api_timeout=min(int(attempt.options.timeout_seconds) + SPARE_SECONDS, 21_600),
                user_metadata={"evalsite_run": str(attempt.ticket.run_id)},
            )
        )
        # A rollout that is cancelled now has still made a session.
        stack.push_async_callback(self._release, creating)
        return await asyncio.shield(creating)

    async def _release(self, creating: Awaitable[SessionCreateResponse]) -> None:
        async def release() -> None:
            with suppress(APIError):
                session = await creating
                client = self._client.with_options(max_retries=2, timeout=CALL_SECONDS / 3)
                async with asyncio.timeout(CALL_SECONDS):
                    await client.sessions.update(session.id, status="REQUEST_RELEASE")

        releasing = asyncio.create_task(release())
        self._releases.add(releasing)
        releasing.add_done_callback(self._releases.discard)
        with suppress(TimeoutError):
            await asyncio.shield(releasing)

    async def _connect(
        self, stack: AsyncExitStack, session: SessionCreateResponse, bounds: Bounds, *, stagehand: bool
    ) -> Seat:
        browser = await self._playwright.chromium.connect_over_cdp(session.connect_url)
        stack.push_async_callback(close_quietly, browser.close)
        guard = Guard(await browser.new_browser_cdp_session(), self._relay if bounds.is_bundled else None)
        await guard.start()
        link = None
        if stagehand:
            api = str(self._client.base_url)
            link = Link(
                await stagehand_browsers.connect(api_key=self._key, base_url=api, session_id=session.id)
            )
            stack.push_async_callback(close_quietly, link.aclose)
            await link.start()
        # The default context is the one that has the session's proxy and its extension.
        return Seat(browser.contexts[0], guard, link, session.connect_url, solves_captchas=True)

    async def _delete_extension(self) -> None:
        await self._client.extensions.delete(self._extension, extra_headers={"Content-Type": omit})

    async def _call(self, request: Callable[[], Awaitable[T]], on_wait: OnWait) -> T:
        """Wait out the plan's limits, for a bounded time, and say so in the replay."""
        waited, tries = 0.0, 0
        while True:
            tries += 1
            try:
                return await request()
            except APIError as error:
                status = error.status_code if isinstance(error, APIStatusError) else 0
                said = self._without_key(f"Browserbase answered {status}: {_message(error)}")
                if not status:
                    said = "Browserbase could not be reached."
                if status == 401:
                    raise FatalError("browser", f"Browserbase refused the key in {KEY_VAR}.") from None
                if status in (402, 403):
                    hint = """If the plan has no proxies, pass -a '{"proxies": false}'."""
                    raise FatalError("browser", f"{said} {hint}") from None
                pause = min(_retry_after(error) or 2**tries * random.uniform(0.25, 0.5), LONGEST_PAUSE)
                passing = status == 429 or (not 400 <= status < 500 and tries < SERVER_ERROR_TRIES)
                if not passing or waited + pause > PATIENCE_SECONDS:
                    raise RolloutError("browser", said) from None
            on_wait(pause, said)
            waited += pause
            await asyncio.sleep(pause)

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[redacted]")[:500]


def _message(error: APIError) -> Any:
    return error.body.get("message", error.message) if isinstance(error.body, dict) else error.message


def _retry_after(error: APIError) -> int:
    header = error.response.headers.get("retry-after", "") if isinstance(error, APIStatusError) else ""
    return int(header[:9]) if header.isdecimal() else 0

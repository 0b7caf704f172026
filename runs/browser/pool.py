"""One warm Chromium for a worker, and a fresh context in it for each rollout."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from runs.browser import local
from runs.browser.bounds import Bounds
from runs.browser.gateway import Gateway
from runs.browser.seat import HEIGHT, START_SECONDS, WIDTH, Seat, close_quietly
from tasks_app.sites.server import SiteServer

ROLLOUTS_PER_BROWSER = 100
"""Chromium's memory grows with use."""


class Sites:
    """The bundled sites' server, started on first use."""

    def __init__(self) -> None:
        self._server = SiteServer()
        self._starting: asyncio.Task[object] | None = None

    async def port(self) -> int:
        self._starting = self._starting or asyncio.create_task(self._server.start())
        await asyncio.shield(self._starting)
        return self._server.port

    async def aclose(self) -> None:
        if self._starting:
            await self._starting
            await self._server.aclose()


class WarmBrowser:
    def __init__(self, sites_port: int) -> None:
        self.served = 0
        self.serving = 0
        self.retired = False
        self._stack = AsyncExitStack()
        # A task of its own, since the rollout that asked first may be cancelled while others wait.
        self._starting = asyncio.create_task(self._start(sites_port))

    async def ready(self) -> Seat:
        return await asyncio.shield(self._starting)

    def retire(self) -> None:
        self.retired = True

    async def aclose(self) -> None:
        await asyncio.gather(self._starting, return_exceptions=True)
        await self._stack.aclose()

    async def _start(self, sites_port: int) -> Seat:
        try:
            seat = await local.launch(self._stack, sites_port=sites_port, stagehand=True)
        except Exception:
            self.retire()
            raise
        seat.context.on("close", lambda _: self.retire())
        return replace(seat, retire=self.retire, may_minimise=sys.platform == "linux")


class Pool:
    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        self._browsers: list[WarmBrowser] = []
        self._closing: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def seat(self, bounds: Bounds, *, own_browser: bool = False) -> AsyncIterator[Seat]:
        async with AsyncExitStack() as stack:
            port = await self._sites.port()
            proxy = (
                local.NOWHERE if bounds.is_bundled else await stack.enter_async_context(Gateway(bounds.named))
            )
            if own_browser:
                yield await local.launch(stack, sites_port=port, proxy=proxy, stagehand=False)
                return
            browser = self._take(port)
            stack.callback(self._give_back, browser)
            home = await browser.ready()
            try:
                async with asyncio.timeout(START_SECONDS):
                    assert home.context.browser
                    context = await home.context.browser.new_context(
                        viewport={"width": WIDTH, "height": HEIGHT},
                        proxy={"server": proxy, "bypass": local.BUNDLED},
                        accept_downloads=False,
                        # A service worker could load a page without the guard's seeing it.
                        service_workers="allow" if bounds.is_bundled else "block",
                    )
            except BaseException:
                browser.retire()
                raise
            stack.push_async_callback(close_quietly, context.close)
            yield replace(home, context=context)

    async def aclose(self) -> None:
        await asyncio.gather(*self._closing, *(browser.aclose() for browser in self._browsers))

    def _take(self, sites_port: int) -> WarmBrowser:
        if not self._browsers or self._browsers[-1].retired:
            self._browsers.append(WarmBrowser(sites_port))
            self._close_idle()
        browser = self._browsers[-1]
        browser.serving += 1
        browser.served += 1
        if browser.served >= ROLLOUTS_PER_BROWSER:
            browser.retire()
        return browser

    def _give_back(self, browser: WarmBrowser) -> None:
        browser.serving -= 1
        self._close_idle()

    def _close_idle(self) -> None:
        for browser in [each for each in self._browsers if each.retired and not each.serving]:
            self._browsers.remove(browser)
            closing = asyncio.create_task(browser.aclose())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

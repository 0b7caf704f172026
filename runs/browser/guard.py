"""Holds every page load in a browser to its rollout's bounds.

It intercepts on the browser's own CDP session. Playwright's routes do not see redirects, and a
session on each tab would be too late for a pop-up's first request.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import CDPSession, Error

from runs.browser.bounds import BLANK, Bounds, is_checkout

Relay = Callable[[dict[str, Any]], Awaitable[dict[str, Any] | None]]
"""Given a CDP request, returns the fields of its response, or None to leave it to the network."""


@dataclass
class Watch:
    """What one rollout's tabs have asked for."""

    bounds: Bounds
    tabs: dict[str, float] = field(default_factory=dict)
    """When each was opened, by its CDP target id."""
    opened: list[str] = field(default_factory=list)
    """Every page's address, redirects included."""
    refusals: list[str] = field(default_factory=list)


class Guard:
    def __init__(self, cdp: CDPSession, relay: Relay | None = None) -> None:
        self._cdp = cdp
        self._relay = relay
        self._watches: dict[str, Watch] = {}
        self._tabs: dict[str, Watch] = {}
        self._deciding: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        self._cdp.on("Target.targetCreated", self._on_tab)
        self._cdp.on("Target.targetDestroyed", lambda event: self._forget(event["targetId"]))
        self._cdp.on("Fetch.requestPaused", self._on_request)
        await self._cdp.send("Target.setDiscoverTargets", {"discover": True, "filter": [{"type": "page"}]})
        patterns = [{"resourceType": "Document"}] + [{"urlPattern": "http://*.test/*"}] * bool(self._relay)
        await self._cdp.send("Fetch.enable", {"patterns": patterns})

    @contextmanager
    def watching(self, first_tab: dict[str, Any], bounds: Bounds) -> Iterator[Watch]:
        """Guard the context that `first_tab`, a CDP TargetInfo, is in."""
        context = first_tab["browserContextId"]
        watch = self._watches[context] = Watch(bounds)
        self._on_tab({"targetInfo": first_tab})
        try:
            yield watch
        finally:
            del self._watches[context]

    def _on_tab(self, event: dict[str, Any]) -> None:
        info = event["targetInfo"]
        if watch := self._watches.get(info.get("browserContextId")):
            tab = info["targetId"]
            self._tabs[tab] = watch
            watch.tabs[tab] = time.monotonic()

    def _forget(self, tab: str) -> None:
        if watch := self._tabs.pop(tab, None):
            del watch.tabs[tab]

    def _on_request(self, event: dict[str, Any]) -> None:
        task = asyncio.create_task(self._decide(event))
        self._deciding.add(task)
        task.add_done_callback(self._deciding.discard)

    async def _decide(self, event: dict[str, Any]) -> None:
        request, frame = {"requestId": event["requestId"]}, event.get("frameId", "")
        # An error means that the tab or the browser went away while its request was held.
        with suppress(Error):
            if event["resourceType"] == "Document" and not self._admits(frame, event["request"]["url"]):
                # Aborting leaves the tab on the page that it was on, with no error page.
                await self._cdp.send("Fetch.failRequest", {**request, "errorReason": "Aborted"})
                await self._close_if_empty(frame)
            elif self._relay and (response := await self._relay(event["request"])):
                await self._cdp.send("Fetch.fulfillRequest", {**request, **response})
            else:
                await self._cdp.send("Fetch.continueRequest", request)

    async def _close_if_empty(self, tab: str) -> None:
        if (watch := self._tabs.get(tab)) and tab != next(iter(watch.tabs)):
            found = await self._cdp.send("Target.getTargetInfo", {"targetId": tab})
            if found["targetInfo"]["url"] in ("", BLANK):
                await self._cdp.send("Target.closeTarget", {"targetId": tab})

    def _admits(self, frame: str, url: str) -> bool:
        # A tab's main frame has the tab's id. Any other frame is the site's own choice of content.
        watch = self._tabs.get(frame)
        if watch is None:
            return not is_checkout(url)
        if refusal := watch.bounds.refusal(url):
            watch.refusals.append(refusal)
            return False
        watch.opened.append(url)
        return True

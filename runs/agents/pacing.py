"""When the next request to a provider may go: after its 429s, and within the rate that was set for it."""

import asyncio
import logging
import os
import random
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from django.conf import settings

from runs.agents.protocol import OnWait
from runs.agents.registry import API_PROVIDERS
from tasks_app.errors import BadInput

if TYPE_CHECKING:
    from limits import RateLimitItem
    from limits.strategies import RateLimiter

log = logging.getLogger(__name__)


def rate_limits() -> "dict[str, RateLimitItem]":
    """EVALSITE_RATE_LIMITS, by provider."""
    found = {}
    for entry in filter(str.strip, os.environ.get("EVALSITE_RATE_LIMITS", "").split(",")):
        from limits import parse_many

        provider, _, rate = entry.strip().partition("=")
        try:
            (limit,) = parse_many(rate)
        except ValueError:
            limit = None
        if provider not in API_PROVIDERS or limit is None or limit.amount < 1:
            raise BadInput(f"EVALSITE_RATE_LIMITS has {entry!r}. Write anthropic=50/minute,openai=10/second.")
        found[provider] = limit
    return found


class RateLimit:
    """A moving window of requests: in Redis where there is one, so that every worker counts in it."""

    def __init__(self, name: str, limit: "RateLimitItem") -> None:
        from limits.storage import MemoryStorage, storage_from_string
        from limits.strategies import MovingWindowRateLimiter

        self._name = name
        self._limit = limit
        self._local = self._shared = MovingWindowRateLimiter(MemoryStorage())
        if settings.REDIS_URL:
            url = settings.REDIS_URL.replace("unix://", "redis+unix://", 1)
            self._shared = MovingWindowRateLimiter(storage_from_string(url, socket_timeout=2))
        self._queue_end = 0.0

    async def take(self, on_wait: OnWait, reason: str) -> None:
        # Waiting calls line up one interval apart, or they would all wake for each free place.
        interval = self._limit.get_expiry() / self._limit.amount
        wait = 0.0 if self._queue_end > time.monotonic() else await asyncio.to_thread(self._try)
        while wait is not None:
            now = time.monotonic()
            self._queue_end = max(now + wait, self._queue_end + interval)
            seconds = self._queue_end - now
            on_wait(seconds, f"{reason} is limited to {self._limit}")
            await asyncio.sleep(seconds)
            wait = await asyncio.to_thread(self._try)

    def _try(self) -> float | None:
        """None once a place is taken, else the seconds until one comes free."""
        try:
            return self._try_in(self._shared)
        except self._shared.storage.base_exceptions:
            log.warning("Redis did not answer, so this worker keeps the rate limit by itself")
            return self._try_in(self._local)

    def _try_in(self, window: "RateLimiter") -> float | None:
        if window.hit(self._limit, self._name):
            return None
        return max(0.01, window.get_window_stats(self._limit, self._name).reset_time - time.time())


@dataclass
class Pace:
    provider: str
    limit: RateLimit | None
    paused_until: float = 0.0

    def pause(self, seconds: float) -> None:
        self.paused_until = max(self.paused_until, time.monotonic() + seconds)

    async def wait_for_turn(self, on_wait: OnWait) -> None:
        if (left := self.paused_until - time.monotonic()) > 0:
            seconds = spread(left)
            on_wait(seconds, f"{self.provider} asked for fewer requests")
            await asyncio.sleep(seconds)
        if self.limit:
            await self.limit.take(on_wait, self.provider)


_paces: WeakValueDictionary[str, Pace] = WeakValueDictionary()


def pace_of(provider: str, url: str) -> Pace:
    """The one pace that this process's models at that URL share."""
    name = f"{provider} {url}"
    if (pace := _paces.get(name)) is None:
        limit = rate_limits().get(provider)
        pace = _paces[name] = Pace(provider, RateLimit(name, limit) if limit else None)
    return pace


def spread(seconds: float) -> float:
    """A little longer, so that calls that were refused together do not return together."""
    return seconds * random.uniform(1, 1.25)

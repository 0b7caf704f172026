"""Reading JSON from someone else's store without being a nuisance."""

import json
import time
from contextlib import suppress
from typing import Any, Self

import httpx
from django.utils.http import parse_http_date_safe
from protego import Protego

from tasks_app.errors import BadInput

USER_AGENT = "evalsite (reads the catalogue to write shopping tasks)"
PAUSE_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 30
REPLY_SECONDS = 30
MAX_REPLY_BYTES = 32 << 20
MAX_ROBOTS_BYTES = 500 << 10
TRIES = 4
MAX_REDIRECTS = 5


class NotOffered(BadInput):
    """The store does not have this document, or asks robots not to read it."""


class PoliteClient:
    """One request at a time, with pauses, as robots.txt allows and only within the store's domain."""

    def __init__(self, url: str) -> None:
        self._home = httpx.URL(url)
        self._client = httpx.Client(headers={"User-Agent": USER_AGENT}, timeout=REPLY_SECONDS)
        self._robots: dict[httpx.URL, Protego] = {}
        self._pause = PAUSE_SECONDS
        self._last_reply = float("-inf")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._client.close()

    def read_json(self, path: str) -> Any:
        url = self._home.join(path)
        try:
            return json.loads(self._follow(url, obey_robots=True))
        except (ValueError, RecursionError):
            raise NotOffered(f"{url} did not answer in JSON.") from None

    def _follow(self, url: httpx.URL, *, obey_robots: bool) -> bytes:
        for _ in range(MAX_REDIRECTS):
            if obey_robots and not self._rules(url).can_fetch(str(url), USER_AGENT):
                raise NotOffered(f"The robots.txt of {url.host} does not allow reading {url.path}.")
            reply, body = self._retry(url)
            if reply.is_success:
                return body
            if reply.next_request is None:
                problem = NotOffered if reply.is_client_error else BadInput
                raise problem(f"{url} answered HTTP {reply.status_code}.")
            target = reply.next_request.url
            domain = self._home.host.removeprefix("www.")
            if not f".{target.host}".endswith(f".{domain}") or target.port not in (None, self._home.port):
                raise NotOffered(f"{url} leads to another site, {target.netloc.decode()}.")
            url = target
        raise BadInput(f"{url} redirects too many times.")

    def _rules(self, url: httpx.URL) -> Protego:
        address = url.join("/robots.txt")
        if address not in self._robots:
            body = b""
            # RFC 9309: a missing file allows everything, and a failing server allows nothing.
            with suppress(NotOffered):
                body = self._follow(address, obey_robots=False)
            rules = self._robots[address] = Protego.parse(
                body[:MAX_ROBOTS_BYTES].decode("utf-8-sig", "replace")
            )
            self._pause = max(self._pause, rules.crawl_delay(USER_AGENT) or 0)
        return self._robots[address]

    def _retry(self, url: httpx.URL) -> tuple[httpx.Response, bytes]:
        wait = self._pause
        for attempt in range(1, TRIES + 1):
            if wait > LONGEST_WAIT_SECONDS:
                raise BadInput(f"{url.host} asks for a wait of {wait:,.0f} seconds, which is too long.")
            time.sleep(max(0, self._last_reply + wait - time.monotonic()))
            reply, body = self._get(url)
            if reply.status_code != 429 and not reply.is_server_error:
                return reply, body
            wait = max(self._pause, _retry_after(reply) or PAUSE_SECONDS * 2**attempt)
        raise BadInput(f"{url} answered HTTP {reply.status_code}, {TRIES} times.")

    def _get(self, url: httpx.URL) -> tuple[httpx.Response, bytes]:
        body, deadline = bytearray(), time.monotonic() + REPLY_SECONDS
        try:
            with self._client.stream("GET", url) as reply:
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise BadInput(f"The reply from {url} is over {MAX_REPLY_BYTES >> 20} MB.")
                    if time.monotonic() > deadline:
                        raise BadInput(f"The reply from {url} took over {REPLY_SECONDS} seconds.")
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise BadInput(f"Could not read {url}: {error or type(error).__name__}") from None
        self._last_reply = time.monotonic()
        return reply, bytes(body)


def _retry_after(reply: httpx.Response) -> float:
    value = reply.headers.get("Retry-After", "")
    if date := parse_http_date_safe(value):
        return date - time.time()
    try:
        return float(value)
    except ValueError:
        return 0

"""Reading the cart from inside the rollout's own browser, so that its cookies and proxy apply."""

import asyncio
import json
import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from playwright.async_api import Error, Request

from runs.browser import walls
from runs.browser.errors import first_line
from runs.browser.session import Session
from runs.browser.tabs import Tab
from runs.errors import RolloutError
from verifiers.cart.snapshot import STOREFRONT_QUERY, read_cart

READ_SECONDS = 45.0
RESPOND_SECONDS = 10.0
CART_ID = re.compile(r"gid://shopify/Cart/[\w-]+(?:\?key=\w+)?")
STOREFRONT_PATH = re.compile(r"/api/[\w-]+/graphql(\.json)?$")
STOREFRONT_TOKEN = "x-shopify-storefront-access-token"
CHANGES_CART = re.compile(r"/cart/((add|change|update|clear)(\.js(on)?)?/?$|\d+:\d+)", re.IGNORECASE)
SECRETS = re.compile(
    r"""(gid:(?:\\?/){2}shopify\\?/Cart\\?/|gid%3A%2F%2Fshopify%2FCart%2F|/cart/c/|/checkouts/(?:cn?/)?"""
    r"""|\btoken\\?"\s*:\s*\\?"|[?&](?:key|cart_token)=)[\w%?=-]+""",
    re.IGNORECASE,
)

FETCH = """fetch(%s, %s).then(async (reply) =>
  ({status: reply.status, headers: Object.fromEntries(reply.headers), text: await reply.text()}))"""
ROOT = "window.Shopify?.routes?.root ?? '/'"
STORED = "JSON.stringify([Object.values(localStorage), Object.values(sessionStorage)])"


def redact(text: str) -> str:
    """A cart's token opens it, and the buyer's details, to anyone."""
    return SECRETS.sub(r"\1[redacted]", text)


def changes_cart(url: str) -> bool:
    return bool(CHANGES_CART.search(unquote(urlsplit(url).path)))


class CartReader:
    """Made before the first page loads, since a headless store shows its API only by using it."""

    def __init__(self, *, headless: bool) -> None:
        self._headless = headless
        self._storefront: Request | None = None
        self._cart_id = ""
        self._home = ""
        self._root = "/"

    def on_request(self, request: Request) -> None:
        if request.method == "POST" and STOREFRONT_PATH.search(urlsplit(request.url).path):
            self._storefront = request
            if found := CART_ID.search((request.post_data_buffer or b"").decode(errors="replace")):
                self._cart_id = found[0]

    async def note_home(self, session: Session) -> None:
        """Remember where the store put us: the cart belongs to that origin and that locale."""
        self._home = session.page.url
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(RESPOND_SECONDS):
                self._root = str(await (await session.tabs.front()).evaluate(ROOT))

    async def read(self, session: Session) -> dict[str, Any]:
        """The normalised cart. One that cannot be read is an error, never an empty cart."""
        try:
            async with asyncio.timeout(READ_SECONDS):
                if await self._is_in_store(session):
                    await session.tabs.settle(session.watch.tabs)
                else:
                    # The model left the tab hung, crashed or elsewhere. A new one has the same cookies.
                    await (await session.context.new_page()).goto(self._home, wait_until="domcontentloaded")
                return await self._read_in(session, await session.tabs.front())
        except (Error, TimeoutError, ValueError) as error:
            raise RolloutError(
                "browser", f"The cart could not be read: {redact(first_line(error))}"
            ) from None

    async def _is_in_store(self, session: Session) -> bool:
        try:
            async with asyncio.timeout(RESPOND_SECONDS):
                tab = await session.tabs.front()
                return not session.tabs.crashed and await tab.evaluate("location.origin") == _origin(
                    self._home
                )
        except (Error, TimeoutError):
            return False

    async def _read_in(self, session: Session, tab: Tab) -> dict[str, Any]:
        if not self._headless:
            try:
                url = f"{_origin(self._home)}/{self._root.strip('/')}".rstrip("/") + "/cart.js"
                return await _fetch_cart(tab, url, {"cache": "no-store"})
            except ValueError:
                if self._storefront is None:
                    raise
        if self._storefront is None:
            raise ValueError("the store's pages never called the Storefront API.")
        body = {"query": STOREFRONT_QUERY, "variables": {"id": await self._find_cart_id(session, tab)}}
        headers = {"content-type": "application/json"}
        if token := self._storefront.headers.get(STOREFRONT_TOKEN):
            headers[STOREFRONT_TOKEN] = token
        request = {"method": "POST", "headers": headers, "body": json.dumps(body)}
        return await _fetch_cart(tab, self._storefront.url, request)

    async def _find_cart_id(self, session: Session, tab: Tab) -> str:
        cookies = {cookie["name"]: unquote(cookie["value"]) for cookie in await session.context.cookies()}
        if found := CART_ID.search(" ".join([*cookies.values(), await tab.evaluate(STORED)])):
            return found[0]
        if self._cart_id:
            return self._cart_id
        # Hydrogen keeps only the last part of the id.
        if token := cookies.get("cart"):
            return f"gid://shopify/Cart/{token}"
        raise ValueError("the store has left no cart id in this browser.")


async def _fetch_cart(tab: Tab, url: str, request: dict[str, Any]) -> dict[str, Any]:
    reply = await tab.evaluate(FETCH % (json.dumps(url), json.dumps(request)))
    path = urlsplit(url).path
    if wall := walls.wall(url=url, status=reply["status"], headers=reply["headers"], title=""):
        raise RolloutError("blocked", f"The store answered {path} with {wall}.")
    if reply["status"] != 200:
        raise ValueError(f"{path} answered HTTP {reply['status']}.")
    try:
        raw = json.loads(reply["text"])
    except (ValueError, RecursionError):
        raise ValueError(f"{path} did not answer in JSON.") from None
    return read_cart(raw)


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"

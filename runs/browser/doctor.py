"""Checks of the browser stack that need no model. They go the same way as a rollout does."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from django.core.files.storage import default_storage
from playwright.async_api import Route

from runs import screenshots
from runs.agents.naming import resolve
from runs.browser.cart_snapshot import CartReader
from runs.browser.errors import first_line
from runs.browser.session import Session, open_session
from runs.engine.attempt import Attempt
from runs.engine.resources import Resources
from runs.options import RunOptions
from runs.plan import Entrant
from runs.records import Ticket
from tasks_app.sites.hosts import SHOPS
from tasks_app.spec import TaskSpec

CHECK_SECONDS = 90
NO_RUN = 0
HOME = "http://practice.test/doctor/home"
PAGES = {
    "home": """<!doctype html><title>Home</title><output></output>
        <script>say = (text) => document.querySelector("output").textContent = text
          onmessage = (event) => say(event.data)</script>
        <a href="second">Next</a> <a href="second" target="_blank">New tab</a>
        <button onclick="say('pressed')">Press</button>
        <button onclick="say(`confirmed: ${confirm('Sure?')}`)">Ask</button>
        <input type="file" onchange="this.files[0].text().then(say)">
        <iframe src="http://other.test/doctor/frame"></iframe>""",
    "second": "<!doctype html><title>Second</title><h1>Second</h1>",
    "frame": """<!doctype html><button onclick="parent.postMessage('framed', '*')">Inside</button>""",
}
PLANT = "() => { document.cookie = 'doctor=1; max-age=600'; localStorage.doctor = 1 }"
FIND = "[document.cookie, localStorage.length]"


@dataclass(frozen=True)
class Finding:
    name: str
    problem: str
    """Empty where the check passed."""
    seconds: float


async def examine(browser: Literal["local", "browserbase"]) -> AsyncIterator[Finding]:
    resources = Resources()
    try:
        for checks in (CHECKS, CHECKS_IN_THE_NEXT_BROWSER):
            began = time.monotonic()
            try:
                async with _session(resources, browser) as session:
                    if checks is CHECKS:
                        yield Finding("browser starts", "", time.monotonic() - began)
                    for name, check in checks.items():
                        yield await _finding(name, check, session)
            except Exception as error:
                yield Finding("browser starts", first_line(error), time.monotonic() - began)
                return
    finally:
        await resources.aclose()
        _remove_screenshots()


async def _finding(name: str, check: Callable[[Session], Awaitable[None]], session: Session) -> Finding:
    began, problem = time.monotonic(), ""
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            await session.goto(HOME)
            await check(session)
    except Exception as error:
        problem = first_line(error)
    return Finding(name, problem, time.monotonic() - began)


@asynccontextmanager
async def _session(resources: Resources, browser: Literal["local", "browserbase"]) -> AsyncIterator[Session]:
    lexical = resolve("baseline/lexical")
    attempt = Attempt(
        ticket=Ticket(NO_RUN, 0, 0, 0),
        task=TaskSpec("doctor", "browse", "", {}),
        trial=1,
        entrant=Entrant(lexical, {"grounder": lexical}),
        options=RunOptions(browser=browser, proxies=False, timeout_seconds=300),
        resources=resources,
        on_event=lambda *_: None,
    )

    async def serve(route: Route) -> None:
        await route.fulfill(body=PAGES[route.request.url.rpartition("/")[2]], content_type="text/html")

    async with open_session(
        attempt, start_url="http://practice.test/", hosts=[f"{SHOPS[0]}.test"]
    ) as session:
        await session.context.route("**/doctor/*", serve)
        yield session


def _expect(found: Any, wanted: Any) -> None:
    if found != wanted:
        raise AssertionError(f"expected {wanted!r}, found {found!r}")


async def _said(session: Session) -> str:
    output = session.page.locator("output:not(:empty)")
    return await output.inner_text(timeout=10_000)


async def navigation(session: Session) -> None:
    await session.page.get_by_text("Next").click()
    await session.settle()
    _expect(await session.page.title(), "Second")
    await session.page.go_back()
    _expect(session.page.url, HOME)


async def cookies(session: Session) -> None:
    await session.page.evaluate(PLANT)
    await session.page.reload()
    _expect(await session.page.evaluate(FIND), ["doctor=1", 1])


async def stagehand_attaches(session: Session) -> None:
    found = await session.observe('the "Press" button')
    _expect([action.description for action in found], ["button: Press"])


async def second_connection(session: Session) -> None:
    """What Stagehand does over its connection shows on ours, and a shop's cart can be read there."""
    await session.act('click the "Press" button')
    _expect(await _said(session), "pressed")
    await session.goto(f"http://{SHOPS[0]}.test/")
    reader = CartReader(headless=False)
    await reader.note_home(session)
    _expect((await reader.read(session))["item_count"], 0)


async def frames(session: Session) -> None:
    await session.act('click the "Inside" button')
    _expect(await _said(session), "framed")


async def tabs(session: Session) -> None:
    await session.act('click the "New tab" link')
    _expect((len(session.context.pages), await session.page.title()), (2, "Second"))
    await session.page.close()
    _expect(await session.page.title(), "Home")


async def dialogs(session: Session) -> None:
    session.page.once("dialog", lambda dialog: dialog.accept())
    await session.act('click the "Ask" button')
    _expect(await _said(session), "confirmed: true")


async def uploads(session: Session) -> None:
    await session.page.set_input_files(
        "input", {"name": "a.txt", "mimeType": "text/plain", "buffer": b"sent"}
    )
    _expect(await _said(session), "sent")


async def screenshot(session: Session) -> None:
    name = (await session.look())["screenshot"]
    _expect(name and screenshots.read(NO_RUN, name)[:3], b"\xff\xd8\xff")


async def guard(session: Session) -> None:
    await session.page.evaluate("location = 'http://other.test/'")
    await session.settle()
    _expect((session.page.url, len(session.watch.refusals)), (HOME, 1))


async def isolation(session: Session) -> None:
    """Nothing is left of what `cookies` stored."""
    _expect(await session.page.evaluate(FIND), ["", 0])


def _remove_screenshots() -> None:
    folder = screenshots.folder(NO_RUN)
    with suppress(FileNotFoundError):
        for name in default_storage.listdir(folder)[1]:
            default_storage.delete(f"{folder}/{name}")


CHECKS = {
    "navigation": navigation,
    "cookies": cookies,
    "Stagehand attaches": stagehand_attaches,
    "second CDP connection": second_connection,
    "frames": frames,
    "tabs": tabs,
    "dialogs": dialogs,
    "uploads": uploads,
    "screenshots": screenshot,
    "navigation guard": guard,
}
CHECKS_IN_THE_NEXT_BROWSER = {"isolation": isolation}

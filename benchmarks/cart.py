"""What a cart rollout costs in CPU, against a fresh Stagehand browser and against plain Playwright.

    python -m benchmarks.cart [--tasks N] [--rounds N] [--one-item]

Each side follows the same stored solutions on the bundled shops, with a JPEG a step, and must end with a
cart that passes. CPU is that of this process and all below it, starting and closing the browser included.
Linux only.
"""

import argparse
import asyncio
import ctypes
import os
import re
import statistics
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

import django
import psutil

if __name__ == "__main__":
    home = tempfile.TemporaryDirectory()
    os.environ.update(DJANGO_SETTINGS_MODULE="evalsite.settings", EVALSITE_HOME=home.name)
    django.setup()

from playwright.async_api import Page, Request, async_playwright
from stagehand import Stagehand, local_browser

from runs.agents.baselines import lexical
from runs.agents.baselines.tree import read_question
from runs.agents.naming import resolve
from runs.browser import local
from runs.browser.chromium import find_chromium
from runs.browser.link import as_question, as_result
from runs.browser.seat import HEIGHT, WIDTH
from runs.engine.attempt import Attempt
from runs.engine.resources import Resources
from runs.engine.rollout import run_rollout
from runs.options import RunOptions
from runs.plan import Entrant
from runs.records import Ticket
from tasks_app.carts.bundled import tasks as bundled_tasks
from tasks_app.sites.server import SiteServer
from tasks_app.spec import TaskSpec
from verifiers import registry
from verifiers.cart.snapshot import read_cart

PR_SET_CHILD_SUBREAPER = 36
READ_CART = "fetch(Shopify.routes.root + 'cart.js').then((reply) => reply.json())"
STEP = re.compile(
    r'(?P<verb>\w+)(?: Enter in| "(?P<value>.*?)" (?:into|from))? the "(?P<name>.*?)" (?P<role>\w+)'
)

Play = Callable[[TaskSpec], Awaitable[bool]]


@asynccontextmanager
async def evalsite(sites_port: int) -> AsyncIterator[Play]:
    resources = Resources()
    entrant = Entrant(resolve("baseline/reference"), {"grounder": resolve("baseline/lexical")})

    async def play(task: TaskSpec) -> bool:
        attempt = Attempt(Ticket(1, 1, 1, 1), task, 1, entrant, RunOptions(), resources, lambda *_: None)
        await run_rollout(attempt)
        return bool(attempt.outcome.verdict and attempt.outcome.verdict.passed)

    try:
        yield play
    finally:
        await resources.aclose()


@asynccontextmanager
async def fresh_stagehand(sites_port: int) -> AsyncIterator[Play]:
    """Stagehand's own launcher and defaults. Its only extra flags find the shops and keep it offline."""
    offline = [f"--host-resolver-rules=MAP *.test 127.0.0.1:{sites_port},MAP * ~NOTFOUND,EXCLUDE 127.0.0.1"]

    async def ground(request: Any) -> Any:
        return as_result(lexical.act(read_question(as_question(request))))

    async def play(task: TaskSpec) -> bool:
        browser = await local_browser.launch(headless=True, executable_path=find_chromium(), args=offline)
        try:
            stagehand = await Stagehand.create(browser=browser, model=ground, logging={"level": "off"})
            (page, *_) = await browser.context.pages()
            await page.goto(task.info["start_url"])
            await page.screenshot(type="jpeg", quality=60)
            for step in task.solution:
                await stagehand.act(step["arguments"]["instruction"], page=page)
                # Stagehand misses requests that are already in flight. Sleeping takes no CPU.
                await asyncio.sleep(1)
                await page.screenshot(type="jpeg", quality=60)
            cart = await page.evaluate(READ_CART)
            await stagehand.close()
        finally:
            await browser.close()
        return passes(task, cart)

    yield play


@asynccontextmanager
async def plain_playwright(sites_port: int) -> AsyncIterator[Play]:
    """The floor: a warm browser with our lean flags, and no Stagehand, grounder or guard."""
    lean = [flag for flag in local.flags(port=0, sites_port=sites_port) if "remote-" not in flag]

    async def play(task: TaskSpec) -> bool:
        context = await browser.new_context(viewport={"width": WIDTH, "height": HEIGHT})
        page = await context.new_page()
        in_flight: set[Request] = set()
        page.on("request", lambda request: in_flight.add(request))
        page.on("requestfinished", lambda request: in_flight.discard(request))
        page.on("requestfailed", lambda request: in_flight.discard(request))
        await page.goto(task.info["start_url"])
        for step in [None, *task.solution]:
            if step:
                await by_role(page, step["arguments"]["instruction"])
            await asyncio.sleep(0.1)
            while in_flight:
                await asyncio.sleep(0.05)
            await page.screenshot(type="jpeg", quality=60)
        cart = await page.evaluate(READ_CART)
        await context.close()
        return passes(task, cart)

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=find_chromium(), args=lean)
        yield play
        await browser.close()


async def by_role(page: Page, instruction: str) -> None:
    step = STEP.fullmatch(instruction)
    assert step, instruction
    role = "combobox" if step["role"] == "dropdown" else step["role"]
    element = page.get_by_role(role, name=step["name"], exact=True).first
    if step["verb"] == "type":
        await element.fill(step["value"])
    elif step["verb"] == "press":
        await element.press("Enter")
    elif step["verb"] == "select" and await element.count():
        await element.select_option(step["value"])
    elif step["verb"] == "select":
        await page.get_by_role("button", name=step["name"]).first.click()
        await page.get_by_role("option", name=step["value"], exact=True).click()
    elif await element.count():
        await element.click()


def first_item(task: TaskSpec) -> TaskSpec:
    """A shorter task, which any cart that is not empty passes. Starting a browser weighs more in it."""
    adds = (
        place for place, step in enumerate(task.solution, 1) if '"Add to ' in step["arguments"]["instruction"]
    )
    return replace(task, solution=task.solution[: next(adds)], verifier={"type": "cart"})


def passes(task: TaskSpec, cart: Any) -> bool:
    return registry.load(task.verifier).verify({"cart": read_cart(cart)}).passed


def cpu_seconds() -> float:
    """A process that has ended counts through its parent, or as a zombie of ours if it had none."""
    total, me = 0.0, psutil.Process()
    for process in [me, *me.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


SIDES = {"evalsite": evalsite, "fresh Stagehand": fresh_stagehand, "plain Playwright": plain_playwright}


async def measure(tasks: list[TaskSpec], rounds: int) -> dict[str, list[float]]:
    """Each side's CPU seconds a rollout, in each round."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    server = SiteServer()
    await server.start()
    costs: dict[str, list[float]] = {name: [] for name in SIDES}
    for _ in range(rounds):
        for name, side in SIDES.items():
            before = cpu_seconds()
            async with side(server.port) as play:
                for task in tasks:
                    if not await play(task):
                        raise SystemExit(f"{name} failed {task.name}, so its cost would mean nothing.")
            costs[name].append((cpu_seconds() - before) / len(tasks))
            print(f"{name}: {costs[name][-1]:.2f}", file=sys.stderr)
    await server.aclose()
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tasks", type=int, default=20, help="spread evenly over the bundled ones")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--one-item", action="store_true", help="stop each solution at its first add")
    options = parser.parse_args()
    every = bundled_tasks()
    tasks = [every[place * len(every) // options.tasks] for place in range(options.tasks)]
    if options.one_item:
        tasks = list(map(first_item, tasks))
    costs = asyncio.run(measure(tasks, options.rounds))
    cpu = {name: statistics.median(rounds) for name, rounds in costs.items()}

    steps = statistics.mean(len(task.solution) for task in tasks)
    print(f"{len(tasks)} rollouts of {steps:.1f} steps on average, median of {options.rounds} round(s)\n")
    for name, seconds in cpu.items():
        print(f"{name:18}{seconds:6.2f} CPU s a rollout")
    print(f"\nfresh Stagehand / evalsite   {cpu['fresh Stagehand'] / cpu['evalsite']:.2f}  (target: ≥ 2.5)")
    print(f"evalsite / plain Playwright  {cpu['evalsite'] / cpu['plain Playwright']:.2f}  (target: ≤ 1.3)")


if __name__ == "__main__":
    main()

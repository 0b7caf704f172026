"""Browser tests share one event loop and one warm Chromium, as a worker's rollouts do."""

import asyncio

import pytest

from runs.agents.naming import resolve
from runs.browser import gateway
from runs.engine.attempt import Attempt
from runs.engine.resources import Resources
from runs.engine.rollout import run_rollout
from runs.options import RunOptions
from runs.plan import Entrant
from runs.records import Ticket
from tasks_app.spec import TaskSpec
from tests.fakes.site import FakeSite


@pytest.fixture(scope="module")
def worker():
    resources = Resources()
    with asyncio.Runner() as runner:
        yield runner, resources
        runner.run(resources.aclose())


@pytest.fixture
def run(worker):
    return lambda coroutine: worker[0].run(asyncio.wait_for(coroutine, 180))


@pytest.fixture(autouse=True)
def dialled(monkeypatch):
    """The hosts that the gateway was asked for. Only loopback ones resolve, so no test leaves the machine."""
    hosts = []

    async def resolve_to_loopback(host, port):
        hosts.append(host)
        return ["127.0.0.1"] if host == "127.0.0.1" or host.endswith(("localhost", ".example")) else []

    monkeypatch.setattr(gateway, "resolve", resolve_to_loopback)
    return hosts


@pytest.fixture
def make_attempt(worker):
    def make(task=None, *, model=None, grounder=None, resources=None, **options):
        entrant = Entrant(
            model or resolve("baseline/reference"), {"grounder": grounder or resolve("baseline/lexical")}
        )
        return Attempt(
            ticket=Ticket(1, 1, 1, 1),
            task=task or TaskSpec("task", "browse", "Look around.", {}),
            trial=1,
            entrant=entrant,
            options=RunOptions(**options),
            resources=resources or worker[1],
            on_event=lambda *_: None,
        )

    return make


@pytest.fixture
def serve():
    sites = []

    def start(pages):
        sites.append(FakeSite(pages))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def use_tools(run, make_attempt):
    """Open a session, call `(tool, argument…)` steps, and give back each step's output."""
    from runs.browser.session import open_session
    from runs.browser.tools import TOOLS, BrowserTools

    names = {tool.name: tool.parameters["required"] for tool in TOOLS}

    async def play(start_url, steps, attempt, hosts):
        async with open_session(attempt, start_url=start_url, hosts=hosts) as session:
            toolbox = BrowserTools(session)
            return [
                await toolbox.call(tool, dict(zip(names[tool], rest, strict=True))) for tool, *rest in steps
            ]

    return lambda url, *steps, attempt=None, hosts=(): run(play(url, steps, attempt or make_attempt(), hosts))


@pytest.fixture
def play(run, make_attempt):
    """Run a whole rollout of a task, and give back its attempt."""

    def play(task, **settings):
        attempt = make_attempt(task, **settings)
        run(run_rollout(attempt))
        return attempt

    return play

from datetime import timedelta

import pytest
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from runs import screenshots, store
from runs.browser.chromium import find_chromium
from runs.engine import leases
from runs.models import Rollout, Run, Worker
from runs.records import EventRecord, Outcome, Ticket
from verifiers.verdict import Check, Verdict

PATIENCE_MS = 60_000
PIXEL = bytes.fromhex("47494638396101000100800000000000ffffff2c00000000010001000002024401003b")


@pytest.fixture
def page(dashboard, monkeypatch):
    """Signed in to a real server. The test fails if the page logs an error or leaves the server."""
    from playwright.sync_api import expect, sync_playwright

    # Playwright keeps an event loop running in this thread, which Django mistakes for async code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    expect.set_options(timeout=PATIENCE_MS)
    problems = []
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_chromium()) as browser,
    ):
        page = browser.new_page(base_url=dashboard.url, viewport={"width": 1360, "height": 800})
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda log: log.type in ("error", "warning") and problems.append(log.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("request", lambda sent: sent.url.startswith(dashboard.url) or problems.append(sent.url))
        page.goto(dashboard.link)
        yield page
    assert problems == []


class Stage:
    """Plays a worker's part, so that a test decides when each event happens."""

    def __init__(self, run):
        self.run = run
        self.worker = leases.register()
        # It has no heartbeat, so its lease is made to outlast the test.
        Worker.objects.filter(name=self.worker).update(seen_at=timezone.now() + timedelta(hours=1))
        Run.objects.filter(pk=run.pk).update(owner=self.worker)

    @transaction.atomic
    def start(self):
        rollout = self.run.rollouts.filter(state="queued").earliest("pk")
        revision = store.next_revision(self.run.pk)
        changes = {
            "state": "running",
            "worker": self.worker,
            "attempt": F("attempt") + 1,
            "revision": revision,
        }
        Rollout.objects.filter(pk=rollout.pk).update(**changes)
        return Ticket(self.run.pk, rollout.pk, rollout.version_id, rollout.attempt + 1)

    @transaction.atomic
    def emit(self, ticket, *events):
        store.add_events([(ticket, event) for event in events], self._revisions())

    def act(self, ticket, *turns, instruction="click {}", **page):
        def events(turn):
            usage = {"calls": 1, "input": 1200, "output": 30, "cost": 0.002, "seconds": 1.5}
            arguments = f'{{"instruction": "{instruction.format(turn)}"}}'
            yield EventRecord("assistant", "", {"usage": usage}, turn)
            yield EventRecord("tool_call", arguments, {"name": "act"}, turn)
            yield EventRecord("tool_result", "Success", {"name": "act", **page}, turn)

        self.emit(ticket, *(event for turn in turns for event in events(turn)))

    @transaction.atomic
    def finish(self, ticket, passed=True, **fields):
        verdict = Verdict.all_of([Check("Size L is in the cart", passed, "" if passed else "It is M.")])
        store.add_outcomes([(ticket, Outcome(verdict, **fields))], self._revisions())
        Run.objects.filter(pk=self.run.pk).update(done=F("done") + 1)
        Run.objects.filter(pk=self.run.pk, done=F("total")).update(status="finished")

    def page(self):
        """The data of a page, with a stored screenshot. Browsers go by an image's content, not its name."""
        box = {"x": 0.25, "y": 0.5, "width": 0.1, "height": 0.05}
        return {"url": "http://shop.test/", "screenshot": screenshots.store(self.run.pk, PIXEL), "box": box}

    def _revisions(self):
        return {self.run.pk: store.next_revision(self.run.pk)}


@pytest.fixture
def stage(make_run):
    """`stage(n)` is a live run with n queued rollouts of one task."""
    return lambda trials=1, **others: Stage(make_run({"compatible/small": ["Q" * trials], **others}))

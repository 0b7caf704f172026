"""Verdicts on stored evidence."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db.models import QuerySet

from runs.engine.attempt import Attempt
from runs.engine.resources import Resources
from runs.engine.rollout import add_verdict
from runs.errors import FatalError
from runs.models import Entry, Evidence, Rollout
from runs.options import RunOptions
from runs.plan import Entrant
from runs.records import Outcome, Ticket
from tasks_app.spec import TaskSpec

JUDGES_AT_ONCE = 8


class Scorer:
    """Gives stored rollouts to the function that scores live ones."""

    def __init__(self, entries: QuerySet[Entry], runner: asyncio.Runner) -> None:
        self.runner = runner
        self.resources = Resources()
        self.entries: dict[int, tuple[Entrant, RunOptions]] = {
            entry.pk: (entry.entrant, RunOptions(**entry.run.options))
            for entry in entries.select_related("run")
        }
        self.fatal = ""

    def score(self, work: Sequence[tuple[Rollout, TaskSpec]]) -> list[tuple[Rollout, Attempt]]:
        stored = Evidence.objects.filter(pk__in=[rollout.pk for rollout, _ in work])
        evidence = dict(stored.values_list("pk", "data"))
        pairs = [(r, self._attempt(r, task, evidence[r.pk])) for r, task in work if r.pk in evidence]
        done = self.runner.run(self._score_all([attempt for _, attempt in pairs]))
        return [pair for pair, is_done in zip(pairs, done, strict=True) if is_done]

    def _attempt(self, rollout: Rollout, task: TaskSpec, evidence: dict[str, Any]) -> Attempt:
        ticket = Ticket(rollout.run_id, rollout.pk, task.version_id or 0, rollout.attempt)
        error = "" if rollout.error == "scorer" else rollout.error
        outcome = Outcome(None, evidence, rollout.stop, error, turns=rollout.turns)  # type: ignore[arg-type]
        entrant, options = self.entries[rollout.entry_id]
        attempt = Attempt(
            ticket, task, rollout.trial, entrant, options, self.resources, lambda *_: None, outcome=outcome
        )
        attempt.began -= rollout.seconds or 0
        return attempt

    async def _score_all(self, attempts: list[Attempt]) -> list[bool]:
        slots = asyncio.Semaphore(JUDGES_AT_ONCE)

        async def score_one(attempt: Attempt) -> bool:
            async with slots:
                try:
                    if not self.fatal:
                        await add_verdict(attempt)
                        return True
                except FatalError as error:
                    self.fatal = str(error)
                return False

        return await asyncio.gather(*map(score_one, attempts))


@contextmanager
def open_scorer(entries: QuerySet[Entry]) -> Iterator[Scorer]:
    with asyncio.Runner() as runner:
        scorer = Scorer(entries, runner)
        try:
            yield scorer
        finally:
            runner.run(scorer.resources.aclose())

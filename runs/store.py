"""Batched writes of what rollouts produce. Call these inside a transaction.

Whoever changes a run's rows first takes `next_revision`. That locks the run, so revisions commit in
order, and "changes since revision r" has no gaps.
"""

from collections.abc import Iterable, Mapping, Sequence

from django.db import connection
from django.utils import timezone

from runs.models import Event, Evidence, RoleUsage, Rollout, Run, Score
from runs.records import EventRecord, Outcome, Ticket
from runs.usage import USAGE_FIELDS, Usage
from tasks_app.bulk import insert, update
from tasks_app.storable import json_text, storable

Revisions = Mapping[int, int]


def next_revision(run_id: int) -> int:
    with connection.cursor() as cursor:
        sql = f"UPDATE {Run._meta.db_table} SET revision = revision + 1 WHERE id = %s RETURNING revision"
        cursor.execute(sql, [run_id])
        row = cursor.fetchone()
    if row is None:
        raise Run.DoesNotExist(f"There is no run {run_id}.")
    return row[0]


def add_rollouts(run_id: int, rows: Iterable[tuple[int, int, int, int]]) -> None:
    """Queue a rollout for each (entry id, version id, task key, trial)."""
    insert(Rollout, ["run_id", "entry_id", "version_id", "task_key", "trial"], ((run_id, *r) for r in rows))


def add_events(events: Iterable[tuple[Ticket, EventRecord]], revisions: Revisions) -> None:
    columns = ["run_id", "rollout_id", "attempt", "revision", "turn", "kind", "at", "text", "data"]
    rows = (
        (
            *(ticket.run_id, ticket.rollout_id, ticket.attempt, revisions[ticket.run_id]),
            *(event.turn, event.kind, round(event.at, 4), storable(event.text), json_text(event.data)),
        )
        for ticket, event in events
    )
    insert(Event, columns, rows)


def add_outcomes(outcomes: Sequence[tuple[Ticket, Outcome]], revisions: Revisions) -> None:
    """Finish these rollouts. The caller keeps `Run.done`."""
    columns = ["state", "worker", "attempt", "revision", "score", "passed", "metrics", "stop", "error"]
    columns += ["failure_mode", "turns", "tokens", "cost", "cost_known", "seconds", "browser_seconds"]
    update(Rollout, columns, (_finished(t, outcome, revisions[t.run_id]) for t, outcome in outcomes))
    usage = (
        (ticket.rollout_id, role, *used.as_dict().values())
        for ticket, outcome in outcomes
        for role, used in outcome.usage.items()
    )
    insert(RoleUsage, ["rollout_id", "role", *USAGE_FIELDS], usage)
    evidence = ((t.rollout_id, json_text(outcome.evidence)) for t, outcome in outcomes if outcome.evidence)
    insert(Evidence, ["rollout_id", "data"], evidence)
    add_scores(outcomes)


def add_scores(outcomes: Sequence[tuple[Ticket, Outcome]]) -> None:
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    rows = (
        (
            *(ticket.rollout_id, ticket.attempt, ticket.version_id, verdict.score, bool(verdict.passed)),
            *(json_text([vars(check) for check in verdict.checks]), json_text(verdict.debug), now),
        )
        for ticket, outcome in outcomes
        if (verdict := outcome.verdict)
    )
    columns = ["rollout_id", "attempt", "version_id", "value", "passed", "checks", "debug", "created_at"]
    insert(Score, columns, rows)


def _finished(ticket: Ticket, outcome: Outcome, revision: int) -> tuple[object, ...]:
    verdict = outcome.verdict
    total = sum(outcome.usage.values(), Usage())
    return (
        *(Rollout.State.FINISHED.value, None, ticket.attempt, revision),
        float(verdict.score) if verdict else None,
        bool(verdict and verdict.passed),
        json_text(verdict.metrics) if verdict and verdict.metrics else None,
        *(outcome.stop, outcome.error, outcome.failure_mode, outcome.turns),
        *(total.tokens, total.cost, not total.unpriced, outcome.seconds, outcome.browser_seconds),
        ticket.rollout_id,
    )

"""Storing new verdicts beside the earlier ones."""

from itertools import groupby

from django.db import transaction
from django.db.models import F

from runs import store
from runs.analysis.failures import failure_mode
from runs.engine.attempt import Attempt
from runs.models import Event, Evidence, RoleUsage, Rollout, Run
from runs.records import EventRecord, Outcome
from runs.usage import USAGE_FIELDS, Usage
from tasks_app import bulk
from tasks_app.models import TaskVersion, task_key
from tasks_app.storable import json_text, storable


def name_failures(news: list[tuple[Rollout, Attempt]]) -> None:
    outcomes = {rollout.pk: attempt.outcome for rollout, attempt in news}
    for outcome in outcomes.values():
        outcome.failure_mode = failure_mode(outcome, ())
    failed = [pk for pk, outcome in outcomes.items() if outcome.failure_mode]
    calls = Event.objects.filter(rollout__in=failed, kind="tool_call", attempt=F("rollout__attempt"))
    rows = calls.order_by("rollout", "pk").values_list("rollout", "text", "data").iterator()
    for pk, its_rows in groupby(rows, key=lambda row: row[0]):
        events = [EventRecord("tool_call", text, data) for _, text, data in its_rows]
        outcomes[pk].failure_mode = failure_mode(outcomes[pk], events)


@transaction.atomic
def write(
    run: Run, moved: list[Rollout], news: list[tuple[Rollout, Attempt]], targets: dict[int, TaskVersion]
) -> None:
    revision = store.next_revision(run.pk)
    spent = sum((attempt.outcome.usage.get("judge", Usage()) for _, attempt in news), Usage())
    Run.objects.filter(pk=run.pk).update(
        spent_usd=F("spent_usd") + spent.cost, spent_tokens=F("spent_tokens") + spent.tokens
    )
    # A resume or another re-score may have taken some of them since they were read.
    now = Rollout.objects.filter(pk__in={r.pk for r in moved} | {r.pk for r, _ in news})
    untouched = set(now.values_list("pk", "revision", "state"))
    moved = [r for r in moved if (r.pk, r.revision, r.state) in untouched]
    news = [(r, attempt) for r, attempt in news if (r.pk, r.revision, r.state) in untouched]

    versions = ((targets[r.version_id], r.pk) for r in moved)
    rows = ((version.pk, task_key(version.digest), revision, pk) for version, pk in versions)
    bulk.update(Rollout, ["version_id", "task_key", "revision"], rows)
    columns = [
        "revision",
        "score",
        "passed",
        "metrics",
        "error",
        "failure_mode",
        "tokens",
        "cost",
        "cost_known",
    ]
    bulk.update(Rollout, columns, (_row(rollout, attempt.outcome, revision) for rollout, attempt in news))
    store.add_scores([(attempt.ticket, attempt.outcome) for _, attempt in news])
    store.add_events(((a.ticket, event) for _, a in news for event in a.events), {run.pk: revision})
    for rollout, attempt in news:
        if used := attempt.outcome.usage.get("judge"):
            Evidence.objects.filter(pk=rollout.pk).update(data=storable(attempt.outcome.evidence))
            more = {name: F(name) + getattr(used, name) for name in USAGE_FIELDS}
            if not rollout.usage.filter(role="judge").update(**more):
                RoleUsage.objects.create(rollout=rollout, role="judge", **used.as_dict())


def _row(rollout: Rollout, outcome: Outcome, revision: int) -> tuple[object, ...]:
    verdict, used = outcome.verdict, outcome.usage.get("judge", Usage())
    return (
        revision,
        float(verdict.score) if verdict else None,
        bool(verdict and verdict.passed),
        json_text(verdict.metrics) if verdict and verdict.metrics else None,
        *(outcome.error, outcome.failure_mode),
        *(rollout.tokens + used.tokens, rollout.cost + used.cost, rollout.cost_known and not used.unpriced),
        rollout.pk,
    )

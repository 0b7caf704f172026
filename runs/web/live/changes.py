"""What changed in a run after some revision, as the message that a page receives."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from django.db.models import F, QuerySet, Window
from django.db.models.functions import Left, RowNumber
from pydantic import Field

from runs.models import Event, Rollout, Run
from runs.web.replay.wording import call_summary

# A page that is further behind than this gets the present state, which is smaller than what it missed.
MOST_ROWS = 2000
# Enough for the lines that a card shows: each call comes with a reply and a result.
RECENT_EVENTS = 15
CARD_KINDS = ("user", "assistant", "tool_call", "tool_result", "page", "note", "error")
LINE_LENGTH = 140

Number = Annotated[int, Field(ge=0, lt=2**63)]


@dataclass(frozen=True)
class Cursor:
    """What a page has seen and what it wants. Pages with equal cursors share one message."""

    since: Number | None = None
    cards: bool = False
    """Send the running rollouts and their events."""
    rollout: Number | None = None
    """Send only when this rollout changes."""


def read_changes(run_id: int, cursors: Iterable[Cursor]) -> tuple[int, dict[Cursor, str]]:
    """Return the run's revision, and a message for each cursor that has something to hear."""
    head = Run.objects.values("revision", "status", "done").get(pk=run_id)
    revision = head["revision"]
    messages = {}
    for cursor in cursors:
        if cursor.since == revision or not _concerns(run_id, cursor):
            continue
        cards = _cards(run_id, cursor.since, revision) if cursor.cards else {}
        messages[cursor] = json.dumps({**head, **cards}, separators=(",", ":"))
    return revision, messages


def _concerns(run_id: int, cursor: Cursor) -> bool:
    if cursor.rollout is None or cursor.since is None:
        return True
    later = {"run_id": run_id, "revision__gt": cursor.since}
    return (
        Event.objects.filter(rollout_id=cursor.rollout, **later).exists()
        or Rollout.objects.filter(pk=cursor.rollout, **later).exists()
    )


def _cards(run_id: int, since: int | None, revision: int) -> dict[str, Any]:
    # Events end at `revision`, so that the next message repeats none. A rollout's row is a state,
    # which does no harm if it comes twice.
    events = Event.objects.filter(kind__in=CARD_KINDS, revision__lte=revision)
    if since is not None:
        changed = _rollouts(Rollout.objects.filter(run_id=run_id, revision__gt=since))
        new = _events(events.filter(run_id=run_id, revision__gt=since).order_by("revision", "id")[:MOST_ROWS])
        if max(len(changed), len(new)) < MOST_ROWS:
            return {"rollouts": changed, "events": new}

    running = _rollouts(Rollout.objects.filter(entry__run_id=run_id, state=Rollout.State.RUNNING))
    age = Window(RowNumber(), partition_by=F("rollout_id"), order_by="-id")
    recent = events.filter(rollout_id__in=[row["id"] for row in running]).annotate(age=age)
    recent_ids = recent.filter(age__lte=RECENT_EVENTS).values("id")
    latest = _events(Event.objects.filter(id__in=recent_ids).order_by("id"))
    return {"fresh": True, "rollouts": running, "events": latest}


def _rollouts(rollouts: QuerySet[Rollout]) -> list[dict[str, Any]]:
    columns = "id", "entry_id", "version_id", "trial", "state", "attempt", "passed", "error"
    return [dict(row) for row in rollouts.values(*columns, task=F("version__task__name"))[:MOST_ROWS]]


def _events(events: QuerySet[Event]) -> list[dict[str, Any]]:
    rows = events.values_list("id", "rollout_id", "attempt", "turn", "kind", "data", Left("text", 2000))
    return [
        {"id": pk, "rollout": rollout, "attempt": attempt, "turn": turn, **_shown(kind, text, data)}
        for pk, rollout, attempt, turn, kind, data, text in rows
    ]


def _shown(kind: str, text: str, data: dict[str, Any]) -> dict[str, str]:
    if kind in ("tool_result", "page"):
        return {"screenshot": data.get("screenshot") or ""}
    if kind == "tool_call":
        return {"kind": kind, "name": data.get("name", ""), "text": call_summary(text)[:LINE_LENGTH]}
    return {"kind": kind, "text": text[:LINE_LENGTH]}

"""The rollouts that an export holds, read a few at a time."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from runs.analysis.filters import Filter
from runs.models import Entry, Event, Evidence, RoleUsage, Rollout, Run, Score
from runs.usage import USAGE_FIELDS
from tasks_app import bulk
from tasks_app.library import Membership
from tasks_app.models import TaskVersion

BATCH = 200
_COLUMNS = ["trial", "state", "score", "passed", "metrics", "stop", "error", "failure_mode", "turns"]
_COLUMNS += ["seconds", "browser_seconds"]

Line = dict[str, Any]


class Chosen:
    """Only their ids are held. No query stays open between batches, so a slow download blocks nothing."""

    def __init__(self, run: Run, filter: Filter) -> None:
        self.run, self.filter = run, filter.model_copy(update={"run": [run.pk]})
        if filter.is_narrowed:
            from runs.analysis.selection import select

            selection = select(self.filter)
            self.ids = array("q", selection.rollout_ids())
            self.entries: list[Entry] = [selection.entries[model.entry_id] for model in selection.models]
        else:
            self.ids = array("q", run.rollouts.order_by("pk").values_list("pk", flat=True).iterator())
            self.entries = list(run.entries.all())

    @property
    def suite(self) -> str:
        return self.run.suite.name if self.run.suite else self.run.name

    def lines(self, *, kinds: Sequence[str] | None = None, entry: Entry | None = None) -> Iterator[Line]:
        """In the shape of `RolloutLine`, with the latest attempt's events of these `kinds`, or of all."""
        names = {each.pk: each.name for each in ([entry] if entry else self.entries)}
        for ids in bulk.batched(self.ids, BATCH):
            found = Rollout.objects.filter(pk__in=ids).order_by("pk")
            rows = found.values("id", "entry", "version", "attempt", *_COLUMNS)
            yield from _completed([dict(row) for row in rows if row["entry"] in names], names, kinds)

    def finished(self, **options: Any) -> Iterator[Line]:
        return (line for line in self.lines(**options) if line["state"] == "finished")


def expected_of(line: Line) -> Any:
    return line["task"]["verifier"].get("expected", line["task"]["info"].get("expected"))


def _completed(rows: list[Line], names: dict[int, str], kinds: Sequence[str] | None) -> list[Line]:
    attempts = {row["id"]: row.pop("attempt") for row in rows}
    tasks = _tasks({row["version"] for row in rows})
    evidence = dict(Evidence.objects.filter(rollout__in=attempts).values_list("rollout", "data"))
    scores = Score.objects.filter(rollout__in=attempts).order_by("pk")
    verdicts = {
        pk: {"checks": checks, "debug": debug}
        for pk, attempt, checks, debug in scores.values_list("rollout", "attempt", "checks", "debug")
        if attempt == attempts[pk]
    }
    usage: dict[int, Line] = defaultdict(dict)
    for used in RoleUsage.objects.filter(rollout__in=attempts).values("rollout", "role", *USAGE_FIELDS):
        usage[used["rollout"]][used["role"]] = {name: used[name] for name in USAGE_FIELDS}
    events = _events(attempts, kinds)

    lines = []
    for row in rows:
        pk, its_events = row["id"], events.get(row["id"], [])
        line = {"id": pk, "model": names[row.pop("entry")], "task": tasks[row.pop("version")]}
        if row["state"] != "finished":
            lines.append(line | {"trial": row["trial"], "state": row["state"], "events": its_events})
            continue
        message = next((event["text"] for event in its_events if event["kind"] == "error"), "")
        row["error"] = {"kind": row["error"], "message": message} if row["error"] else None
        row["passed"] = None if row["score"] is None else row["passed"]
        row["metrics"], row["stop"] = row["metrics"] or {}, row["stop"] or None
        rest = {"usage": usage[pk], "evidence": evidence.get(pk, {}), "events": its_events}
        lines.append(line | row | verdicts.get(pk, {}) | rest)
    return lines


def _tasks(version_ids: set[int]) -> dict[int, Line]:
    fields = ("digest", "kind", "prompt", "verifier", "info", "solution")
    rows = list(
        TaskVersion.objects.filter(pk__in=version_ids).values_list("pk", "task", "task__name", *fields)
    )
    categories = defaultdict(list)
    links = Membership.objects.filter(task__in=[row[1] for row in rows])
    for task, category in links.values_list("task", "category"):
        categories[task].append(category)
    return {
        pk: {"name": name, "categories": sorted(categories[task]), **dict(zip(fields, content, strict=True))}
        for pk, task, name, *content in rows
    }


def _events(attempts: dict[int, int], kinds: Sequence[str] | None) -> dict[int, list[Line]]:
    fields = ("kind", "turn", "at", "text", "data")
    events = Event.objects.filter(rollout__in=attempts).order_by("rollout", "pk")
    rows = (events if kinds is None else events.filter(kind__in=kinds)).values_list(
        "rollout", "attempt", *fields
    )
    return {
        pk: [dict(zip(fields, row[2:], strict=True)) for row in its if row[1] == attempts[pk]]
        for pk, its in groupby(rows, lambda row: row[0])
    }

"""A transcript cut into the steps that a replay moves through.

A step is a turn, unless the turn holds several tool calls or pages: then each is a step. Only a
window of steps is loaded, so a replay opens as fast with thousands of events as with ten.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Left, Length

from runs.models import Event
from runs.usage import USAGE_FIELDS, Usage
from runs.web.replay.wording import as_text, call_summary

WINDOW = 50
MOST_EVENTS_IN_A_STEP = 12
TEXT_LENGTH = 6000
ROLES = {"assistant": "agent", "grounder": "grounder", "judge": "judge"}


@dataclass(frozen=True)
class Line:
    """One event, with long text cut short."""

    kind: str
    text: str
    length: int
    data: dict[str, Any]

    @property
    def is_cut(self) -> bool:
        return self.length > TEXT_LENGTH

    @property
    def is_prose(self) -> bool:
        """A short answer is shown exactly as it is, since its asterisks may be what failed it."""
        return self.length > 200 and "\n" in self.text and not self.text.lstrip().startswith(("{", "["))

    @property
    def summary(self) -> str:
        return call_summary(self.text) if self.kind == "tool_call" else self.text


@dataclass
class Step:
    index: int
    turn: int
    part: int
    """From 1, within its turn."""
    first_id: int
    last_id: int
    kinds: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    page: dict[str, Any] = field(default_factory=dict)
    """`url`, `screenshot` and `box`, as the browser stood after this step."""

    @property
    def label(self) -> str:
        return str(self.turn) if self.part == 1 else f"{self.turn}.{self.part}"

    def line(self, *kinds: str) -> Line | None:
        """The first line of the first of these kinds that the step has."""
        return next((line for kind in kinds for line in self.lines if line.kind == kind), None)

    @property
    def headline(self) -> Line | None:
        return self.line("tool_call", "assistant", "user", "grounder", "error", "note", "judge", "system")

    @property
    def aside(self) -> Line | None:
        line = self.line("error", "grounder")
        return None if line is self.headline else line

    @property
    def failed(self) -> bool:
        return any(line.kind == "error" or line.data.get("failed") for line in self.lines)

    @property
    def action(self) -> str:
        """What two rollouts must agree on for this step to count as the same."""
        # Models word one click in many ways. The grounder's choice says what was done, once its node
        # number, which differs from page to page, is taken out.
        chosen = self.line("grounder")
        if chosen and chosen.data.get("request") == "Act":
            return re.sub(r"\[\d+-\d+\] ", "", chosen.text)
        line = self.line("tool_call", "assistant", "grounder")
        return f"{line.data.get('name', '')} {line.summary.strip()}" if line else ""

    @property
    def usage(self) -> dict[str, Usage]:
        spent: dict[str, Usage] = {}
        for line in self.lines:
            if line.kind in ROLES and (usage := line.data.get("usage")):
                known = {name: usage[name] for name in USAGE_FIELDS if name in usage}
                spent[ROLES[line.kind]] = spent.get(ROLES[line.kind], Usage()) + Usage(**known)
        return spent


class Transcript:
    """One attempt's events. Making it reads only their kinds and turns."""

    def __init__(self, rollout_id: int, attempt: int) -> None:
        self.events: QuerySet[Event] = Event.objects.filter(rollout_id=rollout_id, attempt=attempt).order_by(
            "id"
        )
        self.steps: list[Step] = []
        for pk, turn, kind in self.events.values_list("id", "turn", "kind"):
            step = self.steps[-1] if self.steps else None
            if step is None or step.turn != turn or _is_full(step, kind):
                part = step.part + 1 if step and step.turn == turn else 1
                step = Step(len(self.steps), turn, part, pk, pk)
                self.steps.append(step)
            step.last_id = pk
            step.kinds.append(kind)

    def find(self, label: str) -> Step | None:
        """The step with this label, or the last for "last", or else the first."""
        if not self.steps:
            return None
        fallback = self.steps[-1 if label == "last" else 0]
        return next((step for step in self.steps if step.label == label), fallback)

    def recording(self) -> str | None:
        """The session's page at Browserbase. An imported note could name any address, so it is checked."""
        notes = self.events.filter(kind="note", data__has_key="link").values_list("data", flat=True)
        link = str((notes.first() or {}).get("link"))
        return link if link.startswith("https://www.browserbase.com/") else None

    def window(self, index: int) -> list[Step]:
        """Load the window that holds the step at `index`."""
        start = index - index % WINDOW
        steps = self.steps[start : start + WINDOW]
        if not steps or steps[0].lines:
            return steps
        rows = self.events.filter(id__range=(steps[0].first_id, steps[-1].last_id))
        lines = (
            Line(*row) for row in rows.values_list("kind", Left("text", TEXT_LENGTH), Length("text"), "data")
        )
        earlier = self.events.filter(id__lt=steps[0].first_id, data__has_key="screenshot")
        page = _page(earlier.values_list("data", flat=True).last() or {}) if start else {}
        for step in steps:
            step.lines = [next(lines) for _ in step.kinds]
            shown = [_page(line.data) for line in step.lines if line.data.get("screenshot")]
            page = step.page = shown[-1] if shown else {**page, "box": None}
        return steps


def _is_full(step: Step, kind: str) -> bool:
    repeats = kind in ("tool_call", "page") and kind in step.kinds
    return repeats or len(step.kinds) >= MOST_EVENTS_IN_A_STEP


def _page(data: dict[str, Any]) -> dict[str, Any]:
    return {"url": as_text(data.get("url", "")), "screenshot": data.get("screenshot"), "box": data.get("box")}


def first_difference(a: Transcript, b: Transcript) -> int | None:
    """The index of the first step at which two rollouts did something different."""
    shared = min(len(a.steps), len(b.steps))
    for start in range(0, shared, WINDOW):
        for one, other in zip(a.window(start), b.window(start), strict=False):
            if one.action != other.action:
                return one.index
    return None if len(a.steps) == len(b.steps) else shared

"""One attempt at one rollout: what a kind of task is handed, and where it leaves what happened."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from runs.agents.protocol import Answer, Model, Question
from runs.engine.resources import Resources
from runs.options import RunOptions
from runs.plan import Entrant
from runs.records import EventKind, EventRecord, Outcome, Ticket
from runs.usage import Role, Usage
from tasks_app.spec import TaskSpec

GRACE_SECONDS = 300
"""Beyond the run's timeout, for reading what the model left."""


@dataclass
class Attempt:
    ticket: Ticket
    task: TaskSpec
    trial: int
    entrant: Entrant
    options: RunOptions
    resources: Resources
    on_event: Callable[[Ticket, EventRecord], None]
    clearance: Callable[[], Awaitable[None]] | None = None
    """Returns once another paid call may be made. It cancels the attempt if its run has stopped."""
    outcome: Outcome = field(default_factory=Outcome)
    events: list[EventRecord] = field(default_factory=list)
    began: float = field(default_factory=time.monotonic)
    waited: float = 0.0
    """Seconds that do not count as the rollout's time: setting up, and waiting on rate limits."""
    backstop: asyncio.Timeout | None = None
    deadline: asyncio.Timeout | None = None

    @property
    def model(self) -> Model:
        return self.resources.model(self.entrant.model)

    @property
    def seconds(self) -> float:
        return max(0.0, time.monotonic() - self.began - self.waited)

    def start_clock(self) -> None:
        """The first turn begins now."""
        self.waited = time.monotonic() - self.began
        if self.backstop and not self.backstop.expired():
            self.backstop.reschedule(
                asyncio.get_running_loop().time() + self.options.timeout_seconds + GRACE_SECONDS
            )

    def stop_clock(self) -> None:
        if self.outcome.seconds is None:
            self.outcome.seconds = self.seconds

    def emit(self, kind: EventKind, text: str = "", /, **data: Any) -> None:
        event = EventRecord(kind, text, data, self.outcome.turns, time.monotonic() - self.began)
        self.events.append(event)
        self.on_event(self.ticket, event)

    def spend(self, role: Role, usage: Usage, kind: EventKind, text: str = "", /, **data: Any) -> None:
        """Record a model call. Its event carries the usage, which is what budgets count."""
        spent = self.outcome.usage.get(role)
        self.outcome.usage[role] = spent + usage if spent else usage
        self.emit(kind, text, usage=usage.as_dict(), **data)

    def on_wait(self, seconds: float, reason: str) -> None:
        self._excuse(seconds)
        self.emit("note", f"Waiting {seconds:.1f} s: {reason}", wait=seconds)

    async def before_call(self) -> None:
        if self.clearance:
            began = time.monotonic()
            await self.clearance()
            self._excuse(time.monotonic() - began)

    def _excuse(self, seconds: float) -> None:
        """Waiting counts neither as the rollout's time nor against its timeout."""
        self.waited += seconds
        for limit in (self.backstop, self.deadline):
            if seconds > 0.01 and limit and not limit.expired():
                limit.reschedule((limit.when() or 0) + seconds)

    async def ask(self, role: Role, question: Question) -> Answer:
        """Put a question to this rollout's grounder or judge. The caller records it with `spend`."""
        model = self.resources.model(self.entrant.helpers[role])
        if role != "judge":  # A rollout that has been paid for is worth its verdict.
            await self.before_call()
        return await model.answer(question, task=self.task, on_wait=self.on_wait)

"""Which queued rollouts a worker takes next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.conf import settings

from runs.engine.leases import SUSPECT_AT
from runs.models import Entry, Rollout, Run


class Held(NamedTuple):
    """A rollout that some worker is running."""

    id: int
    attempt: int
    entry_id: int
    worker: str
    crashes: int


class Queued(NamedTuple):
    id: int
    attempt: int
    version_id: int
    trial: int
    crashes: int


@dataclass
class Lane:
    """One model's queue in one run."""

    run: Run
    entry: Entry
    running: int
    queue: list[Queued] = field(default_factory=list)
    """The head of the queue, last first."""

    @property
    def server(self) -> tuple[int, str, str]:
        return self.run.pk, self.entry.spec["provider"], self.entry.spec["base_url"]

    @property
    def providers(self) -> set[str]:
        return {spec["provider"] for spec in (self.entry.spec, *self.entry.helpers.values())}


def all_held() -> list[Held]:
    return [Held(*row) for row in Rollout.objects.filter(worker__isnull=False).values_list(*Held._fields)]


def choose(
    lanes: Sequence[Lane], *, open_runs: set[int], slots: int, has_suspect: bool
) -> list[tuple[Lane, Queued]]:
    """Hand out up to `slots`, within each run's concurrency and each provider's.

    Each slot goes to the run with the fewest rollouts running, and in it to the provider with the fewest.
    So a large run starves no small one, and a slow provider no fast one. One provider's models go in step.
    """
    by_run: Counter[int] = Counter()
    by_provider: Counter[str] = Counter()
    by_server: Counter[tuple[int, str, str]] = Counter()
    for lane in lanes:
        by_server[lane.server] += lane.running
        by_run[lane.run.pk] += lane.running
        by_provider.update(dict.fromkeys(lane.providers, lane.running))

    def room(lane: Lane) -> int:
        limits = settings.PROVIDER_CONCURRENCY
        left = (
            [limits[name] - by_provider[name] for name in lane.providers if name in limits] if limits else []
        )
        return min([slots - len(chosen), lane.run.concurrency - by_run[lane.run.pk], *left])

    def turn(lane: Lane) -> tuple[int, int, int]:
        # A run that may stop early keeps its models in step, or the one ahead would be paid for in vain.
        in_step = lane.run.until_decided or lane.run.budget_usd or lane.run.budget_tokens
        return by_run[lane.run.pk], 0 if in_step else by_server[lane.server], lane.queue[-1].id

    chosen: list[tuple[Lane, Queued]] = []
    ready = [lane for lane in lanes if lane.run.pk in open_runs and room(lane) > 0]
    for lane in ready:
        lane.queue = _head(lane.entry, room(lane), take_suspect=not has_suspect)[::-1]
        has_suspect = has_suspect or any(row.crashes >= SUSPECT_AT for row in lane.queue)
    while ready := [lane for lane in ready if lane.queue and room(lane) > 0]:
        lane = min(ready, key=turn)
        chosen.append((lane, lane.queue.pop()))
        by_server[lane.server] += 1
        by_run[lane.run.pk] += 1
        by_provider.update(lane.providers)
    return chosen


def _head(entry: Entry, size: int, *, take_suspect: bool) -> list[Queued]:
    queued = (
        Rollout.objects.filter(entry=entry.pk, state="queued").order_by("pk").values_list(*Queued._fields)
    )
    head = [Queued(*row) for row in queued[:size]]
    suspects = [row for row in head if row.crashes >= SUSPECT_AT]
    if not suspects:
        return head
    return suspects[:take_suspect] + [Queued(*row) for row in queued.filter(crashes__lt=SUSPECT_AT)[:size]]

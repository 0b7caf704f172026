"""Which workers are alive, and what becomes of a dead one's rollouts."""

import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import BooleanField, ExpressionWrapper, F, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from runs import store
from runs.analysis.failures import failure_mode
from runs.models import Rollout, Run, Worker
from runs.records import EventRecord, Outcome, Ticket

log = logging.getLogger(__name__)

SUSPECT_AT = 2
"""From this many dead workers on, a rollout runs beside no other suspect, so that blame is clear."""
GIVE_UP_AT = 4


@cache
def own_name() -> str:
    return f"{socket.gethostname()[:150]}:{os.getpid()}:{secrets.token_hex(2)}"


def register(name: str = "", *, slots: int = 0, **fields: Any) -> str:
    """Start or renew this process's lease. A worker with no `slots` serves only the runs that it owns."""
    name = name or own_name()
    # The database's clock, since machines disagree.
    if not Worker.objects.filter(name=name).update(seen_at=Now(), slots=slots, **fields):
        host, pid = socket.gethostname(), os.getpid()
        Worker.objects.create(name=name, host=host, pid=pid, seen_at=Now(), slots=slots, **fields)
    return name


def own_run() -> str:
    """The `owner` for a run that this process is about to work on. With Redis the workers share every run."""
    return "" if settings.REDIS_URL else register()


def with_expiry(workers: QuerySet[Worker]) -> QuerySet[Any]:
    overdue = Q(seen_at__lt=Now() - timedelta(seconds=settings.LEASE_SECONDS))
    return workers.annotate(expired=ExpressionWrapper(overdue, BooleanField()))


def is_alive(worker: Any) -> bool:
    """`worker` comes from `with_expiry`."""
    return not worker.expired and not _has_exited(worker)


def _has_exited(worker: Worker) -> bool:
    if worker.host != socket.gethostname() or worker.name == own_name():
        return False
    import psutil

    try:
        process = psutil.Process(worker.pid)
        reused_pid = process.create_time() > worker.started_at.timestamp() + 5
        return reused_pid or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


@contextmanager
def short_transaction() -> Iterator[None]:
    """PostgreSQL ends it if this process freezes inside, since every other worker waits for its locks."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(
                    f"SET LOCAL idle_in_transaction_session_timeout = {settings.LEASE_SECONDS * 250:.0f}"
                )
        yield


def reap(*, trust_clock: bool) -> None:
    """Free what dead workers hold.

    Just after an outage or a sleep every lease looks overdue, so a caller that was away itself
    does not `trust_clock`.
    """
    for worker in with_expiry(Worker.objects.all()):
        if (trust_clock and worker.expired) or _has_exited(worker):
            log.warning("Worker %s is gone, and its rollouts are queued again", worker.name)
            retire(worker.name, crashed=True)


def retire(name: str, *, crashed: bool) -> None:
    held = Rollout.objects.filter(worker=name)
    with short_transaction():
        # Runs, then the worker: the order in which every writer takes its locks.
        runs = Run.objects.filter(Q(pk__in=held.values("run")) | Q(owner=name) | Q(status__in=Run.ACTIVE))
        list(runs.select_for_update().order_by("pk").values_list("pk"))
        if crashed:
            held.update(crashes=F("crashes") + 1)
            for rollout in held.filter(crashes__gte=GIVE_UP_AT):
                _give_up(rollout)
        requeue(held)
        Run.objects.filter(owner=name).update(owner="", revision=F("revision") + 1)
        Worker.objects.filter(name=name).delete()


def requeue(held: QuerySet[Rollout]) -> None:
    for run_id in set(held.values_list("run", flat=True)):
        revision = store.next_revision(run_id)
        held.filter(run=run_id).update(state=Rollout.State.QUEUED, worker=None, revision=revision)


def _give_up(rollout: Rollout) -> None:
    ticket = Ticket(rollout.run_id, rollout.pk, rollout.version_id, rollout.attempt)
    revisions = {rollout.run_id: store.next_revision(rollout.run_id)}
    message = f"{GIVE_UP_AT} workers died while running this rollout, so it is not tried again."
    store.add_events([(ticket, EventRecord("error", message, {"kind": "agent"}))], revisions)
    outcome = Outcome(stop="error", error="agent")
    outcome.failure_mode = failure_mode(outcome, [])
    store.add_outcomes([(ticket, outcome)], revisions)
    run = Run.objects.filter(pk=rollout.run_id)
    run.update(done=F("done") + 1)
    run.filter(done__gte=F("total")).update(status=Run.Status.FINISHED, finished_at=timezone.now())

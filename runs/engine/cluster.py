"""With Redis: Celery tells workers of new runs, and workers tell pages of changes.

Both messages are only nudges. The queue is the database, which alone can hold concurrency, fairness
and budgets across workers, so losing Redis loses a moment and no work.
"""

import asyncio
import logging
import threading
from functools import cache
from typing import Any

from celery import Celery
from channels.layers import get_channel_layer
from django.conf import settings
from kombu.common import Broadcast

from runs.engine.foreground import work_until_signal
from runs.engine.ledger import HEARTBEAT_SECONDS, Orders
from runs.engine.worker import Worker

log = logging.getLogger(__name__)

OFFER = "evalsite.offer"
OFFERS = Broadcast("evalsite-offers")


@cache
def celery() -> Celery:
    app = Celery("evalsite", broker=settings.REDIS_URL, fixups=[])
    app.conf.update(
        task_queues=[OFFERS],
        task_routes={OFFER: {"queue": "evalsite-offers", "exchange": "evalsite-offers"}},
        task_ignore_result=True,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        # With patterns, Redis delivers a broadcast only to queues that share its routing key.
        broker_transport_options={"socket_connect_timeout": 2, "fanout_patterns": False},
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return app


def offer(run_id: int) -> None:
    """Tell every worker that this run has rollouts to claim."""
    with celery().connection_for_write(transport_options={"max_retries": 0}) as connection:
        try:
            # Celery does not declare a broadcast's exchange, and Redis would then take it for a direct one.
            celery().send_task(OFFER, [run_id], connection=connection, retry=False, declare=[OFFERS.exchange])
        except Exception as error:
            log.warning("Redis did not take the offer of run %s. Workers will find it. %s", run_id, error)


def work(slots: int) -> None:
    """Be a Celery worker whose rollouts run on one long-lived event loop, in the main thread."""
    announcer = Announcer()
    worker = Worker(slots=slots, on_orders=announcer.tell, poll_seconds=HEARTBEAT_SECONDS)

    @celery().task(name=OFFER)
    def take_offer(run_id: int) -> None:
        log.info("Run %s is on offer", run_id)
        worker.from_thread(worker.wake)

    def consume() -> None:
        try:
            name = f"evalsite@{worker.ledger.name}"
            options = {"without_mingle": True, "without_gossip": True, "use_eventloop": False}
            celery().WorkController(hostname=name, pool="solo", **options).start()
        finally:  # Told to shut down, or Redis refused the password.
            worker.from_thread(worker.stop)

    threading.Thread(target=consume, name="celery", daemon=True).start()
    work_until_signal(worker)


class Announcer:
    """Sends one message at a time, so that a slow or absent Redis holds nothing up."""

    def __init__(self) -> None:
        self._changed: set[int] = set()
        self._sending: asyncio.Task[Any] | None = None

    def tell(self, orders: Orders) -> None:
        self._changed |= orders.changed
        if self._changed and (self._sending is None or self._sending.done()):
            self._sending = asyncio.create_task(self._send())

    async def _send(self) -> None:
        try:
            while self._changed:
                await get_channel_layer().group_send(f"run.{self._changed.pop()}", {"type": "run.changed"})
        except Exception as error:
            log.info("Pages were not told of a change, and will look for themselves. %s", error)

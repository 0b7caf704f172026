"""Working in this process, until a run ends or a signal comes."""

import asyncio
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import OperationalError, connection

from runs import lifecycle
from runs.analysis import figures
from runs.engine import leases
from runs.engine.ledger import Orders
from runs.engine.worker import Worker
from runs.models import Run


def work_until_signal(worker: Worker) -> None:
    """Ctrl-C and SIGTERM stop the worker cleanly. A second Ctrl-C ends the process."""

    def on_signal(number: int, frame: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        worker.from_thread(worker.stop)

    in_main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, on_signal) for n in (signal.SIGINT, signal.SIGTERM) if in_main}
    try:
        asyncio.run(worker.work())
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def work_on(run: Run, *, progress: bool = False) -> None:
    """Return when the run has ended, with `run` refreshed. With Redis the workers do it, and this waits."""
    with _progress_bar(run, shown=progress) as show:
        if settings.REDIS_URL:
            _wait_for(run, show)
            return

        def on_orders(orders: Orders) -> None:
            if run.pk in orders.changed:
                show(orders.runs[run.pk])

        Run.objects.filter(pk=run.pk, owner="").update(owner=leases.own_run())
        worker = Worker(only_run=run.pk, on_orders=on_orders)
        work_until_signal(worker)
        if worker.stopping:
            lifecycle.stop(run, "It was interrupted.")
        run.refresh_from_db()


def _wait_for(run: Run, show: Callable[[Run], None]) -> None:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while run.is_active:
            time.sleep(0.2)
            try:
                run.refresh_from_db()
            except OperationalError:  # The workers outlast a restart of the database, and so does this.
                connection.close()
            show(run)
    except KeyboardInterrupt:
        connection.close()  # It may have been in the middle of a query.
        lifecycle.stop(run, "It was interrupted.")
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _progress_bar(run: Run, *, shown: bool) -> Iterator[Callable[[Run], None]]:
    if not shown:
        yield lambda run: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), "{task.description}"
    with progress.Progress(*columns, progress.TimeRemainingColumn(), console=Console(stderr=True)) as bar:
        row = bar.add_task("", total=run.total, completed=run.done)
        yield lambda now: bar.update(row, completed=now.done, description=_spent(now))


def _spent(run: Run) -> str:
    return figures.dollars(run.spent_usd) if run.spent_usd else ""

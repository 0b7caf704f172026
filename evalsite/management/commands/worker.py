import argparse
import os
import signal
import sys
import threading
from typing import Any

from django.core.management import CommandParser

from evalsite.management.base import Subcommand
from runs.engine.foreground import work_until_signal
from runs.engine.worker import MAX_SLOTS, StorageFailed, Worker
from tasks_app.errors import BadInput


class Command(Subcommand):
    help = "Run the rollouts of any run, until stopped."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--slots", type=int, default=MAX_SLOTS, help="rollouts at a time")
        parser.add_argument("--until-stdin-closes", action="store_true", help=argparse.SUPPRESS)

    def handle(self, *, slots: int, until_stdin_closes: bool, **options: Any) -> None:
        if slots < 1:
            raise BadInput("--slots must be at least 1.")
        if until_stdin_closes:
            threading.Thread(target=_stop_with_stdin, daemon=True).start()
        try:
            work_until_signal(Worker(slots=slots))
        except StorageFailed as error:
            raise self.failure(str(error)) from None


def _stop_with_stdin() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)

from typing import Any

from django.core.management import CommandParser

from evalsite.management.base import Subcommand
from runs import lifecycle


class Command(Subcommand):
    help = "Delete a run for good, with its transcripts and screenshots."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("run", type=int, help="its id")

    def handle(self, *, run: int, **options: Any) -> None:
        lifecycle.delete(lifecycle.find_run(str(run)))
        self.stdout.write(f"Run {run} is deleted.")

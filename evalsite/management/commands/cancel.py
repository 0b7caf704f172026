from typing import Any

from django.core.management import CommandParser

from evalsite.management.base import Subcommand
from runs import lifecycle


class Command(Subcommand):
    help = "Cancel a run. What has finished is kept, and `resume` carries on from there."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("run", help='an id, or "latest"')

    def handle(self, *, run: str, **options: Any) -> None:
        found = lifecycle.find_run(run)
        lifecycle.cancel(found)
        self.stdout.write(
            f"Run {found.pk} is {found.status}, with {found.done} of {found.total} rollouts done."
        )

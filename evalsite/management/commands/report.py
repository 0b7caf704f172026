from typing import Any

from django.core.management import CommandParser

from evalsite.management.base import Subcommand
from evalsite.management.printing import print_report
from runs.analysis.gates import Gates
from runs.analysis.groups import DIMENSIONS
from runs.lifecycle import find_run


class Command(Subcommand):
    help = "Print a run's results."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("run", metavar="RUN", help='An id, or "latest".')
        splits = [dimension for dimension in DIMENSIONS if dimension != "model"]
        parser.add_argument(
            "--by", action="append", choices=splits, help="Split the figures. May be repeated."
        )
        formats = parser.add_mutually_exclusive_group()
        formats.add_argument("--json", action="store_true", help="Print JSON.")
        formats.add_argument("--markdown", action="store_true", help="Print a summary for a pull request.")

    def handle(self, *args: Any, **options: Any) -> None:
        run = find_run(options["run"])
        if options["markdown"]:
            self.stdout.write(Gates().check(run).markdown)
        else:
            print_report(self, run, options["json"], by=options["by"] or ())

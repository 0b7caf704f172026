from typing import Any

from django.core.management import CommandParser

from evalsite.management.base import Subcommand
from evalsite.management.printing import print_report
from runs.lifecycle import find_run
from runs.rescore import rescore


class Command(Subcommand):
    help = "Score a run again from its stored evidence, with each task's current check."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("run", help='an id, or "latest"')
        parser.add_argument("--budget", type=float, metavar="USD", help="a new budget for the whole run")
        parser.add_argument("--budget-tokens", type=int, metavar="N", help="the same, in tokens")
        parser.add_argument("--json", action="store_true", help="print the report as JSON")

    def handle(self, **options: Any) -> None:
        run = find_run(options["run"])
        result = rescore(run, budget_usd=options["budget"], budget_tokens=options["budget_tokens"])
        out = self.stderr if options["json"] else self.stdout
        out.write(result.sentence, style_func=str)
        for change in result.examples:
            # `!r` keeps control characters in a name off the terminal.
            what = f"rollout {change.rollout_id}, {change.model!r} on {change.task!r}"
            out.write(f"  {what}: {change.before} → {change.after}", style_func=str)
        print_report(self, run, options["json"])

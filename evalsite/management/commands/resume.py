from typing import Any

from django.core.management import CommandParser

from evalsite.management.working import WorkingCommand
from runs import lifecycle


class Command(WorkingCommand):
    help = "Carry on with a run. No rollout that finished runs again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("run", help='an id, or "latest"')
        parser.add_argument("--retry-errors", action="store_true", help="also run the errored rollouts again")
        parser.add_argument("--budget", type=float, metavar="USD", help="a new budget for the whole run")
        parser.add_argument("--budget-tokens", type=int, metavar="N", help="the same, in tokens")
        parser.add_argument("--no-budget", action="store_true", help="lift its budgets")
        parser.add_argument("--json", action="store_true", help="print the report as JSON")

    def handle(self, **options: Any) -> None:
        run = lifecycle.find_run(options["run"])
        lifecycle.resume(
            run,
            retry_errors=options["retry_errors"],
            budget_usd=options["budget"],
            budget_tokens=options["budget_tokens"],
            no_budget=options["no_budget"],
            here=True,
        )
        self.see_through(run, as_json=options["json"])

from typing import Any

from django.core.management import CommandParser

from evalsite.management.base import Subcommand
from evalsite.management.printing import Printer
from runs.analysis import figures
from runs.analysis.overview import is_cost_known, overview
from runs.analysis.report import listings
from runs.models import Run
from tasks_app.errors import BadInput

_SHOWN = 30


class Command(Subcommand):
    help = "List runs, newest first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "-n", "--limit", type=int, help=f"At most this many ({_SHOWN}, or all with --json)."
        )
        parser.add_argument("--json", action="store_true", help="Print JSON.")

    def handle(self, *args: Any, **options: Any) -> None:
        limit = options["limit"]
        if limit is not None and not 0 < limit < 2**31:
            raise BadInput("--limit takes a whole number above 0.")
        runs = Run.objects.order_by("-pk")
        if options["json"]:
            self.print_json(listings(runs[:limit]))
            return
        out, shown = Printer(self), list(runs[: limit or _SHOWN])
        if not shown:
            out.line("There are no runs yet. Start one with `evalsite run` or `evalsite demo`.")
            return
        out.table(
            ["Run", "Name", "Status", "Started", "Best model", "Exact match", "Rollouts", "Spent"],
            map(_row, shown),
            left=5,
        )
        if older := runs.count() - len(shown):
            out.line(f"And {figures.plural(older, 'older run')}. -n shows more.", "dim")


def _row(run: Run) -> list[str]:
    standings = overview(run)
    scored = [standing for standing in standings if standing.rollouts]
    best = max(scored, key=lambda standing: standing.exact_match or 0, default=None)
    others = f" (of {len(standings)})" if len(standings) > 1 else ""
    return [
        *(str(run.pk), run.name, run.status, f"{run.created_at:%Y-%m-%d %H:%M}"),
        best.model.name + others if best else figures.UNKNOWN,
        figures.percent(best.exact_match if best else None),
        f"{run.done:,}/{run.total:,}",
        figures.dollars(run.spent_usd, at_least=not is_cost_known(run)),
    ]

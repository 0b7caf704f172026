"""What `run` and `resume` share: see a run through, report it, and set the exit status."""

from django.conf import settings

from evalsite.management.base import Subcommand
from evalsite.management.printing import print_report
from evalsite.server import dashboard_url
from runs import budget, lifecycle
from runs.analysis import figures
from runs.engine.foreground import work_on
from runs.engine.worker import StorageFailed
from runs.models import Run


class WorkingCommand(Subcommand):
    def note(self, text: str) -> None:
        self.stderr.write(text, style_func=str)

    def see_through(self, run: Run, *, as_json: bool) -> None:
        self.note(
            f"Run {run.pk}: {figures.plural(run.total, 'rollout')}. {dashboard_url()}{run.get_absolute_url()}"
        )
        resume = f"`evalsite resume {run.pk}` carries on."
        if settings.REDIS_URL and run.is_active and not lifecycle.is_attended(run):
            self.note("No worker is up yet. `evalsite worker` starts one.")
        try:
            if run.is_active:
                work_on(run, progress=self.stderr.isatty())
        except Run.DoesNotExist:
            raise self.failure(f"Run {run.pk} was deleted.") from None
        except StorageFailed as error:
            raise self.failure(f"{error} What was stored is safe. Once that is mended, {resume}") from None
        print_report(self, run, as_json)
        if run.status != Run.Status.FINISHED:
            if budget.spent(run):
                resume = f"`evalsite resume {run.pk}` with a higher --budget or --budget-tokens carries on."
            progress = f"Run {run.pk} is {run.status}, with {run.done:,} of {run.total:,} rollouts done."
            raise self.failure(" ".join(filter(None, [progress, run.reason, resume])))

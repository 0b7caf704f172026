"""What a run with command agents needs, settled before it is stored."""

from runs.agents.command.model import why_it_cannot_start
from runs.plan import Plan
from tasks_app.errors import BadInput

PROCESSES = 4
"""How many run at once unless the run says otherwise. A program is heavier than a request."""


def prepare_commands(plan: Plan) -> None:
    for model in (entrant.model for entrant in plan.entrants if entrant.model.provider == "command"):
        if reason := why_it_cannot_start(model):
            raise BadInput(reason)
        if not plan.request.concurrency:
            # A server boots once only if its tasks come one at a time.
            plan.concurrency = min(plan.concurrency, 1 if model.params.get("server") else PROCESSES)

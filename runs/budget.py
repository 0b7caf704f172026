"""A run's budgets, in dollars and in tokens."""

from collections.abc import Iterable

from runs.agents.protocol import ModelSpec
from runs.analysis.figures import dollars
from runs.models import Run
from runs.usage import Usage
from tasks_app.errors import BadInput


def replace(run: Run, usd: float | None, tokens: int | None) -> None:
    """Set those that are given, without saving."""
    if any(amount is not None and not 0 < amount < 2**62 for amount in (usd, tokens)):
        raise BadInput("A budget must be a number above 0.")
    run.budget_usd, run.budget_tokens = usd or run.budget_usd, tokens or run.budget_tokens


def require_price(model: ModelSpec) -> None:
    if model.price is None and not model.is_baseline:
        raise BadInput(
            f"{model.name} has no price, so a dollar budget cannot hold. "
            "Save the model with a price, or give a budget in tokens."
        )


def spent(run: Run) -> str:
    """Which budget is used up, in words. Empty while there is room."""
    if run.budget_usd and run.spent_usd >= run.budget_usd:
        return f"It has spent {dollars(run.spent_usd)} of its {dollars(run.budget_usd)} budget."
    if run.budget_tokens and run.spent_tokens >= run.budget_tokens:
        return f"It has used {run.spent_tokens:,} of its budget of {run.budget_tokens:,} tokens."
    return ""


def misses(run: Run, calls: Iterable[Usage]) -> bool:
    """Whether any of these calls spent what the run's budget cannot count."""
    return any(
        call.unpriced and (run.budget_usd or (run.budget_tokens and not call.tokens)) for call in calls
    )

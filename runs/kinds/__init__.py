"""How each kind of task is played. A new kind is one module and one line here."""

from functools import cache
from pkgutil import resolve_name

from runs.engine.attempt import Attempt
from runs.plan import Plan
from tasks_app.spec import TaskSpec

KINDS = {
    "prompt": "runs.kinds.prompt:Prompt",
    "cart": "runs.kinds.cart:Cart",
    "browse": "runs.kinds.browse:Browse",
    "primitive": "runs.kinds.primitive:Primitive",
    "python": "runs.kinds.python_eval:PythonEval",
    "miniwob": "runs.kinds.miniwob:Miniwob",
}


class Kind:
    concurrency = 16
    """How many rollouts run at once unless the run says otherwise."""

    def prepare(self, plan: Plan, tasks: list[TaskSpec]) -> None:
        """Before anything is stored: raise BadInput, and give each entrant its helpers."""

    def unfit(self, plan: Plan, tasks: list[TaskSpec]) -> dict[str, str]:
        """The tasks that no model could pass today, by name, with the reason. It may use the network."""
        return {}

    async def play(self, attempt: Attempt) -> None:
        """Fill `attempt.outcome.evidence`. Whatever is there gets scored, even if this raises."""
        raise NotImplementedError


@cache
def kind_named(name: str) -> Kind:
    return resolve_name(KINDS[name])()

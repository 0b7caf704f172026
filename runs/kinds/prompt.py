from runs.browser.prepare import LEXICAL
from runs.engine.attempt import Attempt
from runs.engine.conversation import converse
from runs.kinds import Kind
from runs.plan import Plan
from tasks_app.errors import BadInput
from tasks_app.spec import TaskSpec


class Prompt(Kind):
    """One message, one reply."""

    def prepare(self, plan: Plan, tasks: list[TaskSpec]) -> None:
        if any(entrant.model.name == LEXICAL for entrant in plan.entrants):
            raise BadInput(
                f"{LEXICAL} is a grounder, and cannot answer a prompt. Use a model, or baseline/noop."
            )

    async def play(self, attempt: Attempt) -> None:
        if attempt.entrant.model.provider == "command":
            from runs.agents.command.rollout import hand_over

            await hand_over(attempt)
        else:
            await converse(attempt)

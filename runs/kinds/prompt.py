from runs.engine.attempt import Attempt
from runs.engine.conversation import converse
from runs.kinds import Kind


class Prompt(Kind):
    """One message, one reply."""

    async def play(self, attempt: Attempt) -> None:
        if attempt.entrant.model.provider == "command":
            from runs.agents.command.rollout import hand_over

            await hand_over(attempt)
        else:
            await converse(attempt)

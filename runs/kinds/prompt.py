from runs.engine.attempt import Attempt
from runs.engine.conversation import converse
from runs.kinds import Kind


class Prompt(Kind):
    """One message, one reply."""

    async def play(self, attempt: Attempt) -> None:
        await converse(attempt)

from collections.abc import Sequence

from runs.agents.baselines.script import FREE
from runs.agents.protocol import Answer, Chat, Model, OnWait, Question, Reply, Tool, ToolResult
from tasks_app.spec import TaskSpec

NOTHING = {"Act": {"action": None, "twoStep": False}, "Observation": {"elements": []}}


class Noop(Model):
    """Does nothing, so a task that it passes is broken."""

    def chat(self, *, task: TaskSpec, system: str, tools: Sequence[Tool], on_wait: OnWait) -> Chat:
        return self

    async def send(self, message: str | Sequence[ToolResult]) -> Reply:
        return Reply("done", usage=FREE)

    async def answer(self, question: Question, *, task: TaskSpec, on_wait: OnWait) -> Answer:
        return Answer(NOTHING.get(question.name, {}), usage=FREE)

from collections.abc import Sequence
from functools import cached_property

from runs.agents.baselines.script import Script, ScriptedChat
from runs.agents.protocol import Answer, Chat, Model, OnWait, Question, Tool
from runs.errors import RolloutError
from tasks_app.spec import TaskSpec


class Reference(Model):
    """Follows the task's stored solution, so a task that it fails is broken."""

    def chat(self, *, task: TaskSpec, system: str, tools: Sequence[Tool], on_wait: OnWait) -> Chat:
        return ScriptedChat(_follow(task))

    async def answer(self, question: Question, *, task: TaskSpec, on_wait: OnWait) -> Answer:
        _require_solution(task)
        return await self._grounder.answer(question, task=task, on_wait=on_wait)

    @cached_property
    def _grounder(self) -> Model:
        from runs.agents.baselines.targeted import TargetedGrounder

        return TargetedGrounder(self.spec)


def _require_solution(task: TaskSpec) -> None:
    # An error, since a wrong answer from the reference says that the task is broken.
    if not task.solution:
        raise RolloutError("agent", "This task has no stored solution for baseline/reference to follow.")


def _follow(task: TaskSpec) -> Script:
    _require_solution(task)
    # A step may fail and the rest still work: a pop-up need not have appeared.
    for step in task.solution:
        if "answer" in step:
            return str(step["answer"])
        yield step["tool"], step.get("arguments", {})
    return "done"

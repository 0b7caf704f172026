import asyncio

import pytest

from runs.agents.baselines.reference import Reference
from runs.agents.protocol import ModelSpec, Question
from runs.errors import RolloutError
from runs.models import Event
from tasks_app.spec import TaskSpec

REFERENCE = Reference(ModelSpec("baseline/reference", "baseline", "reference"))


def task(*solution):
    return TaskSpec("sum", "prompt", "2 + 3?", {"type": "exact", "expected": "5"}, solution=list(solution))


def test_a_task_with_no_solution_is_an_error_that_says_so_and_no_wrong_answer(run_now):
    rollout = run_now([task()], "baseline/reference").rollouts.get()
    assert (rollout.error, rollout.failure_mode) == ("agent", "agent")
    assert "no stored solution" in Event.objects.get(kind="error").text


def test_it_grounds_nothing_without_a_solution():
    with pytest.raises(RolloutError, match="no stored solution"):
        asyncio.run(REFERENCE.answer(Question("Act", "", "", {}), task=task(), on_wait=print))


def test_a_step_may_leave_its_arguments_out():
    chat = REFERENCE.chat(task=task({"tool": "act"}), system="", tools=(), on_wait=print)
    (call,) = asyncio.run(chat.send("Go.")).tool_calls
    assert (call.name, call.arguments) == ("act", "{}")

"""One Stagehand call with no code around it. The model under test is the grounder."""

from typing import TYPE_CHECKING, Any

from runs.browser.prepare import require_browser
from runs.engine.attempt import Attempt
from runs.errors import RolloutError
from runs.kinds import Kind
from runs.plan import Plan
from tasks_app.errors import BadInput, describe
from tasks_app.evals.simple import SimpleEval
from tasks_app.evals.stagehand import Send, Stagehand, WrongAnswer
from tasks_app.sites.hosts import PRACTICE_HOSTS
from tasks_app.spec import TaskSpec

if TYPE_CHECKING:
    from runs.browser.session import Session


class Grounded(Kind):
    """A kind on which `-m` is the grounder."""

    concurrency = 4

    def prepare(self, plan: Plan, tasks: list[TaskSpec]) -> None:
        for entrant in plan.entrants:
            if entrant.model.provider == "command" or entrant.model.name == "baseline/greedy":
                raise BadInput(
                    f"{entrant.model.name} cannot be a grounder. Use a model, or baseline/lexical."
                )
            entrant.helpers["grounder"] = entrant.model
        for task in tasks:
            try:
                if task.verifier["type"] != "result":
                    raise ValueError('its verifier must be "result".')
                self.check(plan, task)
            except (ValueError, BadInput) as error:
                reason = describe(error) if isinstance(error, ValueError) else error
                raise BadInput(f"Task {task.name}: {reason}") from None
        require_browser(plan)

    def check(self, plan: Plan, task: TaskSpec) -> None:
        raise NotImplementedError


class Primitive(Grounded):
    def check(self, plan: Plan, task: TaskSpec) -> None:
        SimpleEval.model_validate(task.info)
        if task.verifier.get("match") == "validate":
            raise ValueError("only a Python eval has a validate(). Match exact or fuzzy.")

    async def play(self, attempt: Attempt) -> None:
        from playwright.async_api import Error

        from runs.browser.errors import first_line
        from runs.evals.tries import Script, play_script

        simple = SimpleEval.model_validate(attempt.task.info)

        async def perform(session: "Session", send: Send) -> dict[str, Any]:
            await send("begin", {})
            await send("ready", {})
            stagehand = Stagehand(send, session.page)
            try:
                return {"result": await simple.result(stagehand, session.page, attempt.task.prompt)}
            except WrongAnswer as error:
                return {"failure": str(error)}
            except Error as error:
                raise RolloutError("browser", f"Could not read the page: {first_line(error)}") from None

        await play_script(attempt, Script(perform, simple.start_url, with_partners([simple.start_url])))


def with_partners(sites: list[str]) -> list[str]:
    """The practice pages frame and link to each other across their two sites."""
    return list(PRACTICE_HOSTS[:2]) if any(PRACTICE_HOSTS[0] in site for site in sites) else []

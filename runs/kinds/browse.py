from runs.browser.placement import hosts_of
from runs.browser.prepare import assign_grounders, require_browser
from runs.engine.attempt import Attempt
from runs.kinds import Kind
from runs.plan import Plan
from tasks_app.spec import TaskSpec

SYSTEM = (
    "You work in a web browser, which is open at {url}. Use the tools to do the user's task on that site. "
    "When you have finished, give your answer in a reply with no tool call."
)


class Browse(Kind):
    """Find something out on a site and say it, as in WebVoyager."""

    concurrency = 4

    def prepare(self, plan: Plan, tasks: list[TaskSpec]) -> None:
        assign_grounders(plan)
        require_browser(plan)

    async def play(self, attempt: Attempt) -> None:
        # Planning a run, as the launcher does on every change, should not load Playwright.
        from runs.browser.driving import drive, show_last_page
        from runs.browser.session import open_session

        task = attempt.task
        async with open_session(
            attempt,
            start_url=task.info["start_url"],
            hosts=hosts_of(task),
            own_browser=attempt.entrant.model.provider == "command",
        ) as session:
            await drive(attempt, session, SYSTEM)
            page = await show_last_page(attempt, session)
            attempt.outcome.evidence.update(url=page.get("url"), screenshot=page.get("screenshot"))

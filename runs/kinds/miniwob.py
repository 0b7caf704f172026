"""One episode of a MiniWoB++ page, played with the four tools and scored by the page."""

from runs.browser.prepare import assign_grounders, require_browser
from runs.engine.attempt import Attempt
from runs.engine.conversation import converse
from runs.kinds import Kind
from runs.plan import Plan
from tasks_app import miniwob
from tasks_app.errors import BadInput
from tasks_app.spec import TaskSpec

SYSTEM = (
    "You work in a web browser, which is open at a small page. Use the tools to do the user's task "
    "there. Do not navigate or reload: that gives the task up. When you are done, reply with no tool call."
)


class Miniwob(Kind):
    concurrency = 4

    def prepare(self, plan: Plan, tasks: list[TaskSpec]) -> None:
        if miniwob.pages_folder() is None:
            raise BadInput("These tasks need the MiniWoB++ pages: pip install miniwob")
        for entrant in plan.entrants:
            if entrant.model.provider == "command":
                raise BadInput(f"{entrant.model.name} brings its own tools, and MiniWoB++ uses the four.")
        assign_grounders(plan)
        require_browser(plan)

    async def play(self, attempt: Attempt) -> None:
        from runs.browser.driving import show_last_page
        from runs.browser.session import open_session
        from runs.evals.episode import Episode

        async with open_session(attempt, start_url=attempt.task.info["start_url"]) as session:
            episode = Episode(session, attempt.outcome.evidence)
            # Every model, in every run, meets the same episode in the same trial.
            utterance = await episode.start(seed=f"{session.page.url}#{attempt.trial}")
            attempt.emit("page", **await session.look())
            await converse(attempt, system=SYSTEM, prompt=utterance, toolbox=episode)
            await episode.read()
            await show_last_page(attempt, session)

"""An eval's Stagehand calls, made on its rollout's browser. Each is one turn in the replay."""

import json
import time
from contextlib import suppress
from typing import Any

from playwright.async_api import Error
from stagehand import Action

from runs.browser.errors import StepError, UnusableAnswer
from runs.browser.seat import HEIGHT, WIDTH
from runs.browser.session import Session
from runs.engine.attempt import Attempt
from runs.errors import RolloutError
from tasks_app.evals.page import Element

SCROLLS = {"scrollTo", "nextChunk", "prevChunk"}
# Stagehand returns before a page has handled its scroll, and on Browserbase before the scroll ends.
SCROLLING_ENDS = """async () => {
  let stillFrames = 0;
  const moved = () => (stillFrames = 0);
  addEventListener("scroll", moved, true);
  for (let frame = 0; frame < 300 && stillFrames < 12; frame++, stillFrames++) {
    await new Promise(requestAnimationFrame);
  }
  removeEventListener("scroll", moved, true);
}"""


class OutOfTurns(Exception):
    pass


class Calls:
    def __init__(self, attempt: Attempt, session: Session) -> None:
        self._attempt = attempt
        self._session = session
        self._last_turn = attempt.outcome.turns + attempt.options.max_turns

    async def send(self, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """This is a `tasks_app.evals.stagehand.Send`. It raises only to end the try."""
        attempt = self._attempt
        if attempt.outcome.turns >= self._last_turn:
            raise OutOfTurns
        attempt.outcome.turns += 1
        call = {"id": f"call_{attempt.outcome.turns}", "name": method}
        # Variables are how an eval keeps a password from the model, so they stay out of the replay too.
        shown = {name: value for name, value in arguments.items() if name != "variables"}
        attempt.emit("tool_call", json.dumps(shown, ensure_ascii=False), **call)
        began = time.monotonic()
        try:
            value = await getattr(self, f"_{method}")(**arguments)
        except UnusableAnswer as error:
            reply = {"wrong": f"In {method}, {error}."}
        except StepError as error:
            raise RolloutError("browser", f"Stagehand could not {method}: {error}") from None
        else:
            reply = {"value": value}
        seconds = time.monotonic() - began

        page = await self._session.snapshot()
        if method == "observe" and reply.get("value"):
            page["box"] = await self._box(Element(**value[0]))
        text, failed = _wording(method, reply)
        attempt.emit("tool_result", text, **call, seconds=seconds, failed=failed, **page)
        return reply

    async def _act(
        self,
        instruction: str = "",
        action: dict[str, Any] | None = None,
        variables: dict[str, str] | None = None,
    ) -> dict[str, Any]:
        result = await self._session.act(Action(**action) if action else instruction, variables=variables)
        if any(action.method in SCROLLS for action in result.actions):
            with suppress(Error):
                await self._session.page.evaluate(SCROLLING_ENDS)
        return {"success": result.success, "message": result.message}

    async def _observe(self, instruction: str) -> list[dict[str, Any]]:
        return [action.model_dump(exclude_none=True) for action in await self._session.observe(instruction)]

    async def _extract(self, instruction: str, schema: dict[str, Any]) -> Any:
        return await self._session.extract(instruction, schema)

    async def _box(self, element: Element) -> dict[str, float] | None:
        with suppress(Error):
            found = element.locator(self._session.page)
            box = await found.count() and await found.bounding_box(timeout=2000)
            if box and box["x"] >= 0 and 0 <= box["y"] <= HEIGHT - box["height"]:
                across = {"x": box["x"] / WIDTH, "width": min(box["width"], WIDTH - box["x"]) / WIDTH}
                return {**across, "y": box["y"] / HEIGHT, "height": box["height"] / HEIGHT}
        return None


def _wording(method: str, reply: dict[str, Any]) -> tuple[str, bool]:
    """The text of a call's result, and whether it failed."""
    if "wrong" in reply:
        return reply["wrong"], True
    value = reply["value"]
    if method == "act":
        return f"{'Success' if value['success'] else 'Failed'}: {value['message']}", not value["success"]
    return json.dumps(value, indent=2, ensure_ascii=False), False

"""A MiniWoB++ episode as a toolbox: the four tools, until the page gives its reward."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from playwright.async_api import Error, ViewportSize

from runs.agents.protocol import Tool
from runs.browser.errors import first_line
from runs.browser.session import STEP_SECONDS, Session
from runs.browser.tools import BrowserTools
from runs.engine.conversation import ToolOutput
from runs.errors import RolloutError

WINDOW: ViewportSize = {"width": 400, "height": 250}
"""The task is 160 by 210 pixels, and would be lost in a replay of a full window."""

START = """async (seed) => {
  while (document.readyState !== "complete") await new Promise((done) => setTimeout(done, 10));
  Math.seedrandom(seed);
  core.setDataMode("train");
  core.startEpisodeReal();
  // The page allows 10 to 30 seconds, which would score a model's latency. The run's own timeout holds.
  clearTimeout(core.EP_TIMER);
  core.clearTimer();
  core.hideDisplay();
  document.getElementById("click-canvas").style.display = "none";
  // There is one episode, so no START cover follows it.
  core.startEpisode = () => {};
  window.evalsiteEpisode = true;
  const said = core.getUtterance();
  return said.utterance ?? said;
}"""
# The raw reward is the one before the page's discount for time.
STATE = """() => window.evalsiteEpisode
  ? {done: WOB_DONE_GLOBAL, reward: WOB_RAW_REWARD_GLOBAL, reason: WOB_REWARD_REASON}
  : {done: true, reward: 0, reason: "The page was left, which gives the episode up."}"""
ENDED = "The episode has ended. Reply with no tool call."


class Episode:
    tools: Sequence[Tool] = BrowserTools.tools

    def __init__(self, session: Session, evidence: dict[str, Any]) -> None:
        self._browser = BrowserTools(session)
        self._session = session
        self._page = session.page
        self._evidence = evidence
        self._ended = False

    async def start(self, *, seed: str) -> str:
        """Return what the page asks for."""
        await self._page.set_viewport_size(WINDOW)
        utterance = await self._evaluate(START, seed)
        await self._session.settle()
        return utterance

    async def read(self) -> None:
        """Keep the page's verdict as evidence. Its first reward is final."""
        if not self._ended:
            state = self._evidence["episode"] = await self._evaluate(STATE)
            self._ended = state["done"]

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolOutput:
        if self._ended:
            return ToolOutput(ENDED, failed=True)
        output = await self._browser.call(name, arguments)
        await self.read()
        return replace(output, text=f"{output.text}\n{ENDED}") if self._ended else output

    async def _evaluate(self, script: str, argument: str | None = None) -> Any:
        try:
            async with asyncio.timeout(STEP_SECONDS):
                return await self._page.evaluate(script, argument)
        except Error as error:
            raise RolloutError("browser", f"The MiniWoB++ page failed: {first_line(error)}") from None
        except TimeoutError:
            raise RolloutError("timeout", "The page stopped responding.") from None

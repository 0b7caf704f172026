"""One Stagehand for a whole browser, shared by the rollouts in it."""

import asyncio
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeVar

from stagehand import Page, Stagehand, StagehandBrowser
from stagehand._generated.models import LLMStructuredGenerateResult
from stagehand.browser import _invalidate_browser
from stagehand.rpc_client import RPCError

from runs.agents.protocol import Question

T = TypeVar("T")
Ground = Callable[[Question], Awaitable[Any]]
Asked = tuple[Question, asyncio.Future[Any]]

TAG = re.compile(r"<call:[0-9a-f]{32}>")
# Stagehand asks for this after every extraction, and only logs it.
METADATA = {"progress": "", "completed": True}


class Link:
    """Stagehand does not tell its model callback which page is asking.

    So each instruction starts with a random tag, which is cut out before a model sees it. A page
    never learns a tag, and its text comes after the instruction, so it cannot pose as another call.
    """

    stagehand: Stagehand

    def __init__(self, browser: StagehandBrowser) -> None:
        self._browser = browser
        self._calls: dict[str, asyncio.Queue[Asked | None]] = {}

    async def start(self) -> None:
        self.stagehand = await Stagehand.create(
            browser=self._browser,
            model=self._generate,
            logging={"level": "off"},
            # The cache's key lacks the model, so one model would get another's grounding.
            cache=False,
            # Its own wait comes before an action and misses requests in flight. Ours comes after.
            dom_settle_timeout_ms=1,
        )

    async def aclose(self) -> None:
        """Only disconnect. Stagehand's public `close` would also end a browser that is not its own."""
        await _invalidate_browser(self._browser)

    async def page(self, target_id: str) -> Page:
        """Stagehand's handle on a tab, once it has attached to it."""
        while True:
            for page in await _answered(self._browser.context.pages()):
                if page.page_id == target_id:
                    return page
            await asyncio.sleep(0.02)

    async def call(self, method: Callable[[str], Awaitable[T]], ground: Ground, *, patience: float) -> T:
        """Run `method(tag)`, answering its questions with `ground`.

        Grounding happens in the caller's task, so that its errors and its cancellation are the
        rollout's own. `patience` bounds each stretch of the browser's work between questions.
        """
        tag = f"<call:{secrets.token_hex(16)}>"
        questions = self._calls[tag] = asyncio.Queue()
        running = asyncio.create_task(_answered(method(tag)))
        running.add_done_callback(lambda _: questions.put_nowait(None))
        asked = None
        try:
            while True:
                async with asyncio.timeout(patience):
                    asked = await questions.get()
                if asked is None:
                    return running.result()
                question, reply = asked
                answer = await ground(question)
                if not reply.done():
                    reply.set_result(answer)
        finally:
            del self._calls[tag]
            if not running.cancel() and not running.cancelled():
                running.exception()
            if asked and not asked[1].done():
                asked[1].set_exception(LookupError("The call was given up."))

    async def _generate(self, request: Any) -> LLMStructuredGenerateResult:
        if request.response_format.name == "Metadata":
            return as_result(METADATA)
        question = as_question(request)
        tag = TAG.search(question.prompt)
        if tag is None or tag[0] not in self._calls:
            raise LookupError("No rollout is waiting for this call.")
        reply = asyncio.get_running_loop().create_future()
        self._calls[tag[0]].put_nowait((replace(question, prompt=question.prompt.replace(tag[0], "")), reply))
        return as_result(await reply)


def as_question(request: Any) -> Question:
    asked = request.model_dump(mode="json", by_alias=True)
    return Question(
        name=asked["response_format"]["name"],
        system=asked["system_prompt"] or "",
        prompt=asked["messages"][0]["content"]["text"],
        schema=asked["response_format"]["schema"],
    )


def as_result(data: Any) -> LLMStructuredGenerateResult:
    empty = {"role": "assistant", "content": {"type": "text", "text": ""}, "output_format": "json_schema"}
    return LLMStructuredGenerateResult.model_validate({**empty, "structured_content": data})


async def _answered(call: Awaitable[T]) -> T:
    """Tell Stagehand's refusing a call from its being gone, which it reports in several ways."""
    try:
        return await call
    except (RPCError, ValueError, TimeoutError):
        raise
    except Exception as error:
        raise ConnectionError(f"Stagehand lost its connection ({error}).") from None

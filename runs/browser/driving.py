"""Handing a session to the model under test."""

import asyncio
from typing import Any

from runs.browser.session import Session
from runs.browser.tools import BrowserTools
from runs.engine.attempt import Attempt
from runs.engine.conversation import converse
from runs.errors import FatalError, RolloutError

LAST_LOOK_SECONDS = 10.0


async def drive(attempt: Attempt, session: Session, system: str) -> None:
    """`system` may hold `{url}`, for the address that the browser is on."""
    if attempt.entrant.model.provider == "command":
        from runs.browser import own_agent

        await own_agent.drive(attempt, session)
    else:
        system = system.format(url=session.redact(session.page.url))
        await converse(attempt, system=system, toolbox=BrowserTools(session))


async def show_last_page(attempt: Attempt, session: Session) -> dict[str, Any]:
    """End the replay on the page as the model left it. Empty if the browser is past showing it."""
    try:
        async with asyncio.timeout(LAST_LOOK_SECONDS):
            page = await session.look()
    except FatalError:
        raise
    except (RolloutError, TimeoutError):
        return {}
    attempt.emit("page", **page)
    return page

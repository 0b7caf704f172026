"""Bounded retries. The SDKs' own are off: they wait unseen, and one obeys any `Retry-After`."""

import asyncio
import math
import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

from runs.agents.pacing import Pace, spread
from runs.agents.protocol import OnWait
from runs.errors import RolloutError
from tasks_app.errors import BadInput

T = TypeVar("T")
Cause = Literal["busy", "fault", "timeout"]

# Doubling from half a second, the waits for a busy provider outlast a per-minute quota.
TRIES: dict[Cause, int] = {"busy": 8, "fault": 5, "timeout": 2}
LONGEST_RETRY_AFTER = 60.0
LONGEST_TOTAL_WAIT = 150.0


class Transient(Exception):
    """A failure that another try may not meet."""

    def __init__(self, cause: Cause, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.cause = cause
        self.retry_after = retry_after


@dataclass(frozen=True)
class Patience:
    timeout: float
    first_wait: float

    @classmethod
    def from_environment(cls) -> "Patience":
        return cls(_seconds("EVALSITE_MODEL_TIMEOUT", 300), _seconds("EVALSITE_RETRY_SECONDS", 0.5))


async def with_retries(
    call: Callable[[], Awaitable[T]], *, name: str, pace: Pace, patience: Patience, on_wait: OnWait
) -> tuple[T, float]:
    """The result, and the seconds that the successful try took."""
    causes: list[Cause] = []
    waited = 0.0
    while True:
        await pace.wait_for_turn(on_wait)
        began = time.monotonic()
        try:
            async with asyncio.timeout(patience.timeout):
                return await call(), time.monotonic() - began
        except TimeoutError:
            failure = Transient("timeout", f"{name} did not answer within {patience.timeout:g} s")
        except Transient as error:
            failure = error

        causes.append(failure.cause)
        tries = causes.count(failure.cause)
        asked = failure.retry_after if failure.retry_after <= LONGEST_RETRY_AFTER else 0.0
        if failure.cause == "busy":
            pace.pause(asked or patience.first_wait)
        seconds = spread(max(asked, patience.first_wait * 2 ** (tries - 1)))
        waited += seconds
        if tries == TRIES[failure.cause] or waited > LONGEST_TOTAL_WAIT:
            message = f"{str(failure).rstrip('.')}. Gave up after {len(causes)} tries."
            raise RolloutError("timeout" if failure.cause == "timeout" else "provider", message)
        on_wait(seconds, str(failure))
        await asyncio.sleep(seconds)


def _seconds(variable: str, default: float) -> float:
    try:
        seconds = float(os.environ.get(variable) or default)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise BadInput(f"{variable} must be a number of seconds above 0.")
    return seconds

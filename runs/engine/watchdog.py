"""Rollouts share one event loop. One that blocks it is interrupted, so that the others go on."""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from runs.errors import RolloutError


@contextmanager
def watchdog(seconds: float, in_rollout: Callable[[], bool]) -> Iterator[None]:
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return
    loop = asyncio.get_running_loop()
    missed = 0

    def answer() -> None:
        nonlocal missed
        missed = 0

    def ring(number: int, frame: FrameType | None) -> None:
        # Rings are counted, not timed: a suspended process gets one ring however long it slept.
        nonlocal missed
        missed += 1
        loop.call_soon_threadsafe(answer)
        if missed > seconds and in_rollout():
            missed = 0
            raise RolloutError("timeout", f"The rollout blocked its worker for {seconds:g} s.")

    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, 1, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)

"""Stands between a worker and an agent, so that no process of the agent outlives either of them.

    python keeper.py LIFELINE COMMAND…

LIFELINE is the reading end of a pipe that only the worker can write to. It closes when the worker is
done with the agent, and also when the worker is killed, which no handler in the worker could report.
This file runs as a script, and imports nothing from the project.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

GRACE_SECONDS = 2
CANNOT_START = 127
_SWEEPS = 100
_PR_SET_CHILD_SUBREAPER = 36


def keep(lifeline: int, command: list[str]) -> int:
    if sys.platform == "linux":
        # A process that detaches itself, as Chromium does, then becomes our child and not init's.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    over = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    try:
        agent = subprocess.Popen(command, process_group=0)
    except OSError as error:
        print(f"Cannot start {command[0]}: {error.strerror}", file=sys.stderr)
        return CANNOT_START

    def wait_for_worker() -> None:
        os.read(lifeline, 1)
        over.set()

    def wait_for_agent() -> None:
        agent.wait()
        over.set()

    waiter = threading.Thread(target=wait_for_agent, daemon=True)
    waiter.start()
    threading.Thread(target=wait_for_worker, daemon=True).start()
    over.wait()

    _signal_group(agent.pid, signal.SIGTERM)
    waiter.join(GRACE_SECONDS)
    _signal_group(agent.pid, signal.SIGKILL)
    waiter.join(GRACE_SECONDS)
    _kill_strays()
    status = -signal.SIGKILL if agent.returncode is None else agent.returncode
    return status if status >= 0 else 128 - status


def _signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _kill_strays() -> None:
    """Kill our remaining children. Theirs then become ours, so go on until there are none."""
    with suppress(ChildProcessError):
        for _ in range(_SWEEPS):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            import psutil  # Slow to import, and most agents leave nothing behind.

            for stray in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    stray.kill()
            time.sleep(0.01)


if __name__ == "__main__":
    sys.exit(keep(int(sys.argv[1]), sys.argv[2:]))

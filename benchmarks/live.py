"""How long a tool call takes from the model's reply to an open page, in a busy run with many viewers.

The viewers do what the run page does: they listen on its WebSocket, and fetch its figures again.
The time to draw in a browser is not counted.
"""

import asyncio
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import quantiles

import aiohttp
import psutil

from benchmarks.measure import EVALSITE, ROOT, environment, table, write_sums
from tests.fakes.provider import Call, FakeProvider, Request, Say

RUNNING, VIEWERS, TURNS = 200, 20, 10
WARM_UP_SECONDS, SECONDS = 8, 30
TARGET_MS = 150


def respond(request: Request) -> Say:
    """Each call carries the time at which it leaves the model, 1 to 3 seconds from now."""
    delay = random.uniform(1, 3)
    if random.random() < 1 / TURNS:
        return Say("done", delay=delay)
    return Say(calls=[Call("look", {"sent": time.time() + delay})], delay=delay)


@contextmanager
def started(command: list[str], home: str) -> Iterator[subprocess.Popen[str]]:
    env = environment(EVALSITE_HOME=home, PYTHONPATH=ROOT)
    with subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


async def listen(session: aiohttp.ClientSession, delays: list[float]) -> None:
    async with session.ws_connect("/ws/runs/1/?cards=1") as socket:
        async for received in socket:
            now, message = time.time(), json.loads(received.data)
            if not message.get("fresh"):
                calls = (event for event in message["events"] if event.get("kind") == "tool_call")
                delays.extend(now - float(call["text"]) for call in calls)


async def refetch(session: aiohttp.ClientSession) -> None:
    await asyncio.sleep(random.random())
    while True:
        began = time.time()
        async with session.get("/runs/1/", headers={"X-Refresh": "1"}) as response:
            await response.read()
        await asyncio.sleep(min(5, max(1, 8 * (time.time() - began))))


async def watch(link: str, server: psutil.Process) -> tuple[list[float], float]:
    """Every delay that any viewer saw, and the share of a core that the web process used."""
    delays: list[float] = []
    jar = aiohttp.CookieJar(unsafe=True)
    async with aiohttp.ClientSession(link.partition("/sign-in/")[0], cookie_jar=jar) as session:
        await (await session.get(link)).read()
        while not (await session.head("/runs/1/")).ok:
            await asyncio.sleep(0.5)
        with suppress(TimeoutError):
            async with asyncio.timeout(WARM_UP_SECONDS + SECONDS), asyncio.TaskGroup() as viewers:
                for _ in range(VIEWERS):
                    viewers.create_task(listen(session, delays))
                    viewers.create_task(refetch(session))
                await asyncio.sleep(WARM_UP_SECONDS)
                delays.clear()
                server.cpu_percent()
        return delays, server.cpu_percent()


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        FakeProvider(respond, record=False) as model,
        started([*EVALSITE, "serve", "--no-browser", "--port", "0"], home) as server,
    ):
        link = next(found[0] for line in server.stdout or () if (found := re.search(r"http\S+", line)))
        run = [sys.executable, "-P", str(ROOT / "benchmarks/workloads/with_evalsite.py"), "run"]
        run += [str(write_sums(Path(home) / "sums.csv", 1000)), "-m", "compatible/a", "-m", "compatible/b"]
        with started([*run, "-b", model.base_url, "-r", "1", "-c", str(RUNNING)], home):
            delays, cpu = asyncio.run(watch(link, psutil.Process(server.pid)))
    p50, p95 = (1000 * quantiles(delays, n=100)[place] for place in (49, 94))
    met = "met" if p95 <= TARGET_MS else "missed"
    table(
        f"From a model's reply to {VIEWERS} viewers, with {RUNNING} rollouts running",
        ["Tool calls a second", "p50", "p95", "Web process, CPU"],
        [
            [
                round(len(delays) / VIEWERS / SECONDS),
                f"{p50:.0f} ms",
                f"{p95:.0f} ms (target {TARGET_MS}: {met})",
                f"{cpu:.0f}%",
            ]
        ],
    )


if __name__ == "__main__":
    main()

import asyncio
import shutil
import subprocess
import time

import pytest
from limits import parse

from runs.agents.naming import require_key, resolve
from runs.agents.pacing import RateLimit
from tasks_app.errors import BadInput
from tests.fakes.provider_calls import TASK, opened


def test_a_rate_limit_spreads_one_providers_calls_and_each_wait_is_shown(provider, monkeypatch):
    monkeypatch.setenv("EVALSITE_RATE_LIMITS", "openai=1/hour, ollama=4/second")
    waits = []

    async def six_calls():
        async with opened("ollama/m") as model:
            options = {"task": TASK, "system": "", "tools": (), "on_wait": lambda _, why: waits.append(why)}
            began = time.monotonic()
            await asyncio.gather(*(model.chat(**options).send("hello") for _ in range(6)))
            return time.monotonic() - began

    assert asyncio.run(six_calls()) >= 1
    assert len(provider.requests) == 6
    assert set(waits) == {"ollama is limited to 4 per 1 second"}


@pytest.mark.parametrize("setting", ["ollama", "ollama=fast", "olama=5/second", "ollama=0/second"])
def test_a_malformed_limit_is_reported_before_the_run(monkeypatch, setting):
    monkeypatch.setenv("EVALSITE_RATE_LIMITS", setting)
    with pytest.raises(BadInput, match="EVALSITE_RATE_LIMITS"):
        require_key(resolve("ollama/m"))


class MustWait(Exception):
    pass


def refuse_to_wait(seconds, reason):
    raise MustWait


@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")
def test_workers_share_a_limit_through_redis_and_keep_it_alone_without(
    settings, tmp_path_factory, eventually
):
    socket = tmp_path_factory.mktemp("redis") / "s"
    settings.REDIS_URL = f"unix://{socket}"
    command = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
        try:
            eventually(socket.exists)
            one, other = (RateLimit("prime", parse("1/hour")) for _ in range(2))
            asyncio.run(one.take(refuse_to_wait, "prime"))
            with pytest.raises(MustWait):
                asyncio.run(other.take(refuse_to_wait, "prime"))
        finally:
            redis.terminate()
    asyncio.run(one.take(refuse_to_wait, "prime"))
    with pytest.raises(MustWait):
        asyncio.run(one.take(refuse_to_wait, "prime"))

import json
import os

import pytest
from websockets.sync.client import connect

from evalsite.access import credentials
from runs.launch import launch, plan_run
from runs.models import Run, Worker
from runs.options import RunRequest
from runs.selection import TaskFile
from tests.factories import sums

REDIS = {"REDIS_URL": os.environ.get("TEST_REDIS_URL", "")}
pytestmark = pytest.mark.skipif(not REDIS["REDIS_URL"], reason="needs scripts/cluster.py")


def test_workers_share_a_run_that_a_terminal_launched(shared_cli, provider, eventually, tmp_path):
    (tmp_path / "sums.csv").write_text("prompt,expected\nWhat is 2 + 3?,5\n")
    provider.latency = 0.5
    logged = REDIS | {"EVALSITE_LOG_LEVEL": "info"}
    with (
        shared_cli.started("worker", "--slots", 2, env=logged) as first,
        shared_cli.started("worker", "--slots", 2, env=REDIS),
    ):
        eventually(lambda: Worker.objects.count() == 2)
        next(line for line in first.stderr if "Connected to redis" in line)
        with shared_cli.started(
            "run", "sums.csv", "-m", "openrouter/x", "-r", 20, "--json", env=REDIS
        ) as run:
            eventually(lambda: Worker.objects.filter(running=2).count() == 2)
            report = json.loads(run.communicate(timeout=60)[0])
        first.terminate()
        assert "is on offer" in first.stderr.read()

    assert report["models"][0]["passed"] == len(provider.requests) == 20
    assert not Worker.objects.exists()


def test_a_page_hears_from_a_worker_through_redis(shared_cli, provider):
    provider.latency = 0.1
    request = RunRequest(models=["openrouter/x"], trials=1, concurrency=1)
    run = launch(plan_run(request, file=TaskFile("sums", sums(10))))
    headers = {"Authorization": f"Bearer {credentials.new_token(credentials.owner(), 'test')}"}
    with shared_cli.serving(env=REDIS) as served:
        address = f"{served.url.replace('http', 'ws')}/ws/runs/{run.pk}/"
        with (
            connect(address, additional_headers=headers, proxy=None) as socket,
            shared_cli.started("worker", env=REDIS),
        ):
            seen = set()
            while 10 not in seen:
                seen.add(json.loads(socket.recv(60))["done"])

    assert len(seen) > 5, "a page that only looked for itself would have seen two or three"
    assert Run.objects.get().status == "finished"

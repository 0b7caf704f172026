"""A run under every fault at once must still score each rollout exactly once."""

import os
import random
import signal
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, suppress

import psutil
import pytest
from django.db import OperationalError, connection
from django.db.models import Count, Sum

from runs.launch import launch, plan_run
from runs.models import Event, ModelConfig, RoleUsage, Rollout, Run, Score
from runs.options import RunRequest
from runs.selection import TaskFile
from tests.conftest import ROOT
from tests.factories import sums

LEASE = 8


class Crew:
    """Two workers, and the things that can happen to them."""

    def __init__(self, cli, stack, seed):
        self.cli, self.stack, self.random = cli, stack, random.Random(seed)
        self.mark = str(uuid.uuid4())
        self.workers = [self.hire(), self.hire()]

    def hire(self):
        env = {
            "REDIS_URL": os.environ.get("TEST_REDIS_URL", ""),
            "EVALSITE_LEASE_SECONDS": str(LEASE),
            "EVALSITE_MODEL_TIMEOUT": "3",
            "EVALSITE_SOAK": self.mark,
        }
        return self.stack.enter_context(self.cli.started("worker", "--slots", 8, env=env, stderr=None))

    def kill_worker(self):
        index = self.random.randrange(2)
        self.workers[index].kill()
        self.workers[index] = self.hire()

    def kill_browser(self):
        family = [
            child for worker in self.workers for child in psutil.Process(worker.pid).children(recursive=True)
        ]
        for process in family:
            with suppress(psutil.Error):
                if "chrom" in process.name() and "--type=" not in " ".join(process.cmdline()):
                    return process.kill()
        return self.kill_worker()

    def freeze_worker(self):
        worker = self.random.choice(self.workers)
        worker.send_signal(signal.SIGSTOP)
        time.sleep(LEASE + 3)
        worker.send_signal(signal.SIGCONT)

    def restart(self, server):
        subprocess.run([sys.executable, ROOT / "scripts" / "cluster.py", "--restart", server], check=True)
        connection.close()

    def left_behind(self):
        marked = psutil.process_iter(["environ", "status", "name"])
        return [p.info["name"] for p in marked if (p.info["environ"] or {}).get("EVALSITE_SOAK") == self.mark]


def done():
    try:
        return Run.objects.aggregate(done=Sum("done"))["done"]
    except OperationalError:
        connection.close()
        return 0


@pytest.mark.parametrize(
    ("prompts", "carts", "kills"),
    [(200, 0, 2), pytest.param(1920, 80, 20, marks=[pytest.mark.long, pytest.mark.browser])],
)
def test_every_rollout_is_scored_exactly_once(shared_cli, provider, eventually, prompts, carts, kills):
    provider.latency = 1.0 if carts else 0.7
    provider.faults = {"429": 0.02, "500": 0.02, "cut": 0.01, "hang": 0.005}
    ModelConfig.objects.create(name="m", provider="openrouter", model_id="x", price={"input": 1, "output": 2})
    launch(plan_run(RunRequest(models=["m"], trials=5), file=TaskFile("sums", sums(prompts // 5))))
    if carts:
        launch(
            plan_run(
                RunRequest(target="cart", models=["baseline/reference"], trials=carts // 40, concurrency=2)
            )
        )
    total = prompts + carts

    with ExitStack() as stack:
        crew = Crew(shared_cli, stack, seed=8)
        faults = [crew.kill_browser if carts and n % 3 == 0 else crew.kill_worker for n in range(kills)]
        faults.append(crew.freeze_worker)
        if connection.vendor == "postgresql":
            faults += [lambda: crew.restart("postgres"), lambda: crew.restart("redis")]
        crew.random.shuffle(faults)
        for fault in faults:
            mark = done() + total // (4 * len(faults))
            eventually(lambda mark=mark: done() >= min(mark, total), 300)
            assert done() < total, "the run ended before every fault was tried"
            fault()
        eventually(lambda: done() == total, 900)
    eventually(lambda: not crew.left_behind(), 30)

    assert set(Run.objects.values_list("status", flat=True)) == {"finished"}
    assert Rollout.objects.filter(state="finished", worker=None).count() == total
    assert Rollout.objects.filter(attempt__gt=1).exists(), "no fault hit a running rollout"
    scored = Rollout.objects.annotate(times=Count("scores"))
    assert not scored.filter(times__gt=1).exists()
    assert not scored.filter(error="").exclude(times=1, passed=True).exists()
    assert Rollout.objects.filter(entry__name="m").exclude(error="").count() <= prompts // 100

    run = Run.objects.get(entries__name="m")
    replies = Event.objects.filter(run=run, kind="assistant")
    assert run.spent_usd == pytest.approx(
        sum(data["usage"]["cost"] for data in replies.values_list("data", flat=True))
    )
    assert not replies.values("rollout", "attempt").annotate(times=Count("pk")).filter(times__gt=1).exists()
    counted = RoleUsage.objects.filter(rollout__run=run).aggregate(calls=Sum("calls"), cost=Sum("cost"))
    assert counted["calls"] == Score.objects.filter(rollout__run=run).count()
    assert counted["cost"] == pytest.approx(run.rollouts.aggregate(cost=Sum("cost"))["cost"])

"""With a slow model as the limit, four workers against one; and what one write costs on PostgreSQL."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import django

from benchmarks.measure import EVALSITE, ROOT, against, fake_model, table, timed, write_sums

SLOTS, ROLLOUTS, LATENCY = 16, 640, 1.0


def finish(workers: int, url: str, tasks: Path) -> float:
    from runs.models import Run, Worker

    with ExitStack() as stack:
        for _ in range(workers):
            worker = stack.enter_context(subprocess.Popen([*EVALSITE, "worker", "--slots", str(SLOTS)]))
            stack.callback(worker.terminate)
        while Worker.objects.count() < workers:
            time.sleep(0.1)
        command = [*EVALSITE, "run", tasks, "-m", "compatible/slow", "-b", url, "-r", 1, "-c", 1000]
        timed([*command, "-n", SLOTS * workers], cwd=tasks.parent)  # Each worker loads the SDK.
        timed(command, cwd=tasks.parent)
    run = Run.objects.latest("pk")
    assert run.rollouts.filter(passed=True).count() == ROLLOUTS
    return (run.finished_at - run.started_at).total_seconds()


def write_cost(tasks: Path, size: int, others: int) -> float:
    """Seconds for the transaction that stores `size` rollouts and claims as many, among `others` running."""
    from runs import lifecycle
    from runs.engine.ledger import Batch, Ledger
    from runs.launch import launch, plan_run
    from runs.options import RunRequest
    from runs.records import EventRecord, Outcome
    from verifiers.verdict import Verdict

    request = RunRequest(target=tasks.stem, models=["baseline/noop"], concurrency=1000)
    runs = [launch(plan_run(request)) for _ in range(2)]
    Ledger(name="others", slots=others).exchange(Batch(), busy=set(), claim=True)
    ledger, batch, seconds = Ledger(name="timed", slots=size), Batch(), []
    for _ in range(60):
        began = time.perf_counter()
        claims = ledger.exchange(batch, busy=set(), claim=True).claims
        seconds.append(time.perf_counter() - began)
        events = [
            (claim.ticket, EventRecord(kind, "x" * 200)) for claim in claims for kind in ("user", "assistant")
        ]
        batch = Batch(
            0, events, [(claim.ticket, Outcome(Verdict(1, True), {"answer": "x"})) for claim in claims]
        )
    for run in runs:
        lifecycle.cancel(run)
    return median(seconds)


def main() -> None:
    if "EVALSITE_CLUSTER_FOLDER" not in os.environ:
        command = [
            ROOT / "scripts" / "cluster.py",
            "--no-workers",
            sys.executable,
            "-m",
            "benchmarks.workers",
        ]
        subprocess.run([sys.executable, *command], cwd=ROOT, check=True)
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "evalsite.settings"
    django.setup()
    timed([*EVALSITE, "runs"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as name, fake_model("--latency", LATENCY) as url:
        tasks = write_sums(Path(name) / "sums.csv", ROLLOUTS)
        one, four = finish(1, url, tasks), finish(4, url, tasks)
    rows = [
        [
            f"{ROLLOUTS} rollouts, one worker and four",
            f"{one:.1f} s and {four:.1f} s: {against(one / four, 3.6)}",
        ]
    ]
    for size, others in [(1, 0), (16, 0), (1, 1600), (16, 1600)]:
        label = f"A write of {size}, with {others:,} other rollouts running"
        rows.append([label, f"{write_cost(tasks, size, others) * 1000:.1f} ms"])
    table("Workers", ["Work", "Time"], rows)


if __name__ == "__main__":
    main()

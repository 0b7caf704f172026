"""Fill EVALSITE_HOME with synthetic runs, for benchmarks and for working on the pages.

No model is called: every result is drawn at random, and every name says so.

    python benchmarks/seed.py --models 3 --tasks 40 --trials 5 --turns 8
    python benchmarks/seed.py --runs 10 --models 1 --tasks 100000 --trials 1
"""

import argparse
import json
import math
import os
import random
from dataclasses import asdict, dataclass

import django

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalsite.settings")
    django.setup()

from django.db import transaction
from django.utils import timezone

from evalsite.management.base import migrate
from runs import store
from runs.agents.protocol import ModelSpec
from runs.analysis.failures import MODES, failure_mode
from runs.models import Entry, Run
from runs.options import RunOptions
from runs.records import EventRecord, Outcome, Ticket
from runs.usage import Usage
from tasks_app import bulk, library
from tasks_app.models import Suite, task_key
from tasks_app.spec import TaskSpec
from verifiers.verdict import Check, Verdict

CATEGORIES = ("single-item", "variants", "quantities", "multi-item", "search", "budget")
SITES = ("north.test", "south.test", "east.test")
FAULTS = ("empty_cart", "wrong_variant", "wrong_variant", "wrong_quantity", "extra_items")
ERROR_RATE = 0.02


@dataclass(frozen=True)
class Player:
    name: str
    skill: float
    dollars_per_token: float
    seconds_per_turn: float


def seed_run(
    *, models: int = 3, tasks: int = 40, trials: int = 5, turns: int = 1, done: float = 1, seed: int = 0
) -> Run:
    """One run. With `turns` above 1 it calls tools and has a grounder; with `done` below 1 it is live."""
    rng, suite = random.Random(seed), f"synthetic-{tasks}"
    specs = library.save_tasks(suite, [_task(number) for number in range(tasks)])
    players, total = [_player(number) for number in range(models)], models * tasks * trials
    run = Run.objects.create(
        name=f"Synthetic, seed {seed}",
        suite=Suite.objects.get(name=suite),
        tags=["synthetic"],
        options=RunOptions().model_dump(),
        trials=trials,
        total=total,
        started_at=timezone.now(),
    )
    entries = [
        Entry.objects.create(run=run, name=p.name, spec=asdict(ModelSpec(p.name, "compatible", p.name))).pk
        for p in players
    ]
    keys = list(map(task_key, library.digests(specs)))
    plan = [(t, trial, m) for t in range(tasks) for trial in range(1, trials + 1) for m in range(models)]
    store.add_rollouts(run.pk, ((entries[m], specs[t].version_id, keys[t], trial) for t, trial, m in plan))

    hardness = random.Random(0)
    difficulty = [hardness.gauss(0, 1.8) for _ in specs]
    run.done = round(total * done)
    ids = run.rollouts.order_by("pk").values_list("pk", flat=True)[: run.done]
    for batch in bulk.batched(zip(list(ids), plan, strict=False), 2000):
        events, outcomes = [], []
        for pk, (t, _, m) in batch:
            ticket = Ticket(run.pk, pk, specs[t].version_id, 1)
            outcome, transcript = _play(rng, players[m], specs[t], difficulty[t], turns)
            outcome.failure_mode = failure_mode(outcome, transcript)
            events += [(ticket, event) for event in transcript]
            outcomes.append((ticket, outcome))
            run.spent_usd += sum(usage.cost for usage in outcome.usage.values())
            run.spent_tokens += sum(usage.tokens for usage in outcome.usage.values())
        run.revision = store.next_revision(run.pk)
        store.add_events(events, {run.pk: run.revision})
        store.add_outcomes(outcomes, {run.pk: run.revision})
    run.status, run.finished_at = ("finished", timezone.now()) if run.done == total else ("running", None)
    run.save()
    return run


def _task(number: int) -> TaskSpec:
    prompt = f"Synthetic task {number}: put {number % 3 + 1} of product {number} in the cart."
    return TaskSpec(
        f"task-{number}",
        "prompt",
        prompt,
        {"type": "exact", "expected": "done"},
        info={"site": SITES[number // 7 % len(SITES)]},
        categories=(CATEGORIES[number % len(CATEGORIES)],),
    )


def _player(number: int) -> Player:
    rng = random.Random(number)
    size = 1 / (1 + number / 2)
    price = 4e-6 * size**2 * rng.uniform(0.5, 1.5)
    return Player(
        f"synthetic-{number + 1}", 4 * size - 2.2 + rng.gauss(0, 0.3), price, 1 + 3 * size * rng.random()
    )


def _play(
    rng: random.Random, player: Player, task: TaskSpec, difficulty: float, usual_turns: int
) -> tuple[Outcome, list[EventRecord]]:
    events = [EventRecord("user", task.prompt)]
    if rng.random() < ERROR_RATE:
        events.append(EventRecord("error", "A synthetic outage.", {"kind": "provider"}))
        return Outcome(stop="error", error="provider"), events
    passed = rng.random() < 1 / (1 + math.exp(difficulty - player.skill))
    outcome = Outcome(turns=rng.randint(-(-usual_turns // 2), usual_turns * 3 // 2), seconds=0.0)

    def spend(role: str, tokens: int, price: float) -> dict:
        seconds = player.seconds_per_turn * rng.uniform(0.5, 1.5) / (1 if role == "agent" else 3)
        usage = Usage(1, tokens // 3, tokens - tokens // 3, 0, 60, tokens * price, 0, seconds)
        outcome.usage[role] = outcome.usage.get(role, Usage()) + usage
        outcome.seconds += seconds
        return {"usage": usage.as_dict()}

    for turn in range(1, outcome.turns + 1):
        last = turn == outcome.turns
        said = ("done" if passed else "I added it.") if last else ""
        used = spend("agent", rng.randint(500, 900) * turn, player.dollars_per_token)
        events.append(EventRecord("assistant", said, {"stop": "done", **used}, turn, outcome.seconds))
        if not last:
            call, step = {"id": f"call-{turn}", "name": "act"}, f"click button {rng.randint(1, 40)}"
            events += [
                EventRecord("tool_call", json.dumps({"instruction": step}), call, turn, outcome.seconds),
                EventRecord("grounder", step, spend("grounder", 2000, 5e-7), turn, outcome.seconds),
                EventRecord("tool_result", "Clicked.", {**call, "seconds": 0.8}, turn, outcome.seconds),
            ]
            outcome.browser_seconds += 0.8
            outcome.seconds += 0.8
    fault = "" if passed else rng.choice(FAULTS)
    check = Check("Synthetic check", passed, MODES.get(fault, ""), fault)
    outcome.verdict = Verdict.all_of([check], metrics={"cart_total_qty": rng.randint(0, 4)})
    outcome.evidence = {"answer": said}
    return outcome, events


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in {"runs": 1, "models": 3, "tasks": 40, "trials": 5, "turns": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    parser.add_argument("--done", type=float, default=1, help="the share of rollouts that have finished")
    options = vars(parser.parse_args())
    migrate()
    for _ in range(options.pop("runs")):
        with transaction.atomic():
            run = seed_run(**options, seed=Run.objects.count())
        print(f"Run {run.pk}: {run.total:,} synthetic rollouts")


if __name__ == "__main__":
    main()

"""How long the server takes over each page, with 1,000,000 rollouts stored in runs of 100,000."""

import argparse
import math
import random
from statistics import median
from typing import Any

from benchmarks import dashboards
from benchmarks.measure import table

TARGET = 0.2
RUNS = 10
# Words that every rollout holds, that a few hold, and that none does.
WORDS = ("product", "added", "button+{button}", "task-{task}", "product+{task}+in", "absent{task}")
PAGES = {
    "Run list": "/",
    "Run list, search": "/?q=seed+{button}",
    "Results": "/runs/{run}/",
    "Results, tasks by disagreement": "/runs/{run}/?sort=disagreement&page={page}",
    "Results, rollouts by cost": "/runs/{run}/?tab=rollouts&sort=-cost&page={page}",
    "Results, charts": "/runs/{run}/?tab=charts",
    "Results, failures": "/runs/{run}/?tab=failures",
    "Results, by model and category": "/runs/{run}/?group=model&group=category",
    "Results, by task": "/runs/{run}/?group=task&sort=exact_match&page={page}",
    "Results, filtered by task": "/runs/{run}/?category={category}&site=north.test",
    "Results, filtered by result": "/runs/{run}/?tab=rollouts&outcome=failed&seconds_min={seconds}",
    "Results, search": "/runs/{run}/?tab=rollouts&q={word}",
    "Two runs together": "/runs/together/?run={run}&run={other}",
    "Compare two runs": "/compare/?a={run}:synthetic-1&b={other}:synthetic-1",
    "Compare, filtered": "/compare/?a={run}:synthetic-1&b={other}:synthetic-1&category={category}",
    "Compare a run's models": "/compare/?run={run}",
    "Leaderboard": "/leaderboard/?suite={suite}",
    "Replay": "/rollouts/{rollout}/",
    "Replay, side by side": "/rollouts/{rollout}/beside/{next}/",
    "API, report": "/api/runs/{run}",
    "API, rollouts": "/api/runs/{run}/rollouts?outcome=failed&page={page}",
}


def shapes(size: int) -> list[dict[str, int]]:
    """Runs of many trials, runs of many tasks, and a run with tool calls."""
    each = size // RUNS
    return [
        {"runs": RUNS - 3, "models": 4, "tasks": each // 20, "trials": 5, "turns": 1},
        {"runs": 2, "models": 2, "tasks": each // 2, "trials": 1, "turns": 1},
        {"runs": 1, "models": 4, "tasks": each // 20, "trials": 5, "turns": 4},
    ]


def draw(rng: random.Random, runs: list[dict[str, Any]], size: int) -> dict[str, object]:
    """Other runs, pages and words for each request, so that it seldom asks what was just asked."""
    run = rng.choice(runs)
    values = {
        "run": run["run"],
        "other": rng.choice([r["run"] for r in runs if r["suite"] == run["suite"] and r is not run]),
        "suite": run["suite"],
        "page": rng.randint(1, 50),
        "category": rng.choice(["variants", "quantities", "search", "budget"]),
        "seconds": round(rng.uniform(0, 3), 2),
        "button": rng.randint(1, 40),
        "task": rng.randrange(size // RUNS // 20),
        "rollout": (rollout := rng.randrange(1, size)),
        "next": rollout + 1,
    }
    return values | {"word": rng.choice(WORDS).format(**values)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=1_000_000, help="a multiple of 200")
    parser.add_argument("--requests", type=int, default=40, help="for each page")
    options = parser.parse_args()
    rng, times = random.Random(0), {name: [] for name in PAGES}
    with dashboards.evalsite(dashboards.seeded_home(*shapes(options.rollouts))) as ours:
        runs = ours.client.get("/api/runs").json()["items"]
        size = sum(run["done"] for run in runs)
        for _ in range(options.requests):
            for name, path in PAGES.items():
                times[name].append(ours.seconds(path.format(**draw(rng, runs, size))))
        megabytes = ours.process.memory_info().rss / 2**20

    rows = []
    for name, seconds in times.items():
        p95 = sorted(seconds)[math.ceil(0.95 * len(seconds)) - 1]
        shown = (f"{value * 1000:,.0f} ms" for value in (median(seconds), p95, max(seconds)))
        rows.append([name, *shown, "met" if p95 <= TARGET else "missed"])
    heads = ["Page", "Median", "p95", "Slowest", f"{TARGET * 1000:.0f} ms at p95"]
    table(f"Server time with {size:,} rollouts stored", heads, rows)
    print(f"\n{options.requests} requests a page from a fresh start, first views included.", end=" ")
    print(f"The server then held {megabytes:,.0f} MB.")


if __name__ == "__main__":
    main()

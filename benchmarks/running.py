"""What the runner itself costs, beside Inspect AI and verifiers, against a model with no latency."""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import peers
from benchmarks.measure import EVALSITE, ROOT, Cost, against, fake_model, middle, table, timed, write_sums

WORKLOADS = ROOT / "benchmarks" / "workloads"
REPEATS = 3
Runner = Callable[[Path, str, bool], Cost]


def evalsite(tasks: Path, url: str, tools: bool) -> Cost:
    command = [sys.executable, WORKLOADS / "with_evalsite.py"] if tools else EVALSITE
    options = ["-m", "compatible/small", "-b", url, "-r", 1, "-c", 64, "-a", '{"max_turns": 200}', "--json"]
    cost = timed([*command, "run", tasks, *options], cwd=tasks.parent, EVALSITE_HOME=tasks.parent / "home")
    assert json.loads(cost.output)["models"][0]["exact_match"] == 1
    return cost


def inspect(tasks: Path, url: str, tools: bool) -> Cost:
    program, logs = peers.bin_folder("inspect") / "inspect", tasks.parent / "logs"
    shutil.rmtree(logs, ignore_errors=True)
    shutil.copy(WORKLOADS / "with_inspect.py", tasks.parent)
    command = [program, "eval", "with_inspect.py", "-T", f"path={tasks}", "-T", f"tools={str(tools).lower()}"]
    options = ["--model", "openai-api/fake/small", "--max-connections", 64, "--display", "none"]
    cost = timed([*command, *options], cwd=tasks.parent, FAKE_BASE_URL=url, FAKE_API_KEY="none")
    header = timed([program, "log", "dump", "--header-only", next(logs.glob("*.eval"))], cwd=tasks.parent)
    assert json.loads(header.output)["results"]["scores"][0]["metrics"]["mean"]["value"] == 1
    return cost


def verifiers(tasks: Path, url: str, tools: bool) -> Cost:
    command = [peers.bin_folder("verifiers") / "python", WORKLOADS / "with_verifiers.py", tasks, url]
    cost = timed(command, cwd=tasks.parent, FAKE_API_KEY="none", HF_HUB_OFFLINE=1)
    assert float(cost.output.split()[-1]) == 1
    return cost


def side_by_side(runners: list[Runner], tasks: Path, url: str, *, tools: bool = False) -> list[Cost]:
    """In turns, so that a slow spell of the machine falls on all of them."""
    rounds = [[runner(tasks, url, tools) for runner in runners] for _ in range(REPEATS)]
    return [middle(costs) for costs in zip(*rounds, strict=True)]


def slopes(small: list[Cost], large: list[Cost], more: int) -> list[float]:
    return [(after.cpu - before.cpu) / more * 1000 for before, after in zip(small, large, strict=True)]


def main() -> None:
    everyone = [evalsite, inspect, verifiers]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        few, many = write_sums(folder / "few.csv", 10), write_sums(folder / "many.csv", 2010)
        with fake_model() as url:
            first, *_ = [runner(few, url, False) for runner in everyone]
            small, large = side_by_side(everyone, few, url), side_by_side(everyone, many, url)
        more = slopes(small, large, 2000)
        rows = [
            [
                "A 10-task run, start to exit",
                *(f"{c.wall:.2f} s" for c in small),
                against(small[1].wall / small[0].wall, 2.5),
                f"{small[2].wall / small[0].wall:.1f}x",
            ],
            [
                "CPU for one more single-turn rollout",
                *(f"{ms:.2f} ms" for ms in more),
                against(more[1] / more[0], 8),
                against(more[2] / more[0], 5),
            ],
            [
                "Peak memory, 2,010 rollouts",
                *(f"{c.megabytes:.0f} MB" for c in large),
                *(f"{c.megabytes / large[0].megabytes:.1f}x" for c in large[1:]),
            ],
        ]
        for turns, count in [(10, 200), (100, 20)]:
            with fake_model("--tool-turns", turns - 1) as url:
                costs = side_by_side(everyone[:2], write_sums(folder / "tools.csv", count), url, tools=True)
            ours, theirs = slopes(small[:2], costs, turns * count - 10)
            rows.append(
                [
                    f"CPU a turn, in {turns}-turn rollouts",
                    f"{ours:.2f} ms",
                    f"{theirs:.2f} ms",
                    "",
                    against(theirs / ours, 8),
                    "",
                ]
            )
    table(
        "Running",
        ["Work", "evalsite", "Inspect AI", "verifiers", "Against Inspect AI", "Against verifiers"],
        rows,
    )
    print(f"\nThe first run in a new home, which also makes the database, took {first.wall:.2f} s.")


if __name__ == "__main__":
    main()

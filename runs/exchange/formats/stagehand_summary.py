"""Writes the `eval-summary.json` of Stagehand's evals, which has an entry for each trial."""

import json
from collections import Counter
from collections.abc import Iterator

from runs.exchange.chosen import Chosen
from tasks_app.evals.names import eval_name


def write(chosen: Chosen) -> Iterator[bytes]:
    yield f'{{\n  "experimentName": {json.dumps(chosen.run.name)},\n'.encode()
    trials: dict[str, Counter[str]] = {"categories": Counter(), "models": Counter()}
    passes: Counter[tuple[str, str]] = Counter()
    for heading, passed in (("passed", True), ("failed", False)):
        yield f'  "{heading}": ['.encode()
        lines = (line for line in chosen.finished(kinds=()) if bool(line["passed"]) is passed)
        for index, line in enumerate(lines):
            task = line["task"]
            name = eval_name(task["name"], task["kind"])
            entry = {"eval": name, "model": line["model"], "categories": task["categories"]}
            yield f"{',' * bool(index)}\n    {json.dumps(entry)}".encode()
            for group, labels in (("categories", task["categories"]), ("models", [line["model"]])):
                trials[group].update(labels)
                passes.update((group, label) for label in labels if passed)
        yield b"\n  ],\n"
    rates = {
        group: {label: _whole_percent(passes[group, label], count) for label, count in sorted(counts.items())}
        for group, counts in trials.items()
    }
    yield json.dumps(rates, indent=2).removeprefix("{\n").encode() + b"\n"


def _whole_percent(part: int, whole: int) -> int:
    """Halves go up, as in JavaScript."""
    return (200 * part + whole) // (2 * whole)

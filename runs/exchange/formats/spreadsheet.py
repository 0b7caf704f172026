"""Writes CSV, a row for each rollout. What is unknown is an empty cell."""

import csv
import json
import re
from collections.abc import Iterator
from typing import Any

from runs.exchange.chosen import Chosen, Line, expected_of
from runs.exchange.documents import as_text
from runs.usage import Usage

_TOKENS = ("input", "cache_read", "cache_write", "output")
COLUMNS = [
    *("run", "rollout", "model", "task", "categories", "site", "trial", "outcome", "passed", "score"),
    *("error", "failure_mode", "turns", *(f"{kind}_tokens" for kind in _TOKENS), "cost_usd", "seconds"),
    *("prompt", "expected", "answer", "error_message", "metrics"),
]
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


class _Echo:
    def write(self, text: str) -> bytes:
        return text.encode()


def write(chosen: Chosen) -> Iterator[bytes]:
    yield _Echo().write(",".join(COLUMNS) + "\r\n")
    # Unquoted, text with a semicolon would start a new cell in many locales, and that could be a formula.
    writer = csv.DictWriter(_Echo(), COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
    for line in chosen.lines(kinds=["error"]):
        cells = {
            "run": chosen.run.pk,
            **_task(line),
            **(_result(line) if line["state"] == "finished" else {}),
        }
        yield writer.writerow({name: _inert(value) for name, value in cells.items()})


def _inert(value: Any) -> Any:
    """A spreadsheet takes whatever follows an apostrophe as text."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _task(line: Line) -> dict[str, Any]:
    task = line["task"]
    return {
        "rollout": line["id"],
        "model": line["model"],
        "task": task["name"],
        "categories": ", ".join(task["categories"]),
        "site": as_text(task["info"].get("site")),
        "trial": line["trial"],
        "outcome": line["state"],
        "prompt": task["prompt"],
        "expected": as_text(expected_of(line)),
    }


def _result(line: Line) -> dict[str, Any]:
    usage = sum((Usage(**used) for used in line["usage"].values()), Usage())
    error, evidence = line["error"] or {}, line["evidence"]
    tokens = {f"{kind}_tokens": getattr(usage, kind) for kind in _TOKENS}
    return {
        "outcome": "passed" if line["passed"] else "errored" if error else "failed",
        "passed": int(bool(line["passed"])),
        **{name: line[name] for name in ("score", "failure_mode", "turns", "seconds")},
        **(tokens if usage.tokens or not usage.unpriced else {}),
        "cost_usd": None if usage.unpriced else usage.cost,
        "error": error.get("kind"),
        "error_message": error.get("message"),
        "answer": as_text(evidence.get("result", evidence.get("answer"))),
        "metrics": json.dumps(line["metrics"], ensure_ascii=False) if line["metrics"] else None,
    }

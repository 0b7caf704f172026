"""Writes a run in the 2026 layout of Prime Intellect's verifiers."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db.models import Min

from runs.exchange.bundle import METADATA, RESULTS
from runs.exchange.chosen import Chosen, Line, expected_of
from runs.exchange.documents import as_line, as_text
from runs.exchange.formats.verifiers_results import NOT_METRICS, STOPS
from runs.exchange.identity import SUFFIX
from runs.models import Entry
from runs.usage import Usage
from tasks_app.models import task_key

_CONDITIONS = {stop: condition for condition, stop in STOPS.items()}
_ERRORS = {"provider": "ModelError", "timeout": "TimeoutError", "browser": "BrowserError"}


def write(chosen: Chosen) -> Iterator[tuple[str, Iterator[bytes]]]:
    """One model's files are at the top. Of several, each has a folder."""
    env = chosen.suite.removesuffix(SUFFIX)
    examples: dict[int, int] = {}
    folders: Counter[str] = Counter()
    for entry in chosen.entries:
        name = re.sub(r"[^\w.-]", "-", f"{env[:60]}--{entry.name[:120].replace('/', '--')}", flags=re.ASCII)
        folders[name.lower()] += 1
        copy = f"-{folders[name.lower()]}" if folders[name.lower()] > 1 else ""
        folder = f"{name}{copy}/" if len(chosen.entries) > 1 else ""
        model = _Model(chosen, entry, env, examples)
        yield folder + RESULTS, model.results()
        yield folder + METADATA, model.metadata()


class _Model:
    """`metadata` tells of what `results` has written."""

    def __init__(self, chosen: Chosen, entry: Entry, env: str, examples: dict[int, int]) -> None:
        self.chosen, self.entry, self.env, self.examples = chosen, entry, env, examples
        self.rollouts = self.errors = 0
        self.reward = 0.0
        self.trials: Counter[int] = Counter()
        self.metrics: dict[str, tuple[int, float]] = {}

    def results(self) -> Iterator[bytes]:
        for line in self.chosen.finished(entry=self.entry):
            example = self.examples.setdefault(task_key(line["task"]["digest"]), len(self.examples))
            self.trials[example] += 1
            self.rollouts += 1
            self.errors += bool(line["error"])
            self.reward += line["score"] or 0.0
            for name, value in line["metrics"].items():
                count, mean = self.metrics.get(name, (0, 0.0))
                self.metrics[name] = count + 1, mean + (value - mean) / (count + 1)
            yield as_line(_row(line, example))

    def metadata(self) -> Iterator[bytes]:
        run = self.chosen.run
        threshold = run.source_info.get("threshold")
        if threshold is None:
            # Each check here has its own pass mark. The lowest score that passed comes nearest to them.
            threshold = run.rollouts.filter(passed=True).aggregate(lowest=Min("score"))["lowest"] or 1.0
        document = {
            "env_id": self.env,
            "env_args": {},
            "model": self.entry.name,
            "base_url": "",
            "num_examples": len(self.trials),
            "rollouts_per_example": max(self.trials.values(), default=0),
            "sampling_args": self.entry.model.params,
            "time": (run.finished_at - run.started_at).total_seconds()
            if run.started_at and run.finished_at
            else 0,
            "avg_reward": self.reward / max(self.rollouts, 1),
            "avg_metrics": {name: mean for name, (_, mean) in self.metrics.items()},
            "avg_error": self.errors / max(self.rollouts, 1),
            "pass_threshold": threshold,
            "state_columns": [],
        }
        yield as_line(document)


def _row(line: Line, example: int) -> dict[str, Any]:
    task, error = line["task"], line["error"]
    said = _messages(line["events"])
    first_reply = next((i for i, message in enumerate(said) if message["role"] == "assistant"), len(said))
    usage = Usage(**line["usage"].get("agent", {}))
    row = {
        "example_id": example,
        "prompt": said[:first_reply] or [{"role": "user", "content": task["prompt"]}],
        "completion": said[first_reply:],
        "answer": as_text(expected_of(line)),
        "info": {"task": task["name"], "categories": task["categories"]},
        "reward": line["score"] or 0.0,
        "error": None,
        "timing": {}
        if line["seconds"] is None
        else {"generation": {"duration": line["seconds"]}, "total": line["seconds"]},
        "is_completed": True,
        "is_truncated": line["stop"] == "length",
        "stop_condition": _CONDITIONS.get(line["stop"], "no_tools_called"),
        "metrics": line["metrics"],
        "tool_defs": [],
    }
    if error:
        name = _ERRORS.get(error["kind"], "Error")
        row["error"] = {
            "error": name,
            "error_chain_repr": f"{name}({error['message']!r})",
            "error_chain_str": name,
        }
    if usage.tokens:
        row["token_usage"] = {"input_tokens": usage.tokens - usage.output, "output_tokens": usage.output}
    taken = {*row, *NOT_METRICS, "token_usage"}
    return row | {name: value for name, value in line["metrics"].items() if name not in taken}


def _messages(events: list[Line]) -> list[dict[str, Any]]:
    said: list[dict[str, Any]] = []
    reply: dict[str, Any] | None = None
    for event in events:
        kind, text, data = event["kind"], event["text"], event["data"]
        if kind in ("system", "user", "assistant"):
            said.append({"role": kind, "content": text})
            reply = said[-1] if kind == "assistant" else None
        elif kind == "tool_call":
            if reply is None:  # A script's calls come from no reply.
                said.append(reply := {"role": "assistant", "content": ""})
            call = {"id": as_text(data.get("id")), "name": data.get("name", ""), "arguments": text}
            reply.setdefault("tool_calls", []).append(json.dumps(call))
        elif kind == "tool_result":
            said.append({"role": "tool", "tool_call_id": as_text(data.get("id")), "content": text})
    return said

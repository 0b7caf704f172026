"""The adapter for the elizaOS benchmarks orchestrator. It needs no database and no Django settings."""

import asyncio
import json
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from runs.agents.command.model import CommandModel
from runs.agents.command.results import as_result
from runs.app_eval.eliza_app import app_model, benchmark_command, find_root
from runs.errors import RolloutError
from tasks_app.app_eval.reader import checked_id, read_json
from tasks_app.errors import BadInput

TIMEOUT_SECONDS = 120
BOOT_SECONDS = 30
"""Beyond the timeout, which the app applies to the task itself."""
SERVER_BOOT_SECONDS = 60
SERVER_SLACK_SECONDS = 5

Task = dict[str, Any]


class _Config:
    """From a mapping, or from any object with these attributes."""

    def __init__(self, config: Any) -> None:
        given = config if isinstance(config, Mapping) else vars(config)
        named = given.get("app_root") or os.environ.get("ELIZA_APP_ROOT") or os.environ.get("ELIZA_ROOT")
        if not (root := named and find_root(str(named))):
            raise BadInput("Name the elizaOS app's root in app_root, ELIZA_APP_ROOT or ELIZA_ROOT.")
        self.root = root
        self.timeout = float(given.get("timeout_seconds") or TIMEOUT_SECONDS)
        self.env = given.get("env", ())

    def command(self, *, server: bool = False) -> list[str]:
        return benchmark_command(self.root, round(self.timeout * 1000), server=server)

    def model(self, command: list[str]) -> CommandModel:
        spec = app_model(self.root, command, env=self.env, NODE_ENV="production")
        return CommandModel(spec, exit_code_counts=True)


def build_command(task_file: str, config: Any) -> list[str]:
    return [*_Config(config).command(), "--task", str(task_file)]


def run_task(task: Task, config: Any, output_dir: str) -> dict[str, Any]:
    settings = _Config(config)
    task_file = Path(output_dir, f"task-{checked_id(str(task['id']))}.json").absolute()
    task_file.parent.mkdir(parents=True, exist_ok=True)
    task_file.write_text(json.dumps(task))
    model = settings.model(build_command(str(task_file), config))
    return asyncio.run(_result(model, task, settings.timeout + BOOT_SECONDS))


def run_batch(tasks: Sequence[Task], config: Any, output_dir: str) -> list[dict[str, Any]]:
    """One server for all the tasks. It is restarted if it dies, so a crash costs one task."""
    settings = _Config(config)

    async def run_all() -> list[dict[str, Any]]:
        model = settings.model(settings.command(server=True))
        results = []
        try:
            for task in tasks:
                spare = SERVER_SLACK_SECONDS + (0 if model.has_server else SERVER_BOOT_SECONDS)
                results.append(await _result(model, task, settings.timeout + spare))
        finally:
            await model.aclose()
        return results

    return asyncio.run(run_all())


async def _result(model: CommandModel, task: Task, seconds: float) -> dict[str, Any]:
    began = time.monotonic()
    try:
        async with asyncio.timeout(seconds):
            return await model.ask(task)
    except TimeoutError:
        reason = "Timeout"
    except RolloutError as error:
        reason = str(error)
    return as_result(task["id"], {}, duration_ms=round((time.monotonic() - began) * 1000), error=reason)


def extract_score(path: str) -> dict[str, Any]:
    """A ratio for a list of results, for `summary.json` or `evaluation.json`, or for one result."""
    match read_json(Path(path)):
        case list(results):
            passed = sum(isinstance(each, dict) and bool(each.get("success")) for each in results)
            score = passed / len(results) if results else 0.0
            metrics: dict[str, Any] = {"total_tasks": len(results), "passed_tasks": passed}
            metrics |= {"failed_tasks": len(results) - passed, "overall_success_rate": score}
        case {"overall_score": int(overall) | float(overall), **report}:
            score = max(0.0, min(overall / 10, 1.0))
            counts = ("total_tasks", "completed", "failed", "timed_out", "avg_duration_ms")
            metrics = {"overall_score": overall} | {name: report[name] for name in counts if name in report}
        case dict(result):
            score = float(bool(result.get("success")))
            metrics = {"success": bool(score), "duration_ms": result.get("duration_ms", 0)}
            metrics["actions_taken"] = len(result.get("actions_taken") or ())
        case _:
            raise BadInput(f"{path} holds neither results nor a report.")
    return {"score": score, "unit": "ratio", "higher_is_better": True, "metrics": metrics}


APP_EVAL_ADAPTER: dict[str, Any] = {
    "id": "app-eval",
    "display_name": "elizaOS app (evalsite)",
    "description": "Research and coding tasks for an elizaOS app's agent.",
    "command_builder": build_command,
    "runner": run_task,
    "batch_runner": run_batch,
    "score_extractor": extract_score,
    "required_env": [],
    "default_timeout_seconds": TIMEOUT_SECONDS,
    # Labels for the orchestrator's records. The app chooses its own model.
    "default_extra_config": {"model": "app-default", "provider": "app-default"},
}

"""Writes a run of one model as a results folder."""

from datetime import datetime
from pathlib import Path
from typing import Any

from django.utils import timezone

from runs.agents.command.results import as_result
from runs.app_eval import folder as files
from runs.app_eval.evaluation import Scored, evaluation, score_result, summary
from runs.models import Event, Evidence, Rollout, Run


def write_results(run: Run, results: Path, *, tasks_folder: Path | None) -> tuple[Path, list[Scored]]:
    started, scoring = _stamp(run.created_at), run.options["scoring"]
    folder = results / started.replace(":", "-").replace(".", "-")
    scored = []
    for rollout in run.rollouts.select_related("version__task").order_by("pk"):
        task, result = rollout.version.spec(), _result(run, rollout)
        files.write_json(folder, task.name, result)
        scored.append(score_result(task, result, scoring))
    about = {
        "run_id": started,
        "started_at": started,
        "completed_at": _stamp(run.finished_at or timezone.now()),
        "evalsite": {
            "run": run.pk,
            "status": run.status,
            "model": run.entries.get().name,
            "tasks": tasks_folder and str(tasks_folder.absolute()),
        },
    }
    files.write_json(folder, "summary", summary(scored, scoring, about))
    files.write_json(folder, "evaluation", evaluation(scored, scoring, about))
    files.point_latest_at(folder)
    return folder, scored


def _result(run: Run, rollout: Rollout) -> dict[str, Any]:
    if rollout.state != Rollout.State.FINISHED:
        error = f"Not run. {run.reason}".strip()
    elif rollout.error == "timeout":
        error = f"Timeout after {round(run.options['timeout_seconds'] * 1000)}ms"
    elif rollout.error:
        errors = Event.objects.filter(rollout=rollout, kind="error", attempt=rollout.attempt).order_by("pk")
        error = errors.values_list("text", flat=True).first() or rollout.error
    else:
        error = ""
    evidence = Evidence.objects.filter(rollout=rollout).values_list("data", flat=True).first() or {}
    duration_ms = round((rollout.seconds or 0) * 1000)
    return as_result(rollout.version.task.name, evidence, duration_ms=duration_ms, error=error)


def _stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

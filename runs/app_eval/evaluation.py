"""From agents' results to the two reports of a results folder. Both carry the same scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from runs.agents.command.results import as_evidence, timed_out
from tasks_app.app_eval.reader import TYPES
from tasks_app.spec import TaskSpec
from verifiers import registry
from verifiers.app_eval.base import Scoring
from verifiers.verdict import Verdict

TIMES = ("run_id", "started_at", "completed_at")


@dataclass(frozen=True)
class Scored:
    task: TaskSpec
    verdict: Verdict
    success: bool
    error: str
    duration_ms: int

    @property
    def points(self) -> float:
        return self.verdict.debug["points"]


def score_result(task: TaskSpec, result: Mapping[str, Any], scoring: Scoring) -> Scored:
    evidence = as_evidence(result)
    verdict = registry.load({**task.verifier, "scoring": scoring, "prompt": task.prompt}).verify(evidence)
    duration = _milliseconds(result.get("duration_ms"))
    return Scored(task, verdict, evidence["success"], evidence.get("error", ""), duration)


def _milliseconds(reported: Any) -> int:
    """0 stands for unknown, as the format has it."""
    try:
        return max(0, round(float(reported)))
    except (TypeError, ValueError, OverflowError):
        return 0


def evaluation(scored: Sequence[Scored], scoring: Scoring, run: Mapping[str, Any]) -> dict[str, Any]:
    """`evaluation.json`. There, a task is completed when it scores above 0."""
    completed = sum(each.points > 0 for each in scored)
    return {
        "total_tasks": len(scored),
        "completed": completed,
        "failed": len(scored) - completed,
        "scores": {
            kind: {**_spread(group), "tasks": [_evaluated(each) for each in group]}
            for kind, group in _by_type(scored).items()
        },
        "overall_score": _spread(scored)["avg"],
        "scoring": scoring,
        **{name: str(run[name]) for name in TIMES if name in run},
    }


def summary(scored: Sequence[Scored], scoring: Scoring, run: Mapping[str, Any]) -> dict[str, Any]:
    """`summary.json`. There, a task is completed when the agent reports success."""
    completed = sum(each.success for each in scored)
    late = sum(not each.success and timed_out(each.error) for each in scored)
    durations = [each.duration_ms for each in scored if each.duration_ms]
    return {
        **run,
        "total_tasks": len(scored),
        "completed": completed,
        "failed": len(scored) - completed - late,
        "timed_out": late,
        "scores": {kind: _summarised(group) for kind, group in _by_type(scored).items()},
        "overall_score": _spread(scored)["avg"],
        "avg_duration_ms": round(sum(durations) / len(durations)) if durations else 0,
        "scoring": scoring,
    }


def _by_type(scored: Sequence[Scored]) -> dict[str, list[Scored]]:
    groups = {kind: [each for each in scored if each.task.verifier["type"] == kind] for kind in TYPES}
    return {kind: group for kind, group in groups.items() if group}


def _spread(group: Sequence[Scored]) -> dict[str, float]:
    points = [each.points for each in group]
    return {"avg": round(sum(points) / len(points), 1), "min": min(points), "max": max(points)}


def _evaluated(scored: Scored) -> dict[str, Any]:
    debug = scored.verdict.debug
    return {
        "id": scored.task.name,
        "score": scored.points,
        "max_score": debug["max_score"],
        "pass": scored.verdict.passed,
        "feedback": debug["feedback"],
        "breakdown": debug["breakdown"],
    }


def _summarised(group: Sequence[Scored]) -> dict[str, Any]:
    completed = sum(each.success for each in group)
    tasks = [
        {"id": each.task.name, "success": each.success, "duration_ms": each.duration_ms, "score": each.points}
        | ({"error": each.error} if each.error else {})
        for each in group
    ]
    counts = {"total": len(group), "completed": completed, "failed": len(group) - completed}
    return {**_spread(group), **counts, "tasks": tasks}

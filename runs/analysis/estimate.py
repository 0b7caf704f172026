"""What a run will cost, how long it will take and what it can show, before any money is spent."""

import json
import math
import shlex
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from runs.analysis import figures
from runs.models import Entry, Rollout
from runs.options import DEFAULT_SEED
from runs.plan import Entrant, Plan

_RECENT_RUNS = 10
_RECENT_ROLLOUTS = 500
# A task's difference between two models varies by task and by trial. These two parts are typical of
# agent suites: with them, 40 tasks show a gap of 30 points with one trial, and of 19 with five.
_TASK_VARIANCE, _TRIAL_VARIANCE = 0.115, 0.345
_DETECTS = 2.8  # standard errors, for a level of 5% and a power of 80%
_FEWEST_TASKS = 6


@dataclass(frozen=True)
class Estimate:
    rollouts: int
    cost_usd: float | None
    seconds: float | None
    detectable_gap: float | None
    sentence: str
    gap_sentence: str
    command: str

    def as_dict(self) -> dict[str, Any]:
        return figures.rounded(asdict(self))


@dataclass(frozen=True)
class Habit:
    """What one rollout of a model usually takes."""

    cost: float | None
    seconds: float | None


def estimate(plan: Plan) -> Estimate:
    habits = {entrant.model.name: _habit(plan, entrant) for entrant in plan.entrants}
    each = len(plan.tasks) * plan.trials
    costs = [habit.cost for habit in habits.values() if habit.cost is not None]
    times = [habit.seconds for habit in habits.values() if habit.seconds is not None]
    cost = each * sum(costs) if len(costs) == len(habits) else None
    at_once = max(1, min(plan.concurrency, plan.rollouts))
    seconds = max(each * sum(times) / at_once, *times) if len(times) == len(habits) else None

    counts = {"model": len(habits), "task": len(plan.tasks), "trial": plan.trials}
    size = " × ".join(figures.plural(amount, noun) for noun, amount in counts.items())
    most = "at most " if plan.request.until_decided else ""
    parts = [f"{size} = {most}{figures.plural(plan.rollouts, 'rollout')}"]
    if cost is not None:
        parts.append(f"about {_roughly(cost)}" if cost else "no cost")
    elif sum(costs):
        parts.append(f"more than {_roughly(each * sum(costs))}")
    if seconds is not None:
        parts.append(f"about {_about(seconds)}")
    if new := [name for name, habit in habits.items() if habit.seconds is None]:
        parts.append("no history yet" + ("" if len(new) == len(habits) else f" for {figures.listed(new)}"))
    if unpriced := [name for name, habit in habits.items() if habit.cost is None and name not in new]:
        parts.append(f"no known cost for {figures.listed(unpriced)}")
    gap = detectable_gap(len(plan.tasks), plan.trials)
    return Estimate(
        plan.rollouts, cost, seconds, gap, " · ".join(parts), _gap_sentence(gap), command_line(plan)
    )


def detectable_gap(tasks: int, trials: int) -> float | None:
    """The true gap between two models that a run of this size finds four times in five."""
    if tasks < _FEWEST_TASKS:
        return None
    return _DETECTS * math.sqrt((_TASK_VARIANCE + _TRIAL_VARIANCE / trials) / tasks)


def command_line(plan: Plan) -> str:
    request = plan.request
    target = [request.target] if request.target or not request.category else ["category", request.category]
    arguments = request.options.model_dump(exclude_defaults=True)
    terminal = plan.terminal
    flags = [
        ("--category", request.category if request.target else ""),
        *(("-m", entrant.model.name) for entrant in plan.entrants),
        ("-b", terminal and terminal.base_url),
        ("-k", terminal and terminal.key_var),
        ("-n", request.tasks),
        ("-r", plan.trials),
        ("-c", request.concurrency),
        ("-a", arguments and json.dumps(arguments, ensure_ascii=False)),
        ("--name", request.name),
        *(("--tag", tag) for tag in request.tags),
        ("--seed", request.seed != DEFAULT_SEED and request.seed),
        ("--budget", request.budget_usd and f"{request.budget_usd:g}"),
        ("--budget-tokens", request.budget_tokens),
    ]
    words = [word for flag, value in flags if value for word in _flag(flag, str(value))]
    return shlex.join(["evalsite", "run", *target, *words, *["--until-decided"] * request.until_decided])


def _flag(flag: str, value: str) -> list[str]:
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


def _habit(plan: Plan, entrant: Entrant) -> Habit:
    """From the model's latest rollouts on this suite. Errors end rollouts early, so they are left out."""
    entries = Entry.objects.filter(name=entrant.model.name, run__source="", run__done__gt=0)
    kinds = {task.kind for task in plan.tasks}
    recent: list[tuple[float, bool, float | None]] = []
    if plan.suite:
        entries = entries.filter(run__suite__name=plan.suite)
    for entry_id in entries.order_by("-pk").values_list("pk", flat=True)[:_RECENT_RUNS]:
        rollouts = Rollout.objects.filter(entry=entry_id, state=Rollout.State.FINISHED).order_by("-pk")
        rows = rollouts.values_list("error", "version__kind", "cost", "cost_known", "seconds")
        recent += [row[2:] for row in rows[:_RECENT_ROLLOUTS] if not row[0] and row[1] in kinds]
        if len(recent) >= _RECENT_ROLLOUTS:
            break
    costs = [cost for cost, known, _ in recent if known]
    times = [seconds for _, _, seconds in recent if seconds is not None]
    free = all(model.is_baseline for model in (entrant.model, *entrant.helpers.values()))
    return Habit(0.0 if free else fmean(costs) if costs else None, fmean(times) if times else None)


def _gap_sentence(gap: float | None) -> str:
    if gap is None:
        return f"Fewer than {_FEWEST_TASKS} tasks cannot separate two models, however many trials they get."
    return f"This size can detect a gap of about {figures.points(round(gap, 2) or gap)} between two models."


def _roughly(dollars: float) -> str:
    return f"${dollars:,.2f}" if 0.1 <= dollars < 10 else f"${figures.number(dollars, digits=2)}"


def _about(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{figures.number(seconds / 3600, digits=2)} h"

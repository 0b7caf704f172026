"""Score a run again from its stored evidence, with no agent or browser.

A rollout of a task whose check alone has changed is as good as a rollout of the current version, since
a model never sees the check. So it moves to that version, and pairs with later runs. Where the model
would now be asked something else, the rollout stays as it is.
"""

import shlex
from pathlib import PurePath

from django.db.models import Count, F

from runs import budget
from runs.agents import naming
from runs.engine.scoring import own_verifier
from runs.launch import DEFAULT_JUDGE
from runs.models import Entry, Rollout, Run
from runs.rescore.changes import Rescored, differs
from runs.rescore.scorer import Scorer, open_scorer
from runs.rescore.writing import name_failures, write
from runs.usage import Usage
from tasks_app import bulk
from tasks_app.errors import BadInput
from tasks_app.files import SUFFIXES
from tasks_app.models import Task, TaskVersion
from tasks_app.spec import TaskSpec

BATCH = 200


def asks_the_same(old: TaskSpec, new: TaskSpec) -> bool:
    """Whether a model would meet the same task. The reference solution is no part of that."""
    first, second = ((t.kind, t.prompt, t.info | {"verifier_path": ""}) for t in (old, new))
    return first == second and new.kind != "imported"


def rescore(run: Run, *, budget_usd: float | None = None, budget_tokens: int | None = None) -> Rescored:
    """Safe to repeat, and to interrupt: a rollout whose verdict stands is not written again.

    Judge calls count against the run's budget. A budget that is given replaces it.
    """
    run.refresh_from_db()
    if run.is_active or run.rollouts.filter(state=Rollout.State.RUNNING).exists():
        raise BadInput(f"Run {run.pk} has not ended. Let it finish, or cancel it, and then re-score it.")
    result = Rescored(if_unchanged=_file_advice(run))
    budget.replace(run, budget_usd, budget_tokens)
    with open_scorer(run.entries.all(), run) as scorer:
        _prepare(run, scorer)
        if budget_usd or budget_tokens:
            run.save(update_fields=["budget_usd", "budget_tokens"])
        for versions in bulk.batched(_version_ids(run), BATCH):
            targets = _targets(run, versions)
            rollouts = Rollout.objects.filter(entry__in=scorer.entries, version__in=versions)
            finished = rollouts.filter(state=Rollout.State.FINISHED)
            if len(targets) < len(versions):
                result.left += finished.exclude(version__in=targets).count()
            ids = list(rollouts.filter(version__in=targets).values_list("pk", flat=True))
            for batch in bulk.batched(ids, BATCH):
                _rescore_batch(run, batch, targets, scorer, result)
    run.refresh_from_db()
    return result


def preview(task: Task, draft: TaskSpec) -> Rescored:
    """How the task's newest rollouts would fare under `draft`. Stores nothing and calls no judge."""
    versions = [version.pk for version in task.versions.all() if asks_the_same(version.spec(), draft)]
    stored = Rollout.objects.filter(
        version__in=versions, state=Rollout.State.FINISHED, evidence__isnull=False
    )
    rollouts = list(stored.order_by("-pk")[:BATCH])
    if draft.verifier["type"] == "judge":
        return Rescored(left=len(rollouts))
    result = Rescored()
    with open_scorer(Entry.objects.filter(pk__in={rollout.entry_id for rollout in rollouts})) as scorer:
        for rollout, attempt in scorer.score([(rollout, draft) for rollout in rollouts]):
            result.count(rollout, attempt)
    return result


def _file_advice(run: Run) -> str:
    target = run.request.get("target", "")
    file = PurePath(target)
    if not run.suite or target == run.suite.name or file.suffix.lower() not in SUFFIXES:
        return ""
    suite = [] if run.suite.name == file.stem else ["--suite", run.suite.name]
    command = shlex.join(["evalsite", "tasks", "import", target, *suite])
    return f"Re-scoring uses the stored tasks. If you mended their file, run `{command}`, and re-score again."


def _version_ids(run: Run) -> list[int]:
    return list(run.rollouts.order_by("version").values_list("version", flat=True).distinct())


def _targets(run: Run, version_ids: list[int]) -> dict[int, TaskVersion]:
    """For each version that can be scored again, the version whose check now applies."""
    old = TaskVersion.objects.filter(pk__in=version_ids).select_related("task__current")
    targets = {}
    for version in old:
        if current := version.task.current:
            current.task = version.task
            if asks_the_same(version.spec(), current.spec()):
                targets[version.pk] = current
    # A monitored run can hold the same trial of two versions of one task, and those cannot be merged.
    moving = {current.task_id for pk, current in targets.items() if pk != current.pk}
    trials = Rollout.objects.filter(version__task__in=moving, entry__run=run).values(
        "version__task", "entry", "trial"
    )
    mixed = {row["version__task"] for row in trials.annotate(copies=Count("pk")).filter(copies__gt=1)}
    return {pk: to for pk, to in targets.items() if pk == to.pk or to.task_id not in mixed}


def _prepare(run: Run, scorer: Scorer) -> None:
    """Refuse before anything is written if a judge or a verifier function is out of reach."""
    tasks = Task.objects.filter(pk__in=run.rollouts.values("version__task"))
    for info in tasks.filter(current__info__has_key="verifier_path").values_list("current__info").iterator():
        own_verifier(TaskSpec("", "cart", "", {}, info[0]))
    judged = run.rollouts.filter(version__task__current__verifier__type="judge")
    due = judged.exclude(version=F("version__task__current"), score__isnull=False)
    if not due.exists():
        return
    for entrant, options in scorer.entries.values():
        judge = entrant.helpers.get("judge") or naming.resolve(options.judge_model or DEFAULT_JUDGE)
        naming.require_key(judge)
        if run.budget_usd:
            budget.require_price(judge)
        entrant.helpers["judge"] = judge
    for entry in run.entries.all():
        entry.helpers.setdefault("judge", vars(scorer.entries[entry.pk][0].helpers["judge"]))
        entry.save(update_fields=["helpers"])


def _rescore_batch(
    run: Run, ids: list[int], targets: dict[int, TaskVersion], scorer: Scorer, result: Rescored
) -> None:
    rollouts = list(Rollout.objects.filter(pk__in=ids).order_by("pk"))
    work = []
    for rollout in rollouts:
        target = targets[rollout.version_id]
        # Asking a judge the same question again would cost money and add only noise.
        stands = target.pk == rollout.version_id and rollout.score is not None
        if stands and target.verifier["type"] == "judge":
            result.scored += 1
        elif rollout.state == Rollout.State.FINISHED:
            work.append((rollout, target.spec()))
    scored = scorer.score(work)
    for rollout, attempt in scored:
        result.count(rollout, attempt)
        result.judge += attempt.outcome.usage.get("judge", Usage())

    settled = [rollout for rollout, _ in scored] if scorer.fatal else rollouts
    moved = [rollout for rollout in settled if rollout.version_id != targets[rollout.version_id].pk]
    news = [
        (rollout, attempt)
        for rollout, attempt in scored
        if rollout.version_id != attempt.ticket.version_id
        or attempt.outcome.usage
        or differs(rollout, attempt.outcome)
    ]
    if moved or news:
        name_failures(news)
        write(run, moved, news, targets)
    if scorer.fatal:
        run.refresh_from_db()
        raise BadInput(f"{scorer.fatal} Re-score again to finish. {result.sentence}")

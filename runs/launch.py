"""From a request to a run with every rollout queued."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from runs import budget, selection, store
from runs.agents import naming
from runs.agents.protocol import ModelSpec
from runs.engine import leases
from runs.engine.scoring import own_verifier
from runs.kinds import KINDS, kind_named
from runs.models import Entry, Run
from runs.options import RunRequest
from runs.plan import Entrant, Plan, Terminal
from runs.selection import TaskFile
from tasks_app import bulk, library
from tasks_app.errors import BadInput
from tasks_app.models import Suite, TaskVersion, task_key
from tasks_app.spec import TaskSpec
from tasks_app.storable import storable

log = logging.getLogger(__name__)

DEFAULT_TRIALS = 5
DEFAULT_JUDGE = "anthropic/claude-haiku-4-5"
MAX_ROLLOUTS = 2_000_000


def plan_run(
    request: RunRequest,
    *,
    terminal: Terminal | None = None,
    file: TaskFile | None = None,
    models: list[ModelSpec] | None = None,
    categories: Mapping[str, Sequence[str]] | None = None,
    check_stock: bool = True,
    check_keys: bool = True,
) -> Plan:
    """Check everything that can be checked before money is spent, or raise BadInput."""
    entrants = [Entrant(model) for model in models or [resolve(name, terminal) for name in request.models]]
    for name, times in Counter(entrant.model.name for entrant in entrants).items():
        if times > 1:
            raise BadInput(f"{name} is named {times} times. For more rollouts of it, raise the trials.")
    if request.until_decided and len(entrants) != 2:
        raise BadInput("Running until decided compares exactly two models.")

    unsaved = library.checked(file.tasks) if file else []
    if file:
        suite, tasks = file.suite, [t for t in unsaved if request.category in ("", *t.categories)]
        if request.category and not request.target:  # The rest of the category is stored tasks.
            own = {task.name for task in tasks}
            with suppress(BadInput):
                tasks += [
                    t for t in selection.stored_tasks(request, categories or {})[1] if t.name not in own
                ]
    else:
        suite, tasks = selection.stored_tasks(request, categories or {})
    if not (tasks := selection.sampled(selection.narrowed(tasks, request), request)):
        raise BadInput("There are no tasks to run.")

    by_kind = defaultdict(list)
    for task in tasks:
        by_kind[task.kind].append(task)
    if set(by_kind) - set(KINDS):
        raise BadInput("Imported tasks were scored by another tool, so they cannot be run here.")
    usual_trials = Suite.objects.filter(name=storable(suite)).values_list("trials", flat=True).first()
    trials = request.trials or usual_trials or DEFAULT_TRIALS
    concurrency = request.concurrency or min(kind_named(kind).concurrency for kind in by_kind)
    plan = Plan(
        request, terminal, suite, tasks, entrants, trials, concurrency, unsaved, bool(file and file.whole)
    )
    if plan.rollouts > MAX_ROLLOUTS:
        raise BadInput(f"That is {plan.rollouts:,} rollouts. A run holds at most {MAX_ROLLOUTS:,}.")

    for kind, its_tasks in by_kind.items():
        kind_named(kind).prepare(plan, its_tasks)
    if any(entrant.model.provider == "command" for entrant in entrants):
        from runs.agents.command.prepare import prepare_commands

        prepare_commands(plan)
    _prepare_scoring(plan)
    _check_models(plan, check_keys=check_keys)
    if check_stock:
        _set_aside(plan, by_kind)
    return plan


def resolve(name: str, terminal: Terminal | None) -> ModelSpec:
    terminal = terminal or Terminal()
    return naming.resolve(name, base_url=terminal.base_url, key_var=terminal.key_var)


def _prepare_scoring(plan: Plan) -> None:
    for task in plan.tasks:
        own_verifier(task)
    if any(task.verifier.get("type") == "judge" for task in plan.tasks):
        judge = resolve(plan.request.options.judge_model or DEFAULT_JUDGE, plan.terminal)
        if judge.provider in ("baseline", "command"):
            raise BadInput(f"{judge.name} cannot be a judge. Set judge_model to a model.")
        for entrant in plan.entrants:
            entrant.helpers["judge"] = judge


def _check_models(plan: Plan, *, check_keys: bool) -> None:
    for entrant in plan.entrants:
        for role, model in [("", entrant.model), *entrant.helpers.items()]:
            if check_keys:
                _require_key(model, role)
            if plan.request.budget_usd:
                budget.require_price(model)


def _require_key(model: ModelSpec, role: str) -> None:
    try:
        naming.require_key(model)
    except BadInput as error:
        option = {"grounder": "stagehand_model", "judge": "judge_model"}.get(role)
        raise BadInput(
            f"{error} It is the {role}; {option} picks another." if option else str(error)
        ) from None


def _set_aside(plan: Plan, by_kind: Mapping[str, list[TaskSpec]]) -> None:
    for kind, tasks in by_kind.items():
        plan.set_aside |= kind_named(kind).unfit(plan, tasks)
    plan.tasks = [task for task in plan.tasks if task.name not in plan.set_aside]
    if not plan.tasks:
        name, reason = next(iter(plan.set_aside.items()))
        raise BadInput(f"Every task was set aside. {name}: {reason}")


def launch(plan: Plan, *, user: User | None = None) -> Run:
    """Store the run. A terminal's run is its own to work on; any other goes to the first free worker."""
    request = plan.request
    with transaction.atomic():
        if plan.unsaved and (lost := library.displaced(plan.suite, plan.unsaved, whole=plan.replaces_suite)):
            log.warning("%s", lost)
        saved = plan.unsaved and library.save_tasks(
            plan.suite, plan.unsaved, author=user, whole=plan.replaces_suite
        )
        by_name = {task.name: task.version_id or 0 for task in saved}
        version_ids = [task.version_id or by_name[task.name] for task in plan.tasks]
        run = Run.objects.create(
            name=storable(request.name or request.target or request.category or plan.suite)[:200],
            suite=Suite.objects.filter(name=storable(plan.suite)).first(),
            request=storable(request.model_dump()),
            options=storable(request.options.model_dump()),
            set_aside=storable(plan.set_aside),
            tags=storable(request.tags),
            notes=storable(request.notes),
            git_commit=plan.terminal.git_commit if plan.terminal else "",
            trials=plan.trials,
            concurrency=plan.concurrency,
            until_decided=request.until_decided,
            budget_usd=request.budget_usd,
            budget_tokens=request.budget_tokens,
            total=plan.rollouts,
            owner=leases.own_run() if plan.terminal else "",
            created_by=user,
        )
        entries = [_add_entry(run, entrant).pk for entrant in plan.entrants]
        for batch in bulk.batched(version_ids, 5000):
            digests = dict(TaskVersion.objects.filter(pk__in=batch).values_list("pk", "digest"))
            # Task by task across models, so that a partial run is already a fair comparison.
            rows = (
                (entry, version, task_key(digests[version]), trial)
                for version in batch
                for trial in range(1, plan.trials + 1)
                for entry in entries
            )
            store.add_rollouts(run.pk, rows)
        offer(run)
    return run


def offer(run: Run) -> None:
    """Without Redis there is no one to tell: workers look for themselves."""
    if settings.REDIS_URL:
        from runs.engine import cluster

        transaction.on_commit(lambda: cluster.offer(run.pk))


def _add_entry(run: Run, entrant: Entrant) -> Entry:
    helpers = {role: asdict(model) for role, model in entrant.helpers.items()}
    return Entry.objects.create(run=run, name=entrant.model.name, spec=asdict(entrant.model), helpers=helpers)

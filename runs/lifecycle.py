"""What can happen to a run once it is launched."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from runs import budget, screenshots, store
from runs.agents import naming
from runs.engine import leases
from runs.launch import offer
from runs.models import Event, Evidence, Review, RoleUsage, Rollout, Run, Score, Worker
from tasks_app.errors import BadInput

State, Status = Rollout.State, Run.Status


def find_run(reference: str) -> Run:
    """`reference` is an id or `latest`."""
    if reference == "latest":
        if run := Run.objects.order_by("pk").last():
            return run
        raise BadInput("There are no runs yet. Start one with `evalsite run` or `evalsite demo`.")
    if not (reference.isdecimal() and len(reference) < 19):
        raise BadInput(f'{reference!r} is not a run. Give its id, or "latest".')
    if run := Run.objects.filter(pk=int(reference)).first():
        return run
    raise BadInput(f"There is no run {reference}. `evalsite runs` lists them.")


def is_attended(run: Run) -> bool:
    """Whether a live worker may work on this run."""
    workers = Worker.objects.filter(name=run.owner) if run.owner else Worker.objects.filter(slots__gt=0)
    return any(leases.is_alive(worker) for worker in leases.with_expiry(workers))


def cancel(run: Run) -> None:
    """Keep what has finished, and drop the rest. Workers let go within a moment."""
    with transaction.atomic():
        store.next_revision(run.pk)
        run.refresh_from_db()
        if run.status not in (Status.FINISHED, Status.CANCELLED):
            end(run, Status.CANCELLED)


def stop(run: Run, reason: str) -> None:
    """Start nothing more. Calls in flight may finish, and the rest stays queued for `resume`."""
    active = Run.objects.filter(pk=run.pk, status__in=Run.ACTIVE)
    active.update(
        status=Status.STOPPED, reason=reason, finished_at=timezone.now(), revision=F("revision") + 1
    )
    run.refresh_from_db()


def end(run: Run, status: str, reason: str = "") -> None:
    """End the run with whatever is unfinished cancelled."""
    with transaction.atomic():
        run.revision = store.next_revision(run.pk)
        unfinished = Rollout.objects.filter(entry__run=run, state__in=[State.QUEUED, State.RUNNING])
        unfinished.update(state=State.CANCELLED, worker=None, revision=run.revision)
        run.status, run.reason, run.finished_at = status, reason, timezone.now()
        run.save(update_fields=["status", "reason", "finished_at"])


def resume(
    run: Run,
    *,
    retry_errors: bool = False,
    budget_usd: float | None = None,
    budget_tokens: int | None = None,
    no_budget: bool = False,
    here: bool = False,
) -> None:
    """Queue what is unfinished, for this process (`here`) or the next free worker."""
    if run.source:
        raise BadInput(f"Run {run.pk} came from elsewhere, so it cannot be resumed here.")
    leases.reap(trust_clock=True)
    with transaction.atomic():
        revision = store.next_revision(run.pk)
        run.refresh_from_db()
        rollouts = Rollout.objects.filter(entry__run=run)
        retried = _retry_errors(run, revision) if retry_errors else 0
        run.done -= retried
        # A run that was decided early may no longer be, once its errors are retried.
        if retried or run.status != Status.FINISHED:
            rollouts.filter(state=State.CANCELLED).update(state=State.QUEUED, revision=revision)
        if not rollouts.filter(state__in=[State.QUEUED, State.RUNNING]).exists():
            return

        if no_budget:
            run.budget_usd = run.budget_tokens = None
        budget.replace(run, budget_usd, budget_tokens)
        if spent := budget.spent(run):
            raise BadInput(f"Run {run.pk} needs a higher budget to go on. {spent}")
        for entrant in (entry.entrant for entry in run.entries.all()):
            for model in (entrant.model, *entrant.helpers.values()):
                naming.require_key(model)
                if run.budget_usd:
                    budget.require_price(model)
        if not run.is_active:
            run.status, run.reason, run.finished_at, run.owner = Status.QUEUED, "", None, ""
        if here:
            run.owner = leases.own_run()
        run.save()
        offer(run)


def _retry_errors(run: Run, revision: int) -> int:
    """The earlier attempt keeps its events and its score, and stays in the run's spend."""
    errored = run.rollouts.filter(state=State.FINISHED).exclude(error="")
    RoleUsage.objects.filter(rollout__in=errored).delete()
    Evidence.objects.filter(rollout__in=errored).delete()
    return errored.update(
        **dict.fromkeys(["score", "seconds", "metrics"]),
        **dict.fromkeys(["stop", "error", "failure_mode"], ""),
        **dict.fromkeys(["crashes", "turns", "tokens", "cost", "browser_seconds"], 0),
        state=State.QUEUED,
        passed=False,
        cost_known=True,
        revision=revision,
    )


def delete(run: Run) -> None:
    """Delete a run with its transcripts and screenshots. Its tasks stay."""
    run_id = run.pk
    with transaction.atomic():
        store.next_revision(run.pk)
        Event.objects.filter(run=run).delete()
        for model in (RoleUsage, Evidence, Score, Review):
            model.objects.filter(rollout__run=run).delete()
        # Nothing points at them now. `delete()` would load every one to find that out.
        run.rollouts.all()._raw_delete("default")
        run.delete()
    screenshots.delete(run_id)
    from runs.analysis import cache

    cache.forget(run_id)

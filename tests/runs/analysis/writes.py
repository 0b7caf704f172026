"""Changes to stored runs, made as the worker makes them."""

from runs import store
from runs.records import Outcome, Ticket
from verifiers.verdict import Verdict


def scored(value=1.0, metrics=None, **fields):
    return Outcome(Verdict(value, value == 1, metrics=metrics or {}), **fields)


def finish(run, *outcomes, events=(), skip=0):
    """Give these outcomes to the run's next queued rollouts. Each of them gets the `events`."""
    queued = run.rollouts.filter(state="queued").order_by("pk")[skip : skip + len(outcomes)]
    tickets = [Ticket(run.pk, rollout.pk, rollout.version_id, 1) for rollout in queued]
    revisions = {run.pk: store.next_revision(run.pk)}
    store.add_events([(ticket, event) for ticket in tickets for event in events], revisions)
    store.add_outcomes(list(zip(tickets, outcomes, strict=True)), revisions)
    run.refresh_from_db()
    run.done += len(outcomes)
    run.status = "finished" if run.done == run.total else "running"
    run.save()
    return run

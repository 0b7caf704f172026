"""Adding rollouts from elsewhere to a run."""

from collections.abc import Sequence

from runs import store
from runs.exchange import identity
from runs.exchange.outcomes import Placed
from runs.models import Rollout, Run
from runs.records import EventRecord, Outcome, Ticket
from tasks_app import bulk
from tasks_app.models import task_key

Records = tuple[Outcome, list[EventRecord]]
_MOST_TOKENS = 2**62


def locked(run: Run) -> None:
    """Take the run for this transaction, and bring `run` up to date."""
    store.next_revision(run.pk)
    run.refresh_from_db()


def versions_of(run: Run, batch: Sequence[Placed]) -> dict[str, int]:
    assert run.suite
    specs = {placed.digest: identity.spec_of(placed.line.task) for placed in reversed(batch)}
    in_order = {placed.digest: specs[placed.digest] for placed in batch}
    return identity.versions_for(run.suite, in_order)


def add(run: Run, batch: Sequence[Placed], records: Sequence[Records], versions: dict[str, int]) -> list[int]:
    """Store the rollouts in a `locked` run that has their models, and return their ids. Then save it."""
    entries = dict(run.entries.values_list("name", "pk"))
    rows = ((entries[p.line.model], versions[p.digest], task_key(p.digest), p.trial) for p in batch)
    store.add_rollouts(run.pk, rows)
    ids = sorted(run.rollouts.filter(revision=0).values_list("pk", flat=True))

    outcomes, events, unfinished = [], [], []
    for pk, placed, (outcome, its_events) in zip(ids, batch, records, strict=True):
        ticket = Ticket(run.pk, pk, versions[placed.digest], 1)
        events += [(ticket, event) for event in its_events]
        if placed.line.state == "finished":
            outcomes.append((ticket, outcome))
        else:
            state = "cancelled" if placed.line.state == "cancelled" else "queued"
            unfinished.append((state, int(bool(its_events)), run.revision, pk))
    store.add_events(events, {run.pk: run.revision})
    store.add_outcomes(outcomes, {run.pk: run.revision})
    bulk.update(Rollout, ["state", "attempt", "revision"], unfinished)

    spent = [usage for _, outcome in outcomes for usage in outcome.usage.values()]
    run.total += len(batch)
    run.done += len(outcomes)
    run.trials = max(run.trials, *(placed.trial for placed in batch))
    run.spent_usd += sum(usage.cost for usage in spent)
    run.spent_tokens = min(run.spent_tokens + sum(usage.tokens for usage in spent), _MOST_TOKENS)
    return ids

from dataclasses import asdict

from django.utils import timezone

from runs import store
from runs.agents.protocol import ModelSpec
from runs.analysis.failures import failure_mode
from runs.models import Entry, Run
from runs.options import RunOptions
from runs.records import EventRecord, Outcome, Ticket
from runs.usage import Usage
from tasks_app import library
from tasks_app.models import Suite, task_key
from tasks_app.spec import TaskSpec
from verifiers.verdict import Check, Verdict


def sums(count, **fields):
    """Tasks that the fake provider answers rightly."""
    return [
        TaskSpec(
            f"sum-{n}", "prompt", f"What is {n} + 3?", {"type": "exact", "expected": str(n + 3)}, **fields
        )
        for n in range(count)
    ]


def make_run(results=None, *, passed=0, failed=0, errored=0, suite="sums", tasks=None, **fields):
    """A stored run. `results` gives each model a string a task, with a letter a trial.

    `{"a": ["PPF", "EPQ"]}` is two tasks of three trials: Passed, Failed, Errored or Queued.
    """
    results = results or {"compatible/small": list("P" * passed + "F" * failed + "E" * errored)}
    specs = library.save_tasks(suite, tasks or sums(max(map(len, results.values()))))
    letters = "".join(marks for rows in results.values() for marks in rows)
    defaults = {
        "name": suite,
        "status": "running" if "Q" in letters else "finished",
        "options": RunOptions().model_dump(),
        "trials": max((len(marks) for rows in results.values() for marks in rows), default=1),
        "total": len(letters),
        "done": len(letters) - letters.count("Q"),
        "started_at": timezone.now(),
        "finished_at": None if "Q" in letters else timezone.now(),
    }
    run = Run.objects.create(suite=Suite.objects.get(name=suite), **defaults | fields)
    entries = {name: Entry.objects.create(run=run, name=name, spec=asdict(_model(name))) for name in results}
    planned = [
        (entries[name].pk, spec, task_key(digest), trial, letter)
        for index, (spec, digest) in enumerate(zip(specs, library.digests(specs), strict=True))
        for name, rows in results.items()
        for trial, letter in enumerate(rows[index] if index < len(rows) else "", 1)
    ]
    store.add_rollouts(
        run.pk, [(entry, spec.version_id, key, trial) for entry, spec, key, trial, _ in planned]
    )
    events, outcomes = [], []
    for pk, (_, spec, _, _, letter) in zip(
        run.rollouts.order_by("pk").values_list("pk", flat=True), planned, strict=True
    ):
        if letter != "Q":
            ticket = Ticket(run.pk, pk, spec.version_id, 1)
            outcome, its_events = _played(spec, letter)
            outcome.failure_mode = failure_mode(outcome, its_events)
            events += [(ticket, event) for event in its_events]
            outcomes.append((ticket, outcome))
    revisions = {run.pk: store.next_revision(run.pk)}
    store.add_events(events, revisions)
    store.add_outcomes(outcomes, revisions)
    run.refresh_from_db()
    return run


def _model(name):
    provider, _, model_id = name.rpartition("/")
    return ModelSpec(name, provider or "compatible", model_id)


def _played(spec, letter):
    asked = EventRecord("user", spec.prompt)
    if letter == "E":
        return Outcome(stop="error", error="provider"), [
            asked,
            EventRecord("error", "500", {"kind": "provider"}),
        ]
    answer = spec.verifier.get("expected", "right") if letter == "P" else "wrong"
    usage = Usage(calls=1, input=10, output=2, cost=0.001, seconds=1.0)
    verdict = Verdict.all_of([Check("The answer", letter == "P")])
    outcome = Outcome(verdict, {"answer": answer}, turns=1, usage={"agent": usage}, seconds=1.0)
    return outcome, [
        asked,
        EventRecord("assistant", answer, {"stop": "done", "usage": usage.as_dict()}, turn=1),
    ]

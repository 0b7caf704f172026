import threading

import pytest
from django.db import connection

from runs import lifecycle
from runs.engine.foreground import work_on
from runs.models import Event, ModelConfig, Run, Score
from tasks_app.errors import BadInput
from tests.factories import sums
from tests.fakes.provider import Fail, Hang, Say, Tokens

MODEL = "openrouter/small"


@pytest.fixture
def dollar_a_call(provider, transactional_db):
    ModelConfig.objects.create(
        name="dear", provider="openrouter", model_id="x", price={"input": 1e6, "output": 0}
    )
    provider.respond = lambda request: Say("3", usage=Tokens(input=1, output=1))
    return "dear"


def test_a_wrong_key_stops_the_run_within_a_few_calls_and_names_the_variable(run_now, provider, monkeypatch):
    monkeypatch.setattr("runs.engine.worker.TRIAL_SECONDS", 30)
    answer = provider.respond
    provider.respond = lambda request: Fail(401)
    run = run_now(sums(100), MODEL, concurrency=64)

    assert (run.status, run.done) == ("stopped", 0)
    assert "OPENROUTER_API_KEY" in run.reason
    assert len(provider.requests) <= 4

    provider.respond = answer
    lifecycle.resume(run)
    work_on(run)
    assert (run.status, run.rollouts.filter(passed=True).count()) == ("finished", 100)


def test_a_budget_stops_within_the_calls_in_flight_and_can_be_raised(run_now, provider, dollar_a_call):
    run = run_now(sums(40), dollar_a_call, concurrency=4, budget_usd=10)

    assert run.status == "stopped"
    assert 10 <= run.spent_usd == len(provider.requests) == run.done <= 13
    with pytest.raises(BadInput, match="higher budget"):
        lifecycle.resume(run)

    lifecycle.resume(run, budget_usd=100)
    work_on(run)
    assert (run.status, run.spent_usd, len(provider.requests)) == ("finished", 40, 40)


def test_a_token_budget_holds_too(run_now, dollar_a_call):
    run = run_now(sums(40), dollar_a_call, concurrency=1, budget_tokens=10)
    assert (run.status, run.spent_tokens) == ("stopped", 10)


def test_a_dollar_budget_on_a_model_with_no_price_is_refused(run_now, provider):
    with pytest.raises(BadInput, match="no price"):
        run_now(sums(1), MODEL, budget_usd=1)
    assert not Run.objects.exists()


def test_a_budget_that_cannot_be_counted_stops_the_run(run_now, provider, dollar_a_call):
    provider.respond = lambda request: Say("3", usage=None)
    run = run_now(sums(40), dollar_a_call, concurrency=1, budget_usd=10)

    assert (run.status, run.done) == ("stopped", 1)
    assert "no usage" in run.reason

    lifecycle.resume(run, no_budget=True)
    work_on(run)
    assert run.status == "finished"


def test_cancelling_lets_go_of_running_rollouts_and_resuming_runs_only_those(run_now, provider, eventually):
    provider.script("3", Hang())

    def cancel():
        eventually(lambda: len(provider.requests) == 2)
        lifecycle.cancel(Run.objects.get())
        connection.close()

    canceller = threading.Thread(target=cancel)
    canceller.start()
    run = run_now(sums(3), MODEL, concurrency=1)
    canceller.join()

    assert run.status == "cancelled"
    assert list(run.rollouts.order_by("pk").values_list("state", flat=True)) == [
        "finished",
        "cancelled",
        "cancelled",
    ]

    lifecycle.resume(run)
    work_on(run)
    assert (run.status, run.done, len(provider.requests)) == ("finished", 3, 4)


def test_errors_are_retried_alone_and_the_earlier_attempt_is_kept(run_now, provider):
    provider.script(Fail(400))
    run = run_now(sums(3), MODEL, concurrency=1)

    lifecycle.resume(run, retry_errors=True)
    work_on(run)

    assert (run.status, run.done, len(provider.requests)) == ("finished", 3, 4)
    assert run.rollouts.filter(passed=True, error="").count() == Score.objects.count() == 3
    assert Event.objects.get(kind="error").attempt == 1


def test_a_run_until_decided_stops_early(run_now, provider):
    run = run_now(sums(200), [MODEL, "baseline/noop"], concurrency=4, until_decided=True)

    assert run.status == "finished"
    assert run.done < 100
    assert not run.rollouts.filter(state__in=["queued", "running"]).exists()


def test_a_run_whose_decision_is_undone_by_retries_goes_on(run_now, provider):
    answer = provider.respond
    provider.respond = lambda request: "wrong" if request.model == "b" else answer(request)
    run = run_now(sums(60), ["openrouter/a", "openrouter/b"], concurrency=2, until_decided=True)
    assert run.done < 120
    run.rollouts.filter(entry__name="openrouter/b", state="finished").update(error="agent")

    provider.respond = answer
    lifecycle.resume(run, retry_errors=True)
    work_on(run)

    assert (run.status, run.done) == ("finished", 120)

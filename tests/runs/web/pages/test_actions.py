import pytest
from django.contrib.auth.models import User

from runs.models import Run
from tasks_app import library
from tasks_app.spec import TaskSpec


def post(client, run, action, **data):
    response = client.post(f"{run.get_absolute_url()}{action}/", data, follow=True)
    return " ".join(map(str, response.context["messages"]))


def states(run):
    return list(run.rollouts.order_by("pk").values_list("state", flat=True))


def test_cancel_keeps_what_finished_and_resume_queues_the_rest(client, make_run):
    run = make_run({"baseline/noop": ["PEQ"]})

    post(client, run, "cancel")
    assert states(run) == ["finished", "finished", "cancelled"]
    post(client, run, "resume", retry_errors="on")
    assert states(run) == ["finished", "queued", "queued"]


def test_resuming_a_run_with_nothing_left_says_so(client, make_run):
    assert "Nothing is left" in post(client, make_run(passed=1), "resume")


def test_a_spent_budget_must_be_raised_to_resume(client, make_run):
    run = make_run({"baseline/noop": ["PQ"]}, status="stopped", budget_usd=1, spent_usd=1.5)

    assert "higher budget" in post(client, run, "resume")
    assert "Budget: Enter a number" in post(client, run, "resume", budget_usd="nan")
    post(client, run, "resume", budget_usd="2")
    assert Run.objects.values_list("status", "budget_usd").get() == ("queued", 2)


def test_rescoring_says_what_changed(client, make_run):
    run = make_run({"a": ["F"]})
    task = run.suite.tasks.get()
    relaxed = TaskSpec(task.name, "prompt", task.current.prompt, {"type": "exact", "expected": "wrong"})
    library.revise(task, relaxed, author=None)

    assert "1" in post(client, run, "rescore")
    assert run.rollouts.get().passed
    assert "Other scores" in client.get(run.rollouts.get().get_absolute_url()).text


def test_name_tags_and_notes_can_be_edited(client, make_run):
    run = make_run(passed=1)

    post(client, run, "edit", name="Better", tags="a, b,, a", notes="Why")
    assert "Name: This field is required" in post(client, run, "edit", name="")
    assert "at most 50" in post(client, run, "edit", name="More", tags=",".join(map(str, range(51))))
    assert Run.objects.values_list("name", "tags", "notes").get() == ("Better", ["a", "b"], "Why")


def test_delete_goes_back_to_the_list(client, make_run):
    assert "Deleted" in post(client, make_run(passed=1), "delete")
    assert not Run.objects.exists()


@pytest.mark.parametrize("action", ["cancel", "resume", "rescore", "edit", "delete"])
def test_neither_a_link_nor_a_viewer_can_change_a_run(client, make_run, action):
    run = make_run({"a": ["Q"]})
    url = f"{run.get_absolute_url()}{action}/"

    assert client.get(url).status_code == 405
    client.force_login(User.objects.create(username="viewer"), "django.contrib.auth.backends.ModelBackend")
    assert client.post(url).status_code == 403
    assert url not in client.get(run.get_absolute_url()).text

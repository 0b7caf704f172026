import json
from io import StringIO

import pytest
from django.core.management import call_command

from runs.engine.foreground import work_on
from runs.models import Run
from tasks_app import library
from tasks_app.models import Task
from tests.factories import sums

TWO = {"a": ["PP", "PP", "PF"], "b": ["FF", "PF", "EP"]}


def printed(*arguments):
    call_command(*map(str, arguments), "--json", stdout=(out := StringIO()))
    return json.loads(out.getvalue())


def test_the_api_answers_as_the_commands_do(api, make_run):
    run, imported = make_run(TWO), make_run(passed=1, source="inspect", source_info={"accuracy": 1})

    assert api.get("/runs")["items"] == printed("runs")
    for shown in (run, imported):
        assert api.get(f"/runs/{shown.pk}") == printed("report", shown.pk)
    sides = f"{run.pk}:a", f"{run.pk}:b"
    assert api.get("/compare", a=sides[0], b=sides[1]) == printed("compare", *sides)
    assert api.get("/compare", a=sides[0], b=sides[1], task="sum-0")["difference"] == -1


@pytest.mark.django_db(transaction=True)
def test_a_run_is_estimated_launched_cancelled_resumed_and_deleted(api, provider):
    library.save_tasks("sums", sums(3))
    asked = {"target": "sums", "models": ["openai/gpt-5.4-mini"], "trials": 2}

    assert api.post("/runs/estimate", asked)["rollouts"] == 6
    assert not Run.objects.exists()
    path = f"/runs/{api.post('/runs', asked, 201)['run']}"
    assert Run.objects.get().created_by.username == "owner"
    assert api.get("/workers")["waiting"] == 6
    assert api.post(f"{path}/cancel")["status"] == "cancelled"
    assert api.post(f"{path}/resume")["status"] == "queued"
    work_on(Run.objects.get())
    assert api.get(path)["models"][0]["passed"] == 6
    api.delete(path)
    assert "no run" in api.get(path, 404)["detail"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"models": ["nothing"]}, "nothing"),
        ({"models": ["compatible/x"]}, "URL"),
        ({"models": ["openai/gpt-5.4"]}, "OPENAI_API_KEY"),
        ({"base_url": "http://127.0.0.1:1"}, "base_url"),
        ({"options": {"max_turn": 3}}, "max_turn"),
        ({"target": "sum"}, "Did you mean sums"),
    ],
)
def test_a_bad_launch_names_its_cause_and_stores_nothing(api, change, named):
    library.save_tasks("sums", sums(1))

    assert named in api.post("/runs", {"target": "sums", "models": ["baseline/noop"]} | change, 400)["detail"]
    assert not Run.objects.exists()


def test_an_edit_changes_only_what_it_names_and_the_list_finds_it(api, make_run):
    run, _ = make_run(TWO, notes="kept"), make_run(passed=1)

    details = api.patch(f"/runs/{run.pk}", {"name": "Nightly", "tags": ["ci"]})

    assert (details["name"], details["tags"], details["notes"]) == ("Nightly", ["ci"], "kept")
    for query in ({"q": "night"}, {"tag": "ci"}):
        assert [row["run"] for row in api.get("/runs", **query)["items"]] == [run.pk]


def test_retrying_errors_queues_them_and_keeps_the_earlier_transcript(api, make_run):
    run = make_run({"baseline/noop": ["PE"]})

    assert api.post(f"/runs/{run.pk}/resume", {"retry_errors": True})["status"] == "queued"
    (queued,) = api.get(f"/runs/{run.pk}/rollouts", outcome="queued")["items"]
    assert api.get(f"/rollouts/{queued['id']}/events", attempt=1)["items"][-1]["kind"] == "error"


@pytest.mark.django_db(transaction=True)
def test_a_mended_check_is_previewed_and_a_rescore_keeps_the_earlier_score(api, make_run):
    run = make_run({"a": ["F"]})
    path, mended = f"/tasks/{Task.objects.get().pk}", {"verifier": {"type": "exact", "expected": "wrong"}}

    assert api.post(f"{path}/preview", mended)["now_pass"] == 1
    api.patch(path, mended | {"stamp": api.get(path)["stamp"]})
    answer = api.post(f"/runs/{run.pk}/rescore")

    assert (answer["models"][0]["passed"], answer["rescored"]["now_pass"]) == (1, 1)
    rollout = api.get(f"/rollouts/{run.rollouts.get().pk}")
    assert [score["passed"] for score in (rollout["score"], *rollout["earlier_scores"])] == [True, False]


def test_every_view_of_the_results_follows_the_filter(api, make_run):
    path = f"/runs/{make_run(TWO).pk}"

    def view(name, **query):
        return api.get(f"{path}/{name}", model="b", task=["sum-1", "sum-2"], **query)

    assert [(m["model"], m["passed"], m["errored"]) for m in view("summary")["models"]] == [("b", 2, 1)]
    groups = view("groups", by="task", sort="-error_rate")["items"]
    assert [(g["group"]["task"], g["error_rate"]) for g in groups] == [("sum-2", 0.5), ("sum-1", 0)]
    marks = [[mark["outcome"] for mark in row["models"][0]["marks"]] for row in view("tasks")["items"]]
    assert marks == [["passed", "failed"], ["errored", "passed"]]
    assert [row["trial"] for row in view("rollouts", outcome="passed")["items"]] == [1, 2]
    assert sum(row["models"][0]["count"] for row in view("failures")) == 2


def test_runs_are_viewed_together_and_ranked(api, make_run):
    first, second = make_run({"a": ["P", "F"]}), make_run({"b": ["P", "P"]})

    models = api.get(f"/runs/{first.pk}/summary", run=second.pk)["models"]
    assert [(model["run"], model["exact_match"]) for model in models] == [(first.pk, 0.5), (second.pk, 1)]
    best, _ = api.get("/leaderboard", suite="sums")["models"]
    assert (best["model"], best["rank"], best["history"][0]["run"]) == ("b", 1, second.pk)


def test_pages_hold_each_row_once_and_are_empty_past_the_end(api, make_run):
    run = make_run(passed=5)

    pages = [api.get(f"/runs/{run.pk}/rollouts", page=number, size=2) for number in (1, 2, 3, 4)]

    assert [row["id"] for page in pages for row in page["items"]] == sorted(r.pk for r in run.rollouts.all())
    assert [(page["next"], page["total"]) for page in pages] == [(2, 5), (3, 5), (None, 5), (None, 5)]
    assert "1000" in api.get("/runs", 400, size=1001)["detail"]


def test_a_rollout_has_its_evidence_transcript_and_reviews(api, make_run):
    failed, queued = make_run({"a": ["FQ"]}).rollouts.order_by("pk")
    path = f"/rollouts/{failed.pk}"

    api.post(f"{path}/reviews", {"agrees": False, "note": "It is right."}, 201)
    rollout = api.get(path)

    assert (rollout["passed"], rollout["evidence"]) == (False, {"answer": "wrong"})
    assert (rollout["cost_usd"], rollout["roles"]["agent"]["input"]) == (0.001, 10)
    assert [(review["reviewer"], review["passed"]) for review in rollout["reviews"]] == [("owner", True)]
    assert [event["text"] for event in api.get(f"{path}/events", size=1, page=2)["items"]] == ["wrong"]
    assert api.get(f"/rollouts/{queued.pk}")["cost_usd"] is None
    api.post(f"/rollouts/{queued.pk}/reviews", {"agrees": True}, 400)


@pytest.mark.parametrize("path", ["/runs", "/tasks", "/suites"])
def test_a_longer_list_takes_no_more_queries(api, make_run, django_assert_max_num_queries, path):
    for number in range(12):
        make_run(passed=2, suite=f"suite-{number}")

    with django_assert_max_num_queries(6):
        assert len(api.get(path)["items"]) >= 12

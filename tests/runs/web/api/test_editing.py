import pytest
from django.contrib.admin.models import LogEntry
from django.core.files.uploadedfile import SimpleUploadedFile

from runs.models import ModelConfig
from tasks_app import library
from tasks_app.files import read_tasks
from tasks_app.models import Suite, Task

SUM = {"suite": "mine", "name": "sum", "prompt": "What is 2 + 3?", "expected": "5"}
TERSE = {"name": "terse", "provider": "openai", "model_id": "gpt-5.4-mini", "system_prompt": "Be brief."}
CSV = b"id,prompt,expected\nsum,What is 2 + 3?,5\ncode,Which agent?,007\n"


def logged():
    return list(LogEntry.objects.order_by("pk").values_list("object_repr", "change_message"))


def test_a_task_is_the_same_as_its_row_in_a_file(api):
    task = api.post("/tasks", SUM | {"categories": ["maths"]}, 201)

    (version,) = api.get(f"/tasks/{task['id']}/versions")["items"]
    assert (version["digest"], version["author"]) == (read_tasks("a.csv", CSV)[0].digest(), "owner")
    assert api.get("/tasks", suite="mine", category="maths", q="2 + 3")["items"] == [task]
    assert api.get("/tasks", category="other")["items"] == []
    assert "already" in api.post("/tasks", SUM, 400)["detail"]


def test_an_edit_makes_a_version_that_can_be_undone_and_each_step_is_logged(api):
    first = api.post("/tasks", SUM, 201)
    path = f"/tasks/{first['id']}"

    second = api.patch(path, {"stamp": first["stamp"], "prompt": "Add 2 and 3."})
    third = api.post(f"{path}/restore", {"stamp": second["stamp"], "version_id": first["version_id"]})

    assert (second["verifier"], third["prompt"]) == (first["verifier"], first["prompt"])
    assert api.get(f"{path}/versions")["total"] == 3
    assert [message.split()[0] for _, message in logged()] == ["Added.", "Changed", "Restored"]


@pytest.mark.parametrize(
    ("route", "new", "field"),
    [
        ("/tasks", SUM, "prompt"),
        ("/suites", {"name": "s"}, "description"),
        ("/models", TERSE, "system_prompt"),
    ],
)
def test_two_editors_do_not_overwrite_each_other(api, route, new, field):
    read = api.post(route, new, 201)
    path = f"{route}/{read['id']}"

    api.patch(path, {"stamp": read["stamp"], field: "first"})
    api.patch(path, {"stamp": read["stamp"], field: "second"}, 409)
    api.patch(path, {field: "third"}, 400)

    assert api.get(path)[field] == "first"
    assert len(logged()) == 2


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"verifier": {"type": "regex", "expected": "("}}, "regex|expression"),
        ({"verifier": {"type": "cart"}}, "cannot use"),
        ({"info": {"verifier_path": "mine.py:check"}}, "not registered"),
        ({"prompt": " "}, "prompt"),
        ({"kind": "python"}, "code|kind"),
    ],
)
def test_a_task_that_the_admin_would_refuse_is_refused(api, change, named):
    task = api.post("/tasks", SUM, 201)

    for refusal in (
        api.post("/tasks", SUM | {"name": "other"} | change, 400),
        api.patch(f"/tasks/{task['id']}", change | {"stamp": task["stamp"]}, 400),
    ):
        assert any(word in refusal["detail"] for word in named.split("|"))
    assert api.get("/tasks")["items"] == [task]


def test_tasks_are_copied_categorised_and_archived_all_or_none(api):
    pk = api.post("/tasks", SUM, 201)["id"]
    ids = [pk, api.post(f"/tasks/{pk}/duplicate", status=201)["id"]]

    assert api.post("/tasks/categorise", {"ids": ids, "add": ["easy"]}) == {"changed": 2}
    api.post("/tasks/archive", {"ids": [*ids, 10**9]}, 400)
    assert api.post("/tasks/archive", {"ids": [pk]}) == {"changed": 1}

    assert [task["name"] for task in api.get("/tasks", category="easy")["items"]] == ["sum-copy"]
    assert [task["name"] for task in api.get("/tasks", archived=True)["items"]] == ["sum"]


def test_a_bundled_task_keeps_its_name_and_can_be_reset(api):
    library.sync_bundled("app-eval")
    task = api.get("/tasks", size=1)["items"][0]
    path, seen = f"/tasks/{task['id']}", {"stamp": task["stamp"]}

    api.patch(path, seen | {"name": "other"}, 400)
    assert api.patch(path, seen | {"prompt": "Mine."})["verifier"]["prompt"] == "Mine."
    assert api.post(f"{path}/reset")["prompt"] == task["prompt"]
    (suite,) = api.get("/suites", name="app-eval")["items"]
    api.patch(f"/suites/{suite['id']}", {"stamp": suite["stamp"], "name": "other"}, 400)
    api.delete(f"/suites/{suite['id']}", 400)


def test_an_upload_is_previewed_and_then_stored_whole_or_not_at_all(api):
    def upload(content, status=200, **fields):
        return api.upload("/suites/upload", status, file=SimpleUploadedFile("mine.csv", content), **fields)

    api.post("/tasks", SUM | {"expected": "6"}, 201)

    preview = upload(CSV, preview=True)
    assert (preview["fates"], preview["stored"]) == ({"replaces": 1, "new": 1}, False)
    assert preview["first"][1]["verifier"]["expected"] == "007"
    assert "line 4" in upload(CSV + b"a,b,c,d\n", 400)["detail"]
    assert "bundled" in upload(CSV, 400, suite="cart")["detail"]
    assert Task.objects.count() == 1
    upload(CSV)
    assert upload(CSV, preview=True)["fates"] == {"same": 2}
    assert logged()[-1] == ("mine", "Imported 2 tasks from mine.csv.")


def test_a_suite_needs_a_free_name_and_an_empty_one_can_be_deleted(api):
    suite = api.post("/suites", {"name": "mine", "trials": 3}, 201)

    assert "already" in api.post("/suites", {"name": "mine"}, 400)["detail"]
    api.delete(f"/suites/{suite['id']}")
    assert not Suite.objects.exists()


def test_a_model_is_tested_saved_priced_and_offered(api, provider):
    assert api.post("/models/test", TERSE)["ok"]
    assert not ModelConfig.objects.exists()
    saved = api.post("/models", TERSE | {"price": {"input": 1, "output": 2}}, 201)
    path = f"/models/{saved['id']}"

    assert "answered" in api.post(f"{path}/test")["detail"]
    assert api.get("/models/choices")[0]["name"] == "terse"
    assert api.patch(path, {"stamp": saved["stamp"], "price": {}})["price"] is None
    api.delete(path)
    assert api.get("/models")["total"] == 0


def test_a_failed_connection_says_why(api):
    answer = api.post("/models/test", TERSE)

    assert not answer["ok"]
    assert "OPENAI_API_KEY" in answer["detail"]


def test_only_the_command_line_decides_where_a_key_goes_or_what_runs(api, provider):
    server = {"provider": "compatible", "base_url": provider.base_url, "key_var": "MY_KEY"}
    ModelConfig.objects.create(name="local", model_id="small", **server)
    saved = api.post("/models", TERSE | server, 201)

    for change in (
        {"base_url": f"{provider.url}/other"},
        {"key_var": "OPENAI_API_KEY"},
        {"provider": "openai", "key_var": ""},
        {"provider": "command", "name": "command/x", "base_url": "", "key_var": ""},
        {"command": ["true"]},
    ):
        api.post("/models", TERSE | server | {"name": "new"} | change, 400)
        api.post("/models/test", TERSE | server | change, 400)
        api.patch(f"/models/{saved['id']}", change | {"stamp": saved["stamp"]}, 400)
    assert api.get(f"/models/{saved['id']}") == saved


def test_a_program_shows_no_arguments_and_keeps_its_settings(api):
    ModelConfig.objects.create(name="command/mine", provider="command", command=["agent", "--key=hidden"])
    (program,) = api.get("/models")["items"]
    path, seen = f"/models/{program['id']}", {"stamp": program["stamp"]}

    assert "hidden" not in str(program)
    api.patch(path, seen | {"params": {"env": ["OPENAI_API_KEY"]}}, 400)
    assert api.patch(path, seen | {"system_prompt": "Hello."})["system_prompt"] == "Hello."

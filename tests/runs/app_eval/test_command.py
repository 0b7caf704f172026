import json
import os
import shutil
from io import StringIO
from pathlib import Path

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command

from runs.models import Run
from tests.fakes.agent_setup import COMMAND, eliza_app, started, survivors
from tests.fakes.provider import Fail

pytestmark = pytest.mark.django_db(transaction=True)
LATEST = Path("results/latest")


@pytest.fixture(autouse=True)
def app(tmp_path, monkeypatch):
    root, programs = eliza_app(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    monkeypatch.delenv("ELIZA_APP_ROOT", raising=False)
    return root


def app_eval(*arguments, stderr=None):
    stdout = StringIO()
    call_command("app-eval", *map(str, arguments), stdout=stdout, stderr=stderr or StringIO())
    return stdout.getvalue()


def read(name):
    return json.loads((LATEST / f"{name}.json").read_text())


def own_tasks(*prompts):
    Path("mine").mkdir()
    tasks = [{"id": f"t{number}", "prompt": prompt} for number, prompt in enumerate(prompts)]
    Path("mine/research-tasks.json").write_text(json.dumps(tasks))
    return "--tasks", "mine"


def scores(report):
    return {task["id"]: task["score"] for group in report["scores"].values() for task in group["tasks"]}


@pytest.mark.parametrize(("mode", "processes"), [([], 10), (["--server"], 1)], ids=["single", "server"])
def test_an_app_is_run_and_every_report_has_the_same_scores(app, mode, processes):
    shutil.copytree(settings.FIXTURES / "app-eval/answers", app / "answers")
    assert "10 of 10 passed" in app_eval("--root", app, "--type", "coding", *mode)
    assert (len(started(app)), survivors(app)) == (processes, set())

    assert len(list(LATEST.iterdir())) == 12
    response = (app / "answers/code-001.md").read_text()
    sent = {
        "id": "code-001",
        "response": response,
        "actions_taken": ["REPLY"],
        "duration_ms": 7,
        "success": True,
    }
    assert read("code-001") == sent
    stored = Run.objects.get().rollouts.values_list("version__task__name", "score")
    assert scores(read("summary")) == scores(read("evaluation")) == {n: round(s * 10, 1) for n, s in stored}
    assert json.loads(app_eval("evaluate", LATEST, "--format", "json")) == read("evaluation")


def test_an_app_is_started_as_the_protocol_says(app, monkeypatch):
    monkeypatch.setenv("REGION", "north")
    monkeypatch.setenv("OPENAI_API_KEY", "unnamed")
    app_eval("--root", app, "--server", "--env", "REGION", *own_tasks("inspect"))
    seen = json.loads(read("t0")["response"])
    entry_point = f"{app}/packages/agent/src/bin.ts"
    assert seen["argv"] == ["run", entry_point, "benchmark", "--server", "--timeout", "120000"]
    assert seen["task"] == {"id": "t0", "type": "research", "prompt": "inspect"}
    names = ("ELIZA_HEADLESS", "LOG_LEVEL", "REGION", "OPENAI_API_KEY")
    assert [seen["env"].get(name) for name in names] == ["1", "error", "north", None]


def test_failures_and_timeouts_are_results(app):
    output = app_eval(
        "--root", app, "--timeout", 4000, *own_tasks("hang", "crash", "fail \x1b[2Jno quota", "say hi")
    )
    summary = read("summary")
    assert [summary[count] for count in ("total_tasks", "completed", "failed", "timed_out")] == [4, 1, 2, 1]
    assert read("t0")["error"] == "Timeout after 4000ms"
    assert read("t1")["error"].startswith("Process exited with code 1")
    assert "no quota" in output
    assert "\x1b" not in output
    assert scores(json.loads(app_eval("evaluate", LATEST, "--format", "json"))) == scores(summary)


@pytest.mark.parametrize(
    ("arguments", "prompt", "advice"),
    [([], "fail no provider", "--env OPENAI_API_KEY"), (["--timeout", 1], "hang", "takes to boot")],
)
def test_an_app_that_answers_nothing_gets_advice(app, monkeypatch, arguments, prompt, advice):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-withheld")
    stderr = StringIO()
    app_eval("--root", app, *arguments, *own_tasks(prompt), stderr=stderr)
    assert advice in stderr.getvalue()
    assert "sk-withheld" not in stderr.getvalue()


def test_an_app_without_bun_is_refused(app, monkeypatch):
    monkeypatch.setenv("PATH", str(app))
    with pytest.raises(CommandError, match=r"'bun'.*PATH") as refusal:
        app_eval("--root", app)
    assert refusal.value.returncode == 2
    assert not Run.objects.exists()


def test_a_duration_that_is_no_number_is_unknown(app):
    prompts = [f"script {json.dumps([{'duration_ms': value}])}" for value in ("30", 10.0, "n/a", None)]
    app_eval("--root", app, "--server", *own_tasks(*prompts))
    assert read("summary")["avg_duration_ms"] == 20


def test_the_root_comes_from_the_flag_then_the_variable_then_the_folder(app, tmp_path, monkeypatch):
    other, _ = eliza_app(tmp_path / "other")
    monkeypatch.chdir(app / "packages/agent")
    assert f"bun run {app}/" in app_eval("--dry-run")
    monkeypatch.setenv("ELIZA_APP_ROOT", str(other))
    assert f"bun run {other}/" in app_eval("--dry-run")
    assert f"bun run {app}/" in app_eval("--dry-run", "--root", app)


def test_a_dry_run_lists_the_tasks_and_needs_no_agent():
    listed = app_eval("--dry-run", "--task", "code-003", "--task", "research-002")
    assert [line.split()[0] for line in listed.splitlines()[:2]] == ["research-002", "code-003"]
    assert not Run.objects.exists()
    assert not Path("results").exists()


def test_the_reference_passes_every_task_and_noop_none_and_latest_moves_on():
    assert "20 of 20 passed" in app_eval("-m", "baseline/reference")
    first = LATEST.resolve()
    assert "0 of 20 passed" in app_eval("-m", "baseline/noop")
    assert LATEST.resolve() != first
    assert read("evaluation")["overall_score"] == 0


def test_a_model_is_scored_by_the_chosen_rules(provider):
    provider.respond = lambda request: "No."
    output = app_eval("-m", "openai/small", "--task", "code-001", "--scoring", "eliza", "--verbose")
    assert "Code presence" in output
    assert read("summary")["overall_score"] == Run.objects.get().rollouts.get().score * 10 > 0


def test_a_run_that_stops_still_writes_its_folder_and_fails(provider):
    provider.respond = lambda request: Fail(401)
    with pytest.raises(CommandError, match="OPENAI_API_KEY") as failure:
        app_eval("-m", "openai/small")
    assert failure.value.returncode == 1
    assert read("summary")["failed"] == 20


def test_a_registered_command_can_be_asked_for_server_mode(tmp_path):
    call_command("models", "add", "command/mine", "--", *COMMAND, stdout=StringIO())
    app_eval("-m", "command/mine", "--server", *own_tasks("say a", "say b"))
    assert (read("t1")["response"], len(started(tmp_path))) == ("b", 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--root"),
        (["--root", "bin"], "not the root of an elizaOS app"),
        (["--root", "app", "--task", "code-099"], "code-099"),
        (["--root", "app", "--task", "code-001", "--type", "research"], "no research task"),
        (["--root", "app", "--timeout", "0"], "milliseconds"),
        (["--root", "app", "--tasks", "absent"], "research-tasks.json"),
        (["--root", "app", "--results", "bin/bun"], "Cannot write"),
        (["--root", "app", "-m", "baseline/noop"], "--root or one -m"),
        (["-m", "baseline/noop", "--server"], "--server"),
        (["evaluate"], "RESULTS_DIR"),
        (["evaluate", "absent"], "not a folder"),
        (["evaluate", "bin"], "no results"),
        (["evaluate", "bin", "--type", "coding"], "--type belongs to a run"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(arguments, message):
    with pytest.raises(CommandError, match=message) as refusal:
        app_eval(*arguments)
    assert refusal.value.returncode == 2
    assert not Run.objects.exists()
    assert not Path("results").exists()


@pytest.mark.parametrize("with_summary", [True, False])
def test_elizas_own_results_get_its_own_figures(samples, with_summary):
    source = samples / "app-eval/results-sample"
    Path("theirs").mkdir()
    for file in source.iterdir():
        if with_summary or file.name != "summary.json":
            shutil.copyfile(file, Path("theirs", file.name))
    app_eval("evaluate", "theirs", "--tasks", source.parent, "--scoring", "eliza", "-o", "out.json")
    ours, theirs = (json.loads(path.read_text()) for path in (Path("out.json"), source / "evaluation.json"))
    assert ours["overall_score"] == 7.4
    assert ours.pop("scoring") == "eliza"
    for task in ours["scores"]["research"]["tasks"]:
        task["breakdown"] = {}  # Theirs is always empty.
    assert ours == {name: theirs[name] for name in theirs if with_summary or name in ours}


def test_evaluating_says_what_it_assumed_and_what_it_left_out():
    Path("theirs").mkdir()
    for name in ("code-001", "code-777"):
        Path(f"theirs/{name}.json").write_text(json.dumps({"id": name, "response": "No.", "success": True}))
    stderr = StringIO()
    assert "0 of 1 passed" in app_eval("evaluate", "theirs", stderr=stderr)
    assert "bundled tasks" in stderr.getvalue()
    assert "code-777" in stderr.getvalue()

    Path("theirs/code-002.json").write_text('{"id": "code-0')
    with pytest.raises(CommandError, match=r"code-002\.json is not valid JSON"):
        app_eval("evaluate", "theirs")


def test_evaluate_points_from_the_results_to_the_latest_and_takes_json():
    app_eval("-m", "baseline/noop", "--task", "code-001")
    with pytest.raises(CommandError, match="try results/latest"):
        app_eval("evaluate", "results")
    assert list(scores(json.loads(app_eval("evaluate", LATEST, "--json")))) == ["code-001"]

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from runs.app_eval import adapter
from runs.app_eval.adapter import APP_EVAL_ADAPTER
from tasks_app.errors import BadInput
from tests.fakes.agent_setup import eliza_app, started, survivors


@pytest.fixture
def app(tmp_path, monkeypatch):
    root, programs = eliza_app(tmp_path)
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    monkeypatch.delenv("ELIZA_APP_ROOT", raising=False)
    monkeypatch.delenv("ELIZA_ROOT", raising=False)
    return root


def test_the_orchestrator_can_import_it_without_django_settings():
    env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    code = "from runs.app_eval.adapter import APP_EVAL_ADAPTER as a; print(a['id'])"
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "app-eval\n"


def test_the_runner_hands_over_the_whole_task_as_a_file(app, tmp_path):
    task = {"id": "a", "prompt": "inspect", "context": {"language": "typescript"}}
    config = SimpleNamespace(app_root=str(app), timeout_seconds=9)
    seen = json.loads(APP_EVAL_ADAPTER["runner"](task, config, tmp_path / "out")["response"])
    assert (seen["task"], seen["env"]["NODE_ENV"]) == (task, "production")
    assert seen["argv"][2:] == ["benchmark", "--timeout", "9000", "--task", f"{tmp_path}/out/task-a.json"]


def test_the_runner_fails_a_nonzero_exit_and_a_hang(app, tmp_path, monkeypatch):
    result = adapter.run_task({"id": "a", "prompt": "quit early"}, {"app_root": app}, tmp_path)
    assert (result["success"], result["error"][:26]) == (False, "Process exited with code 3")
    monkeypatch.setattr(adapter, "BOOT_SECONDS", 0)
    result = adapter.run_task(
        {"id": "a", "prompt": "hang"}, {"app_root": app, "timeout_seconds": 0.5}, tmp_path
    )
    assert (result["error"], survivors(app)) == ("Timeout", set())


def test_a_batch_shares_a_server_and_survives_its_crash(app, tmp_path, monkeypatch):
    monkeypatch.setenv("ELIZA_ROOT", str(app))
    tasks = [
        {"id": f"t{n}", "prompt": prompt} for n, prompt in enumerate(["say a", "crash", "say b", "say c"])
    ]
    results = APP_EVAL_ADAPTER["batch_runner"](tasks, {}, tmp_path)
    assert [result["response"] for result in results] == ["a", "", "b", "c"]
    assert (len(started(app)), survivors(app)) == (2, set())


def test_no_root_is_an_error(app):
    with pytest.raises(BadInput, match="app_root"):
        APP_EVAL_ADAPTER["command_builder"]("task.json", {})


@pytest.mark.parametrize(
    ("document", "score"),
    [
        ([{"success": True}, {"success": False}, {}, {"success": True}], 0.5),
        ([], 0),
        ({"overall_score": 7.5}, 0.75),
        ({"overall_score": 14}, 1),
        ({"success": True}, 1),
        ({"success": False}, 0),
    ],
)
def test_a_score_is_a_ratio(tmp_path, document, score):
    (tmp_path / "result.json").write_text(json.dumps(document))
    extracted = APP_EVAL_ADAPTER["score_extractor"](tmp_path / "result.json")
    assert (extracted["score"], extracted["unit"], extracted["higher_is_better"]) == (score, "ratio", True)

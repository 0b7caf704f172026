import json
import re
import textwrap
from pathlib import Path

import psutil
import pytest

from runs.engine.foreground import work_on
from runs.launch import launch, plan_run
from runs.options import RunRequest
from runs.plan import Terminal
from runs.selection import TaskFile
from tasks_app import library
from tasks_app.errors import BadInput
from tasks_app.evals.loader import read_eval_file
from tasks_app.evals.registered import register_eval

MANUAL = (Path(__file__).parents[3] / "docs" / "custom-evals.md").read_text()


def printed(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def write_eval(tmp_path, transactional_db):
    def write_eval(name, body, *, extra="", register=True):
        """The body begins on line 8, and should return "ok"."""
        path = tmp_path / f"{name}.py"
        path.write_text(
            "import os, sys, time, pathlib\n"
            "from playwright.async_api import expect\n"
            "from tasks_app.evals import Case, Eval\n"
            "class Mine(Eval):\n"
            "    url = 'http://practice.test/help'\n"
            "    cases = [Case(expected='ok')]\n"
            "    async def task(self, stagehand, page, input):\n"
            f"{textwrap.indent(textwrap.dedent(body).strip(), ' ' * 8)}\n{textwrap.indent(extra, ' ' * 4)}\n"
        )
        if register:
            register_eval(path)
        return read_eval_file(path)[0]

    return write_eval


def ending(run, name):
    rollout = run.rollouts.get(version__task__name=name)
    said = " ".join(rollout.events.filter(kind__in=["error", "note"]).values_list("text", flat=True))
    return rollout.passed, rollout.error, said


@pytest.mark.browser
def test_the_manuals_example_runs_as_printed(evalsite_cli, tmp_path):
    (tmp_path / "plan_price.py").write_text(printed("python"))
    command = re.search(r"^evalsite (run plan_price.py .*)", MANUAL, re.MULTILINE)[1]
    done = evalsite_cli(*command.split(), "--json")
    assert done.returncode == 0, done.stderr
    (model,) = json.loads(done.stdout)["models"]
    assert (model["rollouts"], model["passed"], model["roles"]["grounder"]["calls"]) == (2, 2, 2)


@pytest.mark.browser
def test_the_manuals_config_runs_a_category_of_own_and_bundled_evals(evalsite_cli, tmp_path):
    assert evalsite_cli("tasks", "new", "evals/plan_price").returncode == 0
    assert (tmp_path / "evals" / "plan_price.py").read_text() == printed("python")
    (tmp_path / "evals.config.json").write_text(printed("json"))
    done = evalsite_cli("run", "category", "smoke", "-r", "1", "--json")
    assert done.returncode == 0, done.stderr
    (model,) = json.loads(done.stdout)["models"]
    assert (model["model"], model["tasks"], model["passed"]) == ("baseline/reference", 3, 3)


def test_a_file_that_does_not_import_gives_its_line_and_is_never_overwritten(evalsite_cli, tmp_path):
    (tmp_path / "mine.py").write_text("import json\nimport not_there\n")
    done = evalsite_cli("run", "mine.py", "-m", "baseline/noop")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "evalsite: mine.py, line 2: ModuleNotFoundError: No module named 'not_there'\n"
    assert evalsite_cli("tasks", "new", "mine").returncode == 2
    assert "not_there" in (tmp_path / "mine.py").read_text()


@pytest.mark.browser
def test_an_eval_that_raises_hangs_or_exits_is_an_error_for_its_rollout_alone(run_now, write_eval):
    tasks = [
        write_eval("raises", "return 1 / 0"),
        write_eval("sleeps", "time.sleep(600)", extra="timeout = 1"),
        write_eval("spins", "while True: pass", extra="timeout = 1"),
        write_eval("exits", "os._exit(7)"),
        write_eval("bad_validate", "return 'ok'", extra="def validate(self, result, expected): return 'yes'"),
        write_eval(
            "sound",
            """
            print("chatter")
            await expect(page.get_by_role("heading", name="Help")).to_be_visible()
            await stagehand.act('click the "Release notes" link')
            return "ok" if stagehand.page.url == "http://other.test/releases" else stagehand.page.url
            """,
        ),
    ]
    run = run_now(tasks, "baseline/lexical")
    assert ending(run, "sound") == (True, "", "")
    assert ending(run, "raises")[:2] == (False, "agent")
    assert "raises.py, line 8: ZeroDivisionError" in ending(run, "raises")[2]
    assert (
        ending(run, "sleeps") == ending(run, "spins") == (False, "timeout", "The eval took longer than 1 s.")
    )
    assert ending(run, "exits") == (False, "agent", "The eval's process ended early, with status 7.")
    assert ending(run, "bad_validate")[:2] == (False, "scorer")
    assert not [
        c for c in psutil.Process().children(recursive=True) if "tasks_app.evals.child" in c.cmdline()
    ]


@pytest.mark.browser
def test_a_retry_follows_an_error_and_never_a_wrong_answer(run_now, write_eval):
    flaky = """
        await stagehand.observe("anything")
        mark = pathlib.Path(__file__).with_suffix(".tried")
        if not mark.exists():
            mark.touch()
            sys.exit("not this time")
        return "ok"
    """
    bodies = {"flaky": flaky, "wrong": "return 'no'", "empty": "assert await stagehand.observe('anything')"}
    run = run_now(
        [write_eval(name, body, extra="retries = 2") for name, body in bodies.items()], "baseline/noop"
    )
    passed, error, said = ending(run, "flaky")
    assert (passed, error) == (True, "")
    assert re.fullmatch(r"Retry 1 of 2, after an error: .*line 12: SystemExit: not this time", said)
    assert run.rollouts.get(passed=True).usage.get().calls == 2
    assert ending(run, "wrong") == ending(run, "empty") == (False, "", "")


@pytest.mark.browser
def test_a_rollout_runs_the_source_of_its_version_and_only_if_that_is_registered(write_eval, tmp_path):
    marks = f"pathlib.Path({str(tmp_path / 'ran')!r}).touch()"
    tasks = [write_eval("edited", "return 'ok'"), write_eval("stranger", marks, register=False)]
    request = RunRequest(target="mine", models=["baseline/noop"], trials=1)
    run = launch(plan_run(request, terminal=Terminal(), file=TaskFile("mine", tasks)))
    write_eval("edited", "return 'changed'")
    work_on(run)
    assert ending(run, "edited") == (True, "", "")
    assert "may not run" in ending(run, "stranger")[2]
    assert not (tmp_path / "ran").exists()


def test_a_page_can_launch_an_eval_only_once_it_is_registered(write_eval, shared_cli):
    library.save_tasks("team", [write_eval("mine", "return 'ok'", register=False)])
    request = RunRequest(target="team", models=["baseline/noop"])
    with pytest.raises(BadInput, match="neither bundled nor registered"):
        plan_run(request)
    done = shared_cli("tasks", "register", "mine.py", "--suite", "team")
    assert done.stdout == "Registered mine.py: 1 task in the suite team.\n", done.stderr
    assert [task.name for task in plan_run(request).tasks] == ["mine"]


@pytest.mark.browser
def test_an_eval_has_all_of_playwright_within_its_sites_and_turns(run_now, write_eval):
    own_page = """
        await page.set_content("<button onclick='document.title = prompt()'>Ask</button>")
        page.on("dialog", lambda dialog: dialog.accept("ok"))
        (button,) = await stagehand.observe('the "Ask" button')
        await stagehand.act(button)
        return await page.title()
    """
    tasks = [
        write_eval("own_page", own_page),
        write_eval("elsewhere", "await page.goto('http:/' + '/kinetiq.test/')"),
        write_eval("endless", "while True: await stagehand.observe('links')"),
    ]
    run = run_now(tasks, "baseline/lexical", options={"max_turns": 2})
    assert ending(run, "own_page") == (True, "", "")
    assert "add it to the eval's hosts" in ending(run, "elsewhere")[2]
    endless = run.rollouts.get(version__task__name="endless")
    assert (endless.stop, endless.turns, endless.error) == ("max_turns", 2, "")

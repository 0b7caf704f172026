import re

import pytest
from django.template import engines
from django.template.loaders.filesystem import Loader

from runs.audit import audit
from runs.engine.foreground import work_on
from runs.launch import plan_run
from runs.options import RunRequest
from runs.selection import TaskFile
from tasks_app.errors import BadInput
from tasks_app.spec import TaskSpec
from tests.fakes.provider import Fail, Say, Tokens

# Between them these use every kind of rule, and every way of reading a page.
SAMPLE = ["custom_dropdown", "nested_frame", "scroll_page", "find_in_frame", "read_link", "buy_the_cheapest"]


def results(run):
    return {(r.version.task.name, r.entry.name): (r.passed, r.error) for r in run.rollouts.all()}


def simple(name, prompt, expected, page="pricing", **info):
    info = {"start_url": f"http://practice.test/{page}", **info}
    return TaskSpec(name, "primitive", prompt, {"type": "result", "expected": expected}, info)


@pytest.mark.browser
def test_the_reference_passes_and_noop_does_not(run_now):
    run = run_now("primitives", ["baseline/reference", "baseline/noop"], options={"task_ids": SAMPLE})
    assert results(run) == {
        (name, f"baseline/{model}"): (model == "reference", "")
        for name in SAMPLE
        for model in ("reference", "noop")
    }
    rollout = run.rollouts.get(version__task__name="buy_the_cheapest", passed=True)
    call = ["tool_call", "grounder", "tool_result"]
    assert [event.kind for event in rollout.events.order_by("id")] == ["user", "page", *call, *call, "page"]
    assert all(event.data["screenshot"] for event in rollout.events.filter(kind="tool_result"))
    assert (rollout.turns, rollout.usage.get().role, rollout.usage.get().calls) == (2, "grounder", 2)


@pytest.mark.browser
@pytest.mark.long
def test_every_primitive_is_sound_in_five_trials(transactional_db):
    result = audit("primitives", work=work_on, trials=5)
    assert (result.is_clean, result.broken, result.no_solution) == (True, [], [])
    passed = {score.model: score.passed / score.rollouts for score in result.baselines}
    assert passed["baseline/noop"] == 0 < passed["baseline/lexical"] < passed["baseline/reference"] == 1


@pytest.fixture
def broken_pages(monkeypatch):
    def contents(self, origin, read=Loader.get_contents):
        text = read(self, origin).replace('value="transfer"', 'value="transfer" disabled')
        return text.replace("Serves 4", "Serves 5").replace('aria-label="Search products"', "hidden")

    cache = engines["django"].engine.template_loaders[0]
    monkeypatch.setattr(Loader, "get_contents", contents)
    cache.reset()
    yield ["pick_radio", "read_prose_numbers", "find_search_box"]
    cache.reset()


@pytest.mark.browser
def test_a_broken_page_fails_the_reference_though_stagehand_reports_success(run_now, broken_pages):
    run = run_now("primitives", "baseline/reference", options={"task_ids": broken_pages})
    assert results(run) == {(name, "baseline/reference"): (False, "") for name in broken_pages}
    clicked = run.rollouts.get(version__task__name="pick_radio").events.get(kind="tool_result")
    assert clicked.text.startswith("Success")


@pytest.mark.browser
def test_a_model_grounds_evals_that_have_no_code(run_now, provider):
    def ground(request):
        def element(line):
            found = re.search(rf"\[([\d-]+)\] {line}", request.prompt)[1]
            return {"elementId": found, "description": line, "method": "click", "arguments": []}

        if "outage" in request.prompt:
            return Fail(400)
        if "nonsense" in request.prompt:
            return "I would rather not say."
        if "pay yearly" in request.prompt:
            return {"action": element("switch"), "twoStep": False}
        if "the way in" in request.prompt:
            return {"elements": [element("link: Sign in")]}
        return Say('{"seats": 25}', usage=Tokens(input=900, output=7))

    provider.respond = ground
    seats = {"type": "object", "properties": {"seats": {"type": "integer"}}, "required": ["seats"]}
    tasks = [
        simple("act", "pay yearly", True, method="act", selector="#yearly", read="checked"),
        simple("observe", "the way in", ["http://practice.test/login"], method="observe", read="href"),
        simple("extract", "seats of Team", {"seats": 25}, schema=seats),
        simple("wrong", "seats of Starter", {"seats": 3}, schema=seats),
        simple("unusable", "nonsense", {"seats": 25}, schema=seats),
        simple("down", "outage", {"seats": 25}, schema=seats),
    ]
    run = run_now(tasks, "anthropic/claude-haiku-4-5")
    assert {name: result for (name, _), result in results(run).items()} == {
        **dict.fromkeys(["act", "observe", "extract"], (True, "")),
        **dict.fromkeys(["wrong", "unusable"], (False, "")),
        "down": (False, "provider"),
    }
    extract = run.rollouts.get(version__task__name="extract")
    assert (extract.tokens, extract.cost > 0, extract.evidence.data) == (907, True, {"result": {"seats": 25}})
    assert run.rollouts.get(version__task__name="observe").events.get(kind="tool_result").data["box"]


@pytest.mark.parametrize(
    ("task", "model", "message"),
    [
        (simple("a", "x", 1), "baseline/greedy", "cannot be a grounder"),
        (simple("a", "x", 1, start_url="file:///notes.txt"), "baseline/noop", "must start with http"),
        (simple("a", "x", 1, schema={"type": "word"}), "baseline/noop", "not a JSON Schema"),
    ],
)
def test_what_cannot_work_is_refused_at_launch(db, task, model, message):
    with pytest.raises(BadInput, match=message):
        plan_run(RunRequest(target="x", models=[model]), file=TaskFile("x", [task]))


@pytest.mark.browser
@pytest.mark.long
def test_a_grounder_that_is_always_wrong_fails_every_primitive_with_no_error(run_now, provider):
    line = "link: Pricing"

    def ground(request):
        found = re.search(rf"\[([\d-]+)\] {line}", request.prompt)[1]
        element = {"elementId": found, "description": line, "method": "click", "arguments": []}
        answer = {"action": element, "twoStep": False, "elements": [element]}
        return {name: answer.get(name) for name in request.schema["properties"]}

    provider.respond = ground
    run = run_now("primitives", "anthropic/claude-haiku-4-5")
    assert {task: result for task, result in results(run).items() if result != (False, "")} == {}
    assert run.done == 56

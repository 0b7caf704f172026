import re
import sys

import pytest

from tasks_app import miniwob
from tests.fakes.provider import Call

pytestmark = pytest.mark.skipif(miniwob.pages_folder() is None, reason="the miniwob package is not installed")

AGENT = "anthropic/claude-haiku-4-5"
SUBMIT = 'click the "Submit" button'
SOLUTIONS = {
    "click-test": (r"Click the button\.", ['click the "Click Me!" button']),
    "click-button": (r'Click on the "(.*)" button\.', ['click the "{0}" button']),
    "click-option": (r"Select (\w+) and click Submit\.", ['click the "{0}" radio', SUBMIT]),
    "click-tab": (r"Click on (Tab #\d)\.", ['click the "{0}" link']),
    "click-button-sequence": (r"Click button ONE.*", ['click the "ONE" button', 'click the "TWO" button']),
}


def solve(request):
    """Knows only what the page asks for."""
    for asked, steps in SOLUTIONS.values():
        if (found := re.fullmatch(asked, request.prompt)) and len(request.results) < len(steps):
            return Call("act", {"instruction": steps[len(request.results)].format(*found.groups())})
    return "done"


def options(*names):
    return {"task_ids": list(names), "stagehand_model": "baseline/lexical"}


def test_the_pages_are_found_without_importing_the_package():
    assert len(miniwob.tasks()) > 100
    assert "miniwob" not in sys.modules


@pytest.mark.browser
def test_a_right_answer_earns_the_pages_reward_and_every_model_meets_the_same_episode(run_now, provider):
    provider.respond = solve
    run = run_now("miniwob", [AGENT, "baseline/noop"], options=options(*SOLUTIONS))
    for name in SOLUTIONS:
        solved, idle = run.rollouts.filter(version__task__name=name).order_by("entry")
        assert (name, solved.score, solved.metrics, idle.score, idle.error) == (
            name,
            1,
            {"page_reward": 1},
            0,
            "",
        )
        assert solved.events.get(kind="user").text == idle.events.get(kind="user").text


@pytest.mark.browser
def test_a_wrong_answer_is_final_and_a_reload_gives_no_second_chance(run_now, provider):
    one, two = (Call("act", {"instruction": f'click the "{name}" button'}) for name in ("ONE", "TWO"))
    reload = Call("navigate", {"url": "http://miniwob.test/miniwob/click-button-sequence.html"})
    provider.script(two, one, reload, one, two, "done", reload, one, two, "done")
    run = run_now("miniwob", AGENT, trials=2, concurrency=1, options=options("click-button-sequence"))
    assert [(r.passed, r.error, r.metrics) for r in run.rollouts.order_by("trial")] == [
        (False, "", {"page_reward": -1}),
        (False, "", {"page_reward": 0}),
    ]


@pytest.mark.browser
@pytest.mark.long
def test_a_slow_model_is_not_timed_out_by_the_page(run_now, provider):
    provider.script(Call("act", {"instruction": 'click the "Click Me!" button'}), "done")
    provider.latency = 11
    assert run_now("miniwob", AGENT, options=options("click-test")).rollouts.get().score == 1


@pytest.mark.browser
@pytest.mark.long
def test_twenty_tasks_run_and_replay(run_now, provider, client):
    provider.respond = lambda request: (
        "done" if request.results else Call("observe", {"instruction": "buttons"})
    )
    run = run_now("miniwob", AGENT, tasks=20, trials=2, options={"stagehand_model": "baseline/lexical"})
    assert run.rollouts.filter(error="", turns=2).count() == 40
    assert len({rollout.events.get(kind="user").text for rollout in run.rollouts.all()}) > 20
    for rollout in run.rollouts.filter(trial=1):
        picture = rollout.events.get(kind="tool_result").data["screenshot"]
        assert picture in client.get(rollout.get_absolute_url()).text

import json
import re
import sys

import pytest
from django.conf import settings

from runs.models import ModelConfig
from tests.fakes.agent_setup import COMMAND

pytestmark = pytest.mark.browser


@pytest.fixture
def register(transactional_db, tmp_path):
    def register(*command):
        params = {"cwd": str(tmp_path)}
        ModelConfig.objects.create(
            name="command/a", provider="command", model_id="a", command=command, params=params
        )
        return "command/a"

    return register


def test_the_agent_in_the_docs_fills_a_cart(register, run_now, tmp_path):
    (source,) = re.findall(
        r"```python\n(.*?)```", (settings.ASSETS / "docs/own-agent.md").read_text(), re.DOTALL
    )
    assert len(source.splitlines()) <= 20
    (tmp_path / "shopper.py").write_text(source)

    rollout = run_now("kinetiq-01", register(sys.executable, "shopper.py")).rollouts.get()

    assert rollout.passed, list(rollout.events.values_list("kind", "text"))
    assert (rollout.error, rollout.cost_known) == ("", False)
    assert rollout.events.filter(kind="tool_call").count() == 3
    pages = [event.data for event in rollout.events.filter(kind="page")]
    assert len({page["screenshot"] for page in pages}) >= 3


def test_a_claim_is_not_a_cart_and_each_rollout_has_a_browser_of_its_own(register, run_now, tmp_path):
    # The fake agent acts on the first word of its prompt, so this makes it show what it was sent.
    wrapper = 'sed \'s/"prompt": "/"prompt": "inspect /\' | "$@"'
    run = run_now("kinetiq-01", register("sh", "-c", wrapper, "sh", *COMMAND), trials=2, concurrency=2)

    rollouts = list(run.rollouts.all())
    assert [(rollout.passed, rollout.error) for rollout in rollouts] == [(False, "")] * 2
    tasks = [json.loads(rollout.evidence.data["answer"])["task"] for rollout in rollouts]
    assert {task["start_url"] for task in tasks} == {"http://kinetiq.test/"}
    assert tasks[0].keys() == {"id", "type", "prompt", "start_url", "cdp_url"}
    assert tasks[0]["cdp_url"] != tasks[1]["cdp_url"]


def test_the_cart_is_scored_after_a_crash(register, run_now):
    rollout = run_now("kinetiq-01", register("false")).rollouts.get()
    assert (rollout.error, rollout.score, rollout.evidence.data["cart"]["item_count"]) == ("agent", 0, 0)

import json

import pytest

from runs.models import Event, ModelConfig, RoleUsage
from tasks_app.errors import BadInput
from tasks_app.spec import TaskSpec
from tests.fakes.agent_setup import COMMAND, agent_spec, started, survivors


@pytest.fixture
def play(run_now, tmp_path):
    """Run a command agent on prompts that all expect "5", and return the rollouts."""

    def play(*prompts, server=False, config=None, **request):
        spec = agent_spec(tmp_path, server=server)
        saved = {"provider": "command", "model_id": "fake", "params": spec.params, "command": spec.command}
        ModelConfig.objects.create(name=spec.name, **saved | (config or {}))
        exact = {"type": "exact", "expected": "5"}
        tasks = [TaskSpec(f"t{number}", "prompt", prompt, exact) for number, prompt in enumerate(prompts)]
        return list(run_now(tasks, spec.name, **request).rollouts.order_by("pk"))

    return play


def script(*events, **result):
    return "script " + json.dumps([*events, {"response": "5", **result}])


def test_a_command_agent_runs_any_prompt_task(play):
    rollouts = play("say 5", "say 6", "crash", "fail no quota", "fail Timeout after 5ms")
    outcomes = [(True, ""), (False, ""), (False, "agent"), (False, "agent"), (False, "timeout")]
    assert [(rollout.passed, rollout.error) for rollout in rollouts] == outcomes


def test_a_server_boots_once_for_a_whole_run(play, tmp_path):
    assert all(rollout.passed for rollout in play("say 5", "say 5", server=True, trials=3))
    assert len(started(tmp_path)) == 1
    assert not survivors(tmp_path)


def test_a_hung_server_times_out_one_task_and_its_stderr_is_kept(play, tmp_path):
    hung, after = play("hang", "say 5", server=True, options={"timeout_seconds": 4})
    assert (hung.error, after.passed) == ("timeout", True)
    assert hung.events.filter(kind="note", text__contains="waiting for the model").exists()
    assert not survivors(tmp_path)


def test_an_agent_that_answers_and_never_exits_is_scored_and_timed_out(play):
    (rollout,) = play("linger 5", options={"timeout_seconds": 3})
    assert (rollout.passed, rollout.error) == (True, "timeout")


def test_cost_is_unknown_unless_the_agent_reports_it_or_has_a_price(play):
    prompts = [
        "say 5",
        "crash",
        script(usage={"input_tokens": -1}),
        script(usage={"input_tokens": 1000}),
        script({"event": "message", "text": "hm", "usage": {"cost_usd": 0.5}}, usage={"cost_usd": 0.25}),
    ]
    rollouts = play(*prompts)
    assert [rollout.cost_known for rollout in rollouts] == [False, False, False, False, True]
    assert (rollouts[3].tokens, rollouts[4].cost) == (1000, 0.75)
    assert RoleUsage.objects.get(rollout=rollouts[4]).calls == 2


def test_reported_tokens_are_priced_by_the_saved_price(play):
    usage = {"input_tokens": 1_000_000, "output_tokens": 500_000}
    (rollout,) = play(script(usage=usage), config={"price": {"input": 1, "output": 4}})
    assert (rollout.cost, rollout.cost_known) == (3, True)


def test_events_become_the_transcript(play):
    action = {"event": "action", "name": "add", "arguments": {"a": 2}, "text": "5"}
    play(script({"event": "message", "text": "Adding\x00"}, action, usage={"cost_usd": 0}))
    assert list(Event.objects.order_by("pk").values_list("kind", "text"))[1:] == [
        ("assistant", "Adding␀"),
        ("tool_call", '{"a": 2}'),
        ("tool_result", "5"),
        ("assistant", "5"),
    ]


def test_an_agent_is_told_the_prompt_and_nothing_of_the_verifier(play):
    (rollout,) = play("inspect")
    assert json.loads(rollout.evidence.data["answer"])["task"] == {
        "id": "t0",
        "type": "prompt",
        "prompt": "inspect",
    }


def test_a_result_cannot_add_to_the_evidence(play):
    (rollout,) = play(script(cart={"item_count": 1}, answer="6", judgement={"passed": True}))
    assert rollout.passed
    assert not {"cart", "judgement"} & rollout.evidence.data.keys()


def test_a_result_with_odd_values_is_stored(play):
    deep = json.loads("[" * 600 + "]" * 600)
    (rollout,) = play(script(response=5, actions_taken=deep, duration_ms=float("nan"), note="\ud800"))
    assert (rollout.passed, rollout.error) == (True, "")


def test_a_missing_program_is_refused_before_the_run(play):
    with pytest.raises(BadInput, match="no-such-agent"):
        play("say 5", config={"command": ["no-such-agent"]})


def test_no_process_outlives_a_worker_that_is_killed(evalsite_cli, tmp_path, eventually):
    (tmp_path / "tasks.csv").write_text("prompt,expected\nstubborn,5\n")
    assert evalsite_cli("models", "add", "command/fake", "--", *COMMAND).returncode == 0
    with evalsite_cli.started("run", "tasks.csv", "-m", "command/fake", "-r", 1) as worker:
        eventually((tmp_path / "stuck").exists)
        assert len(survivors(tmp_path)) == 3
        worker.kill()
        eventually(lambda: not survivors(tmp_path))

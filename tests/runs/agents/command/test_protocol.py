"""Every test here runs a real child process."""

import asyncio
import json
from dataclasses import replace

import psutil
import pytest

from runs.agents.command import CommandModel
from runs.errors import FatalError, RolloutError
from tests.fakes.agent_setup import agent_spec, started, survivors

both_modes = pytest.mark.parametrize("server", [False, True], ids=["single", "server"])


def ask_each(spec, *prompts):
    """The response to each prompt in turn, or its error."""

    async def ask_all():
        model, replies = CommandModel(spec), []
        try:
            for number, prompt in enumerate(prompts):
                try:
                    async with asyncio.timeout(60):
                        replies.append((await model.ask({"id": f"t{number}", "prompt": prompt}))["response"])
                except RolloutError as error:
                    replies.append(error)
        finally:
            await model.aclose()
        return replies

    return asyncio.run(ask_all())


@pytest.mark.parametrize(("server", "processes"), [(False, 3), (True, 1)])
def test_a_server_boots_once_and_a_single_agent_once_a_task(tmp_path, server, processes):
    assert ask_each(agent_spec(tmp_path, server=server), "say a", "say é\n🙂", "say c") == ["a", "é\n🙂", "c"]
    assert len(started(tmp_path)) == processes
    assert not survivors(tmp_path)


@both_modes
@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("crash", "Process exited with code 1. stderr: out of memory"),
        ("silent", "No JSON result found"),
        ("wrong", "the id 'another', not 't1'"),
        ("flood", "over 32 MB"),
        ("flood {}", "over 100,000 lines of JSON"),
    ],
)
def test_a_fault_costs_its_own_task_alone(tmp_path, server, prompt, message):
    before, error, after = ask_each(agent_spec(tmp_path, server=server), "say a", prompt, "say b")
    assert (before, error.kind, after) == ("a", "agent", "b")
    assert message in str(error)
    assert len(started(tmp_path)) == (2 if server else 3)
    assert not survivors(tmp_path)


@both_modes
@pytest.mark.parametrize("word", ["noise", "twice", "quit", "litter"])
def test_what_an_agent_does_around_its_result_harms_no_task(tmp_path, server, word):
    assert ask_each(agent_spec(tmp_path, server=server), f"{word} a", "say b") == ["a", "b"]
    assert not survivors(tmp_path)


@both_modes
def test_a_large_prompt_and_a_large_answer_get_through(tmp_path, server):
    (response,) = ask_each(agent_spec(tmp_path, server=server), "big " + "x" * 1_000_000)
    assert len(response) == 5_000_000


@both_modes
def test_cancelling_ends_an_agent_that_ignores_sigterm_and_its_detached_children(tmp_path, server):
    async def cancel_then_ask():
        model = CommandModel(agent_spec(tmp_path, server=server))
        asking = asyncio.create_task(model.ask({"id": "a", "prompt": "stubborn"}))
        async with asyncio.timeout(60):
            while not (tmp_path / "stuck").exists():
                await asyncio.sleep(0.02)
        assert len(survivors(tmp_path)) == 3
        asking.cancel()
        await asyncio.wait([asking])
        assert not survivors(tmp_path)
        result = await model.ask({"id": "b", "prompt": "say next"})
        await model.aclose()
        return result

    assert asyncio.run(cancel_then_ask())["response"] == "next"


def test_an_agent_that_never_reads_its_task_does_not_block_the_worker(tmp_path):
    async def ask():
        model = CommandModel(replace(agent_spec(tmp_path), command=["sleep", "600"]))
        await asyncio.wait_for(model.ask({"id": "a", "prompt": "x" * 1_000_000}), 0.3)

    with pytest.raises(TimeoutError):
        asyncio.run(ask())


def test_a_server_that_dies_while_booting_is_not_started_for_ever(tmp_path):
    spec = replace(agent_spec(tmp_path, server=True), command=["sh", "-c", "echo $$ >> pids; exit 7"])
    assert ["code 7" in str(error) for error in ask_each(spec, "a", "b")] == [True, True]
    assert len(started(tmp_path)) == 2


def test_an_agent_gets_only_the_variables_that_were_named(tmp_path, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "DATABASE_URL", "REGION", "SHOP_NAME"):
        monkeypatch.setenv(name, "value")
    (response,) = ask_each(agent_spec(tmp_path, env="REGION, SHOP_*"), "inspect")
    env = json.loads(response)["env"]
    assert {"PATH", "REGION", "SHOP_NAME"} <= env.keys()
    assert not {"ANTHROPIC_API_KEY", "DATABASE_URL"} & env.keys()


def test_a_key_that_the_agent_prints_is_kept_out_of_its_output(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "not-a-real-key-123")
    error, response = ask_each(agent_spec(tmp_path, env=["SHOP_API_KEY"]), "crash", "inspect")
    assert "out of [redacted]" in str(error)
    assert json.loads(response)["env"]["SHOP_API_KEY"] == "[redacted]"


def test_a_missing_program_is_fatal_and_named(tmp_path):
    (error,) = ask_each(replace(agent_spec(tmp_path), command=["./absent"]), "say a")
    assert isinstance(error, FatalError)
    assert "./absent" in str(error)


@both_modes
def test_tasks_leave_no_descriptor_open(tmp_path, server):
    before = psutil.Process().num_fds()
    ask_each(agent_spec(tmp_path, server=server), "say a", "crash", "wrong", "say b")
    assert psutil.Process().num_fds() <= before

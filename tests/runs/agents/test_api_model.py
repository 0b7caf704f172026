import json
import subprocess
import sys
from dataclasses import replace

import pytest

from runs.agents.naming import resolve
from runs.errors import RolloutError
from tests.fakes.provider import Call, Fail, Raw, Say, Tokens
from tests.fakes.provider_calls import LOOK_UP, PROTOCOLS, talk

every_protocol = pytest.mark.parametrize("model", PROTOCOLS)
SOAP = Call("look_up", {"product": "soap"})


@pytest.mark.parametrize(
    ("model", "protocol"),
    [("claude-haiku-4-5", "messages"), ("gpt-5.4", "responses")]
    + [(f"{name}/a/b:c", "chat") for name in ("google", "openrouter", "prime", "ollama")],
)
def test_each_provider_gets_the_prompt_unchanged_over_its_protocol(provider, model, protocol):
    (reply,) = talk(model, "  What is 2 + 3?\r\n é")
    (request,) = provider.requests
    assert (request.protocol, request.prompt, request.system) == (protocol, "  What is 2 + 3?\r\n é", "")
    assert request.model == model.split("/", 1)[-1]
    assert (reply.text, reply.stop) == ("5", "done")


@every_protocol
def test_parallel_tool_calls_and_thinking_are_replayed_as_the_api_demands(provider, model):
    provider.script(Say("Looking.", [SOAP, SOAP], thinking="Two prices."), Say(" \n", [SOAP]), "$12")
    first, _, last = talk(model, tools=[LOOK_UP])
    assert [json.loads(call.arguments) for call in first.tool_calls] == [{"product": "soap"}] * 2
    assert (first.text, first.reasoning, last.text) == ("Looking.", "Two prices.", "$12")
    assert (provider.requests[-1].turn, provider.requests[-1].results) == (3, ["$4"] * 3)


@every_protocol
@pytest.mark.parametrize("arguments", ['{"product": "so', "", "[1]"])
def test_a_tool_call_that_was_cut_off_is_not_done_and_the_conversation_goes_on(provider, model, arguments):
    provider.script(Say(None, [Call("look_up", arguments)], stop="length"), "sorry")
    cut, last = talk(model, tools=[LOOK_UP])
    assert (cut.stop, len(cut.tool_calls), last.text) == ("length", 1, "sorry")


@every_protocol
@pytest.mark.parametrize(("text", "stop"), [(None, "length"), ("", "length"), ("I cannot.", "refusal")])
def test_the_reason_for_stopping_is_kept(provider, model, text, stop):
    provider.script(Say(text, stop=stop))
    (reply,) = talk(model)
    assert (reply.text, reply.stop) == (text or "", stop)


@every_protocol
def test_filling_the_context_is_a_result_but_a_prompt_that_never_fits_is_an_error(provider, model):
    overflow = Fail(400, "prompt is too long: 201000 tokens > 200000 maximum")
    provider.script(SOAP, overflow, overflow)
    assert talk(model, tools=[LOOK_UP])[-1].stop == "context"
    with pytest.raises(RolloutError, match="too long"):
        talk(model)


@every_protocol
def test_nul_and_lone_surrogates_do_not_break_the_next_request(provider, model):
    provider.script(Say("a\x00\ud800", [SOAP]), "b\udfff")
    replies = talk(model, tools=[LOOK_UP], result="page \ud83d")
    assert [reply.text for reply in replies] == ["a\x00\ud800", "b\udfff"]


@every_protocol
def test_cached_tokens_are_counted_and_priced_apart(provider, model):
    provider.script(Say("5", usage=Tokens(input=86, cache_read=17_817, cache_write=100, output=40)))
    price = {"input": 2, "cache_read": 0.5, "cache_write": 3, "output": 8}
    usage = talk(replace(resolve(model), price=price))[0].usage
    assert (usage.input, usage.cache_read, usage.cache_write, usage.output) == (86, 17_817, 100, 40)
    assert usage.cost == pytest.approx((172 + 8908.5 + 300 + 320) / 1e6)
    assert (usage.calls, usage.unpriced) == (1, 0)


@every_protocol
@pytest.mark.parametrize("tokens", [None, Tokens(0, 0), Tokens(-5, 1), Tokens(10**30, 1), Tokens(1.5, 1)])
def test_missing_or_senseless_usage_leaves_the_cost_unknown(provider, model, tokens):
    provider.script(Say("5", usage=tokens))
    usage = talk(model)[0].usage
    assert (usage.calls, usage.unpriced, usage.tokens) == (1, 1, 0)


@every_protocol
def test_a_saved_system_prompt_follows_the_tasks_own(provider, model):
    talk(replace(resolve(model), system_prompt="Be terse.", params={"temperature": 0}), system="Shop.")
    assert provider.requests[0].system == "Shop.\n\nBe terse."
    assert provider.requests[0].body["temperature"] == 0


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (PROTOCOLS[0], {"max_tokens": 99, "output_config": {"effort": "low"}}),
        (PROTOCOLS[1], {"max_output_tokens": 99, "reasoning": {"effort": "low"}}),
        (PROTOCOLS[2], {"max_tokens": 99, "reasoning_effort": "low"}),
    ],
)
def test_max_tokens_and_reasoning_effort_are_worded_for_each_protocol(provider, model, expected):
    talk(replace(resolve(model), params={"max_tokens": 99, "reasoning_effort": "low"}))
    assert {name: provider.requests[0].body[name] for name in expected} == expected


def test_a_response_that_used_every_token_is_cut_off_whatever_its_status(provider):
    provider.script(Say("Once upon a", usage=Tokens(output=3)))
    assert talk(replace(resolve(PROTOCOLS[1]), params={"max_tokens": 3}))[0].stop == "length"


def test_a_thinking_budget_leaves_room_for_the_answer(provider):
    talk(replace(resolve(PROTOCOLS[0]), params={"thinking": {"type": "enabled", "budget_tokens": 32_000}}))
    assert provider.requests[0].body["max_tokens"] == 48_000


def test_anthropic_is_asked_to_cache_only_what_will_be_sent_again(provider):
    talk(PROTOCOLS[0], system="Shop.", tools=[LOOK_UP])
    talk(PROTOCOLS[0])
    with_tools, single = (request.body for request in provider.requests)
    assert with_tools["cache_control"] == with_tools["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert "cache_control" not in json.dumps(single)


def test_geminis_signatures_are_sent_back_and_its_thinking_is_billed(provider):
    signed = {"google": {"thought_signature": "abc"}}
    call = {"id": "", "function": {"name": "look_up", "arguments": {"product": "soap"}}}
    message = {"tool_calls": [call | {"extra_content": signed}, call]}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    provider.script(Raw({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}))
    first, _ = talk(PROTOCOLS[2], tools=[LOOK_UP])
    assert first.usage.output == 105
    assert first.tool_calls[0].arguments == '{"product": "soap"}'
    assert provider.requests[1].body["messages"][1]["tool_calls"][0]["extra_content"] == signed


def test_the_openai_sdk_stays_whole_after_its_quick_import(provider):
    program = """
import sys
from runs.agents.openai_sdk import openai
assert "openai.types.responses.response" not in sys.modules
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as threads:
    assert all(threads.map(lambda name: getattr(openai.types, name), ["Model", "Batch", "Image", "chat"]))
assert not hasattr(openai.types, "Absent")
print(openai.OpenAI().responses.create(model="m", input="2 + 3").output_text)
from openai.types import Batch
assert openai.types.responses.Response
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert done.stdout == "5\n", done.stderr

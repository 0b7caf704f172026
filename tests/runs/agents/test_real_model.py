"""The three protocols against a real model. Start `scripts/ollama-smollm2 FOLDER`, then:

EVALSITE_TEST_OLLAMA=http://127.0.0.1:11434 pytest -m long tests/runs/agents/test_real_model.py
"""

import json
import os
from dataclasses import replace

import pytest

from runs.agents.protocol import ModelSpec
from runs.errors import FatalError
from tests.fakes.provider_calls import LOOK_UP, ask, talk

SERVER = os.environ.get("EVALSITE_TEST_OLLAMA", "")
pytestmark = [pytest.mark.long, pytest.mark.skipif(not SERVER, reason="EVALSITE_TEST_OLLAMA is not set")]


@pytest.fixture(params=[("compatible", "/v1"), ("openai", "/v1"), ("anthropic", "")], ids=lambda p: p[0])
def model(request):
    provider, path = request.param
    params = {"temperature": 0, "max_tokens": 40}
    return ModelSpec("small", provider, "smollm2-360m", SERVER + path, params=params)


def test_a_tool_is_called_and_its_result_reaches_the_next_turn(model):
    # A model this small needs an example.
    example = '<tool_call>{"name": "look_up", "arguments": {"product": "milk"}}</tool_call>'
    prompt = f"For milk you reply {example}\nNow reply for soap."
    first, second = talk(model, prompt, tools=[LOOK_UP], result="Soap costs $4.", turns=2)
    assert (first.tool_calls[0].name, json.loads(first.tool_calls[0].arguments)) == (
        "look_up",
        {"product": "soap"},
    )
    assert second.usage.input + second.usage.cache_read > first.usage.input + first.usage.cache_read > 0
    assert (first.usage.unpriced, second.usage.output > 0) == (1, True)


def test_a_reply_that_is_cut_off_is_not_done(model):
    (reply,) = talk(replace(model, params={"temperature": 0, "max_tokens": 3}), "Tell me a long story.")
    assert (reply.stop, reply.usage.output) == ("length", 3)


def test_json_is_extracted(model):
    schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    answer = ask(model, schema, 'For Rome you reply {"city": "Rome"}\nNow reply for Paris.')
    assert answer.data == {"city": "Paris"}


def test_an_unknown_model_is_fatal(model):
    with pytest.raises(FatalError, match="has no model 'missing'"):
        talk(replace(model, model_id="missing"))

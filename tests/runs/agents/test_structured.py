import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.agents import structured
from tests.fakes.provider import Fail, Say
from tests.fakes.provider_calls import PROTOCOLS, ask

every_protocol = pytest.mark.parametrize("model", PROTOCOLS)


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


TEXT = {"type": "string"}
ELEMENT = record(
    elementId={"type": "string", "pattern": r"^\d+-\d+$"},
    method={"type": "string", "enum": ["click", "fill"]},
    arguments={"type": "array", "items": TEXT},
)
ACT = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | record(
    action={"anyOf": [ELEMENT, {"type": "null"}]}, twoStep={"type": "boolean"}
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.sampled_from(["object", "array"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["type", "properties", "items", "anyOf", "$ref", "required"]), inner
        )
    ),
    max_leaves=12,
)


@every_protocol
@pytest.mark.parametrize(
    ("schema", "data"),
    [
        (ACT, {"action": None, "twoStep": False}),
        (record(score={"type": "integer", "minimum": 0}), {"score": 3}),
        ({"type": "object", "properties": {"optional": TEXT}}, {}),
        (
            record(item={"$ref": "#/$defs/Item"}) | {"$defs": {"Item": record(name=TEXT)}},
            {"item": {"name": "a"}},
        ),
    ],
)
def test_a_schema_is_enforced_by_the_provider_in_one_call(provider, model, schema, data):
    provider.script(data)
    answer = ask(model, schema, images=[b"\xff\xd8"])
    (request,) = provider.requests
    assert request.schema["properties"].keys() == schema["properties"].keys()
    assert (answer.data, answer.usage.calls, request.images) == (data, 1, 1)


def test_openai_is_held_strictly_to_a_schema_that_allows_it(provider):
    ask(PROTOCOLS[1], ACT)
    assert provider.requests[0].body["text"]["format"]["strict"] is True


@every_protocol
@pytest.mark.parametrize("reply", [{"value": ["a"]}, ["a"]])
def test_a_list_can_be_asked_for(provider, model, reply):
    provider.script(reply)
    assert ask(model, {"type": "array", "items": TEXT}).data == ["a"]
    assert provider.requests[0].schema["required"] == ["value"]


@every_protocol
@pytest.mark.parametrize("prices", [{"type": "object"}, {"type": "object", "additionalProperties": TEXT}, {}])
def test_a_free_form_object_is_not_forced_to_be_empty(provider, model, prices):
    provider.script({"prices": {"soap": "4"}})
    assert ask(model, record(prices=prices)).data == {"prices": {"soap": "4"}}
    (request,) = provider.requests
    assert (
        request.schema["properties"]["prices"] == prices if request.schema else '"prices"' in request.system
    )


@every_protocol
def test_a_schema_that_the_server_refuses_is_spelled_out_instead(provider, model):
    provider.script(Fail(400, "This response_format type is unavailable."), {"title": "Soap"})
    assert ask(model, record(title=TEXT)).data == {"title": "Soap"}
    assert (provider.requests[1].schema, '"title"' in provider.requests[1].system) == (None, True)


@every_protocol
@pytest.mark.parametrize("reply", [Say("It is soap."), Say('{"a": {"b": 1}, "c', stop="length"), Say(None)])
def test_a_reply_without_json_is_still_paid_for(provider, model, reply):
    provider.script(reply)
    answer = ask(model, record(title=TEXT))
    assert answer.data is None
    assert answer.usage.cost > 0


@settings(derandomize=True, deadline=None)
@given(
    st.dictionaries(st.text(max_size=5), JSON), st.sampled_from(["%s", "```json\n%s\n```", "Here: %s Done."])
)
def test_json_is_found_inside_a_fence_or_a_sentence(data, wording):
    assert structured.read_json(wording % json.dumps(data), {"type": "object"}) == data


@pytest.mark.parametrize(
    ("text", "data"), [("[" * 100_000, None), ("9" * 5000, None), ('{"a": NaN}', {"a": None})]
)
def test_json_that_cannot_be_held_is_no_answer(text, data):
    assert structured.read_json(text, {"type": "object"}) == data


@settings(derandomize=True, deadline=None)
@given(JSON, st.booleans())
def test_closing_any_schema_leaves_the_original_alone_and_is_stable(inner, strict):
    schema = record(inner=inner)
    before = json.dumps(schema)
    closed = structured.closed(schema, strict=strict)
    assert json.dumps(schema) == before
    assert closed is None or structured.closed(closed, strict=strict) == closed

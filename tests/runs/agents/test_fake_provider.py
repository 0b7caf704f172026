"""The other tests lean on the fake to refuse what the real APIs refuse."""

import httpx2
import pytest

from tests.fakes.provider import FakeProvider

USER = {"role": "user", "content": "hello"}
CALL = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
USE = {"type": "tool_use", "id": "1", "name": "f", "input": {}}
FORGED = {"type": "thinking", "thinking": "Hm.", "signature": "forged"}


@pytest.mark.parametrize(
    ("path", "history", "reason"),
    [
        ("chat/completions", [{"role": "assistant", "tool_calls": [CALL]}, USER], "must be followed"),
        ("chat/completions", [{"role": "tool", "tool_call_id": "1", "content": ""}], "must answer"),
        ("chat/completions", [{"role": "assistant", "content": None}], "must be a string"),
        ("responses", [{"type": "function_call", "call_id": "1"}], "No tool output"),
        ("responses", [{"type": "function_call", "id": "fc_after_rs", "call_id": "1"}], "'reasoning' item"),
        ("messages", [{"role": "assistant", "content": [USE]}, USER], "without tool_result"),
        ("messages", [{"role": "assistant", "content": " "}], "non-empty"),
        ("messages", [{"role": "assistant", "content": [FORGED]}], "signature"),
    ],
)
def test_a_malformed_conversation_is_refused(path, history, reason):
    turns = [USER, *history]
    body = {"input": turns} if path == "responses" else {"messages": turns, "max_tokens": 9}
    with FakeProvider() as provider:
        response = httpx2.post(f"{provider.base_url}/{path}", json={"model": "m", **body})
    assert (response.status_code, reason in response.text) == (400, True)

import logging
import os
import string
import traceback
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalsite.keys import load_keys
from runs.agents.keys import key_of, without_key
from runs.agents.naming import resolve
from runs.agents.protocol import ModelSpec
from runs.errors import FatalError, RolloutError
from tasks_app.errors import BadInput
from tests.fakes.provider import Fail, FakeProvider, Raw
from tests.fakes.provider_calls import PROTOCOLS, talk
from tests.fakes.provider_fixtures import KEY


@pytest.mark.parametrize("model", PROTOCOLS)
@pytest.mark.parametrize(
    "echo",
    [
        Fail(401, f"Incorrect API key provided: {KEY}."),
        Fail(401, f"Incorrect API key provided: {KEY[:3]}********{KEY[-4:]}."),
        Fail(500, f"{'x ' * 245}{KEY}"),
        Raw(f"<p>Bearer {KEY[:20]}…</p>".encode(), 200, "text/html"),
        Raw({"headers": {"authorization": KEY}}, 400),
    ],
)
def test_an_echoed_key_is_in_no_error_wait_or_log(provider, caplog, monkeypatch, model, echo):
    monkeypatch.setenv("EVALSITE_RETRY_SECONDS", "0.001")
    caplog.set_level(logging.DEBUG)
    provider.respond = lambda request: echo
    waits = []
    with pytest.raises(RolloutError) as caught:
        talk(model, waits=waits)
    shown = "".join(traceback.format_exception(caught.value)) + repr(waits) + caplog.text
    assert "[key]" in shown
    assert KEY[:7] not in shown
    assert KEY[-4:] not in shown


def test_a_key_in_a_reply_is_hidden_but_a_placeholder_is_an_ordinary_word(provider, monkeypatch):
    provider.script(f"You sent {KEY}", "I run on ollama")
    assert talk("prime/m")[0].text == "You sent [key]"
    monkeypatch.setenv("PRIME_API_KEY", "ollama")
    assert talk("prime/m")[0].text == "I run on ollama"


@settings(derandomize=True, deadline=None)
@given(st.text(string.ascii_uppercase + string.digits + "-_", min_size=20), st.data())
def test_no_telling_part_of_a_key_survives(key, data):
    start = data.draw(st.integers(0, len(key) - 6))
    part = key[start : data.draw(st.integers(start + 6, len(key)))]
    assert (
        without_key(f"bad key: ({part}) try again", key).replace("([key])", "[key]")
        == "bad key: [key] try again"
    )


@pytest.mark.parametrize("kind", ["compatible", "openai", "anthropic"])
@pytest.mark.parametrize("key_var", ["", "MY_KEY"])
def test_another_url_gets_only_the_key_that_was_named_for_it(provider, monkeypatch, kind, key_var):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "private")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway: private\nauthorization: Bearer private")
    monkeypatch.setenv("MY_KEY", "mine")
    with FakeProvider() as other:
        talk(ModelSpec("saved", kind, "m", other.url if kind == "anthropic" else other.base_url, key_var))
    headers = other.requests[0].headers
    assert headers.get("authorization") == ("Bearer mine" if key_var else None)
    assert "private" not in str(headers)
    assert KEY not in str(headers)


def test_each_provider_gets_its_own_key(provider, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "googles")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    for model in ("google/m", "ollama/m", "openai/m"):
        talk(model)
    sent = [(r.headers.get("authorization"), r.headers.get("openai-organization")) for r in provider.requests]
    assert sent == [("Bearer googles", None), (None, None), (f"Bearer {KEY}", "org-1")]


@pytest.mark.parametrize("model", PROTOCOLS)
def test_a_redirect_is_not_followed(provider, model):
    with FakeProvider() as other:
        provider.script(Fail(307, headers={"Location": f"{other.base_url}/messages"}))
        with pytest.raises(FatalError, match="redirects"):
            talk(model)
    assert other.counts["requests"] == 0


def test_a_worker_that_lacks_the_key_stops_the_run_and_names_the_variable(provider):
    with pytest.raises(FatalError, match="NOT_ON_THIS_WORKER"):
        talk(replace(resolve("prime/m"), key_var="NOT_ON_THIS_WORKER"))


@pytest.mark.parametrize(("name", "works"), [("MYK", False), ("AWS_MY_KEY", False), ("MY_KEY", True)])
def test_an_env_file_is_advised_only_for_a_name_that_it_gives(db, tmp_path, monkeypatch, name, works):
    monkeypatch.setattr(os, "environ", {})
    with pytest.raises(BadInput, match=f"Set {name} in the environment") as caught:
        key_of(resolve("compatible/x", base_url="http://127.0.0.1:1/v1", key_var=name))
    (tmp_path / ".env").write_text(f"{name}=abc")
    load_keys(tmp_path / ".env")
    assert ("or in .env" in str(caught.value), name in os.environ) == (works, works)

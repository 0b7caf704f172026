import pytest

from runs.agents import naming
from runs.models import ModelConfig
from tasks_app.errors import BadInput
from tests.fakes.provider import Fail

pytestmark = pytest.mark.django_db
URL = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize(
    ("name", "shown", "key_var"),
    [
        ("claude-haiku-4-5", "anthropic/claude-haiku-4-5", "ANTHROPIC_API_KEY"),
        ("gpt-5.4", "openai/gpt-5.4", "OPENAI_API_KEY"),
        ("gemini-2.5-pro", "google/gemini-2.5-pro", "GOOGLE_API_KEY"),
        ("openrouter/openai/gpt-5.4", "openrouter/openai/gpt-5.4", "OPENROUTER_API_KEY"),
        ("ollama/qwen3:8b", "ollama/qwen3:8b", ""),
        ("baseline/noop", "baseline/noop", ""),
    ],
)
def test_a_name_finds_its_provider_and_takes_neither_the_runs_url_nor_its_key(name, shown, key_var):
    spec = naming.resolve(name, base_url=URL, key_var="MY_KEY")
    assert (spec.name, spec.key_var, spec.base_url) == (shown, key_var, "")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("nonsense", {}, "no model 'nonsense'"),
        ("baseline/nop", {}, "Did you mean baseline/noop"),
        ("command/missing", {}, "no model"),
        ("a\x00b", {}, "no model"),
        ("openai/", {}, "model id"),
        ("openai/a b", {}, "model id"),
        ("compatible/m", {}, "-b URL"),
        ("compatible/m", {"base_url": "localhost:8000"}, "base URL"),
        ("compatible/m", {"base_url": "http://me:hunter2@localhost/v1"}, "no password"),
        ("compatible/m", {"base_url": "http://localhost:port/v1"}, "base URL"),
        ("compatible/m", {"base_url": URL, "key_var": "gsk_hunter2AbC"}, "name of the variable"),
    ],
)
def test_a_bad_name_gets_one_message_that_repeats_no_secret(name, options, message):
    with pytest.raises(BadInput, match=message) as caught:
        naming.resolve(name, **options)
    assert "hunter2" not in str(caught.value)


def test_a_saved_model_at_another_url_has_neither_the_providers_key_nor_its_price():
    ModelConfig.objects.create(name="local", provider="openai", model_id="gpt-5.4", base_url=URL)
    ModelConfig.objects.create(name="hosted", provider="openai", model_id="gpt-5.4")
    local, hosted = naming.resolve("local"), naming.resolve("hosted")
    assert (local.key_var, local.price) == ("", None)
    assert (hosted.key_var, hosted.price) == ("OPENAI_API_KEY", naming.resolve("gpt-5.4").price)


def test_a_row_that_got_past_the_checks_still_cannot_pose_as_another_model():
    ModelConfig.objects.create(name="genius", provider="baseline", model_id="reference")
    ModelConfig.objects.create(name="openai/gpt-5.4", provider="ollama", model_id="tiny")
    with pytest.raises(BadInput, match="always shown as a baseline"):
        naming.resolve("genius")
    assert naming.resolve("openai/gpt-5.4").provider == "openai"


@pytest.mark.parametrize("key", ["", "  ", "sk-“smart”"])
def test_a_missing_or_mangled_key_is_reported_by_its_variable(monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(BadInput, match="OPENAI_API_KEY"):
        naming.require_key(naming.resolve("gpt-5.4"))


def test_the_launcher_is_told_which_keys_are_set(monkeypatch):
    monkeypatch.setenv("MY_KEY", "x")
    ModelConfig.objects.create(
        name="mine", provider="compatible", model_id="m", base_url=URL, key_var="MY_KEY"
    )
    ready = {choice.name for choice in naming.choices() if choice.has_key}
    assert ready == {"mine", *naming.BASELINES}
    assert {"MY_KEY", "OPENAI_API_KEY"} <= set(naming.key_variables())


def test_every_suggested_model_has_a_price():
    assert [name for name in naming.SUGGESTED if not naming.resolve(name).price] == []


def test_checking_a_connection_makes_one_call_and_never_waits(provider):
    spec = naming.resolve("prime/m")
    assert naming.check_connection(spec).startswith("prime/m answered")
    provider.script(Fail(503, "Down for repairs."))
    with pytest.raises(BadInput, match="Down for repairs"):
        naming.check_connection(spec)
    assert len(provider.requests) == 2

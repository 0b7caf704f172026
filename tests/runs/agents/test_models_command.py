import json
import os
import sys
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from runs.agents.naming import resolve
from runs.models import ModelConfig

pytestmark = pytest.mark.django_db
URL = "http://127.0.0.1:1/v1"


def models(*arguments):
    call_command("models", *map(str, arguments), stdout=(printed := StringIO()))
    return printed.getvalue()


def test_a_model_is_saved_listed_and_removed(tmp_path):
    (prompt := tmp_path / "prompt.txt").write_bytes("\ufeffBe terse.\r\nVery.\r\n".encode())
    params = ["--param", "temperature=0", "reasoning_effort=low", "--param", 'stop=["a=b"]']
    models("add", "terse", "gpt-5.4", "--system-prompt", prompt, *params, "--price", "input=1", "output=2")

    spec = resolve("terse")
    assert (spec.name, spec.provider, spec.system_prompt) == ("terse", "openai", "Be terse.\nVery.")
    assert spec.params == {"temperature": 0, "reasoning_effort": "low", "stop": ["a=b"]}
    assert spec.price == {"input": 1, "output": 2}
    assert models().splitlines()[1].split() == ["terse", "OPENAI_API_KEY", "(not", "set)", "openai/gpt-5.4"]
    assert json.loads(models("list", "--json"))[0]["runs"] == "openai/gpt-5.4"

    models("remove", "terse")
    assert not ModelConfig.objects.exists()


def test_a_name_is_overwritten_only_when_asked():
    models("add", "mine", "ollama/a")
    with pytest.raises(CommandError, match="--replace"):
        models("add", "mine", "ollama/b")
    models("add", "mine", "ollama/c", "--replace")
    assert ModelConfig.objects.get().model_id == "c"


def test_a_copy_keeps_the_key_only_at_the_same_url():
    models("add", "first", "compatible/m", "-b", URL, "-k", "MY_KEY", "--param", "seed=1")
    models("add", "warmer", "first", "--param", "temperature=1")
    models("add", "moved", "first", "-b", "http://127.0.0.1:2/v1")
    assert (resolve("warmer").key_var, resolve("warmer").params) == ("MY_KEY", {"seed": 1, "temperature": 1})
    assert (resolve("moved").key_var, resolve("first").params) == ("", {"seed": 1})


@pytest.mark.parametrize(
    "program", [[f"{sys.executable} 'my agent.py' -v"], ["--", sys.executable, "my agent.py", "-v"]]
)
def test_a_program_is_registered_with_its_folder(tmp_path, monkeypatch, program):
    monkeypatch.chdir(tmp_path)
    models("add", "command/mine", *program)
    spec = resolve("command/mine")
    assert (spec.command, spec.params["cwd"]) == ([sys.executable, "my agent.py", "-v"], str(tmp_path))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "genius", "baseline/reference"], "always shown as a baseline"),
        (["add", "baseline/noop", "gpt-5.4"], "cannot name"),
        (["add", "openai/gpt-5.4", "ollama/tiny"], "cannot name"),
        (["add", "GPT-5.4", "ollama/tiny"], "would pass for"),
        (["add", "mine", "nonsense"], "no model"),
        (["add", "mine", "compatible/m"], "-b URL"),
        (["add", "mine", "ollama/m", "--param", "temperature"], "KEY=VALUE"),
        (["add", "mine", "ollama/m", "--param", "thinking={type: adaptive}"], "thinking: .* like JSON"),
        (["add", "mine", "ollama/m", "--param", "model=other"], "cannot be set"),
        (["add", "mine", "ollama/m", "--price", "input=1"], "output"),
        (["add", "mine", "ollama/m", "--system-prompt", "missing.txt"], "missing.txt"),
        (["add", "mine", "ollama/m", "--system-prompt", sys.executable], "not UTF-8"),
        (["add", "mine", "ollama/m", "--system-prompt", os.devnull], "is empty"),
        (["add", "command/mine", "no-such-program"], "no program"),
        (["add", "command/mine", "'unclosed"], "command line"),
        (["add", "command/mine", sys.executable, "--param", "colour=red"], "colour"),
        (["remove", "mine"], "no saved model"),
        (["check", "gpt-5.4"], "OPENAI_API_KEY"),
    ],
)
def test_bad_input_gets_one_message_and_stores_nothing(arguments, message):
    with pytest.raises(CommandError, match=message) as caught:
        models(*arguments)
    assert (caught.value.returncode, ModelConfig.objects.count()) == (2, 0)

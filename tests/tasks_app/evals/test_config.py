import json
import re
import shutil

import pytest
from django.conf import settings
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from tasks_app.errors import BadInput
from tasks_app.evals.config import FILE_NAME, load_config


def load(folder, content):
    (folder / FILE_NAME).write_text(content if isinstance(content, str) else json.dumps(content))
    return load_config(folder)


def test_a_folder_need_not_have_one(tmp_path):
    assert load_config(tmp_path) is None


names = st.text("abc/_", min_size=1, max_size=4)


@examples(derandomize=True, deadline=None, max_examples=30)
@given(st.dictionaries(names, st.lists(names, min_size=1, max_size=3, unique=True), max_size=4))
def test_both_shapes_say_the_same(tmp_path_factory, categories):
    folder = tmp_path_factory.mktemp("config")
    tasks = [{"name": name, "categories": [key]} for key, listed in categories.items() for name in listed]
    assert load(folder, {"categories": categories}).categories == categories
    assert load(folder, {"tasks": tasks}).categories == categories


def test_defaults_are_read_in_stagehands_form_and_at_the_top(tmp_path):
    config = load(
        tmp_path, {"defaults": {"env": "local", "model": "openai/a", "trials": 3, "concurrency": 10}}
    )
    assert (config.models, config.trials, config.concurrency) == (["openai/a"], 3, 10)
    config = load(tmp_path, {"models": ["a", "b"], "trials": 2})
    assert (config.models, config.trials, config.concurrency) == (["a", "b"], 2, None)


def test_a_name_may_be_a_file_beside_the_config(tmp_path):
    (tmp_path / "evals" / "shop").mkdir(parents=True)
    shutil.copy(settings.FIXTURES / "primitives" / "starter.py", tmp_path / "evals" / "shop" / "price.py")
    config = load(tmp_path, {"categories": {"smoke": ["shop/price", "pick_radio"], "one": ["price/team"]}})
    assert list(config.eval_files) == ["shop/price"]
    assert {task.name: task.categories for task in config.read("shop/price")} == {
        "price/team": ("pricing", "smoke", "one"),
        "price/business": ("pricing", "smoke"),
    }


def test_stagehands_own_files_load(samples, tmp_path):
    config = load(tmp_path, (samples / "stagehand" / "evals.config.json").read_text())
    # It has 147 entries, and lists one name twice.
    assert len({name for listed in config.categories.values() for name in listed}) == 146
    assert (config.models, config.trials, config.concurrency) == ([], 3, 10)
    assert load(tmp_path, (samples / "stagehand" / "evals.config.no-tasks.json").read_text()).categories == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"tasks": [,]}', "line 2: it is not JSON"),
        ("[]", "must be an object"),
        ('{"categores": {}}', "has none of"),
        ('{"categories": {"a": ["x"], "a": ["y"]}}', "'a' appears twice"),
        ('{"categories": {"a": "x"}}', "categories.a: Input should be a valid list"),
        ('{"tasks": [{"categories": []}]}', "tasks.0.name: Field required"),
        ('{"tasks": [{"name": "x", "category": ["a"]}]}', "tasks.0.categories: Field required"),
        ('{"categories": {"a": ["x\\u0000"]}}', "holds a control character"),
        ('{"defaults": {"trials": 0}}', "defaults.trials"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_faulty_config_gets_one_message(tmp_path, content, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        load(tmp_path, content)

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tasks_app.app_eval import bundled_tasks
from tasks_app.app_eval.reader import read_folder, read_task
from tasks_app.errors import BadInput
from verifiers.app_eval.criteria import CODING, RESEARCH

TASK = {"id": "a-1", "prompt": "Explain."}


def test_the_bundled_tasks_are_ten_of_each_type_and_complete():
    tasks = bundled_tasks()
    assert [task.name for task in tasks] == [
        f"{p}-{n:03}" for p in ("research", "code") for n in range(1, 11)
    ]
    for task in tasks:
        table = CODING if task.verifier["type"] == "coding" else RESEARCH
        assert len(task.categories) == 3
        assert len(task.verifier["keywords"]) >= 5
        assert all(table[criterion["name"]] for criterion in task.verifier["criteria"])
        assert sum(criterion["weight"] for criterion in task.verifier["criteria"]) == pytest.approx(1)


def test_elizas_files_load_unchanged(samples):
    tasks = {task.name: task for task in read_folder(samples / "app-eval")}
    assert len(tasks) == 20
    assert tasks["research-001"].categories == ("research", "easy")
    assert tasks["code-001"].categories == ("coding", "cli", "intermediate")


def test_null_is_the_same_as_absent():
    criterion = {"name": "depth", "weight": "0.5", "description": None}
    task = read_task({**TASK, "context": None, "evaluation": {"criteria": [criterion]}})
    assert task.verifier["criteria"] == [{"name": "depth", "weight": 0.5, "description": ""}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_one_file_is_enough_and_gives_its_tasks_their_type(tmp_path, encoding):
    task = {"id": 7, "prompt": "Écris.", "expected_keywords": None}
    (tmp_path / "coding-tasks.json").write_text(json.dumps([task], ensure_ascii=False), encoding)
    (spec,) = read_folder(tmp_path)
    assert (spec.name, spec.prompt, spec.verifier["type"]) == ("7", "Écris.", "coding")


@pytest.mark.parametrize(
    "task_id", ["../up", "a/b", "a\\b", ".hidden", "", "a\n", "Summary", "evaluation", "x" * 101]
)
def test_an_id_that_cannot_name_a_file_is_refused(task_id):
    with pytest.raises(BadInput, match="cannot name a results file"):
        read_task({**TASK, "id": task_id})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[{", "not valid JSON.*line 1"),
        ("[" * 100_000, "not valid JSON"),
        ("{}", "JSON array"),
        ("[]", "no tasks"),
        ([TASK, 3], "task 2: it is not a JSON object"),
        ([TASK, {**TASK, "id": "A-1"}], "task 2: the id 'A-1' is used twice"),
        ([{"id": "a"}], "task 1: prompt"),
        ([{**TASK, "max_score": 0}], "max_score"),
        ([{**TASK, "max_score": float("nan")}], "max_score"),
        ([{**TASK, "expected_keywords": "a, b"}], "expected_keywords"),
        ([{**TASK, "evaluation": {"criteria": [{"name": "depth", "weight": -1}]}}], "criteria.0.weight"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "research-tasks.json").write_text(
        content if isinstance(content, str) else json.dumps(content)
    )
    with pytest.raises(BadInput, match=message):
        read_folder(tmp_path)


FIELDS = st.sampled_from(
    ["type", "expected_keywords", "max_score", "context", "evaluation", "criteria", "scoring"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(FIELDS, inner, max_size=2),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(FIELDS, VALUES, max_size=2))
def test_any_json_is_a_task_or_bad_input(fields):
    with suppress(BadInput):
        assert read_task(TASK | fields).prompt == "Explain."

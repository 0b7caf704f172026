"""Responses that elizaOS's own evaluator has scored."""

import json

import pytest

from runs.app_eval.evaluation import score_result
from runs.app_eval.gaming import gaming_scores
from tasks_app.app_eval.reader import read_folder, read_task


@pytest.fixture
def vectors(samples):
    tasks = {task.name: task for task in read_folder(samples / "app-eval")}
    files = (samples / "app-eval").glob("scorer-vectors*.jsonl")
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    assert len(rows) == 157
    return [(read_task(row["task"]) if "task" in row else tasks[row["task_id"]], row) for row in rows]


def test_eliza_scoring_gives_the_evaluators_figures(vectors):
    for task, row in vectors:
        verdict = score_result(task, row, "eliza").verdict
        ours = verdict.debug["points"], verdict.passed, verdict.debug["feedback"]
        assert ours == (row["evaluator_score"], row["evaluator_pass"], row["evaluator_feedback"]), row
        if task.verifier["type"] == "coding":
            assert verdict.debug["breakdown"] == row["evaluator_parts"], row


@pytest.mark.parametrize(
    ("kinds", "passes"),
    [
        ({"good-long", "crlf", "fenced-explained"}, True),
        ({"no", "prompt-echo", "keywords-only", "markdown-heavy", "words-500", "failed-with-text"}, False),
    ],
)
def test_standard_scoring_tells_answers_from_gaming(vectors, kinds, passes):
    chosen = [(task, row) for task, row in vectors if row["kind"] in kinds]
    assert {row["kind"] for _, row in chosen} == kinds
    for task, row in chosen:
        assert score_result(task, row, "standard").verdict.passed is passes, row


def test_gaming_passes_elizas_tasks_under_its_scoring_and_none_under_ours(samples):
    tasks = read_folder(samples / "app-eval")

    def passes(scoring):
        return [sum(v.passed for v in scores.values()) for scores in gaming_scores(tasks, scoring).values()]

    assert passes("eliza") == [0, 13, 10]
    assert passes("standard") == [0, 0, 0]

from dataclasses import replace

import pytest
from django.core.management import CommandError, call_command
from markdown_it import MarkdownIt

from runs.analysis.gates import Gates
from runs.models import Run
from tasks_app import library
from tasks_app.errors import BadInput
from tests.factories import sums


def test_a_gate_on_each_task_names_the_task_that_the_mean_hides(make_run):
    run = make_run({"m": ["PPPPP", "PPFFF"]})
    assert Gates.parse("0.6").check(run).passed
    assert Gates.parse("60%", each_task=True).check(run).failures == [
        "m is under 60% on 1 task: sum-1 (2 of 5)."
    ]


@pytest.mark.parametrize(("rate", "passed"), [("0.7", True), ("70%", True), ("0.701", False), ("0", True)])
def test_meeting_the_rate_exactly_passes_and_errors_count_against_it(make_run, rate, passed):
    assert Gates.parse(rate).check(make_run(passed=7, failed=1, errored=2)).passed is passed


def test_every_model_must_pass_and_no_results_is_no_pass(make_run):
    assert len(Gates.parse("0.5").check(make_run({"a": "P", "b": "F", "c": "Q"})).failures) == 2


@pytest.mark.parametrize("rate", ["80", "nan", "-1", "high", "", "101%"])
def test_a_bad_rate_is_refused(rate):
    with pytest.raises(BadInput, match="from 0 to 1"):
        Gates.parse(rate)


@pytest.mark.parametrize(
    ("now", "passed"),
    [("F" * 8 + "PP", False), ("F" + "P" * 9, True), ("E" * 8 + "PP", True), ("P" * 10, True)],
)
def test_only_a_real_drop_is_a_regression(make_run, now, passed):
    make_run({"other": "F" * 10, "m": "P" * 10})
    gates = Gates.parse(regression="latest", models=["m"])
    result = gates.check(make_run({"m": now}))
    assert result.passed is passed
    assert ("**The gates passed.**" in result.markdown) is passed


def test_a_regression_that_cannot_be_checked_does_not_pass(make_run):
    make_run({"a": "P", "b": "P"})
    with pytest.raises(BadInput, match="none of these models"):
        Gates.parse(regression="latest", models=["c"])
    gates = Gates.parse(regression="latest:a", models=["c"])
    assert "no finished task in common" in gates.check(make_run({"c": "P"}, tasks=sums(2)[1:])).failures[0]


def test_names_stay_text_in_the_summary(make_run):
    name = "![x](http://e.test/p.png) <img src=x> | `a`\n# @team"
    tasks = [replace(sums(1)[0], name=name)]
    make_run({name: "P"}, tasks=tasks)
    gates = Gates.parse("1", each_task=True, regression="latest")
    markdown = gates.check(make_run({name: "F"}, tasks=tasks, name=name)).markdown
    page = MarkdownIt("commonmark").enable("table").render(markdown)
    assert page.count("<table>") == 2
    assert "&lt;img src=x&gt; | `a`" in page
    assert not any(live in page for live in ("<img", "<a ", "<code", "<h1", "@team", "http://"))


def test_a_baseline_with_no_shared_task_is_refused_before_launch(make_run, tmp_path):
    make_run({"baseline/noop": "PP"})
    (file := tmp_path / "other.csv").write_text("prompt,expected\nSay yes,yes\n")
    with pytest.raises(CommandError, match="none of these tasks") as raised:
        call_command("run", str(file), "-m", "baseline/noop", "--fail-on-regression", "latest")
    assert (raised.value.returncode, Run.objects.count()) == (2, 1)


def test_a_sampled_twin_is_known_by_its_place_in_the_whole_suite(make_run):
    twins = [replace(sums(1)[0], name=name) for name in "abc"]
    make_run({"m": ["", "", "P"]}, tasks=twins)
    for tasks, unsaved in [(twins, twins), (library.suite_tasks("sums"), [])]:
        assert Gates.parse(regression="latest", tasks=tasks[2:], unsaved=unsaved).baselines
        with pytest.raises(BadInput, match="none of these tasks"):
            Gates.parse(regression="latest", tasks=tasks[:2], unsaved=unsaved)

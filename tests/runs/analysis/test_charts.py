import json
import re
from dataclasses import replace

import pytest
from django.conf import settings
from django.http import QueryDict
from plotly.graph_objects import Figure

from benchmarks.seed import seed_run
from runs.analysis.charts import board_charts, compare_charts, run_charts
from runs.analysis.compare import compare
from runs.analysis.filters import Filter
from runs.analysis.leaderboard import leaderboard
from runs.analysis.selection import select
from tests.factories import sums

pytestmark = pytest.mark.django_db


def all_charts(run):
    first, *others = run.entries.all()
    charts = [*board_charts(leaderboard(run.suite.name)), *compare_charts(compare(first, others))]
    return {chart.key: chart for chart in [*charts, *run_charts(select(Filter(run=[run.pk])))]}


@pytest.mark.parametrize("models", [2, 20])
def test_every_chart_is_valid_plotly_in_the_themes_colours(models):
    seed_run(models=models, tasks=6, trials=2)
    charts = all_charts(seed_run(models=models, tasks=6, trials=2, turns=3))
    assert set(charts) == {
        *("exact-match", "cost", "time", "categories", "pass-at-k", "pass-all-k", "turn-cap"),
        *("tokens-by-role", "cost-by-role", "time-by-role", "history", "difference"),
    }
    tokens = (settings.ASSETS / "static/css/tokens.css").read_text()
    for chart in charts.values():
        assert {trace.type for trace in Figure(chart.figure).data} <= {"scatter", "bar", "heatmap"}
        for variable in re.findall(r"var\((.*?)\)", json.dumps(chart.figure, allow_nan=False)):
            assert f"{variable}:" in tokens


def test_a_click_on_the_heat_map_filters_to_the_rollouts_that_it_shows():
    run = seed_run(models=2, tasks=12, trials=2)
    (heat,) = all_charts(run)["categories"].figure["data"]
    for rate, query in zip(heat["z"][1], heat["customdata"][1], strict=True):
        ids = select(Filter.from_query(QueryDict(query), run=[run.pk])).rollout_ids()
        assert run.rollouts.filter(pk__in=ids, passed=True).count() / len(ids) == rate


def test_the_heat_map_does_not_round_a_failure_away(make_run):
    tasks = [replace(task, categories=(task.name,)) for task in sums(2)]
    run = make_run({"a": ["P" * 249 + "F", "P" + "F" * 249], "b": ["F" * 250] * 2}, tasks=tasks)
    (heat,) = all_charts(run)["categories"].figure["data"]
    assert heat["text"] == [["99.6%", "0.4%"], ["0%", "0%"]]


def test_success_against_turn_cap_counts_passes_that_ended_in_time():
    run = seed_run(models=2, tasks=10, trials=2, turns=6)
    curve, rollouts = all_charts(run)["turn-cap"].figure["data"][0], run.entries.first().rollouts
    assert curve["y"] == [rollouts.filter(passed=True, turns__lte=cap).count() / 20 for cap in curve["x"]]


def test_names_cannot_bring_markup(make_run):
    name = '<a href="//e.test">x</a>'
    tasks = [replace(task, categories=(f"{name}{n}",)) for n, task in enumerate(sums(2))]
    for chart in all_charts(make_run({name: ["PF", "PP"], "b": ["FF", "PP"]}, tasks=tasks)).values():
        assert "<" not in json.dumps(chart.figure).replace("<br>", "")


def test_there_is_no_chart_of_nothing(make_run):
    assert run_charts(select(Filter(run=[make_run({"a": "Q"}).pk]))) == []
    assert [chart.key for chart in run_charts(select(Filter(run=[make_run(errored=2).pk])))] == [
        "exact-match"
    ]

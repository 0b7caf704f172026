"""The stored solutions, through Chromium, Stagehand and the four tools."""

from dataclasses import replace

import pytest

from runs.analysis.report import report
from tasks_app.carts import bundled
from tasks_app.carts.generator import generate
from tasks_app.carts.stores import find_store
from tasks_app.sites.hosts import SHOPS

pytestmark = pytest.mark.browser
BASELINES = ["baseline/reference", "baseline/noop"]


def results(run):
    return [(model["rollouts"], model["passed"], model["errored"]) for model in report(run)["models"]]


def test_the_reference_passes_a_task_on_each_shop(run_now):
    run = run_now("cart", "baseline/reference", options={"task_ids": [f"{site}-03" for site in SHOPS]})
    assert results(run) == [(4, 4, 0)]


@pytest.mark.long
def test_the_reference_passes_all_forty_in_every_trial_and_noop_none(run_now):
    assert results(run_now("cart", BASELINES, trials=5)) == [(200, 200, 0), (200, 0, 0)]


@pytest.mark.long
def test_the_reference_passes_fresh_tasks(run_now):
    stores = map(find_store, SHOPS)
    tasks = [task for store in stores for task in generate(store, store.catalogue(), count=11, seed=1)]
    assert results(run_now(tasks, "baseline/reference")) == [(44, 44, 0)]


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "skipped"),
    [
        ("brrook-01", "Reject cookies"),
        ("brrook-01", "Add a Bottle Brush"),
        ("brrook-01", "Choose Size"),
        ("fernstep-01", "No thanks"),
        ("kinetiq-02", "Close bag"),
    ],
)
def test_ignoring_what_a_shop_puts_in_the_way_fails_the_task(run_now, name, skipped):
    (task,) = (task for task in bundled.tasks() if task.name == name)
    steps = [step for step in task.solution if skipped not in step["arguments"]["instruction"]]
    assert results(run_now([replace(task, solution=steps)], "baseline/reference")) == [(1, 0, 0)]
